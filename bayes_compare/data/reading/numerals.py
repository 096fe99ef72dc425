"""Numbers as people write them: with either decimal mark, grouped digits, or a unit."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Array

TEXT = "string[pyarrow]"
# The sign before the limit of a censored value.
BOUND = r"[<>≤≥＜＞]=?\s*"
MISSING_WORD = {
    "",
    "na",
    "n/a",
    "#n/a",
    "#na",
    "n.a.",
    "<na>",
    "nan",
    "-nan",
    "nat",
    "null",
    "\\n",
    "?",
    ".",
}
# Among words, these could be a category.
MISSING = MISSING_WORD | {
    "none",
    "nil",
    "missing",
    "unknown",
    "-",
    "--",
    "---",
    "–",
    "—",
    "..",
    "...",
    "*",
}

_GROUPED = {
    "point": r"[1-9]\d{0,2}(?:(?:,\d{2})*,\d{3}|(?:,\d{3})+|(?:[ ']\d{3})+)",
    "comma": r"[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ ']\d{3})+)",
}
_NUMBER = {
    name: rf"[+-]?(?:(?:(?:{_GROUPED[name]}|\d+)(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|inf|infinity)"
    for name, mark in (("point", r"\."), ("comma", ","))
}
_UNIT = re.compile(r"^-?([A-Z]{0,2}[$€£¥₹])|[\d ]([%$€£¥₹]|°[CF]?)$|\d ([^\W\d][^\s\d]{0,7})$")


@dataclass(frozen=True, eq=False)
class Numerals:
    """The cells of one column. `fits` says which are numbers under each decimal mark."""

    digits: pd.Series
    unit: str
    fits: dict[str, Array]

    @classmethod
    def of(cls, cells: pd.Series) -> "Numerals":
        digits = (
            cells.str.replace("−", "-")
            .str.replace("’", "'")
            .str.replace("[\xa0\u202f\u2009]", " ", regex=True)
        )
        units = [_UNIT.search(cell) for cell in digits[:200]]
        unit = pd.Series(
            [found[found.lastindex or 0] if found else "" for found in units] or [""]
        ).mode()[0]
        if unit:
            # A cell without the unit may be on another scale, as 0.5 is among percentages.
            digits = digits.str.replace(unit, "").where(digits.str.contains(unit, regex=False), "?")
            digits = digits.str.strip().str.replace("- ", "-")
        digits = digits.str.lower()
        fits = {name: digits.str.fullmatch(each).to_numpy(bool) for name, each in _NUMBER.items()}
        return cls(digits, unit, fits)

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
        marked = self.digits.str.contains("[.,]").to_numpy(bool) & self.fits["point"]
        return np.flatnonzero(marked & (self.mark is None))

    @property
    def mostly_grouped(self) -> bool:
        """Most cells look like 25.461, though a spreadsheet has cut 25.460 to 25.46."""
        return bool(np.mean(self.fits["comma"] & self.digits.str.contains(".", regex=False)) > 0.8)

    def values(self, mark: str) -> Array:
        """NaN for a cell that is not a number."""
        digits = self.digits.str.replace("[,' ]" if mark == "point" else "[.' ]", "", regex=True)
        digits = digits.str.replace(",", ".").str.lstrip("+").where(self.fits[mark], "nan")
        return digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
