"""The full posterior (1.24) by quadrature over α and β: ground truth for the other methods."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainccinv, gammaincinv, softmax

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..inference.conjugate import conditional_gaussians, full_fit
from ..inference.method import Builtin
from ..models.model import Model
from ..models.precisions import Precisions

# Nodes this many nats below the peak are left out.
_DEPTH = 20.0


@dataclass(frozen=True, kw_only=True)
class Exact(Builtin):
    """A mixture of Gaussians, one for each node of a grid over ln(α/β) and ln β."""

    keyword = "exact"
    explanation = (
        "Sums over every noise level and prior strength on a fine grid. It makes no approximation, "
        "so it shows what the Bayesian methods should have found for this model."
    )

    def require(self, model: Model) -> None:
        if not model.conjugate:
            raise InputError(
                "The method exact needs a basis with one weight precision, and constant noise with no "
                f"stated level. It cannot fit {model.name} with {model.noise_name} noise; hmc can."
            )

    @property
    def constant_noise_only(self) -> bool:
        return True

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        self.require(model)
        precisions = model.precisions(data)
        alpha, beta = precisions.best_at(_log_ratios(precisions))
        if model.prior.weight_precision is None and model.prior.noise_precision is None:
            factors = _beta_factors(precisions.beta_shape)
            alpha, beta = np.outer(alpha, factors).ravel(), np.outer(beta, factors).ravel()
        log_mass = precisions.log_posterior(alpha, beta)
        keep = _matters(log_mass, beta)
        alpha, beta, mass = alpha[keep], beta[keep], softmax(log_mass[keep])
        posterior = conditional_gaussians(precisions.spectrum, alpha, beta, mass)
        gamma = precisions.spectrum.effective_parameters(alpha, beta)
        diagnostics = {"effective_parameters": float(mass @ gamma), "nodes": float(len(mass))}
        return full_fit(model, data, posterior, alpha, diagnostics=diagnostics, fidelity="exact")


def _matters(log_mass: Array, beta: Array) -> Array:
    """Nodes that count towards the probability or towards the mean noise variance."""
    for_variance = log_mass - np.log(beta)
    return (log_mass > log_mass.max() - _DEPTH) | (for_variance > for_variance.max() - _DEPTH)


def _log_ratios(precisions: Precisions) -> Array:
    """Zoom in until the nodes that matter fill the grid."""
    grid = precisions.log_ratios()
    while len(grid) > 1:
        alpha, beta = precisions.best_at(grid)
        inside = np.flatnonzero(_matters(precisions.log_posterior(alpha, beta), beta))
        if inside[-1] - inside[0] >= 24:
            break
        grid = np.linspace(
            grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, len(grid) - 1)], 40
        )
    return grid


def _beta_factors(shape: float) -> Array:
    """Even steps in ln β across its Gamma posterior, as multiples of the most probable β."""
    tail = np.exp(-_DEPTH)
    low, high = gammaincinv(shape - 1, tail), gammainccinv(shape, tail)
    return np.exp(np.arange(np.log(low), np.log(high), 0.7 / np.sqrt(shape))) / shape
