"""From delimited text to a grid of cells. pyarrow parses it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ...errors import InputError
from ..limits import require_table_size
from ..table import SEPARATORS
from .layout import HEADER_WITHIN, Grid, Row, holds

# Rows at each end that are looked at one by one: enough for a title, and a sample of what follows it.
_END = 2 * HEADER_WITHIN + 20
# Splits a file of one column.
_NO_SEPARATOR = "\x1f"
_LONGEST_ROW = 1 << 23
_COMMENT = re.compile(rb"\n *(?:#+\s|#[a-zA-Z]+\s)")


def split(content: bytes, source: str, wanted: Sequence[str], separator: str | None) -> Grid:
    """`content` is UTF-8. `separator` is its name, if the user gave it."""
    for old, new in ((b"\r\n", b"\n"), (b"\r", b"\n"), (b"\x1a", b""), ("\ufeff".encode(), b"")):
        content = content.replace(old, new) if old[:1] in content else content
    content += b"" if content.endswith(b"\n") else b"\n"
    require_table_size(content.count(b"\n") - HEADER_WITHIN, 1, source)
    top = b"".join(content[:_LONGEST_ROW].splitlines(keepends=True)[:_END])
    mark = SEPARATORS[separator] if separator else _separator(top, wanted)
    content = _without_padding(content, mark)
    _require_closed_quotes(content, mark, source)
    widths = Counter(len(row.cells) for row in _rows(top, mark)[-HEADER_WITHIN:])
    width = max(widths, key=widths.__getitem__, default=1)
    require_table_size(1, width, source)
    try:
        regular, ragged = _parse(content, mark, width)
    except pa.ArrowInvalid as error:
        raise InputError(f"{source} has a row of over {_LONGEST_ROW:,} bytes.") from error
    comments = _comment_lines(content)
    in_bulk = ~regular.index.isin(comments)
    in_bulk[:_END] = in_bulk[-_END:] = False
    rows = sorted([*_as_rows(regular[~in_bulk]), *ragged])
    rows = [row._replace(comment=row.line in comments) for row in rows]
    return Grid(source, mark, rows, regular[in_bulk] if in_bulk.any() else None)


def _separator(top: bytes, wanted: Sequence[str]) -> str:
    """The one that reveals the wanted names and gives the longest run of rows of one width; "" for a
    single column. A general sniffer takes decimal commas for separators, and is misled by titles."""

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = [row.cells for row in _rows(top, separator)]
        width = max(Counter(map(len, rows)).items(), key=lambda each: each[::-1], default=(0, 0))[0]
        if separator and width < 2:
            return False, False, 0
        runs = (len(list(run)) for own, run in groupby(rows, len) if own == width)
        named = any(holds(row, wanted) for row in rows if len(row) > bool(separator))
        return named, width > 1, max(runs, default=0)

    present = [each for each in SEPARATORS.values() if each.encode() in top]
    return max([*present, ""], key=merit)


def _without_padding(text: bytes, separator: str) -> bytes:
    """pyarrow would take padding for empty cells, and a padded quotation mark for a plain one."""
    if separator == " ":
        return re.sub(rb"(?m)^ | $", b"", re.sub(rb"[^\S\n]{2,}|\t", b" ", text))
    if b' "' not in text:
        return text
    # A quoted cell is matched whole, so that the spaces within it stay.
    cell = rf'(?m)(^|{_escaped(separator)}) *("(?:[^"]|"")*")'
    return bytes(
        pc.replace_substring_regex(pa.scalar(text, pa.large_binary()), cell, r"\1\2").as_py()
    )


def _escaped(separator: str) -> str:
    return f"\\x{ord(separator or _NO_SEPARATOR):02x}"


def _require_closed_quotes(text: bytes, separator: str, source: str) -> None:
    """pyarrow would read on to the next quotation mark, and lose the rows between."""
    if b'"' not in text:
        return
    mark = _escaped(separator)
    sound = rf'^(?:(?:"(?:[^"]|"")*" *|[^"\n{mark}][^\n{mark}]*|)[\n{mark}])*'
    rest = pc.replace_substring_regex(
        pa.scalar(text, pa.large_binary()), sound, "", max_replacements=1
    )
    if unsound := pc.binary_length(rest).as_py():
        line = 1 + text.count(b"\n", 0, len(text) - unsound)
        raise InputError(f"A quotation mark on line {line} of {source} is not properly closed.")


def _comment_lines(text: bytes) -> set[int]:
    lines, line, counted = set(), 0, 0
    for found in _COMMENT.finditer(b"\n" + text) if b"#" in text else ():
        line += text.count(b"\n", counted, found.start())
        counted = found.start()
        lines.add(line + 1)
    return lines


def _rows(text: bytes, separator: str) -> list[Row]:
    regular, ragged = _parse(_without_padding(text, separator), separator, 1)
    return sorted([*_as_rows(regular), *ragged])


def _as_rows(frame: pd.DataFrame) -> list[Row]:
    return list(map(Row, frame.index, frame.to_numpy().tolist()))


def _parse(text: bytes, separator: str, width: int) -> tuple[pd.DataFrame, list[Row]]:
    """The rows of this width, by line number and by column from 0; and the others. None is empty."""
    others: list[csv.InvalidRow] = []
    columns = _columns(text, separator, width, others)
    # A row has one line, and one more for each line break within its cells.
    breaks = np.zeros(len(columns[0]) + len(others), int)
    is_other = np.isin(np.arange(len(breaks)), [each.number - 1 for each in others])
    if b'"' in text:
        breaks[is_other] = [each.text.count("\n") for each in others]
        breaks[~is_other] = sum(pc.count_substring(each, "\n").to_numpy() for each in columns)
    lines = 1 + np.arange(len(breaks)) + np.cumsum(breaks) - breaks
    by_width = defaultdict(list)
    for line, each in zip(lines[is_other].tolist(), others, strict=True):
        by_width[each.actual_columns].append((line, each.text + "\n"))
    ragged = []
    for own, found in by_width.items():
        numbers, texts = zip(*found, strict=True)
        ragged += _as_rows(_filled(_columns("".join(texts).encode(), separator, own, []), numbers))
    return _filled(columns, lines[~is_other]), ragged


def _columns(
    text: bytes, separator: str, width: int, others: list[csv.InvalidRow]
) -> list[pa.ChunkedArray]:
    """Rows of another width are added to `others`."""

    def set_aside(row: csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    names = list(map(str, range(width)))
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
        csv.ParseOptions(
            delimiter=separator or _NO_SEPARATOR,
            newlines_in_values=b'"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
    ).columns


def _filled(columns: list[pa.ChunkedArray], lines: Sequence[int] | np.ndarray) -> pd.DataFrame:
    """Without padding, and without the rows that are empty."""
    trimmed = (pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(each)) for each in columns)
    frame = pd.DataFrame(dict(enumerate(trimmed)), np.asarray(lines, int))
    return frame[(frame != "").any(axis=1)] if (frame[0] == "").any() else frame
