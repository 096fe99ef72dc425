"""PyMC models for a linear curve with one α and constant noise.

With few rows the posterior of α and β can have two modes, which a chain seldom crosses between.
They lie along ln(α/β), since β has a Gamma posterior once that ratio is given. So the first
coordinate of the position is the normal score of ln(α/β): it is mapped to the ratio through the
quantiles of the marginal posterior, found by quadrature, and has one mode. The second is the
distance of ln β from its most probable value at that ratio. The density includes the Jacobian of
this map, so an error in the quadrature would slow the chains but not change the posterior.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import ndtri, softmax

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.model import Model
from ...models.precisions import Precisions
from ...models.spectrum import Spectrum
from ..conjugate import conditional_gaussians, quadrature_nodes
from .compiled.conjugate import conjugate_density
from .potentials import add_likelihood
from .target import NEAR_NORMAL, Data, Target, along_spectrum, spectrum_data

_KNOTS = 1000


def collapsed(model: Model, data: Dataset) -> Target:
    """ln α and ln β under the evidence (1.43). The weights then follow exactly."""
    spectrum, values, exact = _prepared(model, data)

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        log_ratio, log_beta, _ = _mapped(np, positions[:, 0], positions[:, 1], values)
        alpha = np.exp(log_ratio + log_beta)
        return conditional_gaussians(spectrum, alpha, np.exp(log_beta)), alpha

    values["totals"] = np.array([spectrum.rows - spectrum.free, spectrum.leftover])
    values["spectrum"] = np.array([spectrum.singular, spectrum.projection, spectrum.penalised]) ** 2
    return Target(
        _collapsed_density,
        2,
        values,
        read,
        precisions_only=True,
        exact=exact,
        tuning=NEAR_NORMAL,
        density=conjugate_density(values),
    )


def _collapsed_density(position: Any, data: Data) -> None:
    log_ratio, log_beta = _add_hyperprior(position, data)
    eigenvalues, squared_projection, penalised = (data["spectrum"][n] for n in range(3))
    penalty = pt.exp(log_ratio) * penalised
    misfit = data["totals"][1] + pt.sum(squared_projection * penalty / (eigenvalues + penalty))
    volume = pt.sum(penalised * log_ratio - pt.log(eigenvalues + penalty))
    pm.Potential(
        "evidence", (data["totals"][0] * log_beta - pt.exp(log_beta) * misfit + volume) / 2
    )


def joint(model: Model, data: Dataset) -> Target:
    """The weights, ln α and ln β together, under the likelihood of each row."""
    spectrum, values, exact = _prepared(model, data)

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        log_ratio, log_beta, _ = _mapped(np, positions[:, :1], positions[:, 1:2], values)
        alpha, beta = np.exp([log_ratio + log_beta, log_beta])
        along, _ = along_spectrum(np, positions[:, 2:], log_ratio + log_beta, beta, values)
        kept = alpha if spectrum.penalised.any() else None
        return Posterior(along @ spectrum.axes.T, log_beta, weight_precisions=kept), alpha[:, 0]

    values |= spectrum_data(spectrum)
    values |= {"design": model.mean.features(data.x) @ spectrum.axes, "y": data.y}
    return Target(_joint_density, model.mean.size + 2, values, read, exact=exact)


def _joint_density(position: Any, data: Data) -> None:
    log_ratio, log_beta = _add_hyperprior(position, data)
    along, prior = along_spectrum(pt, position[2:], log_ratio + log_beta, pt.exp(log_beta), data)
    pm.Potential("weights", prior)
    add_likelihood(pt.dot(data["design"], along) - data["y"], log_beta)


def _mapped(xp: Any, score: Any, offset: Any, data: Data) -> tuple[Any, Any, Any]:
    """ln(α/β), ln β and the log Jacobian, from the first two coordinates of the position."""
    piece = xp.searchsorted(data["map"][0, 1:], score)
    knot, log_ratio, log_beta, slope, beta_slope = (data["map"][n, piece] for n in range(5))
    log_beta = log_beta + beta_slope * (score - knot) + data["constants"][0] * offset
    return log_ratio + slope * (score - knot), log_beta, data["map"][5, piece]


def _add_hyperprior(position: Any, data: Data) -> tuple[Any, Any]:
    """Add the prior of the precisions, and return ln(α/β) and ln β. A coordinate left spare by a
    fixed precision is a standard normal.

    The Jacobian moves in steps, which a gradient cannot show. So the score is given the gradient
    of the standard normal that it all but is. Leapfrog steps are reversible and keep volume under
    any gradient, and they are accepted by the true density.
    """
    free, alpha_shape, alpha_rate, beta_shape, beta_rate = (
        data["constants"][n] for n in range(1, 6)
    )
    # Rounding stops the gradient. PyMC's rewrites would remove a `disconnected_grad`.
    score = pt.floor(position[0] * 2.0**52) / 2.0**52
    log_ratio, log_beta, log_jacobian = _mapped(pt, score, position[1], data)
    gamma = alpha_shape * (log_ratio + log_beta) - alpha_rate * pt.exp(log_ratio + log_beta)
    gamma += beta_shape * log_beta - beta_rate * pt.exp(log_beta)
    normal = (free > 0) * score**2 - position[0] ** 2 - (free < 2) * position[1] ** 2
    pm.Potential("hyperprior", gamma + log_jacobian + normal / 2)
    return log_ratio, log_beta


def _prepared(model: Model, data: Dataset) -> tuple[Spectrum, Data, Posterior]:
    """The spectrum, the data of the map and the priors, and the posterior by quadrature."""
    precisions, spectrum = model.precisions(data), model.spectrum(data)
    if not spectrum.penalised.any():
        # With no weights for α to govern, there is no sense in sampling it.
        precisions = replace(precisions, weights=replace(precisions.weights, fixed=1.0))
    alpha, beta, mass = quadrature_nodes(precisions)
    weights, noise = precisions.weights, precisions.noise
    free = (weights.fixed is None) + (noise.fixed is None)
    scale = precisions.beta_shape**-0.5 if free == 2 else 0.0
    # Few arrays, because each one adds to the cost of calling the compiled density.
    values = {
        "map": _quantile_map(precisions, np.log(alpha / beta)),
        "constants": np.array([scale, free, weights.shape, weights.rate, noise.shape, noise.rate]),
    }
    return spectrum, values, conditional_gaussians(spectrum, alpha, beta, mass)


def _quantile_map(precisions: Precisions, nodes: Array) -> Array:
    """A linear spline from the normal score to ln(α/β) and ln β, across these values of ln(α/β).

    Each column is a piece: the score and the two logs at its start, their slopes, and the log Jacobian.
    """
    if len(nodes) == 1:  # Both precisions are fixed.
        return np.array([0, nodes[0], np.log(precisions.best_at(nodes[0])[1]), 0, 0, 0])[:, None]
    ratios = np.linspace(nodes.min(), nodes.max(), _KNOTS)
    alpha, beta = precisions.best_at(ratios)
    mass = softmax(precisions.log_posterior(alpha, beta))
    below = np.clip(np.cumsum(mass) - mass / 2, 1e-12, 1 - 1e-12)
    scores, distinct = np.unique(ndtri(below), return_index=True)
    logs = np.array([ratios, np.log(beta)])[:, distinct]
    slopes = np.diff(logs) / np.diff(scores)
    return np.vstack([scores[:-1], logs[:, :-1], slopes, np.log(slopes[0])])
