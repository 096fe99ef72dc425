"""A polynomial's terms in the user's units, and which of them the prior has moved."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Array, blocks
from ..errors import InputError
from ..models.prediction import Prediction
from .predictor import Predictor

if TYPE_CHECKING:
    from .fit import Fit

# A bias of half an sd takes a 95% interval down to 92%.
_MOVED = 0.5


def coefficient_table(fit: "Fit", level: float) -> pd.DataFrame:
    names, matrix, shift = Predictor(fit).terms()
    if not names:
        raise InputError(f"Only linear and polynomial models have coefficients, not {fit.model}.")
    scale = fit.data.scaling.target_scale
    terms = _projected(fit, matrix).rescaled(shift, scale)
    lower, upper = terms.interval(level)
    columns = {"estimate": terms.mean, "sd": terms.function_sd, "lower": lower, "upper": upper}
    moved = np.abs(matrix @ _step_without_prior(fit)) * scale
    columns["shrunk"] = moved > _MOVED * terms.function_sd + 1e-9 * scale * np.abs(matrix).sum(1)
    return pd.DataFrame(columns, pd.Index(names, name="term"))


def _projected(fit: "Fit", matrix: Array) -> Prediction:
    return Prediction.mixed(
        [part.share for part in fit.parts], [part.posterior.project(matrix) for part in fit.parts]
    )


def _step_without_prior(fit: "Fit") -> Array:
    """The weighted least-squares fit to the residuals, which is zero at the likelihood's own peak."""
    data, model, posterior = fit.data, fit.parts[0].model, fit.parts[0].posterior
    weights, variances = _projected(fit, np.eye(model.mean.size)).mean, np.ones(len(data))
    if not (model.likelihood.conjugate and fit.noise == "constant"):
        noise_sd = Predictor(fit).moments(data.inputs, data.target_sd)["noise_sd"]
        variances = (noise_sd / data.scaling.target_scale) ** 2
    likelihood, factor = posterior.likelihood(model), np.empty((0, len(weights) + 1))
    shape = None if posterior.shape is None else np.median(posterior.shape, keepdims=True)
    variance_factor = np.dot(*likelihood.scale_mixture(shape))
    for at in blocks(len(data), len(weights)):
        design = model.mean.features(data.x[at])
        residuals, spread = data.y[at] - design @ weights, variances[at]
        fitted = data.y[at] - residuals
        working = likelihood.working(data.y[at], fitted, variance_factor / spread, shape)
        rows = (
            np.column_stack([design, working.target - fitted]) * np.sqrt(working.precision)[:, None]
        )
        factor = np.asarray(np.linalg.qr(np.vstack([factor, rows]), "r"))
    return np.linalg.lstsq(factor[:, :-1], factor[:, -1])[0]
