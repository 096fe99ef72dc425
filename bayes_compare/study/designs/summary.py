"""Each method's record on each quantity of each design, with Monte Carlo errors."""

from typing import Any

import numpy as np
import pandas as pd

from ...comparison.scores import mean_and_error
from ..contract import Tables
from ..summary import least_coverage, median
from ..verdicts import WORDS, mean_between, share_between
from .cell import ORACLE

_DATA_SET = ["design", "replicate"]


def summarise(tables: Tables, level: float) -> pd.DataFrame:
    """A row for each design, quantity and method. Every fit counts, trusted or not.

    The intervals of one data set miss together, so each data set is one observation: the share of its
    intervals that contain the truth.
    """
    intervals = tables["intervals"].merge(tables["fits"], on=[*_DATA_SET, "method"])
    oracle = intervals[intervals.method == ORACLE][[*_DATA_SET, "quantity", "width"]]
    intervals = intervals.merge(
        oracle, on=[*_DATA_SET, "quantity"], how="left", suffixes=("", "_of_oracle")
    )
    rows = [
        {"design": design, "quantity": quantity, "method": method, **_record(own, level)}
        for design, of_design in intervals.groupby("design", sort=False)
        for quantity, of_quantity in of_design.groupby("quantity", sort=False)
        for method, own in of_quantity.groupby("method", sort=False)
    ]
    return pd.DataFrame(rows)


def _record(sets: pd.DataFrame, level: float) -> dict[str, Any]:
    coverage, coverage_se = mean_and_error(sets.coverage.to_numpy(float))
    width_ratio, width_ratio_se = median((sets.width / sets.width_of_oracle).dropna())
    least = least_coverage(level, "coverage" if sets.new_measurement.any() else "function_coverage")
    # Hits and misses that all agree have no scatter to take an error from.
    judge = share_between if sets.coverage.isin([0, 1]).all() else mean_between
    return {
        "sets": len(sets),
        "coverage": coverage,
        "coverage_se": coverage_se,
        "verdict": WORDS[judge(sets.coverage, least)],
        "width": np.nan if sets.width.isna().all() else sets.width.median(),
        "width_ratio": width_ratio,
        "width_ratio_se": width_ratio_se,
        "warned": sets.warned.mean(),
        "untrusted": (sets.status == "untrusted").mean(),
        "failed": (sets.status == "failed").mean(),
        "plain": sets.plain.mean(),
        "seconds": sets.seconds.mean(),
    }
