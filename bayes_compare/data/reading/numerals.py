"""Numbers as people write them: with either decimal mark, grouped digits, or a unit."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Array

TEXT = "string[pyarrow]"
# The sign before the limit of a censored value.
BOUND = r"[<>≤≥＜＞]=?\s*"
# Among words, as programs write them. Na is an element, and Nat a name.
MISSING_WORD = {
    *("", "?", ".", "\\N", "NULL", "null", "NaN", "nan", "NAN", "-nan", "NaT"),
    *("NA", "na", "N/A", "n/a", "N/a", "#N/A", "#NA", "N.A.", "n.a.", "<NA>"),
}
# Among numbers and dates, in any case.
MISSING = {
    *map(str.lower, MISSING_WORD),
    *("none", "nil", "missing", "unknown", "-", "--", "---", "–", "—", "..", "...", "*"),
}

# Not \d, which some versions of pandas match with the digits of other scripts.
_GROUPED = {
    "point": r"[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*,[0-9]{3}|(?:,[0-9]{3})+|(?:[ '][0-9]{3})+)",
    "comma": r"[1-9][0-9]{0,2}(?:(?:\.[0-9]{3})+|(?:[ '][0-9]{3})+)",
}
_NUMBER = {
    name: rf"[+-]?(?:(?:(?:{_GROUPED[name]}|[0-9]+)(?:{mark}[0-9]*)?|{mark}[0-9]+)"
    r"(?:e[+-]?[0-9]+)?|inf|infinity)"
    for name, mark in (("point", r"\."), ("comma", ","))
}
_UNIT = re.compile(r"^-?([A-Z]{0,2}[$€£¥₹])|[\d ]([%$€£¥₹]|°[CF]?)$|\d ([^\W\d][^\s\d]{0,7})$")


def unambiguous(number: str) -> str:
    """A fourth decimal keeps a number such as 1.234 from being taken for thousands."""
    return number + "0" * (number[-4:-3] == ".")


def plain_numbers(cells: pd.Series) -> Array | None:
    """The values, if every cell is as a program writes it: -12, 0.5, 1e-3, or empty or NA for NaN."""
    text = pa.array(cells)
    try:
        pc.cast(_without_gaps(text[:200]), pa.float64())  # A cast that fails is slow.
        numbers = pc.cast(_without_gaps(text), pa.float64())
    except pa.ArrowInvalid:
        return None
    values = numbers.to_numpy(zero_copy_only=False)
    return values if np.count_nonzero(np.isnan(values)) == numbers.null_count else None


def _without_gaps(text: pa.Array) -> pa.Array:
    gaps = pc.or_(pc.equal(text, ""), pc.equal(text, "NA"))
    return pc.if_else(gaps, None, text) if pc.any(gaps).as_py() else text


@dataclass(frozen=True, eq=False)
class Numerals:
    """The cells of one column. `fits` says which are numbers under each decimal mark."""

    digits: pd.Series
    unit: str
    fits: dict[str, Array]

    @classmethod
    def of(cls, cells: pd.Series) -> "Numerals":
        # Words and rounded numbers repeat, so each is looked at once.
        codes, distinct = pd.factorize(cells)
        digits = (
            pd.Series(distinct, dtype=TEXT)
            .str.replace("−", "-")
            .str.replace("’", "'")
            .str.replace("[\xa0\u202f\u2009]", " ", regex=True)
        )
        units = [_UNIT.search(cell) for cell in digits.take(codes[:200])]
        unit = pd.Series(
            [found[found.lastindex or 0] if found else "" for found in units] or [""]
        ).mode()[0]
        if unit:
            # A cell without the unit may be on another scale, as 0.5 is among percentages.
            digits = digits.str.replace(unit, "").where(digits.str.contains(unit, regex=False), "?")
            digits = digits.str.strip().str.replace("- ", "-")
        digits = digits.str.lower()
        fits = {name: digits.str.fullmatch(each).to_numpy(bool) for name, each in _NUMBER.items()}
        digits = digits.take(codes).reset_index(drop=True)
        return cls(digits, unit, {name: each[codes] for name, each in fits.items()})

    @property
    def share(self) -> float:
        """Of cells that are numbers in some way."""
        return float(np.mean(self.fits["point"] | self.fits["comma"])) if len(self.digits) else 1.0

    @property
    def mark(self) -> str | None:
        """The decimal mark, if any cell can be read in only one way."""
        point, comma = (int(each.sum()) for each in self.fits.values())
        if (self.fits["point"] == self.fits["comma"]).all():
            return None
        return "point" if point >= comma else "comma"

    @property
    def ambiguous(self) -> Array:
        """Positions of cells such as 1,234 and 1.234, if no other cell shows the mark."""
        if self.mark is not None:
            return np.zeros(0, int)
        point, comma = (self.digits.str.contains(each, regex=False) for each in ".,")
        return np.flatnonzero((point | comma).to_numpy(bool) & self.fits["point"])

    @property
    def mostly_grouped(self) -> bool:
        """Most cells look like 25.461, though a spreadsheet has cut 25.460 to 25.46."""
        return bool(np.mean(self.fits["comma"] & self.digits.str.contains(".", regex=False)) > 0.8)

    def values(self, mark: str) -> Array:
        """NaN for a cell that is not a number."""
        digits = self.digits.str.replace("[,' ]" if mark == "point" else "[.' ]", "", regex=True)
        digits = digits.str.replace(",", ".").str.lstrip("+").where(self.fits[mark], "nan")
        return digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


@dataclass(frozen=True, eq=False)
class PlainNumerals:
    """What `Numerals` would say of cells that `plain_numbers` has read, with less work."""

    cells: pd.Series
    plain: Array
    unit = ""
    share = 1.0

    @cached_property
    def _sample(self) -> Numerals:
        return Numerals.of(
            self.cells.take(np.arange(0, len(self.cells), len(self.cells) // 1000 + 1))
        )

    @cached_property
    def _pointed(self) -> Array:
        return np.flatnonzero(self.cells.str.contains(".", regex=False).to_numpy(bool))

    @cached_property
    def mark(self) -> str | None:
        if self._sample.mark:
            return self._sample.mark
        grouped = self.cells.take(self._pointed).str.fullmatch(f"(?i:{_NUMBER['comma']})")
        return None if grouped.all() else "point"

    @property
    def ambiguous(self) -> Array:
        return np.zeros(0, int) if self.mark else self._pointed

    @property
    def mostly_grouped(self) -> bool:
        return self._sample.mostly_grouped

    def values(self, mark: str) -> Array:
        return self.plain if mark == "point" else Numerals.of(self.cells).values(mark)
