"""Integrate out each group's effect by adaptive Gauss-Hermite quadrature (Pinheiro and Chao 2006).

A few rows of 0 and 1 leave their group's effect far from Gaussian. Laplace's approximation then makes the
spread between groups too small, and pulls the weights towards zero.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import logsumexp

from ....arrays import Array
from ....models.likelihoods.base import Likelihood
from ....models.likelihoods.observed import Observed
from ....models.linalg import inverse_factor
from ....models.shared.dependence import Dependence
from ..regression import Conditional

_NODES, _MASS = hermegauss(15)
_STEPS = 12
# In sds of the weights.
_LONGEST_STEP = 2.0


def suits_quadrature(likelihood: Likelihood, dependence: Dependence) -> bool:
    """Whether it is needed, and the integral is one of a single variable for each group."""
    return (
        likelihood.coarse
        and dependence.size == len(dependence.terms) == 1
        and not dependence.varies_parameters
    )


def by_quadrature(
    found: Conditional,
    observed: Observed,
    penalty: Callable[[Array], tuple[float, Array]],
    anchor: Array,
    limits: Array | None,
    tolerance: float,
) -> Conditional:
    """The mode and the curvature of the weights with the effects integrated out, by Newton steps from their
    joint mode. The curvature is that of Louis (1982). The other arguments are those of `Nested`."""
    setting, covariance = found.setting, found.covariance
    (layer,), (groups,), sd = covariance.layers, covariance.layout.terms, covariance.roots[0].item()
    assert groups.starts is not None
    spread = np.sqrt(layer.covariances[:, 0, 0])
    effects = found.effects[0] + np.outer(_NODES, spread)
    log_mass = (
        (np.log(_MASS) + _NODES**2 / 2)[:, None]
        + np.log(spread / sd / np.sqrt(2 * np.pi))
        - (effects / sd) ** 2 / 2
    )
    shifts, weights = groups.design[:, 0] * effects[:, groups.members], found.weights
    for _ in range(_STEPS):
        function = setting.curve.forward(np, weights, setting.features)
        jacobian = setting.curve.jacobian_at(weights, setting.features)
        rows = observed.derivatives(function + shifts, setting.variance, setting.at.shape)
        logs = log_mass + np.add.reduceat(rows.log_density, groups.starts, axis=1)
        totals = logsumexp(logs, axis=0)
        mass = np.exp(logs - totals)
        scores = np.array(
            [np.add.reduceat(each[:, None] * jacobian, groups.starts) for each in rows.score]
        )
        expected = np.einsum("kg,kgw->gw", mass, scores)
        apart = ((scores - expected) * np.sqrt(mass)[:, :, None]).reshape(-1, len(weights))
        hessian = (
            jacobian.T * np.sum(mass[:, groups.members] * rows.weight, axis=0)
        ) @ jacobian - apart.T @ apart
        cost, by_prior = penalty(weights)
        factor = inverse_factor(hessian + anchor + np.diag(setting.precisions))
        step = (expected.sum(axis=0) - by_prior) @ factor
        weights = weights + factor @ step / max(np.linalg.norm(step) / _LONGEST_STEP, 1.0)
        weights = weights if limits is None else np.clip(weights, *limits)
        if step @ step < tolerance:
            break
    evidence = (
        totals.sum()
        - (cost - len(weights) * np.log(2 * np.pi)) / 2
        + np.log(factor.diagonal()).sum()
    )
    return replace(
        found, weights=weights, factor=factor, log_likelihood=float(evidence), by_quadrature=True
    )
