"""Set up the one problem that all methods solve on a set of rows, and solve it by a method.

Everything chosen from data is chosen here, from these rows alone: scaling, centres and size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from .arrays import generator
from .cautions import about_forced_noise, about_model, noise_faults
from .data.dataset import Dataset
from .errors import InputError, require_count
from .fits import Fit, Ranked
from .methods import Method
from .mixing import mixed
from .models.model import Model
from .models.noise import CONSTANT, noise_candidates
from .models.prior import Prior
from .models.specs import candidates
from .selection import Search, log_odds_of_varying

# An average keeps the likeliest models up to this much probability, or this many.
_AVERAGED_MASS = 0.99
_AVERAGED_MOST = 10


@dataclass(frozen=True)
class Recipe:
    """The user's choices, before they meet any rows."""

    model: str
    noise: str
    prior: Prior
    seed: int

    def __post_init__(self) -> None:
        require_count("seed", self.seed, 0)
        if not isinstance(self.prior, Prior):
            raise InputError(f"prior must be a bayes_compare.Prior, not {self.prior!r}.")
        for name in ("model", "noise"):
            object.__setattr__(self, name, str(getattr(self, name)).strip().lower())

    @property
    def has_network(self) -> bool:
        return "mlp" in {each.partition(":")[0] for each in (self.model, self.noise)}

    def suited_to(self, methods: Sequence[Method]) -> "Recipe":
        """`auto` chooses among the noise models that all the methods can fit."""
        limited = any(getattr(method, "constant_noise_only", False) for method in methods)
        return replace(self, noise="constant") if limited and self.noise == "auto" else self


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

    def require(self, method: Method) -> None:
        """Raise InputError if the method cannot fit these models."""
        for model in self.models:
            getattr(method, "require", lambda model: None)(model)

    def solve(self, method: Method) -> Fit:
        rng = generator(self.seed, self.label, method.name)
        fits = [method.fit(model, self.data, rng) for model in self.models]
        fit = fits[0] if len(fits) == 1 else mixed(fits, self.shares, "models")
        faults = noise_faults(fit)
        return replace(
            fit,
            warnings=(*faults, *fit.warnings, *self.warnings),
            trusted=fit.trusted and not faults,
            method=method.name,
            ranked=self.ranked,
            varying_log_odds=self.varying_log_odds,
        )


def set_up(data: Dataset, recipe: Recipe, label: str = "all", test_noise: bool = False) -> Problem:
    """`label` names these rows, and with the seed it decides every random choice on them.

    test_noise: if the noise is held constant, still find out whether the data say that it varies.
    """
    data.require_fittable()
    means, noises = (
        candidates(recipe.model, *data.x.shape),
        noise_candidates(recipe.noise, *data.x.shape),
    )
    if recipe.prior.noise_precision:
        if CONSTANT not in noises:
            raise InputError(
                "noise_precision fixes one noise level, so the noise cannot also vary."
            )
        noises, test_noise = [CONSTANT], False
    search = Search(data, recipe.prior, recipe.seed, label)
    ranking = rivals = search.ranking(means, noises)
    if forced := test_noise and noises == [CONSTANT]:
        rivals = search.ranking(means, noise_candidates("auto", *data.x.shape))
    log_odds = log_odds_of_varying(rivals)
    shares = softmax([each.score for each in ranking])
    enough = int(np.searchsorted(np.cumsum(shares), _AVERAGED_MASS)) + 1
    count = min(enough, _AVERAGED_MOST) if recipe.model == "average" else 1
    return Problem(
        data,
        tuple(each.model for each in ranking[:count]),
        tuple(shares[:count] / shares[:count].sum()),
        tuple(each.entry for each in ranking),
        log_odds,
        (*about_model(ranking[0].model, data), *about_forced_noise(log_odds if forced else None)),
        recipe.seed,
        label,
    )
