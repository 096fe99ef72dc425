"""From a sheet of an xlsx workbook to a table, with each cell as the user sees it."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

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
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)


def read_workbook(content: bytes, source: str, wanted: Sequence[str], reading: Reading) -> Table:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no cells.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            name = _sheet_name(book, source, wanted, reading.sheet)
            rows, percentages, units = _cells(book[name])
            markup = _markup(book[name], _asks_for_calculation(content))
    except InputError:
        raise
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise InputError(f"{source} is damaged, or is not an xlsx workbook ({error}).") from error
    several = len(book.worksheets) > 1
    source = f"{source} (sheet {name})" if several else source
    notes = [f"Read {source}."] * several + _empty_formulas(rows, markup, wanted, source)
    copies = _fill_merged(rows, markup.merged)
    filled = [Row(n, cells) for n, cells in enumerate(rows, 1) if "".join(cells).strip()]
    hidden = {column - 1 for column in markup.hidden_columns}
    grid = Grid(source, None, filled, None, percentages, copies, hidden, notes)
    table = _without_hidden_rows(laid_out(grid, wanted, reading), markup.hidden_rows)
    if not reading.cell_formats:
        _require_one_unit(table, units)
    return table


def _without_hidden_rows(table: Table, hidden: set[int]) -> Table:
    """A row may be hidden because it is wrong, or only by a filter, so the user must say."""
    rows, choice = table.frame.index.isin(hidden).nonzero()[0], table.reading.hidden_rows
    if not len(rows) or choice == "keep":
        return table
    if choice is None:
        raise InputError(
            f"The sheet hides {table.where(rows)}. Give --hidden-rows keep or --hidden-rows skip."
        )
    return table.without(rows, f"Skipped {table.where(rows)}, which the sheet hides.")


def _require_one_unit(table: Table, units: dict[int, dict[int, str]]) -> None:
    """Cells that show 750 mg and 1 g by their formats hold 750 and 1."""
    for column, by_row in units.items():
        shown = {unit: row for row, unit in by_row.items() if row in table.frame.index}
        if len(shown) > 1:
            cells = listed(
                f"{unit} in {get_column_letter(column + 1)}{row}" for unit, row in shown.items()
            )
            raise InputError(
                f"The formats of {table.source} show several units in one column: {cells}. Convert its "
                "numbers to one unit, or if they are in one already, give --cell-formats ignore."
            )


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


def _cells(
    sheet: Any, most: int | None = None
) -> tuple[list[list[str]], set[int], dict[int, dict[int, str]]]:
    """Each row's text, up to its last cell that is not empty; the columns, from 0, in which a number is
    formatted as a percentage; and by column and row number, any unit that a format shows."""
    sheet.reset_dimensions()  # Some programs record them wrongly.
    rows: list[list[str]] = []
    percentages, units = set(), defaultdict[int, dict[int, str]](dict)
    for cells in sheet.iter_rows(max_row=most):
        row = ["" if cell.value is None else str(cell.value) for cell in cells]
        for n, cell in enumerate(cells):
            if type(cell.value) in (int, float):
                if percent := _is_percentage(cell.number_format):
                    row[n] = f"{Decimal(row[n]).scaleb(2):f}"
                    percentages.add(n)
                row[n] = unambiguous(row[n]) + "%" * percent
                if unit := _unit_shown(cell.number_format):
                    units[n][len(rows) + 1] = unit
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    return rows, percentages, units


@lru_cache
def _unit_shown(number_format: str | None) -> str:
    """The letters and currency signs that it puts beside a positive number."""
    positive = re.match(r'(?:"[^"]*"|[^;])*', number_format or "")
    literals = re.findall(r'"([^"]*)"|\\(.)|\[\$([^]-]*)', positive[0] if positive else "")
    return "".join(re.findall(r"[^\W\d_]|[$€£¥₹]", "".join(map("".join, literals))))


def _asks_for_calculation(content: bytes) -> bool:
    """openpyxl reports that it does when the file says nothing."""
    with ZipFile(io.BytesIO(content)) as archive:
        books = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        return any(re.search(rb'fullCalcOnLoad="(1|true)"', each) for each in books)


@lru_cache
def _is_percentage(number_format: str | None) -> bool:
    """A % sign multiplies by 100, unless it is quoted, escaped, or only gives a width or a fill."""
    return "%" in re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", number_format or "")


def _markup(sheet: Any, asks_for_calculation: bool) -> _Markup:
    """openpyxl gives none of this unless it holds every sheet in memory, so the XML is read here."""
    markup, zeros, calculated, row = _Markup(), [], False, 0
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            space, _, tag = element.tag.rpartition("}")
            if tag == "mergeCell":
                markup.merged.append(range_boundaries(element.attrib["ref"]))
            elif tag == "col" and element.get("hidden") in ("1", "true"):
                first, last = (int(element.attrib[end]) for end in ("min", "max"))
                markup.hidden_columns.update(range(first, last + 1))
            elif tag == "row":
                row = int(element.get("r", row + 1))
                if element.get("hidden") in ("1", "true"):
                    markup.hidden_rows.add(row)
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
    if len(zeros) > 1 and not calculated and asks_for_calculation:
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
        cells = rows[row - 1]
        cells[column - 1 : column] = [""] * (column <= len(cells))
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
