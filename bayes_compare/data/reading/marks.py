"""What sets some rows of a file's table apart from the rest, other than their numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from ...arrays import Array
from ..table import Table
from .cells import Cells
from .layout import TOTAL

_MOST_NUMBERS, _MOST_COLUMNS = 6, 24
# A label's words are looked for among so many rows, and its usual pattern among so many at each end.
_SAMPLE, _END = 5000, 250
_MOST_WORDS = 40

Item = TypeVar("Item")


class Marks:
    """`values` has some of the numeric columns, with NaN for each cell that is not a number."""

    def __init__(self, table: Table) -> None:
        self.count = len(table)
        cells = [Cells(table, name) for name in _at_both_ends(table.names, _MOST_COLUMNS)]
        numbers = [each for each in cells if each.mostly_numbers]
        self._labels = [each.raw for each in cells if each not in numbers]
        self._numbers = _at_both_ends(numbers, _MOST_NUMBERS)
        self.values = [each.rough_numbers() for each in self._numbers]

    @cached_property
    def shared(self) -> list[Array]:
        """For each mark that a minority of rows have, their positions. The marks are a cell that is
        not a number, a word in a label, and a label unlike those above and below it."""
        marks = list(self._gaps)
        for label in self._labels:
            if 4 * label[:_SAMPLE].nunique() > 3 * _SAMPLE:
                continue  # Identifiers or dates, which would take long to compare.
            codes, distinct = pd.factorize(label)
            change = np.diff(codes) != 0
            marks.append(np.append(True, change) & np.append(change, True))
            if len(distinct) <= _SAMPLE:
                words = list(map(_words, distinct))
                common = Counter(word for code in codes[:_SAMPLE] for word in words[code])
                marks += [
                    np.array([word in each for each in words])[codes]
                    for word, _ in common.most_common(_MOST_WORDS)
                ]
        rows = (np.flatnonzero(each) for each in marks if 0 < 2 * each.sum() <= self.count + 2)
        return list({each.tobytes(): each for each in rows}.values())

    def oddness(self, row: int) -> float:
        """The evidence, as −log₁₀ of a probability, that a row near either end is no data."""
        found = [0.0]
        for cells, gaps in zip(self._numbers, self._gaps, strict=True):
            if gaps[row]:
                inner = gaps[min(12, self.count // 2) : -min(12, self.count // 2)]
                # Where rows have labels, an empty cell beside an ordinary one is a missing value.
                weight = 3.0 if cells.present_at(row) else 0.0 if self._labels else 1.5
                found.append(weight * (not inner.any()))
        for label, (texts, patterns) in zip(self._labels, self._usual, strict=True):
            text, (pattern, most) = label.iloc[row], patterns.most_common(1)[0]
            repeated = sum(count for count in texts.values() if count > 1)
            unlike = _pattern(text) != pattern and 2 * most >= texts.total()
            if texts[text] == 1:
                found.append(
                    2.0 * (unlike or 2 * repeated >= texts.total()) + 2.0 * _is_total(text)
                )
        return max(found)

    def says_total(self, row: int) -> bool:
        """Whether this row alone is labelled as a summary, in so many words."""
        return any(
            _is_total(column.iloc[row]) and (column == column.iloc[row]).sum() == 1
            for column in (*self._labels, *(each.raw for each in self._numbers))
        )

    @cached_property
    def _gaps(self) -> list[Array]:
        return list(map(np.isnan, self.values))

    @cached_property
    def _usual(self) -> list[tuple[Counter[str], Counter[str]]]:
        """For each column of labels, how often its texts and their patterns occur."""
        rows = _at_both_ends(range(self.count), 2 * _END)
        texts = (each.iloc[rows].tolist() for each in self._labels)
        return [(Counter(each), Counter(map(_pattern, each))) for each in texts]


def _at_both_ends(items: Sequence[Item], most: int) -> list[Item]:
    return list(items) if len(items) <= most else [*items[: most // 2], *items[-most // 2 :]]


def _is_total(text: str) -> bool:
    return bool(TOTAL.fullmatch(text.lower().rstrip(":")))


def _words(text: str) -> list[str]:
    """An empty label counts as a word."""
    return re.findall(r"[^\W\d_]+", text) if text else [""]


def _pattern(text: str) -> str:
    """S12 and T7 have the same one, and Mean another."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+(?:[ .'-]+[^\W\d]+)*", "a", text))
