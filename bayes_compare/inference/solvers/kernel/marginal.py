"""The posterior of a Gaussian process's hyperparameters, with the function integrated out.

They are one vector θ: ln of each length scale and of the trend, ln α, and the noise weights u. The
targets have the covariance C = K / α + diag(noise variances), and a flat intercept. With P the
inverse of C on contrasts, and a = Py,

    ln p(y | θ) = −½ (yᵀa + ln |C| + ln 1ᵀC⁻¹1 + (N − 1) ln 2π)
    gradient    = ½ tr((aaᵀ − P) ∂C)
    curvature   ≈ ½ (∂C a)ᵀ P (∂C a)

The last is the average information (Gilmour et al. 1995), which costs no more than the gradient.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....models import kernel
from ....models.model import Model
from .conditioning import process_of
from .factorised import Factorised, Workspace
from .filtering import filtered

# Past this, a hyperparameter's exponential is of no use in double precision.
BOUND = 40.0


@dataclass(frozen=True, eq=False)
class Reweighting:
    """Row i has the noise variance known_i + 1 / (weights_i β_i). Weights other than one come from
    a likelihood that is not Gaussian, whose shape parameter is `shape`."""

    known: Array
    weights: Array
    shape: float | None = None


class Hyperposterior:
    """Groups of rows count as independent of each other, which is exact if there is one group.

    Where `noise_alphas` is not given, the precisions of the noise weights are integrated out.
    """

    def __init__(
        self, model: Model, data: Dataset, groups: Sequence[Array], rows: Reweighting
    ) -> None:
        self.model, self.kernel, self.rows = model, process_of(model).kernel, rows
        used = np.concatenate(groups)
        self.groups = np.split(np.arange(len(used)), np.cumsum([len(each) for each in groups])[:-1])
        self.z, self.y = self.kernel.standardised(data.x[used]), data.y[used]
        self.known, self.weights = rows.known[used], rows.weights[used]
        self.noise_features = model.noise.features(data.x[used])
        self.prior_mean, self.prior_sd = kernel.log_prior(data.x.shape[1])
        # The position of ln α in θ.
        self.alpha = len(self.prior_mean)
        self.weight_prior, self.level_prior = model.prior.weights, model.level_prior
        self.free = np.ones(self.alpha + 1 + model.noise.size, bool)
        self.free[self.alpha] = self.weight_prior.fixed is None
        self.free[self.alpha + 1] = self.level_prior.fixed is None
        self._latest: tuple[bytes, Array, list[Factorised]] = (b"", np.empty(0), [])
        self._information: tuple[bytes, Any] = (b"", None)

    def split(self, theta: Array) -> tuple[Array, float, Array]:
        """The kernel's logs, α and u."""
        return theta[: self.alpha], float(np.exp(theta[self.alpha])), theta[self.alpha + 1 :]

    def log_likelihood(self, theta: Array) -> float:
        if not self.in_bounds(theta):
            return -np.inf
        return float(sum(each.value for each in self._factorised(theta)[1]))

    def log_prior(self, theta: Array, noise_alphas: Array | None = None) -> float:
        logs, alpha, u = self.split(theta)
        z = (logs - self.prior_mean) / self.prior_sd
        total = self._normaliser - z @ z / 2 + self.weight_prior.log_density(alpha)
        total += self.level_prior.log_density(np.exp(u[0]))
        prior = self.model.noise_prior
        if len(prior.groups):
            total += (
                prior.log_marginal(u)
                if noise_alphas is None
                else prior.log_density(noise_alphas, u)
            )
        return float(total)

    def log_density(self, theta: Array, noise_alphas: Array | None = None) -> float:
        value = self.log_likelihood(theta)
        return value + self.log_prior(theta, noise_alphas) if value > -np.inf else -np.inf

    def log_densities(self, thetas: Array) -> Array:
        """At each of many θ, which with one input take little longer than a single one."""
        if self.z.shape[1] > 1:
            return np.array([self.log_density(each) for each in thetas])
        found, usable = np.full(len(thetas), -np.inf), self.in_bounds(thetas)
        if len(thetas := thetas[usable]):
            noises = np.array([self.noise(each)[1] for each in thetas]).T
            pieces = (filtered(self.z[at, 0], self.y[at], thetas, noises[at]) for at in self.groups)
            found[usable] = sum(pieces) + np.array([self.log_prior(each) for each in thetas])
        return found

    def likelihood_gradient(self, theta: Array) -> Array:
        total, (own, found) = np.zeros(len(theta)), self._factorised(theta)
        by_noise = np.empty(len(own))
        for at, each in zip(self.groups, found, strict=True):
            by_kernel, by_noise[at] = each.gradients()
            total[: self.alpha + 1] += by_kernel
        return self.with_noise_gradient(total, theta, own, by_noise)

    def with_noise_gradient(self, total: Array, theta: Array, own: Array, by_noise: Array) -> Array:
        """`total`, plus what passes through the rows' noise variances, given the gradient by those and
        the part of each that u governs."""
        logs, alpha, u = self.split(theta)
        total[self.alpha + 1 :] -= (by_noise * own) @ self.model.noise.jacobian_at(
            u, self.noise_features
        )
        # Without noise the jitter takes its place, and it moves with the trend and with α.
        jitter, by_jitter = kernel.jitter(logs), by_noise.sum() / alpha
        total[self.alpha - 1] += 2 * (jitter - kernel.LEAST_JITTER) * by_jitter
        total[self.alpha] -= jitter * by_jitter
        return total

    def gradient(self, theta: Array, noise_alphas: Array | None = None) -> Array:
        (logs, alpha, u), total = self.split(theta), self.likelihood_gradient(theta)
        total[: self.alpha] -= (logs - self.prior_mean) / self.prior_sd**2
        total[self.alpha] += self.weight_prior.shape - self.weight_prior.rate * alpha
        total[self.alpha + 1] += self.level_prior.shape - self.level_prior.rate * np.exp(u[0])
        if len((prior := self.model.noise_prior).groups):
            alphas = prior.estimate(prior.counts, u) if noise_alphas is None else noise_alphas
            total[self.alpha + 1 :] -= prior.precisions(alphas) * u
        return total

    def curvature(self, theta: Array, noise_alphas: Array) -> Array:
        _, alpha, u = self.split(theta)
        if self._information[0] != theta.tobytes():
            jacobian, found = self._noise_jacobian(theta), self._factorised(theta)[1]
            parts = zip(self.groups, found, strict=True)
            self._information = (
                theta.tobytes(),
                sum(each.information(jacobian[at]) for at, each in parts),
            )
        noise = self.model.noise_prior.precisions(noise_alphas)
        noise[0] += self.level_prior.rate * np.exp(u[0])
        prior = np.concatenate([self.prior_sd**-2, [self.weight_prior.rate * alpha], noise])
        # A Gamma prior has no curvature in its tail, and yet the posterior must have a width there.
        prior[self.alpha : self.alpha + 2] += 0.1
        return self._information[1] + np.diag(prior)

    def best_fit(self, theta: Array) -> float:
        """The log likelihood at the most probable function, whose residuals are a × noise."""
        found = self._factorised(theta)[1]
        costs = (each.a**2 * each.noise + np.log(2 * np.pi * each.noise) for each in found)
        return -float(sum(each.sum() for each in costs)) / 2

    def function(self, theta: Array) -> Array:
        """The most probable function at each row of the groups, in order."""
        return np.concatenate([each.y - each.a * each.noise for each in self._factorised(theta)[1]])

    def leverage(self, theta: Array) -> Array:
        """At each row of the groups, in order."""
        found = self._factorised(theta)[1]
        return np.concatenate([1 - each.noise * each.inverse.diagonal() for each in found])

    @cached_property
    def _rooms(self) -> list[Workspace]:
        return [Workspace(len(each)) for each in self.groups]

    @cached_property
    def _normaliser(self) -> float:
        return float(-np.log(2 * np.pi * self.prior_sd**2).sum() / 2)

    def in_bounds(self, theta: Array) -> Any:
        within = np.abs(theta[..., : self.alpha]).max(axis=-1) < BOUND
        return (
            within
            & (abs(theta[..., self.alpha]) < 2 * BOUND)
            & (theta[..., self.alpha + 1] < 2 * BOUND)
        )

    def noise(self, theta: Array) -> tuple[Array, Array]:
        """The part of each row's noise variance that u governs, and the whole of it."""
        logs, alpha, u = self.split(theta)
        log_beta = self.model.noise.forward(np, u, self.noise_features)
        own = np.exp(-np.clip(log_beta, -2 * BOUND, 2 * BOUND)) / self.weights
        return own, own + self.known + kernel.jitter(logs) / alpha

    def _noise_jacobian(self, theta: Array) -> Array:
        jacobian = self.model.noise.jacobian_at(self.split(theta)[2], self.noise_features)
        return -self._factorised(theta)[0][:, None] * jacobian

    def _factorised(self, theta: Array) -> tuple[Array, list[Factorised]]:
        """Also the part of each row's noise variance that u governs."""
        if self._latest[0] != theta.tobytes():
            (logs, alpha, _), (own, noise) = self.split(theta), self.noise(theta)
            found = [
                Factorised(self.z[at], self.y[at], logs, 1 / alpha, noise[at], room)
                for at, room in zip(self.groups, self._rooms, strict=True)
            ]
            self._latest = (theta.tobytes(), own, found)
        return self._latest[1:]
