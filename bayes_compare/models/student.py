"""Student's t noise: a Gaussian whose precision at each row is β times a Gamma(ν/2, ν/2) weight.

ν − 2 has the prior Gamma(2, 0.1), after Juárez and Steel (2010). Keeping ν above 2 keeps the noise
variance, ν / (ν − 2) / β, finite.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, gammainc, gammaincinv, ndtr

from ..arrays import Array

# The probabilities at which the weight's distribution is cut, finely in the tail that makes outliers.
_CUTS = np.concatenate([[0.0], ndtr(np.linspace(-6.5, 2.5, 31)), [1.0]])
SCALE_MASS = np.diff(_CUTS)


def log_density(squares: Array, dof: float) -> Array:
    """Of a standard t, given its square."""
    return -(dof + 1) / 2 * np.log1p(squares / dof) - betaln(dof / 2, 0.5) - np.log(dof) / 2


def log_prior(xp: Any, log_excess: Any) -> Any:
    """The density of ln(ν − 2)."""
    return 2 * (log_excess + np.log(0.1)) - 0.1 * xp.exp(log_excess)


def fit_dof(squares: Array, counts: Array | float) -> float:
    """The most probable ν, given squared errors in units of the scale."""

    def cost(log_excess: float) -> float:
        return -np.sum(counts * log_density(squares, 2 + np.exp(log_excess))) - log_prior(
            np, log_excess
        )

    return float(2 + np.exp(minimize_scalar(cost, bounds=(-5, 6), options={"xatol": 1e-4}).x))


def row_weights(squares: Array, dof: float) -> Array:
    """Each row's expected weight, which is near zero for an outlier."""
    return (dof + 1) / (dof + squares)


def variance_factors(dof: Array) -> Array:
    """(len(SCALE_MASS), len(dof)): the t as a mixture of Gaussians that has its variance exactly."""
    edges = gammaincinv(dof / 2, _CUTS[:, None])
    return np.diff(gammainc(dof / 2 - 1, edges), axis=0) / SCALE_MASS[:, None] * dof / (dof - 2)
