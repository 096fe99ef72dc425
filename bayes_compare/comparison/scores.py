"""Scores of predictions on held-out rows, and their means with standard errors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.predictor import Predictor, describe
from ..models.curves import Curve
from ..models.distribution import Distribution

# The scores that are a mean over rows, and whether a higher one is better.
PROPER = {"log_density": True, "crps": False, "interval_score": False, "squared_error": False}


def score(fit: Fit, rows: Dataset, level: float) -> xr.Dataset:
    """By `row`: the prediction, the observed target, and each score."""

    def measure(prediction: Distribution, at: slice) -> dict[str, Array]:
        y, columns = rows.target[at], describe(prediction, level)
        lower, upper = columns["lower"], columns["upper"]
        miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
        return columns | {
            "observed": y,
            "log_density": prediction.log_density(y),
            "crps": prediction.crps(y),
            "squared_error": (y - prediction.mean) ** 2,
            "width": upper - lower,
            "interval_score": upper - lower + 2 * miss / (1 - level),
            "coverage": (miss == 0).astype(float),
            "pit": prediction.cdf(y),
        }

    columns = Predictor(fit).evaluate(rows.inputs, measure, rows.target_sd)
    require_defined(fit.parts[0].model.mean, columns["mean"], rows)
    return xr.Dataset({name: ("row", each) for name, each in columns.items()}, {"row": rows.rows})


def require_defined(curve: Curve, values: Array, rows: Dataset) -> None:
    """The user's own curve can be undefined at a row that it was not fitted to."""
    if curve.stated and len(bad := np.flatnonzero(np.isnan(values))):
        raise InputError(
            f"The model is not finite in held-out {rows.describe(bad)}, so it cannot be scored. Leave "
            "such rows out of a test set, bound the parameters, or hold nothing out with --folds 0 (folds=0)."
        )


def mean_and_error(values: Array) -> tuple[float, float]:
    """The standard error treats rows as independent; folds share training rows, so it is a guide."""
    error = np.std(values, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return float(np.mean(values)), float(error)


def summarise(held_out: xr.Dataset | None) -> dict[str, float]:
    """Each score's mean and its standard error (`_se`); NaN when nothing was held out."""
    summary: dict[str, float] = {}
    for name in ("log_density", "crps", "rmse", "coverage", "width", "interval_score"):
        mean = error = np.nan
        if held_out is not None and name == "rmse":
            square, error = mean_and_error(held_out["squared_error"].values)
            mean = np.sqrt(square)
            error = error / (2 * mean) if mean else 0.0
        elif held_out is not None:
            mean, error = mean_and_error(held_out[name].values)
        summary |= {name: float(mean), f"{name}_se": float(error)}
    return summary


def differences(held_out: Mapping[str, xr.Dataset], name: str) -> pd.DataFrame:
    """Each method's score less the best method's, paired row by row; best first. A method that
    has no such score is left out."""
    rows = {
        method: each[name].values for method, each in held_out.items() if each[name].notnull().any()
    }
    order = sorted(rows, key=lambda method: rows[method].mean(), reverse=PROPER[name])
    return pd.DataFrame(
        [(rows[method].mean(), *mean_and_error(rows[method] - rows[order[0]])) for method in order],
        pd.Index(order, name="method"),
        [name, "difference", "difference_se"],
    )


def coverage_by_region(
    held_out: Mapping[str, xr.Dataset], along: Array, levels: bool = False
) -> pd.DataFrame:
    """Coverage in each quarter of the held-out rows, ordered by `along`, with ties kept together;
    or at each of its `levels`."""
    region = along if levels else np.searchsorted(np.quantile(along, [0.25, 0.5, 0.75]), along)
    frame = pd.DataFrame({method: each["coverage"].values for method, each in held_out.items()})
    bounds = pd.Series(along).groupby(region).agg(low="min", high="max", rows="size")
    table = frame.groupby(region).mean()
    return table.set_axis(pd.MultiIndex.from_frame(bounds))
