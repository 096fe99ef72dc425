"""One column of a user's table, read as numbers, dates or words. A doubtful cell is an error."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import InputError
from ..table import Table
from ..text import tidy
from . import dates
from .numerals import MISSING, MISSING_WORD, TEXT, Numerals

# Squares and variances of anything larger would overflow.
_LARGEST = 1e100
_CODES = (-999.0, -9999.0, -99999.0, -999.9, -999.99)


@dataclass(eq=False)
class Cells:
    """Reading adds to `notes` what the user should know, and records the `convention` that the
    cells followed (a decimal mark, or an order of day and month) and the `unit` written in them."""

    table: Table
    name: str
    convention: str = ""
    unit: str = ""
    notes: list[str] = field(default_factory=list)

    @cached_property
    def raw(self) -> pd.Series:
        return self.table.frame[self.name]

    @cached_property
    def kind(self) -> str:
        """`number`, `date` or `category`, by what most cells are."""
        if self._dtype.kind == "M":
            return "date"
        if isinstance(self._dtype, pd.CategoricalDtype):
            return "category"
        if self.typed or self._numerals.share >= 0.5:
            return "number"
        return "date" if dates.look_like_dates(self._written).mean() >= 0.5 else "category"

    def present(self) -> Array:
        if self.typed:
            return self.raw.notna().to_numpy() if self.kind == "date" else ~np.isnan(self._floats)
        return self.words().notna().to_numpy() if self.kind == "category" else self._filled

    def words(self) -> pd.Series:
        """NA where a cell is missing."""
        return self._words

    def numbers(self, earlier: str = "") -> Array:
        """NaN where a cell is missing. `earlier` is the convention of the training rows."""
        if self.typed and self._dtype.kind != "M":
            values = self._floats
        else:
            self.convention = self._mark(earlier)
            values = self._spread(self._numerals.values(self.convention or "point"), "a number")
            self.unit = self._numerals.unit
            if self.unit:
                self.notes.append(f"Read {self.name!r} without its unit, {self.unit}.")
        if codes := [float(each) for each in self.table.reading.missing if _is_number(each)]:
            values = np.where(np.isin(values, codes), np.nan, values)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if max(-low, high) > _LARGEST:
            at = np.argmax(np.abs(values) > _LARGEST)
            self._refuse(
                at,
                "infinite" if np.isinf(values[at]) else f"past the limit of {_LARGEST:g}",
                "Correct it or leave it empty.",
            )
        if low in _CODES and not ((low < values) & (values < low / 3)).any():
            advice = self.table.advice(f"give --missing {low:g}", "replace it with NaN")
            self.notes.append(
                f"{self.name!r} holds {low:g}, taken as a measurement. If it means missing, {advice}."
            )
        return values

    def require_unit(self, unit: str, owner: str) -> None:
        """After `numbers`. Plain numbers are taken to be in the right unit."""
        if unit and self.unit and self.unit != unit:
            raise InputError(
                f"{self.name!r} is in {self.unit}, but {owner} is in {unit}. Convert it to {unit}."
            )

    def days(self, earlier: str = "") -> Array:
        if self._dtype.kind == "M":
            return dates.days(self.raw)
        found = dates.readings(self._written)
        orders = dates.plausible(self._written, found)
        if "" not in found:
            orders = (
                [self.table.reading.dates]
                if self.table.reading.dates
                else [earlier]
                if earlier in orders
                else orders
            )
        if len(orders) > 1:
            at = np.flatnonzero(self._filled)[np.argmax(found[orders[0]] != found[orders[1]])]
            advice = self.table.advice(
                f"Give --dates {orders[0]} or --dates {orders[1]}.",
                "Convert it with pandas.to_datetime.",
            )
            self._refuse(
                at,
                f"a date with either the {dates.ORDERS[orders[0]]} or the {dates.ORDERS[orders[1]]}",
                advice,
            )
        self.convention = orders[0]
        values = self._spread(
            found[self.convention], "a date like the others (write it as 2024-12-31)"
        )
        if self.convention:
            first, last = (dates.moment(end(values)).date() for end in (np.nanmin, np.nanmax))
            self.notes.append(
                f"Read {self.name!r} as dates, {dates.ORDERS[self.convention]}, from {first} to {last}."
            )
        return values

    @cached_property
    def _dtype(self) -> Any:
        return self.table.floats[self.name].dtype if self.table.floats else self.raw.dtype

    @property
    def typed(self) -> bool:
        """Whether it came as numbers or dates, and not as text."""
        return self._dtype.kind in "iufmM"

    @cached_property
    def _floats(self) -> Array:
        if self.table.floats:
            return np.ascontiguousarray(self.table.floats[self.name])
        raw = self.raw / pd.Timedelta(days=1) if self._dtype.kind == "m" else self.raw
        plain = isinstance(raw.dtype, np.dtype)
        return np.ascontiguousarray(
            raw.values if plain else raw.to_numpy(float, na_value=np.nan), float
        )

    @cached_property
    def _text(self) -> pd.Series:
        return self.raw.astype(TEXT).fillna("").str.strip()

    def _is_any(self, spellings: set[str]) -> Array:
        stated = {each.strip().lower() for each in self.table.reading.missing}
        return self._text.str.lower().isin(spellings | stated).to_numpy(bool)

    @cached_property
    def _words(self) -> pd.Series:
        codes, distinct = pd.factorize(self._text)
        words = pd.Series(np.array([tidy(each) for each in distinct], object)[codes], dtype=object)
        return words.mask(self._is_any(MISSING_WORD))

    @cached_property
    def _filled(self) -> Array:
        return ~self._is_any(MISSING)

    @cached_property
    def _written(self) -> pd.Series:
        return self._text[self._filled].reset_index(drop=True)

    @cached_property
    def _numerals(self) -> Numerals:
        return Numerals.of(self._written)

    def _mark(self, earlier: str) -> str:
        """The column's own cells decide; then the user; then the other columns of a text file."""
        numerals, table = self._numerals, self.table
        if numerals.mark == "point" and numerals.mostly_grouped and "comma" in self._marks():
            self.notes.append(
                f"Read the points in {self.name!r} as decimal points, although other columns have decimal "
                "commas. If they mark thousands, its results are in thousands."
            )
        if numerals.mark or not len(numerals.ambiguous):
            return numerals.mark or ""
        if table.reading.decimal:
            return table.reading.decimal
        marks, cell = self._marks(), self._written[numerals.ambiguous[0]]
        if (
            "." in cell
            and "comma" not in marks
            and (marks or (table.separator != ";" and earlier != "comma"))
        ):
            return "point"
        if len(marks) != 1:
            advice = table.advice(
                "Give --decimal point or --decimal comma.", "Convert the column to numbers first."
            )
            self._refuse(
                np.flatnonzero(self._filled)[numerals.ambiguous[0]],
                "ambiguous: its mark could be for decimals or for thousands",
                advice,
            )
        mark = str(marks.pop())
        self.notes.append(
            f"Read {cell} in {self.name!r} as {numerals.values(mark)[numerals.ambiguous[0]]:.10g}, "
            f"because other columns have a decimal {mark}. --decimal changes that."
        )
        return mark

    def _marks(self) -> set[str | None]:
        """The decimal marks that the columns show. Outside a text file, points may be Python's own."""
        columns = (Cells(self.table, name) for name in self.table.names)
        marks = {
            each._numerals.mark for each in columns if not each.typed and each.kind == "number"
        }
        return marks - {None, None if self.table.separator is not None else "point"}

    def _spread(self, values: Array, expected: str) -> Array:
        """From the filled cells to all rows."""
        rows, bad = np.flatnonzero(self._filled), np.isnan(values)
        if bad.any():
            more = f" So it is with {bad.sum() - 1:,} more." if bad.sum() > 1 else ""
            advice = self.table.advice(" See also --missing, --categories and --ignore.", "")
            self._refuse(
                rows[bad][0],
                f"not {expected}",
                f"{more} Correct it or leave it empty.{advice}".strip(),
            )
        spread = np.full(len(self.raw), np.nan)
        spread[rows] = values
        return spread

    def _refuse(self, position: np.integer | int, fault: str, advice: str) -> NoReturn:
        cell = str(self.raw.iloc[int(position)])[:60]
        raise InputError(
            f"Column {self.name!r} holds {cell!r} in {self.table.where(position)}, "
            f"which is {fault}. {advice}"
        )


def _is_number(text: str) -> bool:
    return bool(pd.notna(pd.to_numeric(text, errors="coerce")))
