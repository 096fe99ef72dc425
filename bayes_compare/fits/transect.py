"""Rows that vary one numeric input, while the user holds the others at stated values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.new_rows import complete_inputs
from ..data.schema import Column, Schema
from ..data.table import matching
from ..data.text import listed
from ..errors import InputError, unknown


def numeric_input(schema: Schema, name: str | None) -> int:
    """The position of the column with this name, or without one, of the only numeric column."""
    schema.require_inputs("move along")
    numeric = {each.name: n for n, each in enumerate(schema.columns) if not each.levels}
    if name is None and len(numeric) == 1:
        return next(iter(numeric.values()))
    if not numeric:
        raise InputError("That needs a numeric input, and every input of this fit is a category.")
    if name is None:
        first = next(iter(numeric))
        raise InputError(
            f"Say which input, of {listed(numeric)}: as in --input {first} (input={first!r})."
        )
    if (found := matching(str(name), numeric)) is None:
        raise unknown("numeric input", str(name), numeric)
    return numeric[found]


@dataclass(frozen=True, eq=False)
class Transect:
    """`held` has a value for every input, and `index` is the position of the one that varies."""

    data: Dataset
    index: int
    held: Mapping[str, Any]

    @classmethod
    def of(cls, data: Dataset, name: str | None, at: Mapping[str, Any] | None) -> "Transect":
        index = numeric_input(data.schema, name)
        example = _first_row(data)
        others, held = [each for n, each in enumerate(example) if n != index], {}
        for given, value in (at or {}).items():
            if (found := matching(str(given), others)) is None:
                raise unknown("other input", str(given), others)
            held[found] = value
        if lacking := [each for each in others if each not in held]:
            first, value = lacking[0], example[lacking[0]]
            shown = f"{value:g}" if isinstance(value, float) else repr(str(value))
            raise InputError(
                f"Say where to hold {listed(lacking)}: as in --at {first}={shown} "
                f"(at={{{first!r}: {shown}}})."
            )
        return cls(data, index, example | held)

    @property
    def column(self) -> Column:
        return self.data.schema.columns[self.index]

    @property
    def seen(self) -> Array:
        """The input's values in the training rows."""
        return self.data.schema.values(self.data.inputs, self.index)

    def value(self, given: Any) -> float:
        """A value of the input as the user types it, such as a date, as a number."""
        return value_of(self.data, self.index, given)

    def rows(self, values: Array) -> Array:
        """Encoded inputs."""
        return self.data.schema.with_values(
            self._base.repeat(len(values), axis=0), self.index, values
        )

    @cached_property
    def _base(self) -> Array:
        return complete_inputs(pd.DataFrame([self.held]), self.data)


def value_of(data: Dataset, place: int, given: Any) -> float:
    """A value of one input as the user types it, such as a date or a level, as a number."""
    row = pd.DataFrame([_first_row(data) | {data.schema.columns[place].name: given}])
    return float(data.schema.values(complete_inputs(row, data), place)[0])


def _first_row(data: Dataset) -> dict[str, Any]:
    schema = data.schema
    return {
        each.name: each.decode(schema.values(data.inputs[:1], n)[0])
        for n, each in enumerate(schema.columns)
    }
