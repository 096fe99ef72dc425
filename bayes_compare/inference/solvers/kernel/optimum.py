"""The most probable hyperparameters of a Gaussian process, and the Laplace approximation there."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....fits.averaging import mixed
from ....fits.fit import Fit
from ....fits.fitted import Part
from ....fits.posterior import Posterior
from ....models.curves.process import CHEAP_ROWS
from ....models.kernel import Kernel
from ....models.model import Model, Point, least_information
from ....models.prediction import systematic
from ...coordinates import Coordinates, noise_curve_coordinates
from ...diagnostics import DRIFTING, evidence_terms, point_diagnostics, with_spare_rows_checked
from ...integrate import Draws, importance_draws
from ..base import Collapsed, LaplaceOptions, Optimum, Solver
from .collapsed import KernelCollapsed
from .conditioning import at_own_rows, conditioned, process_of, with_centres
from .marginal import Hyperposterior, Reweighting

_DRAWS_A_ROUND = 130
# The draws of the hyperparameters that are kept, and those for each of which a method fits again.
_MOST_PARTS, _MOST_REFITS = 32, 10
# Refits × rows². Many rows leave little doubt about the kernel, and two draws carry that.
_REFIT_WORK = 1.25e6
# A weight counts towards `map` if the rows give it at least this multiple of its prior's precision,
# which makes its γ a half. Ill-determined weights are what pull a mode into the spikes.
_DETERMINED = 1.0
# The share of the draws up to which a finding is rare.
_RARE = 0.25


@dataclass(frozen=True, eq=False)
class KernelOptimum(Optimum):
    """The free entries of θ have about the covariance factor factorᵀ.

    on_weights: makes the solver of a model whose kernel is held.
    resumed: whether the search began at this model's own earlier optimum, and so has centres to suit it.
    steady: the optimum under constant noise that it began from, if it did.
    """

    data: Dataset
    hyperposterior: Hyperposterior
    theta: Array
    noise_alphas: Array
    factor: Array
    noise_determined: Array
    converged: bool
    on_weights: Callable[[Model, Dataset], Solver]
    resumed: bool = False
    steady: "KernelOptimum | None" = None

    @property
    def point(self) -> Point:
        """Without the weights."""
        _, alpha, u = self.hyperposterior.split(self.theta)
        rows = self.hyperposterior.rows
        return Point(
            np.empty(0),
            u,
            np.array([alpha]),
            self.noise_alphas,
            rows.shape,
            row_weights=rows.weights,
        )

    @property
    def kernel(self) -> Kernel:
        return self.hyperposterior.kernel.at(self.hyperposterior.split(self.theta)[0])

    @cached_property
    def model(self) -> Model:
        """With this kernel, and centres to suit it."""
        model, (logs, alpha, u) = self.hyperposterior.model, self.hyperposterior.split(self.theta)
        curve = process_of(model)
        same = self.resumed and np.allclose(logs, curve.kernel.logs, atol=0.3)
        curve = replace(curve, kernel=curve.kernel.at(logs), signal_variance=1 / alpha)
        if not same or len(self.data) <= curve.most_centres:
            curve = with_centres(curve, self.data.x, self.noise(u), self.effective_parameters)
        return replace(model, mean=curve, start=self.point)

    def held(self, least: float) -> Model:
        """With the kernel held, and the weights that have at least this multiple of the prior's precision."""
        return replace(
            self.model, mean=self.model.mean.on_basis(self.data.x, self.row_precision, least)
        )

    def on_basis(self, least: float, rng: np.random.Generator) -> Optimum:
        return self.on_weights(self.held(least), self.data).optimise(rng)

    def some_draws(
        self, rng: np.random.Generator, most: int = _MOST_REFITS
    ) -> list[tuple[float, "KernelOptimum"]]:
        """A few draws of the hyperparameters in this optimum's place, each with its share."""
        most = int(np.clip(_REFIT_WORK / len(self.data) ** 2, 2, most))
        chosen = self._chosen(self._importance_draws(rng), most)
        return [(share, replace(self, theta=theta, resumed=True)) for share, theta in chosen]

    @property
    def row_precision(self) -> Array:
        return 1 / self.noise(self.point.noise_weights)

    @property
    def weight_count(self) -> int:
        return min(len(self.data), process_of(self.hyperposterior.model).most_centres) + 1

    @cached_property
    def gaussian(self) -> Part:
        return Part(1.0, *self.given(self.theta))

    def fitted_at(self, rows: Dataset, noise: Array) -> tuple[Array, Array]:
        return at_own_rows(self.gaussian.model, self.gaussian.posterior, rows, noise)

    def known_variance(self) -> Array | float:
        return self.hyperposterior.rows.known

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

    @property
    def log_evidence(self) -> float:
        # Rows that were not used would multiply a noise curve's chance gain, so they are no evidence.
        unused = (self.steady or self).unused_log_likelihood - self.unused_log_likelihood
        log_scale = float(np.log(self.data.scaling.target_scale))
        return self._scaled_log_evidence + unused - (len(self.data) - 1) * log_scale

    @cached_property
    def _scaled_log_evidence(self) -> float:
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

    def integrated(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        """A mixture of processes, one for each of some draws of the hyperparameters."""
        if options.cheap_reestimation:
            return self.on_basis(least_information(len(self.data)), rng).integrated(options, rng)
        data, best_fit = self.data, self.best_fit
        diagnostics = self.diagnostics()
        diagnostics |= evidence_terms(
            self.model, data, best_fit, self._scaled_log_evidence - best_fit
        )
        findings = () if self.converged else (DRIFTING,)
        if options.plug_in:
            return with_spare_rows_checked(
                Fit(data, (self.gaussian,), findings, diagnostics), False
            )
        # The draws carry the doubt about the noise, even where the optimum leaves no row to measure it.
        draws = self._importance_draws(rng)
        diagnostics["importance_draws"] = draws.effective
        return Fit(data, self._mixture(draws), (*findings, *draws.findings()), diagnostics)

    def marginal_mode(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        """A process has no end of weights, and with α integrated out their only mode is the spike at
        zero. So the mode is taken in those that the rows determine, and the rest keep their prior. There is
        a mode for each of some draws of the kernel."""
        shares, optima = zip(
            *([(1.0, self)] if options.plug_in else self.some_draws(rng)), strict=True
        )
        fits = [each.on_basis(_DETERMINED, rng).marginal_mode(options, rng) for each in optima]
        fit = (
            fits[0]
            if len(fits) == 1
            else mixed(_without_rare_findings(fits, shares), shares, "kernels")
        )
        # Without an α of its own, a posterior gives the rest the variance that its kernel has.
        parts = tuple(
            replace(part, posterior=replace(part.posterior, weight_precisions=None))
            for part in fit.parts
        )
        return replace(fit, parts=parts).with_findings([] if self.converged else [DRIFTING])

    def collapsed(self, insist: bool) -> Collapsed | None:
        return KernelCollapsed(self.hyperposterior, self.given)

    def noise_coordinates(self) -> list[Coordinates]:
        size = self.model.noise.size
        factor = np.linalg.cholesky(self.factor[-size:] @ self.factor[-size:].T)
        return noise_curve_coordinates(self.model, self.point, factor, len(self.data))

    def weight_coordinates(self, skipped: int) -> list[Coordinates]:
        return []

    def diagnostics(self) -> dict[str, float]:
        noise_gamma = self.noise_determined.sum() + len(self.model.noise_prior.flat)
        return {
            **point_diagnostics(self.model, self.data, self.point),
            **self.model.mean.diagnostics(self.data),
            "effective_parameters": self.effective_parameters,
            "noise_effective_parameters": float(noise_gamma),
        }

    def _thetas(self, steps: Array) -> Array:
        thetas = np.tile(self.theta, (len(steps), 1))
        thetas[:, self.hyperposterior.free] += steps @ self.factor.T
        return thetas

    def _importance_draws(self, rng: np.random.Generator) -> Draws:
        target, size = self.hyperposterior, len(self.factor)
        affordable = int(2.5e7 / sum(len(each) ** 2 for each in target.groups))
        # The more hyperparameters there are, the longer their covariance takes to learn.
        rounds = int(np.clip(affordable // _DRAWS_A_ROUND, 1, max(3, len(target.prior_mean))))
        return importance_draws(
            lambda steps: target.log_densities(self._thetas(steps)),
            [(np.zeros(size), np.eye(size))],
            int(np.clip(affordable, 12, _DRAWS_A_ROUND)),
            rounds,
            rng,
        )

    def _mixture(self, draws: Draws) -> tuple[Part, ...]:
        return tuple(
            Part(share, *self.given(theta)) for share, theta in self._chosen(draws, _MOST_PARTS)
        )

    def _chosen(self, draws: Draws, most: int) -> list[tuple[float, Array]]:
        """As many values of θ as can be afforded, each with its share."""
        centres = self.model.mean.size
        work = centres**2 * max(len(self.data) / centres, 1.0)
        count = int(np.clip(4e6 / work, 4 if work < 2e6 else 2, most))
        # In order of the signal's variance, so that those chosen spread over it.
        thetas = self._thetas(draws.steps)
        order = np.argsort(thetas[:, self.hyperposterior.alpha])
        chosen, times = np.unique(
            order[systematic(draws.weights[order], count)], return_counts=True
        )
        return [(n / count, thetas[at]) for at, n in zip(chosen, times, strict=True)]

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
            at: Array | slice = slice(None)
            if len(target.y) < len(data) <= CHEAP_ROWS:
                target = Hyperposterior(target.model, data, [np.arange(len(data))], target.rows)
            elif len(target.y) < len(data):
                # Copies were left out. To save a second factorisation, each is fitted as its original is.
                at = data.copied_rows()
            leverage = np.clip(target.leverage(self.theta), 0, 1)
            return target.function(self.theta)[at], leverage[at], target.rows.known
        logs, alpha, u = target.split(self.theta)
        noise = self.noise(u)
        model, posterior = conditioned(self.model, data, logs, alpha, data.y, noise)
        function, leverage = at_own_rows(model, posterior, data, noise)
        known = model.known_variance(posterior.weights[0], data) + np.zeros(len(data))
        return function, np.clip(leverage, 0, 1), known


def _without_rare_findings(fits: list[Fit], shares: Sequence[float]) -> list[Fit]:
    """Among many draws, a few in the tails will draw a warning that says nothing of the mixture."""
    totals: Counter[str] = Counter()
    for fit, share in zip(fits, shares, strict=True):
        totals.update(dict.fromkeys((each.code for each in fit.checks), share))
    return [
        replace(fit, checks=tuple(each for each in fit.checks if totals[each.code] > _RARE))
        for fit in fits
    ]
