"""Which columns a fit uses, and how each becomes numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .reading.dates import moment


@dataclass(frozen=True)
class Column:
    """Each cell has one value: a `number`, a `date` in days since 1970, or the position of a
    `category` among `levels`. The model sees a category as an indicator for each level but the
    first. `convention` is the decimal mark or the order of dates that the training rows had.
    `sd` is the error with which the user says that it was measured: the root mean square, if `sd_column`
    gave one for each row. `unit` is what its cells had."""

    name: str
    kind: str = "number"
    levels: tuple[str, ...] = ()
    convention: str = ""
    sd: float = 0.0
    unit: str = ""
    sd_column: str = ""

    @property
    def names(self) -> list[str]:
        """Of its encoded inputs."""
        return [f"{self.name}={level}" for level in self.levels[1:]] or [self.name]

    @property
    def description(self) -> str:
        kind = f"{len(self.levels)} categories" if self.levels else self.kind
        return self.name if self.kind == "number" else f"{self.name} ({kind})"

    def encode(self, values: Array) -> Array:
        return values[:, None] == np.arange(1, len(self.levels)) if self.levels else values[:, None]

    def decode(self, value: float) -> Any:
        """As the user knows it."""
        if self.levels:
            return self.levels[round(value)]
        return moment(value) if self.kind == "date" else value

    def exactly(self, value: float) -> str:
        """As it would be typed."""
        if self.kind == "number":
            return f"{value + 0.0:.15g}"
        return str(self.decode(value)).removesuffix(" 00:00:00" * (self.kind == "date"))

    def span(self, low: float, high: float, spread: float = 0.0) -> str:
        """A range of values, in words. It has the digits to tell apart a thousandth of the column's
        `spread`, or else of this range."""
        ends = [self.decode(low), self.decode(high)]
        if self.kind == "number":
            size = max(abs(low), abs(high))
            digits = np.log10(max(size / (spread or abs(high - low) or np.inf), 1)) + 4
            digits = np.clip(max(digits, np.log10(max(size, 1)) + 1), 6, 15)
            ends = [f"{end:.{int(digits)}g}" for end in ends]
        elif self.kind == "date":
            ends = [
                str(end.date()) if high - low > 5 else str(end).removesuffix(" 00:00:00")
                for end in ends
            ]
        return f"{self.name} is {' to '.join(dict.fromkeys(ends))}"


@dataclass(frozen=True)
class Schema:
    """`given` lists all the columns of the training table, for matching new rows by position, and
    `named` says whether the user had named them. `target_sd` names a column of each row's known error.
    `missing` holds the user's own codes for a missing value. `percentages` says whether a workbook's
    cell was read as it is `shown`, 12, or as it is `stored`, 0.12. `trials` and `weights` name those
    columns, and `typical_weight` is the harmonic mean of the second."""

    columns: tuple[Column, ...]
    target: str
    given: tuple[str, ...] = ()
    named: bool = True
    target_convention: str = ""
    target_sd: str = ""
    target_unit: str = ""
    missing: tuple[str, ...] = ()
    percentages: str = "shown"
    trials: str = ""
    weights: str = ""
    typical_weight: float = 1.0

    @cached_property
    def names(self) -> list[str]:
        """One name for each column of the encoded inputs."""
        return [name for column in self.columns for name in column.names]

    @cached_property
    def places(self) -> list[slice]:
        """Where each column lies among the encoded inputs."""
        ends = np.cumsum([len(column.names) for column in self.columns])
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def require_inputs(self, work: str) -> None:
        """Raise InputError if the model has none."""
        if not self.columns:
            raise InputError(
                f"This model has no input, so there is nothing to {work}. Its mean is in coefficients()."
            )

    def encode(self, values: Sequence[Array], rows: int | None = None) -> Array:
        """(rows, encoded inputs), from the values of each column. With no columns, give the `rows`."""
        inputs = np.empty((len(values[0]) if rows is None else rows, len(self.names)), order="F")
        for column, place, each in zip(self.columns, self.places, values, strict=True):
            inputs[:, place] = column.encode(each)
        return inputs

    def values(self, inputs: Array, column: int) -> Array:
        """One column's values, back from the encoded inputs."""
        own, levels = inputs[:, self.places[column]], self.columns[column].levels
        return own @ np.arange(1, len(levels)) if levels else own[:, 0]

    def with_values(self, inputs: Array, column: int, values: Array) -> Array:
        changed = inputs.copy()
        changed[:, self.places[column]] = self.columns[column].encode(values)
        return changed
