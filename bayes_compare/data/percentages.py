"""New rows that write a share as 12% where the training rows had 0.12, or the other way round."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .reading.cells import Cells
from .reading.numerals import TEXT, unambiguous
from .schema import Schema
from .table import Table, folded


def as_trained(table: Table, schema: Schema) -> Table:
    """If the fit read a workbook's 12% as the 0.12 that is stored, new rows are read so too."""
    if schema.percentages != "stored" or not table.formats.percentages:
        return table
    units = {each.name: each.unit for each in schema.columns}
    units |= dict.fromkeys((schema.target, schema.target_sd), schema.target_unit)
    signed = {folded(name) for name, unit in units.items() if unit == "%"}
    places = {n for n in table.formats.percentages if folded(table.names[n]) not in signed}
    frame = table.frame.copy()
    for n in places:
        frame.isetitem(n, frame.iloc[:, n].map(_fraction).astype(TEXT))
    formats = replace(table.formats, percentages=table.formats.percentages - places)
    return replace(table, frame=frame, formats=formats)


def _fraction(cell: str) -> str:
    if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?%", cell):
        return cell
    return unambiguous(str(float(Decimal(cell[:-1]).scaleb(-2))))


def numbers_like(cells: Cells, convention: str, unit: str, seen: Array) -> Array:
    """A column of new rows, on the scale of its training values `seen`, which had this convention
    and unit.

    Where only one side has a % sign, the other side's numbers could be percentages or fractions. The
    range of the training values decides, and a note says how. If it suits both alike, the user is asked.
    """
    values = cells.numbers(convention)
    cells.require_unit(unit, "that of the training rows")
    if {unit, cells.unit} != {"%", ""} or np.isnan(values).all():
        return values
    other = values * 100 if unit else values / 100
    low, high = seen.min(), seen.max()
    own, rescaled = (
        np.count_nonzero((each >= min(low / 2, low * 2)) & (each <= max(high / 2, high * 2)))
        for each in (values, other)
    )
    rescale = _are_fractions(cells, int(rescaled - own), max(-low, high))
    if unit and not rescale:
        return values
    first = np.argmax(~np.isnan(values))
    found, sign = other if rescale else values, "" if unit else "%"
    cells.notes[:] = [note for note in cells.notes if "without its unit" not in note]
    cells.notes.append(
        f"Read {values[first]:g}{sign} in {cells.name!r} as {found[first]:g}{unit}, because the "
        f"training rows run from {low:g}{unit} to {high:g}{unit}. If that is wrong, write it as they do."
    )
    return found


def _are_fractions(cells: Cells, lead: int, largest_seen: float) -> bool:
    """Whether the side without % signs holds fractions. `lead` is how many more values that puts near the
    training range."""
    if stated := cells.table.reading.shares:
        return stated == "fractions"
    if lead:
        return lead > 0
    if cells.stored_as_fractions and largest_seen <= 1:
        return True
    advice = cells.table.advice(
        "Give --shares fractions or --shares percentages.", "Write it as the training rows do."
    )
    raise InputError(
        f"{cells.name!r} has % signs in only one of the new rows and the training rows, so a plain 0.12 "
        f"could be 12% or 0.12%. {advice}"
    )
