"""Blend a Gaussian process and a committee of networks by how they predict held-out rows.

This is the stacking of predictive distributions (Yao et al. 2018). The two err in different places,
so their mixture usually predicts better than either.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..findings import gravest_first
from ..fits.transformed import predictor_of
from ..methods import Evidence
from .problem import Choice, Problem
from .recipe import Recipe

_PARTS = ("gp", "mlp")
# With fewer rows the parts share equally. Of more, only this many are used to find their shares.
_ROWS = (30, 2500)


# Sets up the problem of a recipe on the rows that a label names.
SetUp = Callable[[Dataset, Recipe, str], Problem]


def stacked(data: Dataset, recipe: Recipe, label: str, set_up: SetUp) -> Problem:
    """The problem of the Gaussian process, with the network beside it."""
    parts = [set_up(data, replace(recipe, model=each), label) for each in _PARTS]
    share = _share(data, recipe, parts, set_up)
    checks = {each.text: each for each in parts[0].checks}
    checks |= {each.text: each for each in parts[1].checks if each.severity != "objection"}
    choice = Choice(
        tuple(each.choice.models[0] for each in parts), (share, 1 - share), parts[0].choice.ranked
    )
    return replace(parts[0], choice=choice, steady=None, checks=gravest_first(checks.values()))


def _share(data: Dataset, recipe: Recipe, parts: list[Problem], set_up: SetUp) -> float:
    """The first part's, from a fifth of the rows that refits of both have not seen."""
    label = f"{parts[0].label} stack"
    rows = generator(recipe.seed, label).permutation(len(data))
    count = min(len(rows), _ROWS[1]) * 4 // 5
    train, test = data.subset(rows[:count]), data.subset(rows[count:][: _ROWS[1]])
    if len(rows) < _ROWS[0] or np.ptp(train.target) == 0:
        return 0.5

    def log_densities(part: Problem) -> Array:
        model = part.choice.models[0]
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
