"""The posterior of the weights at given hyperparameters, and the evidence for those.

Each Newton step is a generalised least squares fit to a working target. For a linear curve and Gaussian
rows the first step is exact. Otherwise the steps end at the mode of the weights and the shared errors
together, and the evidence is the Laplace approximation there.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ....arrays import Array
from ....data.dataset import Dataset
from ....models.covariance import Covariance, Layout
from ....models.curves import Curve
from ....models.input_errors import InputErrors
from ....models.likelihoods.base import Derivatives
from ....models.likelihoods.observed import Observed
from ....models.model import Model
from ..regression import Conditional, Setting, Values
from .hyperparameters import Hyperparameters

# Flat weights are tied to their start by this many rows' worth of information. Counts that are all zero
# at one level, or rows that are all censored, would otherwise draw a weight off without end.
_ANCHOR = {True: 1e-10, False: 1e-2}
_STEPS, _TOLERANCE = 80, 1e-12
# No entry of θ is of use in double precision beyond this.
_BOUND = 60.0


class Nested:
    """A model on its rows, which it keeps in order of group and time.

    alphas: hold the weights' precisions at these.
    like: for resampled rows, the original's, whose start and anchor are kept.
    prior_means: of the weights.
    """

    def __init__(
        self,
        model: Model,
        data: Dataset,
        alphas: Array | None = None,
        like: "Nested | None" = None,
        prior_means: Array | float = 0.0,
    ) -> None:
        assert model.dependence is not None
        self.model, self.dependence = model, model.dependence
        self.prior_means = prior_means
        self.data = data = data.in_order
        self.y, self.observed = data.y, Observed.of(model.likelihood, data)
        self.layout, self.errors = Layout(self.dependence, data), InputErrors(model, data)
        self.hyperparameters = Hyperparameters(model, data, self.errors, alphas)
        self.gaussian = self.observed.gaussian
        self.exact = self.gaussian and model.mean.linear
        self._known = 0.0 if data.y_sd is None else data.y_sd**2
        self._noise_features = model.noise.features(data.x)
        self._latest: tuple[bytes | None, Any] = (None, None)
        self.limits = model.mean.limits
        self.origin: Array
        self.anchor: Array
        self.origin, self.anchor = (like.origin, like.anchor) if like else self._anchored()
        self._weights: Array = like._weights if like else self.origin
        # The curve and the shared errors at the last mode, from which to seek the next.
        self._fitted = model.likelihood.first_guess(
            self.y, lambda: model.mean.values(self._weights[None], data.x)[0]
        )

    def log_density(self, theta: Array) -> float:
        """ln p(targets, θ), or −∞ where that cannot be computed."""
        found = self.attempt(theta)
        return -np.inf if found is None else found.log_density

    def attempt(self, theta: Array) -> Conditional | None:
        if np.abs(theta).max(initial=0) > _BOUND:
            return None
        try:
            with np.errstate(all="ignore"):
                found = self.conditional(theta)
        except np.linalg.LinAlgError:
            return None
        return found if np.isfinite(found.log_density) else None

    def conditional(self, theta: Array) -> Conditional:
        setting = self.setting(theta)
        weights = self.origin if len(setting.at.kernel) else self._weights
        found = self.step(setting, weights, *self.working(setting, self._fitted))
        if not self.exact:
            found = self._newton(found, weights)
        if np.isfinite(found.log_likelihood) and found.gain < 1e-3:
            self._weights, self._fitted = found.weights, found.fitted
        return found

    def setting(self, theta: Array) -> Setting:
        at, model = self.hyperparameters.values(theta), self.model
        curve, features, omitted = self._features(at)
        log_beta = model.noise.forward(np, at.noise_weights, self._noise_features)
        noise, known = np.exp(-log_beta), self._known + self.errors.variance(at.input_errors)
        white = self.dependence.white_share(at.dependence)
        variance = white * noise + known
        if omitted is not None:
            variance += omitted / at.alphas[0]
        serial = (1 - white) * noise
        typical = float((variance + serial).sum()) / len(noise)
        precisions, prior = model.weight_prior.precisions(at.alphas), self.hyperparameters
        return Setting(
            at, curve, features, precisions, variance, serial, prior.log_prior(at, typical)
        )

    def derivatives(self, setting: Setting, fitted: Array) -> Derivatives:
        return self.observed.derivatives(fitted, setting.variance, setting.at.shape)

    def working(self, setting: Setting, fitted: Array) -> tuple[Array, Covariance]:
        """The target and the covariance of a Gaussian regression that stands in for the likelihood."""
        target, white = self.observed.working(fitted, setting.variance, setting.at.shape)
        return target, Covariance(self.layout, setting.at.dependence, white, setting.serial)

    def function(self, setting: Setting, weights: Array) -> Array:
        return setting.curve.forward(np, weights, setting.features) + self.errors.offset

    def penalty(self, setting: Setting, weights: Array) -> tuple[float, Array]:
        """−2 ln p(weights), and half its gradient."""
        precisions, moved = setting.precisions, weights - self.origin
        off_prior = weights - self.prior_means
        own, tied = precisions * off_prior, self.anchor @ moved
        normaliser = np.log(precisions[precisions > 0] / (2 * np.pi)).sum()
        return float(own @ off_prior + tied @ moved - normaliser), own + tied

    def step(
        self,
        setting: Setting,
        weights: Array,
        target: Array,
        covariance: Covariance,
        bounded: bool = True,
    ) -> Conditional:
        """The working regression's posterior, with the curve linearised at these weights. If `bounded`,
        its mode keeps to the curve's limits."""
        size, jacobian = len(weights), setting.curve.jacobian_at(weights, setting.features)
        both = np.empty((len(target), size + 1), order="F")
        both[:, :-1], both[:, -1] = jacobian, target - self.function(setting, weights)
        solved = covariance.solve(both)
        gram, (cost, by_prior) = both.T @ solved, self.penalty(setting, weights)
        hessian, gradient = gram[:-1, :-1] + self.anchor, gram[:-1, -1] - by_prior
        hessian.flat[:: size + 1] += setting.precisions
        cholesky, failed = lapack.dpotrf(hessian)
        if failed:
            raise np.linalg.LinAlgError("The rows do not determine the weights.")
        factor = lapack.dtrtri(cholesky)[0]
        move = factor @ (gradient @ factor)
        if bounded and self.limits is not None:
            move = _within(self.limits - weights, move, hessian, gradient)
        gain, blend = move @ (2 * gradient - hessian @ move), np.append(-move, 1.0)
        cost += gram[-1, -1] - gain + covariance.log_det + (len(target) - size) * np.log(2 * np.pi)
        evidence, left = -cost / 2 - np.log(cholesky.diagonal()).sum(), solved @ blend
        shared = both @ blend - covariance.white * left
        return Conditional(
            self.data,
            setting,
            weights + move,
            factor,
            float(evidence),
            target,
            covariance,
            jacobian,
            left,
            shared,
            0.0 if self.exact else float(gain),
        )

    def mean_weights(self, found: Conditional) -> Array:
        """Where the shared errors are skewed, their joint mode with the weights is a biased estimate
        of those, however many groups there are. This corrects it by the likelihood's third derivative."""
        if self.gaussian or not self.dependence.size:
            return found.weights
        white, step = found.covariance.white, 1e-3
        doubt = np.maximum(white - white**2 * found.covariance.precisions, 0)
        ahead, behind = (
            self.derivatives(found.setting, found.fitted + h).weight for h in (step, -step)
        )
        shift = found.covariance.solve((white * doubt * (behind - ahead) / (4 * step))[:, None])[
            :, 0
        ]
        moved = found.weights + found.factor @ (shift @ found.jacobian @ found.factor)
        return moved if self.limits is None else np.clip(moved, *self.limits)

    def residual_variance(self) -> float:
        """About the curve at the start, from which to guess θ."""
        curve = self.model.mean
        left = self.observed.start - curve.values(self.origin[None], self.data.x)[0]
        return max(
            curve.unexplained * float(np.mean(left**2)), 1e-20 * self.hyperparameters.spread**2
        )

    def _newton(self, found: Conditional, weights: Array) -> Conditional:
        """From a first step that began at these weights. Each is halved until it gains."""
        setting, none = found.setting, np.zeros(len(self.y))
        point, fitted = (weights, none, none), self._fitted
        merit = self._merit(found, *point)[0]
        for count in range(_STEPS):
            if not self.gaussian:
                change = np.sum((found.fitted - fitted) ** 2 / found.covariance.white)
                found = replace(found, gain=found.gain + float(change))
            if found.gain < _TOLERANCE:
                break
            ahead = found.weights, found.solved, found.shared
            for _ in range(30 if count else 4):
                reached, values = self._merit(found, *ahead)
                if gained := reached >= merit - 1e-11 * (1 + abs(merit)):
                    break
                ahead = tuple((a + b) / 2 for a, b in zip(ahead, point, strict=True))
            if gained:
                point, merit, fitted = ahead, reached, values
            elif count:
                break
            else:
                fitted = self._merit(found, *point)[1]
            working = (self.y, found.covariance) if self.gaussian else self.working(setting, fitted)
            found = self.step(setting, point[0], *working)
        if self.gaussian:
            return found
        # The true density in place of the working one.
        white = found.covariance.white
        working_cost = np.sum(white * found.solved**2 + np.log(2 * np.pi * white)) / 2
        total = self.derivatives(setting, found.fitted).log_density.sum() + working_cost
        return replace(found, log_likelihood=found.log_likelihood + float(total))

    def _merit(
        self, found: Conditional, weights: Array, solved: Array, shared: Array
    ) -> tuple[float, Array]:
        """The log posterior up to a constant, and the curve plus the shared errors."""
        setting = found.setting
        function, cost = self.function(setting, weights), self.penalty(setting, weights)[0]
        if self.gaussian:
            left = self.y - function
            return -float(cost + left @ found.covariance.solve(left[:, None])[:, 0]) / 2, function
        fit = self.derivatives(setting, function + shared).log_density.sum()
        return float(fit - (cost + solved @ shared) / 2), function + shared

    def _features(self, at: Values) -> tuple[Curve, Array, Array | None]:
        """Also, at α = 1, the variance that a process's basis leaves out of each row."""
        key = at.kernel.tobytes() + at.input_errors.tobytes()
        if key != self._latest[0]:
            curve, x = self.model.mean.at(at.kernel), self.errors.inputs(at.input_errors)
            features, omitted = curve.features(x), None
            if curve.nonparametric and not self.model.likelihood.counts:
                omitted = curve.omitted_variance(x, features)
            self._latest = key, (curve, features, omitted)
        return self._latest[1]

    def _anchored(self) -> tuple[Array, Array]:
        """Weights to start from, and the precision that ties the flat ones to them."""
        curve, flat = self.model.mean, self.model.weight_prior.flat
        weights = curve.first_guess(self.data.x, self.observed.start, flat)
        design = curve.jacobian(weights, self.data.x)
        anchor = np.zeros((curve.size,) * 2)
        anchor[np.ix_(flat, flat)] = design[:, flat].T @ design[:, flat] / len(design)
        return weights, anchor * _ANCHOR[self.gaussian] / self.hyperparameters.spread**2


def _within(room: Array, move: Array, hessian: Array, gradient: Array) -> Array:
    """The Newton step, with each weight that would pass a bound held there."""
    held = np.zeros(len(move), bool)
    while ((clipped := np.clip(move, *room)) != move).any() and np.isfinite(move).all():
        held |= clipped != move
        move, free = clipped, np.flatnonzero(~held)
        left = gradient[free] - hessian[free] @ (move * held)
        move[free] = np.linalg.solve(hessian[np.ix_(free, free)], left)
    return move
