"""Test a latent Gaussian model's assumptions on the rows that it was fitted to."""

import shlex
from dataclasses import replace

import numpy as np
from scipy.linalg import orth
from scipy.optimize import linprog
from scipy.special import chdtrc

from ..arrays import Array, spaced
from ..data.structure import MAX_SLOPES
from ..data.text import number
from ..inference.latent.solution import Solution, solve
from ..models.curves.equation import EquationCurve
from ..models.curves.process import GaussianProcess
from .dependence_checks import Suspicion, suspicion, tested_rows
from .latent_search import innovations
from .objection import Objection
from .parameter_checks import Checked, check_parameters
from .score_test import bends

# ln of the odds that Kass and Raftery (1995) call strong.
_STRONG = 3.0
_MISFIT_P_VALUE = 0.003
_FEW_GROUPS = 6


def latent_faults(solution: Solution) -> list[str]:
    """Counts of zero and censored values bound the curve on one side only. Where a weight rests on
    such rows alone, its likelihood has no peak."""
    nested, data = solution.nested, solution.nested.data
    if nested.gaussian or not len(flat := nested.model.weight_prior.flat):
        return []
    sides = -1 * (data.target == 0) if data.censoring is None else data.censoring
    if not len(rows := _separated(solution.best.jacobian[:, flat], sides)):
        return []
    kind = "zero" if nested.model.likelihood.counts else "censored"
    return [
        f"Part of the curve rests only on rows that are all {kind}, such as {data.describe(rows[:1])}. They "
        "bound it on one side, and no error bar holds for it. Merge their level with another, leave "
        'them out, or use --model linear (model="linear") and the default prior, which limits it.'
    ]


def _separated(design: Array, sides: Array) -> Array:
    """The rows that the curve can move ever further to their own side, with no other row against it
    (Albert and Anderson 1984)."""
    design, bounds = orth(design / (np.linalg.norm(design, axis=0) + 1e-300)), np.flatnonzero(sides)
    squares, directions = np.linalg.eigh(design[sides == 0].T @ design[sides == 0])
    if not (free := squares < 1e-10).any():
        return bounds[:0]
    moves = sides[bounds, None] * (design[bounds] @ directions[:, free])
    moves[np.abs(moves) < 1e-4 * np.abs(moves).max()] = 0.0
    best = linprog(-moves.sum(axis=0), -moves, np.zeros(len(moves)), bounds=(-1, 1)).x
    return bounds[moves @ best > 1e-3 * np.abs(moves).max()]


def latent_warnings(solution: Solution) -> list[str]:
    nested, setting, found = solution.nested, solution.best.setting, []
    dependence, structure = nested.dependence, nested.data.structure
    if dependence.grouped and (count := len(nested.layout.starts)) < _FEW_GROUPS:
        found.append(
            f"{count} groups say little of the spread between groups, so the error bars rest partly on "
            "its prior. If only these groups matter, make them an input with --categories in place of "
            "--group."
        )
    if structure and dependence.serial and structure.groups is None:
        lasts = -1 / float(dependence.log_correlation(setting.at.dependence))
        shared = np.median(setting.serial / (setting.serial + solution.best.covariance.white))
        if lasts > dependence.span / 8 and shared > 0.2:
            found.append(
                f"The noise stays correlated for about {lasts / dependence.span:.0%} of the series, which "
                "is too short to tell it from a trend or a random walk. The error bars rest partly on the "
                "prior, and may be too narrow. Use a longer series, or fit the changes from row to row."
            )
    if isinstance(curve := setting.curve, GaussianProcess):
        omitted = curve.omitted_variance(nested.data.x, setting.features) / setting.at.alphas[0]
        if omitted @ solution.best.covariance.precisions > 0.25 * len(omitted):
            more = 3 * len(curve.centres)
            found.append(
                f"The curve bends more than its {len(curve.centres)} inducing rows can follow, which "
                f'widens the error bars. Use --model gp:{more} (model="gp:{more}").'
            )
    return found


def latent_lack_of_fit(solution: Solution) -> str:
    """A score test for smooth bends beside a named curve, under the fitted covariance."""
    model, best, data = solution.model, solution.best, solution.nested.data
    if not model.mean.has_tangent or len(data) < 10:
        return ""
    curve = solution.nested.function(best.setting, best.weights)
    left, least = best.target - curve, 1.0
    # What the noise is, as a multiple of what the likelihood takes it for.
    excess = max(float(left @ best.solved) / max(len(data) - best.effective_parameters, 1.0), 1.0)
    some = spaced(len(data), 20_000)
    for features in (families := bends(data.x, curve, some)):
        solved = best.covariance.solve(features)
        taken = solved.T @ best.jacobian @ best.factor
        values, vectors = np.linalg.eigh(features.T @ solved - taken @ taken.T)
        kept = values > 1e-6 * np.sum(features * solved) + 1e-100
        squares = np.sum((best.solved @ features @ vectors[:, kept]) ** 2 / values[kept])
        least = min(least, chdtrc(kept.sum(), squares / excess) if kept.any() else 1.0)
    if not least * len(families) < _MISFIT_P_VALUE:
        return ""
    advice = "Change it, or use" if model.mean.stated else "Use"
    prior = " and the default prior" * (model.prior.is_about_weights and not model.mean.stated)
    return (
        f"The model {model.name} does not fit: its residuals follow a pattern that the noise does not "
        f'explain. The curve\'s error bars leave this out. {advice} --model gp (model="gp"){prior}.'
    )


def missing_slopes(solution: Solution) -> list[Objection]:
    """If an input's slope differs by group, and the model has one slope for all."""
    dependence, data = solution.nested.dependence, solution.nested.data
    if not dependence.grouped or len(dependence.slopes) == MAX_SLOPES:
        return []
    layout, left, hints = solution.nested.layout, innovations(solution)[0], {}
    sizes = np.diff(layout.starts, append=len(left))
    for n in (each for each in range(data.x.shape[1]) if each not in dependence.slopes):
        apart = (
            data.x[:, n] - (np.add.reduceat(data.x[:, n], layout.starts) / sizes)[layout.members]
        )
        own = solution.best.covariance.innovations(apart[:, None])[:, 0]
        sums, squares = (np.add.reduceat(own * each, layout.starts) for each in (left, own))
        if (varies := squares > 1e-9 * squares.max()).sum() > 2 and np.abs(apart).max() > 1e-9:
            hints[n] = chdtrc(varies.sum() - 1, np.sum(sums[varies] ** 2 / squares[varies]))
    if not hints or hints[worst := min(hints, key=hints.__getitem__)] > 0.05:
        return []
    richer = replace(dependence, slopes=(*dependence.slopes, worst))
    rival = solve(replace(solution.model, dependence=richer, peak=None), solution.data)
    if rival.log_evidence < solution.log_evidence + _STRONG - 1:
        return []
    places = zip(data.schema.columns, data.schema.places, strict=True)
    names = [
        each.name for each, at in places if any(at.start <= n < at.stop for n in richer.slopes)
    ]
    ends = data.x[[data.x[:, worst].argmin()] * 2]
    ends[1, worst] = data.x[:, worst].max()
    new, old = (
        np.linalg.norm(
            np.diff(each.setting.curve.jacobian(each.weights, ends), axis=0) @ each.factor
        )
        for each in (rival.best, solution.best)
    )
    detail = (
        f"The slope of {data.schema.names[worst]} differs from group to group, and the model has one for "
        f"all. So its error bar is about {number(max(float(new / old), 1.0), 2)} times too narrow. Use "
        f"--group-slopes {shlex.quote(','.join(names))} (group_slopes={names})."
    )
    return [Objection("Let the slopes differ by group before using these error bars.", detail)]


def latent_suspicion(solution: Solution, flexible: bool, misfit: bool) -> Suspicion | None:
    """Any dependence that is left in the innovations."""
    nested, best, (values, design) = solution.nested, solution.best, innovations(solution)
    if nested.model.mean.nonparametric:
        design = design[:, :1]
    rows = tested_rows(nested.data, design.shape[1])
    sds = np.sqrt(best.setting.variance + best.setting.serial + nested.model.likelihood.counts)[
        rows
    ]
    flexibility = flexible * best.effective_parameters
    some = nested.data.scaled_subset(rows)
    return suspicion(solution.model, some, values[rows], design[rows], sds, flexibility, misfit)


def latent_parameters(solution: Solution) -> Checked:
    """An equation's profiles, on independent rows that give its parameters about the same sds."""
    nested, best = solution.nested, solution.best
    if not isinstance(curve := nested.model.mean, EquationCurve):
        return Checked()
    beta = 1 / (best.covariance.white + best.setting.serial)
    independent = np.linalg.pinv((best.jacobian.T * beta) @ best.jacobian).diagonal()
    beta = beta * min(np.median(independent / (best.factor**2).sum(axis=1)), 1.0)
    scaling = nested.data.scaling
    target = scaling.target_shift + scaling.target_scale * (best.target - best.shared)
    rows = replace(nested.data, target=target).with_scaling(scaling)
    return check_parameters(curve, rows, beta, curve.parameters(best.weights))
