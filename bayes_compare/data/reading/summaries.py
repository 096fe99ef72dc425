"""Totals, means and other rows that summarise the rest.

A row is left out only if its label says that it is a summary and its target is that statistic of other rows.
If every number of a row is their sum or mean but its label is an ordinary one, the user is asked. Any other
row is data: a centre point is the mean of the others in every column but the target.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import InputError
from ..table import Table
from .cells import Cells

_STATISTICS: dict[str, Callable[[Array], Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "sd": lambda values: np.std(values, ddof=1),
    "population sd": np.std,
    "standard error": lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
    "variance": lambda values: np.var(values, ddof=1),
    "minimum": np.min,
    "maximum": np.max,
    "count": len,
}
# The words that label a summary, and what it may then be. A pivot table calls a mean a total too.
_WORDS = {
    "(sub|grand)?tot(al[es]?|aal)|sum(me|a)?|somm[ae]|soma|gesamt|ergebnis|overall|all|итого|всего|сумма"
    "|[合小総总]計|[合小总]计": ("sum", "mean"),
    "mean|average|avg|mittel(wert)?|moyenne|m[eé]dia|promedio|gemiddelde|среднее|平均.?": ("mean",),
    "m[eé]dian[ae]?": ("median",),
    "sd|std|st(d|and)?.?(dev|abw)\\w*|deviation|écart|desv\\w*": ("sd", "population sd"),
    "sem?|ee|std.?err\\w*|error": ("standard error",),
    "var(iance)?": ("variance",),
    "m[ií]n(imum)?": ("minimum",),
    "m[aá]x(imum)?": ("maximum",),
    "n|count|anzahl": ("count",),
}
# A row of data often has one of these values, so every column must agree.
_COMMON_VALUES = ("median", "minimum", "maximum")
# What a word that is not known may stand for, if it is in a column of numbers.
_OF_ANY_WORD = ["sum", "mean", "sd", "standard error"]
# Statistics that are written one under the other. Two rows that agree are evidence where one is not.
_PAIRS = [
    ("mean", "sd"),
    ("mean", "standard error"),
    ("minimum", "maximum"),
    ("maximum", "minimum"),
]
_MOST_COLUMNS, _MOST_LABELS, _END = 24, 500, 12
# An unlabelled mean is no evidence unless its last digit is this much finer than the target's sd.
_SHARP = 20


@dataclass(frozen=True, eq=False)
class _Rows:
    """numbers: (rows, columns), with the target first, and NaN for a cell that is not a number.
    labels: the columns of text. strays: by row, any word in a column of numbers, above or below all those.
    """

    numbers: Array
    labels: list[pd.Series]
    strays: dict[int, str]

    def blocks(self, row: int, summaries: Array) -> Iterator[Array]:
        """The rows of data that it could summarise: the run above it, the run below it, and all."""
        data = np.delete(np.arange(len(self.numbers)), summaries)
        runs = np.split(data, np.flatnonzero(np.diff(data) > 1) + 1) if len(data) else []
        yield from [run for run in runs if run[-1] < row][-1:]
        yield from [run for run in runs if run[0] > row][:1]
        if len(runs) > 1:  # A single run is all of them already.
            yield data

    def agrees(self, row: int, block: Array, statistic: str, whole: bool) -> bool:
        """Whether its target, or if `whole` each of its numbers, rounds to that statistic of the block."""
        filled = np.flatnonzero(np.isfinite(self.numbers[row]))
        for column in filled if whole or statistic in _COMMON_VALUES else [0]:
            value, values = self.numbers[row, column], self.numbers[block, column]
            values = values[np.isfinite(values)]
            if len(values) < 2:
                return False
            slack = _last_digit(np.array([value])) / 2 + 1e-12 * abs(value)
            if not whole and statistic != "count":
                # The rows may have been rounded since it was computed.
                slack += _last_digit(values[-50:]) * len(values) ** (
                    0.5 if statistic == "sum" else -0.5
                )
            if abs(value - _STATISTICS[statistic](values)) > slack:
                return False
        return True


def summary_rows(table: Table, target: str | None, measured: bool = True) -> Array:
    """The positions of the rows to leave out. It is an error if that is unclear.

    target: its column. By default, the last that has numbers.
    measured: the rows are observations. Rows to predict at may well be the mean of others.
    """
    choice = table.reading.summary_rows
    rows = None if choice == "keep" else _read(table, target)
    if rows is None:
        return np.empty(0, int)
    sure = _labelled(rows)
    unclear = _unlabelled(rows, sure) if measured or choice else sure[:0]
    if len(unclear) and not choice:
        option = table.advice(
            "--summary-rows skip or --summary-rows keep", 'summary_rows="skip" or "keep"'
        )
        raise InputError(
            f"It is unclear whether {table.where(unclear)} {'is' if len(unclear) == 1 else 'are'} data, or "
            f"a summary of other rows, such as their sum or mean. Give {option}."
        )
    return np.union1d(sure, unclear).astype(int)


def about_summaries(table: Table, rows: Array) -> str:
    what = "a summary" if len(rows) == 1 else "summaries"
    option = table.advice("--summary-rows keep", 'summary_rows="keep"')
    return table.note(
        f"Skipped {{rows}}: {what} of other rows. If that is wrong, give {option}.", rows
    )


def _read(table: Table, target: str | None) -> _Rows | None:
    half = _MOST_COLUMNS // 2
    names = dict.fromkeys([*table.names[:half], *table.names[-half:], *filter(None, [target])])
    cells = [Cells(table, name) for name in names]
    numeric = [each for each in cells if each.mostly_numbers]
    if len(table) < 3 or not numeric:
        return None
    target = target or numeric[-1].name
    numeric.sort(key=lambda each: each.name != target)
    numbers = np.column_stack([each.rough_numbers() for each in numeric])
    labels = [each.text for each in cells if each not in numeric and not each.typed]
    if table.indexed and table.frame.index.inferred_type in ("string", "mixed", "mixed-integer"):
        labels.append(pd.Series(table.frame.index.map(str)))
    strays: dict[int, str] = {}
    for cells_of, column in zip(numeric[1:], numbers.T[1:], strict=True):
        filled = np.flatnonzero(np.isfinite(column))
        if not cells_of.typed and len(filled):
            outer = [*range(filled[0])[:_END], *range(filled[-1] + 1, len(table))[-_END:]]
            strays |= {row: cells_of.text.iloc[row] for row in outer if cells_of.present_at(row)}
    # A subtotal's label can stand among the numbers too.
    labels += [
        each.text.where(np.isnan(column), "")
        for each, column in zip(numeric[1:], numbers.T[1:], strict=True)
        if not (each.typed or each.plain)
    ]
    return _Rows(numbers, labels, strays)


def _by_label(rows: _Rows) -> Iterator[tuple[str, Array]]:
    """Each label that a minority of rows have, with their positions. Of a column of identifiers, only
    those near its ends."""
    for column in rows.labels:
        codes, distinct = pd.factorize(column)
        near_ends = np.unique([*codes[:_END], *codes[-_END:]])
        for code in range(len(distinct)) if len(distinct) <= _MOST_LABELS else near_ends:
            if 2 * len(own := np.flatnonzero(codes == code)) < len(codes):
                yield str(distinct[code]), own


def _named_by(label: str) -> list[str]:
    """The statistics that a label such as `Mean`, `North total` or `St. dev.` names."""
    words = [re.sub(r"\W", "", label).casefold(), *re.findall(r"\w+", label.casefold())]
    named = (names for each, names in _WORDS.items() if any(re.fullmatch(each, w) for w in words))
    return [name for names in named for name in names]


def _labelled(rows: _Rows) -> Array:
    """A label counts only if all its rows agree, since `N` or `SD` can be a level too."""
    groups = [(own, names) for label, own in _by_label(rows) if (names := _named_by(label))]
    groups += [
        (np.array([row]), _named_by(text) or _OF_ANY_WORD) for row, text in rows.strays.items()
    ]

    def holds(row: int, names: list[str], summaries: Array) -> bool:
        if np.isnan(rows.numbers[row, 0]):
            # With no target there is nothing to lose, and its label would be refused as no number.
            return bool(_named_by(rows.strays.get(row, "")))
        blocks = rows.blocks(row, summaries)
        return any(rows.agrees(row, block, name, False) for block in blocks for name in names)

    def confirmed(summaries: Array) -> Array:
        found = [
            own
            for own, names in groups
            if all(holds(row, names, np.union1d(summaries, own)) for row in own)
        ]
        return np.unique(np.concatenate([np.empty(0, int), *found]))

    if not groups:
        return np.empty(0, int)
    # Rows that only look like summaries are among the data, so those are tried in and out of the blocks.
    suspects = np.unique(np.concatenate([own for own, _ in groups]))
    rare = np.unique(
        np.concatenate([np.empty(0, int), *(own for own, _ in groups if len(own) == 1)])
    )
    return np.union1d(confirmed(suspects), confirmed(rare))


def _unlabelled(rows: _Rows, sure: Array) -> Array:
    """The first row, a row near the foot, or all the rows with one label, if each is wholly a sum, a
    mean or the first of a pair. Any rows below such a row at the foot go with it."""
    count = len(rows.numbers)
    # Subtotals have rows of data between them.
    apart = (own for _, own in _by_label(rows) if len(own) > 1 and np.diff(own).min() > 2)
    groups = [np.array([0]), *apart]
    candidates = [(own, own) for own in groups]
    candidates += [(np.array([n]), np.arange(n, count)) for n in range(max(count - 4, 3), count)]
    for tested, taken in candidates:
        summaries = np.union1d(sure, taken)
        if not np.isin(tested, sure).any() and all(
            _is_whole(rows, each, summaries) for each in tested
        ):
            return np.setdiff1d(taken, sure)
    return sure[:0]


def _is_whole(rows: _Rows, row: int, summaries: Array) -> bool:
    numbers = rows.numbers[row]
    if np.isnan(numbers[0]) or np.isfinite(numbers).sum() < 2:
        return False
    for block in rows.blocks(row, summaries):
        if rows.agrees(row, block, "sum", True):
            return True
        if row + 1 in summaries and _starts_pair(rows, row, block):
            return True
        if rows.agrees(row, block, "mean", True):
            return _SHARP * _last_digit(numbers[:1]) < np.nanstd(rows.numbers[block, 0])
    return False


def _starts_pair(rows: _Rows, row: int, block: Array) -> bool:
    return bool(np.isfinite(rows.numbers[row + 1, 0])) and any(
        rows.agrees(row, block, first, True) and rows.agrees(row + 1, block, second, True)
        for first, second in _PAIRS
    )


def _last_digit(values: Array) -> float:
    """The unit of the last decimal that any of the values has, and at most 1."""
    size = max(np.abs(values).max(), 1e-200)
    for places in range(min(16 - int(np.log10(size)), 200)):
        if np.abs(np.round(values, places) - values).max() <= 1e-14 * size:
            return 10.0**-places
    return 1e-14 * size
