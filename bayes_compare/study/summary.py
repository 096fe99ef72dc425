"""Each method's record over the replicates, with Monte Carlo errors."""

import numpy as np
import pandas as pd

from ..comparison.scores import mean_and_error

SETTING = ["problem", "size", "model", "noise"]
_MEANS = ("coverage", "function_coverage", "distance", "rmse", "seconds")
# One wild fit would decide the mean of these.
_MEDIANS = ("log_density", "function_sd_ratio", "beyond_sd_ratio")


def summarise(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting and method. A fit that was not trusted counts in every score; one that
    failed has no scores, and counts in `failed`."""
    fits = fits.reindex(columns=[*SETTING, "method", "status", "noise_ratio", *_MEANS, *_MEDIANS])
    groups = fits.groupby([*SETTING, "method"], sort=False)
    return pd.DataFrame(
        [dict(zip([*SETTING, "method"], key, strict=True)) | _record(each) for key, each in groups]
    )


def _record(fits: pd.DataFrame) -> dict[str, float]:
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
    twice (90%)."""
    return 1 - (1 - level) * (1.4 if score == "coverage" else 2)


def covers(summary: pd.DataFrame, level: float, score: str = "coverage") -> pd.Series:
    """Give or take two standard errors. No fit may have failed."""
    highest = summary[score] + 2 * summary[f"{score}_se"].fillna(0)
    return (highest >= least_coverage(level, score)) & (summary.failed == 0)
