"""Whether the target is on the right scale."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import spaced
from ..data.text import number
from ..findings import Finding, caution, objection, use
from ..fits.fitted import is_stated
from ..fits.predictor import fitted_scale
from ..fits.transformed import predictor_of
from .subject import STRONG, FitSubject, Subject


def log_scale(subject: Subject) -> Iterator[Finding]:
    return favoured_logarithm(subject.data.schema.target, subject.log_scale_odds)


def favoured_logarithm(target: str, lead: float) -> Iterator[Finding]:
    """Given ln of the odds for it."""
    if lead <= STRONG:
        return
    odds = number(np.exp(lead), 2) if lead < 12 else f"about 10^{lead / np.log(10):.0f}"
    yield objection(
        "log-scale",
        "Change the scale before using these error bars.",
        f"The evidence strongly favours the logarithm of {target}, at {odds} to 1: its "
        "errors seem to be in proportion to its size. On its own scale the intervals have the wrong shape.",
        use(transform="log"),
    )


def below_zero(subject: FitSubject) -> Iterator[Finding]:
    """If every target is above zero, and the 95% interval at a training row is not.

    Where the evidence or known errors speak against a log scale, or the user wrote the curve and nothing
    speaks for one, the rows may just happen to lie above zero. It then takes a fit that expects several of
    them not to. `predict` marks each such interval in any case.
    """
    fit, data = subject.fit, subject.fit.data
    against = subject.log_scale_odds < 0 or data.target_sd is not None
    if data.target.min() <= 0 or fitted_scale(replace(fit, data=subject.data)):
        return
    if data.censoring is not None and data.censoring.min() < 0:
        return  # Nothing says that those values are above zero.
    some = data.subset(np.append(spaced(len(data), 100), np.argmin(data.target)))
    found = predictor_of(replace(fit, conformity=None)).prediction(
        some.inputs, some.target_sd, some.particulars.unrelated
    )
    below = found.cdf(0 * some.target)
    by_chance = against or (is_stated(fit) and subject.log_scale_odds <= 0)
    if not below.max() > 0.025 or (by_chance and len(data) * below[:-1].mean() < 3):
        return
    message = (
        f"Every value of {data.schema.target} is above zero, but its 95% interval goes below zero, as in "
        f"{some.describe(np.argsort(below)[-1:])}."
    )
    if against:
        advice = "If it cannot be negative, read such a limit as zero: the evidence is against a log scale."
        yield caution("below-zero", f"{message} {advice}")
    else:
        yield caution(
            "below-zero", message, use("If it cannot be negative, use {}.", transform="log")
        )
