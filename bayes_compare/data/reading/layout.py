"""Find the table among a file's rows: its header, and the rows that are data and not decoration."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

import pandas as pd

from ...errors import InputError
from ..limits import require_table_size
from ..notes import Note
from ..table import Formats, Reading, Table, folded
from ..text import counted, listed, tidy
from .numerals import MISSING, TEXT

HEADER_WITHIN = 500
_FIGURE = re.compile(r"(?:[<>≤≥]=? ?)?[-+−$€£(]*[.,]?\d[-+\d.,:/%eET) ]*")
# On a last line that is too short to be data.
_TOTAL = re.compile(r"(grand |sub)?totals?|sum|mean|average|median|st\.?dev|count|summe|gesamt")
_MOST_UNIT_ROWS = 3


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False


@dataclass(frozen=True)
class Grid:
    """A file's rows that are not empty. A sheet has no separator.

    bulk: more rows from the middle of a long file, as from `text_frame`. None is a comment, and all
        have the same number of cells.
    percentages, copies, hidden: as in `Formats`, but by the file's own columns.
    """

    source: str
    separator: str | None
    rows: list[Row]
    bulk: pd.DataFrame | None = None
    percentages: set[int] = field(default_factory=set)
    copies: dict[int, list[int]] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def place(self, line: int) -> str:
        return f"{'row' if self.separator is None else 'line'} {line} of {self.source}"


def text_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """Cells without padding, by line number and by column from 0."""
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    frame = pd.DataFrame(
        {n: pd.Series(cells, dtype=TEXT).str.strip() for n, cells in enumerate(columns)}
    )
    return frame.set_axis([row.line for row in rows])


def holds(row: Sequence[str], wanted: Sequence[str]) -> int:
    """How many of the wanted names a row has. A number is no sign of a header."""
    names = {folded(name) for name in wanted if not _FIGURE.fullmatch(name)}
    return len(
        names & {folded(cell.lstrip("#")) for cell in row if not _FIGURE.fullmatch(cell)}
        | names & set(map(folded, row[:1]))
    )


def laid_out(grid: Grid, wanted: Sequence[str], reading: Reading) -> Table:
    if not (rows := grid.rows):
        raise InputError(f"{grid.source} is empty.")
    width = Counter(len(row.cells) for row in rows[-HEADER_WITHIN:][::-1]).most_common(1)[0][0]
    require_table_size(len(rows) - HEADER_WITHIN, width, grid.source)
    start, named = _start(grid, rows[:HEADER_WITHIN], wanted, reading.header)
    end = start + _length(grid, rows[start:])
    if start or end < len(rows):
        grid.notes.append(_lines_read(grid, start, end))
    rows = rows[:end]
    if named:
        names = _names(grid, rows[start].cells, rows[start + 1 : start + 20], width)
        if reading.replicate_columns or wanted:
            names = _with_repeats_unnamed(names, None if reading.replicate_columns else wanted[0])
    else:
        width = max(len(row.cells) for row in rows[start:]) if grid.separator is None else width
        names = [f"column{n + 1}" for n in range(width)]
        grid.notes.append(
            f"{grid.source} has no header, so its columns are called column1 and so on."
        )
    body = _body(grid, rows[start + named :], names, reading)
    columns = _columns(grid, body, names)
    frame = pd.concat(columns.values(), axis=1)
    _require_one_table(grid, frame, names)
    formats = Formats(
        frozenset(at for at, n in enumerate(columns) if n in grid.percentages),
        {at: grid.copies[n] for at, n in enumerate(columns) if n in grid.copies},
        frozenset(at for at, n in enumerate(columns) if n in grid.hidden),
    )
    if frame.shape[1] == 1 and len(frame):
        # With one column, an empty line is how a missing value is saved.
        frame = frame.reindex(range(frame.index[0], frame.index[-1] + 1), fill_value="")
    notes = tuple(grid.notes)
    return Table(frame, grid.source, named, grid.separator, reading, notes, formats=formats)


def _length(grid: Grid, rows: list[Row]) -> int:
    """How many of these rows, from the header on, belong to the table. Another block starts with words
    after an empty line, and has no row that could be one of the table's."""
    last_of_bulk = -1 if grid.bulk is None else grid.bulk.index[-1]
    for start, (before, row) in enumerate(pairwise(rows), 1):
        if row.line <= max(before.line + 1, last_of_bulk) or row.comment or _figures(row):
            continue
        above = Counter(_figure_columns(each) for each in rows[1:start] if len(_filled(each)) > 1)
        numeric = max(above, key=above.__getitem__, default=())
        later = [each for each in rows[start:] if _figures(each)]
        if numeric and later and not any(_could_be_data(each, numeric) for each in later):
            # An instrument may go on to list times at which it read nothing.
            return max(n + 1 for n in range(start) if len(_filled(rows[n])) > 1)
    return len(rows)


def _figure_columns(row: Row) -> tuple[int, ...]:
    return tuple(n for n, cell in enumerate(row.cells) if _FIGURE.fullmatch(cell.strip()))


def _could_be_data(row: Row, numeric: tuple[int, ...]) -> bool:
    """Whether it has a number in the first of these columns, and a number or a gap in each other."""
    figures = _figure_columns(row)
    others = (cell for n, cell in enumerate(row.cells) if n in numeric and n not in figures)
    return numeric[0] in figures and all(map(_is_missing, others))


def _lines_read(grid: Grid, start: int, end: int) -> str:
    sides = {"above": start, "below": len(grid.rows) - end}
    skipped = listed(f"{counted(count, 'line')} {side}" for side, count in sides.items() if count)
    noun = "rows" if grid.separator is None else "lines"
    span = f"{noun} {grid.rows[start].line} to {grid.rows[end - 1].line}"
    return f"Skipped {skipped} the table, which is {span} of {grid.source}."


def _with_repeats_unnamed(names: list[str], only: str | None) -> list[str]:
    """Replicates side by side may repeat the target's name, or leave it out. Both then look alike."""
    return [
        "" if name == before and (only is None or folded(name) == folded(only)) else name
        for before, name in zip(["", *names], names, strict=False)
    ]


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def _figures(row: Row) -> int:
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in _filled(row))


def _start(grid: Grid, top: list[Row], wanted: Sequence[str], line: int | None) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header."""
    if line == 0:
        return 0, False
    if line is not None:
        if line not in (lines := [row.line for row in top]):
            raise InputError(f"--header names {grid.place(line)}, which is empty or too far down.")
        return lines.index(line), True
    best = max(
        top,
        key=lambda row: (
            holds(row.cells, wanted),
            not row.comment,
            len(_filled(row)),
        ),
    )
    if holds(best.cells, wanted):
        return top.index(best), True
    usual = Counter(map(_figures, top[::-1])).most_common(1)[0][0]
    width = Counter(len(_filled(row)) for row in top[::-1]).most_common(1)[0][0]
    data = (n for n, row in enumerate(top) if 2 * _figures(row) > usual and not row.comment)
    first = next(data, 1)
    header = max(top[:first], key=lambda row: (not _figures(row), len(_filled(row))), default=None)
    if header and len(_filled(header)) >= max(width - 1, min(width, 2)):
        return top.index(header), True
    cells = _filled(top[first]) if first < len(top) else []
    counting = len(cells) > 2 and cells == [str(n) for n in range(len(cells))]
    if counting or (
        first < len(top)
        and _figures(top[first]) < usual
        and not any(map(_is_missing, top[first].cells))
    ):
        raise InputError(
            f"It is unclear whether {grid.place(top[first].line)} is a header or data. Give --header "
            f"{top[first].line} if it is a header, or --header 0 if there is none."
        )
    return first, False


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def _names(grid: Grid, cells: list[str], below: list[Row], width: int) -> list[str]:
    if cells[0] == "#" and len(cells) > width:
        cells = cells[1:]
    # NumPy writes its header as a comment, and R leaves the column of row names out of it.
    cells = [re.sub(r"^# (?!of )", "", cells[0]), *cells[1:]]
    if grid.separator in (" ", "\t") and len(cells) == width - 1 and _are_numbered(below):
        cells = ["", *cells]
    return list(map(tidy, cells))


def _are_numbered(rows: list[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)


def _body(grid: Grid, rows: list[Row], names: list[str], reading: Reading) -> list[Row]:
    """Without comments, rows of units, or lines at the foot that do not fit the table's columns."""

    def skip(row: Row, kind: str) -> None:
        said = f"Skipped {grid.place(row.line)}: {kind}"
        grid.notes.append(Note(f"{said} ({tidy(' '.join(row.cells))[:40]!r}).", f"{said}."))

    body = [row for row in rows if not row.comment]
    if len(body) < len(rows):
        grid.notes.append(
            f"Skipped {counted(len(rows) - len(body), 'comment line')} in {grid.source}."
        )
    wordy = len(list(takewhile(lambda row: not _figures(row), body[:_MOST_UNIT_ROWS])))
    below = body[wordy:HEADER_WITHIN]
    for _ in range(wordy if len(names) > 1 and below else 0):
        if _is_units(body[0], below):
            skip(body.pop(0), "units")
    while len(body) > 1 and (kind := _footer(grid, body, len(names), reading)):
        skip(body.pop(), kind)
    return body


def _require_one_table(grid: Grid, frame: pd.DataFrame, names: list[str]) -> None:
    header, last = [folded(name) for name in names if name], frame.iloc[:, -1]
    suspects = frame[last.str.startswith(str(last.name)[0]).to_numpy(bool)]
    if len(suspects) > HEADER_WITHIN:
        alike = [each for each in suspects.iloc[:, -1].unique() if [folded(each)] == header[-1:]]
        suspects = suspects[suspects.iloc[:, -1].isin(alike).to_numpy(bool)]
    for line, *cells in suspects.itertuples():
        if [folded(cell) for cell in cells if cell] == header:
            raise InputError(
                f"The header is repeated on {grid.place(line)}, so the file holds more than one "
                "table. Keep one, or join them under a single header."
            )


def _is_units(first: Row, below: list[Row]) -> bool:
    """A word over a figure of the next row, with no figure or category of its own."""
    pairs = zip(first.cells, below[0].cells, strict=False)
    words = any(_FIGURE.fullmatch(b.strip()) and not _is_missing(a) for a, b in pairs)
    return (
        words
        and not _figures(first)
        and not any(_recurs(first, n, below) for n, cell in enumerate(first.cells) if cell.strip())
    )


def _recurs(row: Row, column: int, others: list[Row]) -> bool:
    """A word that other rows have too is a category."""
    return any(other.cells[column : column + 1] == [row.cells[column]] for other in others)


def _footer(grid: Grid, body: list[Row], width: int, reading: Reading) -> str:
    last, cells = body[-1], _filled(body[-1])
    label, column = cells[0], [cell.strip() for cell in last.cells].index(cells[0])
    ragged = grid.separator is not None and len(last.cells) != width
    total = (
        ragged and reading.summary_rows != "keep" and _TOTAL.fullmatch(label.lower().rstrip(":"))
    )
    note = width > 1 and not _figures(last) and (len(cells) == 1 or len(last.cells) != width)
    if not (total or note) or _is_missing(label) or _recurs(last, column, body[:-1]):
        return ""
    if grid.bulk is not None and column in grid.bulk and (grid.bulk[column] == label).any():
        return ""
    return "a summary of the rows above" if total else "a note"


def _columns(grid: Grid, body: list[Row], names: list[str]) -> dict[int, pd.Series]:
    """Those that have a name or a cell, by their place in the file."""
    width, used = len(names), max(n + 1 for n, name in enumerate(names) if name or not n)
    for line, cells, _ in (
        _with_samples(grid.bulk, body, used) if grid.separator is not None else ()
    ):
        spare = "".join(cells[used:]).strip()
        if len(cells) != width and (spare or len(cells) < used):
            raise InputError(
                f"Found {counted(len(cells), 'cell')} on {grid.place(line)}, where the table has {width}. "
                "Look there for a missing cell or an extra separator, or give --separator."
            )
    frame = text_frame(body)
    if grid.bulk is not None and len(grid.bulk):
        bulk = grid.bulk.reindex(columns=frame.columns.union(grid.bulk.columns), fill_value="")
        before = frame.index < bulk.index[0]
        frame = pd.concat([frame[before], bulk.astype(TEXT), frame[~before]])
        frame = frame if frame.index.is_monotonic_increasing else frame.sort_index()
    columns = {}
    for n in range(max(width, frame.shape[1])):
        cells = (frame[n] if n in frame else pd.Series("", frame.index, TEXT)).fillna("")
        name = names[n] if n < width else ""
        if name or (cells != "").any():
            columns[n] = cells.rename(name or f"Unnamed: {n}")
    return columns


def _with_samples(bulk: pd.DataFrame | None, body: list[Row], used: int) -> list[Row]:
    """The body, with the bulk's first row and its first that has a cell past the `used` columns."""
    if bulk is None:
        return body
    spare = bulk[(bulk.iloc[:, used:] != "").any(axis=1)] if bulk.shape[1] > used else bulk[:0]
    samples = pd.concat([bulk.head(1), spare.head(1)]).itertuples()
    return sorted([*body, *(Row(line, cells) for line, *cells in samples)])
