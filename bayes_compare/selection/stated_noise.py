"""The noise curve that the user stated: terms, or a power of the mean."""

from dataclasses import replace

import numpy as np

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
_FLOORS = (0.0003, 0.01, 0.15)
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
    found, zero = optimum.conditional, -data.scaling.target_shift / data.scaling.target_scale
    assert found is not None
    fitted = (
        found.target - found.residuals + found.covariance.at_rows(found.effects[0][:, None])[:, 0]
    )
    order, typical = np.argsort(found.data.rows), np.sqrt(np.mean((fitted - zero) ** 2))
    power = PowerOfMean(
        optimum.model.mean,
        found.weights,
        found.data.rows[order],
        fitted[order],
        zero,
        float(floor * typical),
    )
    return Placed(
        POWER, 2, True, replace(power, centre=-float(power.features_of(data)[:, 1].mean()))
    )
