"""Whether the groups or the series that the user stated are enough, and are modelled fully."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ..arrays import Array, generator
from ..data.structure import MAX_SLOPES
from ..data.text import number
from ..findings import Finding, caution, objection, use
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..inference.solvers.regression import Conditional
from .subject import STRONG, Subject

_FEW_GROUPS = 6


def few_groups(subject: Subject) -> Iterator[Finding]:
    if subject.model.grouped and (count := subject.data.clusters().max() + 1) < _FEW_GROUPS:
        yield caution(
            "few-groups",
            f"{count} groups say little of the spread between groups, so the error bars rest partly on its "
            "prior. If only these groups matter, make them an input with --categories in place of --group.",
        )


def short_series(subject: Subject) -> Iterator[Finding]:
    dependence, found = subject.model.dependence, subject.conditional
    if not (found and dependence and dependence.serial) or subject.data.groups is not None:
        return
    lasts = -1 / float(dependence.log_correlation(found.setting.at.dependence))
    shared = np.median(found.setting.serial / (found.setting.serial + found.covariance.white))
    if lasts > dependence.span / 8 and shared > 0.2:
        yield caution(
            "short-series",
            f"The noise stays correlated for about {lasts / dependence.span:.0%} of the series, "
            "which is too short to tell it from a trend or a random walk. The error bars rest "
            "partly on the prior, and may be too narrow. Use a longer series, or fit the changes "
            "from row to row.",
        )


def missing_slopes(subject: Subject) -> Iterator[Finding]:
    """If an input's slope differs by group, and the model has one slope for all."""
    model, data, optimum, found = subject.model, subject.data, subject.optimum, subject.conditional
    dependence = model.dependence
    if (
        not (optimum and found and dependence and dependence.grouped)
        or len(dependence.slopes) == MAX_SLOPES
    ):
        return
    inputs = [each for each in range(data.x.shape[1]) if each not in dependence.slopes]
    p_values = {each: _same_slope_p_value(found, each) for each in inputs}
    if not inputs or p_values[worst := min(inputs, key=p_values.__getitem__)] > 0.05:
        return
    richer = replace(dependence, slopes=(*dependence.slopes, worst))
    rival = solver_for(replace(model, dependence=richer, start=None), data).optimise(
        generator(subject.seed)
    )
    if rival.log_evidence < optimum.log_evidence + STRONG - 1:
        return

    places = zip(data.schema.columns, data.schema.places, strict=True)
    names = [
        each.name for each, at in places if any(at.start <= n < at.stop for n in richer.slopes)
    ]
    ends = found.data.x[[found.data.x[:, worst].argmin()] * 2]
    ends[1, worst] = data.x[:, worst].max()
    factor = max(_sd_of_rise(rival, ends) / _sd_of_rise(optimum, ends), 1.0)
    yield objection(
        "group-slopes",
        "Let the slopes differ by group before using these error bars.",
        f"The slope of {data.schema.names[worst]} differs from group to group, and the model has "
        f"one for all. So its error bar is about {number(factor, 2)} times too narrow.",
        use(group_slopes=names),
    )


def _same_slope_p_value(found: Conditional, column: int) -> float:
    """By each group's regression of the whitened residuals on this input."""
    layout, values = found.covariance.layout, found.data.x[:, column]
    means = np.add.reduceat(values, layout.starts) / np.diff(layout.starts, append=len(values))
    apart = values - means[layout.members]
    left, own = found.covariance.innovations(np.column_stack([found.residuals, apart])).T
    sums, squares = (np.add.reduceat(own * each, layout.starts) for each in (left, own))
    varies = squares > 1e-9 * squares.max()
    if varies.sum() < 3 or np.abs(apart).max() < 1e-9:
        return 1.0
    return float(chdtrc(varies.sum() - 1, np.sum(sums[varies] ** 2 / squares[varies])))


def _sd_of_rise(optimum: Optimum, ends: Array) -> float:
    """Of the curve, from the first of two scaled inputs to the second."""
    curve, posterior = optimum.gaussian.model.mean, optimum.gaussian.posterior
    return float(
        np.linalg.norm(np.diff(curve.jacobian(posterior.weights[0], ends), axis=0) @ posterior.axes)
    )
