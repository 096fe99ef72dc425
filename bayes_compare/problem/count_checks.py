"""Notice counts that are fitted as measurements, and counts that their likelihood does not suit."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtr, ndtr

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.text import counted, number
from ..inference.latent.solution import Solution, solve
from ..models.likelihoods.counts import NegativeBinomial
from .objection import Objection

_COUNTS = "Fit these as counts before using the error bars."
_POISSON = '--likelihood poisson (likelihood="poisson")'
_NEGATIVE_BINOMIAL = '--likelihood negative-binomial (likelihood="negative-binomial")'
# Counts that are all above this are close enough to Gaussian.
_SMALL = 10
# ln of the odds that Kass and Raftery (1995) call strong.
_STRONG = 3.0


def may_be_counts(data: Dataset) -> bool:
    y = data.target
    whole = y[0] == round(y[0]) and bool((y == np.round(y)).all())
    return (
        whole and 0 <= y.min() <= _SMALL and y.max() > 1 and len(y) >= 10 and data.censoring is None
    )


def about_counts(data: Dataset, means: Array, sds: Array) -> list[Objection]:
    """If a likelihood for counts, about the fitted means, suits the rows no worse than the fit's own
    rounded Gaussian. Ratings and rounded measurements scatter too little for that."""
    y, logs = data.target, np.log(np.maximum(means, 0.1 * min(data.target.mean(), 1.0)))
    z = np.abs(y - means) / sds
    gaussian = np.log(np.maximum(ndtr(0.5 / sds - z) - ndtr(-0.5 / sds - z), 1e-12)).sum()
    sizes = np.append(1e6, np.geomspace(30, 0.3, 9))
    counts = NegativeBinomial().log_density(np, y, logs, 0.0, sizes[:, None]).sum(axis=1)
    dispersion = np.sum((y - means) ** 2) / np.exp(logs).sum()
    if counts.max() < gaussian - 1 or dispersion < 0.5:
        return []
    option = _NEGATIVE_BINOMIAL if counts.max() > counts[0] + 2 else _POISSON
    known = " in place of the known errors" * (data.target_sd is not None)
    return [
        Objection(
            _COUNTS,
            f"{data.schema.target} looks like counts: whole numbers from {y.min():g}, which scatter as "
            "counts do. A Gaussian's intervals are then of the wrong shape, too narrow above and too "
            f"wide below. If they are counts, use {option}{known}.",
        )
    ]


def about_zero_errors(data: Dataset) -> list[Objection]:
    """The root of a count is no estimate of its error where the count is small."""
    if data.target_sd is None or not data.target_sd.any() or data.target_sd.all():
        return []
    zeros, name = np.flatnonzero(data.target_sd == 0), data.schema.target_sd
    return [
        Objection(
            "Correct the known errors of zero before using these error bars.",
            f"{name} is zero in {counted(len(zeros), 'row')}, such as {data.describe(zeros[:1])}. That pins "
            "the curve there, and its error bars can be far too narrow. If the errors are the roots of "
            f"counts, leave them out and use {_POISSON}. Otherwise give those rows their real error.",
        )
    ]


def about_dispersion(solution: Solution) -> tuple[list[Objection], list[str]]:
    """An objection if the counts scatter more than Poisson counts do or have too many zeros, and a
    warning if they scatter much less."""
    model, best, y = solution.model, solution.best, solution.nested.y
    means, size = np.exp(best.fitted), best.setting.at.shape
    if size is None:
        wider = solve(replace(model, likelihood=NegativeBinomial(), peak=None), solution.data)
        if wider.log_evidence > solution.log_evidence + _STRONG:
            ratio = 1 + np.exp(wider.best.fitted).mean() / wider.best.setting.at.shape
            detail = (
                f"The counts are overdispersed: their variance is about {number(ratio, 2)} times their "
                f"mean, and Poisson's equals it. So its error bars are about {number(ratio**0.5, 2)} times "
                f"too narrow. Use {_NEGATIVE_BINOMIAL}."
            )
            return [Objection("The Poisson error bars are too narrow.", detail)], []
    zero = np.exp(model.likelihood.log_density(np, 0 * y, best.fitted, 0.0, size))
    seen, expected = int(np.sum(y == 0)), zero.sum()
    if (
        not solution.nested.dependence.size
        and seen > 1.2 * expected + 3.5 * np.sqrt(zero @ (1 - zero)) + 1
    ):
        detail = (
            f"{seen:,} counts are zero, where the model expects {expected:.0f}. If some rows could only "
            "be zero, the intervals are wrong: fit the other rows alone, or add an input that tells "
            "them apart."
        )
        return [Objection("These counts have too many zeros for the model.", detail)], []
    white = best.covariance.white
    spare = white @ best.covariance.precisions - best.effective_parameters
    squares = np.sum((y - means) ** 2 / means)
    if size is None and spare > 5 and squares < 0.6 * spare and chdtr(spare, squares) < 1e-3:
        return [], [
            f"The counts have only {squares / spare:.0%} of the variance of Poisson counts, so the error "
            'bars are too wide. Use --likelihood gaussian (likelihood="gaussian").'
        ]
    return [], []
