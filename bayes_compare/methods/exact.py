"""The full posterior (1.24) by quadrature over α and β: ground truth for the other methods."""

from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..inference.diagnostics import with_kernel_checked
from ..inference.solvers.quadrature import exact_fit
from ..models.likelihoods import Likelihood
from ..models.model import Model
from .contract import Builtin, Treatment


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

    def require_data(self, data: Dataset) -> None:
        if data.structure or data.censoring is not None:
            raise InputError(
                "The method exact cannot fit groups, a series or censored values, which leave its grid too "
                'many dimensions. Use --methods hmc (method="hmc").'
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

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        return dict.fromkeys(model.hyperparameters, "integrated") | {"kernel": "held"}

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        self.require(model)
        fit = exact_fit(model.on_basis(data), data)
        return with_kernel_checked(fit)
