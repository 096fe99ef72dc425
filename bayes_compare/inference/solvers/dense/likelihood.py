"""Maximum likelihood, with or without a penalty, and with its bias left in."""

from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....findings import Finding
from ....fits.fit import Fit
from ....models.linalg import covariance_factor, triangle
from ....models.model import Model
from ...diagnostics import noise_is_known, point_diagnostics
from ...optimise import Descent, descend
from .laplace import gaussian_at, not_converged
from .linearisation import Linearisation
from .mode import PENALISED, find_mode
from .objective import Errors, Objective
from .penalty import NO_PENALTY, noise_penalty, tune_penalty


def is_penalised(model: Model, penalty: str) -> bool:
    """`auto` is off where that makes the fit ordinary least squares."""
    if penalty != "auto":
        return penalty == "on"
    ordinary = model.ridge and model.one_noise_level and not model.prior.weight_precision
    return model.mean.nonparametric or not ordinary


def most_likely(
    objective: Objective, penalised: bool, two_stage: bool, rng: np.random.Generator
) -> Fit:
    """At the mode of both curves together, or with the noise fitted to the squared residuals afterwards."""
    model, point = objective.model, tune_penalty(objective, rng, penalised)
    point = replace(point, weights=objective.best_start(point, rng))
    errors = Errors(objective.residuals(point.weights) ** 2)
    if not penalised:
        point = replace(point, noise_alphas=np.full_like(point.noise_alphas, NO_PENALTY))
    elif model.likelihood.conjugate:
        alphas = noise_penalty(objective, errors, point.noise_weights, rng)
        point = replace(point, noise_alphas=alphas)
    if not two_stage:
        mode = find_mode(objective, point, PENALISED)
        point, mean, findings = mode.point, mode.mean, not_converged(model, mode)
        axes, noise_axes = mean.factor, mode.noise_factor
    else:
        precisions = model.weight_prior.precisions(point.alphas)
        noise_precisions = model.noise_prior.precisions(point.noise_alphas)
        mean = objective.linearise(point.weights, objective.beta(point.noise_weights), precisions)
        u = _second_stage(objective, errors, noise_precisions, point.noise_weights)
        point, findings = replace(point, weights=mean.weights, noise_weights=u), []
        axes = _sandwich(mean, objective.beta(u), precisions)
        noise_axes = covariance_factor(objective.noise_jacobian(u) / np.sqrt(2), noise_precisions)
    diagnostics = point_diagnostics(model, objective.data, point)
    diagnostics["effective_parameters"] = float(mean.leverage.sum())
    if not penalised:
        diagnostics["penalty"] = 0.0
    posterior = gaussian_at(model, point, axes, noise_axes, plug_in=True)
    return with_bias_checked(
        Fit.of(model, objective.data, posterior, findings, diagnostics=diagnostics)
    )


def with_bias_checked(fit: Fit) -> Fit:
    """The fit, with a finding if the curve has absorbed much of the noise."""
    used, rows = fit.diagnostics["effective_parameters"], len(fit.data)
    if used <= rows / 10 or noise_is_known(fit.parts[0].model, fit.data):
        return fit
    message = (
        f"The curve spends {used:.0f} of {rows} degrees of freedom, so the noise variance is about "
        f"{used / rows:.0%} too low."
    )
    finding = Finding("biased-noise", "caution" if used < rows / 2 else "fault", message)
    return replace(fit, checks=(finding, *fit.checks))


def _second_stage(objective: Objective, errors: Errors, precisions: Array, start: Array) -> Array:
    """Least squares between the variance exp(−ln β) and the squared residuals. A squared residual
    has variance 2σ⁴, and that unit gives the penalty the same meaning as in the likelihood."""
    if objective.model.level_prior.fixed:
        return start
    unit = np.sqrt(2) * max(errors.squares.mean(), 1e-26)

    def cost(u: Array) -> float:
        return (
            float(
                np.sum(((1 / objective.beta(u) - errors.squares) / unit) ** 2) + precisions @ u**2
            )
            / 2
        )

    def derivatives(u: Array) -> tuple[Array, Array]:
        variance = 1 / objective.beta(u) / unit
        jacobian = -variance[:, None] * objective.noise_jacobian(u)
        gradient = (variance - errors.squares / unit) @ jacobian + precisions * u
        return gradient, jacobian.T @ jacobian + np.diag(precisions)

    return descend(cost, derivatives, Descent(start), 200).point


def _sandwich(mean: Linearisation, beta: Array, precisions: Array) -> Array:
    """A factor of the covariance of weights that were fitted as if the noise were constant."""
    middle = np.vstack(
        [
            mean.whitened * np.sqrt(mean.beta / beta)[:, None],
            np.sqrt(precisions)[:, None] * mean.factor,
        ]
    )
    return mean.factor @ triangle(lambda: [middle], 1e4).T
