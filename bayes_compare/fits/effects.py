"""Average effects: what a change in one input does to the curve, on average over the table's rows.

They are in the target's own units for any curve, and so can be read where there are no coefficients.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Array, spaced
from .combinations import as_quoted, combination, estimable
from .fitted import Fitted, is_stated
from .quantities import difference_steps, differences, summary_table

# A longer table is stood in for by so many rows, spread evenly along the input.
_MOST_ROWS, _MOST_ROWS_OF_PROCESS = 1000, 300
_DRAWS, _DRAWS_OF_PROCESS = 4000, 2000
# With so few values of an input, the rows tell a free curve's rise between them, and not its slope at them.
_FEW_VALUES = 6
# So many levels are compared with the first at a time, which bounds the rows that are drawn together.
_LEVELS_AT_ONCE = 2


def effect_table(asked: Fitted, level: float, columns: Sequence[int] | None = None) -> pd.DataFrame:
    """What `Fit.effects` returns, for the inputs at these positions or for all."""
    fit, schema = as_quoted(asked), asked.data.schema
    schema.require_inputs("have an effect")
    places = range(len(schema.columns)) if columns is None else columns
    sums = [each for place in places for each in _sums(fit, place)]
    draws = _DRAWS_OF_PROCESS if fit.parts[0].model.mean.nonparametric else _DRAWS
    values = np.hstack([combination(fit, *each, level, draws) for each in sums])
    names = [name for place in places for name in schema.columns[place].names]
    known = np.concatenate([estimable(fit, *each) for each in sums])
    return summary_table(values, pd.Index(names, name="input"), known)


def _sums(fit: Fitted, place: int) -> list[tuple[Array, Array]]:
    """Inputs, and the matrix that takes the curve there to one input's effects."""
    data, levels = fit.data, fit.data.schema.columns[place].levels
    seen = data.schema.values(data.inputs, place)
    most = _MOST_ROWS_OF_PROCESS if fit.parts[0].model.mean.nonparametric else _MOST_ROWS
    rows = data.inputs[np.argsort(seen, kind="stable")[spaced(len(data), most)]]
    if levels:
        return [
            _against_first(fit, rows, place, [0, *range(len(levels))[start:][:_LEVELS_AT_ONCE]])
            for start in range(1, len(levels), _LEVELS_AT_ONCE)
        ]
    rows, counts = np.unique(rows, axis=0, return_counts=True)
    column, values = data.schema.places[place].start, np.unique(seen)
    if 1 < len(values) <= (2 if is_stated(fit) else _FEW_VALUES):
        inputs, matrix = _between_neighbours(rows, column, values)
    else:
        inputs, matrix = differences(rows, column, *difference_steps(fit, rows, column))
    return [(inputs, (counts / counts.sum() @ matrix)[None])]


def _between_neighbours(rows: Array, column: int, values: Array) -> tuple[Array, Array]:
    """As `differences`, for the slope from the next value below each row's to the next above."""
    places = values.searchsorted(rows[:, column])
    above, below = rows.copy(), rows.copy()
    above[:, column] = values[np.minimum(places + 1, len(values) - 1)]
    below[:, column] = values[np.maximum(places - 1, 0)]
    weights = np.diag(1 / (above - below)[:, column])
    return np.vstack([above, below]), np.hstack([weights, -weights])


def _against_first(
    fit: Fitted, rows: Array, place: int, values: Sequence[float]
) -> tuple[Array, Array]:
    """For the mean change when every row's input goes from the first of these values to each other."""
    schema = fit.data.schema
    rows = schema.with_values(rows, place, np.full(len(rows), values[0]))
    rows, counts = np.unique(rows, axis=0, return_counts=True)
    inputs = [schema.with_values(rows, place, np.full(len(rows), each)) for each in values]
    unit = np.eye(len(values))
    return np.vstack(inputs), np.kron(unit[1:] - unit[0], counts / counts.sum())
