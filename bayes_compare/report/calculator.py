"""Predictions as numbers: each method's prediction at inputs that the reader sets.

Every number is computed here, as `predict` computes it, over a grid of round values. The page's script
only chooses among them, so it can neither interpolate nor disagree.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..arrays import Array, spaced
from ..comparison.tables import between_groups
from ..data.text import fixed, percent, rounded_by
from ..fits.predictor import describe
from ..fits.slices import MARGIN, held_values, least_inputs, spans_decades, typical_row
from ..fits.transformed import predictor_of
from .blocks import Block, Calculator, Choice, Code, Table, Text
from .view import View, holding

# The grid's points: at least, at most, and along one input.
_FEWEST, _MOST, _MOST_VALUES = 200, 1500, 250
# The numbers that all its predictions may take between them.
_WORK = 8e6
_TABLE_ROWS = 11
# In days: a second, a minute, ten minutes, an hour, six hours, and whole days.
_TIME_STEPS = np.array([1 / 86_400, 1 / 1440, 1 / 144, 1 / 24, 1 / 4, 1])


def calculator(view: View) -> Iterator[Block]:
    if not view.record.data.schema.columns:
        return

    data, level, grids = view.record.data, percent(view.level), _grids(view)
    names = ["mean", "lower", "upper", "noise_sd", *between_groups(view.record), "function_sd"]
    header = [f"{level} {each}" if each in ("lower", "upper") else each for each in names]
    header = ["method", *(each.replace("_", " ") for each in header)]
    caption = (
        f"A new measurement of {view.target} should lie between the lower and the upper end, "
        f"{level} of the time." + " That is for a new group." * ("group_sd" in names)
    )
    typical, choices = typical_row(data), []
    for column, values in grids.items():
        seen, own = data.schema.values(data.inputs, column), data.schema.columns[column]
        choices.append(
            Choice(
                own.name,
                [own.exactly(each) for each in values],
                int(np.abs(values - data.schema.values(typical, column)).argmin()),
                [bool(each < seen.min() or each > seen.max()) for each in values],
            )
        )
    main = view.analysis.main_inputs[0]
    values = _values(view, main, _TABLE_ROWS)[:30]
    listing = [
        [data.schema.columns[main].exactly(value), *row]
        for value, rows in zip(values, _answers(view, {main: values}, names), strict=True)
        for row in rows
    ]
    yield Calculator(
        choices,
        _answers(view, grids, names),
        header,
        caption + holding(held_values(data, grids)),
        Table(
            [data.schema.columns[main].name, *header],
            listing,
            caption + holding(held_values(data, [main])),
            headings=2,
        ),
    )
    yield Text(
        "For any other inputs, put them in a table with the same column names, and use predict:"
    )
    python = view.record.settings.command.startswith("bc.")
    yield Code(
        f'result.fits["{next(iter(view.analysis.best_first))}"].predict(new_rows)'
        if python
        else "bayes-compare predict . new-rows.csv  # in this report's folder"
    )


def _grids(view: View) -> dict[int, Array]:
    """The values on offer for each input, in the table's order. With many inputs, only those that
    matter most can be set."""
    fits, columns = view.record.fits.values(), view.record.data.schema.columns
    work = sum(part.posterior.width(part.model) for fit in fits for part in fit.parts)
    room = float(np.clip(_WORK / work, _FEWEST, _MOST))
    numeric: list[int] = []
    grids: dict[int, Array] = {}
    for column in view.analysis.main_inputs:
        count = len(columns[column].levels)
        if (grids or numeric) and room < (count or 3) * 3 ** len(numeric):
            continue
        if count:
            grids[column], room = np.arange(count), room / count
        else:
            numeric.append(column)
    for left, column in zip(range(len(numeric), 0, -1), reversed(numeric), strict=True):
        grids[column] = _values(view, column, int(min(max(room ** (1 / left), 3), _MOST_VALUES)))
        room /= len(grids[column])
    return dict(sorted(grids.items()))


def _values(view: View, index: int, most: int) -> Array:
    """At most so many round values over an input's range; a fine grid reaches a little beyond it."""
    data, lead = view.record.data, next(iter(view.record.fits.values()))
    column, seen = data.schema.columns[index], np.unique(data.schema.values(data.inputs, index))
    if column.levels:
        return np.arange(len(column.levels))
    if len(seen) <= 2 or len(seen) <= most < 20:
        return seen
    margin = np.ptp(seen) * (MARGIN if most >= 20 else 0.03)
    floor = least_inputs(lead)[data.schema.places[index].start]
    low, high = max(seen[0] - margin, floor), seen[-1] + margin
    if spans_decades(lead, index):
        grid = np.geomspace(seen[seen > 0][0], high, most - 1)
        return np.unique([*seen[:1][seen[:1] == 0], *(float(f"{each:.2g}") for each in grid)])
    least = (high - low) / (most - 1)
    if column.kind == "date":
        step = np.ceil(least) if least > 1 else _TIME_STEPS[_TIME_STEPS.searchsorted(least)]
        return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    found = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    ticks = np.array([float(f"{each:.14g}") for each in np.round(found, 3 - int(np.log10(least)))])
    inside = ticks[(ticks >= low) & (ticks <= high)][:most]
    return inside if len(inside) >= 3 else seen[spaced(len(seen), most)]


def _answers(view: View, grids: dict[int, Array], names: list[str]) -> list[list[list[str]]]:
    """By point, with the last input changing fastest: a row of cells for each method."""
    data, points = view.record.data, np.array(list(product(*grids.values())))
    inputs, by_method = typical_row(data).repeat(len(points), axis=0), []
    for column, values in zip(grids, points.T, strict=True):
        inputs = data.schema.with_values(inputs, column, values)
    for method, fit in view.analysis.best_first.items():
        found = predictor_of(fit).as_shown(inputs, lambda each: describe(each, view.level))
        label = method + " (not trusted)" * (not fit.trusted)
        errors = np.maximum(found["function_sd"], found["total_sd"] / 100)
        # The ends of an interval for a count are whole numbers.
        counted = fit.parts[0].model.likelihood.discrete and data.trials is None
        cells = [
            [fixed(each, 0) for each in found[name]]
            if counted and name in ("lower", "upper")
            else list(map(rounded_by, found[name], errors))
            for name in names
        ]
        by_method.append([[label, *row] for row in zip(*cells, strict=True)])
    return [list(rows) for rows in zip(*by_method, strict=True)]
