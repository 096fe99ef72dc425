"""Whether a symmetric interval describes each of an equation's parameters, by its profile."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.text import listed, rounded_by
from ..inference.equations.profile import NEARLY_LINEAR, Profile
from ..inference.equations.squares import Squares
from ..models.curves.equation import EquationCurve

# An end of the profile interval must be off by this share of the half-width to matter: that takes
# the 2.5% of one tail to about 7%.
_MISLEADS = 0.3
# Only the parameters that are furthest from linear are profiled.
_MOST_PROFILED = 6


@dataclass(frozen=True)
class Checked:
    """asymmetry: why a symmetric interval would mislead, if it would."""

    asymmetry: str = ""
    warnings: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()


def check_parameters(curve: EquationCurve, data: Dataset, beta: Array, start: Array) -> Checked:
    """`beta` is each row's precision in scaled units, and `start` is near the solution for it."""
    squares = Squares.scaled(curve, curve.features(data.x), data.y, beta)
    best = start if np.ptp(beta) == 0 else squares.solve(start).parameters
    profile = Profile(squares, best, float(stdtrit(len(data) - curve.size, 0.975)))
    sds, departures = profile.sds, profile.departures()
    # Where the residuals are rounding error, so is any profile.
    if np.median(beta) ** -0.5 < 1e-10 * np.abs(data.y).max():
        return Checked()
    skewed, warnings, endless = [], [], []
    for n in np.argsort(-departures, kind="stable")[:_MOST_PROFILED]:
        if departures[n] < NEARLY_LINEAR:
            break
        name, reach = curve.labels[n], profile.critical * sds[n]
        ends, symmetric = (
            np.array([profile.end(n, -1), profile.end(n, 1)]),
            best[n] + reach * np.array([-1, 1]),
        )
        bounds = np.array([curve.lower[n], curve.upper[n]])
        if np.isinf(ends).any():
            endless.append(_endless(name, ends, min(sds[n], abs(best[n]) / 10)))
        elif (at := np.abs(bounds - best[n]) < 1e-3 * min(sds[n], np.ptp(ends))).any():
            warnings.append(
                f"{name} is at its bound of {bounds[at][0]:g}, and the rows would take it further. If "
                "the bound is not a known limit, widen it with --bounds (bounds= of bc.Equation)."
            )
        if np.isfinite(ends).all() and (np.abs(ends - symmetric).max() > _MISLEADS * reach):
            digits = min(sds[n], np.ptp(ends) / 4)
            skewed.append(
                f"{name} is {'bounded' if np.isin(ends, bounds).any() else 'skewed'}: its 95% "
                f"profile-likelihood interval is {_span(ends, digits)}, and the symmetric one is "
                f"{_span(symmetric, digits)}"
            )
    asymmetry = f"{'. '.join(skewed[:3])}." if skewed else ""
    return Checked(asymmetry, tuple(warnings), (undetermined(endless),) if endless else ())


def undetermined(parameters: list[str], reason: str = "") -> str:
    """The fault for parameters whose likelihood does not fall off."""
    return (
        f"The rows do not determine {listed(parameters)}{reason}. With a flat prior the posterior is "
        "then improper, and no error bar holds for that. Measure over a wider range, simplify the equation, "
        "or state what you know with --bounds or --priors (bounds= or priors= of bc.Equation)."
    )


def _endless(name: str, ends: Array, error: float) -> str:
    if np.isinf(ends).all():
        return f"{name} (any value fits)"
    side, end = ("above", ends[0]) if np.isinf(ends[1]) else ("below", ends[1])
    return f"{name} (any value {side} {rounded_by(end, min(error, abs(end) / 10))} fits)"


def _span(ends: Array, error: float) -> str:
    return " to ".join(rounded_by(each, error) for each in ends)
