"""Leave out totals, means and other rows that summarise the rest, found by their arithmetic.

A candidate is the last few rows, or the rows that share a mark, such as an empty cell or a word in
their labels. Each run of them is compared with the statistics of the rows above it. The table is
then searched upside down too. Evidence is −log₁₀ of the probability that data would look so.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..table import Table
from ..text import listed
from .marks import Marks
from .statistics import Block

# The evidence at which rows are left out, and at which the user is asked.
_SURE, _UNCLEAR = 6.0, 4.0
# What a row costs that is taken for a summary, but is no known statistic and has no mark.
_UNEXPLAINED = 2.0
_LONGEST_FOOTER, _LONGEST_SUBTOTAL = 12, 4


@dataclass(frozen=True, eq=False)
class Finding:
    """`rows` are positions. `doubtful` says that one of them could well be data."""

    rows: Array
    evidence: float
    statistics: tuple[str, ...] = ()
    doubtful: bool = False


def without_summaries(table: Table, measured: bool) -> Table:
    """The same table if it has none. It is an error if that is unclear.

    Rows that were not `measured` may have been chosen to be the mean of others, so unless the user
    asks, they are left out only if a label says that they are a summary.
    """
    if table.reading.summary_rows == "keep":
        return table
    while len(table) > 1 and (found := _likeliest(marks := Marks(table))):
        if not (measured or table.reading.summary_rows or any(map(marks.says_total, found.rows))):
            break
        one, where = len(found.rows) == 1, table.where(found.rows)
        what = f"{'a summary' if one else 'summaries'} of other rows"
        what += f" ({listed(dict.fromkeys(found.statistics))})" if found.statistics else ""
        if (found.evidence < _SURE or found.doubtful) and not table.reading.summary_rows:
            raise InputError(
                f"It is unclear whether {where} {'is' if one else 'are'} data or {what}. Give "
                "--summary-rows skip or --summary-rows keep."
            )
        note = f"Skipped {where}: {what}. If that is wrong, give --summary-rows keep."
        frame = table.frame.drop(table.frame.index[found.rows])
        table = replace(table, frame=frame, notes=(*table.notes, note))
    return table


def _likeliest(marks: Marks) -> Finding | None:
    found = [each for each in _findings(marks) if each.evidence >= _UNCLEAR]
    if not found and marks.says_total(marks.count - 1):
        # It says what it is, even if the rows above it have changed since.
        return Finding(np.array([marks.count - 1]), np.inf)
    return max(found, key=lambda each: each.evidence, default=None)


def _findings(marks: Marks) -> Iterator[Finding]:
    if not marks.values or marks.count < 3:
        return
    for step, longest in ((1, _LONGEST_FOOTER), (-1, _LONGEST_SUBTOTAL)):
        order, values = np.arange(marks.count)[::step], [each[::step] for each in marks.values]
        last = order[-min(longest, marks.count // 2) :]
        found: list[Finding | None] = [*_footers(values, list(map(marks.oddness, last)))]
        # The more marks are tried, the likelier it is that one of them agrees by chance.
        found += [
            _subtotals(values, runs, -np.log10(len(marks.shared)))
            for rows in marks.shared
            for runs in _runs(order[rows][::step], marks.count)
        ]
        yield from (replace(each, rows=np.sort(order[each.rows])) for each in found if each)


def _footers(values: list[Array], oddness: list[float]) -> Iterator[Finding]:
    """The last row, the last two, and so on. `oddness` is the evidence of each one's marks."""
    count = len(values[0])
    start = Block([each[: count - len(oddness)] for each in values])
    shorter: list[str] = []
    for length in range(1, len(oddness) + 1):
        rows, odds = np.arange(count - length, count), oddness[-length:]
        block = Block([each[: rows[0]] for each in values], start)
        # An unmarked row just above the summaries is more likely the last row of data.
        evidence = 0.0 if odds[0] or length == 1 else -_UNCLEAR if any(odds) else -1.0
        names: list[str] = []
        doubtful, weights = False, []
        for row, odd in zip(rows, odds, strict=True):
            name, weight = block.best([each[row] for each in values], odd > 0, names)
            weights.append(weight)
            if name and weight + odd > 0:
                evidence += weight + odd
                names.append(name)
            elif not odd:
                evidence, doubtful = evidence - _UNEXPLAINED, True
        # A minimum or maximum is the same with the first row as data, and so says nothing about it.
        needless = any(each in shorter for each in names[-1:])
        if names:
            yield Finding(rows, evidence, tuple(names), doubtful or (needless and weights[0] < 1))
        shorter = names


def _runs(rows: Array, count: int) -> Iterator[Array]:
    """Marked rows as runs of (start, stop); and then with unmarked rows after each, as when a row of
    sds follows each row of means."""
    if rows[0] < 2:
        return
    breaks = np.flatnonzero(np.diff(rows) > 1)
    starts, stops = rows[np.append(0, breaks + 1)], rows[np.append(breaks, -1)] + 1
    if len(starts) == 1 and stops[0] == count:
        return
    for least in range(1, _LONGEST_SUBTOTAL + 1):
        ends = np.minimum(np.maximum(stops, starts + least), count)
        if least == 1 or ((ends > stops).any() and (starts[1:] > ends[:-1]).all()):
            yield np.column_stack([starts, ends])


def _subtotals(values: list[Array], runs: Array, evidence: float) -> Finding | None:
    """Each run closes the rows since the one before. The last may hold a grand total too."""
    names: list[str] = []
    start, unexplained = 0, 0
    for number, (first, stop) in enumerate(runs):
        own = Block([each[start:first] for each in values])
        used: list[str] = []
        for row in range(first, stop):
            cells = [each[row] for each in values]
            name, weight = own.best(cells, True, used)
            if not name and number and stop == len(values[0]):
                data = np.delete(np.arange(first), _rows_of(runs[:-1]))
                name, weight = Block([each[data] for each in values]).best(cells, True, ())
            if name:
                evidence += weight
                used.append(name)
            elif first - start > 1:  # A group of one row has no statistics to compare.
                unexplained, evidence = unexplained + 1, evidence - _UNEXPLAINED
                if unexplained > number / 5:
                    return None
        names, start = names + used, stop
        if evidence > 50 * _SURE:
            break
    # One mark is on like rows, so a statistic that most runs lack was agreed with by chance.
    stray = sum(count for count in Counter(names).values() if 2 * count <= number)
    if stray == len(names):
        return None
    evidence -= _UNEXPLAINED * stray
    return Finding(_rows_of(runs), evidence, tuple(names), unexplained > 0)


def _rows_of(runs: Array) -> Array:
    return np.concatenate([np.arange(*run) for run in runs])
