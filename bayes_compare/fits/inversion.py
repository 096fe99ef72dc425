"""Inverse prediction: the input that gives a measured response.

Its interval holds every input whose prediction interval holds that response. For a straight line this is
the exact inversion interval (Fieller 1954; Graybill and Iyer 1994), and it needs no linear approximation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, spaced
from ..errors import InputError, require_count
from ..models.distribution import CurveDistribution, Distribution
from ..models.log_prediction import LogPrediction
from .fitted import Fitted
from .quantities import COLUMNS
from .transect import Transect
from .transformed import predictor_of

# Points over the training range. Each round of refining an end divides its bracket into so many.
_GRID, _PIECES, _ROUNDS = 200, 16, 5
_NOT_CONFORMAL = "the base method's interval, since only single readings are calibrated"
_TYPICAL = "the reading is given a typical error: state its own with --target-sd (target_sd=)"


def invert(
    fit: Fitted,
    responses: Any,
    replicates: float,
    target_sd: float | None,
    along: Transect,
    level: float,
) -> pd.DataFrame:
    """What `Fit.invert` returns."""
    if replicates != np.inf:
        require_count("replicates", replicates, 1)
    try:
        values = np.atleast_1d(np.asarray(responses, float))
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.ndim != 1 or not np.isfinite(values).all():
        raise InputError(
            f"The response must be a finite number, or a list of them, not {responses!r}."
        )
    if fit.data.log_target and (values <= 0).any():
        raise InputError(f"On a log scale a response must be above zero, not {values.min():g}.")
    likelihood = fit.parts[0].model.likelihood
    if likelihood.own_scatter and 1 < replicates < np.inf:
        raise InputError(
            "The mean of several "
            f"{'counts is no count' if likelihood.discrete else 'values has another shape'}. Read "
            "each back alone, or give inf as the replicates for the input at which the curve "
            "itself has this value."
        )
    # A single trial has no interval to invert, so a proportion is one of the curve.
    replicates = np.inf if likelihood.coarse else replicates
    known = fit.data.modelled.target_sd
    if target_sd is not None and known is None:
        raise InputError("target_sd applies only to a fit that was given one.")
    if target_sd is not None and not (isinstance(target_sd, Real) and 0 <= target_sd < np.inf):
        raise InputError(f"target_sd must be one number of zero or more, not {target_sd!r}.")
    search = _Search(fit, along, replicates, target_sd, level)
    rows = [
        (y, *row)
        for y in values
        for row in search.solutions(np.log(y) if fit.data.log_target else y)
    ]
    table = pd.DataFrame(rows, columns=["response", *COLUMNS]).set_index("response")
    if (
        target_sd is None
        and known is not None
        and replicates < np.inf
        and known.max() > 1.2 * known.min()
    ):
        table["note"] = [f"{each}; {_TYPICAL}".removeprefix("; ") for each in table.note]
    if along.column.kind == "date":
        for name in ("estimate", "lower", "upper"):
            table[name] = [
                along.column.decode(each) if np.isfinite(each) else pd.NaT for each in table[name]
            ]
    return table


@dataclass(frozen=True, eq=False)
class _Search:
    """Responses are on the scale that the target was modelled on."""

    fit: Fitted
    along: Transect
    replicates: float
    target_sd: float | None
    level: float

    def at(self, values: Array) -> Distribution | CurveDistribution:
        """The distribution of the mean of the replicates."""
        if self.fit.parts[0].model.likelihood.own_scatter:
            counts = predictor_of(self.fit).prediction(self.along.rows(values))
            return counts if self.replicates == 1 else counts.without_noise()
        known = None if self.target_sd is None else np.full(len(values), self.target_sd)
        found = predictor_of(self.fit).modelled_prediction(self.along.rows(values), known)
        if self.replicates == 1:
            return found
        if self.replicates == np.inf and self.fit.data.log_target:
            normal, transform = self.fit.parts[0].model.likelihood.normal, self.fit.data.transform
            return (
                LogPrediction(found, normal, transform.smearing if transform else 0.0)
                .without_noise()
                .logs
            )
        if found.offsets is not None:
            raise InputError("Under a mixture, replicates can lie on different branches. Give one.")
        return found.averaged(self.replicates)

    @cached_property
    def grid(self) -> Array:
        """The training range, and as far again on each side, or ten times that for the user's own
        curve. Out there it stops where the curve turns back, as it seems to at a pole, since no row
        speaks for another branch."""
        seen = self.along.seen
        low, high, span = seen.min(), seen.max(), np.ptp(seen)
        beyond = (
            span
            * (10 if self.fit.parts[0].model.mean.stated else 1)
            * np.linspace(0, 1, _GRID // 2) ** 3
        )
        pieces = [np.linspace(low, high, _GRID), low - beyond, high + beyond]
        # A narrow peak lies among the rows that show it.
        pieces.append(np.unique(seen)[spaced(len(np.unique(seen)), 5 * _GRID)])
        if low >= 0 and (least := seen[seen > 0].min()) < high / 20:
            pieces += [np.geomspace(least / 1000, high, _GRID // 2), np.zeros(1)]
        grid = np.unique(np.concatenate(pieces))
        rises, (first, last) = np.diff(self.at(grid).mean), np.searchsorted(grid, [low, high])
        turns = np.flatnonzero(rises[:-1] * rises[1:] < 0) + 1
        start = turns[turns <= first].max(initial=0)
        stop = turns[turns >= last].min(initial=len(grid))
        return grid[start : stop + 1]

    @cached_property
    def on_grid(self) -> Distribution | CurveDistribution:
        return self.at(self.grid)

    def solutions(self, y: float) -> Iterator[tuple[float, float, float, float, str]]:
        grid, seen = self.grid, self.along.seen
        excess = self.on_grid.mean - y
        crossings = np.flatnonzero(np.diff(excess > 0))
        roots = [self._root(y, int(n)) for n in crossings if np.isfinite(excess[n] + excess[n + 1])]
        roots = [each for each in roots if np.isfinite(each)]
        within = [each for each in roots if seen.min() <= each <= seen.max()]
        outside = sorted(roots, key=lambda each: max(seen.min() - each, each - seen.max()))
        covered = self.on_grid.covers(np.full(len(grid), y), self.level)
        if not roots:
            yield self._no_solution(y, covered)
        found = [
            (root, self._end(y, root, covered, -1), self._end(y, root, covered, 1))
            for root in within or outside[:1]
        ]
        elsewhere = covered & (seen.min() <= grid) & (grid <= seen.max())
        for _, lower, upper in found:
            elsewhere &= (grid < lower) | (upper < grid)
        for count, (root, lower, upper) in enumerate(found, start=1):
            notes = [f"solution {count} of {len(found)}"] if len(found) > 1 else []
            if not within:
                notes.append("outside the training range")
            notes += [
                f"no {side} limit"
                for side, end in (("lower", lower), ("upper", upper))
                if np.isinf(end)
            ]
            if self.fit.conformity is not None and self.replicates != 1:
                notes.append(_NOT_CONFORMAL)
            if elsewhere.any():
                notes.append(f"it is also possible that {self._span(grid[elsewhere])}")
            yield root, self._sd(root), lower, upper, "; ".join(notes)

    def _no_solution(self, y: float, covered: Array) -> tuple[float, float, float, float, str]:
        grid, seen = self.grid, self.along.seen
        inside = (seen.min() <= grid) & (grid <= seen.max())
        searched = grid[np.isfinite(self.on_grid.mean) & ((grid >= 0) | (seen.min() < 0))]
        side = "below" if np.nanmean(self.on_grid.mean[inside]) < y else "above"
        note = f"no solution: the curve stays {side} this response where {self._span(searched)}"
        # Beyond the data a flexible curve's interval widens until it holds anything.
        gaps = np.abs(self.on_grid.mean - y)
        nearest = np.nanargmin(np.where(inside | self.fit.parts[0].model.mean.stated, gaps, np.inf))
        if not covered[nearest]:
            return np.nan, np.nan, np.nan, np.nan, note
        lower, upper = (self._end(y, grid[nearest], covered, sign) for sign in (-1, 1))
        return (
            np.nan,
            np.nan,
            lower,
            upper,
            f"{note}, but is within error of it between these limits",
        )

    def _root(self, y: float, place: int) -> float:
        """Where the curve crosses y after this point of the grid, or NaN if it jumps past it."""
        before, after = self.on_grid.mean[place : place + 2] - y
        start, end = self._refined(
            lambda p: (p.mean > y) == (before > 0), *self.grid[place : place + 2]
        )
        first, second = self.at(np.array([start, end])).mean - y
        if not abs(second - first) <= abs(after - before) / 10:
            return np.nan
        return float(start + (end - start) * first / (first - second))

    def _end(self, y: float, start: float, covered: Array, sign: int) -> float:
        """Where the prediction interval first loses y, going one way from `start`."""
        ahead = np.flatnonzero(sign * (self.grid - start) > 0)[::sign]
        if covered[ahead].all():
            return sign * np.inf
        first = int(np.argmin(covered[ahead]))
        last = self.grid[ahead[first - 1]] if first else start
        ends = self._refined(
            lambda p: p.covers(y + 0 * p.mean, self.level), last, self.grid[ahead[first]]
        )
        return ends[0]

    def _refined(
        self, holds: Callable[[Distribution | CurveDistribution], Array], start: float, end: float
    ) -> tuple[float, float]:
        """A narrow bracket of the first place between the two at which `holds` stops being true."""
        for _ in range(_ROUNDS):
            points = np.linspace(start, end, _PIECES + 1)
            first = int(np.argmin(np.append(holds(self.at(points[1:-1])), False)))
            start, end = points[first : first + 2]
        return float(start), float(end)

    def _sd(self, root: float) -> float:
        """The total sd over the slope, which is the delta method's."""
        place = np.searchsorted(self.grid, root)
        step = 2e-3 * np.ptp(self.grid[max(place - 3, 0) : place + 3])
        found = self.at(root + np.array([-step, 0, step]))
        return float(found.total_sd[1] * step / max(abs(np.nanmean(np.diff(found.mean))), 1e-300))

    def _span(self, values: Array) -> str:
        return self.along.column.span(values.min(), values.max())
