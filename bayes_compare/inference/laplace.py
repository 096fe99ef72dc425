"""What the methods that put a Gaussian on a mode share when the curve is a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count
from ..fits.averaging import mixed
from ..fits.fit import Fit
from ..models.model import Model
from .method import Builtin
from .mode import Solution
from .objective import Curves
from .starts import find_mode

INDEFINITE = (
    "The exact Hessian was not positive definite at the mode, so the error bars use the outer "
    "product instead."
)
FLATTENED = (
    "The Hessian with the precisions integrated out was not positive definite, so the error bars "
    "use the one at fixed precisions."
)


@dataclass(frozen=True, kw_only=True)
class Laplace(Builtin):
    """restarts: how many modes of a network to find, from random starts (4.57).
    committee: weight them all `equal`ly, or keep the half with the higher `evidence`. A network's
        evidence is too rough to serve as a weight (section 1.6.3).
    hessian: the error bars' Hessian: the `outer` product, or `exact`.
    """

    restarts: int = 5
    committee: Literal["equal", "evidence"] = "equal"
    hessian: Literal["outer", "exact"] = "outer"

    supports = ("student", "known")
    plain_options = ("hessian", "reestimate")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("restarts", self.restarts, 1, 100)


def over_modes(
    method: Laplace,
    model: Model,
    data: Dataset,
    rng: np.random.Generator,
    at_mode: Callable[[Curves, Dataset, Solution], Fit],
) -> Fit:
    """The committee of what `at_mode` makes of each mode. A basis has only one."""
    curves, ranked = Curves(model, data), []
    for start in rng.spawn(1 if model.mean.linear else method.restarts):
        solution = find_mode(model, data, start)
        ranked.append((solution.log_evidence(model), at_mode(curves, data, solution)))
    fits = [fit for _, fit in sorted(ranked, key=lambda pair: -pair[0])]
    if method.committee == "evidence":
        fits = fits[: (len(fits) + 1) // 2]
    return fits[0] if len(fits) == 1 else mixed(fits, [1 / len(fits)] * len(fits), "modes")
