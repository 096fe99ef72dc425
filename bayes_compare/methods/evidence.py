"""The evidence framework: integrate out the weights, then find the most probable α and β."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..inference.solvers.base import LaplaceOptions, Optimum
from ..inference.solvers.choice import solver_for
from ..models.model import Model
from .contract import Treatment
from .laplace import Laplace


@dataclass(frozen=True, kw_only=True)
class Evidence(Laplace):
    """α and β by (1.56), (1.58) and (1.59); error bars by (1.55) and (1.57), mixed over the posterior
    of β. With varying noise, the three levels of section 4.7, and this option applies:

    reestimate: the precisions by (4.51)-(4.54), or `cheap` by (4.55) and (4.56).
    """

    reestimate: Literal["exact", "cheap"] = "exact"

    keyword = "evidence"
    explanation = (
        "Picks the noise and the prior strength that make the data most probable, then puts a "
        "Gaussian on the weights. It is fast, and allows for the uncertainty about the noise. Only for "
        "a Gaussian process, groups, series, counts and limits does it allow for the uncertainty about the "
        "other hyperparameters too."
    )

    @property
    def options(self) -> LaplaceOptions:
        return replace(super().options, cheap_reestimation=self.reestimate == "cheap")

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        integrated = () if self.plug_in else solver_for(model, data).integrates
        if self.reestimate == "cheap":
            integrated = tuple(each for each in integrated if each == "noise")
        return {
            kind: "integrated" if kind in integrated else "optimised"
            for kind in model.hyperparameters
        }

    def _from_optimum(self, optimum: Optimum, rng: np.random.Generator) -> Fit:
        return optimum.integrated(self.options, rng)
