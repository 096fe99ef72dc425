"""Carry the doubt about a latent Gaussian model's hyperparameters into its error bars."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from ....arrays import Array
from ....errors import InputError
from ....fits.fitted import Part
from ....models.linalg import inverse_factor
from ....models.prediction import systematic
from ...integrate import Draws, importance_draws
from .conditional import ROUGH
from .modes import Modes
from .results import posterior_of

# The multiplications that the draws may take between them, and the numbers that they may hold.
_WORK, _CELLS = 4e8, 2e7
_MOST_KERNELS, _DRAWS_A_KERNEL = 24, 8
# Where draws are costly, and no entry of θ has a greater sd than this, the first proposal is not adapted.
_SHARP = 0.05


@dataclass(frozen=True, eq=False)
class Mixture:
    """A Gaussian on the weights for each draw of θ. `factors` is (draws, weights, weights)."""

    thetas: Array
    mass: Array
    weights: Array
    factors: Array

    def covariance(self) -> Array:
        """The mean of the components' covariances."""
        rows = np.hstack(list(self.factors * np.sqrt(self.mass)[:, None, None]))
        return rows @ rows.T


@dataclass(frozen=True, eq=False)
class _Solved(Draws):
    """With each draw's Gaussian on the weights: its mean, and a factor of its covariance."""

    gaussians: tuple[tuple[Array, Array] | None, ...] = ()


def hyperparameter_draws(modes: Modes, rng: np.random.Generator) -> Draws:
    """About each maximum at first. `thetas_at` gives θ."""
    nested, size, first = modes.nested, len(modes.theta), modes.factors[0]
    if not size:
        return Draws(np.zeros((1, 0)), np.ones(1))
    work = len(nested.y) * (nested.model.mean.size + 30) ** 2
    count, rounds = 128, 2 + (size > 1) + (size > 5)
    if 512 * work >= 10 * _WORK:
        count, rounds = 32, 1 if np.linalg.norm(first, axis=1).max() < _SHARP else 3
    proposals = [
        (
            solve_triangular(first, each.point - modes.theta, lower=True),
            solve_triangular(first, own, lower=True),
        )
        for each, own in zip(modes.maxima, modes.factors, strict=True)
    ]
    keeps = nested.gaussian and count * rounds * nested.model.mean.size**2 < _CELLS / 10
    gaussians: list[tuple[Array, Array] | None] = []

    def log_densities(steps: Array) -> Iterator[float]:
        for found in (nested.attempt(each, ROUGH) for each in thetas_at(modes, steps)):
            if keeps:
                gaussians.append((found.weights, found.factor) if found else None)
            yield found.log_density if found else -np.inf

    draws = importance_draws(log_densities, proposals, count, rounds, rng)
    solved = len(gaussians) == len(draws.steps)
    return _Solved(draws.steps, draws.weights, tuple(gaussians)) if solved else draws


def thetas_at(modes: Modes, steps: Array) -> Array:
    return modes.theta + steps @ modes.factors[0].T


def mixture(modes: Modes, draws: Draws) -> Mixture:
    """For a curve that is the same at every draw."""
    nested, thetas = modes.nested, thetas_at(modes, draws.steps)
    count = int(np.clip(_CELLS / nested.model.mean.size**2, 16, 400))
    order = np.argsort(draws.steps @ np.ones(draws.steps.shape[1]))
    chosen, times = np.unique(order[systematic(draws.weights[order], count)], return_counts=True)
    kept = []
    for n, share in zip(chosen, times, strict=True):
        if isinstance(draws, _Solved) and (known := draws.gaussians[n]):
            kept.append((thetas[n], share, *known))
        elif (found := nested.attempt(thetas[n], ROUGH)) is not None:
            kept.append((thetas[n], share, nested.mean_weights(found), found.factor))
    if not kept:
        raise InputError(
            f"The model {nested.model.name} cannot be fitted to these rows: its noise falls to zero at some "
            'of them. Use --noise constant (noise="constant").'
        )
    thetas, mass, weights, factors = map(np.array, zip(*kept, strict=True))
    return Mixture(thetas, mass / mass.sum(), weights, factors)


def integrated_parts(modes: Modes, draws: Draws) -> tuple[Part, ...]:
    if len(modes.best.setting.at.kernel):
        return _kernels(modes, draws)
    found = mixture(modes, draws)
    # The components share axes along which their variances differ most, and each has its own spread.
    axes, spread = _shared_axes(found, np.linalg.cholesky(found.covariance()))
    posterior = posterior_of(
        modes.nested,
        found.thetas,
        found.weights,
        mass=found.mass,
        axes=axes,
        spread=spread,
    )
    return (Part(1.0, modes.model, posterior),)


def _shared_axes(found: Mixture, factor: Array) -> tuple[Array, Array]:
    """Another factor of the same covariance, along whose columns the components' variances differ most; and
    each component's sd along each of them."""
    whitened = np.linalg.inv(factor) @ found.factors
    apart = whitened @ whitened.transpose(0, 2, 1)
    apart -= np.tensordot(found.mass, apart, 1)
    turn = np.linalg.eigh(np.tensordot(found.mass, apart @ apart, 1))[1]
    return factor @ turn, np.linalg.norm(turn.T @ whitened, axis=2)


def marginal_mode(modes: Modes, draws: Draws) -> tuple[Part, float]:
    """A Gaussian at the mode of the weights with θ integrated out, mixed over its scale as Student's t
    is. Each axis has a scale of its own, since few groups can measure one and many rows another.
    Also the least ratio, in any direction, of its sd to the mixture's."""
    found = mixture(modes, draws)
    inverses = np.linalg.inv(found.factors)
    precisions, size = inverses.transpose(0, 2, 1) @ inverses, found.weights.shape[1]
    log_peaks = np.log(found.mass) + np.log(inverses.diagonal(axis1=1, axis2=2)).sum(axis=1)
    mean = mode = found.mass @ found.weights
    for _ in range(200):
        gradients = np.einsum("kij,kj->ki", precisions, found.weights - mode)
        shares = softmax(log_peaks - np.einsum("ki,ki->k", gradients, found.weights - mode) / 2)
        hessian = np.tensordot(shares, precisions, 1)
        mode = mode + (step := np.linalg.solve(hessian, shares @ gradients))
        if step @ hessian @ step < 1e-8:
            break
    flattened = hessian - (gradients.T * shares) @ gradients
    axes = inverse_factor(flattened if np.linalg.eigvalsh(flattened)[0] > 0 else hessian)
    # The mode favours small scales, the more so the more weights there are. This undoes that.
    usual = np.tensordot(found.mass, precisions, 1)
    axes *= np.sqrt(size / np.sum(np.linalg.inv(hessian) * usual))
    axes, sds = _shared_axes(found, axes)
    spread = sds * np.sqrt(found.mass @ sds**-2)
    apart, inverse = found.weights - mean, np.linalg.inv(axes * np.sqrt(found.mass @ spread**2))
    whole = inverse @ (found.covariance() + (apart.T * found.mass) @ apart) @ inverse.T
    weights = np.tile(mode, (len(spread), 1))
    posterior = posterior_of(
        modes.nested, found.thetas, weights, mass=found.mass, axes=axes, spread=spread
    )
    ratio = np.linalg.eigvalsh(whole)[-1] ** -0.5
    return Part(1.0, modes.model, posterior), float(ratio)


def _kernels(modes: Modes, draws: Draws) -> tuple[Part, ...]:
    """A process for each stretch of the draws, in order of their first length scale. It is that of the
    stretch's middle, with the noise and the dependence of them all."""
    nested, thetas = modes.nested, thetas_at(modes, draws.steps)
    count = int(np.clip(_CELLS / 20 / nested.model.mean.size**2, 8, _MOST_KERNELS))
    order, found = np.argsort(thetas[:, 0]), []
    for stretch in order[systematic(draws.weights[order], count * _DRAWS_A_KERNEL)].reshape(
        count, -1
    ):
        if (own := nested.attempt(thetas[stretch[len(stretch) // 2]])) is None:
            continue
        curve = own.setting.curve.with_signal_variance(1 / own.setting.at.alphas[0])
        model = replace(nested.model, mean=curve, start=None)
        weights = np.tile(nested.mean_weights(own), (len(stretch), 1))
        posterior = posterior_of(nested, thetas[stretch], weights, axes=own.factor)
        found.append((model, replace(posterior, weight_precisions=None)))
    return tuple(Part(1 / len(found), *each) for each in found)
