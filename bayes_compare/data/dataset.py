"""The rows that a method is fitted to, in the user's units and in the scaled units it works in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..arrays import Array, generator, spaced
from ..errors import InputError
from .labels import Label
from .particulars import Particulars
from .schema import Schema
from .structure import Structure
from .text import counted, listed
from .transform import Transform

# With fewer rows the posterior mean of the noise variance does not exist.
MIN_ROWS = 4

_BY_ROW = (
    "inputs",
    "target",
    "rows",
    "target_sd",
    "censoring",
    "trials",
    "weights",
    "input_ratios",
)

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
    With a `transform`, a model is fitted to `modelled`, and `scaling`, `x` and `y` are that one's.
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
    transform: Transform | None = None
    structure: Structure | None = None
    # −1 where the true target is below `target`, 1 where it is above, and 0 where it was measured.
    censoring: Array | None = None
    # The table's other columns. They are not saved.
    labels: tuple[Label, ...] = ()
    # As in `Particulars`.
    trials: Array | None = None
    weights: Array | None = None
    input_ratios: Array | None = None

    def __post_init__(self) -> None:
        # One memory order, so that sums round alike for a subset, a copy or a saved file.
        object.__setattr__(self, "inputs", np.asfortranarray(self.inputs))

    def __len__(self) -> int:
        return len(self.target)

    @property
    def modelled(self) -> "Dataset":
        """The same rows on the scales that they are modelled on."""
        return self if self.transform is None else self._transformed

    @cached_property
    def _transformed(self) -> "Dataset":
        transform, target, known = self.transform, self.target, self.target_sd
        assert transform is not None
        if transform.log_target:
            # To first order, the error of a logarithm is the relative error.
            target, known = np.log(target), None if known is None else known / target
        return replace(
            self,
            schema=transform.schema(self.schema),
            inputs=transform.inputs(self.inputs),
            target=target,
            target_sd=known,
            transform=None,
        )

    @property
    def all_notes(self) -> tuple[str, ...]:
        """The `notes`, and one on any scale that the evidence chose."""
        return self.notes + (self.transform.notes(self.schema) if self.transform else ())

    @property
    def log_target(self) -> bool:
        return self.transform is not None and self.transform.log_target

    @cached_property
    def scaling(self) -> Scaling:
        if self.transform:
            return self.modelled.scaling
        if not self.scaled:
            columns = self.inputs.shape[1]
            return Scaling(np.zeros(columns), np.ones(columns), 0.0, 1.0)
        means, sds = np.array([_mean_and_sd(each) for each in self.inputs.T]).reshape(-1, 2).T
        return Scaling(means, sds, float(self.target.mean()), float(self.target.std()))

    def with_scaling(self, scaling: Scaling) -> "Dataset":
        """The same rows under a given scaling, such as a saved fit's. A subset computes its own."""
        data = replace(self)
        # Into the property's cache and not a field, so that `replace` does not pass it on.
        vars(data)["scaling"] = vars(data.modelled)["scaling"] = scaling
        return data

    @cached_property
    def x(self) -> Array:
        return self.scaling.inputs(self.modelled.inputs)

    @cached_property
    def y(self) -> Array:
        return (self.modelled.target - self.scaling.target_shift) / self.scaling.target_scale

    def remembered(self, what: str, key: object, make: Callable[[], T]) -> T:
        """`make()`, unless `key` was also the last one for which this was asked. The search for a
        model, the checks and every method all want the same decomposition of these rows."""
        if what not in self._latest or self._latest[what][0] != key:
            self._latest[what] = key, make()
        return self._latest[what][1]

    @cached_property
    def _latest(self) -> dict[str, Any]:
        return {}

    def subset(self, chosen: Array) -> "Dataset":
        by_row = {
            name: each[chosen] for name in _BY_ROW if (each := getattr(self, name)) is not None
        }
        return replace(self, **by_row, structure=self.structure and self.structure.subset(chosen))

    @property
    def particulars(self) -> Particulars:
        groups, times = (
            (self.structure.codes, self.structure.times) if self.structure else (None, None)
        )
        return Particulars(groups, times, self.trials, self.weights, self.input_ratios)

    @property
    def per_trial(self) -> Array:
        """The target, as a proportion if it has trials. A curve is drawn on this scale."""
        return self.target if self.trials is None else self.target / self.trials

    @property
    def per_trial_name(self) -> str:
        return (
            f"{self.schema.target} / {self.schema.trials}"
            if self.schema.trials
            else self.schema.target
        )

    @property
    def typical_trials(self) -> float:
        return 1.0 if self.trials is None else float(np.quantile(self.trials, 0.5, method="lower"))

    def along_first_input(self, count: int) -> Array:
        """The positions of at most so many rows that are spread evenly by their first input."""
        order = np.argsort(self.inputs[:, :1].sum(axis=1), kind="stable")
        return order[spaced(len(self), count)]

    def scaled_subset(self, chosen: Array) -> "Dataset":
        """A subset that keeps the scaling of all these rows, as a curve placed on them needs."""
        return self.subset(chosen).with_scaling(self.scaling)

    @property
    def in_order(self) -> "Dataset":
        """The rows by group and then by time, if they have either."""
        return self.scaled_subset(self.structure.order) if self.structure else self

    def clusters(self) -> Array:
        """A label from zero for each row, such that rows with different labels are about independent."""
        return self.structure.clusters() if self.structure else np.arange(len(self))

    @property
    def groups(self) -> Array | None:
        """Each row's group in the grouping that is kept whole, if the rows have one."""
        return self.structure.groups if self.structure else None

    @property
    def measured(self) -> Array:
        """Whether each target is a value, and not a limit."""
        return np.ones(len(self), bool) if self.censoring is None else self.censoring == 0

    @property
    def y_sd(self) -> Array | None:
        """Each row's known error in scaled units, if the rows have them."""
        known = self.modelled.target_sd
        return None if known is None else known / self.scaling.target_scale

    def distinct_rows(self, with_target: bool = True) -> Array:
        """The first position of each distinct row."""
        return np.sort(np.unique(self._row_keys(with_target), return_index=True)[1])

    def copied_rows(self) -> Array:
        """For each row, which of the `distinct_rows` it is the same as."""
        return pd.factorize(self._row_keys(True))[0]

    def _row_keys(self, with_target: bool) -> Array:
        """A random projection, which is equal only for equal rows."""
        direction = generator(0, "copies").standard_normal(self.x.shape[1])
        return np.einsum("ij,j->i", self.x, direction) + with_target * self.y

    @property
    def input_sd(self) -> Array | None:
        """Of each encoded input, in scaled units, if any is known."""
        sds = np.array([column.sd for column in self.schema.columns for _ in column.names])
        return sds / self.scaling.input_scale if sds.any() else None

    def where(self, column: int, low: float, high: float | None = None) -> str:
        """A value of an input, or a range of them, as in "age is 40"."""
        spread = float(np.ptp(self.schema.values(self.inputs, column)))
        return self.schema.columns[column].span(low, low if high is None else high, spread)

    def describe(self, positions: Array) -> str:
        """Some of these rows, in words that let the user find the first."""
        first, schema = self.inputs[positions[:1]], self.schema
        values = [schema.values(first, n)[0] for n in range(min(len(schema.columns), 4))]
        where = f"; {listed(self.where(n, at) for n, at in enumerate(values))}" if values else ""
        more = f", and in {counted(len(positions) - 1, 'more row')}" * (len(positions) > 1)
        return f"row {self.rows[positions[0]]} (counting from 0{where}){more}"

    def require_fittable(self) -> None:
        if len(self) < MIN_ROWS:
            raise InputError(
                f"Too few rows: {len(self)} usable, and an error bar needs at least {MIN_ROWS}. "
                f"{' '.join(self.notes)}".strip()
            )
        if (measured := int(self.measured.sum())) < MIN_ROWS:
            raise InputError(
                f"Only {measured} of these {len(self):,} values of {self.schema.target!r} are not "
                f"censored, and an error bar needs at least {MIN_ROWS}. If the rows are a fold, hold "
                "none out with --folds 0 (folds=0)."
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
