"""Find a narrow peak or dip that a curve has missed: a run of neighbouring rows that lie far out together."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array

# In robust sds. Independent noise puts three neighbours so far out on one side once in 10⁹ rows.
FAR = 3.3
_FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class Run:
    """order: the rows by their input. start, stop: the places in it of the rows on each side of the run."""

    order: Array
    start: int
    stop: int
    centre: float
    half_width: float


def far_run(x: Array, residuals: Array) -> Run | None:
    """About the three neighbours along x that are all furthest out on one side, if they are far out. It
    ends where the residuals are down to half their height. Rows with the same x count as one."""
    values, codes = np.unique(x, return_inverse=True)
    if len(values) < _FEWEST_ROWS:
        return None
    apart = np.bincount(codes, residuals - np.median(residuals)) / np.sqrt(np.bincount(codes))
    threes = np.lib.stride_tricks.sliding_window_view(apart, 3)
    heights = np.maximum(threes.min(axis=1), -threes.max(axis=1))
    middle = int(np.argmax(heights)) + 1
    if not heights[middle - 1] > FAR * 1.48 * np.median(np.abs(apart)) > 0:
        return None
    low = np.flatnonzero(apart / apart[middle] < 0.5)
    first, last = low[low < middle].max(initial=0), low[low > middle].min(initial=len(values) - 1)
    order = np.argsort(x, kind="stable")
    start, stop = codes[order].searchsorted([first, last])
    return Run(
        order, int(start), int(stop), float(values[middle]), float(values[last] - values[first]) / 2
    )
