"""A basis's weights without their prior, by weighted least squares on a fit's own rows.

The rows are weighted by the noise that the fit found, and the level of that noise is estimated
again from the residuals. With constant Gaussian noise this is ordinary least squares. An equation
is replaced by its tangent at the start.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array, blocks
from ..models.rank import NullSpace
from .fitted import Fitted
from .transformed import predictor_of

# Heavy-tailed noise weights each row by its residual, so its solution is a fixed point.
_REWEIGHTINGS = 50


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """In scaled units. The weights' covariance is covariance_factor covariance_factorᵀ, which is NaN
    if no row is left to measure the noise."""

    weights: Array
    covariance_factor: Array
    degrees_of_freedom: float

    def project(self, matrix: Array, level: float) -> tuple[Array, Array, Array]:
        """The estimate of matrix · w, its standard error, and half the width of its t interval."""
        error = np.linalg.norm(matrix @ self.covariance_factor, axis=1)
        return (
            matrix @ self.weights,
            error,
            error * stdtrit(self.degrees_of_freedom, (1 + level) / 2),
        )


def least_squares(fit: Fitted, start: Array) -> LeastSquares:
    """From the fit's own weights, `start`. Aliased weights keep their values and get no variance."""
    data, model = fit.data, fit.parts[0].model
    if model.weight_prior.known.any():
        # An equation was solved with its priors, and may have no solution without them.
        return LeastSquares(np.nan * start, np.full((len(start), 1), np.nan), np.nan)
    aliased = NullSpace.of(model.mean, data.x).aliased() if model.mean.linear else ()
    kept = np.delete(np.arange(len(start)), aliased)
    variances, least_scale = _noise_variances(fit)
    weights, normal = start.copy(), fit.parts[0].posterior.likelihood(model).normal
    for _ in range(1 if normal else _REWEIGHTINGS):
        factor, information = _working_triangle(fit, start, weights, variances, kept)
        inverse = np.linalg.inv(factor[:-1, :-1])
        weights[kept] += inverse @ factor[:-1, -1]
        if np.linalg.norm(factor[:-1, -1]) < 1e-3:
            break
    spare: float = len(data) - len(kept)
    scale = max(factor[-1, -1] ** 2 / spare, least_scale) if spare else np.nan
    if model.level_prior.fixed:
        scale, spare = 1.0, np.inf
    covariance_factor = np.zeros((len(start), len(kept)))
    covariance_factor[kept] = inverse * np.sqrt(scale / information)
    return LeastSquares(weights, covariance_factor, spare)


def _noise_variances(fit: Fitted) -> tuple[Array, float]:
    """Each row's, and the share of them that known errors make up, which no estimate can go below."""
    data, model, predictor = fit.data, fit.parts[0].model, predictor_of(fit)
    if model.likelihood.conjugate and fit.noise == "constant":
        return np.full(len(data), 1 / (model.level_prior.fixed or 1.0)), 0.0
    variances = predictor.moments_like(data)["noise_sd"] ** 2
    known = predictor.known_variance(data.inputs, data.target_sd, data.input_ratios)
    return variances / data.scaling.target_scale**2, float(np.mean(known / variances))


def _working_triangle(
    fit: Fitted, start: Array, weights: Array, variances: Array, kept: Array
) -> tuple[Array, float]:
    """The R of a QR decomposition of the weighted design beside its residuals, and the ratio of the
    likelihood's Fisher information to those weights."""
    data, model, posterior = fit.data, fit.parts[0].model, fit.parts[0].posterior
    likelihood, factor = posterior.likelihood(model), np.zeros((len(kept) + 1,) * 2)
    shape = None if posterior.shape is None else np.median(posterior.shape, keepdims=True)
    variance_factor = np.dot(*likelihood.scale_mixture(shape))
    for at in blocks(len(data), len(weights)):
        design = model.mean.jacobian(start, data.x[at])
        fitted = model.mean.values(start[None], data.x[at])[0] + design @ (weights - start)
        working = likelihood.working(data.y[at], fitted, variance_factor / variances[at], shape)
        rows = np.column_stack([design[:, kept], working.target - fitted])
        rows *= np.sqrt(working.precision)[:, None]
        factor = np.asarray(np.linalg.qr(np.vstack([rows, factor]), "r"))
    return factor, float(np.mean(working.information))
