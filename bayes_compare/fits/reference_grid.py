"""The inputs over which a marginal mean averages the curve (Searle, Speed and Milliken 1980).

Every combination of the other factors' levels has the same weight, and a numeric input is held at its
mean. One with only two values counts as a factor.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.schema import Column
from ..data.table import matching
from ..data.text import listed
from ..errors import InputError, unknown
from .transect import value_of

# A numeric input stands for a factor if it has no more values than this.
_MOST_VALUES = 20
_MOST_CELLS = 4000


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    """columns: any that the means are given by, and last the factor.
    levels: the values of each of those. There is a mean for every combination, the last changing fastest.
    matrix: (means, rows of `inputs`), each mean's weights.
    where: in words, what became of the other inputs.
    """

    columns: list[Column]
    levels: list[Array]
    inputs: Array
    matrix: Array
    where: str

    @classmethod
    def of(
        cls, data: Dataset, factor: str, by: Sequence[str], at: Mapping[str, Any]
    ) -> "ReferenceGrid":
        schema = data.schema
        shown = [place_of(data, each) for each in (*by, factor)]
        held = {place_of(data, name): value for name, value in at.items()}
        if len({*shown, *held}) < len(shown) + len(held):
            raise InputError("Name each input only once, as the factor, in by or in at.")
        values = {n: _levels(data, n) for n in shown}
        for n in sorted(set(range(len(schema.columns))) - set(shown)):
            values[n] = np.array([value_of(data, n, held[n])]) if n in held else _typical(data, n)
        if (cells := prod(map(len, values.values()))) > _MOST_CELLS:
            raise InputError(
                f"The factors' levels have {cells:,} combinations, and the limit is {_MOST_CELLS:,}. "
                "Hold some of them with --at (at=), or use effects, which averages over the rows."
            )
        table = np.array(list(product(*values.values())))[:, np.argsort(list(values))]
        means = prod(len(values[n]) for n in shown)
        return cls(
            [schema.columns[n] for n in shown],
            [values[n] for n in shown],
            schema.encode(list(table.T)),
            np.kron(np.eye(means), np.full(cells // means, means / cells)),
            _where(data, {n: each for n, each in values.items() if n not in shown}),
        )


def place_of(data: Dataset, name: str) -> int:
    """The position of the input with this name."""
    data.schema.require_inputs("compare")
    names = [each.name for each in data.schema.columns]
    if (found := matching(name, names)) is None:
        raise unknown("input", name, names)
    return names.index(found)


def _levels(data: Dataset, place: int) -> Array:
    column = data.schema.columns[place]
    if column.levels:
        return np.arange(len(column.levels), dtype=float)
    values = np.unique(data.schema.values(data.inputs, place))
    if len(values) > _MOST_VALUES:
        raise InputError(
            f"{column.name} has {len(values):,} different values, so it is no factor. For its average "
            "slope, use effects. For the curve at chosen values, use predict."
        )
    return values


def _typical(data: Dataset, place: int) -> Array:
    seen = data.schema.values(data.inputs, place)
    is_factor = data.schema.columns[place].levels or len(np.unique(seen)) == 2
    return _levels(data, place) if is_factor else np.array([seen.mean()])


def _where(data: Dataset, others: Mapping[int, Array]) -> str:
    averaged = [data.schema.columns[n].name for n, each in others.items() if len(each) > 1]
    held = [data.where(n, each[0]) for n, each in others.items() if len(each) == 1]
    clauses = []
    if averaged:
        clauses.append(f"averaged over the levels of {listed(averaged)}")
    if held:
        clauses.append(f"where {listed(held)}")
    return ", ".join(clauses)
