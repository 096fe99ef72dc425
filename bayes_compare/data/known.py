"""What the user knows of each row: the errors of its target and inputs, its weight and its trials."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, unknown
from .particulars import TYPICAL, Particulars
from .reading.cells import Cells
from .schema import Schema
from .table import Table, as_table, matching


def row_cells(given: Any, inputs: Table, option: str) -> Cells | None:
    """From a column's name, one number for all rows, or one for each."""
    if given is None or isinstance(given, Cells):
        return given
    if isinstance(given, str):
        return Cells(inputs, inputs.find(given))
    rows = len(inputs)
    table = as_table(np.full(rows, given) if np.ndim(given) == 0 else given, option)
    if isinstance(given, Mapping) or table.frame.shape != (rows, 1):
        raise InputError(
            f"{option} must be a column's name, one number, or one for each of the {rows:,} rows."
        )
    inputs.require_same_index(table, option)
    return Cells(table, table.names[0])


def sd_values(cells: Cells, *target_units: str) -> Array:
    """NaN where one is missing."""
    values = cells.numbers()
    for unit in target_units:
        cells.require_unit(unit, "the target")
        if cells.unit == "%" and not unit:
            raise InputError(
                f"{cells.name!r} is in %, which could be a share of the target. Write each error as "
                "a plain number, in the target's own unit."
            )
    if (values < 0).any():
        raise InputError(
            f"{cells.name!r} is negative in {cells.table.where(np.flatnonzero(values < 0))}, and "
            f"an sd cannot be."
        )
    return values


def weight_values(cells: Cells) -> Array:
    """NaN where one is missing."""
    values = cells.numbers()
    if len(bad := np.flatnonzero(values <= 0)):
        raise InputError(
            f"A weight must be above zero, and {cells.name!r} is {values[bad[0]]:g} in "
            f"{cells.table.where(bad)}. Leave out a row that should not count."
        )
    return values


def trial_values(cells: Cells) -> Array:
    """NaN where one is missing."""
    values = cells.numbers()
    if len(bad := np.flatnonzero((values < 1) | (values % 1 > 0))):
        raise InputError(
            f"Trials are a whole number of at least 1, and {cells.name!r} is {values[bad[0]]:g} in "
            f"{cells.table.where(bad)}."
        )
    return values


class RowValues:
    """The trials, the weights and the inputs' errors, for all of a table's rows.

    input_sd: one number for every numeric input; or by input, a number, a column's name or values.
    """

    def __init__(self, table: Table, trials: Any, weights: Any, input_sd: Any) -> None:
        self._trials, self._weights = (
            row_cells(trials, table, "trials"),
            row_cells(weights, table, "weights"),
        )
        self._input_sd = input_sd
        named = input_sd.items() if isinstance(input_sd, Mapping) else ()
        self._errors = {
            name: cells
            for name, sd in named
            if (isinstance(sd, str) or np.ndim(sd))
            and (cells := row_cells(sd, table, f"{name}_sd"))
        }
        readers = [(self._trials, trial_values), (self._weights, weight_values)]
        readers += [(each, sd_values) for each in self._errors.values()]
        self._values = {cells: read(cells) for cells, read in readers if cells}
        # The table's own columns among them.
        self.columns = [each.name for each in self._values if each.table is table]

    @property
    def cells(self) -> list[Cells]:
        return list(self._values)

    @property
    def missing(self) -> dict[str, Array]:
        return {cells.name: np.isnan(values) for cells, values in self._values.items()}

    def at(self, rows: Array, schema: Schema) -> tuple[Schema, dict[str, Any]]:
        """The schema with their names and typical sizes, and the fields of a Dataset of these rows."""
        found: dict[str, Any] = {}
        if self._trials:
            schema, found["trials"] = (
                replace(schema, trials=self._trials.name),
                self._values[self._trials][rows],
            )
        if self._weights:
            weights = self._values[self._weights][rows]
            typical = float(1 / np.mean(1 / weights))
            schema = replace(schema, weights=self._weights.name, typical_weight=typical)
            found["weights"] = weights / typical
        if self._input_sd is None:
            return schema, found
        columns, ratios = list(schema.columns), np.ones((len(rows), len(schema.names)))
        for n, name, sd in self._by_input(schema):
            if cells := self._errors.get(name):
                cells.require_unit(columns[n].unit, columns[n].name)
                own = self._values[cells][rows]
                typical = float(np.sqrt(np.mean(own**2)))
                columns[n] = replace(columns[n], sd=typical, sd_column=cells.name)
                ratios[:, schema.places[n].start], found["input_ratios"] = (
                    own / (typical or 1.0),
                    ratios,
                )
            elif isinstance(sd, Real) and 0 <= float(sd) < np.inf:
                columns[n] = replace(columns[n], sd=float(sd))
            else:
                raise InputError(
                    f"The sd of the input {name!r} must be a number of zero or more, not {sd!r}."
                )
        return replace(schema, columns=tuple(columns)), found

    def _by_input(self, schema: Schema) -> Iterator[tuple[int, str, Any]]:
        """Each input's position, its name as the user typed it, and what was given for it."""
        numeric = {each.name: n for n, each in enumerate(schema.columns) if not each.levels}
        given = self._input_sd
        for name, sd in (
            given if isinstance(given, Mapping) else dict.fromkeys(numeric, given)
        ).items():
            if (found := matching(str(name), numeric)) is None:
                raise unknown("numeric input", str(name), numeric)
            yield numeric[found], name, sd


def of_new_rows(
    table: Table, schema: Schema, trials: Any = None, weights: Any = None
) -> Particulars:
    """As given, or else from the columns that the fit had. A row with no value gets the typical one."""

    def cells_of(name: str, given: Any = None, option: str = "") -> Cells | None:
        if given is not None and not name:
            raise InputError(f"{option} applies only to a fit that was given them.")
        return row_cells(
            matching(name, table.names) if name and given is None else given, table, option
        )

    found = TYPICAL
    if cells := cells_of(schema.trials, trials, "trials"):
        found = replace(found, trials=trial_values(cells))
    if cells := cells_of(schema.weights, weights, "weights"):
        found = replace(
            found, weights=np.nan_to_num(weight_values(cells) / schema.typical_weight, nan=1.0)
        )
    for column, place in zip(schema.columns, schema.places, strict=True):
        if column.sd and (cells := cells_of(column.sd_column)):
            ratios = (
                np.ones((len(table), len(schema.names)))
                if found.input_ratios is None
                else found.input_ratios
            )
            ratios[:, place.start] = np.nan_to_num(sd_values(cells) / column.sd, nan=1.0)
            found = replace(found, input_ratios=ratios)
    return found
