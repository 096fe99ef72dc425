"""Where the search for a mode starts. A network has many modes, and `rng` decides which."""

from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....models.model import Model, Point
from ...optimise import Descent
from .mode import EVIDENCE, PENALISED, Mode, Rule, find_mode
from .objective import Objective
from .objectives import objective_for

_WARM_UP_STEPS = 20
_FROM_START = 30


def evidence_mode(
    model: Model, data: Dataset, rng: np.random.Generator, rule: Rule = EVIDENCE
) -> Mode:
    """The evidence solution, from which every other search begins."""
    objective = objective_for(model, data)
    if (
        model.mean.nonparametric
        and model.start is not None
        and (model.plain or model.start.weights_rows(len(data)))
    ):
        # The kernel's optimum is all but this solution already, and a pass over hundreds of weights is dear.
        return find_mode(
            objective, _at_start(model, data), replace(rule, tolerance=1e-2), _FROM_START
        )
    if model.mean.linear:
        return find_mode(objective, _linear_start(model, data), rule)
    if model.least_squares:
        # The warm-up reaches the mode, so one pass gives the rest. The search and each method want it.
        return data.remembered(
            "least squares",
            (model.mean, model.prior, rule),
            lambda: find_mode(objective, _warmed_up(objective, rng), rule, passes=1),
        )
    if model.constant_noise:
        return find_mode(objective, _warmed_up(objective, rng), rule)
    # A noise curve set free too early explains away what the curve has yet to learn.
    first = objective_for(model.with_constant_noise(), data)
    steady = find_mode(first, _warmed_up(first, rng), rule, passes=20)
    return find_mode(objective, with_noise_of(model, steady), rule)


def held_mode(objective: Objective, rng: np.random.Generator) -> Mode:
    """The mode of the weights at the model's start, if a search left one; or the evidence solution."""
    model = objective.model
    if model.start is None or not model.mean.nonparametric:
        return evidence_mode(model, objective.data, rng)
    return find_mode(objective, _at_start(model, objective.data), PENALISED, passes=1)


def _at_start(model: Model, data: Dataset) -> Point:
    assert model.start is not None
    row_weights = model.start.row_weights if model.start.weights_rows(len(data)) else None
    return replace(model.start, weights=np.zeros(model.mean.size), row_weights=row_weights)


def with_noise_of(model: Model, steady: Mode) -> Point:
    """A solution with constant noise, as a start for this model's noise curve."""
    level = model.noise.constant(float(steady.point.noise_weights[0]))
    return replace(steady.point, noise_weights=level, noise_alphas=model.noise_prior.starting(1.0))


def constant_noise_point(model: Model, weights: Array, alpha: float, beta: float) -> Point:
    """With this α for every group of the mean's weights, and this β at every input."""
    alphas, noise_alphas = model.weight_prior.starting(alpha), model.noise_prior.starting(1.0)
    return Point(weights, model.noise.constant(float(np.log(beta))), alphas, noise_alphas)


def _linear_start(model: Model, data: Dataset) -> Point:
    """The solution with one α and constant Gaussian noise."""
    spectrum, optimum = model.spectrum(data), model.precisions(data).optimum
    return constant_noise_point(model, spectrum.axes @ spectrum.mode(*optimum), *optimum)


def _warmed_up(objective: Objective, rng: np.random.Generator) -> Point:
    """Trained a little under a weak prior. Re-estimating α from random weights would switch off
    units before they had found anything to do."""
    model = objective.model
    weights = model.mean.initial(rng)
    if model.mean.stated:
        # An equation comes near its solution, though perhaps for more rows than these.
        if model.least_squares:
            equal = np.full(len(objective.y), 1 / objective.y.var())
            weights = objective.fit_mean(Descent(weights), equal, 0 * weights, _WARM_UP_STEPS).point
        squares = np.sum(objective.residuals(weights) ** 2)
        prior = model.mean.level_prior(model.prior.noise)
        beta = prior.estimate(max(len(objective.y) - len(weights), 1), squares)
        return constant_noise_point(model, weights, 1.0, beta)
    beta = model.prior.noise_precision or 20 / objective.y.var()
    point = constant_noise_point(model, weights, 1.0, beta)
    start, precisions = Descent(point.weights, 0.1), model.weight_prior.precisions(point.alphas)
    trained = objective.fit_mean(start, np.full(len(objective.y), beta), precisions, _WARM_UP_STEPS)
    return replace(point, weights=trained.point)
