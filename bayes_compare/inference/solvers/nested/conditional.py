"""The posterior of the weights at given hyperparameters, and the evidence for those.

Each Newton step is a generalised least squares fit to a working target. For a linear curve and Gaussian
rows the first step is exact. Otherwise the steps end at the mode of the weights and the shared errors
together, and the evidence is the Laplace approximation there. Where groups vary an equation's parameters, the
curve is linearised in their effects too (Lindstrom and Bates 1990).
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ....arrays import Array
from ....data.dataset import Dataset
from ....models.curves import Curve
from ....models.curves.base import Tangent
from ....models.input_errors import InputErrors
from ....models.likelihoods.base import Derivatives
from ....models.likelihoods.observed import Observed
from ....models.model import Model
from ....models.shared.covariance import Covariance
from ....models.shared.layout import Layout
from ..regression import Conditional, Setting, Values
from .effect_quadrature import by_quadrature, suits_quadrature
from .hyperparameters import Hyperparameters

# Flat weights are tied to their start by this many rows' worth of information. Counts that are all zero
# at one level, or rows that are all censored, would otherwise draw a weight off without end.
_ANCHOR = {True: 1e-10, False: 1e-2}
_STEPS = 80
# What a last step may gain: little enough for finite differences, or for a density that is only weighed.
_TOLERANCE, ROUGH = 1e-12, 1e-5
# No entry of θ is of use in double precision beyond this.
_BOUND = 60.0


class _Iterate(NamedTuple):
    """Where the search for a mode stands. Each field is linear in the others, so a step can be halved.

    shared: the errors that add to the curve. solved: their prior precision times them.
    effects, scores: the same for the groups' effects on an equation's parameters, or empty.
    """

    weights: Array
    solved: Array
    shared: Array
    effects: Array
    scores: Array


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
        # How many points the searches for a mode have tried so far.
        self.points_tried = 0
        self.data = data = data.in_order
        self.y, self.observed = data.y, Observed.of(model.likelihood, data)
        self.layout, self.errors = Layout(self.dependence, data), InputErrors(model, data)
        self.hyperparameters = Hyperparameters(model, data, self.errors, alphas)
        self.gaussian = self.observed.gaussian
        self.exact = self.gaussian and model.mean.linear
        self._varies = self.dependence.varies_parameters
        self._effects = np.zeros(self.layout.size * self._varies)
        if self._varies and not like:
            self._effects = self.layout.effects_at_modes()
        self._by_quadrature = suits_quadrature(model.likelihood, self.dependence)
        self._known = 0.0 if data.y_sd is None else data.y_sd**2
        self._noise_features = model.noise.features_of(data)
        self._latest: tuple[bytes | None, Any] = (None, None)
        self.limits = model.mean.limits
        self.origin: Array
        self.anchor: Array
        self.origin, self.anchor = (like.origin, like.anchor) if like else self._anchored()
        known = self.dependence.weights
        self._weights: Array = like._weights if like else self.origin if known is None else known
        # The curve and the shared errors at the last mode, from which to seek the next.
        self._fitted = self.observed.likelihood.first_guess(
            self.y, lambda: model.mean.values(self._weights[None], data.x)[0]
        )

    def log_density(self, theta: Array) -> float:
        """ln p(targets, θ), or −∞ where that cannot be computed."""
        found = self.attempt(theta)
        return -np.inf if found is None else found.log_density

    def attempt(self, theta: Array, tolerance: float = _TOLERANCE) -> Conditional | None:
        if np.abs(theta).max(initial=0) > _BOUND:
            return None
        try:
            with np.errstate(all="ignore"):
                found = self.conditional(theta, tolerance)
        except np.linalg.LinAlgError:
            return None
        return found if np.isfinite(found.log_density) else None

    def conditional(self, theta: Array, tolerance: float = _TOLERANCE) -> Conditional:
        setting = self.setting(theta)
        weights = self.origin if len(setting.at.kernel) else self._weights
        found = self.step(setting, weights, self._effects, self._fitted)
        if not self.exact:
            found = self._newton(found, weights, tolerance)
        if np.isfinite(found.log_likelihood) and found.gain < 1e-3:
            self._weights, self._fitted, self._effects = (
                found.weights,
                found.fitted,
                self.effects(found),
            )
        if not self._by_quadrature:
            return found
        return by_quadrature(
            found,
            self.observed,
            partial(self.penalty, setting),
            self.anchor,
            self.limits,
            tolerance,
        )

    def effects(self, found: Conditional) -> Array:
        """The groups' effects, if they are on an equation's parameters."""
        return found.effects[0] if self._varies else self._effects

    def setting(self, theta: Array) -> Setting:
        at, model = self.hyperparameters.values(theta), self.model
        curve, features, omitted = self._features(at)
        log_beta = model.noise.forward(np, at.noise_weights, self._noise_features)
        noise = np.exp(-log_beta) / (1.0 if self.data.weights is None else self.data.weights)
        known = self._known + self.errors.variance(at.input_errors)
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

    def function(self, setting: Setting, weights: Array, effects: Array | None = None) -> Array:
        """The curve at the rows: with any `effects` on its parameters, and otherwise the population's."""
        if effects is not None and len(effects):
            return setting.curve.equation.varied(
                weights, setting.features, self.layout.shifts(effects)
            )
        return setting.curve.forward(np, weights, setting.features) + self.errors.offset

    def _tangent(self, setting: Setting, weights: Array, effects: Array) -> Tangent:
        if self._varies:
            return setting.curve.equation.varied_tangent(
                weights, setting.features, self.layout.shifts(effects)
            )
        return Tangent(
            self.function(setting, weights),
            setting.curve.jacobian_at(weights, setting.features),
            {},
        )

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
        effects: Array,
        fitted: Array,
        covariance: Covariance | None = None,
        bounded: bool = True,
    ) -> Conditional:
        """The posterior of the Gaussian regression that stands in for the model near these weights, effects
        and fitted values. If `bounded`, its mode keeps to the curve's limits.

        covariance: that regression's, if it is known not to have changed.
        """
        (values, jacobian, slopes), size = self._tangent(setting, weights, effects), len(weights)
        target, white = self.observed.working(fitted, setting.variance, setting.at.shape)
        covariance = covariance or Covariance(
            self.layout, setting.at.dependence, white, setting.serial, slopes
        )
        both = np.empty((len(target), size + 1), order="F")
        both[:, :-1], both[:, -1] = jacobian, target - values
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
        if self.gaussian or not self.dependence.size or found.by_quadrature:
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

    def _newton(self, found: Conditional, weights: Array, tolerance: float) -> Conditional:
        """From a first step that began at these weights. Each is halved until it gains."""
        setting, none, no_effects = found.setting, np.zeros(len(self.y)), 0 * self._effects
        point = _Iterate(weights, none, none, no_effects, no_effects)
        merit, fitted, effects = self._merit(found, point)[0], self._fitted, self._effects
        for count in range(_STEPS):
            found = replace(found, gain=found.gain + self._change(found, fitted, effects))
            if found.gain < tolerance:
                break
            ahead = self._iterate(found)
            for _ in range(30 if count else 4):
                reached, values = self._merit(found, ahead)
                if gained := reached >= merit - 1e-11 * (1 + abs(merit)):
                    break
                ahead = _Iterate(*((a + b) / 2 for a, b in zip(ahead, point, strict=True)))
            if gained:
                point, merit, fitted = ahead, reached, values
            elif count:
                break
            else:
                fitted = self._merit(found, point)[1]
            effects, same = point.effects, self.gaussian and not self._varies
            found = self.step(
                setting, point.weights, effects, fitted, found.covariance if same else None
            )
        if self.gaussian:
            return found
        # The true density in place of the working one.
        white = found.covariance.white
        working_cost = np.sum(white * found.solved**2 + np.log(2 * np.pi * white)) / 2
        total = self.derivatives(setting, found.fitted).log_density.sum() + working_cost
        return replace(found, log_likelihood=found.log_likelihood + float(total))

    def _change(self, found: Conditional, fitted: Array, effects: Array) -> float:
        """How far a step from these fitted values and effects has moved them, as a sum of squared sds."""
        covariance = found.covariance
        total = 0.0 if self.gaussian else np.sum((found.fitted - fitted) ** 2 / covariance.white)
        if self._varies:
            moved = covariance.at_rows((found.effects[0] - effects)[:, None])[:, 0]
            total += np.sum(moved**2 / (covariance.white + found.setting.serial))
        return float(total)

    def _iterate(self, found: Conditional) -> _Iterate:
        if not self._varies:
            return _Iterate(found.weights, found.solved, found.shared, self._effects, self._effects)
        series = found.shared - found.covariance.at_rows(found.effects[0][:, None])[:, 0]
        return _Iterate(found.weights, found.solved, series, *found.effects)

    def _merit(self, found: Conditional, at: _Iterate) -> tuple[float, Array]:
        """The log posterior up to a constant, and the curve plus the shared errors. For Gaussian rows, the
        errors that add to the curve are integrated out."""
        setting = found.setting
        self.points_tried += 1
        function = self.function(setting, at.weights, at.effects)
        cost = self.penalty(setting, at.weights)[0] + at.effects @ at.scores
        if self.gaussian:
            left, errors = (
                self.y - function,
                found.covariance.noise if self._varies else found.covariance,
            )
            return -float(cost + left @ errors.solve(left[:, None])[:, 0]) / 2, function
        fit = self.derivatives(setting, function + at.shared).log_density.sum()
        return float(fit - (cost + at.solved @ at.shared) / 2), function + at.shared

    def _features(self, at: Values) -> tuple[Curve, Array, Array | None]:
        """Also, at α = 1, the variance that a process's basis leaves out of each row."""
        key = at.kernel.tobytes() + at.input_errors.tobytes()
        if key != self._latest[0]:
            curve, x = self.model.mean.at(at.kernel), self.errors.inputs(at.input_errors)
            features, omitted = curve.features(x), None
            if curve.nonparametric and not self.model.likelihood.own_scatter:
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
