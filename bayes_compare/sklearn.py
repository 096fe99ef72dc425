"""A scikit-learn regressor around any method. It needs the extra `sklearn`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .api import fit
from .arrays import Array
from .data.dataset import MIN_ROWS
from .data.table import as_table
from .models.prior import Prior


class Regressor(RegressorMixin, BaseEstimator):
    """The arguments are those of `bayes_compare.fit`, and `fit_` is its result, with a DataFrame's
    column names. `group`, `time`, `trials` and `weights` can name columns.

    A search or cross-validation splits only what `fit` is given, so values for each row go there.
    """

    def __init__(
        self,
        method: Any = "evidence",
        model: str = "auto",
        noise: str = "auto",
        *,
        likelihood: str = "auto",
        prior: Prior | None = None,
        scale: bool = True,
        seed: int = 0,
        target_sd: Any = None,
        input_sd: Mapping[str, Any] | float | None = None,
        trials: Any = None,
        weights: Any = None,
        correlation: str = "auto",
        transform: str = "auto",
        group: Any = None,
        group_slopes: str | Sequence[str] | None = None,
        time: Any = None,
        time_model: str = "auto",
        dependence: str = "auto",
    ) -> None:
        self.method = method
        self.model = model
        self.noise = noise
        self.likelihood = likelihood
        self.prior = prior
        self.scale = scale
        self.seed = seed
        self.target_sd = target_sd
        self.input_sd = input_sd
        self.trials = trials
        self.weights = weights
        self.correlation = correlation
        # scikit-learn takes anything with an attribute `transform` for a transformer.
        self._transform = transform
        self.group = group
        self.group_slopes = group_slopes
        self.time = time
        self.time_model = time_model
        self.dependence = dependence

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = sorted(signature(type(self)).parameters)
        return {
            name: getattr(self, "_transform" if name == "transform" else name) for name in names
        }

    def set_params(self, **params: Any) -> "Regressor":
        self._transform = params.pop("transform", self._transform)
        return super().set_params(**params)

    def fit(
        self,
        X: Any,
        y: Any,
        target_sd: Any = None,
        group: Any = None,
        time: Any = None,
        trials: Any = None,
        weights: Any = None,
    ) -> "Regressor":
        """`y` may have several columns if a `correlation` is stated."""
        X, y = validate_data(
            self,
            X,
            y,
            skip_check_array=self._names_columns,
            y_numeric=True,
            multi_output=self.correlation != "auto",
            dtype=np.float64,
            ensure_min_samples=MIN_ROWS,
        )
        if hasattr(self, "feature_names_in_") and not self._names_columns:
            X = replace(as_table(pd.DataFrame(X, columns=self.feature_names_in_)), all_inputs=True)
        by_row = {
            "target_sd": target_sd,
            "group": group,
            "time": time,
            "trials": trials,
            "weights": weights,
        }
        given = {name: np.asarray(each) for name, each in by_row.items() if each is not None}
        options: dict[str, Any] = self.get_params() | given
        self.fit_ = fit(X, np.asarray(y, float), **options)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The sd is the total one, of a new target."""
        check_is_fitted(self)
        X = validate_data(
            self, X, reset=False, skip_check_array=self._names_columns, dtype=np.float64
        )
        found = self.fit_.predict(X).transpose("row", ...)
        return (found["mean"].values, found.total_sd.values) if return_std else found["mean"].values

    @property
    def _names_columns(self) -> bool:
        """Such a column may hold text or dates, which scikit-learn's checks would refuse."""
        formula = "~" in f"{self.model}{self.noise}"
        return formula or isinstance(self.group, str) or isinstance(self.time, str)
