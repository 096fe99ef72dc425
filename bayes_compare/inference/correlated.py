"""Several targets fitted together, with correlated noise, by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from ..arrays import Array
from ..findings import caution
from ..fits.fit import Fit
from ..models import correlation
from ..models.correlation import Correlation
from ..models.curves import Curve
from .solvers.dense.objective import Objective

_DRAWS = 400


class _Target:
    """One target, in steps from its separate fit that have the identity as their Hessian there.

    That fit is stationary, so its penalty is whatever quadratic cancels its own likelihood's
    gradient and completes that Hessian.
    """

    def __init__(self, fit: Fit) -> None:
        (part,) = fit.parts
        self.fit = fit
        self.objective = Objective(part.model, fit.data)
        self.posterior = part.posterior
        known = np.zeros((part.model.noise.size, 0))
        self.axes: list[Any] = [
            part.posterior.axes,
            known if part.posterior.noise_axes is None else part.posterior.noise_axes,
        ]
        self.size = sum(each.shape[1] for each in self.axes)
        errors, _, by_mean, by_noise = self.at(np.zeros(self.size))
        self.slope = -np.append(errors @ by_mean, (errors**2 - 1) @ by_noise / 2)
        self.penalty = np.eye(self.size) - block_diag(
            by_mean.T @ by_mean, by_noise.T @ by_noise / 2
        )

    def weights(self, steps: Array) -> list[Array]:
        starts = (self.posterior.weights[0], self.posterior.noise_weights[0])
        pieces = np.split(steps, [self.axes[0].shape[1]])
        return [
            start + axes @ each for start, axes, each in zip(starts, self.axes, pieces, strict=True)
        ]

    def at(self, steps: Array) -> tuple[Array, Array, Array, Array]:
        """Errors in units of the noise sd, ln β, and the Jacobian of each by its own steps."""
        (w, u), objective = self.weights(steps), self.objective
        row_scale = np.sqrt(objective.beta(u))
        by_mean = (
            row_scale[:, None]
            * objective.mean.jacobian_at(w, objective.mean_features)
            @ self.axes[0]
        )
        return (
            row_scale * objective.residuals(w),
            2 * np.log(row_scale),
            by_mean,
            objective.noise_jacobian(u) @ self.axes[1],
        )


def maximum_likelihood(
    fits: Sequence[Fit], curve: Curve, rng: np.random.Generator
) -> tuple[list[Fit], Correlation]:
    """From each target's separate `ml` fit. A varying correlation has its prior as a penalty."""
    targets, features = list(map(_Target, fits)), curve.features(fits[0].data.x)
    count, ends = len(correlation.pairs(len(fits))), np.cumsum([each.size for each in targets])
    # Scaled like the other steps. Only the weights beyond the intercept are penalised.
    unit, penalised = len(features) ** -0.5, np.tile(np.arange(curve.size) > 0, count)

    def cost(position: Array) -> tuple[float, Array]:
        *steps, shape = np.split(position, ends)
        errors, log_betas, by_means, by_noises = zip(
            *(each.at(own) for each, own in zip(targets, steps, strict=True)), strict=True
        )
        values = np.clip(unit * shape.reshape(count, -1) @ features.T, -12, 12)
        by_errors, by_values = correlation.gradients(np.array(errors), values)
        total = (
            penalised @ (unit * shape) ** 2 / 2
            - correlation.log_density(np, list(errors), values).sum()
            - np.sum(log_betas) / 2
        )
        gradient = []
        for n, (each, own) in enumerate(zip(targets, steps, strict=True)):
            total += each.slope @ own + own @ each.penalty @ own / 2
            likelihood = np.append(
                by_errors[n] @ by_means[n], (by_errors[n] * errors[n] + 1) @ by_noises[n] / 2
            )
            gradient.append(each.slope + each.penalty @ own - likelihood)
        return total, np.concatenate(
            [*gradient, unit**2 * penalised * shape - unit * (by_values @ features).ravel()]
        )

    found = minimize(
        cost,
        np.zeros(ends[-1] + len(penalised)),
        jac=True,
        method="L-BFGS-B",
        options={"ftol": 1e-13, "maxiter": 2000},
    )
    *steps, shape = np.split(found.x, ends)
    estimate = unit * shape.reshape(count, -1)
    lower = correlation.factor(estimate @ features.T, len(fits))
    by_means = [each.at(own)[2] for each, own in zip(targets, steps, strict=True)]
    joined = _refitted(targets, steps, by_means, np.linalg.inv(lower @ lower.swapaxes(1, 2)))
    if not found.success:
        rising = caution(
            "not-converged", "The joint likelihood was still rising when the search stopped."
        )
        joined = [fit.with_findings([rising]) for fit in joined]
    # Fisher's z has about unit information in each row, once the noise levels are estimated too.
    factor = np.linalg.cholesky(
        np.linalg.inv(features.T @ features + np.diag(penalised[: curve.size]))
    )
    scatter = rng.standard_normal((_DRAWS, count, curve.size)) @ factor.T
    scatter[0] = 0
    return joined, Correlation(curve, len(fits), estimate + scatter, plug_in=True)


def _refitted(
    targets: list[_Target], steps: list[Array], jacobians: Sequence[Array], precision: Array
) -> list[Fit]:
    """Each target's error bars, from its block of the joint covariance of the mean curves."""
    sizes = [each.shape[1] for each in jacobians]
    hessian = np.block(
        [
            [(a.T * precision[:, s, t]) @ b for t, b in enumerate(jacobians)]
            for s, a in enumerate(jacobians)
        ]
    )
    covariance = np.linalg.pinv(
        hessian
        + block_diag(*(each.penalty[:n, :n] for each, n in zip(targets, sizes, strict=True))),
        hermitian=True,
    )
    fits = []
    for each, own, end, size in zip(targets, steps, np.cumsum(sizes), sizes, strict=True):
        values, vectors = np.linalg.eigh(covariance[end - size : end, end - size : end])
        (w, u), (part,) = each.weights(own), each.fit.parts
        posterior = replace(
            part.posterior,
            weights=w[None],
            noise_weights=u[None],
            axes=each.axes[0] @ (vectors * np.sqrt(np.maximum(values, 0))),
        )
        kept = {"effective_parameters": each.fit.diagnostics["effective_parameters"]}
        fits.append(
            replace(each.fit, parts=(replace(part, posterior=posterior),), diagnostics=kept)
        )
    return fits
