"""Whether a fit's predictions make sense."""

from dataclasses import replace

import numpy as np

from ..arrays import spaced
from ..data.text import number
from ..findings import Finding, caution, fault, use
from ..fits.fitted import integrates_kernel, is_stated
from ..fits.transformed import predictor_of
from .subject import FitSubject

# A robust or a weighted fit does not minimise the squared errors, so on pure noise it can be a little worse.
_WORSE_THAN_CONSTANT = 1.2


def worse_than_constant(subject: FitSubject) -> list[Finding]:
    """A fault if, in the user's units and at its own rows, it predicts worse than a constant does."""
    fit = replace(subject.fit, data=subject.data)
    if fit.data.censoring is not None:
        return []  # The rows that were measured are a selection, which a constant fits too well.
    if fit.parts[0].model.grouped:
        return []  # The curve is that of all groups, which a constant beats if one has most of the rows.
    data = fit.data.subset(spaced(len(fit.data), 2000))
    # A fit rightly ignores a row with a large known error, and so does this constant.
    weights = (
        data.weights if data.target_sd is None else 1 / (data.target_sd**2 + data.target.var())
    )
    mean = predictor_of(fit).moments_like(data)["mean"]
    error, spread = (
        np.sqrt(np.average((data.target - each) ** 2, weights=weights))
        for each in (mean, np.average(data.target, weights=weights))
    )
    if not error > _WORSE_THAN_CONSTANT * spread:
        return []
    message = (
        f"It predicts {data.schema.target} worse than a constant does: its errors have a root mean square "
        f"of {number(error)}, and the target an sd of {number(spread)}."
    )
    return [fault("worse-than-constant", message, use(model="gp"))]


def wild_between_rows(subject: FitSubject) -> list[Finding]:
    """An unpenalised or resampled curve can swing wildly between the rows. A Gaussian process that
    carries the doubt about its length scales is wide only where it should be."""
    fit = subject.fit
    inputs, process = fit.data.inputs, fit.parts[0].model.mean.nonparametric
    if (
        inputs.shape[1] != 1
        or fit.data.schema.columns[0].levels
        or integrates_kernel(fit)
        or is_stated(fit)
    ):
        return []
    grid = np.linspace(inputs.min(), inputs.max(), 25)[:, None]
    widest = predictor_of(fit).moments(grid)["function_sd"].max()
    if widest < 2 * fit.data.per_trial.std():
        return []
    message = (
        f"Between the rows the curve is all but undetermined: its sd reaches {widest:.2g}. Use "
        f"{'' if process else 'a smaller model, or '}a scale on which the input is evenly spread, "
        "such as its logarithm."
    )
    return [caution("undetermined-between-rows", message)]
