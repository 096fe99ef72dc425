"""Error bars for what follows from a fit: an expression in its parameters, a slope and an area.

A sample of curves gives each quantity's distribution directly. A Gaussian in the weights gives it by the
delta method, which is exact if the quantity is linear in them. A monotone function of one parameter takes
its interval from the ends of that parameter's.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..data.new_rows import NewRows
from ..errors import InputError, unknown
from ..models.formulas.evaluation import Program, limited
from ..models.formulas.syntax import Name, parse, quoted
from ..models.prediction import Prediction
from .coefficients import estimable_terms, summary, summary_of_terms, with_terms, without_shrinkage
from .combinations import combination
from .fitted import Fitted, is_stated
from .quadrature import quadrature_rule
from .rows import NOT_FINITE
from .transect import Transect, numeric_input
from .transformed import predictor_of

COLUMNS = ["estimate", "sd", "lower", "upper", "note"]
# The points at which an expression is tried, to see whether it is monotone.
_STEPS = 401
_SKEWED = "the symmetric interval misleads, because {} is skewed: use the method hmc"
_BENT = (
    "the symmetric interval misleads, because the expression bends within it: use the method hmc"
)
_CROSSES = "the symmetric interval reaches past a bound of {}: use the method hmc"
_NO_SLOPE = "at this edge of the equation the slope tends to zero or to infinity"
_BEYOND = "outside the training range"


def derive(asked: Fitted, texts: Sequence[str], level: float) -> pd.DataFrame:
    """What `Fit.derive` returns."""
    fit = with_terms(asked)
    unshrunk = without_shrinkage(fit)
    rows = [_derived(unshrunk or fit, text, level) for text in texts]
    if unshrunk is None:
        rows = [(np.nan,) * 4 + ("the rows are too few to estimate the terms",)] * len(texts)
    return pd.DataFrame(rows, pd.Index(texts, name="quantity"), COLUMNS)


def _derived(fit: Fitted, text: str, level: float) -> tuple[float, float, float, float, str]:
    (labels, matrix, offsets), expression = predictor_of(fit).terms(), parse(str(text))
    matrix, places = matrix * fit.data.scaling.target_scale, _places(expression.names, labels)
    if not places:
        raise InputError(f"{text!r} uses none of the parameters: {', '.join(map(quoted, labels))}.")
    if lost := [str(name) for name, n in places.items() if not estimable_terms(fit)[n]]:
        return (np.nan,) * 4 + (f"{lost[0]} cannot be estimated",)

    program, rows = Program(expression, expression.names), list(places.values())

    shown = fit.parts[0].model.mean.shown

    def value(weights: Array) -> Array:
        return program.value(np, list(shown(offsets + weights @ matrix.T)[0][:, rows].T))

    def gradient(weights: Array) -> Array:
        values, slopes = shown(offsets + matrix @ weights)
        partials = program.derivatives(np, list(values[rows]))[1]
        return limited(np, np.array([partials])) @ (matrix.T * slopes).T[rows]

    found, notes = [], []
    for part in fit.parts:
        values = value(part.posterior.weights)
        finite = np.isfinite(values)
        if part.posterior.shares @ ~finite > (1 - level) / 5:
            return (np.nan,) * 4 + ("it is not finite at the fitted parameters",)
        values = np.where(finite, values, np.median(values[finite]))
        found.append(part.posterior.distribution(values[:, None], gradient, about_median=True))
    mixed = Prediction.mixed([part.share for part in fit.parts], found)
    estimate, sd, lower, upper = (each.item() for each in summary(mixed, level, median=True))
    posterior = fit.parts[0].posterior
    skewed = [labels[each.parameter] for each in fit.profiles if each.parameter in rows]
    if (posterior.axes is not None or skewed) and len(rows) == 1:
        own = summary_of_terms(fit, level)[2:, rows[0]]
        if (ends := _monotone_ends(program, own)) is not None:
            return estimate, sd, ends[0], ends[1], ""
    if skewed and posterior.axes is not None:
        notes.append(_SKEWED.format(skewed[0]))
    elif posterior.axes is not None and (len(posterior.weights) == 1 or fit.parts[0].model.latent):
        middle = posterior.shares @ posterior.weights
        # The weights at which a linear expression would be at the ends of its interval.
        along = gradient(middle)[0] @ posterior.axes
        move = posterior.axes @ along * (upper - estimate) / max(along @ along, 1e-300)
        ends = value(middle + np.array([-move, move]))
        bent = not np.abs(ends - [lower, upper]).max() <= 0.3 * (upper - estimate) + 1e-12 * abs(
            estimate
        )
        if bent:
            notes.append(_BENT)
        reached = offsets + (middle + np.array([-move, move])) @ matrix.T
        crossed = (fit.parts[0].model.mean.within_bounds(reached) != reached).any(axis=0)
        notes += [_CROSSES.format(labels[n]) for n in np.flatnonzero(crossed)[:1]]
    return estimate, sd, lower, upper, "; ".join(notes)


def _monotone_ends(program: Program, ends: Array) -> Array | None:
    """The interval of an expression in one parameter, if it only rises or only falls between the ends of
    that parameter's."""
    if np.isnan(ends).any():
        return None
    low, high = np.arcsinh(np.clip(ends, -1e300, 1e300))
    inner = np.sinh(np.linspace(low, high, _STEPS))[1:-1]
    with np.errstate(all="ignore"):
        values = program.value(np, [np.concatenate([ends[:1], inner, ends[1:]])])
        steps = np.diff(values)
    return np.sort(values[[0, -1]]) if (steps >= 0).all() or (steps <= 0).all() else None


def _places(names: list[Name], labels: list[str]) -> dict[Name, int]:
    for name in names:
        if str(name) not in labels:
            quoting = " Put a name that has signs or spaces between backticks."
            plain = all(quoted(each) == each or each.endswith("]") for each in labels)
            raise InputError(f"{unknown('parameter', str(name), labels)}{quoting * (not plain)}")
    return {name: labels.index(str(name)) for name in names}


def slope(fit: Fitted, new: NewRows, name: str | None, level: float) -> pd.DataFrame:
    """What `Fit.slope` returns. It takes central differences, or forward ones at the edge of an
    equation's domain."""
    column = fit.data.schema.places[numeric_input(fit.data.schema, name)].start
    pieces = (new.inputs[start : start + 50] for start in range(0, len(new.inputs), 50))
    values = np.vstack([np.empty((0, 5)), *(_slopes(fit, each, column, level) for each in pieces)])
    table = pd.DataFrame(
        {each: new.spread(values[:, n] * new.trials) for n, each in enumerate(COLUMNS[:4])}
    )
    notes = np.where(new.usable & table.estimate.isna(), NOT_FINITE, new.remarks)
    notes[new.spread(values[:, 4]) == 1] = _NO_SLOPE
    index = pd.RangeIndex(len(table)) if new.index is None else new.index.to_flat_index()
    return table.assign(note=notes).set_axis(index.rename("row"))


def _slopes(fit: Fitted, rows: Array, column: int, level: float) -> Array:
    """The summary at each row, and then whether the slope there has no limit but zero or infinity."""
    step, edge = difference_steps(fit, rows, column)
    found = combination(fit, *differences(rows, column, step, edge), level).T
    # At the edge of its domain a power has a slope of zero or infinity, which no step shows.
    unsettled = edge
    if edge.any():
        closer = combination(fit, *differences(rows, column, step / 30, edge), level)[0]
        unsettled = edge & (np.abs(closer - found[:, 0]) > 0.01 * np.abs(found[:, 0]))
    return np.column_stack([np.where(unsettled[:, None], np.nan, found), unsettled])


def difference_steps(fit: Fitted, rows: Array, column: int) -> tuple[Array, Array]:
    """At each row, a step for a slope along this encoded input, and whether the curve ends just below."""
    transform, seen = fit.data.transform, fit.data.inputs[:, column]
    # Near zero a curve can change over a distance far below the input's range.
    least = np.abs(seen[seen != 0]).min(initial=np.inf) if seen.min() >= 0 else np.inf
    span = np.ptp(seen) or 1.0
    scale = np.minimum(np.maximum(np.abs(rows[:, column]), least), span)
    step = 1e-5 * scale
    if fit.parts[0].model.mean.nonparametric:
        # Its covariance is a difference already, which a short step would lose to rounding.
        logged = transform and column in np.flatnonzero(transform.thresholds)
        step = 2e-3 * (scale if logged else np.full(len(rows), span))
    if not is_stated(fit):
        return step, np.zeros(len(rows), bool)
    below = rows - np.outer(step, np.arange(rows.shape[1]) == column)
    return step, np.isnan(predictor_of(fit).moments(below)["mean"])


def differences(rows: Array, column: int, step: Array, edge: Array) -> tuple[Array, Array]:
    """Inputs about these rows, and the matrix that takes the curve there to its slope at each row."""
    along = np.arange(rows.shape[1]) == column
    inputs = np.vstack([rows + np.outer(step, along), rows - np.outer(step * ~edge, along)])
    weights = np.diag(1 / (step * (2 - edge)))
    return inputs, np.hstack([weights, -weights])


def summary_table(values: Array, index: pd.Index, estimable: Array) -> pd.DataFrame:
    """From the estimate, the sd and the interval's ends, by (4, quantity)."""
    table = pd.DataFrame(np.where(estimable, values, np.nan).T, index, COLUMNS[:4])
    notes = np.where(np.isnan(values[0]), NOT_FINITE, "")
    return table.assign(note=np.where(estimable, notes, "the rows do not determine it"))


def area(
    fit: Fitted, ends: tuple[Any, Any], name: str | None, at: Mapping[str, Any] | None, level: float
) -> pd.DataFrame:
    """What `Fit.area` returns."""
    along = Transect.of(fit.data, name, at)
    start, stop = map(along.value, ends)
    low, high = min(start, stop), max(start, stop)
    rule = quadrature_rule(
        lambda x: predictor_of(fit).moments(along.rows(x))["mean"], low, high, along.seen
    )
    row, note = [np.nan] * 4, "the curve is not finite over this range, or too wild to integrate"
    if rule is not None:
        matrix = rule[1][None] * np.sign(stop - start)
        row = [each.item() for each in combination(fit, along.rows(rule[0]), matrix, level)]
        note = _BEYOND * bool(low < along.seen.min() or high > along.seen.max())
    return pd.DataFrame(
        [[*row, note]], pd.Index([along.column.span(start, stop)], name="area"), COLUMNS
    )
