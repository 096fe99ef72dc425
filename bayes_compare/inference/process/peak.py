"""The most probable hyperparameters of a Gaussian process, and the Laplace approximation there."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...arrays import Array, generator
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.curves.process import EXACT_ROWS
from ...models.kernel import Kernel
from ...models.linalg import inverse_factor
from ...models.model import Model, Point
from ..descent import Descent, descend
from .conditioning import conditioned, process_of, with_centres
from .marginal import Hyperposterior, Reweighting

# A search begins on this many rows, where steps are cheap.
_FIRST_ROWS = 350
# Past `EXACT_ROWS`: the sizes of a group spread over all the rows, and of groups of neighbours.
_GROUPS = (1000, *[500] * 6)
# In nats.
_TOLERANCE = 0.01
_REWEIGHTINGS = 12
# Combinations of the basis are kept if the rows' precision is this share of the prior's.
_PRINCIPAL = 1e-3


@dataclass(frozen=True, eq=False)
class Peak:
    """The free entries of θ have about the covariance factor factorᵀ."""

    data: Dataset
    hyperposterior: Hyperposterior
    theta: Array
    noise_alphas: Array
    factor: Array
    noise_determined: Array
    converged: bool

    @property
    def point(self) -> Point:
        """Without the weights."""
        _, alpha, u = self.hyperposterior.split(self.theta)
        shape = self.hyperposterior.rows.shape
        return Point(np.empty(0), u, np.array([alpha]), self.noise_alphas, shape)

    @property
    def kernel(self) -> Kernel:
        return self.hyperposterior.kernel.at(self.hyperposterior.split(self.theta)[0])

    @cached_property
    def model(self) -> Model:
        """With this kernel, and centres to suit it."""
        model, (logs, alpha, u) = self.hyperposterior.model, self.hyperposterior.split(self.theta)
        curve = process_of(model)
        same = np.allclose(logs, curve.kernel.logs, atol=0.3) and curve.projection is not None
        curve = replace(curve, kernel=curve.kernel.at(logs), signal_variance=1 / alpha)
        if not same or len(self.data) <= curve.most_centres:
            curve = with_centres(curve, self.data.x, self.noise(u))
        return replace(model, mean=replace(curve, projection=None), peak=self.point)

    def basis_model(self, least: float = _PRINCIPAL) -> Model:
        """For methods that work on weights, and so hold the kernel as it is."""
        precision = 1 / self.noise(self.point.noise_weights)
        curve = process_of(self.model).principal(self.data.x, precision, least)
        return replace(self.model, mean=curve)

    def noise(self, noise_weights: Array) -> Array:
        """Each row's variance in the working regression."""
        model, rows = self.hyperposterior.model, self.hyperposterior.rows
        log_beta = model.noise.values(noise_weights[None], self.data.x)[0]
        return rows.known + np.exp(-np.clip(log_beta, -80, 80)) / rows.weights

    def given(self, theta: Array) -> tuple[Model, Posterior]:
        """The posterior of the function at these hyperparameters."""
        logs, alpha, u = self.hyperposterior.split(theta)
        target, noise, shape = self.data.y, self.noise(u), self.hyperposterior.rows.shape
        if not self.model.likelihood.normal:
            # The same mode, with the curvature that the Fisher information gives.
            share = self.model.likelihood.information(shape)[0]
            target, noise = self._fitted[0] + (target - self._fitted[0]) / share, noise / share
        model, posterior = conditioned(self.model, self.data, logs, alpha, target, noise)
        shapes = None if shape is None else np.array([shape])
        return model, replace(posterior, noise_weights=u[None], shape=shapes)

    @cached_property
    def effective_parameters(self) -> float:
        """γ, on the rows that the hyperparameters were learned from."""
        return float(self.hyperposterior.leverage(self.theta).sum())

    @property
    def best_fit(self) -> float:
        """The log likelihood at the most probable function."""
        return (
            self.hyperposterior.best_fit(self.theta) * len(self.data) / len(self.hyperposterior.y)
        )

    @cached_property
    def unused_log_likelihood(self) -> float:
        """For the rows that are in no group, at the groups' rate for each row."""
        target = self.hyperposterior
        return target.log_likelihood(self.theta) * (len(self.data) / len(target.y) - 1)

    @cached_property
    def log_evidence(self) -> float:
        target, model = self.hyperposterior, self.hyperposterior.model
        total = target.log_likelihood(self.theta) + self.unused_log_likelihood
        total += target.log_prior(self.theta, self.noise_alphas)
        total += np.log(np.abs(self.factor.diagonal()) * np.sqrt(2 * np.pi)).sum()
        total += model.noise_prior.log_widths(self.noise_determined)
        if not model.likelihood.normal:
            # The true density in place of the working one, at the mode.
            noise, y, shape = self.noise(self.point.noise_weights), self.data.y, target.rows.shape
            function, log_beta = self._fitted[0], -np.log(noise * target.rows.weights)
            total += model.likelihood.log_density(np, y, function, log_beta, shape).sum()
            total += np.sum((y - function) ** 2 / noise + np.log(2 * np.pi * noise)) / 2
            if (parameter := model.likelihood.shape_parameter) and shape:
                total += parameter.log_prior(np, np.log(shape - parameter.lower))
        return float(total)

    def reweighted(self) -> Reweighting:
        """The rows' weights and known variances that the present function implies."""
        model, data, shape = self.model, self.data, self.hyperposterior.rows.shape
        likelihood, (function, leverage, known) = model.likelihood, self._fitted
        if likelihood.normal:
            # Half a step, since slopes and the weights that they give the rows can chase each other.
            return replace(
                self.hyperposterior.rows, known=(known + self.hyperposterior.rows.known) / 2
            )
        log_beta = model.noise.values(self.point.noise_weights[None], data.x)[0]
        spare = np.maximum(1 - leverage, 1e-3)
        rows = likelihood.working(data.y, function, np.exp(log_beta), shape, spare)
        if parameter := likelihood.shape_parameter:
            inflated = log_beta - np.log(spare)
            shape = parameter.mode(
                lambda at: spare @ likelihood.log_density(np, data.y, function, inflated, at)
            )
        return Reweighting(known, rows.precision * np.exp(-log_beta), shape)

    @cached_property
    def _fitted(self) -> tuple[Array, Array, Array]:
        """At each row of the working regression: the function, the leverage, the known variance."""
        target, data = self.hyperposterior, self.data
        if len(data) <= process_of(target.model).most_centres and data.input_sd is None:
            if len(target.y) < len(data):
                target = Hyperposterior(target.model, data, [np.arange(len(data))], target.rows)
            leverage = np.clip(target.leverage(self.theta), 0, 1)
            return target.function(self.theta), leverage, target.known
        logs, alpha, u = target.split(self.theta)
        noise = self.noise(u)
        model, posterior = conditioned(self.model, data, logs, alpha, data.y, noise)
        function, variance = posterior.moments(model.mean, data.x)
        known = model.known_variance(posterior.weights[0], data) + np.zeros(len(data))
        return function, np.clip(variance / noise, 0, 1), known


def find_peak(model: Model, data: Dataset) -> Peak:
    """From `model.peak` and the model's kernel if it has one, and otherwise from scratch."""
    likelihood, parameter = model.likelihood, model.likelihood.shape_parameter
    sd = 0.0 if data.y_sd is None else data.y_sd
    rows = Reweighting(
        sd**2 + np.zeros(len(data)), np.ones(len(data)), parameter.start if parameter else None
    )
    groups = _groups(data, process_of(model).most_centres)
    if model.peak is None:
        theta, alphas = _first_guess(model, data, groups[0], rows), model.noise_prior.starting(1.0)
    else:
        start, alphas = model.peak, model.peak.noise_alphas
        logs = process_of(model).kernel.logs
        theta = np.concatenate([logs, np.log(start.alphas), start.noise_weights])
    target = Hyperposterior(model, data, groups, rows)
    peak = _climb(target, data, theta, alphas)
    if model.peak is None and data.x.shape[1] > 1:
        peak = _with_every_input(peak)
    for _ in range(0 if likelihood.normal and data.input_sd is None else _REWEIGHTINGS):
        before, rows = peak.noise(peak.point.noise_weights), peak.reweighted()
        peak = _climb(
            Hyperposterior(model, data, groups, rows), data, peak.theta, peak.noise_alphas
        )
        if np.abs(np.log(peak.noise(peak.point.noise_weights) / before)).max() < 0.05:
            break
    return peak


def _with_every_input(peak: Peak) -> Peak:
    """A climb never switches an input back on, since a long length scale has no gradient. So try once
    more with every input on and less noise, and keep the higher peak."""
    target, theta = peak.hyperposterior, peak.theta.copy()
    lengths = slice(target.alpha - 1)
    theta[lengths] = np.minimum(theta[lengths], target.prior_mean[lengths] - 1)
    theta[target.alpha + 1] += target.free[target.alpha + 1]
    height = target.log_density(peak.theta)
    other = _climb(target, peak.data, theta, peak.noise_alphas)
    return other if target.log_density(other.theta) > height else peak


def _climb(
    target: Hyperposterior,
    data: Dataset,
    theta: Array,
    alphas: Array,
    tolerance: float = _TOLERANCE,
) -> Peak:
    """Newton steps in θ, between which the noise weights' precisions are re-estimated (1.59)."""
    prior, free, theta = target.model.noise_prior, target.free, theta.copy()

    def whole(part: Array) -> Array:
        theta[free] = part
        return theta

    def cost(part: Array) -> float:
        return -target.log_density(whole(part), alphas)

    def derivatives(part: Array) -> tuple[Array, Array]:
        curvature = target.curvature(whole(part), alphas)[np.ix_(free, free)]
        return -target.gradient(theta, alphas)[free], curvature

    search, estimated = Descent(theta[free], 1e-3), len(prior.groups) and not prior.hyperprior.fixed
    for _ in range(60):
        start = search.point
        search = descend(cost, derivatives, search, 1, tolerance)
        # The last step is too small to be worth a factorisation.
        search = replace(search, point=start) if search.converged else search
        factor = inverse_factor(target.curvature(whole(search.point), alphas)[np.ix_(free, free)])
        rows = np.zeros((len(theta), len(factor)))
        rows[free] = factor
        u, determined = target.split(theta)[2], prior.determined(alphas, rows[target.alpha + 1 :])
        moved = prior.estimate(determined, u) if estimated and search.damping < 1 else alphas
        if settled := search.converged and np.abs(np.log(moved / alphas)).max(initial=0) < 0.05:
            break
        alphas = moved
    return Peak(data, target, theta, alphas, factor, determined, bool(settled))


def _first_guess(model: Model, data: Dataset, rows: Array, reweighting: Reweighting) -> Array:
    """The better of two climbs on a few of the rows: from the prior's length scales, and from the best
    of a grid. A short length scale and a large noise are rival explanations, each with its peak."""
    few = generator(0, "first rows").permutation(rows)[:_FIRST_ROWS]
    target = Hyperposterior(model, data, [few], reweighting)
    variance, alphas = data.y.var(), model.noise_prior.starting(1.0)

    def guess(shorter: float, noise_share: float) -> Array:
        logs = target.prior_mean - np.append(np.full(target.alpha - 1, shorter), 0.0)
        beta = model.level_prior.fixed or 1 / (variance * noise_share)
        alpha = model.prior.weight_precision or min(1 / variance, 1 / model.prior.weights.rate)
        return np.concatenate([logs, [np.log(alpha)], model.noise.constant(np.log(beta))])

    grid = [guess(*each) for each in product((1.0, 2.0, 3.0, 4.0), (0.3, 0.02))]
    starts = [guess(0.0, 0.1), max(grid, key=target.log_density)]
    # The peak for some of the rows is nats away from that for all, so it is not worth pinning down.
    tolerance = _TOLERANCE * (1 if len(few) == len(rows) else 10)
    peaks = [_climb(target, data, each, alphas, tolerance) for each in starts]
    return max((each.theta for each in peaks), key=target.log_density)


def _groups(data: Dataset, most_centres: int) -> list[Array]:
    """The rows from which to learn the hyperparameters. Past `EXACT_ROWS`, one random group shows
    the large scales and groups of neighbours show the small ones, at a cost that no longer grows."""
    left = _without_copies(data)
    if len(left) <= max(EXACT_ROWS, most_centres):
        return [left]
    z = Kernel.for_inputs(data.x).standardised(data.x)
    groups: list[Array] = []
    left = generator(0, "groups").permutation(left)
    for size in _GROUPS:
        if groups:
            nearest = np.argsort(((z[left] - z[left[0]]) ** 2).sum(axis=1), kind="stable")
        else:
            nearest = np.arange(len(left))
        groups.append(left[nearest[:size]])
        left = left[np.sort(nearest[size:])]
        if len(left) < 10:
            break
    return groups


def _without_copies(data: Dataset) -> Array:
    """All rows, unless more of those that repeat an input repeat its target too than chance can
    explain. A process would take such copies for proof that there is no noise."""
    distinct = data.distinct_rows()
    replicates, copies = len(distinct) - len(data.distinct_rows(False)), len(data) - len(distinct)
    # Targets on a coarse scale often tie by chance.
    odds = 1 if len(np.unique(data.y)) > len(distinct) / 2 else 10
    return distinct if copies > odds * replicates and len(distinct) > 3 else np.arange(len(data))
