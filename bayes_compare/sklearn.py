"""A scikit-learn regressor around any method. It needs the extra `sklearn`."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .api import fit
from .arrays import Array
from .data.dataset import MIN_ROWS
from .data.table import as_table
from .methods import Method
from .models.prior import Prior


class Regressor(RegressorMixin, BaseEstimator):
    """The arguments are those of `bayes_compare.fit`, and `fit_` is its result, with a DataFrame's
    column names.

    The fit's warnings are raised as Python warnings, since a pipeline would hide them.
    """

    def __init__(
        self,
        method: str | Method = "evidence",
        model: str = "auto",
        noise: str = "auto",
        *,
        likelihood: str = "gaussian",
        prior: Prior | None = None,
        scale: bool = True,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.model = model
        self.noise = noise
        self.likelihood = likelihood
        self.prior = prior
        self.scale = scale
        self.seed = seed

    def fit(self, X: Any, y: Any) -> "Regressor":
        X, y = validate_data(
            self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=MIN_ROWS
        )
        if hasattr(self, "feature_names_in_"):
            X = replace(as_table(pd.DataFrame(X, columns=self.feature_names_in_)), all_inputs=True)
        self.fit_ = fit(X, y.astype(float), **self.get_params(deep=False))
        distrust = () if self.fit_.trusted else ("Do not trust these error bars.",)
        if told := (*distrust, *self.fit_.warnings):
            warnings.warn(" ".join(told), stacklevel=2)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The sd is the total one, of a new target."""
        check_is_fitted(self)
        found = self.fit_.predict(validate_data(self, X, reset=False, dtype=np.float64))
        return (found["mean"].values, found.total_sd.values) if return_std else found["mean"].values
