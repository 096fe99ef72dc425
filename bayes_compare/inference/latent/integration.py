"""Carry the doubt about a latent Gaussian model's hyperparameters into its error bars."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri, ndtri, softmax

from ...arrays import Array
from ...fits.fitted import Part
from ...models.linalg import inverse_factor
from ...models.prediction import systematic
from ..importance import DOF, Draws
from ..process.conditioning import process_of
from .results import posterior_of
from .solution import Solution

# The multiplications that the draws may take between them, and the numbers that they may hold.
_WORK, _CELLS = 4e8, 2e7
_MOST_KERNELS, _DRAWS_A_KERNEL = 24, 8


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


def importance_draws(solution: Solution, rng: np.random.Generator) -> Draws:
    """Quasi-random, about each peak at first. `thetas_at` gives θ."""
    from scipy.stats import qmc  # Importing it takes half a second.

    nested, size, first = solution.nested, len(solution.theta), solution.factors[0]
    if not size:
        return Draws(np.zeros((1, 0)), np.ones(1))
    work = len(nested.y) * (nested.model.mean.size + 30) ** 2
    count, rounds = (128, 2 + (size > 1) + (size > 5)) if 512 * work < 10 * _WORK else (32, 3)
    proposals = [
        tuple(
            solve_triangular(first, each, lower=True)
            for each in (summit.point - solution.theta, own)
        )
        for summit, own in zip(solution.summits, solution.factors, strict=True)
    ]
    steps, densities = np.empty((0, size)), list[float]()
    keeps = nested.gaussian and count * rounds * nested.model.mean.size**2 < _CELLS / 10
    gaussians: list[tuple[Array, Array] | None] = []
    for done in range(rounds + len(proposals) - 1):
        mean, factor = proposals[done]
        unit = qmc.Sobol(size + 1, seed=rng).random(count).clip(1e-9, 1 - 1e-9)
        new = mean + (ndtri(unit[:, 1:]) / np.sqrt(chdtri(DOF, unit[:, :1]) / DOF)) @ factor.T
        steps = np.vstack([steps, new])
        for found in map(nested.attempt, thetas_at(solution, new)):
            densities.append(found.log_density if found else -np.inf)
            if keeps:
                gaussians.append((found.weights, found.factor) if found else None)
        if done + 1 == len(proposals):
            draws = Draws.weighted(steps, densities, proposals)
            proposals.append(draws.moments())
    return (
        _Solved(steps, draws.weights, tuple(gaussians)) if keeps and draws.steps is steps else draws
    )


def thetas_at(solution: Solution, steps: Array) -> Array:
    return solution.theta + steps @ solution.factors[0].T


def mixture(solution: Solution, draws: Draws) -> Mixture:
    """For a curve that is the same at every draw."""
    nested, thetas = solution.nested, thetas_at(solution, draws.steps)
    count = int(np.clip(_CELLS / nested.model.mean.size**2, 16, 400))
    order = np.argsort(draws.steps @ np.ones(draws.steps.shape[1]))
    chosen, times = np.unique(order[systematic(draws.weights[order], count)], return_counts=True)
    kept = []
    for n, share in zip(chosen, times, strict=True):
        if isinstance(draws, _Solved) and (known := draws.gaussians[n]):
            kept.append((thetas[n], share, *known))
        elif (found := nested.attempt(thetas[n])) is not None:
            kept.append((thetas[n], share, nested.mean_weights(found), found.factor))
    thetas, mass, weights, factors = map(np.array, zip(*kept, strict=True))
    return Mixture(thetas, mass / mass.sum(), weights, factors)


def integrated_parts(solution: Solution, draws: Draws) -> tuple[Part, ...]:
    if len(solution.best.setting.at.kernel):
        return _kernels(solution, draws)
    found = mixture(solution, draws)
    # The components share axes along which their variances differ most, and each has its own spread.
    root = np.linalg.cholesky(found.covariance())
    whitened = np.linalg.inv(root) @ found.factors
    apart = whitened @ whitened.transpose(0, 2, 1) - np.eye(len(root))
    turn = np.linalg.eigh(np.tensordot(found.mass, apart @ apart, 1))[1]
    spread = np.linalg.norm(turn.T @ whitened, axis=2)
    posterior = posterior_of(
        solution.nested,
        found.thetas,
        found.weights,
        mass=found.mass,
        axes=root @ turn,
        spread=spread,
    )
    return (Part(1.0, solution.model, posterior),)


def marginal_mode(solution: Solution, draws: Draws) -> tuple[Part, float]:
    """A Gaussian at the mode of the weights with θ integrated out, mixed over its scale as Student's t
    is. Also the least ratio, in any direction, of its sd to the mixture's."""
    found = mixture(solution, draws)
    roots = np.linalg.inv(found.factors)
    precisions, size = roots.transpose(0, 2, 1) @ roots, found.weights.shape[1]
    heights = np.log(found.mass) + np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
    mean = mode = found.mass @ found.weights
    for _ in range(200):
        pulls = np.einsum("kij,kj->ki", precisions, found.weights - mode)
        shares = softmax(heights - np.einsum("ki,ki->k", pulls, found.weights - mode) / 2)
        hessian = np.tensordot(shares, precisions, 1)
        mode = mode + (step := np.linalg.solve(hessian, shares @ pulls))
        if step @ hessian @ step < 1e-8:
            break
    flattened = hessian - (pulls.T * shares) @ pulls
    axes = inverse_factor(flattened if np.linalg.eigvalsh(flattened)[0] > 0 else hessian)
    # The mode favours small scales, the more so the more weights there are. This undoes that.
    usual = np.tensordot(found.mass, precisions, 1)
    axes *= np.sqrt(size / np.sum(np.linalg.inv(hessian) * usual))
    scales = np.einsum("kij,kij->k", usual @ found.factors, found.factors) / size
    apart, inverse = found.weights - mean, np.linalg.inv(axes)
    whole = inverse @ (found.covariance() + (apart.T * found.mass) @ apart) @ inverse.T
    posterior = posterior_of(
        solution.nested,
        found.thetas,
        np.tile(mode, (len(scales), 1)),
        mass=found.mass,
        axes=axes,
        spread=np.sqrt(np.outer(scales, np.ones(size))),
    )
    ratio = np.sqrt(found.mass @ scales / np.linalg.eigvalsh(whole)[-1])
    return Part(1.0, solution.model, posterior), float(ratio)


def _kernels(solution: Solution, draws: Draws) -> tuple[Part, ...]:
    """A process for each stretch of the draws, in order of their first length scale. It is that of the
    stretch's middle, with the noise and the dependence of them all."""
    nested, thetas = solution.nested, thetas_at(solution, draws.steps)
    count = int(np.clip(_CELLS / 20 / nested.model.mean.size**2, 8, _MOST_KERNELS))
    order, found = np.argsort(thetas[:, 0]), []
    for stretch in order[systematic(draws.weights[order], count * _DRAWS_A_KERNEL)].reshape(
        count, -1
    ):
        if (own := nested.attempt(thetas[stretch[len(stretch) // 2]])) is None:
            continue
        model, alphas = (
            replace(nested.model, mean=own.setting.curve, peak=None),
            own.setting.at.alphas,
        )
        model = replace(model, mean=replace(process_of(model), signal_variance=1 / alphas[0]))
        weights = np.tile(nested.mean_weights(own), (len(stretch), 1))
        posterior = posterior_of(nested, thetas[stretch], weights, axes=own.factor)
        found.append((model, replace(posterior, weight_precisions=None)))
    return tuple(Part(1 / len(found), *each) for each in found)
