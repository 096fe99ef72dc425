"""The two steps that every method builds on when no single decomposition will do: fit the mean
curve for a given noise, and fit the noise curve to given errors."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import blas

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.curves import Curve
from ..models.linalg import inverse_root
from ..models.model import Model
from .descent import Descent, descend

# ln β is held within this while fitting, which spans all that double precision resolves.
_LOG_PRECISION_BOUND = 60.0
STEPS_PER_PASS = 4
# An exact Hessian this much flatter than the outer product is singular for any practical purpose.
_FLATTEST = 1e-3


@dataclass(frozen=True, eq=False)
class Local:
    """The mean curve at `weights`, with A = Σ β_i g_i g_iᵀ + prior (4.33) and A⁻¹ = root rootᵀ."""

    weights: Array
    residuals: Array
    beta: Array
    jacobian: Array
    root: Array

    @cached_property
    def whitened(self) -> Array:
        """Rows √β_i g_iᵀ root."""
        weighted = np.multiply(self.jacobian, np.sqrt(self.beta)[:, None], order="F")
        return blas.dtrmm(1.0, self.root, weighted, side=1, overwrite_b=True)

    @cached_property
    def leverage(self) -> Array:
        """β_i σ_w²(x_i): the share of row i's noise that the curve absorbs. These sum to γ."""
        return np.minimum(np.einsum("ij,ij->i", self.whitened, self.whitened), 1.0)

    @property
    def log_volume(self) -> float:
        """−½ ln |A|."""
        return float(np.log(np.abs(np.diag(self.root))).sum())


@dataclass(frozen=True, eq=False)
class Errors:
    """What the noise curve is fitted to. With v = 1/β + spread, row i costs
    (squares_i / v_i + counts_i ln v_i) / 2."""

    squares: Array
    counts: Array | float = 1.0
    spread: Array | float = 0.0

    def weighted(self, times: Array) -> "Errors":
        return Errors(self.squares * times, self.counts * times, self.spread)

    def costs(self, beta: Array) -> Array:
        total = 1 / beta + self.spread
        return (self.squares / total + self.counts * np.log(total)) / 2

    def derivatives(self, beta: Array) -> tuple[Array, Array]:
        """Each row's slope in ln β, and a curvature that is exact without spread."""
        share = 1 / (1 + beta * self.spread)
        misfit = self.squares * beta * share
        return share * (misfit - self.counts) / 2, share**2 * (
            share * misfit + (1 - share) * self.counts
        ) / 2


class Curves:
    """A model's two curves on one set of rows."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.y = model, data.y
        self.mean_features = model.mean.features(data.x)
        self.noise_features = model.noise.features(data.x)
        self.mean, self.data = model.mean, data

    def linearised(self, at: Local) -> "Curves":
        """The same problem with the mean curve replaced by its tangent (1.54)."""
        tangent = copy(self)
        tangent.mean, tangent.mean_features = Curve(), at.jacobian
        tangent.y = at.jacobian @ at.weights - at.residuals
        return tangent

    def beta(self, noise_weights: Array) -> Array:
        log_beta = self.model.noise.forward(np, noise_weights, self.noise_features)
        return np.exp(np.clip(log_beta, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND))

    def known_variance(self, weights: Array) -> Array | float:
        """What the user's own errors add to each row's noise variance."""
        data = self.data
        variance = (
            0.0 if data.target_sd is None else (data.target_sd / data.scaling.target_scale) ** 2
        )
        return variance + self.model.input_variance(weights[None], data.x)

    def noise_slopes(self, noise_weights: Array) -> Array:
        return self.model.noise.slopes(noise_weights, self.noise_features)

    def residuals(self, weights: Array) -> Array:
        """y(x_i) − t_i."""
        return self.mean.forward(np, weights, self.mean_features) - self.y

    def local(self, weights: Array, beta: Array, precisions: Array) -> Local:
        """A linear curve is also moved to its mode (4.32), which then costs nothing more."""
        jacobian = self.mean.slopes(weights, self.mean_features)
        root = inverse_root(jacobian * np.sqrt(beta)[:, None], precisions)
        residuals = self.residuals(weights)
        # The second pass removes the rounding error of the first.
        for _ in range(2 if self.mean.linear else 0):
            gradient = (beta * residuals) @ jacobian + precisions * weights
            moved = weights - root @ (gradient @ root)
            after, cost = self.residuals(moved), beta @ residuals**2 + precisions @ weights**2
            # Once the noise has collapsed, rounding can turn this step uphill, and without end.
            if beta @ after**2 + precisions @ moved**2 > 2 * cost + 1:
                break
            weights, residuals = moved, after
        return Local(weights, residuals, beta, jacobian, root)

    def fit_mean(self, start: Descent, beta: Array, precisions: Array, steps: int) -> Descent:
        """Steps down S(w) (4.30), with the outer product for its curvature."""
        root = np.sqrt(beta)

        # The slopes are wanted where the cost was last taken.
        @lru_cache(maxsize=1)
        def tangent(w: bytes) -> tuple[Array, Callable[[Array], Array]]:
            values, scaled_slopes = self.mean.tangent(np.frombuffer(w), self.mean_features)
            return values - self.y, scaled_slopes

        def cost(w: Array) -> float:
            return float(beta @ tangent(w.tobytes())[0] ** 2 + precisions @ w**2) / 2

        def local(w: Array) -> tuple[Array, Array]:
            residuals, scaled_slopes = tangent(w.tobytes())
            slopes = scaled_slopes(root)
            gradient = (root * residuals) @ slopes + precisions * w
            curvature = slopes.T @ slopes
            curvature.flat[:: len(w) + 1] += precisions
            return gradient, curvature

        return descend(cost, local, start, steps, tolerance=1e-6)

    def advance(self, start: Descent, beta: Array, precisions: Array) -> tuple[Descent, Local]:
        """To the mode of a linear curve, or a few steps towards a network's."""
        if not self.mean.linear:
            start = self.fit_mean(start, beta, precisions, STEPS_PER_PASS)
        mean = self.local(start.point, beta, precisions)
        return Descent(mean.weights, start.damping), mean

    def exact_root(self, mean: Local) -> Array | None:
        """A root of A⁻¹ with the exact Hessian for A, or None if that is not positive definite."""
        bending = self.mean.bending(mean.weights, self.mean_features, mean.beta * mean.residuals)
        values, vectors = np.linalg.eigh(np.eye(len(bending)) + mean.root.T @ bending @ mean.root)
        return mean.root @ (vectors / np.sqrt(values)) if values[0] > _FLATTEST else None

    def fit_noise(self, errors: Errors, precisions: Array, start: Array, steps: int = 50) -> Array:
        """The most probable noise weights. A flat intercept has the Gamma prior of β."""
        level = self.model.level_prior
        if level.fixed:
            return np.log([level.fixed])

        def cost(u: Array) -> float:
            prior = precisions @ u**2 / 2 - level.shape * u[0] + level.rate * _exp(u[0])
            return float(errors.costs(self.beta(u)).sum() + prior)

        def local(u: Array) -> tuple[Array, Array]:
            slopes, (slope, curvature) = self.noise_slopes(u), errors.derivatives(self.beta(u))
            gradient = slope @ slopes + precisions * u
            hessian = (slopes.T * curvature) @ slopes + np.diag(precisions)
            gradient[0] += level.rate * _exp(u[0]) - level.shape
            hessian[0, 0] += level.rate * _exp(u[0]) + 1e-6
            return gradient, hessian

        if self.model.kind == "known":
            # The cost is flat where known errors swamp the rest, and Newton steps there go astray.
            intercept = np.arange(len(start)) == 0
            start = min((start - drop * intercept for drop in (0, 3, 6, 12, 18, 24, 36)), key=cost)
        damping = 0.0 if self.model.noise.linear else 1e-2
        return descend(cost, local, Descent(start, damping), steps).point


def _exp(value: float) -> float:
    return float(np.exp(min(value, 700.0)))
