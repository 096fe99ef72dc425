"""Objects with `fit` and a way to predict an error bar, as in scikit-learn, NGBoost and MAPIE."""

import copy
import inspect
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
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


def _misses(estimator: Any) -> Array:
    """One less each of its levels, or none. MAPIE keeps them only in these attributes."""
    return np.ravel(getattr(estimator, "_alphas", getattr(estimator, "_alpha", [])))


def calibration_rows(estimator: Any, rows: int) -> int:
    """How many of the training rows it is calibrated on and not fitted to. An interval that misses one
    in twenty needs more than twenty, and one whose ends are calibrated apart twice that."""
    if hasattr(estimator, "fit_conformalize") or not hasattr(estimator, "conformalize"):
        return 0
    ends = 2 if "Quantile" in type(estimator).__name__ else 1
    least = round(ends / _misses(estimator).min(initial=0.5)) + 1
    if rows < 2 * least:
        raise InputError(
            f"At its level it needs {least} rows to calibrate on and as many to fit, and it would get "
            f"{rows} in all. Use CrossConformalRegressor, which uses every row for both."
        )
    return max(int(_CALIBRATION_SHARE * rows), least)


def require_level(estimator: Any, level: float) -> int:
    """Which of its intervals has this level."""
    if way_to_predict(estimator) != "predict_interval" or not len(misses := _misses(estimator)):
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
        held, kept = np.split(order, [calibration_rows(estimator, len(y))])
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
    mean, sd = estimator.predict(new, return_std=True)
    return {"mean": mean, "sd": np.sqrt(np.square(sd) + _noise_left_out(last_step(estimator), y))}


def _noise_left_out(estimator: Any, y: pd.Series) -> float:
    """scikit-learn's Gaussian process takes `alpha` as a noise variance, and leaves it out of its sd."""
    if "GaussianProcessRegressor" not in (each.__name__ for each in type(estimator).__mro__):
        return 0.0
    return float(np.mean(estimator.alpha) * (np.var(y) if estimator.normalize_y else 1.0))


def _fresh(estimator: Any, seed: int) -> Any:
    """A copy that has learned nothing, with this seed wherever its own is not set."""
    if hasattr(estimator, "__sklearn_clone__"):
        return _seeded(estimator.__sklearn_clone__(), seed)
    fresh = copy.deepcopy(estimator)
    if getattr(fresh, "_prefit", False) and hasattr(fresh, "_conformity_score"):
        # MAPIE's split regressor takes its estimator as fitted by default, and here each fold refits it.
        levels = list(1 - _misses(fresh))
        fresh = type(fresh)(fresh._estimator, levels, fresh._conformity_score, prefit=False)
    # A wrapper that is no scikit-learn estimator itself, as MAPIE's are not, may hold some.
    for inner in getattr(fresh, "__dict__", {}).values():
        if hasattr(inner, "__sklearn_clone__"):
            _seeded(inner, seed)
    return fresh


def _seeded(estimator: Any, seed: int) -> Any:
    unset = [
        name
        for name, value in estimator.get_params().items()
        # Some keep NumPy's global generator in place of None.
        if name.endswith("random_state") and not isinstance(value, int | np.integer)
    ]
    estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator
