"""Rows as another library's model is given them: in the user's units, and never scaled."""

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.grouping import UNLABELLED
from ..data.reading.dates import moment


def numbers(data: Dataset) -> pd.DataFrame:
    """With an indicator for each level of a category but the first, and dates in days since 1970."""
    return pd.DataFrame(data.inputs, columns=data.schema.names, copy=True)


def columns(train: Dataset, new: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As in the user's table, with any column of groups or times. The groups of both sets of rows are the
    levels of one category, so that a model can have an effect for a group that it has no rows of."""
    x, at = _columns(train), _columns(new)
    for n, own in enumerate(train.structure.groupings if train.structure else ()):
        if own.name in x:
            continue
        # New rows that name no group are of one that is new.
        named = new.structure.groupings[n].codes if new.structure else np.full(len(new), UNLABELLED)
        labels = pd.Categorical(
            [
                own.levels[each] if each >= 0 else f"new group {-each}"
                for each in (*own.codes, *named)
            ]
        )
        x[own.name], at[own.name] = labels[: len(x)], labels[len(x) :]
    return x, at


def _columns(data: Dataset) -> pd.DataFrame:
    schema, table = data.schema, pd.DataFrame(index=range(len(data)))
    for n, column in enumerate(schema.columns):
        values = schema.values(data.inputs, n)
        if column.levels:
            table[column.name] = pd.Categorical.from_codes(values.astype(int), column.levels)
        else:
            table[column.name] = list(map(moment, values)) if column.kind == "date" else values
    own = data.structure
    if own and own.times is not None and own.time not in table:
        table[own.time] = list(map(moment, own.times)) if own.dated else own.times
    return table


def target(data: Dataset) -> pd.Series:
    return pd.Series(data.target, name=data.schema.target, copy=True)
