"""What a method is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.averaging import mixed
from ..fits.fit import Fit
from ..models.correlation import Correlation
from ..models.curves.base import Curve
from ..models.likelihoods.base import Likelihood
from ..models.model import Model
from ..options import require_choices

# How a method treats each kind of hyperparameter, by the names in `Model.hyperparameters`.
Treatment = dict[str, str]


class Method:
    """A way to put error bars on a model. Only `name` and `fit` have no default.

    explanation: a sentence or two for the report.
    constant_noise_only: under the noise `auto` it gets the best model with constant noise.
    slow_on_networks: a comparison with a network then holds out a single fold.
    compiles: it imports PyMC and compiles a model, so a comparison gives its fits to one worker first.
    fits_correlation: it has `fit_jointly`.
    resamples_rows: it draws rows with replacement, and so can lose a rare level.
    quotes_profiles: for a skewed parameter it gives the profile interval, in place of its symmetric one.
    """

    explanation: ClassVar[str] = ""
    slow_on_networks: ClassVar[bool] = False
    compiles: ClassVar[bool] = False

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def constant_noise_only(self) -> bool:
        return False

    @property
    def fits_correlation(self) -> bool:
        return False

    @property
    def resamples_rows(self) -> bool:
        return False

    @property
    def quotes_profiles(self) -> bool:
        return False

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        """It draws random numbers from `rng` alone."""
        raise NotImplementedError

    def fit_average(
        self,
        models: Sequence[Model],
        shares: Sequence[float],
        data: Dataset,
        rng: np.random.Generator,
    ) -> Fit:
        """The fit of the average of one or more models with these shares."""
        fits = [self.fit(model, data, rng) for model in models]
        return fits[0] if len(fits) == 1 else mixed(fits, shares, "models")

    def fit_jointly(
        self,
        models: Sequence[Model],
        datasets: Sequence[Dataset],
        curve: Curve,
        rng: np.random.Generator,
    ) -> tuple[list[Fit], Correlation]:
        """The fits of several targets, and the correlation of their noise as weights of this curve."""
        raise NotImplementedError

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        """What it does with each kind of hyperparameter that the user did not fix, in a word or two.
        The model is that of its fit."""
        return {}

    def accepts(self, likelihood: Likelihood) -> bool:
        """Whether it can fit this likelihood."""
        return True

    def require(self, model: Model) -> None:
        """Raise InputError for anything else about the model that it cannot fit."""

    def require_data(self, data: Dataset) -> None:
        """Raise InputError for rows that it cannot fit."""

    def require_rows(self, rows: int, level: float) -> None:
        """Raise InputError if a comparison's smallest training set is too small."""

    def for_scoring(self) -> "Method":
        """The same method under the same name, with only the effort that a fit needs if it is to be scored
        and not quoted. Scores are averages over many rows or data sets, in which sampling error cancels."""
        return self

    def without_options(self) -> "Method":
        """The same method with its defaults."""
        return self


def require_support(method: Method, model: Model, data: Dataset) -> None:
    """Raise InputError if the method cannot fit the model to these rows."""
    require_likelihood(method, model.likelihood)
    method.require_data(data)
    method.require(model)


def require_likelihood(method: Method, likelihood: Likelihood) -> None:
    if not method.accepts(likelihood):
        wanted = f"fit the {likelihood} likelihood"
        if likelihood.known_errors:
            wanted = "use known errors of the target or the inputs"
        able = "evidence, map, " if likelihood.single_output else ""
        raise InputError(
            f"The method {method.name} cannot {wanted}. Those that can are {able}bootstrap, hmc and ml."
        )


def declared_treatment(method: Method, model: Model, data: Dataset) -> Treatment:
    """The method's treatment of each hyperparameter that the model has, or nothing if it declares none."""
    own = method.treatment(model, data)
    fixed = model.hyperparameters
    return (
        {
            kind: "fixed" if fixed[kind] else own[kind]
            for kind in fixed
            if fixed[kind] or kind in own
        }
        if own
        else {}
    )


@dataclass(frozen=True, kw_only=True)
class Builtin(Method):
    """A shipped method. Its fields are its options, and its name is the spec that rebuilds it."""

    keyword: ClassVar[str]
    # Options that apply only to Gaussian noise with no known errors.
    conjugate_options: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        require_choices(self.keyword, self)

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

    def without_options(self) -> Method:
        return type(self)()

    @property
    def name(self) -> str:
        changed = [
            f"{field.name}={str(getattr(self, field.name)).lower()}"
            for field in fields(self)
            if getattr(self, field.name) != field.default
        ]
        return ":".join([self.keyword, *changed])


def held_kernel(model: Model) -> Treatment:
    """For a sampler, given the model of its fit, which has the kernel held if that was too costly."""
    return {"kernel": "held"} if model.mean.holds_hyperparameters else {}
