"""One column of a user's table, read as numbers, dates or words. A doubtful cell is an error."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ...arrays import Array
from ...errors import InputError
from ..table import Table
from ..text import tidy
from . import clock, dates
from .numerals import BOUND, MISSING, MISSING_WORD, TEXT, Numerals, PlainNumerals, plain_numbers

# Squares and variances of anything larger would overflow.
_LARGEST = 1e100
# Stand-ins for a missing value, with either sign but for 99.
_CODES = (999.0, 9999.0, 99999.0, 999.9, 999.99, 9999.9)
_LOW_CODES = (-99.0, -99.9, *(-each for each in _CODES))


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
        if self.typed or self.plain:
            return "number"
        if self._iso_days is not None:
            return "date"
        codes, distinct = self._distinct
        if self._filled.any() and not distinct.str.contains(r"(?i)\d|inf").any():
            return "category"
        if self._times or self._numerals.share >= 0.5:
            return "number"
        alike = dates.look_like_dates(distinct)[codes[self._filled]]
        return "date" if alike.mean() >= 0.5 else "category"

    @property
    def mostly_numbers(self) -> bool:
        """A quick guess from the first rows, where times count as text."""
        if self.typed or isinstance(self._dtype, pd.CategoricalDtype):
            return self._dtype.kind in "iuf"
        first = Cells(replace(self.table, frame=self.raw.head(500).to_frame()), self.name)
        return bool(first._filled.any()) and first._numerals.share >= 0.5

    @property
    def stored_as_fractions(self) -> bool:
        """Whether it is a workbook's column that shows 0.12 as 12%."""
        return self.table.names.index(self.name) in self.table.formats.percentages

    @property
    def hidden(self) -> bool:
        """Whether it is a workbook's column that the sheet does not show."""
        return self.table.names.index(self.name) in self.table.formats.hidden

    def copied(self) -> Array:
        """Which rows repeat a workbook's cell that is merged downwards."""
        rows = self.table.formats.copies.get(self.table.names.index(self.name))
        return self.raw.index.isin(rows) if rows else np.zeros(len(self.table), bool)

    def present_at(self, position: int) -> bool:
        """Whether a cell of a text column has anything but a sign for a missing value."""
        return bool(self._filled[position])

    def present(self) -> Array:
        if self.typed:
            return self.raw.notna().to_numpy() if self.kind == "date" else ~np.isnan(self._floats)
        if self.kind == "category":
            return ~self._is_missing_word(self._distinct[1])[self._distinct[0]]
        return np.ones(len(self.raw), bool) if self._iso_days is not None else self._filled

    def words(self) -> pd.Series:
        """NA where a cell is missing."""
        return self.levels.astype(object)

    def numbers(self, earlier: str = "") -> Array:
        """NaN where a cell is missing. `earlier` is the convention of the training rows."""
        if self.typed and self._dtype.kind != "M":
            values, self.unit = self._floats, clock.DAYS * (self._dtype.kind == "m")
        elif self._times:
            self.convention = self._clock(earlier)
            found, meaning = clock.days(self._written, self.convention)
            values, self.unit = self._spread(found, "a time like the others"), clock.DAYS
            taken = f"as {meaning}, " * bool(meaning)
            self.notes.append(
                f"Read the times in {self.name!r} {taken}in days: {self._written[0]} is {found[0]:.4g}."
            )
        else:
            self.convention = self._mark(earlier)
            values = self._spread(self._numerals.values(self.convention or "point"), "a number")
            self.unit = self._numerals.unit
            if self.unit:
                example = ": 12% is 12" * (self.unit == "%")
                self.notes.append(f"Read {self.name!r} without its unit, {self.unit}{example}.")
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
        if not self.table.reading.codes and (low in _LOW_CODES or high in _CODES):
            self._require_no_code(values, low if low in _LOW_CODES else high)
        return values

    def _require_no_code(self, values: Array, code: float) -> None:
        """Refuse a value such as −999 if the gap to the others is over twice their range."""
        others = values[(values != code) & ~np.isnan(values)]
        if len(others) > 2 and np.abs(others - code).min() > 2 * np.ptp(others):
            advice = self.table.advice(
                f"Give --missing {code:g} if it is one, or --codes keep if it is a measurement.",
                f"Replace it with NaN if it is one, or with {code + 1e-6:.6f} if it is a measurement.",
            )
            fault = "far from the rest, and may be a code for a missing value"
            self._refuse(np.argmax(values == code), fault, advice)

    def _clock(self, earlier: str) -> str:
        """Whether 2:30 starts with `hours` or `minutes`, if the cells leave that open."""
        if not clock.is_ambiguous(self._written):
            return ""
        if stated := self.table.reading.clock or earlier * (earlier in ("hours", "minutes")):
            return stated
        advice = self.table.advice(
            "Give --clock hours or --clock minutes.", "Convert it with pandas.to_timedelta."
        )
        self._refuse(np.argmax(self._filled), "hours and minutes, or minutes and seconds", advice)

    def rough_numbers(self) -> Array:
        """With no notes or errors: NaN for any cell that is not a number."""
        if (known := self._floats if self.typed else self._plain) is not None:
            return np.where(np.abs(known) > _LARGEST, np.nan, known)
        bounds = self._written.str.match(BOUND).to_numpy(bool)
        bare = self._written[bounds].str.replace(f"^{BOUND}", "", regex=True)
        numerals = Numerals.of(self._written.mask(bounds, bare))
        comma = "comma" if self.table.separator == ";" else None
        values = np.full(len(self.raw), np.nan)
        values[self._filled] = numerals.values(
            numerals.mark or self.table.reading.decimal or comma or "point"
        )
        return np.where(np.abs(values) > _LARGEST, np.nan, values)

    def require_unit(self, unit: str, owner: str) -> None:
        """After `numbers`. Plain numbers are taken to be in the right unit."""
        if not unit and self.unit == clock.DAYS and not self.typed and self._times:
            raise InputError(
                f"{self.name!r} holds times, such as {self._written[0]}, but {owner} has plain "
                "numbers. Write them as numbers in the same unit."
            )
        if unit and self.unit and self.unit != unit:
            raise InputError(
                f"{self.name!r} is in {self.unit}, but {owner} is in {unit}. Convert it to {unit}."
            )

    def days(self, earlier: str = "") -> Array:
        if self._dtype.kind == "M":
            return dates.days(self.raw)
        if self._iso_days is not None:
            return self._iso_days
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
        values = self._in_their_century(values, earlier)
        if self.convention:
            first, last = (dates.moment(end(values)).date() for end in (np.nanmin, np.nanmax))
            self.notes.append(
                f"Read {self.name!r} as dates, {dates.ORDERS[self.convention]}, from {first} to {last}."
            )
        return values

    def _in_their_century(self, days: Array, earlier: str) -> Array:
        """A two-digit year that lands in the future may be of the last century. New rows may well lie
        ahead, so they are left unless the user says otherwise."""
        ahead = ~self.text.str.contains(r"\d{4}").to_numpy(bool) & (days > dates.today())
        if ahead.any() and self.table.reading.years == "past":
            return np.where(ahead, dates.century_before(days), days)
        if ahead.any() and not (self.table.reading.years or earlier):
            advice = self.table.advice(
                "Give --years past or --years future.", "Convert it with pandas.to_datetime."
            )
            self._refuse(np.argmax(ahead), "in the future, or in the last century", advice)
        return days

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
    def text(self) -> pd.Series:
        """Each cell without padding, and "" for one that is empty."""
        try:
            text = self.raw.astype(TEXT)
        except (UnicodeError, pa.ArrowException):  # Bytes that are not text.
            text = self.raw.map(ascii, na_action="ignore").astype(TEXT)
        # The readers of text files leave no padding.
        return text if self.table.separator is not None else text.fillna("").str.strip()

    @property
    def plain(self) -> bool:
        """Whether every cell of a text column is a number as a program would write it."""
        return self._plain is not None

    @property
    def _plain(self) -> Array | None:
        table = self.table
        if self.name not in table.parsed:
            table.parsed[self.name] = None if table.reading.missing else plain_numbers(self.text)
        return table.parsed[self.name]

    @cached_property
    def _times(self) -> bool:
        return self._plain is None and clock.look_like_times(self._written)

    def _is_any(self, text: pd.Series, spellings: set[str]) -> Array:
        stated = {each.strip().lower() for each in self.table.reading.missing}
        return text.str.lower().isin(spellings | stated).to_numpy(bool)

    def _is_missing_word(self, text: pd.Series) -> Array:
        """In a pandas category, every level is meant."""
        spellings = {""} if isinstance(self._dtype, pd.CategoricalDtype) else MISSING_WORD
        return text.isin(spellings).to_numpy(bool) | self._is_any(text, set())

    @cached_property
    def _distinct(self) -> tuple[Array, pd.Series]:
        """Each cell's position among the different texts, and those."""
        codes, distinct = pd.factorize(self.text)
        return codes, pd.Series(distinct, dtype=TEXT)

    @cached_property
    def _iso_days(self) -> Array | None:
        return None if self.table.reading.missing else dates.iso_days(self.text)

    @cached_property
    def levels(self) -> pd.Series:
        """The same as `words`, as a pandas category."""
        codes, text = self._distinct
        words, untidy = text.to_numpy(object, copy=True), text.str.contains("[^!-~]").to_numpy(bool)
        words[untidy] = [tidy(each) for each in words[untidy]]
        words[self._is_missing_word(text)] = np.nan
        merged, distinct = pd.factorize(words)
        return pd.Series(pd.Categorical.from_codes(merged[codes], pd.Index(distinct, object)))

    @cached_property
    def _filled(self) -> Array:
        if self._plain is not None:
            return ~np.isnan(self._plain)
        codes, distinct = self._distinct
        return ~self._is_any(distinct, MISSING)[codes]

    @cached_property
    def _written(self) -> pd.Series:
        return (self.text if self._filled.all() else self.text[self._filled]).reset_index(drop=True)

    @cached_property
    def _numerals(self) -> Numerals | PlainNumerals:
        if self._plain is None:
            return Numerals.of(self._written)
        return PlainNumerals(self._written, self._plain[self._filled])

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
        usual = table.separator == "," or not (table.separator == ";" or self._steps_down())
        if "." in cell and "comma" not in marks and (marks or (usual and earlier != "comma")):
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

    def _steps_down(self) -> bool:
        """Whether a whole number exceeds every one with a point, as 990 does 1.050 and 1.200."""
        sizes = np.abs(self._numerals.values("point"))
        whole = np.delete(sizes, self._numerals.ambiguous)
        return bool((whole > sizes[self._numerals.ambiguous].max()).any())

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
