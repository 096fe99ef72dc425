"""Dates as days since 1970, which is also how matplotlib counts them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Array

_CLOCK = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}|[12]\d{{3}}-[01]\d"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d){_CLOCK}"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_NAMED = (
    rf"(?:[A-Za-z]+, )?(?:(?:\d\d?[-. ]+)?{_MONTH}[-., ]+(?:\d\d?,? )?\d{{4}}"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d){_CLOCK}"
)
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def look_like_dates(cells: pd.Series) -> Array:
    return cells.str.fullmatch(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})").to_numpy(bool)


def days(moments: pd.Series) -> Array:
    """A time without a zone counts as UTC."""
    moments = pd.to_datetime(moments, utc=True)
    return ((moments - _EPOCH) / pd.Timedelta(days=1).as_unit("s")).to_numpy(float, na_value=np.nan)


def iso_days(cells: pd.Series) -> Array | None:
    """The days, if every cell is as a program writes it: 2024-12-31, or 2024-12-31 23:59:00."""
    if not len(cells) or not look_like_dates(cells[:200]).all():
        return None
    try:
        pc.cast(pa.array(cells[:200]), pa.timestamp("us"))  # A cast that fails is slow.
        return days(pd.Series(np.asarray(pc.cast(pa.array(cells), pa.timestamp("us")))))
    except pa.ArrowInvalid:
        return None


def moment(day: float) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(round(day * 86_400), "s"))


def today() -> float:
    return float(days(pd.Series([pd.Timestamp.now("UTC")]))[0])


def century_before(found: Array) -> Array:
    return days(pd.Series(pd.to_datetime(found, unit="D")) - pd.DateOffset(years=100))


def readings(cells: pd.Series) -> dict[str, Array]:
    """The days under each order of day, month and year, with NaN for a cell that does not fit it.
    There is one reading, under "", if the cells leave no doubt about the order."""
    plain, last = np.full(len(cells), np.nan), cells.str.fullmatch(_YEAR_LAST).to_numpy(bool)
    rest = look_like_dates(cells) & ~last
    for form in ("ISO8601", "mixed"):
        todo = rest & np.isnan(plain)
        plain[todo] = _parsed(cells[todo], form)
    if not last.any():
        return {"": plain}
    parts = cells[last].str.extract(r"(\d+)\D(\d+)\D(\d+)[T ,]*(.*)")
    found = {}
    for order in ORDERS:
        day, month, year = (parts[order.index(each)] for each in "dmy")
        # As in POSIX, two-digit years run from 1969.
        number = year.astype(int)
        full = number + np.where(year.str.len() > 2, 0, np.where(number > 68, 1900, 2000))
        written = (
            pd.Series(full, parts.index)
            .astype(str)
            .str.cat([month.str.zfill(2), day.str.zfill(2)], sep="-")
        )
        written = (written + " " + parts[3]).str.strip()
        found[order] = plain.copy()
        found[order][last] = _parsed(written, "mixed" if (parts[3] != "").any() else "%Y-%m-%d")
        found[order][np.flatnonzero(last)[(month.astype(int) > 12).to_numpy()]] = np.nan
    return found


def plausible(cells: pd.Series, found: dict[str, Array]) -> list[str]:
    """The orders that fit the most cells and give different days."""
    failures = {order: np.isnan(each).sum() for order, each in found.items()}
    orders = [order for order in found if failures[order] == min(failures.values())]
    if "dmy" in orders and cells.str.match(r"\d\d?\.").all():
        return ["dmy"]  # Nobody puts the month first between points.
    if "ymd" in orders[1:] and not np.ptp(found["ymd"]) < np.ptp(found[orders[0]]):
        orders.remove("ymd")  # It is rare, so it must make better sense of the column.
    first, *others = orders
    return [
        first,
        *(each for each in others if not np.array_equal(found[each], found[first], equal_nan=True)),
    ]


def _parsed(cells: pd.Series, form: str) -> Array:
    return days(pd.to_datetime(cells, format=form, errors="coerce", utc=True))
