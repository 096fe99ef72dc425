"""A polynomial's terms in the user's units: as fitted, and without the prior."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from ..models.curves.polynomial import Polynomial
from ..models.prediction import Prediction
from ..models.rank import NullSpace
from .least_squares import least_squares
from .predictor import Predictor

if TYPE_CHECKING:
    from .fit import Fit

# A bias of half an sd takes a 95% interval down to 92%.
_MOVED = 0.5


def coefficient_table(asked: "Fit", level: float) -> pd.DataFrame:
    """What `Fit.coefficients` returns."""
    fit = asked.basis_refit() if asked.basis_refit else asked
    names, matrix, shift = Predictor(fit).terms()
    if not names:
        chosen = "" if fit is asked else ", which is the best basis for these rows"
        raise InputError(
            f"Only linear and polynomial models have coefficients, not {fit.model}{chosen}. Fit again "
            'with model="linear" or "poly:2" (--model linear), and for effects that are not shrunk, '
            "prior=Prior.flat() (--prior flat)."
        )
    model, scale = fit.parts[0].model, fit.data.scaling.target_scale
    terms = _projected(fit, matrix).rescaled(shift, scale)
    lower, upper = terms.interval(level)
    plain = least_squares(fit, _projected(fit, np.eye(model.mean.size)).mean)
    estimate, error, reach = plain.project(matrix * scale, level)
    estimate, estimable = estimate + shift, estimable_terms(fit)
    allowed = _MOVED * terms.function_sd + 1e-9 * scale * np.abs(matrix).sum(axis=1)
    moved = np.abs(estimate - terms.mean) > allowed
    columns = {
        "estimate": terms.mean,
        "sd": terms.function_sd,
        "lower": lower,
        "upper": upper,
        "shrunk": moved & estimable & (not model.prior.flat_weights),
        "unshrunk_estimate": estimate,
        "unshrunk_se": error,
        "unshrunk_lower": estimate - reach,
        "unshrunk_upper": estimate + reach,
        "estimable": estimable,
    }
    table = pd.DataFrame(columns, pd.Index(names, name="term")).rename_axis(columns=fit.model)
    table.loc[~estimable, table.select_dtypes(float).columns] = np.nan
    table.attrs["model"] = fit.model
    return table


def estimable_terms(fit: "Fit") -> Array:
    """Whether the rows determine each coefficient, so that it does not rest on the prior alone."""
    curve, scaling = fit.parts[0].model.mean, fit.data.scaling
    if isinstance(curve, Polynomial):
        curve = replace(curve, aliased=())
    found = curve.coefficients(fit.data.schema.names, scaling.input_shift, scaling.input_scale)
    return NullSpace.of(curve, fit.data.x).estimable(found[1]) if found else np.empty(0, bool)


def _projected(fit: "Fit", matrix: Array) -> Prediction:
    return Prediction.mixed(
        [part.share for part in fit.parts], [part.posterior.project(matrix) for part in fit.parts]
    )
