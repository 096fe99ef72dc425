"""Decide which columns become inputs and which rows are used, and say why others are not."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from .reading.cells import Cells
from .schema import Column
from .spellings import unified

MAX_LEVELS = 30
# For a column that the user asks for.
MAX_ASKED_LEVELS = 500
# Names that mark whole numbers as labels, and names that do so if no number repeats.
_LABEL = re.compile(
    r"(.*[ _.-])?(id|ID|Id)|.*[a-z](Id|ID)|Unnamed: 0(\.\d+)?"
    r"|(?i:(sample|row|record|case|serial|patient|subject)[ _.]?(number|num|no|nr|#)\.?)"
)
_COUNTER = re.compile(
    r"(?i)(no|nr|num|number|#|index|idx|row|rownames?|obs|level_0|unnamed: \d+)\.?"
)


class Choice:
    """`asked` columns are used if at all possible; the others only where that is wise."""

    def __init__(
        self, candidates: Sequence[Cells], usable: Array, asked: bool, categories: Sequence[str]
    ) -> None:
        self.left_out: dict[str, str] = {}
        self.cells = {each.name: each for each in candidates}
        self.values: dict[str, Array | pd.Series] = {}
        self.missing: dict[str, Array] = {}
        for each in candidates:
            wanted = each.name in categories
            if reason := self._read(each, usable, asked or wanted, wanted):
                self.left_out[each.name] = reason
        self.rows = self._complete(usable, asked)
        for name in [name for name, each in self.values.items() if _constant(each, self.rows)]:
            self._leave_out(name, "constant in the rows used")

    def columns(self, sorted_levels: bool = False) -> list[tuple[Column, Array]]:
        """Each input, and its values in the rows used. With `sorted_levels` a category's levels are
        in the order that the user would expect."""
        found = []
        for name, values in self.values.items():
            cells, values = self.cells[name], values if self.rows.all() else values[self.rows]
            if isinstance(values, pd.Series):
                # The commonest level is the baseline, which the data determine best.
                counts = values.value_counts().loc[lambda each: each > 0]
                levels = tuple(sorted(counts.index, key=lambda level: (-counts[level], level)))
                if sorted_levels:
                    levels = _in_order(levels, cells)
                codes = values.cat.set_categories(levels).cat.codes.to_numpy(int)
                found.append((Column(name, "category", levels), codes))
            else:
                found.append(
                    (Column(name, cells.kind, convention=cells.convention, unit=cells.unit), values)
                )
        return found

    def _read(self, cells: Cells, usable: Array, asked: bool, as_category: bool) -> str:
        """Keep the column's values, or give the reason not to."""
        present = cells.present() & usable
        if not present.any():
            return "empty"
        if not asked and cells.hidden:
            return "hidden"
        if not asked and 2 * np.count_nonzero(present) < np.count_nonzero(usable):
            return f"{1 - present.sum() / usable.sum():.0%} empty"
        if not asked and _identifies(cells, present):
            return "an identifier or row number"
        values: Array | pd.Series
        if as_category or cells.kind == "category":
            stated = as_category or cells.raw.dtype == "category"
            values, notes = unified(cells.levels, cells.name, as_written=stated)
            levels = values[present].nunique()
            cells.notes += notes
            if levels > (
                MAX_ASKED_LEVELS if stated else min(MAX_LEVELS, max(2, present.sum() / 2))
            ):
                if asked:
                    advice = (
                        ""
                        if stated
                        else cells.table.advice(" --categories", " pandas's category dtype")
                        + f" allows up to {MAX_ASKED_LEVELS}."
                    )
                    raise InputError(
                        f"Column {cells.name!r} is text with {levels:,} different values, such as "
                        f"{values[present].iloc[0][:40]!r}: too many for categories.{advice}"
                    )
                return f"text with {levels:,} different values"
        else:
            values = cells.days() if cells.kind == "date" else cells.numbers()
        missing = values.isna().to_numpy() if isinstance(values, pd.Series) else np.isnan(values)
        if _constant(values, usable & ~missing):
            return "constant"
        self.values[cells.name], self.missing[cells.name] = values, missing & usable
        return ""

    def _complete(self, usable: Array, asked: bool) -> Array:
        """Columns that are each half full can still cost most rows between them."""
        while True:
            rows = usable & ~np.any([np.zeros_like(usable), *self.missing.values()], axis=0)
            if asked or 2 * rows.sum() >= usable.sum():
                return rows
            worst = max(self.missing, key=lambda name: self.missing[name].sum())
            self._leave_out(
                worst,
                f"{self.missing[worst].sum() / usable.sum():.0%} empty, which would cost most rows",
            )
            del self.missing[worst]

    def _leave_out(self, name: str, reason: str) -> None:
        self.left_out[name] = reason
        del self.values[name]


def _in_order(levels: Sequence[str], cells: Cells) -> tuple[str, ...]:
    """That of a pandas category; or else by value if all are numbers, and otherwise alphabetical."""
    if cells.raw.dtype == "category":
        codes = dict(zip(cells.words(), cells.raw.cat.codes, strict=True))
        return tuple(sorted(levels, key=codes.__getitem__))
    numbers = pd.to_numeric(pd.Series(levels, list(levels)), errors="coerce")
    return tuple(sorted(levels) if numbers.isna().any() else numbers.sort_values().index)


def _identifies(cells: Cells, present: Array) -> bool:
    label, counter = _LABEL.fullmatch(cells.name), _COUNTER.fullmatch(cells.name)
    if not (label or counter) or cells.kind != "number":
        return False
    words = cells.words()[present]
    if words.str.fullmatch(r"\d*\.\d*[1-9]\d*|-.*").any():
        return False
    return bool(label) or words.is_unique


def _constant(values: Array | pd.Series, rows: Array) -> bool:
    values = values.cat.codes if isinstance(values, pd.Series) else values
    kept = np.asarray(values) if rows.all() else np.asarray(values)[rows]
    return len(kept) > 1 and kept[0] == kept[-1] and bool((kept == kept[0]).all())
