"""The rows that a method is fitted to, in the user's units and in the scaled units it works in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .schema import Schema

# With fewer rows the posterior mean of the noise variance does not exist.
MIN_ROWS = 4

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scaling:
    """working = (user's value − shift) / scale, for each input and for the target."""

    input_shift: Array
    input_scale: Array
    target_shift: float
    target_scale: float

    def inputs(self, inputs: Array) -> Array:
        scaled = inputs - self.input_shift
        scaled /= self.input_scale
        return scaled


@dataclass(frozen=True, eq=False)
class Dataset:
    """`inputs` (rows, columns) and `target` (rows,) are in the user's units; `x`, `y` are scaled.

    `rows` holds each row's zero-based position among the `table_rows` of the user's table. The
    scaling is computed from these rows alone, so a subset knows nothing of the rows it leaves out.
    """

    schema: Schema
    inputs: Array
    target: Array
    rows: Array
    table_rows: int
    scaled: bool = True
    notes: tuple[str, ...] = ()
    # Each row's known measurement error.
    target_sd: Array | None = None

    def __post_init__(self) -> None:
        # One memory order, so that sums round alike for a subset, a copy or a saved file.
        object.__setattr__(self, "inputs", np.asfortranarray(self.inputs))

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def scaling(self) -> Scaling:
        if not self.scaled:
            columns = self.inputs.shape[1]
            return Scaling(np.zeros(columns), np.ones(columns), 0.0, 1.0)
        means, sds = np.array([_mean_and_sd(each) for each in self.inputs.T]).T
        return Scaling(means, sds, float(self.target.mean()), float(self.target.std()))

    def with_scaling(self, scaling: Scaling) -> "Dataset":
        """The same rows under a given scaling, such as a saved fit's. A subset computes its own."""
        data = replace(self)
        # Into the property's cache and not a field, so that `replace` does not pass it on.
        vars(data)["scaling"] = scaling
        return data

    @cached_property
    def x(self) -> Array:
        return self.scaling.inputs(self.inputs)

    @cached_property
    def y(self) -> Array:
        return (self.target - self.scaling.target_shift) / self.scaling.target_scale

    def remembered(self, key: object, make: Callable[[], T]) -> T:
        """`make()`, unless `key` was also the last one asked for. The search for a model, the checks
        and every method all want the same decomposition of these rows."""
        if self._latest.get("key") != key:
            self._latest.update(key=key, value=make())
        return self._latest["value"]

    @cached_property
    def _latest(self) -> dict[str, Any]:
        return {}

    def subset(self, chosen: Array) -> "Dataset":
        known = None if self.target_sd is None else self.target_sd[chosen]
        return replace(
            self,
            inputs=self.inputs[chosen],
            target=self.target[chosen],
            rows=self.rows[chosen],
            target_sd=known,
        )

    @property
    def input_sd(self) -> Array | None:
        """Of each encoded input, in scaled units, if any is known."""
        sds = np.array([column.sd for column in self.schema.columns for _ in column.names])
        return sds / self.scaling.input_scale if sds.any() else None

    def require_fittable(self) -> None:
        if len(self) < MIN_ROWS:
            raise InputError(
                f"Too few rows: {len(self)} usable, and an error bar needs at least {MIN_ROWS}. "
                f"{' '.join(self.notes)}".strip()
            )
        if np.ptp(self.target) == 0:
            raise InputError(
                f"The target {self.schema.target!r} is constant ({self.target[0]:g}), "
                "so there is nothing to predict."
            )
        if np.ptp(self.target) < 1e-100:
            raise InputError(
                f"The target {self.schema.target!r} varies by under 1e-100. Use a smaller unit."
            )


def _mean_and_sd(column: Array) -> tuple[float, float]:
    """A constant column, which a fold can leave, gets an sd of one."""
    # From the first value, so that rounding gives a constant column no spread.
    apart = column - column[0]
    offset = apart.sum() / len(column)
    apart -= offset
    sd = np.sqrt(np.einsum("i,i", apart, apart) / len(column))
    return column[0] + offset, sd if sd > 1e-150 else 1.0
