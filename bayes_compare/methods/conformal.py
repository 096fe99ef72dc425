"""Conformal intervals: another method's error bars, stretched until they cover unseen rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.dataset import MIN_ROWS, Dataset
from ..errors import InputError, require_count
from ..findings import fault, use
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..models.model import Model
from ..models.prediction import require_conformal_rows
from .contract import Builtin, Method, Treatment, require_likelihood
from .registry import BASE_METHODS, resolve_among

_FEWEST_GROUPS = 19


@dataclass(frozen=True, kw_only=True)
class Conformal(Builtin):
    """Cross-conformal prediction (Vovk 2015). It has intervals and no density.

    Each row is predicted by a fit that did not see it, and its error is measured in that fit's
    total sd. The interval is the mean ± a quantile of those errors, times the total sd. The sds
    themselves are the base method's.

    base: a method's name, or in Python any method.
    """

    base: str | Any = "evidence"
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
    def _base(self) -> Method:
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
        return self._base.constant_noise_only

    def require(self, model: Model) -> None:
        require_likelihood(self._base, model.likelihood)
        self._base.require(model)

    def require_data(self, data: Dataset) -> None:
        if data.censoring is not None:
            raise InputError(
                "The method conformal cannot fit censored values, whose errors are not known. Use --methods "
                'evidence (method="evidence").'
            )
        self._base.require_data(data)

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        return self._base.treatment(model, data)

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
        # Groups are left out whole, and a series in stretches.
        clusters, errors = data.clusters(), []
        labels = rng.permutation(clusters.max() + 1)[clusters] % self.folds
        for label in np.unique(labels):
            # The models live in the scaled units of all rows, so the folds must keep those.
            fit = self._base.fit_average(models, shares, data.scaled_subset(labels != label), rng)
            unseen = data.subset(labels == label)
            found = predictor_of(fit).moments_like(unseen)
            errors.append(np.abs(unseen.target - found["mean"]) / found["total_sd"])
        whole = self._base.fit_average(models, shares, data, rng)
        fit = replace(whole, conformity=np.sort(np.concatenate(errors)), fidelity="approximate")
        return fit if data.groups is None else _by_group(fit, int(clusters.max()) + 1)


def _by_group(fit: Fit, groups: int) -> Fit:
    """It is the G groups that are exchangeable, so each error gives way to the one whose rank is (G + 1) / G
    times its own (Dunn, Wasserman and Ramdas 2023)."""
    assert fit.conformity is not None
    count = len(fit.conformity)
    ranks = np.ceil(np.arange(1, count + 1) * (groups + 1) / groups).astype(int)
    fit = replace(fit, conformity=fit.conformity[np.minimum(ranks, count) - 1])
    if groups >= _FEWEST_GROUPS:
        return fit
    message = (
        f"A conformal interval for a new group needs {_FEWEST_GROUPS} groups to reach 95%, and there are "
        f"{groups}. So it can be far too narrow."
    )
    return fit.with_findings([fault("too-few-to-calibrate", message, use(method="evidence"))])
