"""From delimited text to a grid of cells.

The csv module defines the result. In a long file it reads the two ends, where titles and notes can
be, and pyarrow reads the middle if that is so plain that the two cannot differ.
"""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...errors import InputError
from ..limits import MAX_BYTES, require_table_size
from ..table import SEPARATORS
from .layout import COMMENT, HEADER_WITHIN, Grid, Row, holds, text_frame

# Rows at each end that are looked at one by one: enough for a title, and a sample of what follows it.
_END = 2 * HEADER_WITHIN + 20
# Splits a file of one column.
_NO_SEPARATOR = "\x1f"
_BATCH = 20_000
_PADDING = " \x1a\ufeff\n"


def split(content: bytes, source: str, wanted: Sequence[str], separator: str | None) -> Grid:
    """`content` is UTF-8. `separator` is its name, if the user gave it."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    require_table_size(content.count(b"\n") - HEADER_WITHIN, 1, source)
    start, stop = _middle(content)
    head, tail = list(_lines(content[:start])), list(_lines(content[stop:]))
    with _cells_of_any_length():
        mark = SEPARATORS[separator] if separator else _separator(head + tail, wanted)
        if start < stop and (grid := _around_bulk(content[start:stop], head, tail, mark, source)):
            return grid
        return _row_by_row(_rows(_lines(content), mark, source), mark, source)


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """The csv module has one limit for the whole process, so it is put back."""
    earlier = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(earlier)


def _middle(content: bytes) -> tuple[int, int]:
    """Where the lines lie that are in neither end."""
    start, stop = 0, len(content)
    for _ in range(_END):
        start = content.find(b"\n", start) + 1 or len(content)
    for _ in range(_END):
        stop = max(content.rfind(b"\n", start, max(stop - 1, 0)) + 1, start)
    return start, stop


def _lines(content: bytes) -> Iterator[str]:
    return (line.strip(_PADDING) for line in io.TextIOWrapper(io.BytesIO(content), "utf-8"))


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    spaced = (" ".join(line.split()) for line in lines) if separator == " " else lines
    return csv.reader(
        (line + "\n" for line in spaced),
        delimiter=separator or _NO_SEPARATOR,
        skipinitialspace=True,
        strict=strict,
    )


def _separator(lines: list[str], wanted: Sequence[str]) -> str:
    """The one that reveals the wanted names and gives the most lines one width; "" for a single
    column. A general sniffer takes decimal commas for separators, and is misled by titles."""
    sample = [
        line[:100_000] for line in lines[:HEADER_WITHIN] + lines[HEADER_WITHIN:][-100:] if line
    ]

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = list(_reader(sample, separator, strict=False))
        width, count = max(
            Counter(map(len, rows)).items(), key=lambda each: each[::-1], default=(0, 0)
        )
        if separator and width < 2:
            return False, False, 0
        return (
            any(holds(row, wanted) for row in rows if len(row) > bool(separator)),
            width > 1,
            count,
        )

    return max([*SEPARATORS.values(), ""], key=merit)


def _rows(lines: Iterable[str], separator: str, source: str, first: int = 1) -> Iterator[Row]:
    """Those that are not empty. `first` is the number of the first line."""
    reader, start = _reader(lines, separator, strict=True), first
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row(start, cells)
            start = reader.line_num + first
    except csv.Error as error:
        raise InputError(
            f"A quotation mark on line {start} of {source} is not properly closed."
        ) from error


def _usual_width(rows: Iterable[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _row_by_row(rows: Iterator[Row], separator: str, source: str) -> Grid:
    """The middle is packed into columns a batch at a time, so that memory stays near the file's size."""
    kept, waiting, batches = list(islice(rows, _END)), deque(islice(rows, _END)), []
    while batch := list(islice(rows, _BATCH)):
        waiting.extend(batch)
        width = _usual_width(kept[HEADER_WITHIN:_END])
        regular: list[Row] = []
        for row in (waiting.popleft() for _ in batch):
            plain = len(row.cells) == width and not COMMENT.match(row.cells[0])
            (regular if plain else kept).append(row)
        if regular:
            batches.append(text_frame(regular))
    return Grid(source, separator, kept + list(waiting), pd.concat(batches) if batches else None)


def _around_bulk(
    middle: bytes, head: list[str], tail: list[str], separator: str, source: str
) -> Grid | None:
    """None unless each line of the middle is one row, with as many cells as most rows at the top."""
    if b"\x1a" in middle or (not middle.isascii() and "\ufeff".encode() in middle):
        return None
    if separator == " " and (b"  " in middle or _has_spaces(middle, but=" ")):
        return None
    if b'"' in middle and not _quotes_whole_cells(middle, separator):
        return None
    try:
        top = list(_rows(head, separator, source))
        if len(top) < 2 * HEADER_WITHIN:
            return None
        columns = _columns(middle, separator, _usual_width(top[HEADER_WITHIN:]))
        after = len(head) + len(columns[0]) + 1
        bottom = list(_rows(tail, separator, source, after))
    except (InputError, pa.ArrowInvalid):
        return None
    if pc.any(pc.starts_with(columns[0], "#")).as_py():
        return None
    if separator == " " and any(pc.any(pc.equal(each, "")).as_py() for each in columns):
        return None
    bulk = pd.DataFrame(
        {n: pd.arrays.ArrowStringArray(each) for n, each in enumerate(columns)},
        pd.RangeIndex(len(head) + 1, after),
    )
    empty = (bulk[0] == "").to_numpy(bool)
    if empty.any():
        bulk = bulk[(bulk != "").any(axis=1)]
    return Grid(source, separator, top + bottom, bulk)


def _has_spaces(text: bytes, but: str) -> bool:
    """Whether it may have white space of any kind, other than line ends and that character."""
    spaces = " \t\v\f\x1c\x1d\x1e\x1f".replace(but, "").encode()
    return not text.isascii() or any(each in text for each in spaces)


def _quotes_whole_cells(text: bytes, separator: str) -> bool:
    """Whether each quotation mark is at the end of a cell on one line, or is doubled inside it."""
    mark = f"\\x{ord(separator or _NO_SEPARATOR):02x}"
    cells = rf'^(?:(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)[\n{mark}])*$'
    return bool(pc.match_substring_regex(pa.scalar(text, pa.large_binary()), cells).as_py())


def _columns(middle: bytes, separator: str, width: int) -> list[pa.ChunkedArray]:
    """Without padding."""
    names = list(map(str, range(width)))
    columns = arrow_csv.read_csv(
        pa.BufferReader(middle),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        arrow_csv.ParseOptions(delimiter=separator or _NO_SEPARATOR, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
        ),
    ).columns
    for n in range(width if _has_spaces(middle, but="") else 0):
        columns[n] = pc.utf8_trim_whitespace(columns[n])
    return list(columns)
