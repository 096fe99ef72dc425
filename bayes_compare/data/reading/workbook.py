"""From a sheet of an xlsx workbook to a table, with each cell as the user sees it."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

from ...errors import InputError, unknown
from ..table import Reading, Table, folded, matching
from ..text import counted, listed
from .layout import HEADER_WITHIN, Grid, Row, holds, laid_out
from .numerals import unambiguous


@dataclass
class _Markup:
    """What a sheet holds beside its values. Rows and columns count from 1.

    merged: ranges, as (first column, first row, last column, last row).
    uncalculated: the (row, column) of each formula that has no stored value.
    """

    merged: list[tuple[int, ...]] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)


def read_workbook(content: bytes, source: str, wanted: Sequence[str], reading: Reading) -> Table:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no cells.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            name = _sheet_name(book, source, wanted, reading.sheet)
            (rows, percentages), markup = _cells(book[name]), _markup(book[name])
    except InputError:
        raise
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise InputError(f"{source} is damaged, or is not an xlsx workbook ({error}).") from error
    several = len(book.worksheets) > 1
    source = f"{source} (sheet {name})" if several else source
    notes = [f"Read {source}."] * several + _empty_formulas(rows, markup, wanted, source)
    copies = _fill_merged(rows, markup.merged)
    filled = [Row(n, cells) for n, cells in enumerate(rows, 1) if "".join(cells).strip()]
    grid = Grid(source, None, filled, percentages=percentages, copies=copies, notes=notes)
    table = laid_out(grid, wanted, reading)
    if len(hidden := table.frame.index.isin(markup.hidden_rows).nonzero()[0]):
        note = f"Hidden rows are read like any other: {table.where(hidden)}. To leave them out, delete them."
        table = replace(table, notes=(*table.notes, note))
    return table


def _sheet_name(book: Any, source: str, wanted: Sequence[str], asked: str | None) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if asked is not None:
        if (found := asked if asked in names else matching(asked, names)) is None:
            raise unknown("sheet", asked, names)
        return found
    tops = {name: _cells(book[name], HEADER_WITHIN)[0] for name in names}
    filled = [name for name in names if any(map(any, tops[name]))] or names[:1]
    likely = [name for name in filled if any(holds(row, wanted) for row in tops[name])] or filled
    likely = [name for name in likely if book[name].sheet_state == "visible"] or likely
    if len(likely) > 1:
        raise InputError(
            f"{source} has tables on the sheets {listed(map(repr, likely))}. Choose one with --sheet."
        )
    return likely[0]


def _cells(sheet: Any, most: int | None = None) -> tuple[list[list[str]], set[int]]:
    """Each row's text, and the columns, from 0, in which a number is formatted as a percentage."""
    sheet.reset_dimensions()  # Some programs record them wrongly.
    rows, percentages = [], set()
    for cells in sheet.iter_rows(max_row=most):
        row = ["" if cell.value is None else str(cell.value) for cell in cells]
        for n, cell in enumerate(cells):
            if type(cell.value) in (int, float):
                if percent := _is_percentage(cell.number_format):
                    row[n] = f"{Decimal(row[n]).scaleb(2):f}"
                    percentages.add(n)
                row[n] = unambiguous(row[n]) + "%" * percent
        rows.append(row)
    return rows, percentages


@lru_cache
def _is_percentage(number_format: str | None) -> bool:
    """A % sign multiplies by 100, unless it is quoted, escaped, or only gives a width or a fill."""
    return "%" in re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", number_format or "")


def _markup(sheet: Any) -> _Markup:
    """openpyxl gives none of this unless it holds every sheet in memory, so the XML is read here."""
    markup, zeros, calculated, row = _Markup(), [], False, 0
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            space, _, tag = element.tag.rpartition("}")
            if tag == "mergeCell":
                markup.merged.append(range_boundaries(element.attrib["ref"]))
            elif tag == "row":
                row = int(element.get("r", row + 1))
                if element.get("hidden") in ("1", "true"):
                    markup.hidden_rows.append(row)
                for column, cell in enumerate(element, 1):
                    if cell.find(space + "}f") is not None:
                        at = (
                            coordinate_to_tuple(cell.attrib["r"])
                            if cell.get("r")
                            else (row, column)
                        )
                        if (value := cell.findtext(space + "}v")) == "0":
                            zeros.append(at)
                        elif value or cell.get("t") in ("str", "inlineStr"):
                            calculated = True
                        else:
                            markup.uncalculated.append(at)
                element.clear()
    # XlsxWriter stores 0 for every formula, and asks the next program to calculate them.
    if (
        len(zeros) > 1
        and not calculated
        and getattr(sheet.parent.calculation, "fullCalcOnLoad", False)
    ):
        markup.uncalculated += zeros
    return markup


def _empty_formulas(
    rows: list[list[str]], markup: _Markup, wanted: Sequence[str], source: str
) -> list[str]:
    """Empty the formulas that have no value, and give a note. It is an error if that leaves no
    values in a wanted column, or in all the others."""
    if not markup.uncalculated:
        return []
    for row, column in markup.uncalculated:
        rows[row - 1][column - 1] = ""
    row, column = markup.uncalculated[0]
    message = (
        f"{source} has {counted(len(markup.uncalculated), 'formula')} with no stored value, such as "
        f"in {get_column_letter(column)}{row}. Open it in a spreadsheet program and save it again."
    )
    width, below = max(map(len, rows)), rows[row - 1 :]
    used = {n for n in range(width) if any(n < len(cells) and cells[n] for cells in below)}
    lost = {column - 1 for _, column in markup.uncalculated} - used
    above = {folded(cells[n]) for cells in rows[: row - 1] for n in lost if n < len(cells)}
    if lost and (len(used) < 2 or (above | {str(n + 1) for n in lost}) & set(map(folded, wanted))):
        raise InputError(message)
    return [f"{message} Until then they count as missing."]


def _fill_merged(rows: list[list[str]], merged: list[tuple[int, ...]]) -> dict[int, list[int]]:
    """Repeat each merged cell in the rows that it spans, if they have cells of their own.

    Returns the numbers of the rows that got a copy, for each column from 0.
    """
    own = [bool("".join(cells).strip()) for cells in rows]
    copies: dict[int, list[int]] = {}
    for column, first, _, last in merged:
        value = "".join(rows[first - 1][column - 1 : column]) if first <= len(rows) else ""
        for n in range(first, min(last, len(rows))):
            if value and own[n]:
                rows[n] += [""] * (column - len(rows[n]))
                rows[n][column - 1] = value
                copies.setdefault(column - 1, []).append(n + 1)
    return copies
