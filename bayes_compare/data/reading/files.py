"""From a file to rows of cells. `layout` then finds the table among them."""

import csv
import io
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from ...errors import InputError, unknown
from ..limits import MAX_BYTES, require_table_size
from ..table import SEPARATORS, Reading, Table, as_table, matching
from ..text import listed
from .layout import HEADER_WITHIN, Grid, holds, laid_out


def read_table(path: str | Path, wanted: Sequence[str], reading: Reading) -> Table:
    """`-` is standard input. The `wanted` column names show which line is the header."""
    source = "standard input" if str(path) == "-" else str(path)
    content = _content(path, source)
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, source, wanted, reading)
    if reading.sheet is not None:
        raise InputError(f"{source} is not an xlsx workbook, so --sheet does not apply.")
    if content.startswith(b"PAR1") and b"\0" in content:
        return _parquet(content, source, reading)
    text = UnicodeDammit(
        content, [reading.encoding] if reading.encoding else [], user_encodings=["utf-8", "cp1252"]
    ).unicode_markup
    if text is None or "\0" in text:
        raise InputError(
            f"{source} is not a table that can be read. Save it as CSV, xlsx or Parquet, or if it is "
            "text, give its --encoding."
        )
    require_table_size(max(text.count("\n"), text.count("\r")) - HEADER_WITHIN, 1, source)
    lines = [line.strip(" \x1a\ufeff\n") for line in io.StringIO(text, newline=None)]
    separator = SEPARATORS[reading.separator] if reading.separator else _separator(lines, wanted)
    return laid_out(_split(lines, separator, source), wanted, reading)


def _content(path: str | Path, source: str) -> bytes:
    try:
        if str(path) == "-":
            content = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                content = (
                    None if Path(path).stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
                )
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error
    if content is None or len(content) > MAX_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_BYTES:,} bytes.")
    return content


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    spaced = (" ".join(line.split()) for line in lines) if separator == " " else lines
    return csv.reader(
        (line + "\n" for line in spaced),
        delimiter=separator or "\x1f",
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

    csv.field_size_limit(MAX_BYTES)
    return max([*SEPARATORS.values(), ""], key=merit)


def _split(lines: list[str], separator: str, source: str) -> Grid:
    reader, grid = _reader(lines, separator, strict=True), Grid(source, separator, [], [])
    start = 1
    try:
        for row in reader:
            grid.rows.append(row)
            grid.lines.append(start)
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"A quotation mark on line {start} of {source} is not properly closed."
        ) from error
    return grid


def _workbook(content: bytes, source: str, wanted: Sequence[str], reading: Reading) -> Table:
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no cells.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            name = _sheet_name(book, source, wanted, reading.sheet)
            rows = _sheet_rows(book[name])
    except InputError:
        raise
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise InputError(f"{source} is damaged, or is not an xlsx workbook ({error}).") from error
    source = f"{source} (sheet {name})" if len(book.worksheets) > 1 else source
    table = laid_out(Grid(source, None, rows, list(range(1, len(rows) + 1))), wanted, reading)
    return replace(table, notes=(f"Read {source}.",) * (len(book.worksheets) > 1) + table.notes)


def _sheet_name(book: Any, source: str, wanted: Sequence[str], asked: str | None) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if asked is not None:
        if (found := asked if asked in names else matching(asked, names)) is None:
            raise unknown("sheet", asked, names)
        return found
    tops = {name: _sheet_rows(book[name], HEADER_WITHIN) for name in names}
    filled = [name for name in names if any(map(any, tops[name]))] or names[:1]
    likely = [name for name in filled if any(holds(row, wanted) for row in tops[name])] or filled
    if len(likely) > 1:
        raise InputError(
            f"{source} has tables on the sheets {listed(map(repr, likely))}. Choose one with --sheet."
        )
    return likely[0]


def _sheet_rows(sheet: Any, most: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs record them wrongly.
    rows = sheet.iter_rows(max_row=most, values_only=True)
    return [[_cell_text(cell) for cell in row] for row in rows]


def _cell_text(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    # A fourth decimal keeps a true number from being taken for thousands.
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." else text


def _parquet(content: bytes, source: str, reading: Reading) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pyarrow.BufferReader(content))
        require_table_size(file.metadata.num_rows, file.metadata.num_columns, source)
        frame = file.read(use_threads=False).to_pandas(use_threads=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged Parquet file ({error}).") from error
    meant = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
    frame = frame.reset_index(drop=not meant, allow_duplicates=True)
    return replace(
        as_table(frame.set_axis(range(1, len(frame) + 1))), source=source, reading=reading
    )
