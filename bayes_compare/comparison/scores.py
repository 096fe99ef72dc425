"""Scores of predictions on held-out rows, and their means with standard errors."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.grouping import UNLABELLED, Grouping
from ..data.particulars import Particulars
from ..errors import InputError
from ..external.outputs import Output
from ..fits.fit import Fit
from ..fits.observed import covered_share, log_likelihood, probability_span
from ..fits.predictor import Rows, describe
from ..fits.transformed import predictor_of
from ..models.curves import Curve
from ..models.distribution import Distribution

# The scores that are a mean over rows, and whether a higher one is better.
PROPER = {"log_density": True, "crps": False, "interval_score": False, "squared_error": False}
# Its multiples spread evenly over the unit interval, and serve as the uniforms of the randomised PIT.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def score(fit: Fit, rows: Dataset, level: float) -> xr.Dataset:
    """By `row`: the prediction, the observed target, and each score. A censored row has a log density,
    a coverage and a PIT, and no other score."""

    def measure(prediction: Distribution, at: Rows) -> dict[str, Array]:
        below, within = probability_span(prediction, rows, at)
        columns = describe(prediction, level) | {
            "log_density": log_likelihood(prediction, rows, at),
            "crps": prediction.crps(rows.target[at]),
            "below": below,
            "within": within,
        }
        return _with_scores(columns, rows, at, level)

    columns = predictor_of(fit).evaluate(
        rows.inputs, measure, rows.target_sd, _scored_as(fit, rows)
    )
    require_defined(fit.parts[0].model.mean, columns["mean"], rows)
    return _by_row(columns, rows)


def _scored_as(fit: Fit, rows: Dataset) -> Particulars:
    """As `predict` would take them. Where groups cross, every held-out row is of some known group, and
    conformal intervals are for new ones."""
    own = fit.data.structure
    if own is None or (own.crossed and fit.conformity is not None):
        return rows.particulars.unrelated
    codes = [_codes(each, rows) for each in own.groupings]
    times = rows.particulars.times
    if times is None and not own.anonymous_time and (place := _place(own.time, rows)) is not None:
        times = rows.schema.values(rows.inputs, place)
    return replace(rows.particulars, groups=np.column_stack(codes) if codes else None, times=times)


def _codes(grouping: Grouping, rows: Dataset) -> Array:
    """The rows have their own for a grouping that the user stated. One that the fit found is read from the
    inputs, if it is one of them."""
    for each in rows.structure.groupings if rows.structure else ():
        if each.columns == grouping.columns:
            return each.codes
    if grouping.anonymous or (place := _place(grouping.name, rows)) is None:
        return np.full(len(rows), UNLABELLED)
    labels = map(rows.schema.columns[place].exactly, rows.schema.values(rows.inputs, place))
    return pd.Index(grouping.levels).get_indexer(list(labels))


def _place(name: str, rows: Dataset) -> int | None:
    """Of the input that has this name."""
    return next((n for n, each in enumerate(rows.schema.columns) if each.name == name), None)


def score_output(output: Output, rows: Dataset, level: float, counts: bool) -> xr.Dataset:
    """The same for an external method. What its output does not allow is NaN."""
    y, unknown = rows.target, np.full(len(rows), np.nan)
    below, within = output.probability_span(y, counts)
    columns = {
        "mean": output.mean,
        "function_sd": unknown,
        "noise_sd": unknown,
        "total_sd": output.sd,
        "lower": output.lower,
        "upper": output.upper,
        "log_density": output.log_density(y, counts),
        "crps": output.crps(y),
        "below": below,
        "within": within,
    }
    return _by_row(_with_scores(columns, rows, slice(None), level), rows)


def _with_scores(
    columns: dict[str, Array], rows: Dataset, at: Rows, level: float
) -> dict[str, Array]:
    """`below` and `within` are the probabilities of a smaller target, and of one no larger."""
    y, lower, upper = rows.target[at], columns["lower"], columns["upper"]
    density, crps, below, within = map(columns.pop, ("log_density", "crps", "below", "within"))
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    only = np.where(rows.measured[at], 1, np.nan)
    # The same for every method, whichever fold a row is in.
    uniforms = np.modf(rows.rows[at] * _GOLDEN_RATIO + 0.3)[0]
    return columns | {
        "observed": y,
        "log_density": density,
        "crps": only * crps,
        "squared_error": only * (y - columns["mean"]) ** 2,
        "width": upper - lower,
        "interval_score": only * (upper - lower + 2 * miss / (1 - level)),
        "coverage": np.where(within > below, covered_share(below, within, level), miss == 0),
        "pit": below + uniforms * (within - below),
    }


def _by_row(columns: dict[str, Array], rows: Dataset) -> xr.Dataset:
    return xr.Dataset({name: ("row", each) for name, each in columns.items()}, {"row": rows.rows})


def require_defined(curve: Curve, values: Array, rows: Dataset) -> None:
    """The user's own curve can be undefined at a row that it was not fitted to."""
    if curve.stated and len(bad := np.flatnonzero(np.isnan(values))):
        raise InputError(
            f"The model is not finite in held-out {rows.describe(bad)}, so it cannot be scored. Leave "
            "such rows out of a test set, bound the parameters, or hold nothing out with --folds 0 (folds=0)."
        )


def mean_and_error(values: Array, clusters: Array | None = None) -> tuple[float, float]:
    """The standard error treats rows as independent, unless they are in one of the `clusters`. Folds
    share training rows, so it is a guide."""
    error = np.std(values, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return float(np.mean(values)), float(error * np.sqrt(design_effect(values, clusters)))


def design_effect(values: Array, clusters: Array | None) -> float:
    """The variance of the values' mean, over what it would be if they were independent; at least one."""
    if clusters is None or (count := len(np.unique(clusters))) < 2 or not np.ptp(values) > 0:
        return 1.0
    apart = values - values.mean()
    sums = np.bincount(clusters.astype(int), apart)
    return max(float(sums @ sums / (apart @ apart)) * count / (count - 1), 1.0)


def clusters_of(held_out: xr.Dataset) -> Array | None:
    """Each row's group or stretch of time, if the rows are not independent."""
    return held_out["cluster"].values if "cluster" in held_out else None


def _scored_mean(values: Array, held_out: xr.Dataset) -> tuple[float, float]:
    """Over the rows that have this score."""
    kept, clusters = ~np.isnan(values), clusters_of(held_out)
    if not kept.any():
        return np.nan, np.nan
    return mean_and_error(values[kept], None if clusters is None else clusters[kept])


def summarise(held_out: xr.Dataset | None) -> dict[str, float]:
    """Each score's mean and its standard error (`_se`); NaN when nothing was held out."""
    summary: dict[str, float] = {}
    for name in ("log_density", "crps", "rmse", "coverage", "width", "interval_score"):
        mean = error = np.nan
        if held_out is not None and name == "rmse":
            square, error = _scored_mean(held_out["squared_error"].values, held_out)
            mean = np.sqrt(square)
            error = error / (2 * mean) if mean else 0.0
        elif held_out is not None:
            mean, error = _scored_mean(held_out[name].values, held_out)
        summary |= {name: float(mean), f"{name}_se": float(error)}
    return summary


def differences(held_out: Mapping[str, xr.Dataset], name: str) -> pd.DataFrame:
    """Each method's score less the best method's, paired row by row; best first. A method that
    has no such score is left out."""
    rows = {
        method: each[name].values for method, each in held_out.items() if each[name].notnull().any()
    }
    means = {method: np.nanmean(each) for method, each in rows.items()}
    order = sorted(means, key=means.__getitem__, reverse=PROPER[name])
    return pd.DataFrame(
        [
            (means[each], *_scored_mean(rows[each] - rows[order[0]], held_out[each]))
            for each in order
        ],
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
