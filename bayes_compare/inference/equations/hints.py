"""What the rows say of an equation's parameters before it is solved: a period, or the place of a peak.

Random draws seldom hit either, since each must be all but right before the fit improves at all.
"""

import re
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...models.linalg import column_space
from ..peaks import far_run
from ..periodogram import frequencies_for, periodogram
from .squares import Squares

_PERIODIC = re.compile(r"\b(sin|cos|tan)\s*\(")
_MOST_ROWS, _MOST_INPUTS, _PEAKS = 3000, 3, 2
_NEIGHBOURS = 60


@dataclass(frozen=True, eq=False)
class Feature:
    """The rows around it, and values that a parameter for its place or its width might have."""

    rows: Array
    values: Array


def about_periods(squares: Squares) -> Array:
    """For an equation with a sine in it: each of the periodogram's highest peaks, as a frequency and as a
    period, in cycles and in radians."""
    if not _PERIODIC.search(squares.curve.text):
        return np.empty(0)
    found = []
    for column in squares.features.T[are_numeric(squares.features)][:_MOST_INPUTS]:
        rows = np.argsort(column, kind="stable")[:_MOST_ROWS]
        times, target = column[rows], squares.target[rows]
        if len(np.unique(times)) < 5:
            continue
        line = column_space(np.vander(times - times.mean(), 2))
        frequencies = frequencies_for(times)
        power = np.pad(periodogram(times, target - line @ (target @ line), frequencies), 1)
        peaks = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
        found += list(frequencies[peaks[np.argsort(-power[1:-1][peaks])[:_PEAKS]]])
    frequencies = np.outer(found, [1, 2 * np.pi]).ravel()
    return np.concatenate([frequencies, 1 / frequencies])


def missed_feature(squares: Squares, parameters: Array) -> Feature | None:
    """A peak or a dip in the residuals, along the only input."""
    columns = squares.features.T[are_numeric(squares.features)]
    residuals = squares.residuals(parameters)[: len(squares.target)]
    if len(columns) != 1 or not (run := far_run(columns[0], residuals)):
        return None
    reach = max(_NEIGHBOURS // 4, run.stop - run.start)
    places = np.linspace(run.start - reach, run.stop + reach, _NEIGHBOURS).astype(int)
    width = run.half_width
    values = np.array([run.centre, run.centre, width, width, 1 / width, width**-2])
    return Feature(run.order[places.clip(0, len(residuals) - 1)], values)


def roughness(squares: Squares, parameters: Array) -> float:
    """ln of how fast the curve changes beside the rows, to two digits. An alias matches the true curve at
    the rows, and is far rougher."""
    features, function = squares.features, squares.curve.function
    moved = features + are_numeric(features) * 1e-7 * np.ptp(features, axis=0)
    with np.errstate(all="ignore"):
        change = function.value(np, parameters, moved) - function.value(np, parameters, features)
        found = np.log(np.mean(change**2) + 1e-300) / 2
    return round(float(found), 2) if np.isfinite(found) else np.inf


def are_numeric(features: Array) -> Array:
    """Which columns are not indicators."""
    return ((features != 0) & (features != 1)).any(axis=0)
