"""Times of day and durations as days, which is also how a pandas timedelta is read."""

import numpy as np
import pandas as pd

from ...arrays import Array

DAYS = "days"
_CLOCK = r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?(?: ?([AaPp])\.?[Mm]\.?)?"


def look_like_times(cells: pd.Series) -> bool:
    """Whether most are. Dilutions such as 1:10 and 1:20 are not."""
    if not len(cells) or cells[:200].str.fullmatch(_CLOCK).mean() < 0.8:
        return False
    return not cells.str.fullmatch(r"1:\d+").all()


def is_ambiguous(cells: pd.Series) -> bool:
    """Whether the times are all like 2:30, which could start with hours or with minutes."""
    return not cells.str.contains(r"(?i):.*:|:\d\d[.,]|\d ?[ap]\.?m|day").any()


def days(cells: pd.Series, first_unit: str) -> tuple[Array, str]:
    """NaN for a cell that is not a time; and what two numbers with a colon were taken for, if any.

    Those are minutes and seconds if `first_unit` is `minutes` or one has a fraction, as in 1:02.5. Among
    times with three numbers they could be either, so they are NaN.
    """
    codes, distinct = pd.factorize(cells)
    parts = pd.Series(distinct, dtype=object).str.extract(f"^{_CLOCK}$")
    whole, first, second, third = (parts[n].astype(float).to_numpy() for n in range(4))
    fraction = np.array([float(each.replace(",", ".")) for each in parts[4].fillna("0")])
    half = parts[5].fillna("").str.lower().to_numpy()
    hours = np.where(
        half == "", first, np.where(first > 12, np.nan, first % 12 + 12 * (half == "p"))
    )
    short, meaning = np.isnan(third) & ~np.isnan(first), ""
    if (
        short.any()
        and np.isnan(third).all()
        and (first_unit == "minutes" or parts[4].notna().any())
    ):
        seconds, meaning = 60 * first + second + fraction, "minutes and seconds"
    else:
        if short.any() and (np.isnan(third).all() or (half[short] != "").all()):
            third, meaning = np.nan_to_num(third), "hours and minutes"
        seconds = 3600 * hours + 60 * second + third + fraction
    return (np.nan_to_num(whole) + seconds / 86_400)[codes], meaning
