"""The noise curve that the user stated: terms, or a power of the mean or of a proportion."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..inference.solvers.base import Optimum
from ..models.curves.power import PowerOfMean, PowerOfProportion
from ..models.noise import CONSTANT, POWER, PROPORTION
from ..models.specs import Spec
from .recipe import Recipe
from .search import Search
from .shortlist import Placed
from .terms_setup import terms_curve

# Below some share of a typical mean, the noise stops falling. The evidence chooses among these.
_FLOORS = (0.0003, 0.01, 0.15)
# Proportions tie at zero and at one, so the evidence would always take the lowest.
PROPORTION_FLOOR = _FLOORS[-1]
_REFITS = 2


def stated_noise(recipe: Recipe, search: Search, means: list[Spec]) -> Spec:
    if terms := recipe.noise_terms:
        curve = terms_curve(terms, search.data).unaliased()
        return Placed(recipe.noise, curve.size, True, curve)
    # The mean that the noise follows is first that of constant noise, and then that of the noise before.
    best = search.ranking(means, [CONSTANT])[0]
    mean, optimum = (
        next(spec for (spec, _), each in search.tried.items() if each is best),
        best.solved,
    )
    floors = _FLOORS if recipe.noise == POWER else (PROPORTION_FLOOR,)
    for _ in range(_REFITS):
        tried = {
            each: search.assess(mean, each)
            for each in (_power(recipe.noise, optimum, floor, search.data) for floor in floors)
        }
        noise = max(tried, key=lambda each: tried[each].score)
        optimum = tried[noise].solved
    return noise


def _power(noise: str, optimum: Optimum, floor: float, data: Dataset) -> Placed:
    found, zero = optimum.conditional, -data.scaling.target_shift / data.scaling.target_scale
    assert found is not None
    fitted = (
        found.target - found.residuals + found.covariance.at_rows(found.effects[0][:, None])[:, 0]
    )
    order = np.argsort(found.data.rows)
    earlier = optimum.model.mean, found.weights, found.data.rows[order], fitted[order]
    power = PowerOfMean(*earlier, zero, 0.0)
    if noise == PROPORTION:
        whole = zero + whole_of(data.target) / data.scaling.target_scale
        power = PowerOfProportion(*earlier, zero, 0.0, whole=whole)
    typical = np.sqrt(np.mean(power.base(fitted) ** 2)) or 1.0
    power = replace(power, floor=float(floor * typical))
    return Placed(
        noise, 2, True, replace(power, centre=-float(power.features_of(data)[:, 1].mean()))
    )


def whole_of(proportions: Array) -> float:
    """One, or for percentages a hundred."""
    return 1.0 if proportions.max() <= 1 else 100.0
