"""The two steps that every method builds on when no single decomposition will do: fit the mean
curve for a given noise, and fit the noise curve to given errors."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....models.curves import Curve
from ....models.likelihoods.base import Working
from ....models.linalg import covariance_factor
from ....models.model import Model, Point
from ...optimise import Descent, descend
from .linearisation import Linearisation

# ln β is held within this while fitting, which spans all that double precision resolves.
LOG_PRECISION_BOUND = 60.0
_STEPS_PER_PASS = 4
# Steps in a refit at fixed precisions, and how often the rows are reweighted along the way.
REFIT_STEPS, _REFIT_ROUNDS = 60, 12
# A search has arrived if one more step would move the curve by less than this many of its sds. A
# bias of that size takes a 95% interval down to 92%.
NEAR_MODE = 0.5


@dataclass(frozen=True, eq=False)
class Errors:
    """What the noise curve is fitted to. With v = 1/β + spread, row i costs
    (squares_i / v_i + counts_i ln v_i) / 2."""

    squares: Array
    counts: Array | float = 1.0
    spread: Array | float = 0.0

    def weighted(self, times: Array) -> "Errors":
        return replace(self, squares=self.squares * times, counts=self.counts * times)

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


class Objective:
    """A model on one set of rows. Any likelihood is fitted through its working regression, by
    iteratively reweighted least squares."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.data, self.mean, self.y = model, data, model.mean, data.y
        self.mean_features = model.mean.features(data.x)
        self.noise_features = model.noise.features(data.x)

    def with_target(self, y: Array) -> "Objective":
        changed = copy(self)
        changed.y = y
        return changed

    def linearised(self, at: Linearisation) -> "Objective":
        """The same problem with the mean curve replaced by its tangent (1.54)."""
        tangent = self.with_target(at.jacobian @ at.weights - at.residuals)
        tangent.mean, tangent.mean_features = Curve(), at.jacobian
        return tangent

    def function(self, weights: Array) -> Array:
        return self.mean.forward(np, weights, self.mean_features)

    def residuals(self, weights: Array) -> Array:
        """y(x_i) − t_i."""
        return self.function(weights) - self.y

    def beta(self, noise_weights: Array, known_variance: Array | float = 0.0) -> Array:
        """Each row's noise precision, after any known variance is added to the noise curve's."""
        log_beta = self.model.noise.forward(np, noise_weights, self.noise_features)
        beta = np.exp(np.clip(log_beta, -LOG_PRECISION_BOUND, LOG_PRECISION_BOUND))
        return beta / (1 + beta * known_variance)

    def known_variance(self, weights: Array) -> Array | float:
        return self.model.known_variance(weights, self.data)

    def noise_jacobian(self, noise_weights: Array) -> Array:
        return self.model.noise.jacobian_at(noise_weights, self.noise_features)

    def working(
        self, function: Array, beta: Array, shape: float | None, spare: Array | float = 1.0
    ) -> Working:
        return self.model.likelihood.working(self.y, function, beta, shape, spare)

    def log_densities(self, function: Array, beta: Array, shape: float | None) -> Array:
        return self.model.likelihood.log_density(np, self.y, function, np.log(beta), shape)

    def scores(self, weights: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """For a likelihood with several outputs: each row's log density, and its gradient."""
        features, y = self.mean_features[rows], self.y[rows]
        return self.model.likelihood.scores(self.mean, weights, features, y)

    def fit_shape(self, function: Array, beta: Array, counts: Array | float) -> float | None:
        """The most probable shape parameter, if the likelihood has one."""
        parameter = self.model.likelihood.shape_parameter
        if parameter is None:
            return None
        return parameter.mode(
            lambda shape: np.sum(counts * self.log_densities(function, beta, shape))
        )

    def linearise(self, weights: Array, beta: Array, precisions: Array) -> Linearisation:
        """A linear curve is also moved to its mode (4.32), which then costs nothing more."""
        jacobian = self.mean.jacobian_at(weights, self.mean_features)
        factor = covariance_factor(jacobian * np.sqrt(beta)[:, None], precisions)
        residuals = self.residuals(weights)
        # The second pass removes the rounding error of the first.
        for _ in range(2 if self.mean.linear else 0):
            gradient = (beta * residuals) @ jacobian + precisions * weights
            moved = weights - factor @ (gradient @ factor)
            after, cost = self.residuals(moved), beta @ residuals**2 + precisions @ weights**2
            # Once the noise has collapsed, rounding can turn this step uphill, and without end.
            if beta @ after**2 + precisions @ moved**2 > 2 * cost + 1:
                break
            weights, residuals = moved, after
        return Linearisation(weights, residuals, beta, jacobian, factor)

    def fit_mean(self, start: Descent, beta: Array, precisions: Array, steps: int) -> Descent:
        """Levenberg-Marquardt steps down the penalised sum of squares S(w) (4.30)."""
        row_scale = np.sqrt(beta)

        # The Jacobian is wanted where the cost was last taken.
        @lru_cache(maxsize=1)
        def tangent(w: bytes) -> tuple[Array, Callable[[Array], Array]]:
            values, scaled_jacobian = self.mean.tangent(np.frombuffer(w), self.mean_features)
            return values - self.y, scaled_jacobian

        def cost(w: Array) -> float:
            return float(beta @ tangent(w.tobytes())[0] ** 2 + precisions @ w**2) / 2

        def derivatives(w: Array) -> tuple[Array, Array]:
            residuals, scaled_jacobian = tangent(w.tobytes())
            jacobian = scaled_jacobian(row_scale)
            curvature = jacobian.T @ jacobian
            curvature.flat[:: len(w) + 1] += precisions
            return (row_scale * residuals) @ jacobian + precisions * w, curvature

        return descend(cost, derivatives, start, steps, tolerance=1e-6)

    def advance(
        self, start: Descent, rows: Working, precisions: Array, steps: int = _STEPS_PER_PASS
    ) -> tuple[Descent, Linearisation]:
        """To the working regression's mode for a linear curve, or some steps towards it."""
        regression = self.with_target(rows.target)
        if not self.mean.linear:
            start = regression.fit_mean(start, rows.precision, precisions, steps)
        mean = regression.linearise(start.point, rows.precision, precisions)
        if rows.information != 1:
            beta = rows.precision * rows.information
            factor = covariance_factor(mean.jacobian * np.sqrt(beta)[:, None], precisions)
            mean = replace(mean, beta=beta, factor=factor)
        return replace(start, point=mean.weights), mean

    def arrived(
        self, search: Descent, mean: Linearisation, row_precision: Array, precisions: Array
    ) -> bool:
        """Whether what `advance` gave is near enough to the mode."""
        return mean.distance_to_mode(row_precision, precisions) < NEAR_MODE

    def best_start(self, point: Point, rng: np.random.Generator) -> Array:
        """The weights from which to search for the mode at this point's precisions."""
        return point.weights

    def member_start(self, point: Point, rng: np.random.Generator) -> Array | None:
        """The weights from which every member of an ensemble begins, or None to leave it to `refit`."""
        return None

    def refit(
        self, point: Point, counts: Array, rng: np.random.Generator, start: Array | None = None
    ) -> Descent:
        """The mode of the weights at this point's noise and precisions, with each row counted
        `counts` times. A curve with many modes begins at `start`, or else at random: the point's own
        weights would remember rows that are not counted."""
        precisions = self.model.weight_prior.precisions(point.alphas)
        beta = self.beta(point.noise_weights, self.known_variance(point.weights))
        search, counts = Descent(point.weights if start is None else start, 0.1), counts + 1e-12
        if start is None and self.mean.multimodal:
            # Let units find something to do before the full penalty can switch them off.
            weak = np.minimum(precisions, np.mean(counts * beta) / 20)
            search = Descent(self.mean.initial(rng), 0.1)
            search = self.fit_mean(search, counts * beta, weak, REFIT_STEPS // 4)
        rounds = 1 if self.model.likelihood.normal else _REFIT_ROUNDS
        for _ in range(rounds):
            rows = self.working(self.function(search.point), beta, point.shape)
            rows = Working(rows.target, counts * rows.precision, rows.squares)
            search, mean = self.advance(search, rows, precisions, REFIT_STEPS // rounds)
        return replace(search, converged=self.arrived(search, mean, mean.beta, precisions))

    def fit_noise(
        self,
        errors: Errors,
        precisions: Array,
        start: Array,
        steps: int = 50,
        bayesian: bool = False,
    ) -> Array:
        """The best noise weights. A flat intercept has the Gamma prior of β: the model's if the fit
        is `bayesian`, and otherwise only what the user stated, as a penalty."""
        if fixed := self.model.level_prior.fixed:
            return np.log([fixed])
        level = self.model.level_prior
        shape = level.shape if bayesian else max(level.shape, 0.0)

        def cost(u: Array) -> float:
            # Where β is clipped the rows no longer resist a prior that favours more noise.
            log_beta = max(u[0], -LOG_PRECISION_BOUND)
            prior = precisions @ u**2 / 2 - shape * log_beta + level.rate * _exp(u[0])
            return float(errors.costs(self.beta(u)).sum() + prior)

        def derivatives(u: Array) -> tuple[Array, Array]:
            jacobian, (slope, curvature) = self.noise_jacobian(u), errors.derivatives(self.beta(u))
            gradient = slope @ jacobian + precisions * u
            hessian = (jacobian.T * curvature) @ jacobian + np.diag(precisions)
            gradient[0] += level.rate * _exp(u[0]) - shape
            hessian[0, 0] += level.rate * _exp(u[0]) + 1e-6
            return gradient, hessian

        if self.model.likelihood.known_errors:
            # The cost is flat where known errors swamp the rest, and Newton steps there go astray.
            intercept = np.arange(len(start)) == 0
            start = min((start - drop * intercept for drop in (0, 3, 6, 12, 18, 24, 36)), key=cost)
        damping = 0.0 if self.model.noise.linear else 1e-2
        return descend(cost, derivatives, Descent(start, damping), steps).point


def _exp(value: float) -> float:
    return float(np.exp(min(value, 700.0)))
