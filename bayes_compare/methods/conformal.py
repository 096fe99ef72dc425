"""Conformal intervals: another method's error bars, stretched until they cover unseen rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.dataset import MIN_ROWS, Dataset
from ..errors import InputError, require_count
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..inference.method import Builtin, Method, fit_models, require_support
from ..models.model import Model
from ..models.prediction import require_conformal_rows
from .registry import BASE_METHODS, resolve_among


@dataclass(frozen=True, kw_only=True)
class Conformal(Builtin):
    """Cross-conformal prediction (Vovk 2015). It has intervals and no density.

    Each row is predicted by a fit that did not see it, and its error is measured in that fit's
    total sd. The interval is the mean ± a quantile of those errors, times the total sd. The sds
    themselves are the base method's.

    base: a method's name, or in Python any method.
    """

    base: str | Method = "evidence"
    folds: int = 10

    keyword = "conformal"
    explanation = (
        "Stretches another method's error bars until they cover rows that it did not see, "
        "whatever the shape of the noise. "
        "That holds on average over rows like these, and not at each input or beyond the data."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("folds", self.folds, 2, 1000)
        if isinstance(self._base, Conformal):
            raise InputError("The base of conformal must be another method.")

    @property
    def _base(self) -> Any:
        return resolve_among(self.base, {**BASE_METHODS, self.keyword: Conformal})

    @property
    def name(self) -> str:
        return (
            super().name
            if isinstance(self.base, str)
            else replace(self, base="evidence").name + f":base={self.base.name}"
        )

    @property
    def constant_noise_only(self) -> bool:
        return getattr(self._base, "constant_noise_only", False)

    @property
    def fits_process(self) -> bool:
        return super().fits_process and getattr(self._base, "fits_process", False)

    def require(self, model: Model) -> None:
        require_support(self._base, model)

    def require_rows(self, rows: int, level: float) -> None:
        """Raise InputError if this many training rows are too few for an interval at this level."""
        require_conformal_rows(rows, level)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        return self.fit_average([model], [1.0], data, rng)

    def fit_average(
        self,
        models: Sequence[Model],
        shares: Sequence[float],
        data: Dataset,
        rng: np.random.Generator,
    ) -> Fit:
        """The base method's average over the models, calibrated on that average's own errors."""
        if len(data) < 2 * MIN_ROWS - 1:
            raise InputError(
                f"Conformal intervals need at least {2 * MIN_ROWS - 1} rows, and 19 at the level 0.95."
            )
        # The models live in the scaled units of all rows, so the folds must keep those.
        columns = tuple(
            replace(each, sd=each.sd / data.scaling.input_scale[at][0])
            for each, at in zip(data.schema.columns, data.schema.places, strict=True)
        )
        scaled = replace(
            data,
            schema=replace(data.schema, columns=columns),
            inputs=data.x,
            target=data.y,
            scaled=False,
            target_sd=data.y_sd,
        )
        labels, errors = rng.permutation(len(data)) % self.folds, []
        for label in np.unique(labels):
            unseen = scaled.subset(labels == label)
            fit = fit_models(self._base, models, shares, scaled.subset(labels != label), rng)
            found = predictor_of(fit).moments(unseen.inputs, unseen.target_sd)
            errors.append(np.abs(unseen.target - found["mean"]) / found["total_sd"])
        whole = fit_models(self._base, models, shares, data, rng)
        return replace(whole, conformity=np.sort(np.concatenate(errors)), fidelity="approximate")
