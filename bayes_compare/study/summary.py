"""Each method's record over the replicates, with Monte Carlo errors."""

from typing import Any

import numpy as np
import pandas as pd

from ..comparison.scores import PROPER, mean_and_error
from .verdicts import WORDS, Verdict, between

SETTING = ["problem", "size", "model", "noise"]
_MEANS = (
    *("coverage", "function_coverage", "distance", "rmse", "seconds"),
    *("width", "crps", "interval_score", "set_up_seconds"),
)
# One wild fit would decide the mean of these.
_MEDIANS = ("log_density", "function_sd_ratio", "beyond_sd_ratio")
PAIRED = ("log_density", "crps", "interval_score")
# For each kind of coverage, the summary's column that says whether it holds, and that with the verdict.
JUDGED = {
    "coverage": ("covers", "verdict"),
    "function_coverage": ("covers_function", "function_verdict"),
}


def with_every_score(fits: pd.DataFrame) -> pd.DataFrame:
    """NaN where no fit had one."""
    lacking = (name for name in ("noise_ratio", *_MEANS, *_MEDIANS) if name not in fits)
    return fits.assign(**dict.fromkeys(lacking, np.nan))


def summarise(fits: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row for each setting and method. A fit that was not trusted counts in every score; one that
    failed has no scores, and counts in `failed`."""
    rows = []
    for key, setting in with_every_score(fits).groupby(SETTING, sort=False):
        gaps = _differences(setting)
        for method, each in setting.groupby("method", sort=False):
            row = dict(zip(SETTING, key, strict=True)) | {"method": method} | _record(each)
            verdicts = {score: covers(row, level, score) for score in JUDGED}
            row |= {JUDGED[score][0]: bool(found) for score, found in verdicts.items()}
            for score, found in verdicts.items():
                row[JUDGED[score][1]] = (
                    WORDS[found] if found is False or np.isfinite(row[score]) else ""
                )
            rows.append(row | gaps[str(method)])
    return pd.DataFrame(rows)


def _record(fits: pd.DataFrame) -> dict[str, Any]:
    tried = fits[fits.status != "inapplicable"]
    ratios = tried.noise_ratio.dropna()
    found = {
        "failed": _mean(tried.status == "failed"),
        "untrusted": _mean(tried.status == "untrusted"),
        "noise_bias": _mean(ratios - 1),
        "noise_spread": _spread(ratios),
        **{name: _mean(tried[name].dropna()) for name in _MEANS},
        **{name: median(tried[name].dropna()) for name in _MEDIANS},
    }
    record: dict[str, float] = {
        "replicates": len(fits),
        "fits": len(tried),
        "with_reference": tried.distance.count(),
    }
    for name, (value, error) in found.items():
        record |= {name: value, f"{name}_se": error}
    return record


def by_data_set(setting: pd.DataFrame, score: str) -> pd.DataFrame:
    """One setting's scores, with a row for each data set and a column for each method."""
    return setting.pivot(index="replicate", columns="method", values=score).astype(float)


def typical(values: pd.Series, score: str) -> tuple[float, float]:
    """The mean, or for a score that has wild values the median; and its error."""
    return (median if score in _MEDIANS else _mean)(values.dropna())


def best_method(scores: pd.DataFrame, score: str) -> str | None:
    """Of those that have this score on every data set, the one that trails any other by least. A difference
    of medians need not have the sign of the median difference, so the comparison is paired."""
    gains = scores.dropna(axis=1) * (1 if PROPER[score] else -1)
    leads = {
        str(name): min(typical(own - other, score)[0] for _, other in gains.items())
        for name, own in gains.items()
    }
    return max(leads, key=leads.__getitem__, default=None)


def _differences(setting: pd.DataFrame) -> dict[str, dict[str, float]]:
    """By method, each score less the best method's, paired by data set."""
    found: dict[str, dict[str, float]] = {name: {} for name in setting.method}
    for score in PAIRED:
        scores = by_data_set(setting, score)
        best = best_method(scores, score)
        for name, own in found.items():
            gap = typical(scores[name] - scores[best], score) if best else (np.nan, np.nan)
            own[f"{score}_difference"], own[f"{score}_difference_se"] = gap
    return found


def _mean(values: pd.Series) -> tuple[float, float]:
    return mean_and_error(values.to_numpy(float)) if len(values) else (np.nan, np.nan)


def _spread(values: pd.Series) -> tuple[float, float]:
    if len(values) < 3 or not values.std():
        return values.std(), np.nan
    return values.std(), _mean((values - values.mean()) ** 2)[1] / 2 / values.std()


def median(values: pd.Series) -> tuple[float, float]:
    """Its error is half the span between the order statistics one binomial sd to either side."""
    if len(values) < 2:
        return values.median(), np.nan
    low, high = values.quantile(0.5 + np.array([-0.5, 0.5]) / np.sqrt(len(values)))
    return values.median(), (high - low) / 2


def least_coverage(level: float, score: str = "coverage") -> float:
    """Misses may be 1.4 times as common as the level allows (93% for 95%), or for the true curve
    twice (90%). Below a level of 90% the allowance grows no further."""
    allowance = min(1 - level, 0.1) * (0.4 if score == "coverage" else 1)
    return round(max(level - allowance, level / 2), 12)


def covers(row: Any, level: float, score: str = "coverage") -> Verdict:
    """For one method in one setting. A fit that failed gave no interval, so it refutes the claim. A method
    that applied to only some data sets was judged on a selection, which settles nothing."""
    if row["failed"] > 0:
        return False
    if row["fits"] < row["replicates"] or not np.isfinite(row[score]):
        return None
    return between(row[score], row[f"{score}_se"], row["fits"], least_coverage(level, score))
