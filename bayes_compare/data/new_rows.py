"""Rows to predict at or to test on, read exactly as the training rows were."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, unknown
from .censoring import without_signs
from .dataset import Dataset
from .known import of_new_rows, row_cells, sd_values
from .notes import Note, shareable
from .outcomes import as_zero_and_one
from .particulars import TYPICAL, Particulars
from .percentages import as_trained, numbers_like
from .reading.cells import Cells
from .schema import Column, Schema
from .spellings import positions
from .structure import Structure
from .table import Table, as_table, matching
from .text import counted, listed

NEW_GROUP = "a new group, so the spread between groups is included"


@dataclass(frozen=True, eq=False)
class NewRows:
    """`inputs` holds the `usable` rows only. The other arrays have an entry for every row."""

    inputs: Array
    usable: Array
    extrapolated: Array
    remarks: Array
    # What went wrong or was assumed in reading, and which rows lie beyond the training rows.
    notes: list[str]
    reach: list[str]
    # Of the usable rows, with NaN for one that is not known.
    target_sd: Array | None = None
    # The index that the rows came with.
    index: pd.Index | None = None
    # Of the usable rows.
    particulars: Particulars = TYPICAL

    @classmethod
    def read(
        cls, table: Table, training: Dataset, target_sd: Any = None, **by_row: Any
    ) -> "NewRows":
        """`by_row` can give their `trials` and `weights`."""
        schema, table = training.schema, aligned(table, training.schema)
        if target_sd is not None and not schema.target_sd:
            raise InputError("target_sd applies only to a fit that was given one.")
        if (
            target_sd is None
            and schema.target_sd
            and (name := matching(schema.target_sd, table.names))
        ):
            target_sd = Cells(table, name)
        known = row_cells(target_sd, table, "target_sd")
        remarks, notes, values = np.full(len(table), "", object), list(table.notes), []
        for n, column in enumerate(schema.columns):
            cells = Cells(table, _found(table, column.name))
            values.append(_values(cells, training, n))
            notes += cells.notes
            for remark, rows in _faults(cells, column, values[-1]).items():
                remarks[rows] = remark
                notes.append(table.note(f"No prediction for {{rows}}: {remark}.", rows))
        particulars = of_new_rows(table, schema, **by_row)
        if particulars.trials is not None and len(
            rows := np.flatnonzero(np.isnan(particulars.trials))
        ):
            remarks[rows] = f"{schema.trials} is missing"
            notes.append(
                table.note(f"No prediction for {{rows}}: {schema.trials} is missing.", rows)
            )
        usable = remarks == ""
        inputs, beyond, names = schema.encode(values, len(table)), np.zeros(len(table), bool), []
        for n, (column, each) in enumerate(zip(schema.columns, values, strict=True)):
            seen = schema.values(training.inputs, n)
            outside = usable & ((each < seen.min()) | (each > seen.max()))
            remarks[outside & ~beyond] = f"{column.name} is outside the training range"
            beyond |= outside
            if outside.any():
                names.append(column.name)
        sds = None if known is None else sd_values(known, schema.target_unit)
        if sds is not None and len(lacking := np.flatnonzero(usable & np.isnan(sds))):
            remarks[lacking[~beyond[lacking]]] = f"{schema.target_sd} is taken as typical"
            notes.append(
                table.note(
                    f"{schema.target_sd} is missing in {{rows}}, so a typical value is used.",
                    lacking,
                )
            )
        if structure := training.structure:
            particulars = replace(
                particulars, groups=structure.codes_in(table), times=structure.times_in(table)
            )
        if particulars.groups is not None:
            remarks[(remarks == "") & (particulars.groups < 0).any(axis=1)] = NEW_GROUP
        reach: list[str] = []
        if names:
            text = f"Extrapolating in {listed(names)} for {{rows}}. "
            text += "No training row supports the error bars there."
            reach = [table.note(text, np.flatnonzero(beyond))]
        return cls(
            inputs[usable],
            usable,
            beyond,
            remarks,
            notes,
            reach,
            None if sds is None else sds[usable],
            table.frame.index if table.indexed else None,
            particulars.subset(usable),
        )

    @property
    def trials(self) -> Array:
        """Of the usable rows, with one for a row that has none."""
        own = self.particulars.trials
        return np.ones(len(self.inputs)) if own is None else own

    def spread(self, values: Array) -> Array:
        """From the usable rows to all, with NaN for the rest."""
        spread = np.full(len(self.usable), np.nan)
        spread[self.usable] = values
        return spread


def complete_rows(x: Any, training: Dataset, target_sd: Any = None) -> NewRows:
    """New rows, where none may be left out."""
    new = NewRows.read(as_table(x), training, target_sd)
    if not new.usable.all():
        raise InputError(" ".join(new.notes))
    return new


def complete_inputs(x: Any, training: Dataset) -> Array:
    """Encoded inputs, where no row may be left out."""
    return complete_rows(x, training).inputs


def scored_rows(
    table: Table, target: Cells | None, training: Dataset, target_sd: Any = None, **by_row: Any
) -> Dataset:
    """The rows that can be scored. Without `target`, the table has that column too."""
    schema = training.schema
    if target is None:
        table = aligned(table, schema)
        target = Cells(table, _found(table, schema.target))
    target, sides = without_signs(as_zero_and_one(target))
    new = NewRows.read(table, training, target_sd, **by_row)
    y = numbers_like(target, schema.target_convention, schema.target_unit, training.target)
    y = np.where(target.copied(), np.nan, y)
    rows = np.flatnonzero(new.usable & np.isfinite(y))
    notes = [*new.notes, *target.notes, *new.reach]
    if len(lacking := np.flatnonzero(np.isnan(y))):
        notes.append(table.note(f"No score for {{rows}}: {schema.target} is missing.", lacking))
    if schema.target_sd and new.target_sd is None:
        notes.append(f"{schema.target_sd} is not given, so a typical value is used.")
    if not len(rows):
        raise InputError(" ".join(["The test set has no usable rows.", *notes]))
    usable = np.flatnonzero(new.usable)
    told = tuple(Note(f"Test set: {each}", f"Test set: {shareable(each)}") for each in notes)
    found = Dataset(schema, new.inputs, y[usable], usable, len(table), True, told, new.target_sd)
    own = new.particulars
    found = replace(
        found,
        structure=_structure(training.structure, own),
        trials=_usual_trials(training, len(usable)) if own.trials is None else own.trials,
        weights=own.weights,
        input_ratios=own.input_ratios,
    )
    if sides is not None:
        found = replace(found, censoring=sides[usable])
    return found.subset(np.isfinite(y[usable]))


def _structure(training: Structure | None, new: Particulars) -> Structure | None:
    """That of rows to be scored, as far as they name their groups and all have their times."""
    timed = new.times is not None and not np.isnan(new.times).any()
    if training is None or (new.groups is None and (training.groupings or not timed)):
        return None
    found = replace(training, times=new.times if timed else None)
    return found if new.groups is None else found.with_codes(new.groups)


def _usual_trials(training: Dataset, rows: int) -> Array | None:
    """For successes that come without their trials."""
    if training.trials is None:
        return None
    if np.ptp(training.trials):
        raise InputError(
            f"To be scored, these rows need their trials. Give them a column {training.schema.trials}."
        )
    return np.full(rows, training.trials[0])


def aligned(table: Table, schema: Schema) -> Table:
    """Columns are matched by name. Where either table has no names, they go by position.
    The training table's codes for a missing value still hold."""
    codes = (*table.reading.missing, *schema.missing)
    table = replace(table, reading=replace(table.reading, missing=codes))
    used, width = [column.name for column in schema.columns], len(table.names)
    if not used:
        return table
    if table.named and (schema.named or all(matching(name, table.names) for name in used)):
        return as_trained(table, schema)
    if table.source and schema.named and max(width, len(used)) > 1:
        raise InputError(f"{table.source} has no header that names the inputs: {', '.join(used)}.")
    inputs = [name for name in schema.given if name != schema.target]
    for names in (schema.given, inputs, used):
        if len(names) == width:
            table = replace(table, frame=table.frame.set_axis(names, axis=1), named=True)
            return as_trained(table, schema)
    raise InputError(
        f"The fit was given {counted(len(inputs), 'input column')}, but these rows have {width}."
    )


def _found(table: Table, name: str) -> str:
    if (found := matching(name, table.names)) is None:
        raise InputError(
            f"{table.source or 'The new table'} lacks a column. {unknown('column', name, table.names)}"
        )
    return found


def _values(cells: Cells, training: Dataset, place: int) -> Array:
    column = training.schema.columns[place]
    if column.kind == "date":
        return cells.days(column.convention)
    if not column.levels:
        seen = training.schema.values(training.inputs, place)
        return numbers_like(cells, column.convention, column.unit, seen)
    codes, words = pd.factorize(cells.words())
    found = np.append(positions(words, column.levels), -1)[codes]
    return np.where(found < 0, np.nan, found)


def _faults(cells: Cells, column: Column, values: Array) -> dict[str, Array]:
    """The rows that cannot be predicted, by cause."""
    rows = np.flatnonzero(np.isnan(values))
    if not len(rows):
        return {}
    words = cells.words().to_numpy()[rows] if column.levels else np.full(len(rows), None)
    causes = pd.Series(rows).groupby(pd.Series(words, dtype=object).fillna("")).groups
    return {
        f"{column.name} has the unseen category {word!r}"
        if word
        else f"{column.name} is missing": rows[at]
        for word, at in causes.items()
    }
