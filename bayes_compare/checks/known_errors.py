"""Whether the errors that the user stated for the target can be right."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtr

from ..arrays import spaced
from ..data.text import counted
from ..findings import Finding, caution, objection, use
from ..fits.transformed import predictor_of
from .subject import FitSubject, Subject


def zero_errors(subject: Subject) -> Iterator[Finding]:
    """The root of a count is no estimate of its error where the count is small."""
    data = subject.data
    if data.target_sd is None or not data.target_sd.any() or data.target_sd.all():
        return
    zeros = np.flatnonzero(data.target_sd == 0)
    yield objection(
        "zero-known-errors",
        "Correct the known errors of zero before using these error bars.",
        f"{data.schema.target_sd} is zero in {counted(len(zeros), 'row')}, such as "
        f"{data.describe(zeros[:1])}. That pins the curve there, and its error bars can be far too "
        "narrow. Unless the target is a count, give those rows their real error.",
        use("If it is, use {}.", likelihood="poisson", target_sd=None),
    )


def small_scatter(subject: FitSubject) -> list[Finding]:
    """Extra scatter is inferred, but nothing can make stated errors smaller."""
    fit = subject.fit
    if fit.data.target_sd is None:
        return []
    data = fit.data.subset(spaced(len(fit.data), 1000))
    at = predictor_of(fit).moments(data.inputs, data.target_sd)
    squares = np.sum(((data.target - at["mean"]) / at["noise_sd"]) ** 2)
    spare = len(data) * (1 - subject.effective_parameters / len(fit.data))
    if spare < 1 or squares > spare / 2 or chdtr(spare, squares) > 1e-3:
        return []
    message = (
        f"The rows scatter only {np.sqrt(squares / spare):.2g} times as much as their stated errors. "
        "Either those are too large, or the rows share them. Resampling sees only the scatter, so the "
        "bootstrap's function sd leaves them out."
    )
    return [caution("known-errors-too-large", message)]
