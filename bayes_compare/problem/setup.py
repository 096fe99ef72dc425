"""Set up the one problem that all methods solve on a set of rows, and solve it by a method.

Everything chosen from data is chosen here, from these rows alone: scaling, centres and size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..arrays import generator
from ..data.dataset import Dataset
from ..data.text import listed
from ..errors import InputError, require_count
from ..fits.fit import Fit, Ranked
from ..inference.method import Method, fit_models, require_support
from ..models.curves import FAMILIES
from ..models.likelihoods import parse_likelihood
from ..models.model import Model
from ..models.noise import CONSTANT, noise_candidates
from ..models.prior import Prior
from ..models.specs import candidates
from .cautions import (
    about_forced_noise,
    about_known_errors,
    about_model,
    about_spread,
    model_faults,
)
from .flat_search import FlatSearch
from .lack_of_fit import lack_of_fit
from .noise_checks import noise_faults
from .process_search import ProcessSearch
from .selection import Search
from .sparse_rows import about_few_rows, about_gap, about_rare_levels

# An average keeps the likeliest models up to this much probability, or this many.
_AVERAGED_MASS = 0.99
_AVERAGED_MOST = 10
_MULTI_OUTPUT_MODEL = "mlp:8"


@dataclass(frozen=True)
class Recipe:
    """The user's choices, before they meet any rows."""

    model: str
    noise: str
    prior: Prior
    seed: int
    likelihood: str = "gaussian"

    def __post_init__(self) -> None:
        require_count("seed", self.seed, 0)
        if not isinstance(self.prior, Prior):
            raise InputError(f"prior must be a bayes_compare.Prior, not {self.prior!r}.")
        for name in ("model", "noise", "likelihood"):
            object.__setattr__(self, name, str(getattr(self, name)).strip().lower())
        if not (likelihood := parse_likelihood(self.likelihood)).single_output:
            if self.noise != "auto" or self.prior != Prior():
                raise InputError(
                    f"A {likelihood} has its own noise and prior, so leave both as they are."
                )
            if self.model in ("auto", "mlp"):
                object.__setattr__(self, "model", _MULTI_OUTPUT_MODEL)

    @property
    def curve(self) -> str:
        """The model's spec, with `auto` resolved."""
        if self.model != "auto":
            return self.model
        return "basis" if self.prior.is_about_weights else "gp"

    @property
    def multimodal(self) -> bool:
        """Whether either curve is of a family with many modes, such as a network."""
        families = (FAMILIES.get(each.partition(":")[0]) for each in (self.model, self.noise))
        return self.model == "stack" or any(each and each.multimodal for each in families)

    def basis_reason(self, methods: Sequence[Method]) -> str:
        """Why `auto` is a basis and not a Gaussian process, if it is."""
        if self.model != "auto":
            return ""
        if unable := [each.name for each in methods if not getattr(each, "fits_process", False)]:
            return f"{listed(unable)} {'work' if unable[1:] else 'works'} on the weights of a basis"
        return "the prior is about the weights of a basis" if self.prior.is_about_weights else ""

    def suited_to(self, methods: Sequence[Method]) -> "Recipe":
        """`auto` chooses among the curves and the noise models that all the methods can fit."""
        if self.model == "auto" and not all(
            getattr(each, "fits_process", False) for each in methods
        ):
            return replace(self, model="basis").suited_to(methods)
        limited = any(getattr(method, "constant_noise_only", False) for method in methods)
        return (
            replace(self, noise="constant")
            if limited and self.noise == "auto" and parse_likelihood(self.likelihood).conjugate
            else self
        )


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    models: tuple[Model, ...]
    shares: tuple[float, ...]
    ranked: tuple[Ranked, ...]
    varying_log_odds: float | None
    warnings: tuple[str, ...]
    seed: int
    label: str
    # Why no method can be trusted here.
    faults: tuple[str, ...] = ()
    # The warning that the curve does not fit, if a Gaussian process shows that.
    lack_of_fit: str = ""

    def require(self, method: Method) -> None:
        """Raise InputError if the method cannot fit these models."""
        for model in self.models:
            require_support(method, model)

    def solve(self, method: Method) -> Fit:
        self.require(method)
        rng = generator(self.seed, self.label, method.name)
        return self.with_common_checks(
            fit_models(method, self.models, self.shares, self.data, rng), method
        )

    def with_common_checks(self, fit: Fit, method: Method) -> Fit:
        """Add the warnings that apply to every method, and the ranking of the models."""
        faults = (*self.faults, *noise_faults(fit))
        scatter = about_known_errors(fit, self.ranked[0].effective_parameters)
        return replace(
            fit,
            warnings=(
                *faults,
                *fit.warnings,
                *filter(None, [self.lack_of_fit]),
                *about_few_rows(self.data),
                *about_gap(fit),
                *about_rare_levels(self.data, method),
                *about_spread(fit),
                *scatter,
                *self.warnings,
            ),
            trusted=fit.trusted and not faults,
            method=method.name,
            ranked=self.ranked,
            varying_log_odds=self.varying_log_odds,
        )


def set_up(
    data: Dataset,
    recipe: Recipe,
    label: str = "all",
    test_noise: bool = False,
    test_curve: bool = True,
) -> Problem:
    """`label` names these rows, and with the seed it decides every random choice on them.

    test_noise: if the noise is held constant, still find out whether the data say that it varies.
    test_curve: test it for lack of fit. That is done only under the label `all`, since a fold's
        warnings are not shown.
    """
    data.require_fittable()
    if recipe.model == "stack" and parse_likelihood(recipe.likelihood).single_output:
        from .stack import stacked  # It sets up its two parts through this function.

        return stacked(data, recipe, label, test_noise)
    means, noises = (
        candidates(recipe.curve, *data.x.shape),
        noise_candidates(recipe.noise, *data.x.shape),
    )
    process = FAMILIES[means[0].family].own_size is not None
    kind = FlatSearch if recipe.prior.flat_weights else ProcessSearch if process else Search
    search = kind(data, recipe.prior, recipe.seed, label, parse_likelihood(recipe.likelihood))
    if search.likelihood.known_errors:
        noises, test_noise = [CONSTANT] if CONSTANT in noises else noises, False
    if recipe.prior.noise_precision:
        if CONSTANT not in noises:
            raise InputError(
                "noise_precision fixes one noise level, so the noise cannot also vary."
            )
        noises, test_noise = [CONSTANT], False
    forced = test_noise and noises == [CONSTANT]
    if search.likelihood.single_output:
        ranking, log_odds = search.choose(means, noises, forced)
    elif len(means) == 1 and not process:
        ranking, log_odds = [search.unranked(means[0], recipe.likelihood)], None
    else:
        raise InputError(
            f"A {search.likelihood} needs a model with a size, such as mlp:8, not {recipe.model!r}."
        )
    shares = softmax([each.score for each in ranking])
    enough = int(np.searchsorted(np.cumsum(shares), _AVERAGED_MASS)) + 1
    count = min(enough, _AVERAGED_MOST) if recipe.model == "average" else 1
    models = tuple(map(search.finished, ranking[:count]))
    likelihood, tested = parse_likelihood(recipe.likelihood), test_curve and label == "all"
    return Problem(
        data,
        models,
        tuple(shares[:count] / shares[:count].sum()),
        tuple(each.entry for each in ranking),
        log_odds,
        (
            *about_model(models[0], data),
            *search.warnings,
            *about_forced_noise(log_odds if forced else None),
        ),
        recipe.seed,
        label,
        tuple(model_faults(models[0], data)),
        lack_of_fit(models[0], data, likelihood, recipe.seed) if tested else "",
    )
