"""Blend a Gaussian process and a committee of networks by how they predict held-out rows.

This is the stacking of predictive distributions (Yao et al. 2018). The two err in different places,
so their mixture usually predicts better than either.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..fits.transformed import predictor_of
from ..methods import Evidence
from .problem import Problem
from .recipe import Recipe
from .setup import set_up

_PARTS = ("gp", "mlp")
# With fewer rows the parts share equally. Of more, only this many are used to find their shares.
_ROWS = (30, 2500)


def stacked(data: Dataset, recipe: Recipe, label: str, test_noise: bool) -> Problem:
    parts = [set_up(data, replace(recipe, model=each), label, test_noise) for each in _PARTS]
    share = _share(data, recipe, parts)
    return replace(
        parts[0],
        models=tuple(each.models[0] for each in parts),
        shares=(share, 1 - share),
        warnings=tuple(dict.fromkeys(text for each in parts for text in each.warnings)),
    )


def _share(data: Dataset, recipe: Recipe, parts: list[Problem]) -> float:
    """The first part's, from a fifth of the rows that refits of both have not seen."""
    label = f"{parts[0].label} stack"
    rows = generator(recipe.seed, label).permutation(len(data))
    count = min(len(rows), _ROWS[1]) * 4 // 5
    train, test = data.subset(rows[:count]), data.subset(rows[count:][: _ROWS[1]])
    if len(rows) < _ROWS[0] or np.ptp(train.target) == 0:
        return 0.5

    def log_densities(part: Problem) -> Array:
        model = part.models[0]
        named = replace(recipe, model=model.name, noise=model.noise_name)
        fit = set_up(train, named, label).solve(Evidence(restarts=3))
        return predictor_of(fit).evaluate(
            test.inputs, lambda found, at: {"": found.log_density(test.target[at])}, test.target_sd
        )[""]

    return likely_share(*map(log_densities, parts))


def likely_share(first: Array, second: Array) -> float:
    """The posterior mean of the first's share of a mixture, given each one's log density at some
    rows. The prior is Beta(2, 2), so that a few rows cannot rule either out."""
    shares = np.linspace(0.005, 0.995, 100)
    logs = np.log([shares, 1 - shares])
    mixed = np.logaddexp(logs[0, :, None] + first, logs[1, :, None] + second)
    return float(softmax(mixed.sum(axis=1) + logs.sum(axis=0)) @ shares)
