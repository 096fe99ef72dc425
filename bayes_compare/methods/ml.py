"""Maximum likelihood: the baseline, with its bias left in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..inference import correlated
from ..inference.solvers.choice import solver_for
from ..models.correlation import Correlation
from ..models.curves import Curve
from ..models.model import Model
from .contract import Builtin, Treatment


@dataclass(frozen=True, kw_only=True)
class ML(Builtin):
    """Error bars by (1.65), and the noise variance as the mean squared residual (1.66).

    penalty: weight decay (1.21), at the prior's fixed α or else by cross-validation. `auto` is off
        for a basis with constant noise and a free α, which is ordinary least squares. Under a flat
        prior the mean curve has none.
    noise_fit: with varying noise, `joint` maximises (4.6) in both curves (Nix and Weigend 1994).
        `two-stage` fits the mean, then the variance to its squared residuals (Satchwell 1994).
    """

    penalty: Literal["auto", "on", "off"] = "auto"
    noise_fit: Literal["joint", "two-stage"] = "joint"

    keyword = "ml"
    conjugate_options = ("noise_fit",)
    explanation = (
        "Takes the single best-fitting curve and reads the noise from its residuals. The curve has "
        "already absorbed some of the noise, so the estimate is too low."
    )

    def require(self, model: Model) -> None:
        super().require(model)
        if not model.likelihood.single_output and self.penalty == "off":
            raise InputError(
                f"A {model.likelihood} needs its penalty: without one, its likelihood has no useful maximum."
            )

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        return dict.fromkeys(model.hyperparameters, "optimised") | {
            "kernel": "held",
            "weight precision": "held",
        }

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        return solver_for(model, data).maximise_likelihood(
            self.penalty, self.noise_fit == "two-stage", rng
        )

    @property
    def fits_correlation(self) -> bool:
        return self.noise_fit == "joint"

    def fit_jointly(
        self,
        models: Sequence[Model],
        datasets: Sequence[Dataset],
        curve: Curve,
        rng: np.random.Generator,
    ) -> tuple[list[Fit], Correlation]:
        apart = [self.fit(model, data, rng) for model, data in zip(models, datasets, strict=True)]
        return correlated.maximum_likelihood(apart, curve, rng)
