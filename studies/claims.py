"""Ways to set a measurement beside a source's figure. Each verdict is computed."""

from decimal import Decimal

import pandas as pd

from bayes_compare.data.text import number
from bayes_compare.study.contract import Claim


def to_printed_digits(claim: str, printed: str, measured: float, tolerance: float = 0.0) -> Claim:
    """Holds within half a unit of the last printed digit, or within `tolerance` if that is more."""
    places = -int(Decimal(printed).as_tuple().exponent)
    holds = abs(measured - float(printed)) <= max(0.5001 * 10.0**-places, tolerance)
    return Claim(claim, printed, f"{measured:.{places + 1}f}", bool(holds))


def among(claim: str, printed: float, measured: pd.Series) -> Claim:
    """For a figure from one random data set: it holds if it lies in the central 90% of ours."""
    low, middle, high = measured.quantile([0.05, 0.5, 0.95])
    found = f"{number(middle)} (90% from {number(low)} to {number(high)})"
    return Claim(claim, number(printed, 4), found, bool(low <= printed <= high))


def near(claim: str, expected: float, measured: float, tolerance: float) -> Claim:
    holds = abs(measured - expected) <= tolerance
    return Claim(
        f"{claim}, to within {tolerance:g}", f"{expected:g}", number(measured, 4), bool(holds)
    )
