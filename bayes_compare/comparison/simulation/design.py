"""The rows at which targets are simulated, and those rows as the user would hand them over."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ...arrays import Array
from ...data.dataset import MIN_ROWS, Dataset
from ...data.grouping import Grouping, labels_in
from ...data.labels import Label
from ...data.new_rows import NewRows, aligned
from ...data.reading.cells import Cells
from ...data.structure import ROW_ORDER, SAME_INPUTS, Structure
from ...data.table import Table, matching
from ...errors import InputError
from ...fits.fit import Fit
from ...fits.transformed import predictor_of


def planned_rows(table: Table, fit: Fit) -> Dataset:
    """The rows of a table that is yet to be measured, on the fit's scales. The targets are its means."""
    data, new = fit.data, NewRows.read(table, fit.data)
    if not new.usable.all():
        raise InputError(" ".join(["Every row of a design must be complete.", *new.notes]))
    if len(new.inputs) < MIN_ROWS:
        raise InputError(
            f"A design needs at least {MIN_ROWS} rows. It is the whole experiment, so to add rows to "
            "those that you have, list those too."
        )
    table, own = aligned(table, data.schema), new.particulars
    rows = Dataset(
        data.schema,
        new.inputs,
        predictor_of(fit).moments(new.inputs)["mean"],
        np.arange(len(table)),
        len(table),
        data.scaled,
        target_sd=_or_typical(new.target_sd, data.target_sd, len(table)),
        transform=data.transform,
        structure=data.structure and _structure(data.structure, table, new.inputs),
        trials=_or_typical(own.trials, data.trials, len(table)),
        weights=own.weights,
        input_ratios=own.input_ratios,
    )
    return rows.with_scaling(data.scaling)


def _or_typical(given: Array | None, seen: Array | None, rows: int) -> Array | None:
    if seen is None:
        return None
    typical = np.quantile(seen, 0.5, method="lower")
    return np.full(rows, typical) if given is None else np.nan_to_num(given, nan=typical)


def _structure(like: Structure, table: Table, inputs: Array) -> Structure:
    """The same groupings and time, read from another table. All its groups are new."""
    groupings = tuple(
        replace(_grouping(each, table, inputs), anonymous=each.anonymous) for each in like.groupings
    )
    for outer, inner in pairwise(groupings[: like.nested]):
        if not outer.contains(inner):
            raise InputError(f"In the design, each {inner.name} must lie within one {outer.name}.")
    found = replace(like, groupings=groupings)
    if not like.time:
        return found
    times = replace(like, anonymous_time=False).times_in(table)
    if times is None and like.time == ROW_ORDER:
        times = np.arange(len(table), dtype=float)
    if times is None or np.isnan(times).any():
        raise InputError(f"The rows are a series, so each row of a design needs its {like.time}.")
    return replace(found, times=times)


def _grouping(like: Grouping, table: Table, inputs: Array) -> Grouping:
    without_column = {
        SAME_INPUTS: np.unique(inputs, axis=0, return_inverse=True)[1].ravel(),
        ROW_ORDER: np.arange(len(table)),
    }
    labels = {}
    for name in like.columns:
        if found := matching(name, table.names):
            labels[name] = labels_in(Cells(table, found))
        elif name in without_column:
            labels[name] = pd.Series(without_column[name])
        if name not in labels or labels[name].isna().any():
            raise InputError(f"The rows are in groups, so each row of a design needs its {name}.")
    grouping = Grouping.of(labels)
    grouping.require_groups(single_rows=True)
    return grouping


def as_given(rows: Dataset, stated: Structure | None) -> Dataset:
    """Without the groups and the series that were found for the user, so that each fit must find its own.
    Those that came from a column which the model leaves out are put back as such a column.

    stated: what the user gave of the rows' structure, or None if they gave it all.
    """
    found, rows = rows.structure, replace(rows, notes=(), labels=())
    if found is None or stated is None:
        return rows
    by_columns = {each.columns: each for each in found.groupings}
    own = replace(
        stated,
        groupings=tuple(by_columns[each.columns] for each in stated.groupings),
        times=found.times if stated.time else None,
    )
    labels = [
        _label(each.columns[-1], "category", each.codes, rows)
        for each in found.groupings
        if each.anonymous and each.name != SAME_INPUTS
    ]
    if found.anonymous_time and found.times is not None:
        labels.append(_label(found.time, "date" if found.dated else "number", found.times, rows))
    return replace(rows, structure=own if own.groupings or own.time else None, labels=tuple(labels))


def _label(name: str, kind: str, values: Array, rows: Dataset) -> Label:
    by_table_row = np.full(rows.table_rows, np.nan)
    by_table_row[rows.rows] = values
    return Label(name, kind, by_table_row)
