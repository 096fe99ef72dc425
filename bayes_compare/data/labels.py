"""The columns that a fit does not use, kept so that its residuals can be tested against them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from .reading.cells import Cells
from .table import Table

# Only a table's first rows are tested.
TESTED_ROWS = 20_000
_MOST_COLUMNS = 30


@dataclass(frozen=True, eq=False)
class Label:
    """`kind` is as for an input. `values` has one for each of the table's first rows, or NaN."""

    name: str
    kind: str
    values: Array


def labels_of(table: Table, used: Iterable[str]) -> tuple[Label, ...]:
    if not (names := [each for each in table.names if each not in set(used)]):
        return ()
    first = replace(table, frame=table.frame.iloc[:TESTED_ROWS])
    return tuple(_label(Cells(first, name)) for name in names[:_MOST_COLUMNS])


def _label(cells: Cells) -> Label:
    """A column that cannot be read as what it seems to be can still mark groups."""
    with suppress(InputError):
        if cells.kind != "category":
            values = cells.days() if cells.kind == "date" else cells.numbers()
            return Label(cells.name, cells.kind, values)
    codes = pd.factorize(cells.words())[0]
    return Label(cells.name, "category", np.where(codes < 0, np.nan, codes))
