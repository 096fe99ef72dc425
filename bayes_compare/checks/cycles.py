"""Notice a cycle along a time that the curve does not have.

A cycle is one sharp peak in the periodogram of what a smooth trend leaves. Serial noise is a broad rise
towards the low frequencies, so a peak must stand far above the frequencies around it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from ..arrays import Array
from ..data.text import number
from ..findings import Finding, use
from ..inference.periodogram import frequencies_for, periodogram
from ..models.formulas.syntax import quoted
from ..models.linalg import column_space
from .lack_of_fit import does_not_fit
from .subject import Subject
from .suspects import orders

_FEWEST_ROWS, _FEWEST_CYCLES = 24, 4
# A peak must have this many times the power of the frequencies around it, beyond ln of their number.
_TOWERS = 12.0
# How many independent frequencies on each side of a peak are its background.
_AROUND = 12
# The degree of the trend that is taken out first.
_TREND = 3
# Periods of the calendar, in hours, days, weeks, months, quarters or years.
_CALENDAR = (1.0, 4.0, 7.0, 12.0, 24.0, 168.0, 365.25 / 7, 365.25)


@dataclass(frozen=True)
class Cycle:
    """Along the input of this name and place, in its units."""

    name: str
    column: int
    period: float

    @property
    def term(self) -> str:
        return f"s({quoted(self.name)}, period={self.period:.7g})"


def missed_cycle(subject: Subject) -> Cycle | None:
    """In the residuals of a curve that the user wrote."""
    return subject.once(cycle_in) if subject.model.mean.stated else None


def about_cycle(cycle: Cycle, subject: Subject) -> Finding:
    richer = subject.formula and subject.formula.with_terms([cycle.term])
    seen = (
        f"its residuals go through a cycle along {cycle.name}, with a period of {number(cycle.period)}. "
        "The noise sd takes that in."
    )
    if richer is None:
        return does_not_fit(subject, f"{seen} Add it to the equation.")
    return does_not_fit(subject, seen, use(model=str(richer)))


def cycle_in(subject: Subject) -> Cycle | None:
    """Along the first input that is a time. A flexible curve may have followed the cycle, so there the
    target itself is searched."""
    found, curve = subject.residuals, subject.model.mean
    data = found.data
    times = [each for each in orders(data) if each.timed and each.column is not None]
    if not times or len(np.unique(times[0].values)) < _FEWEST_ROWS:
        return None
    values, design = found.whitened, found.design
    if not curve.stated:
        values, design = subject.model.likelihood.at(data).linked(data.y), data.x
    t = times[0].values - times[0].values.min()
    trend = np.polynomial.legendre.legvander(2 * t / t.max() - 1, _TREND)
    basis = column_space(np.hstack([trend, design]))
    left = values - basis @ (values @ basis)
    if len(left) < 2 * basis.shape[1] or not left.std() > 1e-9 * values.std():
        return None
    if (frequency := _towering(t, left)) is None:
        return None
    return Cycle(times[0].name, times[0].column or 0, _period(t, left, basis, frequency))


def _towering(t: Array, values: Array) -> float | None:
    """The frequency of the highest peak, if that stands out. Harmonics are weaker, as a rule."""
    frequencies = frequencies_for(t)
    power, cycles = periodogram(t, values, frequencies), frequencies * t.max()
    peak = int(np.argmax(power))
    if cycles[peak] < _FEWEST_CYCLES:
        return None
    apart = cycles - cycles[peak]
    sides = [power[(sign * apart > 1.5) & (sign * apart < _AROUND)] for sign in (-1, 1)]
    background = max(each.mean() for each in sides if len(each))
    return (
        float(frequencies[peak])
        if power[peak] > (_TOWERS + np.log(cycles[-1])) * background
        else None
    )


def _period(t: Array, values: Array, basis: Array, frequency: float) -> float:
    """By least squares near this frequency; or that of the calendar, if it keeps in step over the rows."""

    def squares(at: float) -> float:
        angles = 2 * np.pi * at * np.outer(t, [1, 2])
        design = np.hstack([basis, np.cos(angles), np.sin(angles)])
        return float(np.sum((values - design @ np.linalg.lstsq(design, values)[0]) ** 2))

    reach = 0.3 / t.max()
    bounds = frequency - reach, frequency + reach
    best = minimize_scalar(squares, bounds=bounds, options={"xatol": reach / 1000}).x
    in_step = (each for each in _CALENDAR if abs(best - 1 / each) * t.max() < 0.1)
    return next(in_step, float(1 / best))
