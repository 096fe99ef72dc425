"""How long a sampler's chains are tuned, and how finely they step, unless the user says."""

from dataclasses import dataclass, replace

from ..solvers.base import Collapsed, Optimum

# The coordinates are whitened before the chains start, so little more than the step size is left to tune.
LEAST_TUNING = 75


@dataclass(frozen=True)
class Tuning:
    """For each chain. A trajectory has at most 2^depth steps.

    dear: each step costs so much that a retry takes smaller ones only after divergences.
    hopeless: the R-hat past which there is no retry. By default the chains are then in different modes.
    more_tuning: the most tuning steps that a retry adds. It is draws that a run which came near is short of.
    """

    tune: int
    target_accept: float
    depth: int
    dear: bool = False
    hopeless: float = 1.2
    more_tuning: int = 200


_JOINT = Tuning(300, 0.85, 10)
_NETWORK = Tuning(400, 0.95, 7, dear=True)
# A narrow branch of a mixture holds some weights far more tightly than the prior holds others. Steps must
# suit the first, and a trajectory needs about a thousand of them to move the second.
_MIXTURE = Tuning(400, 0.95, 10, dear=True)
# Where the rows far outnumber the effective parameters, the draws are all but independent. Where they do not,
# the noise and the weights form a funnel that would take hours, and it is better to say so soon.
_LARGE_PROCESS = Tuning(100, 0.8, 4, dear=True, hopeless=1.04, more_tuning=0)


def usual_tuning(optimum: Optimum, collapsed: Collapsed | None, multimodal: bool) -> Tuning:
    model = optimum.model
    if multimodal:
        return _NETWORK if model.likelihood.single_output else _MIXTURE
    if collapsed:
        tune, target_accept = collapsed.tuning
        return replace(_JOINT, tune=tune, target_accept=target_accept)
    return _LARGE_PROCESS if model.is_costly(len(optimum.data)) else _JOINT
