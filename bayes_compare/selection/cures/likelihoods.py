"""The likelihood `auto`.

A curve that the user wrote keeps its meaning. An equation is for the mean under any likelihood. Terms
would add up on another scale under a link, so they get one only for a target of 0 and 1.
"""

from dataclasses import replace

import numpy as np

from ...checks.counts import likelihood_of_counts
from ...checks.fitted_rows import FittedRows
from ...checks.lack_of_fit import lack_of_fit
from ...checks.outliers import has_outliers
from ...checks.separation import separation
from ...checks.subject import STRONG
from ...models.likelihoods.gamma import Gamma
from ..posing import Posed
from ..scales import Scales
from .contract import Proposal, to_prevent

# The gain in log likelihood at which the gamma takes the place of a Gaussian, on either scale.
_GAIN = 2.0
# A 95% interval, with the doubt about the curve in it, reaches up to so many noise sds from the curve.
_REACH = 3.0
# Student's t is not chosen if more than this share of the rows have one value.
_MANY_TIES = 0.15
_SHAPES = np.geomspace(0.2, 100, 60)


def binary(posed: Posed) -> Proposal | None:
    if not (_is_open(posed, "binomial") and np.isin(posed.data.target, (0, 1)).all()):
        return None
    scale = ", so its terms are for the log odds" * _has_terms(posed)
    return _proposal(posed, "binomial", f"as binomial, since it is 0 or 1{scale}")


def counts(posed: Posed) -> Proposal | None:
    if not _is_open(posed, "poisson") or _has_terms(posed):
        return None
    if not (name := likelihood_of_counts(posed.subject, posed.problem.data)):
        return None
    kind = "Poisson" if name == "poisson" else "negative binomial"
    return _proposal(posed, name, f"as {kind}, since its whole numbers scatter as counts do")


def gamma(posed: Posed) -> Proposal | None:
    data = posed.data
    if not _is_open(posed, "gamma") or _has_terms(posed) or data.target.min() <= 0:
        return None
    rows = FittedRows.of(posed.subject.residuals, posed.problem.data.log_target)
    if rows.means.min() <= 0 or len(np.unique(rows.values)) < 10:
        return None
    densities = Gamma().log_density(np, rows.target, np.log(rows.means), 0.0, _SHAPES[:, None])
    if densities.sum(axis=1).max() < rows.log_likelihood + _GAIN:
        return None
    return _proposal(posed, "gamma", "as a gamma variable, which suits its skew best")


def positive(posed: Posed) -> Proposal | None:
    """For the model `auto`: the logarithm, where a Gaussian's intervals reach below zero and no target does.
    Such an interval is plainly wrong, so here it takes strong evidence to keep the target's own scale."""
    data, recipe = posed.data, posed.recipe
    if not (recipe.chooses_likelihood and recipe.model == "auto") or posed.problem.data.log_target:
        return None
    if not Scales(data, recipe, posed.problem.label).target_may_be_logged:
        return None
    rows = FittedRows.of(posed.subject.residuals, False)
    if np.min(rows.centres / rows.sds) > _REACH:
        return None
    note = (
        f"Modelled {data.schema.target} on a log scale, since its intervals would otherwise reach zero or "
        f"come near it. Results are in the table's own units. {to_prevent('transform', 'none')}"
    )
    return Proposal(
        data,
        replace(recipe, transform="log"),
        note,
        lambda rival: rival.log_evidence > posed.log_evidence - STRONG,
    )


def heavy_tails(posed: Posed) -> Proposal | None:
    """Not on a log scale, where the curve would change from the mean to the median; nor if many rows have
    one value, to which the t would shrink."""
    subject = posed.subject
    if not _is_open(posed, "student") or posed.problem.data.log_target:
        return None
    if not has_outliers(subject) or subject.once(lack_of_fit):
        return None
    if np.unique(posed.data.target, return_counts=True)[1].max() > _MANY_TIES * len(posed.data) + 1:
        return None
    return _proposal(posed, "student", "with Student's t, since a few rows lie far from the rest")


def _is_open(posed: Posed, name: str) -> bool:
    return posed.recipe.chooses_likelihood and name not in posed.recipe.ruled_out


def _has_terms(posed: Posed) -> bool:
    """Whether the user chose a curve that has a coefficient for each of its terms."""
    curve, data = posed.subject.model.mean, posed.subject.data
    if curve.equation or posed.subject.searched or posed.recipe.curve == "gp":
        return False
    scaling = data.scaling
    return bool(curve.coefficients(data.schema.names, scaling.input_shift, scaling.input_scale))


def _proposal(posed: Posed, name: str, how: str) -> Proposal:
    note = f"Modelled {posed.data.schema.target} {how}. {to_prevent('likelihood', 'gaussian')}"
    return Proposal(posed.data, replace(posed.recipe, likelihood=name), note, _stays_inside)


def _stays_inside(rival: Posed) -> bool:
    """An equation such as a line can reach a mean of zero, or a probability of one, and has no error bar
    there."""
    return not (rival.subject.model.mean.equation and any(separation(rival.subject)))
