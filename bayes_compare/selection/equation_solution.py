"""Find the least-squares solution of an equation, and say what is wrong with it if anything is."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Array
from ..checks.parameters import undetermined
from ..data.dataset import Dataset
from ..data.text import listed, number
from ..errors import InputError
from ..findings import Finding, caution, fault
from ..inference.equations.hints import roughness
from ..inference.equations.squares import LeastSquaresFit, Squares
from ..inference.equations.starts import solutions
from ..models.curves.equation import EquationCurve
from ..models.formulas.syntax import quoted
from ..models.rank import NullSpace

# A sum of squares within this many noise variances of the least is as good as it.
_AS_GOOD = 4.0
# Curves are equally smooth if ln of their slopes' ratio is below this.
_AS_SMOOTH = 0.05
# With columns of unit length, a Jacobian's singular value below this is rounding error.
_SINGULAR = 1e-9
# The codes of two findings.
STARTS_REPLACED, RIVAL = "starts-replaced", "rival-solution"
_STARTS = "--start k=0.5 (bc.Equation(..., start={'k': 0.5}))"


@dataclass(frozen=True, eq=False)
class Solved:
    """`rivals` are the curve at other solutions that fit as well."""

    curve: EquationCurve
    findings: list[Finding] = field(default_factory=list)
    rivals: list[EquationCurve] = field(default_factory=list)


def solve_equation(
    curve: EquationCurve, starts: Array, data: Dataset, rng: np.random.Generator
) -> Solved:
    """From the user's starts, and by a search wherever there are none or they lead nowhere."""
    squares = Squares(curve, curve.features(data.x), data.target, _first_row_scale(data))
    own, findings = None, []
    if not np.isnan(starts).any():
        _require_finite(squares, starts, data, "at the starting values")
        own = _with_priors(squares, squares.solve(starts, steps=2000))
        if _looks_right(squares, own) and not _out_of_range(squares, own.parameters).any():
            return Solved(_about(squares, own.parameters, np.zeros((len(starts), 0))))
        cautious = squares.solve_cautiously(starts, curve.free, 2000)
        own = _with_priors(
            squares, min(own, cautious, key=lambda each: squares.cost(each.parameters))
        )
        starts = np.full(len(starts), np.nan)
    found = _ranked(squares, solutions(squares, starts, rng))
    squares = squares.at_own_noise(found[0].parameters)
    if own is None:
        _require_finite(squares, found[0].parameters, data, "at any of the values that were tried")
        own = _with_priors(squares, found[0])
    elif squares.cost(own.parameters) > squares.cost(found[0].parameters) + _AS_GOOD:
        own = _with_priors(squares, found[0])
        message = (
            "The starting values led to a poor fit, so it is replaced by a better one that a search "
            f"found: {_values(curve, own.parameters)}. To keep parameters in a range, give --bounds."
        )
        findings.append(caution(STARTS_REPLACED, message))
    else:
        found = []  # The user's starts have chosen among any equals.
    extreme, origin = _out_of_range(squares, own.parameters), _origin_advice(data)
    if extreme.any() and origin:
        raise InputError(
            f"The equation needs {_values(curve, own.parameters, extreme)}, which is too extreme a "
            f"number to work with.{origin}"
        )
    null = _null_space(squares, own.parameters)
    faults = _no_fit(squares, own, origin)
    if not faults and extreme.any():
        faults = [undetermined([curve.labels[n] for n in np.flatnonzero(extreme)])]
    rivals = _rivals(squares, own, found)
    findings += faults or _indistinct(squares, null, rng) or _about_rivals(squares, own, rivals)
    others = [_about(squares, each.parameters, np.zeros((len(starts), 0))) for each in rivals]
    return Solved(_about(squares, own.parameters, null.directions), findings, others)


def centred(curve: EquationCurve, parameters: Array, data: Dataset) -> EquationCurve:
    """The curve, solved by these parameters, which are known to fit the rows."""
    squares = Squares(curve, curve.features(data.x), data.target, _first_row_scale(data))
    return _about(squares, parameters, _null_space(squares, parameters).directions)


def _first_row_scale(data: Dataset) -> Array:
    """Until the noise is known, a tenth of the target's spread stands in for it."""
    return np.full(len(data), 10 / data.target.std())


def _with_priors(squares: Squares, found: LeastSquaresFit) -> LeastSquaresFit:
    """How hard a prior pulls depends on the noise, which depends on the fit."""
    for _ in range(4 if np.isfinite(squares.curve.prior_sd).any() else 0):
        found = squares.at_own_noise(found.parameters).solve(found.parameters)
    return found


def _ranked(squares: Squares, found: list[LeastSquaresFit]) -> list[LeastSquaresFit]:
    """Of solutions that fit alike, the smoothest come first; of those the one with the fewest negative
    parameters, and then the one with the smallest. A sign that is squared away is then positive."""
    own = squares.at_own_noise(found[0].parameters)
    least = own.cost(found[0].parameters)
    tied = [each for each in found if own.cost(each.parameters) < least + 1e-3] or found[:1]
    rough = [roughness(squares, each.parameters) for each in tied]
    first = min(
        (each for each, own in zip(tied, rough, strict=True) if own <= min(rough) + _AS_SMOOTH),
        key=lambda each: (
            not each.converged,
            np.sum(each.parameters < 0),
            abs(each.parameters).max(),
        ),
    )
    return [first, *(each for each in found if each is not first)]


def _require_finite(squares: Squares, parameters: Array, data: Dataset, when: str) -> None:
    curve = squares.curve
    bad = np.flatnonzero(~np.isfinite(curve.function.value(np, parameters, squares.features)))
    if len(bad):
        logarithm = " On a log scale it must also be above zero." * (curve.link == "log")
        raise InputError(
            f"The equation is not finite {when}, in {data.describe(bad)}. Look for a division by zero, "
            f"an overflow, or a logarithm or root of a number that is not above zero.{logarithm} "
            f"Change the equation, leave out such rows, or give other starts, as in {_STARTS}."
        )


def _out_of_range(squares: Squares, parameters: Array) -> Array:
    """Which parameters matter to the curve, but on a scale that its products would overflow at."""
    curve = squares.curve
    effects = np.abs(curve.function.jacobian(parameters, squares.features)[1]).max(axis=0)
    logs = np.log10(np.maximum([effects, np.abs(parameters)], 1e-320))
    logs[0] -= np.log10(curve.target_scale)
    return (np.abs(logs[0]) > 80) & (logs.sum(axis=0) > -10)


def _origin_advice(data: Dataset) -> str:
    """For an input that lies far from zero, such as a year or a date."""
    for n, column in enumerate(data.schema.columns):
        values = data.schema.values(data.inputs, n)
        if not column.levels and abs(values.mean()) > 3 * np.ptp(values):
            days = " (a date counts in days since 1970)" * (column.kind == "date")
            shifted = f"({quoted(column.name)} - {values.min():.10g})".replace("- -", "+ ")
            return (
                f" The input {column.name} is far from zero{days}, so write the equation out with "
                f"{shifted} in its place."
            )
    return ""


def _looks_right(squares: Squares, found: LeastSquaresFit) -> bool:
    """Whether a solution is determined, explains most of the target, and leaves no runs of errors."""
    residuals = squares.residuals(found.parameters)[: len(squares.target)]
    ordered, total = residuals[np.lexsort(squares.features.T)], residuals @ residuals
    runs = ordered[1:] @ ordered[:-1] > 2.5 * total / np.sqrt(len(ordered))
    poor = total > _constant_cost(squares) / 2
    return found.converged and not (runs or poor or _null_space(squares, found.parameters).nullity)


def _constant_cost(squares: Squares) -> float:
    return float(np.sum(((squares.target - squares.target.mean()) * squares.row_scale) ** 2))


def _null_space(squares: Squares, parameters: Array) -> NullSpace:
    jacobian = squares.jacobian(parameters)
    lengths = np.linalg.norm(jacobian, axis=0)
    # A parameter has no effect if a million times its value would not show in double precision.
    size = np.linalg.norm(squares.target * squares.row_scale)
    idle = lengths * np.maximum(np.abs(parameters), 1.0) < 1e-22 * size
    lengths[idle] = np.inf
    _, singular, right = np.linalg.svd(jacobian / lengths, full_matrices=False)
    return NullSpace(right[singular <= _SINGULAR * singular[0]].T, lengths)


def _about(squares: Squares, best: Array, undetermined: Array) -> EquationCurve:
    """The curve with weights of zero at this solution, unless a prior is centred elsewhere. A unit of
    each weight moves the curve by about the target's spread."""
    curve, count = squares.curve, len(best)
    free = ~np.isin(np.arange(count), NullSpace(undetermined, np.ones(count)).aliased())
    jacobian = np.clip(curve.function.jacobian(best, squares.features)[1], -1e100, 1e100)
    effects = np.sqrt(np.mean(jacobian**2, axis=0)) / curve.target_scale
    return replace(
        curve,
        centre=np.where(np.isfinite(curve.prior_sd), curve.centre, best),
        unit=np.minimum(1 / np.maximum(effects, 1e-100), 100 * curve.prior_sd),
        best=best,
        free=free | (~free.any() & (np.arange(count) == 0)),
        estimable=np.linalg.norm(undetermined, axis=1) < 1e-4,
    )


def _no_fit(squares: Squares, found: LeastSquaresFit, advice: str) -> list[Finding]:
    own = squares.at_own_noise(found.parameters)
    if (
        np.sum(own.residuals(found.parameters)[: len(own.target)] ** 2)
        < _constant_cost(own) + _AS_GOOD
    ):
        return []
    message = (
        "No fit was found: at its best the equation is further from the rows than their mean is "
        f"({_values(squares.curve, found.parameters)}). Check its signs and any bounds, add a "
        f"constant to it, or give starts, as in {_STARTS}.{advice}"
    )
    return [fault("no-fit", message)]


def _indistinct(squares: Squares, null: NullSpace, rng: np.random.Generator) -> list[Finding]:
    curve = squares.curve
    names = [
        curve.labels[n] for n in np.flatnonzero(np.linalg.norm(null.directions, axis=1) >= 1e-4)
    ]
    if not names:
        return []
    size, count = np.abs(squares.features).mean(), len(curve.labels)
    ordinary = (scale * rng.uniform(0.5, 1.5, count) for scale in (1.0, size, 1 / size))
    if not all(_null_space(squares, each).nullity for each in ordinary):
        # The equation is sound, and these rows have driven it to a limit.
        return [
            undetermined(
                names, ": the best fit is a limit of the equation, where it has fewer parameters"
            )
        ]
    cure = (
        "Take one out of the equation, write a known value in its place, or give it a prior, as in "
        f"--priors {names[-1]}=1+-0.1 (bc.Equation(..., priors={{'{names[-1]}': (1, 0.1)}}))."
    )
    if len(names) == null.nullity:
        message = (
            f"At the best fit the curve does not depend on {listed(names)}, which is therefore not "
            f"determined and gets no number. {cure.replace('Take one', 'Take it')}"
        )
        return [fault("parameter-undetermined", message)]
    message = (
        f"The parameters {listed(names)} cannot be told apart: a change in one is made up for by the "
        f"others, so they get no number. {cure}"
    )
    if "e" in names:
        message += " Here e is a parameter: for the exponential, write exp(...)."
    return [fault("parameters-confounded", message)]


def _rivals(
    squares: Squares, best: LeastSquaresFit, found: list[LeastSquaresFit]
) -> list[LeastSquaresFit]:
    """The solutions that are as good as the best, and are parted from it by worse fits."""
    least = squares.cost(best.parameters)
    return [
        each
        for each in found
        if each.converged
        and squares.cost(each.parameters)
        < least + _AS_GOOD
        < squares.cost((each.parameters + best.parameters) / 2)
        and not _null_space(squares, each.parameters).nullity
    ]


def _about_rivals(
    squares: Squares, best: LeastSquaresFit, rivals: list[LeastSquaresFit]
) -> list[Finding]:
    """A fault for another solution with another curve. One with the same curve at the rows is only a change
    of sign, of labels or of phase, or else an alias."""
    for each in rivals:
        moved = squares.residuals(each.parameters) - squares.residuals(best.parameters)
        if moved @ moved > 0.01:
            differ = ~np.isclose(each.parameters, best.parameters, rtol=1e-3, atol=0)
            first, second = (_values(squares.curve, one.parameters, differ) for one in (best, each))
            message = (
                f"Two solutions fit equally well: {first}; and {second}. The error bars are about the "
                "first alone, and leave out the uncertainty between them. Choose one with --bounds or "
                "--start (bounds= or start= of bc.Equation)."
            )
            return [fault(RIVAL, message)]
    return []


def _values(curve: EquationCurve, parameters: Array, chosen: Array | None = None) -> str:
    places = range(len(parameters)) if chosen is None else np.flatnonzero(chosen)
    return ", ".join(f"{curve.labels[n]} = {number(parameters[n])}" for n in places)
