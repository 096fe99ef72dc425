"""What `evidence` and `map` share: a Gaussian on a mode, or a committee of them on a network's modes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count
from ..fits.averaging import mixed
from ..fits.fit import Fit
from ..inference.solvers.base import LaplaceOptions, Optimum
from ..inference.solvers.choice import solver_for
from ..models.likelihoods.base import Likelihood
from ..models.model import Model
from .contract import Builtin


@dataclass(frozen=True, kw_only=True)
class Laplace(Builtin):
    """restarts: how many modes of a network to find, from random starts (4.57).
    committee: weight them all `equal`ly, or keep the half with the higher `evidence`. A network's
        evidence is too rough to serve as a weight (section 1.6.3).
    hessian: the error bars' Hessian: the `outer` product, or `exact`.
    plug_in: treat the noise as known, as the thesis does in (1.55) and (4.60). By default the doubt
        about it widens the bars.
    """

    restarts: int = 5
    committee: Literal["equal", "evidence"] = "equal"
    hessian: Literal["outer", "exact"] = "outer"
    plug_in: bool = False

    conjugate_options = ("hessian", "reestimate")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("restarts", self.restarts, 1, 100)

    def accepts(self, likelihood: Likelihood) -> bool:
        return likelihood.single_output

    @property
    def quotes_profiles(self) -> bool:
        return not self.plug_in

    @property
    def options(self) -> LaplaceOptions:
        return LaplaceOptions(self.plug_in, self.hessian == "exact")

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        solver = solver_for(model, data)
        if not model.mean.multimodal:
            return self._from_optimum(solver.optimise(rng), rng)
        optima = sorted(
            map(solver.optimise, rng.spawn(self.restarts)), key=lambda each: -each.log_evidence
        )
        if self.committee == "evidence":
            optima = optima[: (len(optima) + 1) // 2]
        fits = [self._from_optimum(each, rng) for each in optima]
        return fits[0] if len(fits) == 1 else mixed(fits, [1 / len(fits)] * len(fits), "modes")

    def _from_optimum(self, optimum: Optimum, rng: np.random.Generator) -> Fit:
        raise NotImplementedError
