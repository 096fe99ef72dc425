"""The weight penalties of the non-Bayesian methods, chosen by cross-validation (section 1.4)."""

import numpy as np

from ..arrays import Array, blocks
from ..data.dataset import Dataset
from ..models.model import Model
from ..models.spectrum import Spectrum
from .objective import Curves, Errors, Local
from .starts import find_mode

_NOISE_FOLDS = 5
# Stands in for no penalty where an iteration needs its Hessian to have an inverse.
NO_PENALTY = 1e-8


def penalised_fit(
    model: Model, data: Dataset, rng: np.random.Generator, penalised: bool = True
) -> tuple[Local, Array]:
    """The mean curve under constant noise, and its α.

    Cross-validation cannot search a precision for each group, so a model with several takes them
    from the evidence solution.
    """
    steady = model.with_constant_noise()
    curves, groups, rows = Curves(steady, data), steady.groups, len(data)
    if steady.ridge:
        spectrum = steady.spectrum(data)
        ratio = (
            penalty_ratio(steady, curves.mean_features, data.y, spectrum)
            if penalised
            else NO_PENALTY
        )
        beta = steady.prior.noise.estimate(rows, spectrum.squares(ratio, 1.0)[1])
        weights, alphas = np.zeros(model.mean.size), np.full(len(groups.members), ratio * beta)
    else:
        found = find_mode(steady, data, rng)
        weights, alphas, beta = found.point.weights, found.point.alphas, found.mean.beta[0]
        alphas = alphas if penalised else np.full_like(alphas, NO_PENALTY * beta)
    return curves.local(weights, np.full(rows, beta), groups.precisions(alphas)), alphas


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


def noise_penalty(curves: Curves, errors: Errors, start: Array, rng: np.random.Generator) -> Array:
    """α_u: the prior's if that fixes it, and otherwise by the likelihood of held-out errors."""
    groups = curves.model.noise_groups
    if groups.hyperprior.fixed or not len(groups.members):
        return groups.starting(1.0)
    alphas = np.exp(np.arange(5.0, -6.0, -1.0))
    folds, costs = rng.permutation(len(curves.y)) % _NOISE_FOLDS, np.zeros(len(alphas))
    for fold in range(_NOISE_FOLDS):
        weights = start
        for index, alpha in enumerate(alphas):
            # A network that a strong penalty has switched off cannot start again.
            weights = weights if curves.model.noise.linear else start
            precisions = groups.precisions(groups.starting(alpha))
            weights = curves.fit_noise(errors.weighted(folds != fold), precisions, weights, 20)
            costs[index] += errors.costs(curves.beta(weights))[folds == fold].sum()
    return groups.starting(alphas[np.argmin(costs)])
