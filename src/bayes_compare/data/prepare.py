"""Turn a user's training table into a Dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..limits import require_table_size
from .cells import Cells
from .choice import Choice
from .dataset import MIN_ROWS, Dataset
from .schema import Schema
from .table import Table, as_table
from .text import counted, listed


def prepare(x: Any, y: Any, scaled: bool = True) -> Dataset:
    table, target = paired(x, y)
    if (
        target.table.named
        and target.name in table.names
        and table.frame[target.name].equals(target.raw)
    ):
        raise InputError(f"The target {target.name!r} is also among the inputs. Drop it from them.")
    return _prepared(table, table.names, target, False, (), scaled)


def prepare_table(
    table: Table,
    target: str,
    inputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    scaled: bool = True,
) -> Dataset:
    """From one table that holds the target too."""
    target = table.find(target)
    inputs, ignore, categories = (
        [*dict.fromkeys(map(table.find, each))] for each in (inputs, ignore, categories)
    )
    if target in inputs:
        raise InputError(f"The target {target!r} cannot also be an input.")
    names = [name for name in inputs or table.names if name not in {target, *ignore}]
    return _prepared(table, names, Cells(table, target), bool(inputs), categories, scaled)


def paired(x: Any, y: Any) -> tuple[Table, Cells]:
    """Inputs and a target given apart, as in Python."""
    table, target = as_table(x), as_table(y, "y")
    if len(target.names) != 1:
        raise InputError(f"The target must be one column, not {len(target.names)}.")
    if len(table) != len(target):
        raise InputError(f"The inputs have {len(table)} rows, but the target has {len(target)}.")
    first, second = table.frame.index, target.frame.index
    labelled = hasattr(x, "iloc") and hasattr(y, "iloc")
    if (
        labelled
        and not first.equals(second)
        and first.isin(second).all()
        and second.isin(first).all()
    ):
        raise InputError(
            "The inputs and the target have the same index in different orders. Sort them alike."
        )
    return table, Cells(target, target.names[0])


def dropped(table: Table, missing: dict[str, Array]) -> list[str]:
    """A note on the rows that lack a value in any of these columns."""
    rows = np.flatnonzero(np.any(list(missing.values()), axis=0))
    names = [f"{name} ({each.sum():,})" for name, each in missing.items() if each.any()]
    if not len(rows):
        return []
    return [
        f"Dropped {counted(len(rows), 'row')} with a missing value, in {listed(names)}: {table.where(rows)}."
    ]


def _prepared(
    table: Table,
    names: list[str],
    target: Cells,
    asked: bool,
    categories: Sequence[str],
    scaled: bool,
) -> Dataset:
    if target.kind != "number":
        example = str(target.raw[target.present()].iloc[0])[:40]
        kind = "dates" if target.kind == "date" else "text"
        raise InputError(
            f"The target {target.name!r} holds {kind}, such as {example!r}. It must be numbers."
        )
    y = target.numbers()
    if (count := int(np.isfinite(y).sum())) < MIN_ROWS:
        raise InputError(
            f"Too few rows: {count} have a value of {target.name!r}, and an error bar "
            f"needs at least {MIN_ROWS}."
        )
    choice = Choice(
        [Cells(table, name) for name in names], np.isfinite(y), asked or len(names) == 1, categories
    )
    left_out = listed([f"{name} ({reason})" for name, reason in choice.left_out.items()] or [""])
    if not choice.values:
        raise InputError(
            f"There is no input to predict {target.name!r} from."
            + (f" Left out: {left_out}." if left_out else "")
        )
    columns, values = zip(*choice.columns(), strict=True)
    schema = Schema(columns, target.name, tuple(table.names), table.named, target.convention)
    require_table_size(len(table), len(schema.names), "With its categories encoded, the table")
    notes = [
        *table.notes,
        *target.notes,
        *(note for each in columns for note in choice.cells[each.name].notes),
    ]
    notes += [f"Left out {left_out}."] if left_out else []
    notes += dropped(table, {**choice.missing, target.name: np.isnan(y)})
    rows = np.flatnonzero(choice.rows)
    data = Dataset(schema, schema.encode(values), y[rows], rows, len(table), scaled, tuple(notes))
    data.require_fittable()
    return data
