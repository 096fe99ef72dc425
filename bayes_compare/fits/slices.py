"""Predictions along one input, with any others held as in a typical row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..data.schema import Column
from ..data.text import listed
from ..data.transform import log_threshold
from .bands import band
from .fitted import Fitted, is_stated
from .predictor import describe, on_log_scale
from .transformed import predictor_of

# The share of an input's range that a slice reaches beyond each end.
MARGIN = 0.12
_MOST_HELD = 12
# The most rows that a figure shows.
MAX_POINTS = 600


@dataclass(frozen=True, eq=False)
class Slice:
    """`grid` is where to draw each row of `inputs`. A category is drawn as a short flat stretch.

    lead: the first of the fits. row: the encoded inputs that it runs through.
    """

    lead: Fitted
    row: Array
    index: int
    grid: Array
    inputs: Array
    curves: dict[str, dict[str, Array]]
    # Whether it is drawn on a logarithmic axis, which is linear from zero to the least value above it.
    decades: bool = False

    @classmethod
    def along(
        cls, fits: Mapping[str, Fitted], index: int, level: float, row: Array | None = None
    ) -> "Slice":
        """Through a typical row, unless another is given."""
        lead = next(iter(fits.values()))
        data, floor = lead.data, least_inputs(lead)[lead.data.schema.places[index].start]
        column, measured = data.schema.columns[index], data.schema.values(data.inputs, index)
        margin = MARGIN * (np.ptp(measured) or 1.0)
        grid = values = np.linspace(
            max(measured.min() - margin, floor), measured.max() + margin, 160
        )
        if decades := spans_decades(lead, index):
            least = measured[measured > 0].min()
            start = (
                np.linspace(0, least, 20)[:-1] if floor == 0 else np.geomspace(floor, least, 8)[:-1]
            )
            grid = values = np.append(start, np.geomspace(least, 2 * measured.max(), 140))
        if column.levels:
            values = np.arange(len(column.levels)).repeat(3)
            grid = values + np.tile([-0.35, 0.35, np.nan], len(column.levels))
        row = typical_row(data) if row is None else row
        inputs = data.schema.with_values(row.repeat(len(values), axis=0), index, values)
        grid, inputs = (each[finite_rows(fits.values(), inputs)] for each in (grid, inputs))
        curves = {name: bands_at(fit, inputs, level) for name, fit in fits.items()}
        return cls(lead, row, index, grid, inputs, curves, decades)

    @property
    def data(self) -> Dataset:
        return self.lead.data

    @cached_property
    def shown(self) -> Array:
        """The positions of the rows to draw."""
        return spaced(len(self.data), MAX_POINTS)

    @cached_property
    def adjusted(self) -> Array:
        """The targets of those rows, had their other inputs been as on the slice. These are partial
        residuals, on the scale that the curve was fitted on."""
        data, targets = self.data, self.data.per_trial[self.shown]
        if len(data.schema.columns) == 1:
            return targets
        rows = self.row.repeat(len(targets), axis=0)
        moved = data.schema.with_values(rows, self.index, self.measured[self.shown])
        before, after = (
            predictor_of(self.lead).moments(each)["mean"]
            for each in (data.inputs[self.shown], moved)
        )
        if on_log_scale(self.lead):
            return targets * after / before
        if self.lead.parts[0].model.likelihood.link.name == "logit":
            before, after = logit(np.clip([before, after], 1e-9, 1 - 1e-9))
            return expit(logit(targets) + after - before)
        return targets + after - before

    @property
    def column(self) -> Column:
        return self.data.schema.columns[self.index]

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def measured(self) -> Array:
        return self.data.schema.values(self.data.inputs, self.index)

    @property
    def held(self) -> str:
        return held_values(self.data, [self.index])


def least_inputs(fit: Fitted) -> Array:
    """How low it makes sense to take each encoded input. One that spans decades or is in an equation,
    and that is never negative in the rows, stays above zero: a pole may lie below it."""
    data, low = fit.data, fit.data.inputs.min(axis=0)
    decades = np.array([log_threshold(each) > 0 for each in data.inputs.T], bool)
    return np.where((low >= 0) & (decades | is_stated(fit)), low / 2, -np.inf)


def spans_decades(fit: Fitted, index: int) -> bool:
    """Whether an input is best shown on a logarithmic scale."""
    schema = fit.data.schema
    is_number = schema.columns[index].kind == "number"
    return is_number and bool(log_threshold(schema.values(fit.data.inputs, index)))


def finite_rows(fits: Iterable[Fitted], inputs: Array) -> Array:
    """Whether every fit has a prediction at each row. An equation can be undefined at some."""
    stated = [fit for fit in fits if is_stated(fit)]
    finite = [np.isfinite(predictor_of(fit).moments(inputs)["total_sd"]) for fit in stated]
    return np.all([np.ones(len(inputs), bool), *finite], axis=0)


def typical_row(data: Dataset) -> Array:
    """The real row nearest the medians, which themselves may be far from every row."""
    offsets = (data.inputs - np.median(data.inputs, axis=0)) / np.maximum(
        data.inputs.std(axis=0), 1e-300
    )
    return data.inputs[[np.argmin((offsets**2).sum(axis=1))]]


def through_typical_row(data: Dataset, column: int, values: Array) -> Array:
    return data.schema.with_values(typical_row(data).repeat(len(values), axis=0), column, values)


def held_values(data: Dataset, varied: Iterable[int]) -> str:
    """The typical row's other inputs, as in "age is 40 and site is north". Empty if there are none."""
    others, row = sorted(set(range(len(data.schema.columns))) - set(varied)), typical_row(data)
    told = [data.where(n, data.schema.values(row, n)[0]) for n in others[:_MOST_HELD]]
    if len(others) > _MOST_HELD:
        told.append(f"{len(others) - _MOST_HELD} more are as in that row")
    return listed(told) if told else ""


def bands_at(fit: Fitted, inputs: Array, level: float) -> dict[str, Array]:
    """The mean, the sds and the two bands that a figure draws."""
    return predictor_of(fit).as_shown(
        inputs, lambda each: describe(each, level) | band(each, level)
    )
