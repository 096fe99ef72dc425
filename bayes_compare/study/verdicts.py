"""Whether a quantity that was measured on some data sets lies within stated limits.

A claim holds if the 95% confidence bounds on both sides lie within its limits, as in a test of
equivalence (Schuirmann 1987). It fails if one of them rules those limits out. Otherwise, and always with
fewer than five data sets, there are too few to tell.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from ..comparison.scores import mean_and_error

CONFIDENCE = 0.95
FEWEST_SETS = 5
# True if a claim holds, False if it fails, and None if there are too few data sets to tell.
Verdict = bool | None
WORDS = {True: "holds", False: "fails", None: "too few data sets to tell"}
VERDICTS = {word: verdict for verdict, word in WORDS.items()}
RULE = (
    "A claim about a mean, a median or a share holds if its one-sided 95% confidence bounds lie within the "
    "limits that it states, and fails if they rule those limits out. Otherwise, and always with fewer than "
    "five data sets, there are too few to tell."
)


def between(
    value: float, error: float, sets: int, low: float = -np.inf, high: float = np.inf
) -> Verdict:
    """For an estimate from so many data sets, with this standard error."""
    margin = stdtrit(max(sets - 1, 1), CONFIDENCE) * np.nan_to_num(error)
    return _judged(value - margin, value + margin, sets, low, high)


def mean_between(values: Any, low: float = -np.inf, high: float = np.inf) -> Verdict:
    """`values` has one for each data set, or NaN."""
    found = _known(values)
    return between(*mean_and_error(found), len(found), low, high) if len(found) else None


def median_between(values: Any, low: float = -np.inf, high: float = np.inf) -> Verdict:
    """Its bounds are order statistics."""
    if not len(found := _known(values)):
        return None
    reach = min(ndtri(CONFIDENCE) / 2 / np.sqrt(len(found)), 0.5)
    ends = np.quantile(found, [0.5 - reach, 0.5 + reach])
    return _judged(ends[0], ends[1], len(found), low, high)


def share_between(outcomes: Any, low: float = -np.inf, high: float = np.inf) -> Verdict:
    """For the share of the data sets in which something happened, by Wilson's (1927) bounds."""
    if not (sets := len(found := _known(outcomes))):
        return None
    share, z = np.mean(found != 0), ndtri(CONFIDENCE)
    centre = share + z**2 / 2 / sets
    margin = z * np.sqrt(share * (1 - share) / sets + (z / 2 / sets) ** 2)
    shrink = 1 + z**2 / sets
    return _judged((centre - margin) / shrink, (centre + margin) / shrink, sets, low, high)


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """For the claim that all of several hold."""
    found = {None if each is None else bool(each) for each in verdicts}
    return False if False in found else True if found == {True} else None


def _judged(least: float, most: float, sets: int, low: float, high: float) -> Verdict:
    if sets < FEWEST_SETS:
        return None
    if most < low or least > high:
        return False
    return True if low <= least and most <= high else None


def _known(values: Any) -> np.ndarray:
    found = np.asarray(values, float)
    return found[~np.isnan(found)]
