"""Posteriors that integrate over the precisions α and β, by quadrature or by sampling."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..models.model import Model
from ..models.spectrum import Spectrum

_IMPROPER = (
    "The posterior is improper: under the prior 1/α, weights of exactly zero keep a share of "
    "the probability that only the numerical limits bound. Use the default prior."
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
    )


def full_fit(model: Model, data: Dataset, posterior: Posterior, alpha: Array, **rest: Any) -> Fit:
    """For a posterior that integrates over α, given each component's. Under the prior 1/α it has no
    end towards α = ∞, and weak data let it go there."""
    proper = bool(posterior.shares @ (alpha > 1e20) < 1e-3)
    return Fit.of(model, data, posterior, [] if proper else [_IMPROPER], trusted=proper, **rest)
