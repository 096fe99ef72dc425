"""The noise curve that the user stated: terms, or a power of the mean."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..inference.solvers.base import Optimum
from ..models.curves.power import PowerOfMean
from ..models.noise import CONSTANT, POWER
from ..models.specs import Spec
from .recipe import Recipe
from .search import Search
from .shortlist import Placed
from .terms_setup import terms_curve

# Below some share of a typical mean, the noise stops falling. The evidence chooses among these.
_FLOORS = (0.003, 0.03, 0.2)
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
    for _ in range(_REFITS):
        tried = {
            each: search.assess(mean, each)
            for each in (_power(optimum, floor, search.data) for floor in _FLOORS)
        }
        noise = max(tried, key=lambda each: tried[each].score)
        optimum = tried[noise].solved
    return noise


def _power(optimum: Optimum, floor: float, data: Dataset) -> Placed:
    scaling, curve = data.scaling, optimum.model.mean
    weights: Array = optimum.point.weights
    zero = -scaling.target_shift / scaling.target_scale
    typical = np.sqrt(np.mean((curve.values(weights[None], data.x) - zero) ** 2))
    power = PowerOfMean(curve, weights, zero, float(floor * typical))
    return Placed(
        POWER, 2, True, replace(power, centre=-float(power.features(data.x)[:, 1].mean()))
    )
