"""What a method is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.averaging import mixed
from ..fits.fit import Fit
from ..models.likelihoods import Likelihood
from ..models.model import Model
from ..options import require_choices


@runtime_checkable
class Method(Protocol):
    """Anything with a name that can fit a model. It draws random numbers from `rng` alone.

    It may also have `explanation`, a sentence or two for the report, and `require(model)`, which
    raises InputError for a model that it cannot fit. If it has `constant_noise_only` set, then the
    noise `auto` stays constant for all methods that run beside it. `supports` lists the kinds of
    model that it knows beyond the plain Gaussian one: `student`, `mixture` and `known` errors. In its
    place, `accepts(likelihood)` can judge a likelihood by what it offers.

    `require_rows(rows, level)` raises InputError if a comparison's smallest training set is too small.
    `fit_average(models, shares, data, rng)` fits an average of several models as a whole. Without it
    each model is fitted alone, and the fits are mixed.
    `cost(workload)` is its work in multiplications, and `slow_on_networks` asks for a single fold there.
    Unless `fits_process` is set, the model `auto` is a basis and not a Gaussian process.
    If `fits_correlation` is set, `fit_jointly(models, datasets, curve, rng)` fits several targets and
    the correlation of their noise.
    `fit_latent(model, data, rng)` fits a model with groups, a series, counts or censored targets. It also
    corrects for the errors of inputs, which a method without it leaves to flatten the curve.
    """

    @property
    def name(self) -> str: ...

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit: ...


def fit_models(
    method: Method,
    models: Sequence[Model],
    shares: Sequence[float],
    data: Dataset,
    rng: np.random.Generator,
) -> Fit:
    """The method's fit of one model, or of the average of several with these shares."""
    if any(each.latent for each in models) and not hasattr(method, "fit_latent"):
        models = [replace(each, dependence=None, peak=None) for each in models]
    if len(models) > 1 and hasattr(method, "fit_average"):
        fits = [method.fit_average(models, shares, data, rng)]
    else:
        fits = [
            (method.fit_latent if model.latent else method.fit)(model, data, rng)  # type: ignore[attr-defined]
            for model in models
        ]
    for fit in fits:
        if not isinstance(fit, Fit):
            raise InputError(f"The method {method.name!r} must return Fit.of(...), not {fit!r}.")
    return fits[0] if len(fits) == 1 else mixed(fits, shares, "models")


def require_support(method: Method, model: Model) -> None:
    """Raise InputError if the method cannot fit the model."""
    likelihood = model.likelihood
    listed = likelihood.conjugate or likelihood.kind in getattr(method, "supports", ())
    if not (method.accepts(likelihood) if hasattr(method, "accepts") else listed):
        wanted = f"fit the {likelihood} likelihood"
        if likelihood.known_errors:
            wanted = "use known errors of the target or the inputs"
        able = "evidence, map, " * likelihood.single_output + "bootstrap, hmc and ml"
        raise InputError(f"The method {method.name} cannot {wanted}. Those that can are {able}.")
    getattr(method, "require", lambda model: None)(model)


@dataclass(frozen=True, kw_only=True)
class Builtin:
    """A shipped method. Its fields are its options, and its name is the spec that rebuilds it."""

    keyword: ClassVar[str]
    explanation: ClassVar[str]
    # Options that apply only to Gaussian noise with no known errors.
    conjugate_options: ClassVar[tuple[str, ...]] = ()

    @property
    def fits_process(self) -> bool:
        """A user's subclass may work on weights, and cannot be rebuilt from its name."""
        return type(self).__module__.startswith("bayes_compare.")

    def __post_init__(self) -> None:
        require_choices(self.keyword, self)

    def accepts(self, likelihood: Likelihood) -> bool:
        return True

    def require(self, model: Model) -> None:
        for field in fields(self):
            if (
                not model.plain
                and field.name in self.conjugate_options
                and getattr(self, field.name) != field.default
            ):
                raise InputError(
                    f"The option {field.name} of {self.keyword} needs Gaussian noise with no known errors, "
                    "groups, series or censored values."
                )

    @property
    def name(self) -> str:
        changed = [
            f"{field.name}={str(getattr(self, field.name)).lower()}"
            for field in fields(self)
            if getattr(self, field.name) != field.default
        ]
        return ":".join([self.keyword, *changed])
