"""A user's own method behind the contract. It is any object with a `name` and a `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import getmembers
from typing import Any

import numpy as np

from ..arrays import generator
from ..data.dataset import Dataset
from ..errors import InputError
from ..findings import fault, use
from ..fits.fit import Fit
from ..fits.fitted import Part
from ..inference.solvers.choice import solver_for
from ..models.input_errors import corrects
from ..models.likelihoods.base import Likelihood
from ..models.model import NO_NOISE, Model
from .contract import Method, Treatment

# What such an object may have beside those two. The manual's "Adding a method" says what each is for.
_OPTIONAL = (
    "explanation",
    "constant_noise_only",
    "fits_censoring",
    "fits_weights",
    "accepts",
    "require",
    "require_rows",
    "fit_average",
    "treatment",
)


class Adapter(Method):
    """It gives the user's object a basis to work on, and checks what comes back."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self._has = {name: value for name, value in getmembers(given) if name in _OPTIONAL}
        vars(self)["explanation"] = self._has.get("explanation", "")

    @property
    def name(self) -> str:
        return self._given.name

    @property
    def constant_noise_only(self) -> bool:
        return bool(self._has.get("constant_noise_only"))

    def accepts(self, likelihood: Likelihood) -> bool:
        """Unless it says otherwise, it knows only Gaussian noise."""
        return self._has["accepts"](likelihood) if "accepts" in self._has else likelihood.conjugate

    def require(self, model: Model) -> None:
        if "require" in self._has:
            self._has["require"](model)

    def require_data(self, data: Dataset) -> None:
        """Nothing in a fit shows whether it took limits for values, or ignored the weights."""
        if data.weights is not None and not self._has.get("fits_weights"):
            raise InputError(
                f"The method {self.name} cannot use weights. If it does read data.weights, give it "
                "fits_weights = True."
            )
        if data.censoring is not None and not self._has.get("fits_censoring"):
            raise InputError(
                f"The method {self.name} cannot fit censored values. If it does read data.censoring, give "
                "it fits_censoring = True."
            )

    def require_rows(self, rows: int, level: float) -> None:
        if "require_rows" in self._has:
            self._has["require_rows"](rows, level)

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        return dict(self._has["treatment"](model, data)) if "treatment" in self._has else {}

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        return self._checked(self._given.fit(_for_user(model, data), data, rng))

    def fit_average(
        self,
        models: Sequence[Model],
        shares: Sequence[float],
        data: Dataset,
        rng: np.random.Generator,
    ) -> Fit:
        if len(models) == 1 or "fit_average" not in self._has:
            return super().fit_average(models, shares, data, rng)
        own = [_for_user(each, data) for each in models]
        return self._checked(self._has["fit_average"](own, shares, data, rng))

    def _checked(self, fit: Any) -> Fit:
        if not isinstance(fit, Fit):
            raise InputError(f"The method {self.name!r} must return Fit.of(...), not {fit!r}.")
        fit = replace(fit, parts=tuple(map(_without_idle_noise, fit.parts)))
        first = fit.parts[0]
        if (
            "dependence" not in first.model.hyperparameters
            or first.posterior.dependence is not None
        ):
            return fit
        message = (
            f"The method {self.name} took the rows as independent, and they are in groups or in a series. So "
            "its error bars can be far too narrow."
        )
        parts = tuple(
            replace(part, model=replace(part.model, dependence=None)) for part in fit.parts
        )
        return replace(fit, parts=parts).with_findings(
            [fault("dependence-ignored", message, use(method="evidence"))]
        )


def _for_user(model: Model, data: Dataset) -> Model:
    """With any kernel held. Nothing in a fit shows whether it was corrected for the errors of its inputs,
    so it is taken not to be."""
    if corrects(model, data) and data.censoring is None:
        model = replace(model, dependence=None, start=None)
    if not model.latent:
        return model.on_basis(data)
    held = solver_for(model, data).for_sampling(generator(0), collapse=False)
    return held.model


def _without_idle_noise(part: Part) -> Part:
    """A posterior must have noise weights even where β plays no part, as for counts."""
    if part.model.has_noise:
        return part
    silent = np.full_like(part.posterior.noise_weights, NO_NOISE)
    return replace(part, posterior=replace(part.posterior, noise_weights=silent, noise_axes=None))
