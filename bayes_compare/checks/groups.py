"""Whether the groups or the series that the user stated are enough, and are modelled fully."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from ..arrays import Array, generator
from ..data.structure import MAX_SLOPES
from ..data.text import times_too_narrow
from ..errors import InputError
from ..findings import Finding, caution, objection, use
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..inference.solvers.regression import Conditional
from ..models.curves.slopes import Slopes
from ..models.formulas.addends import RandomTerm
from ..models.formulas.syntax import quoted
from ..models.shared.group_effects import GroupEffects
from .subject import STRONG, Subject

_FEW_GROUPS = 6
_MOST_PARAMETERS = 8


def few_groups(subject: Subject) -> Iterator[Finding]:
    dependence, structure = subject.model.dependence, subject.data.structure
    if not (dependence and structure and dependence.terms):
        return
    fewest = min(
        (structure.groupings[each.grouping] for each in dependence.terms),
        key=lambda each: each.count,
    )
    if fewest.count < _FEW_GROUPS:
        yield caution(
            "few-groups",
            f"{fewest.count} groups say little of the spread between groups, so the error bars rest "
            f"partly on its prior. If only these groups matter, make {fewest.name} a category among "
            "the inputs, and no group.",
        )


def short_series(subject: Subject) -> Iterator[Finding]:
    dependence, found = subject.model.dependence, subject.conditional
    if not (found and dependence and dependence.serial) or subject.data.groups is not None:
        return
    lasts = -1 / float(dependence.log_correlation(found.setting.at.dependence))
    shared = np.median(found.setting.serial / (found.setting.serial + found.covariance.white))
    if lasts > dependence.serial.span / 8 and shared > 0.2:
        yield caution(
            "short-series",
            f"The noise stays correlated for about {lasts / dependence.serial.span:.0%} of the series, "
            "which is too short to tell it from a trend or a random walk. The error bars rest "
            "partly on the prior, and may be too narrow. Use a longer series, or fit the changes "
            "from row to row.",
        )


@dataclass(frozen=True)
class DifferingSlope:
    """term: the position of the groups' term. column: that of the encoded input.
    slopes: the term's own, and then this one.
    factor: how many times too narrow one slope for all groups makes its error bar.
    """

    term: int
    column: int
    slopes: tuple[int, ...]
    factor: float


def differing_slope(subject: Subject) -> DifferingSlope | None:
    """If an input's slope differs by group, and the model has one slope for all."""
    data, optimum, found, dependence = (
        subject.data,
        subject.optimum,
        subject.conditional,
        subject.model.dependence,
    )
    if not (optimum and found and dependence) or dependence.varies_parameters:
        return None
    p_values = {
        (n, column): _same_slope_p_value(found, found.covariance.layout.terms[n].members, column)
        for n, term in enumerate(dependence.terms)
        if term.design.plain_inputs is not None and term.count <= MAX_SLOPES
        if [each.grouping for each in dependence.terms].count(term.grouping) == 1
        for column in range(data.x.shape[1])
        if column not in term.design.plain_inputs and _sd_of_rise(optimum, column) > 0
    }
    if not p_values or min(p_values.values()) > 0.05:
        return None
    (n, worst), terms = min(p_values, key=p_values.__getitem__), list(dependence.terms)
    slopes = (*(terms[n].design.plain_inputs or ()), worst)
    terms[n] = replace(terms[n], design=Slopes(slopes))
    if (rival := _favoured(subject, terms)) is None:
        return None
    factor = max(_sd_of_rise(rival, worst) / _sd_of_rise(optimum, worst), 1.0)
    return DifferingSlope(n, worst, slopes, factor)


def missing_slopes(subject: Subject) -> Iterator[Finding]:
    if not (found := subject.once(differing_slope)):
        return
    data, n, slopes = subject.data, found.term, found.slopes
    places = zip(data.schema.columns, data.schema.places, strict=True)
    names = [each.name for each, at in places if any(at.start <= own < at.stop for own in slopes)]
    remedy, stated = (
        use(group_slopes=names),
        list(subject.formula.random_terms if subject.formula else ()),
    )
    if n < len(stated) and subject.formula:
        stated[n] = replace(stated[n], terms=" + ".join(["1", *map(quoted, names)]))
        remedy = use(model=str(subject.formula.with_random_terms(stated)))
    yield objection(
        "group-slopes",
        "Let the slopes differ by group before using these error bars.",
        f"The slope of {data.schema.names[found.column]} differs from group to group, and the model has "
        f"one for all. So its error bar is {times_too_narrow(found.factor)}.",
        remedy,
    )


def fixed_parameters(subject: Subject) -> Iterator[Finding]:
    """If a parameter of an equation differs by group, and is not among those that the user let vary."""
    formula, dependence, optimum = subject.formula, subject.model.dependence, subject.optimum
    if not (
        formula and formula.random_terms and optimum and dependence and dependence.varies_parameters
    ):
        return
    curve, first = subject.model.mean.equation, dependence.terms[0]
    varied = {each.parameter for each in dependence.terms if each.grouping == first.grouping}
    # A coefficient of a parameter's terms has a colon in its name.
    names = [
        each.text
        for each in curve.function.places
        if each.text not in varied and ":" not in each.text
    ]
    rivals = {
        name: rival
        for name in names[:_MOST_PARAMETERS]
        if (
            rival := _favoured(
                subject, [*dependence.terms, GroupEffects(first.grouping, Slopes(), name)]
            )
        )
    }
    if not rivals:
        return
    name = max(rivals, key=lambda each: rivals[each].log_evidence)
    wide, narrow = (
        np.linalg.norm(curve.expansion[curve.places_of(name)] @ each.gaussian.posterior.axes)
        for each in (rivals[name], optimum)
    )
    term = RandomTerm("1", formula.random_terms[0].columns, name)
    yield objection(
        "group-slopes",
        f"Let {name} differ by group before using these error bars.",
        f"{name} differs from group to group, and the model has one value for all. So its error bar is "
        f"{times_too_narrow(float(wide / narrow))}.",
        use(model=str(formula.with_random_terms([*formula.random_terms, term]))),
    )


def _favoured(subject: Subject, terms: list[GroupEffects]) -> Optimum | None:
    """The optimum with these terms of group effects, if the evidence favours them."""
    model = subject.model
    assert model.dependence is not None and subject.optimum is not None
    richer = replace(model, dependence=replace(model.dependence, terms=tuple(terms)), start=None)
    with suppress(InputError):  # The rows may not determine it.
        rival = solver_for(richer, subject.data).optimise(generator(subject.seed))
        if rival.log_evidence >= subject.optimum.log_evidence + STRONG - 1:
            return rival
    return None


def _same_slope_p_value(found: Conditional, members: Array, column: int) -> float:
    """By each group's regression of the whitened residuals on this input."""
    values = found.data.x[:, column]
    apart = values - (np.bincount(members, values) / np.bincount(members))[members]
    left, own = found.covariance.innovations(np.column_stack([found.residuals, apart])).T
    sums, squares = (np.bincount(members, own * each) for each in (left, own))
    varies = squares > 1e-9 * squares.max()
    if varies.sum() < 3 or np.abs(apart).max() < 1e-9:
        return 1.0
    return float(chdtrc(varies.sum() - 1, np.sum(sums[varies] ** 2 / squares[varies])))


def _sd_of_rise(optimum: Optimum, column: int) -> float:
    """Of the curve, over the range of one input. It is zero for one that only an offset or the noise uses."""
    curve, posterior, x = optimum.gaussian.model.mean, optimum.gaussian.posterior, optimum.data.x
    ends = x[[x[:, column].argmin()] * 2]
    ends[1, column] = x[:, column].max()
    return float(
        np.linalg.norm(np.diff(curve.jacobian(posterior.weights[0], ends), axis=0) @ posterior.axes)
    )
