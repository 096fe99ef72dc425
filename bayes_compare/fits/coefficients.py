"""A model's coefficients, or an equation's parameters, in the user's units: as fitted, and by least
squares alone."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Array, generator
from ..errors import InputError
from ..models.curves.equation import EquationCurve
from ..models.prediction import Prediction
from ..models.rank import NullSpace
from .least_squares import least_squares
from .predictor import Predictor, modelled

if TYPE_CHECKING:
    from .fit import Fit

# A bias of half an sd takes a 95% interval down to 92%.
_MOVED = 0.5


def with_terms(asked: "Fit") -> "Fit":
    """The fit that answers for these coefficients, on the scales that it was modelled on."""
    fit = asked.basis_refit() if asked.basis_refit else asked
    if not Predictor(fit).terms()[0]:
        chosen = "" if fit is asked else ", which is the best basis for these rows"
        raise InputError(
            f"Only linear and polynomial models, terms and equations have coefficients, not "
            f'{fit.model}{chosen}. Fit again with model="linear" or "poly:2" (--model linear), and for '
            "effects that are not shrunk, prior=Prior.flat() (--prior flat)."
        )
    return modelled(fit)


def coefficient_table(asked: "Fit", level: float) -> pd.DataFrame:
    """What `Fit.coefficients` returns."""
    fit = with_terms(asked)
    names, matrix, shift = Predictor(fit).terms()
    model, scale = fit.parts[0].model, fit.data.scaling.target_scale
    curve, estimable = model.mean, estimable_terms(fit)
    terms = _projected(fit, matrix).rescaled(shift, scale)
    fitted = summary(terms, level, median=not curve.linear)
    if isinstance(curve, EquationCurve):
        fitted = _within_bounds(curve, *fitted)
    estimate, error, lower, upper = _unshrunk(fit, fitted, level)
    allowed = _MOVED * terms.function_sd + 1e-9 * scale * np.abs(matrix).sum(axis=1)
    moved = np.abs(estimate - terms.mean) > allowed
    columns = dict(zip(("estimate", "sd", "lower", "upper"), fitted, strict=True)) | {
        "shrunk": moved & estimable & (not model.prior.flat_weights and not curve.stated),
        "unshrunk_estimate": estimate,
        "unshrunk_se": error,
        "unshrunk_lower": lower,
        "unshrunk_upper": upper,
        "estimable": estimable,
    }
    table = pd.DataFrame(columns, pd.Index(names, name="term")).rename_axis(columns=fit.model)
    if not estimable.all():
        table.loc[~estimable, table.select_dtypes(float).columns] = np.nan
    table.attrs |= {"model": fit.model, "target": fit.data.schema.target}
    return table


def _unshrunk(fit: "Fit", fitted: tuple[Array, ...], level: float) -> tuple[Array, ...]:
    """As `summary`. Least squares does not suit a latent Gaussian model, which has a fit of its own
    under a flat prior."""
    model, scale = fit.parts[0].model, fit.data.scaling.target_scale
    if model.latent and not model.weight_prior.groups:
        return fitted
    if model.latent and fit.unshrunk is None:
        return tuple(np.nan * each for each in fitted)
    fit = replace(fit, parts=(fit.unshrunk,)) if model.latent and fit.unshrunk else fit
    _, matrix, shift = Predictor(fit).terms()
    if model.latent:
        return summary(_projected(fit, matrix).rescaled(shift, scale), level)
    curve = model.mean
    start = (
        _projected(fit, np.eye(curve.size)).mean if curve.linear else curve.initial(generator(0))
    )
    estimate, error, reach = least_squares(fit, start).project(matrix * scale, level)
    return estimate + shift, error, estimate + shift - reach, estimate + shift + reach


def summary(found: Prediction, level: float, median: bool = False) -> tuple[Array, ...]:
    """The estimate, the sd and the ends of the interval. The median suits a skewed distribution."""
    centre = found.quantile(0.5) if median else found.mean
    return centre, found.function_sd, *found.interval(level)


def _within_bounds(
    curve: EquationCurve, estimate: Array, sd: Array, *ends: Array
) -> tuple[Array, ...]:
    estimate, lower, upper = np.clip([estimate, *ends], curve.lower, curve.upper)
    return estimate, sd, lower, upper


def estimable_terms(fit: "Fit") -> Array:
    """Whether the rows determine each coefficient, so that it does not rest on the prior alone."""
    curve, scaling = fit.parts[0].model.mean.unaliased(), fit.data.scaling
    if isinstance(curve, EquationCurve):
        return curve.estimable
    found = curve.coefficients(fit.data.schema.names, scaling.input_shift, scaling.input_scale)
    return NullSpace.of(curve, fit.data.x).estimable(found[1]) if found else np.empty(0, bool)


def _projected(fit: "Fit", matrix: Array) -> Prediction:
    skewed = not fit.parts[0].model.mean.linear
    found = [
        each.distribution(each.weights @ matrix.T, lambda _: matrix, True, about_median=skewed)
        for each in (part.posterior for part in fit.parts)
    ]
    return Prediction.mixed([part.share for part in fit.parts], found)
