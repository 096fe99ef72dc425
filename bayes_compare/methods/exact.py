"""The full posterior (1.24) by quadrature over α and β: ground truth for the other methods."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..inference.checks import holding_kernel
from ..inference.conjugate import cell_widths, conditional_gaussians, full_fit, quadrature_nodes
from ..inference.method import Builtin
from ..models.likelihoods import Likelihood
from ..models.model import Model


@dataclass(frozen=True, kw_only=True)
class Exact(Builtin):
    """A mixture of Gaussians, one for each node of a grid over ln(α/β) and ln β."""

    keyword = "exact"
    explanation = (
        "Sums over every noise level and prior strength on a fine grid. It makes no approximation, "
        "so it shows what the Bayesian methods should have found for this model."
    )

    def accepts(self, likelihood: Likelihood) -> bool:
        return likelihood.conjugate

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
        alpha, beta, mass = quadrature_nodes(precisions)
        posterior = conditional_gaussians(precisions.spectrum, alpha, beta, mass)
        posterior = replace(posterior, cell_widths=cell_widths(precisions))
        gamma = precisions.spectrum.effective_parameters(alpha, beta)
        diagnostics = {"effective_parameters": float(mass @ gamma), "nodes": float(len(mass))}
        fit = full_fit(model, data, posterior, alpha, diagnostics=diagnostics, fidelity="exact")
        return holding_kernel(fit) if model.mean.nonparametric else fit
