"""Find the table among a file's rows: its header, and the rows that are data and not decoration."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from ...errors import InputError
from ..limits import require_table_size
from ..table import Reading, Table, folded
from ..text import counted, tidy
from .numerals import MISSING, TEXT

HEADER_WITHIN = 500
_FIGURE = re.compile(r"(?:[<>≤≥]=? ?)?[-+−$€£(]*[.,]?\d[-+\d.,:/%eET) ]*")
_COMMENT = re.compile(r"#+(\s|$)|#[a-z]+\s", re.IGNORECASE)
_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|mean|average|median|s\.?d\.?|st\.?dev|count|summe|gesamt"
)


@dataclass(frozen=True)
class Grid:
    """Each row's cells and line number. A sheet has no separator."""

    source: str
    separator: str | None
    rows: list[list[str]]
    lines: list[int]
    notes: list[str] = field(default_factory=list)

    def place(self, line: int) -> str:
        return f"{'row' if self.separator is None else 'line'} {line} of {self.source}"


class _Row(NamedTuple):
    line: int
    cells: list[str]


def holds(row: Sequence[str], wanted: Sequence[str]) -> int:
    """How many of the wanted names a row has. A number is no sign of a header."""
    names = {folded(name) for name in wanted if not _FIGURE.fullmatch(name)}
    return len(
        names & {folded(cell.lstrip("#")) for cell in row if not _FIGURE.fullmatch(cell)}
        | names & set(map(folded, row[:1]))
    )


def laid_out(grid: Grid, wanted: Sequence[str], reading: Reading) -> Table:
    rows = [
        _Row(*each) for each in zip(grid.lines, grid.rows, strict=True) if "".join(each[1]).strip()
    ]
    if not rows:
        raise InputError(f"{grid.source} is empty.")
    width = Counter(len(row.cells) for row in rows[-HEADER_WITHIN:][::-1]).most_common(1)[0][0]
    require_table_size(len(rows) - HEADER_WITHIN, width, grid.source)
    start, named = _start(grid, rows[:HEADER_WITHIN], wanted, reading.header)
    if start:
        grid.notes.append(f"Skipped {counted(start, 'line')} above the table in {grid.source}.")
    if named:
        names = _names(grid, rows[start].cells, rows[start + 1 : start + 20], width)
    else:
        width = max(len(row.cells) for row in rows[start:]) if grid.separator is None else width
        names = [f"column{n + 1}" for n in range(width)]
        grid.notes.append(
            f"{grid.source} has no header, so its columns are called column1 and so on."
        )
    body = _body(grid, rows[start + named :], names)
    frame = _frame(grid, body, names)
    if frame.shape[1] == 1 and len(frame):
        # With one column, an empty line is how a missing value is saved.
        frame = frame.reindex(range(frame.index[0], frame.index[-1] + 1), fill_value="")
    return Table(frame, grid.source, named, grid.separator, reading, tuple(grid.notes))


def _filled(row: _Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def _figures(row: _Row) -> int:
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in _filled(row))


def _start(
    grid: Grid, top: list[_Row], wanted: Sequence[str], line: int | None
) -> tuple[int, bool]:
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
            not _COMMENT.match(row.cells[0]),
            len(_filled(row)),
        ),
    )
    if holds(best.cells, wanted):
        return top.index(best), True
    usual = Counter(map(_figures, top[::-1])).most_common(1)[0][0]
    width = Counter(len(_filled(row)) for row in top[::-1]).most_common(1)[0][0]
    data = (
        n
        for n, row in enumerate(top)
        if 2 * _figures(row) > usual and not _COMMENT.match(row.cells[0])
    )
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


def _names(grid: Grid, cells: list[str], below: list[_Row], width: int) -> list[str]:
    if cells[0] == "#" and len(cells) > width:
        cells = cells[1:]
    # NumPy writes its header as a comment, and R leaves the column of row names out of it.
    cells = [re.sub(r"^# (?!of )", "", cells[0]), *cells[1:]]
    if grid.separator in (" ", "\t") and len(cells) == width - 1 and _are_numbered(below):
        cells = ["", *cells]
    return list(map(tidy, cells))


def _are_numbered(rows: list[_Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)


def _body(grid: Grid, rows: list[_Row], names: list[str]) -> list[_Row]:
    """Without comments, a row of units, or notes and totals at the foot."""

    def skip(row: _Row, kind: str) -> None:
        grid.notes.append(
            f"Skipped {grid.place(row.line)}: {kind} ({tidy(' '.join(row.cells))[:40]!r})."
        )

    body = [
        row for row in rows if not (_COMMENT.match(row.cells[0]) and grid.separator is not None)
    ]
    if len(body) < len(rows):
        grid.notes.append(
            f"Skipped {counted(len(rows) - len(body), 'comment line')} in {grid.source}."
        )
    if min(len(body), len(names)) > 1 and _is_units(body[0], body[1:HEADER_WITHIN]):
        skip(body.pop(0), "units")
    while len(body) > 1 and (kind := _footer(body, len(names))):
        skip(body.pop(), kind)
    header = [folded(name) for name in names if name]
    for row in body:
        if row.cells[-1].strip()[:1] == names[-1][:1] and list(map(folded, _filled(row))) == header:
            raise InputError(
                f"The header is repeated on {grid.place(row.line)}, so the file holds more than one "
                "table. Keep one, or join them under a single header."
            )
    return body


def _is_units(first: _Row, below: list[_Row]) -> bool:
    """A word over a figure of the next row, with no figure or category of its own."""
    pairs = zip(first.cells, below[0].cells, strict=False)
    words = any(_FIGURE.fullmatch(b.strip()) and not _is_missing(a) for a, b in pairs)
    return (
        words
        and not _figures(first)
        and not any(_recurs(first, n, below) for n, cell in enumerate(first.cells) if cell.strip())
    )


def _recurs(row: _Row, column: int, others: list[_Row]) -> bool:
    """A word that other rows have too is a category."""
    return any(other.cells[column : column + 1] == [row.cells[column]] for other in others)


def _footer(body: list[_Row], width: int) -> str:
    last, cells = body[-1], _filled(body[-1])
    label, column = cells[0], [cell.strip() for cell in last.cells].index(cells[0])
    total = _TOTAL.fullmatch(label.lower().rstrip(":"))
    note = width > 1 and not _figures(last) and (len(cells) == 1 or len(last.cells) != width)
    if not (total or note) or _is_missing(label) or _recurs(last, column, body[:-1]):
        return ""
    return "a summary of the rows above" if total else "a note"


def _frame(grid: Grid, body: list[_Row], names: list[str]) -> pd.DataFrame:
    width, used = len(names), max(n + 1 for n, name in enumerate(names) if name or not n)
    for line, cells in body if grid.separator is not None else ():
        spare = "".join(cells[used:]).strip()
        if len(cells) != width and (spare or len(cells) < used):
            raise InputError(
                f"Found {counted(len(cells), 'cell')} on {grid.place(line)}, where the table has {width}. "
                "Look there for a missing cell or an extra separator, or give --separator."
            )
    frame = pd.DataFrame([row.cells for row in body], [row.line for row in body], dtype=object)
    columns = {}
    for n in range(max(width, frame.shape[1])):
        cells = (
            (frame[n] if n in frame else pd.Series("", frame.index))
            .astype(TEXT)
            .fillna("")
            .str.strip()
        )
        name = names[n] if n < width else ""
        if name or (cells != "").any():
            columns[n] = cells.rename(name or f"Unnamed: {n}")
    return pd.concat(columns.values(), axis=1)
