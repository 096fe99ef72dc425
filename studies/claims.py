"""Ways to set a measurement beside a source's figure. Each verdict is computed."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from bayes_compare.comparison.scores import mean_and_error
from bayes_compare.data.text import number, with_error
from bayes_compare.study.contract import Claim
from bayes_compare.study.verdicts import every, mean_between

# With fewer data sets, their extremes fall short of the central 90%.
_SETS_FOR_A_RANGE = 19


def to_printed_digits(claim: str, printed: str, measured: float, tolerance: float = 0.0) -> Claim:
    """Holds within half a unit of the last printed digit, or within `tolerance` if that is more."""
    places = -int(Decimal(printed).as_tuple().exponent)
    holds = abs(measured - float(printed)) <= max(0.5001 * 10.0**-places, tolerance)
    limit = f"to within {tolerance:g}" if tolerance else "to its printed digits"
    return Claim(f"{claim}, {limit}", printed, f"{measured:.{places + 1}f}", holds)


def among(claim: str, printed: float, measured: pd.Series) -> Claim:
    """For a figure from one random data set."""
    low, middle, high = measured.quantile([0.05, 0.5, 0.95])
    found = f"{number(middle)} (90% from {number(low)} to {number(high)})"
    holds = low <= printed <= high if len(measured) >= _SETS_FOR_A_RANGE else None
    return Claim(f"{claim} lies in the central 90% of ours", number(printed, 4), found, holds)


def near(claim: str, expected: float, measured: float, tolerance: float) -> Claim:
    """For a number that has no sampling error, or that describes just the data sets that were run."""
    holds = abs(measured - expected) <= tolerance
    return Claim(f"{claim}, to within {tolerance:g}", f"{expected:g}", number(measured, 4), holds)


def near_on_average(claim: str, expected: float, measured: pd.Series, tolerance: float) -> Claim:
    """`measured` has a value for each data set."""
    limits = expected - tolerance, expected + tolerance
    return on_average(f"{claim}, to within {tolerance:g}", f"{expected:g}", measured, *limits)


def on_average(
    claim: str, expected: str, measured: pd.Series, low: float = -np.inf, high: float = np.inf
) -> Claim:
    """That the mean over data sets lies within the limits, which `claim` must state."""
    found = with_error(*mean_and_error(measured.dropna().to_numpy(float)))
    return Claim(claim, expected, found, mean_between(measured, low, high))


def yes_or_no(claims: Iterable[Claim]) -> str:
    """The opening of an answer that is yes if all the claims hold."""
    return {True: "Yes. ", False: "Not always. ", None: ""}[every(each.holds for each in claims)]


def annotated(
    claims: Iterable[Claim],
    sources: Mapping[str, str] | None = None,
    reasons: Mapping[str, str] | None = None,
) -> list[Claim]:
    """Each claim gets the source, and if it fails the reason, whose pattern is the first that it matches."""

    def first(texts: Mapping[str, str] | None, claim: Claim) -> str:
        return next(
            (text for key, text in (texts or {}).items() if re.search(key, claim.claim)), ""
        )

    return [
        replace(
            each,
            source=first(sources, each),
            reason=(first(reasons, each) if each.holds is False else "") or each.reason,
        )
        for each in claims
    ]
