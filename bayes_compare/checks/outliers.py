"""Whether errors have heavier tails than Gaussian noise would give."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..data.text import listed
from ..findings import Finding, use
from ..models.likelihoods.student import Student
from .peaks import missed_peak
from .subject import Subject

OUTLIERS = "outliers"

# A likelihood ratio that Gaussian noise gives in about 1 data set of 500.
_HEAVY = 4.0
_MOST_NAMED = 8
# Errors are skewed if at least this share of those that are far out lie above the curve.
_MOSTLY = 0.8
# The bulk of N errors is skewed if the skewness of its octiles is above this over √N.
_SKEWED = 2.5


def outliers(subject: Subject) -> list[Finding]:
    """A wrong curve, scale or likelihood leaves rows far out too, so its objection speaks for them."""
    if any(each.severity == "objection" for each in subject.found) or not (
        found := _errors(subject)
    ):
        return []
    return heavy_tails(*found, subject.log_scale_odds > 0)


def has_outliers(subject: Subject) -> bool:
    """Whether the errors have heavy tails that are no skew of them all, and no peak that the curve misses.
    Student's t would move the curve off the mean for the first, and would erase the second."""
    if not (found := _errors(subject)) or not _are_heavy(errors := found[0]):
        return False
    low, middle, high = np.quantile(errors, [0.125, 0.5, 0.875])
    # For Gaussian errors this measure of skewness has an sd of about 1.1 / √N.
    skewed = high + low - 2 * middle > (high - low) * max(_SKEWED / np.sqrt(len(errors)), 0.15)
    return not skewed and not subject.once(missed_peak)


def _errors(subject: Subject) -> tuple[Array, Dataset] | None:
    """The measured rows and their studentised errors, if the noise is Gaussian and is more than rounding."""
    if not subject.model.likelihood.normal:
        return None
    found = subject.residuals
    if np.abs(found.whitened * found.sds).max() < 1e-9 * subject.data.y.std():
        return None
    measured = np.flatnonzero(found.data.measured)
    return found.studentised[measured], found.data.subset(measured)


def _are_heavy(errors: Array) -> bool:
    if len(errors) < 10 or np.abs(errors).max() < 2:
        return False
    # Only errors with a high kurtosis are worth the fit of a t.
    if np.mean(errors**4) < 3.2 * np.mean(errors**2) ** 2:
        return False
    return heavy_tail_gain(errors) > _HEAVY


def heavy_tails(errors: Array, data: Dataset, log_may_help: bool) -> list[Finding]:
    """Given each row's error in sds, about a fit that did not see it."""
    if not _are_heavy(errors):
        return []
    far = _far_out(errors)
    cure = "If such rows are outliers, they pull the curve and widen every interval: try {}."
    remedies = [use(cure, likelihood="student")]
    if log_may_help and np.mean(errors[far] > 0) >= _MOSTLY:
        remedies.insert(
            0, use("They lie mostly above the curve, so first try {}.", transform="log")
        )
    headline = "The errors have heavier tails than Gaussian noise would give."
    message = f"{headline} The worst is {np.abs(errors).max():.1f} error bars out. {named_rows(data, far)}"
    return [Finding(OUTLIERS, "caution", message, tuple(remedies), headline)]


def named_rows(data: Dataset, rows: Array, column: int = 0) -> str:
    """A sentence on which rows these are, with their targets and their values of one input."""
    schema, named = data.schema, []
    for n in rows[:_MOST_NAMED]:
        where = (
            [data.where(column, schema.values(data.inputs[[n]], column)[0])]
            if schema.columns
            else []
        )
        # A logarithm has more digits than were measured.
        value = data.target[n]
        typed = f"{value:.12g}" if float(f"{value:.12g}") == value else f"{value:.4g}"
        told = ", ".join([*where, f"{schema.target} is {typed}"])
        named.append(f"row {data.rows[n]} ({told})".replace(" -", " −"))
    if len(rows) > _MOST_NAMED:
        named.append(f"{len(rows) - _MOST_NAMED:,} more")
    return f"Counting from 0: {listed(named)}."


def _far_out(errors: Array) -> Array:
    """Positions, worst first, of the errors that a Gaussian as wide as their middle half would give in
    under 1 data set of 100. There is at least one."""
    low, middle, high = np.quantile(errors, [0.25, 0.5, 0.75])
    distances = np.abs(errors - middle)
    bound = -ndtri(0.005 / len(errors)) * (high - low) / 2 / ndtri(0.75)
    return np.argsort(-distances)[: max(int(np.sum(distances > bound)), 1)]


def heavy_tail_gain(errors: Array) -> float:
    """How many nats the best t gains over the best Gaussian on errors in units of their sd."""
    errors = errors[spaced(len(errors), 5000)]
    errors = errors / max(np.sqrt(np.mean(errors**2)), 1e-150)

    def cost(log_variance: float, dof: float) -> float:
        return -float(Student().log_density(np, errors, 0.0, -log_variance, dof).sum())

    best = min(minimize_scalar(cost, bounds=(-12, 1), args=(dof,)).fun for dof in (2, 3, 5))
    return float(len(errors) * (np.log(2 * np.pi) + 1) / 2 - best)
