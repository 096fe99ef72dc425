"""A model's coefficients, or an equation's parameters, in the user's units.

A prior that pulls the weights towards zero helps predictions, but leaves a coefficient's interval far from
the truth. So coefficients are reported without it, and with it only in columns of their own.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Array, generator
from ..errors import InputError
from ..models.prediction import Prediction
from .fitted import Fitted
from .least_squares import LeastSquares, least_squares
from .posterior import Posterior
from .predictor import modelled
from .transformed import predictor_of

# A bias of half an sd takes a 95% interval down to 92%.
_MOVED = 0.5
# With fewer weights than this left to the prior, it moves a coefficient by about a tenth of an sd at most.
_UNDETERMINED = 0.01
_ENDS = ("estimate", "sd", "lower", "upper")
_PLAIN_ENDS = ("estimate", "se", "lower", "upper")


def with_terms(fit: Fitted) -> Fitted:
    """The fit on the scales that it was modelled on. It is an error if it has no coefficients."""
    if not predictor_of(fit).terms()[0]:
        raise InputError(
            "Only linear and polynomial models, terms and equations have coefficients, not "
            f'{fit.model}. Fit again with model="linear" or "poly:2" (--model linear), or with terms '
            'such as "y ~ a + b".'
        )
    return modelled(fit)


def is_shrunk(fit: Fitted) -> bool:
    """Whether a prior or a penalty that the weights share pulls them noticeably towards zero."""
    model, diagnostics = fit.parts[0].model, fit.diagnostics
    if (
        model.prior.flat_weights
        or model.mean.stated
        or not model.weight_prior.groups
        or diagnostics.get("penalty") == 0
    ):
        return False
    by_evidence = fit.ranked[0].effective_parameters if fit.ranked else 0.0
    return model.mean.size - diagnostics.get("effective_parameters", by_evidence) > _UNDETERMINED


def without_shrinkage(fit: Fitted) -> Fitted | None:
    """The fit whose coefficients are quoted, or None if the rows are too few to do without the prior.

    Least squares does not suit a latent Gaussian model, which has a fit of its own under a flat prior.
    """
    if not is_shrunk(fit):
        return fit
    part = fit.parts[0]
    if part.model.latent:
        return replace(fit, parts=(fit.unshrunk,)) if fit.unshrunk else None
    found = _least_squares(fit)
    if not found.degrees_of_freedom > 0:
        return None
    posterior = Posterior(
        found.weights[None],
        part.posterior.noise_weights[:1],
        axes=found.covariance_factor,
        noise_dof=found.degrees_of_freedom if np.isfinite(found.degrees_of_freedom) else None,
    )
    return replace(fit, parts=(replace(part, share=1.0, posterior=posterior),))


def quoted_terms(asked: Fitted, level: float) -> pd.DataFrame:
    """The first four columns of `coefficient_table`, which cost far less than the whole."""
    fit = with_terms(asked)
    names = predictor_of(fit).terms()[0]
    values = np.full((4, len(names)), np.nan)
    if unshrunk := without_shrinkage(fit):
        values = np.where(estimable_terms(fit), summary_of_terms(unshrunk, level), np.nan)
    return pd.DataFrame(values.T, names, list(_ENDS))


def coefficient_table(asked: Fitted, level: float) -> pd.DataFrame:
    """What `Fit.coefficients` returns."""
    fit = with_terms(asked)
    names, matrix, _ = predictor_of(fit).terms()
    unshrunk, shrunk = without_shrinkage(fit), summary_of_terms(fit, level)
    if unshrunk is None:
        quoted = np.nan * shrunk
    else:
        quoted = shrunk if unshrunk is fit else summary_of_terms(unshrunk, level)
    plain = quoted if fit.parts[0].model.latent else _by_least_squares(fit, level)
    estimable = estimable_terms(fit)
    rounding = 1e-9 * fit.data.scaling.target_scale * np.abs(matrix).sum(axis=1)
    moved = np.abs(quoted[0] - shrunk[0]) > _MOVED * shrunk[1] + rounding
    columns = {
        **dict(zip(_ENDS, quoted, strict=True)),
        "shrunk": estimable & (moved | (unshrunk is None)),
        **{f"unshrunk_{name}": each for name, each in zip(_PLAIN_ENDS, plain, strict=True)},
        "estimable": estimable & (unshrunk is not None),
        **{f"shrunk_{name}": each for name, each in zip(_ENDS, shrunk, strict=True)},
    }
    table = pd.DataFrame(columns, pd.Index(names, name="term")).rename_axis(columns=fit.model)
    if not estimable.all():
        table.loc[~estimable, table.select_dtypes(float).columns] = np.nan
    table.attrs |= {"model": fit.model, "target": fit.data.schema.target}
    return table


def summary_of_terms(fit: Fitted, level: float) -> Array:
    """(4, terms), as `summary`."""
    _, matrix, shift = predictor_of(fit).terms()
    curve = fit.parts[0].model.mean
    terms = _projected(fit, matrix).rescaled(shift, fit.data.scaling.target_scale)
    estimate, sd, lower, upper = summary(terms, level, median=not curve.linear)
    for each in fit.profiles:
        ends, own = np.array(each.at(level)), [lower[each.parameter], upper[each.parameter]]
        lower[each.parameter], upper[each.parameter] = np.where(np.isnan(ends), own, ends)
    return _shown(fit, sd, curve.within_bounds(np.array([estimate, lower, upper])))


def _shown(fit: Fitted, sd: Array, values: Array) -> Array:
    """(4, terms) as the user sees them, given the estimates and the intervals' ends as they were fitted."""
    curve = fit.parts[0].model.mean
    estimate, lower, upper = curve.shown(values)[0]
    return np.array([estimate, sd * curve.shown(values[0])[1], lower, upper])


def _least_squares(fit: Fitted) -> LeastSquares:
    curve = fit.parts[0].model.mean
    start = (
        _projected(fit, np.eye(curve.size)).mean if curve.linear else curve.initial(generator(0))
    )
    return least_squares(fit, start)


def _by_least_squares(fit: Fitted, level: float) -> Array:
    """(4, terms): the estimate, its standard error, and the ends of its t interval."""
    _, matrix, shift = predictor_of(fit).terms()
    estimate, error, reach = _least_squares(fit).project(
        matrix * fit.data.scaling.target_scale, level
    )
    return _shown(fit, error, estimate + shift + np.outer([0, -1, 1], reach))


def summary(found: Prediction, level: float, median: bool = False) -> tuple[Array, ...]:
    """The estimate, the sd and the ends of the interval. The median suits a skewed distribution."""
    centre = found.quantile(0.5) if median else found.mean
    return centre, found.function_sd, *found.interval(level)


def estimable_terms(fit: Fitted) -> Array:
    """Whether the rows determine each coefficient, so that it does not rest on the prior alone."""
    curve, scaling = fit.parts[0].model.mean.unaliased(), fit.data.scaling
    found = curve.coefficients(fit.data.schema.names, scaling.input_shift, scaling.input_scale)
    return curve.estimable_terms(fit.data.x, found[1]) if found else np.empty(0, bool)


def _projected(fit: Fitted, matrix: Array) -> Prediction:
    skewed = not fit.parts[0].model.mean.linear
    found = [
        each.distribution(each.weights @ matrix.T, lambda _: matrix, True, about_median=skewed)
        for each in (part.posterior for part in fit.parts)
    ]
    return Prediction.mixed([part.share for part in fit.parts], found)
