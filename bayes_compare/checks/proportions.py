"""Successes out of trials that scatter more than the binomial allows, or say too little for Laplace's
approximation."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc, expit

from ..data.structure import ROW_ORDER
from ..data.text import number, times_too_narrow
from ..findings import Finding, Remedy, fault, objection, use
from ..inference.solvers.nested.effect_quadrature import suits_quadrature
from ..models.formulas.addends import RandomTerm
from .subject import FitSubject, Subject

# Pearson's statistic must have a p-value below this, and be this many times its expectation.
_ALARMS, _MATTERS = 0.01, 1.3
# Laplace's approximation fails where an effect rests on fewer trials than this, and has a larger sd
# than this.
_FEW_TRIALS, _WIDE = 10, 0.7


def overdispersion(subject: Subject) -> Iterator[Finding]:
    found = subject.conditional
    if not (found and subject.model.likelihood.coarse) or (trials := found.data.trials) is None:
        return
    shares, several = expit(found.fitted), trials > 1
    # A row that is all but sure of its outcome would swamp the sum whenever it had the other.
    variances = trials * shares * (1 - shares)
    rows = several & (variances > 0.1)
    spare = (
        found.covariance.white[rows] @ found.covariance.precisions[rows]
        - found.effective_parameters * rows.mean()
    )
    squares = np.sum((found.data.target - trials * shares)[rows] ** 2 / variances[rows])
    if spare < 3 or squares < _MATTERS * spare or chdtrc(spare, squares) > _ALARMS:
        return
    yield objection(
        "overdispersed",
        "The binomial error bars are too narrow.",
        f"The successes are overdispersed: their variance is about {number(squares / spare, 2)} times the "
        f"binomial's, as when the trials of a row are not independent. So the error bars are "
        f"{times_too_narrow((squares / spare) ** 0.5)}.",
        *_effect_for_each_row(subject),
    )


def _effect_for_each_row(subject: Subject) -> Iterator[Remedy]:
    wording, formula = "Give each row an effect of its own, with {}.", subject.formula
    if subject.data.groups is None:
        yield use(wording, group=ROW_ORDER)
    elif formula and (
        richer := formula.with_random_terms([*formula.random_terms, RandomTerm("1", (ROW_ORDER,))])
    ):
        yield use(wording, model=str(richer))


def poor_approximation(subject: FitSubject) -> Iterator[Finding]:
    """For a method that rests on Laplace's approximation, where quadrature cannot correct it."""
    fit = subject.fit
    part, data, structure = fit.parts[0], fit.data, fit.data.structure
    dependence, values = part.model.dependence, part.posterior.dependence
    if (
        not (part.model.likelihood.coarse and structure and dependence)
        or values is None
        or fit.sample_stats
    ):
        return
    if suits_quadrature(part.model.likelihood, dependence):
        return
    total = len(data) if data.trials is None else data.trials.sum()
    typical = np.median(values, axis=0)
    # The trials for each effect, and the sd of what the effects add to a row.
    effects = [
        (total / structure.groupings[term.grouping].count / term.count, np.linalg.norm(root))
        for term, root in zip(dependence.terms, dependence.roots(typical), strict=True)
    ]
    if dependence.serial:
        lasts = max(-1 / float(dependence.log_correlation(typical)), 1.0)
        effects.append(
            (lasts * total / len(data), np.exp(-np.median(part.posterior.noise_weights) / 2))
        )
    if few := [trials for trials, sd in effects if trials < _FEW_TRIALS and sd > _WIDE]:
        yield fault(
            "poor-approximation",
            f"Each shared effect rests on only about {number(min(few), 2)} trials. This method "
            "takes it to be Gaussian, which then makes the spread between groups too small and "
            "pulls the coefficients towards zero.",
            use(method="hmc"),
        )
