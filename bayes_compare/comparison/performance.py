"""How each method's intervals did in a simulation, and which to quote (Morris, White and Crowther 2019)."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

# The names of the two bands.
CURVE, CURVE_BEYOND = "curve", "curve beyond"
# The confidence with which a method is said to cover, and to fall short. A simulation has many quantities,
# and chance must seldom condemn a method on one of them.
_TO_COVER, _TO_FALL_SHORT = 0.95, 0.99
# Coverage is good enough if it falls short of the level by no more than this, or by no more than the tail.
_SHORTFALL = 0.05
# The preferred method gives way only to one that is narrower by this factor.
_NARROWER = 1.25
# The points of a band are taken to be worth at most so many independent intervals.
_MOST_POINTS = 5.0


@dataclass(frozen=True)
class Performance:
    """One method's intervals for one quantity, over `sets` data sets. A band's are averaged over its points.

    coverage: the share that contain the truth. A missing interval does not.
    width, bias: the median width, and the median of the estimate less the truth.
    failed: the data sets on which the method gave no interval.
    coverage_fitted, coverage_resampled: over the data sets with either kind of noise, or NaN without any.
    """

    method: str
    quantity: str
    coverage: float
    coverage_se: float
    width: float
    bias: float
    failed: int
    coverage_fitted: float
    coverage_resampled: float
    sets: int

    def bounds(self, confidence: float) -> tuple[float, float]:
        """Clopper and Pearson's (1934) one-sided bounds on the coverage."""
        share = self.coverage
        trials = share * (1 - share) / self.coverage_se**2 if self.coverage_se > 0 else 0.0
        trials = float(np.clip(trials, self.sets, _MOST_POINTS * self.sets))
        hits, misses = share * trials, (1 - share) * trials
        lower = betaincinv(hits, misses + 1, 1 - confidence) if hits else 0.0
        upper = betaincinv(hits + 1, misses, confidence) if misses else 1.0
        return float(lower), float(upper)

    def covers(self, level: float) -> bool:
        """Whether its coverage is shown to be good enough."""
        return self.bounds(_TO_COVER)[0] >= least_coverage(level)

    def falls_short(self, level: float) -> bool:
        """Whether its coverage is shown to be below the level, and is not shown to be good enough."""
        return self.bounds(_TO_FALL_SHORT)[1] < level and not self.covers(level)


@dataclass(frozen=True)
class Simulated:
    """source: the method whose posterior gave the truths.
    design: the name of the table whose rows were used, or empty for the user's own.
    """

    source: str
    sets: int
    rows: int
    design: str
    performances: tuple[Performance, ...]

    def table(self) -> pd.DataFrame:
        """By method and quantity."""
        return pd.DataFrame(map(asdict, self.performances)).set_index(["method", "quantity"])

    @property
    def by_quantity(self) -> dict[str, dict[str, Performance]]:
        """And then by method."""
        found: dict[str, dict[str, Performance]] = {}
        for each in self.performances:
            found.setdefault(each.quantity, {})[each.method] = each
        return found


def least_coverage(level: float) -> float:
    """The least that is good enough."""
    return level - min(1 - level, _SHORTFALL)


def best_method(
    found: Mapping[str, Performance], tiers: Sequence[Set[str]], level: float, preferred: str | None
) -> str | None:
    """For one quantity, the narrowest of the methods that are shown to cover; or the `preferred` one, if it
    is not much wider. A later tier of methods is considered only once all before it fall short."""
    for tier in tiers:
        own = [each for name, each in found.items() if name in tier]
        if covering := [each for each in own if each.covers(level)]:
            return min(
                covering, key=lambda each: each.width / _NARROWER ** (each.method == preferred)
            ).method
        if not all(each.falls_short(level) for each in own):
            break
    return None


def summarised(intervals: pd.DataFrame) -> tuple[Performance, ...]:
    """From a row for each data set, method and quantity, which has `covered`, `width`, `error` and whether
    its noise was `resampled`."""
    return tuple(
        Performance(
            str(method),
            str(quantity),
            float(own.covered.mean()),
            float(own.covered.std(ddof=0) / np.sqrt(len(own))),
            _median(own.width),
            _median(own.error),
            int(own.width.isna().sum()),
            float(own.covered[~own.resampled].mean()),
            float(own.covered[own.resampled].mean()),
            len(own),
        )
        for method, rows in intervals.groupby("method", sort=False)
        for quantity, own in rows.groupby("quantity", sort=False)
    )


def _median(values: pd.Series) -> float:
    return float(values.dropna().median()) if values.notna().any() else np.nan
