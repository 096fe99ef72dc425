"""Laplace approximations: a Gaussian on a mode, and the evidence framework's fit from it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ....arrays import Array
from ....findings import Finding, caution
from ....fits.fit import Fit
from ....fits.posterior import Posterior
from ....models.model import Model, Point
from ...diagnostics import (
    DRIFTING,
    SMALLER_OR_HMC,
    collapse,
    evidence_terms,
    point_diagnostics,
    with_spare_rows_checked,
)
from ..base import LaplaceOptions
from .mode import CHEAP_EVIDENCE, Mode, find_mode
from .objective import Objective

INDEFINITE = caution(
    "indefinite-hessian",
    "The exact Hessian was not positive definite at the mode, so the error bars use the outer "
    "product instead.",
)
FLATTENED = caution(
    "indefinite-hessian",
    "The Hessian with the precisions integrated out was not positive definite, so the error bars "
    "use the one at fixed precisions.",
)
# A Hessian this much flatter than the outer product is singular for any practical purpose.
_FLATTEST = 1e-3


def gaussian_at(
    model: Model, point: Point, axes: Array, noise_axes: Array, **rest: Any
) -> Posterior:
    """One Gaussian component, with these factors of the covariances of w and of u."""
    return Posterior(
        point.weights[None],
        point.noise_weights[None],
        axes=axes,
        noise_axes=None if model.level_prior.fixed else noise_axes,
        shape=None if point.shape is None else np.array([point.shape]),
        weight_precisions=point.alphas[None],
        **rest,
    )


def with_noise_doubt(
    posterior: Posterior, model: Model, determined: Array, dof: float, share: float = 1.0
) -> Posterior:
    """Mixed over the posterior of a constant noise, which `dof` rows' worth of information measured.

    determined: the γ of each direction in weight space. A larger noise would leave them less well
        determined, and so more rows to refute it. The upper tail decides the error bars, so the
        degrees of freedom are counted two sds up in ln(1/β). A flat prior leaves them as they are.
    """
    if model.level_prior.fixed:
        return posterior
    dof += 2 * model.level_prior.shape
    larger = np.exp(2 * np.sqrt(2 / max(dof, 1.0)))
    dof += np.sum(determined - determined / (determined + larger * (1 - determined)))
    return replace(
        posterior, noise_axes=None, noise_dof=float(max(dof, 1.0)), noise_share=float(share)
    )


def noise_information(objective: Objective, mode: Mode, point: Point) -> tuple[Array, float, float]:
    """The last three arguments of `with_noise_doubt`, for this mode with the point's noise. Unequal
    known errors are matched by two moments (Satterthwaite 1946)."""
    model, known = objective.model, objective.known_variance(point.weights)
    spare = np.maximum(1 - mode.mean.leverage, 1e-9)
    shares = objective.beta(point.noise_weights, known) / objective.beta(point.noise_weights)
    share = spare @ shares**2 / (spare @ shares)
    efficiency = (
        1.0 if model.likelihood.normal else 2 * model.likelihood.information(point.shape)[1]
    )
    stated = 2 * model.noise_prior.precisions(point.noise_alphas)[0] / share**2
    factor, precisions = mode.mean.factor, model.weight_prior.precisions(point.alphas)
    determined = np.clip(1 - np.linalg.eigvalsh((factor.T * precisions) @ factor), 0, 1)
    return determined, float(efficiency * spare @ shares / share + stated), float(min(share, 1.0))


def exact_factor(objective: Objective, mode: Mode) -> Array | None:
    """A factor of the covariance of w by the exact Hessian, or None if that is not definite."""
    values, vectors = np.linalg.eigh(_whitened_hessian(objective, mode))
    return mode.mean.factor @ (vectors / np.sqrt(values)) if values[0] > _FLATTEST else None


def integrated_factors(objective: Objective, mode: Mode, exact: bool) -> tuple[Array, Array, bool]:
    """The rows for w and for u of a factor of the inverse Hessian with each α integrated out, and
    whether that Hessian is definite. If not, these are the factors at fixed α, each by itself."""
    model, mean, point, factor = objective.model, mode.mean, mode.point, mode.noise_factor
    # In coordinates where the blocks at fixed α are the identity, however ill-conditioned they were.
    whitening, size = block_diag(mean.factor, factor), len(mean.weights)
    hessian = np.eye(len(whitening))
    noise_flattening = model.noise_prior.flattening(point.noise_weights)
    if exact:
        hessian[:size, :size] = _whitened_hessian(objective, mode)
    if model.likelihood.conjugate:
        # Here the observed curvature in u is known, and so is its coupling with w.
        jacobian = mode.marginal.jacobian @ factor
        hessian[size:, size:] = (jacobian.T * (mean.beta * mean.residuals**2)) @ jacobian / 2
        hessian[size:, size:] += (
            factor.T * model.noise_prior.precisions(point.noise_alphas) @ factor
        )
        hessian[size:, :size] = factor.T @ mode.marginal.coupling * (not model.level_prior.fixed)
    flattening = whitening.T @ block_diag(
        model.weight_prior.flattening(point.weights), noise_flattening * model.likelihood.conjugate
    )
    values, vectors = np.linalg.eigh(hessian - flattening @ flattening.T, "L")
    if definite := bool(values[0] > _FLATTEST):
        whitening = whitening @ (vectors / np.sqrt(values)) @ vectors.T
    return whitening[:size], whitening[size:], definite


def _whitened_hessian(objective: Objective, mode: Mode) -> Array:
    """The exact Hessian in w, in coordinates where the outer product is the identity."""
    mean = mode.mean
    term = objective.mean.second_order_term(
        mean.weights, objective.mean_features, mean.beta * mean.residuals
    )
    return np.eye(len(term)) + mean.factor.T @ term @ mean.factor


def shrinkage(found: Mode, evidence: Mode, subject: str, harmless: float = 0.0) -> list[Finding]:
    """For a mode that keeps fewer weights of either curve than the evidence does."""
    mean = found.determined.sum(), evidence.determined.sum()
    noise = found.noise_determined.sum(), evidence.noise_determined.sum()
    return collapse(*mean, subject, False, harmless) + collapse(*noise, subject, True, 1.5)


def not_converged(model: Model, mode: Mode) -> list[Finding]:
    if mode.converged:
        return []
    if model.mean.linear:
        return [DRIFTING]
    message = "The optimiser did not converge: one more step could move the curve by over half its error bar."
    return [caution("not-converged", message, SMALLER_OR_HMC)]


def evidence_fit(objective: Objective, evidence: Mode, options: LaplaceOptions) -> Fit:
    """Error bars by (1.55) and (1.57), mixed over the doubt about the noise unless that is plugged in."""
    model, data, mode = objective.model, objective.data, evidence
    findings = []
    if options.cheap_reestimation:
        mode = find_mode(objective, evidence.point, CHEAP_EVIDENCE)
        findings += shrinkage(mode, evidence, "Cheap re-estimation")
    mean, axes = mode.mean, None
    if options.exact_hessian and (axes := exact_factor(objective, mode)) is None:
        findings.append(INDEFINITE)
    axes = mean.factor if axes is None else axes

    plug_in = options.plug_in or model.constant_noise
    if model.likelihood.conjugate and not plug_in:
        # Doubt about the noise curve moves the mode of w too.
        axes = np.hstack([axes, mean.factor @ mode.marginal.coupling.T @ mode.noise_factor])
    posterior = gaussian_at(model, mode.point, axes, mode.noise_factor, plug_in=plug_in)
    if integrated := model.constant_noise and not options.plug_in:
        information = noise_information(objective, mode, mode.point)
        posterior = with_noise_doubt(posterior, model, *information)

    best_fit, noise_gamma = mode.log_likelihood, mode.noise_determined.sum()
    diagnostics = {
        **point_diagnostics(model, data, mode.point),
        **evidence_terms(model, data, best_fit, mode.log_evidence(model) - best_fit),
        "effective_parameters": float(mean.leverage.sum()),
        "noise_effective_parameters": float(noise_gamma + len(model.noise_prior.flat)),
    }
    fit = Fit.of(
        model, data, posterior, findings + not_converged(model, mode), diagnostics=diagnostics
    )
    return with_spare_rows_checked(fit, integrated)
