"""Objects with `fit` and a way to predict an error bar, as in scikit-learn, NGBoost and MAPIE."""

import copy
import inspect
from typing import Any

import numpy as np
import pandas as pd

from ..data.text import listed, percent
from ..errors import InputError
from .outputs import tails

# Of the training rows, for an estimator that calibrates on rows that it was not fitted to.
_CALIBRATION_SHARE = 0.25
_PROBABILITIES = np.arange(1, 40) / 40


def is_estimator(given: Any) -> bool:
    return hasattr(given, "fit") or hasattr(given, "fit_conformalize")


def last_step(estimator: Any) -> Any:
    """Of a pipeline, which passes keywords on to it; or else the estimator itself."""
    return last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def way_to_predict(estimator: Any) -> str:
    """The method, or the keyword of `predict`, by which it gives an error bar."""
    for name in ("pred_dist", "predict_interval"):
        if hasattr(estimator, name):
            return name
    predict = getattr(last_step(estimator), "predict", lambda: None)
    for keyword in ("return_std", "quantiles"):
        if keyword in inspect.signature(predict).parameters:
            return keyword
    raise InputError(
        f"{type(estimator).__name__} gives no error bar: it has no predict(return_std=), "
        "predict(quantiles=), pred_dist or predict_interval. Give a function of (x, y, new) in its place, "
        "which fits it and returns, say, {'mean': ..., 'sd': ...}."
    )


def require_level(estimator: Any, level: float) -> int:
    """Which of its intervals has this level. MAPIE keeps its levels only in these attributes."""
    misses = np.ravel(getattr(estimator, "_alphas", getattr(estimator, "_alpha", 1 - level)))
    if way_to_predict(estimator) != "predict_interval":
        return 0
    if not (same := np.isclose(1 - misses, level)).any():
        raise InputError(
            f"Its intervals are for {listed(percent(1 - each) for each in misses)}, and those that are "
            f"scored are for {percent(level)}. Make it with confidence_level={level:g}."
        )
    return int(same.argmax())


def fit_and_predict(
    given: Any, x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, level: float, seed: int
) -> Any:
    """By a fresh copy. The result is as a user's own function would return it."""
    estimator, way = _fresh(given, seed), way_to_predict(given)
    if hasattr(estimator, "fit_conformalize"):
        estimator.fit_conformalize(x, y)
    elif hasattr(estimator, "conformalize"):
        order = np.random.default_rng(seed).permutation(len(y))
        held, kept = np.split(order, [int(_CALIBRATION_SHARE * len(y))])
        estimator.fit(x.iloc[kept], y.iloc[kept])
        estimator.conformalize(x.iloc[held], y.iloc[held])
    else:
        estimator.fit(x, y)
    if way == "pred_dist":
        found = estimator.pred_dist(new)
        return getattr(found, "dist", found)
    if way == "predict_interval":
        mean, ends = estimator.predict_interval(new)
        lower, upper = np.atleast_3d(ends)[:, :, require_level(estimator, level)].T
        # Quantile regressions that were fitted one by one can cross.
        return {"mean": mean, "lower": np.minimum(lower, upper), "upper": np.maximum(lower, upper)}
    if way == "quantiles":
        points = sorted({*_PROBABILITIES.round(12).tolist(), *tails(level)})
        values = np.asarray(estimator.predict(new, quantiles=points))
        return {"quantiles": dict(zip(points, values.T, strict=True))}
    return dict(zip(("mean", "sd"), estimator.predict(new, return_std=True), strict=True))


def _fresh(estimator: Any, seed: int) -> Any:
    """A copy that has learned nothing, with this seed wherever its own is not set."""
    if not hasattr(estimator, "__sklearn_clone__"):
        return copy.deepcopy(estimator)
    fresh = estimator.__sklearn_clone__()
    unset = [
        name
        for name, value in fresh.get_params().items()
        # Some keep NumPy's global generator in place of None.
        if name.endswith("random_state") and not isinstance(value, int | np.integer)
    ]
    fresh.set_params(**dict.fromkeys(unset, seed))
    return fresh
