"""The full posterior of a conjugate model, by quadrature over the precisions α and β."""

from dataclasses import replace

import numpy as np
from scipy.special import gammainccinv, gammaincinv, softmax

from ...arrays import Array
from ...data.dataset import Dataset
from ...findings import Finding, fault
from ...fits.fit import Fit
from ...fits.posterior import Posterior
from ...models.model import Model
from ...models.precisions import Precisions
from ...models.spectrum import Spectrum

# Nodes this many nats below the peak are left out.
_DEPTH = 20.0
_IMPROPER = fault(
    "improper-posterior",
    "The posterior is improper: under the prior 1/α, weights of exactly zero keep a share of "
    "the probability that only the numerical limits bound. Use the default prior.",
)


def conditional_gaussians(
    spectrum: Spectrum, alpha: Array, beta: Array, mass: Array | None = None
) -> Posterior:
    """p(w | data, α, β) for each pair."""
    return Posterior(
        weights=spectrum.mode(alpha, beta) @ spectrum.axes.T,
        noise_weights=np.log(beta)[:, None],
        mass=mass,
        axes=spectrum.axes,
        spread=spectrum.curvature(alpha, beta) ** -0.5,
        weight_precisions=alpha[:, None] if spectrum.penalised.any() else None,
    )


def improper_posterior(alphas: Array, shares: Array) -> list[Finding]:
    """For a posterior that integrates over α, given each component's largest. Under the prior 1/α it has
    no end towards α = ∞, and weak data let it go there."""
    return [] if shares @ (alphas > 1e20) < 1e-3 else [_IMPROPER]


def exact_fit(model: Model, data: Dataset) -> Fit:
    """A mixture of Gaussians, one for each node of a grid over ln(α/β) and ln β."""
    precisions = model.precisions(data)
    alpha, beta, mass = quadrature_nodes(precisions)
    posterior = conditional_gaussians(precisions.spectrum, alpha, beta, mass)
    posterior = replace(posterior, cell_widths=cell_widths(precisions))
    gamma = precisions.spectrum.effective_parameters(alpha, beta)
    diagnostics = {"effective_parameters": float(mass @ gamma), "nodes": float(len(mass))}
    findings = improper_posterior(alpha, mass)
    return Fit.of(model, data, posterior, findings, diagnostics=diagnostics, fidelity="exact")


def quadrature_nodes(precisions: Precisions) -> tuple[Array, Array, Array]:
    """α, β and the posterior probability at each node of a grid over ln(α/β) and ln β."""
    alpha, beta = precisions.best_at(_log_ratios(precisions))
    if precisions.weights.fixed is None and precisions.noise.fixed is None:
        factors = _beta_factors(precisions.beta_shape)
        alpha, beta = np.outer(alpha, factors).ravel(), np.outer(beta, factors).ravel()
    log_mass = precisions.log_posterior(alpha, beta)
    keep = _matters(log_mass, beta)
    return alpha[keep], beta[keep], softmax(log_mass[keep])


def cell_widths(precisions: Precisions) -> Array:
    """The steps of that grid in ln α and in ln β. A fixed precision has none."""
    step = np.diff(_log_ratios(precisions)[:2]).sum()
    free_alpha, free_beta = precisions.weights.fixed is None, precisions.noise.fixed is None
    beta_step = _beta_step(precisions.beta_shape) if free_alpha else step
    return np.array([step * free_alpha, beta_step * free_beta])


def _beta_step(shape: float) -> float:
    return 0.7 / np.sqrt(shape)


def _matters(log_mass: Array, beta: Array) -> Array:
    """Nodes that count towards the probability or towards the mean noise variance."""
    for_variance = log_mass - np.log(beta)
    return (log_mass > log_mass.max() - _DEPTH) | (for_variance > for_variance.max() - _DEPTH)


def _log_ratios(precisions: Precisions) -> Array:
    """Even steps in ln(α/β), refined until at least 24 span the part of the posterior that matters."""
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
    return np.exp(np.arange(np.log(low), np.log(high), _beta_step(shape))) / shape
