"""The bootstrap: refit to resampled data, and read the error bar from the spread (1.69)-(1.71)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count
from ..fits.fit import Fit
from ..inference.resample import Resampling
from ..inference.solvers.choice import draws_kernel, solver_for
from ..models.model import Model
from .contract import Builtin, Treatment


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Builtin):
    """An ensemble of penalised fits. The noise comes from rows that a member did not see.

    Resampled rows show only the errors that the fit has left, so with γ effective parameters the
    members' variance is multiplied by N / (N − γ). With constant noise the result is also mixed over
    the noise's scale, as Student's t with N − γ degrees of freedom is.

    replicates: 200 for a basis and 30 for a network, unless given.
    resampling: `pairs` draws rows; `residual` draws residuals, each in units of its own
        row's noise; `wild` flips each row's own.
    combine: centre the ensemble on its mean (`bagging`), on the member that fits all rows best
        (`bumping`), or on a blend with the least estimated error (`balancing`).
    plain: on a Gaussian process, give all members one kernel, and penalise them towards zero. By default
        each has a draw of the kernel and of the prior function, unless one of the last two options is set.
    """

    replicates: int | None = None
    resampling: Literal["pairs", "residual", "wild"] = "pairs"
    combine: Literal["bagging", "bumping", "balancing"] = "bagging"
    plain: bool = False

    keyword = "bootstrap"
    conjugate_options = ("resampling", "combine")
    explanation = (
        "Refits the curve to many resampled copies of the data and measures how much it moves. Where "
        "there are no data the copies can agree and all be wrong, so on a Gaussian process each starts "
        "from a curve of its own, drawn from the prior."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicates is not None:
            require_count("replicates", self.replicates, 20, 10_000)

    @property
    def resamples_rows(self) -> bool:
        return self.resampling == "pairs"

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        found = {
            "kernel": "held",
            "weight precision": "held",
            "noise": "out of bag",
            "shape": "out of bag",
        }
        if not self._plain and draws_kernel(model):
            found |= {"kernel": "drawn", "weight precision": "drawn"}
        return found | dict.fromkeys(solver_for(model, data).reestimates, "resampled")

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        options = Resampling(
            self._replicates(model.mean.multimodal), self.resampling, self.combine, self._plain
        )
        return solver_for(model, data).resample(options, rng)

    @property
    def _plain(self) -> bool:
        return self.plain or (self.resampling, self.combine) != ("pairs", "bagging")

    def _replicates(self, multimodal: bool) -> int:
        return self.replicates or (30 if multimodal else 200)
