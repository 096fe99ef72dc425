"""Errors that the user already knows: of each row's target, and of the inputs."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, unknown
from .reading.cells import Cells
from .schema import Schema
from .table import Table, as_table, matching


def sd_cells(given: Any, inputs: Table) -> Cells | None:
    """From one number for all rows, or one for each."""
    if given is None or isinstance(given, Cells):
        return given
    rows, words = len(inputs), isinstance(given, str | Mapping)
    table = as_table(np.full(rows, given) if np.ndim(given) == 0 else given, "target_sd")
    if words or table.frame.shape != (rows, 1):
        raise InputError(f"target_sd must be one number, or one for each of the {rows:,} rows.")
    inputs.require_same_index(table, "target_sd")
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


def with_input_sd(schema: Schema, given: Mapping[str, Any] | float | None) -> Schema:
    """One number stands for every numeric input."""
    if given is None:
        return schema
    names = [column.name for column in schema.columns if not column.levels]
    sds = {}
    for name, sd in (given if isinstance(given, Mapping) else dict.fromkeys(names, given)).items():
        if (found := matching(str(name), names)) is None:
            raise unknown("numeric input", str(name), names)
        if not isinstance(sd, Real) or not 0 <= float(sd) < np.inf:
            raise InputError(
                f"The sd of the input {name!r} must be a number of zero or more, not {sd!r}."
            )
        sds[found] = float(sd)
    return replace(
        schema, columns=tuple(replace(each, sd=sds.get(each.name, 0.0)) for each in schema.columns)
    )
