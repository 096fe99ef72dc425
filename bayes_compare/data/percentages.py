"""New rows that write a share as 12% where the training rows had 0.12, or the other way round."""

import numpy as np

from ..arrays import Array
from .reading.cells import Cells
from .schema import Schema


def numbers_like(cells: Cells, convention: str, unit: str, seen: Array, schema: Schema) -> Array:
    """A column of new rows, on the scale of its training values `seen`, which had this convention
    and unit.

    Where only one side has a % sign, the other side's numbers could be percentages or fractions. The
    range of the training values decides, and a note says how.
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
    if cells.stored_as_fractions and schema.percentages == "stored":
        rescale = True
    elif own == rescaled:
        rescale = cells.stored_as_fractions and max(-low, high) <= 1
    else:
        rescale = bool(rescaled > own)
    if unit and own > rescaled:
        return values
    first = np.argmax(~np.isnan(values))
    found, sign = other if rescale else values, "" if unit else "%"
    cells.notes[:] = [note for note in cells.notes if "without its unit" not in note]
    cells.notes.append(
        f"Read {values[first]:g}{sign} in {cells.name!r} as {found[first]:g}{unit}, because the "
        f"training rows run from {low:g}{unit} to {high:g}{unit}. If that is wrong, write it as they do."
    )
    return found
