"""Whether a symmetric interval describes each of an equation's parameters, by its profile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array
from ..data.text import listed, rounded_by
from ..findings import Finding, caution, fault, has_fault, use, with_code
from ..fits.fitted import Fitted
from ..fits.profiles import ProfileEnds
from ..inference.equations.profile import NEARLY_LINEAR, Profile
from ..inference.equations.squares import Squares
from .subject import FitSubject, Subject

# An end of the profile interval must be off by this share of the half-width to matter: that takes
# the 2.5% of one tail to about 7%.
_MISLEADS = 0.3
# Only the parameters that are furthest from linear are profiled.
_MOST_PROFILED = 6
# The levels at which a fit keeps a profile's ends.
_LEVELS = (0.5, 0.6827, 0.8, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999)
# The code of a finding about the model that is no concern of a method which follows the skew.
SKEWED = "skewed-parameter"


@dataclass(frozen=True, eq=False)
class _Profiled:
    """The 95% intervals of the parameters that are far from linear, by their positions."""

    profile: Profile
    spare_rows: float
    ends: dict[int, Array]

    def symmetric(self, n: int) -> Array:
        profile = self.profile
        return profile.best[n] + profile.critical * profile.sds[n] * np.array([-1, 1])

    def misleads(self, n: int) -> bool:
        symmetric = self.symmetric(n)
        return bool(np.abs(self.ends[n] - symmetric).max() > _MISLEADS * np.ptp(symmetric) / 2)


def _profiled(subject: Subject) -> _Profiled | None:
    """On independent rows that give the parameters about the sds that the model does."""
    curve = subject.model.mean.equation
    if not (subject.optimum and curve) or has_fault(subject.found):
        return None
    data, beta = subject.optimum.as_independent()
    # Where the residuals are rounding error, so is any profile.
    if np.median(beta) ** -0.5 < 1e-10 * np.abs(data.y).max():
        return None
    start = curve.parameters(subject.optimum.point.weights)
    squares = Squares.scaled(curve, curve.features(data.x), data.y, beta)
    best = start if subject.model.least_squares else squares.solve(start).parameters
    profile = Profile(squares, best, float(stdtrit(spare := len(data) - curve.size, 0.975)))
    departures = profile.departures()
    furthest = np.argsort(-departures, kind="stable")[:_MOST_PROFILED]
    ends = {int(n): _ends(profile, n) for n in furthest if departures[n] >= NEARLY_LINEAR}
    return _Profiled(profile, spare, ends)


def _ends(profile: Profile, n: int) -> Array:
    return np.array([profile.end(n, -1), profile.end(n, 1)])


def profile_ends(subject: Subject) -> tuple[ProfileEnds, ...]:
    """For each parameter whose symmetric interval misleads. Where rows are in groups or in a series, the
    independent rows that stand in for them can show a skew, but cannot measure an interval."""
    if subject.data.structure or not (found := subject.once(_profiled)):
        return ()
    profiles = [
        replace(found.profile, critical=float(stdtrit(found.spare_rows, (1 + each) / 2)))
        for each in _LEVELS
    ]
    tables = []
    for n in filter(found.misleads, found.ends):
        lower, upper = np.array(
            [[found.profile.best[n]] * 2, *(_ends(each, n) for each in profiles)]
        ).T
        nested = np.minimum.accumulate(lower), np.maximum.accumulate(upper)
        tables.append(ProfileEnds(n, np.array([0.0, *_LEVELS]), *nested))
    return tuple(tables)


def profiles(subject: Subject) -> Iterator[Finding]:
    if not (found := subject.once(_profiled)):
        return
    curve, best, sds = found.profile.squares.curve, found.profile.best, found.profile.sds
    skewed, endless = [], []
    for n, ends in found.ends.items():
        name, bounds = curve.labels[n], np.array([curve.lower[n], curve.upper[n]])
        if np.isinf(ends).any():
            endless.append(_endless(name, ends, min(sds[n], abs(best[n]) / 10)))
            continue
        if (at := np.abs(bounds - best[n]) < 1e-3 * min(sds[n], np.ptp(ends))).any():
            message = (
                f"{name} is at its bound of {bounds[at][0]:g}, and the rows would take it further. If "
                "the bound is not a known limit, widen it with --bounds (bounds= of bc.Equation)."
            )
            yield caution("parameter-at-bound", message)
        if found.misleads(n):
            digits = min(sds[n], np.ptp(ends) / 4)
            skewed.append(
                f"{name} is {'bounded' if np.isin(ends, bounds).any() else 'skewed'}: its 95% "
                f"profile-likelihood interval is {_span(ends, digits)}, and the symmetric one is "
                f"{_span(found.symmetric(n), digits)}"
            )
    if endless:
        yield undetermined(endless)
    if skewed:
        yield caution(SKEWED, f"{'. '.join(skewed[:3])}.")


def symmetric_intervals(subject: FitSubject) -> Iterator[Finding]:
    """For a method that puts a Gaussian on a skewed parameter, and quotes that."""
    skewed = with_code(subject.found, SKEWED)
    if skewed and is_symmetric(subject.fit):
        message = f"This method's symmetric intervals mislead here. {skewed.message}"
        yield caution(
            "symmetric-interval", message, use("Use {}, which follows that shape.", method="hmc")
        )


def is_symmetric(fit: Fitted) -> bool:
    """Whether its parameters' intervals are those of a Gaussian, whatever their profiles."""
    return fit.parts[0].posterior.axes is not None and not fit.profiles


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
