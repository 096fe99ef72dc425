"""A quick trial of whether a network would predict better than a Gaussian process, or than the
basis that a search chose."""

from dataclasses import replace

import numpy as np

from ..arrays import generator
from ..fits.transformed import predictor_of
from ..methods import Evidence
from ..models.specs import Spec
from ..selection.problem import Problem
from ..selection.recipe import Recipe
from ..selection.setup import set_up
from .scores import mean_and_error

# The trial must be short beside the run itself, and large enough to tell.
_ROWS = (100, 2500)
# A process costs the cube of its rows.
_MOST_PROCESS_ROWS = 1250
_MOST_WEIGHTS = 200


def network_gain(problem: Problem, recipe: Recipe) -> tuple[float, float] | None:
    """A small committee's lead in log density per row on a held-out fifth, and its standard error.

    Both have constant noise. A basis was chosen on all rows, which can only favour it.
    """
    data, process = problem.data.modelled, problem.model.mean.nonparametric
    rows = generator(recipe.seed, "scout").permutation(len(data))
    rows = rows[: _MOST_PROCESS_ROWS if process else _ROWS[1]]
    train, test = data.subset(rows[len(rows) // 5 :]), data.subset(rows[: len(rows) // 5])
    most = min(_MOST_WEIGHTS, len(train) / 2)
    sizes = [n for n in (4, 8, 12) if Spec("mlp", n).weights(data.x.shape[1]) <= most]
    if not problem.model.plain or len(rows) < _ROWS[0] or not sizes or np.ptp(train.target) == 0:
        return None
    # A flat prior is for a basis, and no network can be trained under it.
    prior, method = replace(recipe.prior, flat_weights=False), Evidence(restarts=2, plug_in=True)
    fits = (
        set_up(
            train, Recipe(model, "constant", prior, recipe.seed, transform="none"), test_curve=False
        ).solve(method)
        for model in (f"mlp:{sizes[-1]}", problem.model.name)
    )
    densities = [predictor_of(fit).prediction(test.inputs).log_density(test.target) for fit in fits]
    return mean_and_error(densities[0] - densities[1])
