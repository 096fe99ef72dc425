"""Notice counts that are fitted as measurements, and counts that their likelihood does not suit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtr

from ..arrays import generator
from ..data.dataset import Dataset
from ..data.text import number, times_too_narrow
from ..findings import Finding, caution, objection, use
from ..inference.solvers.choice import solver_for
from ..models.likelihoods.counts import NegativeBinomial
from .fitted_rows import FittedRows
from .subject import STRONG, Subject

# Counts are close enough to Gaussian unless more than this share of them are this small.
_RARE, _SMALL = 0.005, 10
# A gain in log likelihood at which Poisson's error bars are no longer safe.
_OVERDISPERSED = 0.5


def unstated_counts(subject: Subject) -> Iterator[Finding]:
    if not (likelihood := likelihood_of_counts(subject, subject.data)):
        return
    changes: dict[str, Any] = {"likelihood": likelihood}
    if subject.data.target_sd is not None:
        changes["target_sd"] = None
    yield objection(
        "counts",
        "Fit these as counts before using the error bars.",
        f"{subject.data.schema.target} looks like counts: whole numbers from {subject.data.target.min():g}, "
        "which scatter as counts do. A Gaussian's intervals are then of the wrong shape, too narrow "
        "above and too wide below.",
        use("If they are counts, use {}.", **changes),
    )


def likelihood_of_counts(subject: Subject, data: Dataset) -> str:
    """The name of a likelihood for counts that, about the fitted means, suits the rows no worse than the
    fit's own rounded Gaussian, if one does. Ratings and rounded measurements scatter too little for that.

    data: the subject's rows, with any transform that they are modelled under.
    """
    model = subject.model
    if model.likelihood.own_scatter or (model.dependence and model.dependence.serial):
        return ""
    if not _may_be_counts(data):
        return ""
    rows = FittedRows.of(subject.residuals, data.log_target)
    y, means = np.round(rows.target), rows.means
    logs = np.log(np.maximum(means, 0.1 * min(data.target.mean(), 1.0)))
    sizes = np.append(1e6, np.geomspace(30, 0.3, 9))
    counts = NegativeBinomial().log_density(np, y, logs, 0.0, sizes[:, None]).sum(axis=1)
    # A noise curve gains about a nat for each of its weights by chance.
    behind = counts.max() < rows.rounded_log_likelihood - model.noise.size
    if behind or np.sum((y - means) ** 2) < 0.5 * np.exp(logs).sum():
        return ""
    return "negative-binomial" if counts.max() > counts[0] + _OVERDISPERSED else "poisson"


def _may_be_counts(data: Dataset) -> bool:
    y = data.target
    if y[0] != round(y[0]) or (y != np.round(y)).any():
        return False
    small = y.min() >= 0 and bool(np.mean(y <= _SMALL) > _RARE)
    return small and y.max() > 1 and len(y) >= 10 and data.censoring is None


def dispersion(subject: Subject) -> Iterator[Finding]:
    """If the counts scatter more than Poisson counts do, or much less, or have too many zeros."""
    model, optimum, found = subject.model, subject.optimum, subject.conditional
    if not (optimum and found and model.likelihood.discrete) or model.likelihood.coarse:
        return
    y, means, size = found.data.y, np.exp(found.fitted), optimum.point.shape
    if size is None:
        rival = replace(model, likelihood=NegativeBinomial(), start=None)
        wider = solver_for(rival, subject.data).optimise(generator(subject.seed))
        if wider.log_evidence > optimum.log_evidence + STRONG:
            assert wider.conditional is not None
            ratio = 1 + np.exp(wider.conditional.fitted).mean() / wider.point.shape
            yield objection(
                "overdispersed",
                "The Poisson error bars are too narrow.",
                f"The counts are overdispersed: their variance is about {number(ratio, 2)} times "
                "their mean, and Poisson's equals it. So its error bars are "
                f"{times_too_narrow(ratio**0.5)}.",
                use(likelihood="negative-binomial"),
            )
            return

    zero = np.exp(model.likelihood.log_density(np, 0 * y, found.fitted, 0.0, size))
    seen, expected = int(np.sum(y == 0)), zero.sum()
    if not subject.data.structure and seen > 1.2 * expected + 3.5 * np.sqrt(zero @ (1 - zero)) + 1:
        yield objection(
            "excess-zeros",
            "These counts have too many zeros for the model.",
            f"{seen:,} counts are zero, where the model expects {expected:.0f}. If some rows could "
            "only be zero, the intervals are wrong: fit the other rows alone, or add an input that "
            "tells them apart.",
        )
        return

    spare = found.covariance.white @ found.covariance.precisions - found.effective_parameters
    squares = np.sum((y - means) ** 2 / means)
    if size is None and spare > 5 and squares < 0.6 * spare and chdtr(spare, squares) < 1e-3:
        yield caution(
            "underdispersed",
            f"The counts have only {squares / spare:.0%} of the variance of Poisson counts, so the "
            "error bars are too wide.",
            use(likelihood="gaussian"),
        )
