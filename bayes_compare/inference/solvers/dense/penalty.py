"""The weight penalties of the non-Bayesian methods, chosen by cross-validation (section 1.4)."""

from dataclasses import replace

import numpy as np

from ....arrays import Array, blocks
from ....models.model import Model, Point
from ....models.spectrum import Spectrum
from .noise_refits import refitted_noise
from .objective import Errors, Objective
from .starts import constant_noise_point, evidence_mode

_NOISE_FOLDS = 5
# Stands in for no penalty where an iteration needs its Hessian to have an inverse.
NO_PENALTY = 1e-8


def tune_penalty(objective: Objective, rng: np.random.Generator, penalised: bool = True) -> Point:
    """The precisions α that penalise the mean curve, with weights and a noise that go with them.

    Leave-one-out error chooses a single α under Gaussian noise. Squared errors cannot search
    several, and would let outliers choose, so those come from the evidence solution. A likelihood
    with several outputs has none, and takes the α under which held-out rows are likeliest.
    """
    model, data = objective.model, objective.data
    if not model.likelihood.single_output:
        return _by_held_out_density(objective, rng)
    if not model.likelihood.conjugate:
        point = evidence_mode(model, data, rng).point
        alphas = point.alphas if penalised else np.full_like(point.alphas, NO_PENALTY)
        return replace(point, alphas=alphas)
    steady = model.with_constant_noise()
    if steady.ridge:
        spectrum, ratio = steady.spectrum(data), NO_PENALTY
        if penalised:
            ratio = penalty_ratio(steady, objective.mean_features, data.y, spectrum)
        beta = steady.prior.noise.estimate(len(data), spectrum.squares(ratio, 1.0)[1])
        weights, alphas = spectrum.axes @ spectrum.mode(ratio, 1.0), ratio * beta
    else:
        found = evidence_mode(steady, data, rng)
        weights, beta = found.point.weights, found.mean.beta[0]
        alphas = found.point.alphas if penalised else NO_PENALTY * beta
    point = constant_noise_point(model, weights, 1.0, beta)
    return replace(point, alphas=alphas + np.zeros_like(point.alphas))


def _by_held_out_density(objective: Objective, rng: np.random.Generator) -> Point:
    folds, model = rng.permutation(len(objective.y)) % 3, objective.model

    def merit(point: Point) -> float:
        fits = (objective.refit(point, folds != fold, rng).point for fold in range(3))
        return sum(objective.scores(w, folds == fold)[0].sum() for fold, w in enumerate(fits))

    weights = np.zeros(model.mean.size)
    return max(
        (constant_noise_point(model, weights, each, 1.0) for each in (0.01, 0.1, 1.0)), key=merit
    )


def penalty_ratio(model: Model, design: Array, y: Array, spectrum: Spectrum) -> float:
    """α/β: from the prior if that fixes α, and otherwise by leave-one-out error."""
    alpha, noise = model.prior.weight_precision, model.prior.noise
    if alpha is None:
        return _leave_one_out(design, y, spectrum)
    beta = noise.estimate(len(y), y.var() * len(y))
    for _ in range(200):
        beta = noise.estimate(len(y), spectrum.squares(alpha, beta)[1])
    return float(alpha / beta)


def _leave_one_out(design: Array, y: Array, spectrum: Spectrum) -> float:
    singular = spectrum.singular[spectrum.penalised & (spectrum.singular > 0)]
    if not len(singular):
        return 1.0
    # The top of the grid halves the best-determined direction. A stronger penalty would flatten
    # the curve, and every resampled curve with it, which leaves no error bar at all.
    ratios = singular.max() ** 2 * np.exp(-np.arange(0, 55, 0.5))
    modes, inverse = spectrum.mode(ratios, 1.0), 1 / spectrum.curvature(ratios, 1.0)
    errors: Array = np.zeros(len(ratios))
    for block in blocks(len(y), design.shape[1] + len(ratios)):
        rotated = design[block] @ spectrum.axes
        leverage = (rotated**2 * (spectrum.singular > 0)) @ inverse.T
        residuals = y[block, None] - rotated @ modes.T
        # A leverage that rounds to one means that the row's own error cannot be computed.
        left_out = np.where(leverage < 1 - 1e-8, residuals / np.maximum(1 - leverage, 1e-8), np.inf)
        errors += (left_out**2).sum(axis=0)
    return float(ratios[np.argmin(errors)])


def noise_penalty(
    objective: Objective, errors: Errors, start: Array, rng: np.random.Generator
) -> Array:
    """α_u: the prior's if that fixes it, and otherwise by the likelihood of held-out errors."""
    prior = objective.model.noise_prior
    if prior.hyperprior.fixed or not len(prior.groups):
        return prior.starting(1.0)
    alphas = np.exp(np.arange(5.0, -6.0, -1.0))
    folds, costs = rng.permutation(len(objective.y)) % _NOISE_FOLDS, np.zeros(len(alphas))
    seen, weights = folds != np.arange(_NOISE_FOLDS)[:, None], start
    for index, alpha in enumerate(alphas):
        # A network that a strong penalty has switched off cannot start again.
        weights = weights if objective.model.noise.linear else start
        precisions = prior.precisions(prior.starting(alpha))
        weights = refitted_noise(objective, errors, precisions, weights, seen, 20)
        for own, used in zip(weights, seen, strict=True):
            costs[index] += errors.costs(objective.beta(own))[~used].sum()
    return prior.starting(alphas[np.argmin(costs)])
