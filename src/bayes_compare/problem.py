"""Set up the one problem that all methods solve on a set of rows, and solve it by a method.

Everything chosen from data is chosen here, from these rows alone: scaling, centres and size.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from .arrays import generator
from .data.dataset import Dataset
from .errors import InputError, require_count, unknown
from .fits import Fit, Part, Ranked
from .methods import Method
from .models.curves import Polynomial
from .models.model import Model
from .models.precisions import Precisions
from .models.prior import Prior
from .models.specs import Spec, candidates
from .models.spectrum import Spectrum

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
        if self.noise not in ("auto", "constant"):
            raise unknown("noise", self.noise, ("auto", "constant"))


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    models: tuple[Model, ...]
    shares: tuple[float, ...]
    ranked: tuple[Ranked, ...]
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
        fit = fits[0] if len(fits) == 1 else _averaged(fits, self.shares)
        warnings = (*fit.warnings, *self.warnings)
        return replace(fit, method=method.name, ranked=self.ranked, warnings=warnings)


def set_up(data: Dataset, recipe: Recipe, label: str = "all") -> Problem:
    """`label` names these rows, and with the seed it decides every random choice on them."""
    data.require_fittable()
    specs = candidates(recipe.model, *data.x.shape)
    models = [place(spec, data, recipe, label) for spec in specs]
    entries, cautions = zip(*(_assess(model, data) for model in models), strict=True)
    order = np.argsort([-entry.log_evidence for entry in entries], kind="stable")
    shares = softmax([entries[index].log_evidence for index in order])
    enough = int(np.searchsorted(np.cumsum(shares), _AVERAGED_MASS)) + 1
    count = min(enough, _AVERAGED_MOST) if recipe.model == "average" else 1
    return Problem(
        data,
        tuple(models[index] for index in order[:count]),
        tuple(shares[:count] / shares[:count].sum()),
        tuple(entries[index] for index in order),
        tuple(cautions[order[0]]),
        recipe.seed,
        label,
    )


def place(spec: Spec, data: Dataset, recipe: Recipe, label: str = "all") -> Model:
    mean = spec.place(data.x, generator(recipe.seed, label, "centres"))
    prior = recipe.prior.scaled(data.scaling.target_scale)
    return Model(str(spec), mean, "constant", Polynomial(data.x.shape[1], 0), prior)


def _assess(model: Model, data: Dataset) -> tuple[Ranked, list[str]]:
    spectrum = model.spectrum(data)
    precisions = Precisions(spectrum, model.prior)
    peak = precisions.peak()
    units = (len(data) - spectrum.free) * np.log(data.scaling.target_scale)
    gamma = float(spectrum.effective_parameters(*peak))
    log_evidence = float(precisions.log_model_evidence(*peak) - units)
    entry = Ranked(model.name, model.noise_name, model.mean.size, gamma, log_evidence)
    return entry, _cautions(model, data, spectrum)


def _cautions(model: Model, data: Dataset, spectrum: Spectrum) -> list[str]:
    """What holds for every method on this model."""
    if spectrum.rank >= len(data) and not model.prior.noise_precision:
        return [
            f"With {model.mean.size} weights for {len(data)} rows the curve can pass through every "
            "row, so the data cannot rule out zero noise. The split between noise and function "
            "rests on the prior."
        ]
    if spectrum.leftover < 1e-20 * len(data) * data.y.var() and spectrum.rank < len(data):
        return ["The model fits the data exactly. The error bars measure only rounding error."]
    if len(data) > data.x.shape[1] > np.linalg.matrix_rank(np.cov(data.x.T), rtol=1e-12):
        return [
            "Some inputs are constant or exact combinations of others. Predictions at rows like "
            "these are sound, but the data cannot tell those inputs' effects apart."
        ]
    return []


def _averaged(fits: list[Fit], shares: tuple[float, ...]) -> Fit:
    """The evidence-weighted mixture (1.53)."""
    parts = [
        Part(share * part.share, part.model, part.posterior)
        for fit, share in zip(fits, shares, strict=True)
        for part in fit.parts
    ]
    fidelities = {fit.fidelity for fit in fits}
    return Fit(
        fits[0].data,
        tuple(parts),
        tuple(f"{fit.model}: {text}" for fit in fits for text in fit.warnings),
        trusted=all(fit.trusted for fit in fits),
        diagnostics={
            "models": float(len(fits)),
            "compile_seconds": sum(fit.diagnostics.get("compile_seconds", 0.0) for fit in fits),
        },
        fidelity=fits[0].fidelity if len(fidelities) == 1 else "approximate",
    )
