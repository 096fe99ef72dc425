"""The noise `auto` for a curve that the user wrote: a power of the mean, that of a proportion, or one level
for each category.

A free noise curve needs many rows, and can collapse. These forms have a parameter or two, so a few rows
can show them, and their fits carry the doubt about those parameters. Each is first weighed against constant
noise by least squares on the curve's tangent. Where that is not decisive, the two are averaged.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from ...arrays import Array
from ...checks.outliers import heavy_tail_gain
from ...checks.subject import STRONG, Subject
from ...models.formulas.syntax import quoted
from ...models.linalg import column_space
from ...models.noise import OF_MEAN, POWER, PROPORTION
from ..posing import Posed
from ..stated_noise import PROPORTION_FLOOR, whole_of
from .contract import Proposal, to_prevent

# ln of the odds at which a form is taken. To take it wrongly costs a little width, and to miss it costs
# coverage.
_ENOUGH = 1.0
# Where the means are those of a few levels, a power can mimic their noises. It must lead by this many nats.
_BEHIND = 3.0
# A free noise curve is kept only if it leads a form by this many nats.
_DECISIVE = 8.0
# The sd goes as (μ² + floor²)^(power / 2), where the floor is a share of the typical mean.
_POWERS, _FLOORS = (0.5, 1.0), (0.01, 0.15)
# The prior on each level's variance is worth this many rows.
_PRIOR_ROWS = 3.0
# A power is not tried if so many rows with the least means all have one value.
_TIED = 3
_FEWEST_SPARE, _MOST_LEVELS = 5, 12


@dataclass(frozen=True)
class _Form:
    noise: str
    log_odds: float
    wording: str


def uneven_noise(posed: Posed) -> Proposal | None:
    subject, problem = posed.subject, posed.problem
    if not _is_open(posed):
        return None
    found = subject.residuals
    basis = column_space(found.design * found.sds[:, None])
    errors = found.whitened * found.sds
    errors = errors - basis @ (errors @ basis)
    if (
        len(errors) - basis.shape[1] < _FEWEST_SPARE
        or not errors.std() > 1e-9 * subject.data.y.std()
    ):
        return None
    forms = _by_level(subject, errors, basis)
    if not problem.data.log_target:
        forms += _power(subject, errors, basis) + _proportion(subject, errors, basis)
    forms = [each for each in forms if each.log_odds >= _ENOUGH]
    best = max(
        forms, key=lambda each: each.log_odds - _BEHIND * (each.noise in OF_MEAN), default=None
    )
    if best is None:
        return None
    # One wild row can favour any form.
    if heavy_tail_gain(errors) > best.log_odds + 3:
        return None
    if (
        not subject.model.constant_noise
        and (problem.varying_log_odds or 0) > best.log_odds + _DECISIVE
    ):
        return None
    note = (
        f"Let the noise of {posed.data.schema.target} {best.wording}, as the residuals suggest. "
        f"{to_prevent('noise', 'constant')}"
    )
    undecided = best.log_odds < STRONG and subject.model.constant_noise and not posed.data.structure
    return Proposal(
        posed.data,
        replace(posed.recipe, noise=best.noise),
        note,
        runner_up=(subject.model, float(expit(-best.log_odds))) if undecided else None,
    )


def _is_open(posed: Posed) -> bool:
    recipe, data, model = posed.recipe, posed.data, posed.subject.model
    given = (
        recipe.prior.noise_precision or recipe.prior.noise_level or model.likelihood.known_errors
    )
    written = model.mean.stated or recipe.model == "linear"
    return (
        recipe.noise == "auto"
        and written
        and not (given or model.likelihood.own_scatter or model.mean.has_process)
        and data.weights is None
        and data.censoring is None
    )


def _power(subject: Subject, errors: Array, basis: Array) -> list[_Form]:
    """For a mean that keeps its sign, give or take its error. Rows that tie where it is least, as the zeros
    of a control do, would draw the noise to nothing."""
    scaling = subject.data.scaling
    means = subject.residuals.fitted + scaling.target_shift / scaling.target_scale
    if min(means.max(), -means.min()) > 0.1 * np.abs(means).max():
        return []
    lowest = subject.residuals.data.y[np.argsort(np.abs(means), kind="stable")[:_TIED]]
    if np.ptp(lowest) == 0:
        return []
    squares = means**2 / (np.mean(means**2) + 1e-300)
    shapes = [(squares + floor**2) ** power for power, floor in product(_POWERS, _FLOORS)]
    scores = [_restricted_log_likelihood(errors, basis, each) for each in shapes]
    constant = _restricted_log_likelihood(errors, basis, np.ones(len(errors)))
    return [
        _Form(
            POWER, float(logsumexp(scores) - np.log(len(scores)) - constant), "grow with the mean"
        )
    ]


def _proportion(subject: Subject, errors: Array, basis: Array) -> list[_Form]:
    """For a target from 0 to 1, or a percentage that reaches 100, whose mean passes a half."""
    target, scaling = subject.data.target, subject.data.scaling
    if target.min() < 0 or not (target.max() <= 1 or target.max() == 100):
        return []
    means = scaling.target_shift + scaling.target_scale * subject.residuals.fitted
    shares = np.clip(means / whole_of(target), 0, 1)
    variances = shares * (1 - shares)
    if shares.max() < 0.5 or not variances.any():
        return []
    shape = np.hypot(variances, PROPORTION_FLOOR * np.sqrt(np.mean(variances**2)))
    score = _restricted_log_likelihood(errors, basis, shape)
    constant = _restricted_log_likelihood(errors, basis, np.ones(len(errors)))
    return [_Form(PROPORTION, score - constant, "shrink towards both ends, like a proportion's")]


def _restricted_log_likelihood(errors: Array, basis: Array, variances: Array) -> float:
    """Up to a constant, with the weights and the level of these variances integrated out."""
    rows = np.column_stack([basis, errors]) / np.sqrt(variances)[:, None]
    logs = np.log(np.abs(np.diag(np.linalg.qr(rows, "r"))) + 1e-300)
    return float(
        -np.log(variances).sum() / 2 - logs[:-1].sum() - (len(errors) - basis.shape[1]) * logs[-1]
    )


def _by_level(subject: Subject, errors: Array, basis: Array) -> list[_Form]:
    """For each category, and each input of two values, whose levels all have residuals to spare."""
    data, spare = subject.residuals.data, 1 - np.sum(basis**2, axis=1)
    found = {}
    for n, column in enumerate(data.schema.columns):
        levels, codes = np.unique(data.schema.values(data.inputs, n), return_inverse=True)
        if not 2 <= len(levels) <= (_MOST_LEVELS if column.levels else 2):
            continue
        squares, rows = np.bincount(codes, errors**2), np.bincount(codes, spare)
        if rows.min() < 1.5 or squares.min() < 1e-8 * squares.max():
            continue
        typical = np.exp(np.mean(np.log(squares / rows)))
        apart = _log_marginal(squares, rows, typical).sum()
        found[column.name] = float(
            apart - _log_marginal(squares.sum(), rows.sum(), squares.sum() / rows.sum())
        )
    return [
        _Form(f"~ {quoted(name)}", odds - np.log(len(found)), f"differ by {name}")
        for name, odds in found.items()
    ]


def _log_marginal(squares: Array, rows: Array, typical: float) -> Array:
    """Of sums of squares, up to a constant, under a scaled inverse χ² prior about the typical variance."""
    prior = _PRIOR_ROWS * typical
    return (
        gammaln((_PRIOR_ROWS + rows) / 2)
        - gammaln(_PRIOR_ROWS / 2)
        + (_PRIOR_ROWS * np.log(prior) - (_PRIOR_ROWS + rows) * np.log(prior + squares)) / 2
    )
