"""From a file to a table. Its content says which format it has."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from ...errors import InputError
from ..limits import MAX_BYTES, require_table_size
from ..table import Reading, Table, as_table, matching
from .delimited import split
from .layout import laid_out
from .replicates import with_replicates_stacked
from .summaries import about_summaries, summary_rows


def read_table(
    path: str | Path, wanted: Sequence[str], reading: Reading, measured: bool = True
) -> Table:
    """`-` is standard input. The `wanted` column names show which line is the header. The first
    is the target, if there is one.

    measured: its rows are observations, and not inputs that the user has chosen.
    """
    piped = str(path) == "-"
    content = _content(path, "standard input" if piped else str(path))
    # Notes are saved, and a path can hold its user's name.
    source = "standard input" if piped else Path(path).name
    if content.startswith(b"PK\x03\x04"):
        from .workbook import read_workbook  # Importing openpyxl takes a while.

        table = read_workbook(content, source, wanted, reading)
    elif reading.sheet is not None:
        raise InputError(f"{source} is not an xlsx workbook, so --sheet does not apply.")
    elif content.startswith(b"PAR1") and b"\0" in content:
        table = _parquet(content, source, reading)
    else:
        content = _as_utf8(content, source, reading.encoding)
        grid = split(content, source, wanted, reading.separator)
        del content
        table = laid_out(grid, wanted, reading)
    table = _without_summaries(table, wanted, measured)
    return with_replicates_stacked(table, wanted) if measured else table


def _without_summaries(table: Table, wanted: Sequence[str], measured: bool) -> Table:
    target = next(filter(None, (matching(name, table.names) for name in wanted)), None)
    if not len(rows := summary_rows(table, target, measured)):
        return table
    return table.without(rows, about_summaries(table, rows))


def _content(path: str | Path, source: str) -> bytes:
    """Read in pieces, since a pipe has no size, and one read would reserve the whole limit."""
    piped, pieces = str(path) == "-", []
    try:
        size = 0 if piped else Path(path).stat().st_size
        with nullcontext(sys.stdin.buffer) if piped else Path(path).open("rb") as file:
            while size <= MAX_BYTES and (piece := file.read(max(size, 1 << 20))):
                pieces.append(piece)
                size = sum(map(len, pieces))
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error
    if size > MAX_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_BYTES:,} bytes.")
    return b"".join(pieces)


def _as_utf8(content: bytes, source: str, encoding: str | None) -> bytes:
    try:
        text = (
            content.decode(encoding)
            if encoding
            else UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
        )
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise InputError(
            f"Line {line} of {source} has the byte {error.object[error.start]:#04x}, which is not "
            f"{encoding}. Retype that line, or give the right --encoding."
        ) from error
    if text is None or "\0" in text:
        raise InputError(
            f"{source} is not a table that can be read. Save it as CSV, xlsx or Parquet, or if it is "
            "text, give its --encoding."
        )
    return text.encode()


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
