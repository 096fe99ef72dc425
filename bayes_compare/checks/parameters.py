"""Whether a symmetric interval describes each of an equation's parameters, by its profile."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array
from ..data.text import listed, rounded_by
from ..findings import Finding, caution, fault, use, with_code
from ..inference.equations.profile import NEARLY_LINEAR, Profile
from ..inference.equations.squares import Squares
from .subject import FitSubject, Subject

# An end of the profile interval must be off by this share of the half-width to matter: that takes
# the 2.5% of one tail to about 7%.
_MISLEADS = 0.3
# Only the parameters that are furthest from linear are profiled.
_MOST_PROFILED = 6
# The code of a finding about the model that is no concern of a method which follows the skew.
SKEWED = "skewed-parameter"


def profiles(subject: Subject) -> list[Finding]:
    """On independent rows that give the parameters about the sds that the model does."""
    if not (subject.optimum and (curve := subject.model.mean.equation)):
        return []
    data, beta = subject.optimum.as_independent()
    start = curve.parameters(subject.optimum.point.weights)
    squares = Squares.scaled(curve, curve.features(data.x), data.y, beta)
    best = start if subject.model.least_squares else squares.solve(start).parameters
    profile = Profile(squares, best, float(stdtrit(len(data) - curve.size, 0.975)))
    sds, departures = profile.sds, profile.departures()
    # Where the residuals are rounding error, so is any profile.
    if np.median(beta) ** -0.5 < 1e-10 * np.abs(data.y).max():
        return []
    skewed, found, endless = [], [], []
    for n in np.argsort(-departures, kind="stable")[:_MOST_PROFILED]:
        if departures[n] < NEARLY_LINEAR:
            break
        name, reach = curve.labels[n], profile.critical * sds[n]
        ends = np.array([profile.end(n, -1), profile.end(n, 1)])
        symmetric = best[n] + reach * np.array([-1, 1])
        bounds = np.array([curve.lower[n], curve.upper[n]])
        if np.isinf(ends).any():
            endless.append(_endless(name, ends, min(sds[n], abs(best[n]) / 10)))
        elif (at := np.abs(bounds - best[n]) < 1e-3 * min(sds[n], np.ptp(ends))).any():
            message = (
                f"{name} is at its bound of {bounds[at][0]:g}, and the rows would take it further. If "
                "the bound is not a known limit, widen it with --bounds (bounds= of bc.Equation)."
            )
            found.append(caution("parameter-at-bound", message))
        if np.isfinite(ends).all() and (np.abs(ends - symmetric).max() > _MISLEADS * reach):
            digits = min(sds[n], np.ptp(ends) / 4)
            skewed.append(
                f"{name} is {'bounded' if np.isin(ends, bounds).any() else 'skewed'}: its 95% "
                f"profile-likelihood interval is {_span(ends, digits)}, and the symmetric one is "
                f"{_span(symmetric, digits)}"
            )
    if endless:
        found.append(undetermined(endless))
    if skewed:
        found.append(caution(SKEWED, f"{'. '.join(skewed[:3])}."))
    return found


def symmetric_intervals(subject: FitSubject) -> Iterator[Finding]:
    """For a method that puts a Gaussian on a skewed parameter."""
    skewed = with_code(subject.found, SKEWED)
    if skewed and subject.fit.parts[0].posterior.axes is not None:
        message = f"This method's symmetric intervals mislead here. {skewed.message}"
        yield caution(
            "symmetric-interval", message, use("Use {}, which follows that shape.", method="hmc")
        )


def undetermined(parameters: list[str], reason: str = "") -> Finding:
    """The fault for parameters whose likelihood does not fall off."""
    return fault(
        "parameter-undetermined",
        f"The rows do not determine {listed(parameters)}{reason}. With a flat prior the posterior is "
        "then improper, and no error bar holds for that. Measure over a wider range, simplify the equation, "
        "or state what you know with --bounds or --priors (bounds= or priors= of bc.Equation).",
    )


def _endless(name: str, ends: Array, error: float) -> str:
    if np.isinf(ends).all():
        return f"{name} (any value fits)"
    side, end = ("above", ends[0]) if np.isinf(ends[1]) else ("below", ends[1])
    return f"{name} (any value {side} {rounded_by(end, min(error, abs(end) / 10))} fits)"


def _span(ends: Array, error: float) -> str:
    return " to ".join(rounded_by(each, error) for each in ends)
