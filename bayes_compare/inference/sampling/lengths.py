"""How long a sampler's chains are, and how finely they step, unless the user says."""

from dataclasses import dataclass, replace

from ...models.curves.process import CHEAP_ROWS
from ..solvers.base import Collapsed, Optimum

DRAWS = 500
# The coordinates are whitened before the chains start, so little more than the step size is left to tune.
LEAST_TUNING = 75


@dataclass(frozen=True)
class Length:
    """For each chain. A trajectory has at most 2^depth steps."""

    draws: int
    tune: int
    target_accept: float
    depth: int


_JOINT = Length(DRAWS, 300, 0.85, 10)
_NETWORK = Length(DRAWS, 400, 0.95, 7)
# A narrow branch of a mixture holds some weights far more tightly than the prior holds others. Steps must
# suit the first, and a trajectory needs about a thousand of them to move the second.
_MIXTURE = Length(DRAWS, 400, 0.95, 10)
# Each step is dear, and so many rows make the posterior so nearly Gaussian that the draws are all but
# independent.
_LARGE_PROCESS = Length(300, 100, 0.8, 5)


def usual_length(optimum: Optimum, collapsed: Collapsed | None, multimodal: bool) -> Length:
    model = optimum.model
    if multimodal:
        return _NETWORK if model.likelihood.single_output else _MIXTURE
    if collapsed:
        tune, target_accept = collapsed.tuning
        return replace(_JOINT, tune=tune, target_accept=target_accept)
    large = model.mean.nonparametric and not model.latent and len(optimum.data) > CHEAP_ROWS
    return _LARGE_PROCESS if large else _JOINT
