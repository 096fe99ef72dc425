"""The mode of the weights with α and β integrated out (1.47), and a Gaussian there.

That posterior has a spike at w = 0, and another at zero residual when the curve can pass through every
row. The mode can slide into either (section 1.6.2). The fit then says so, and is returned as it is.
"""

from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....findings import Finding, fault, has_fault
from ....fits.fit import Fit
from ....fits.posterior import Posterior
from ....models.model import Model, Point
from ...diagnostics import SMALLER_OR_EVIDENCE, few_spare_rows, noise_is_known, point_diagnostics
from ..base import LaplaceOptions
from .laplace import (
    FLATTENED,
    INDEFINITE,
    gaussian_at,
    integrated_factors,
    noise_information,
    not_converged,
    shrinkage,
    with_noise_doubt,
)
from .mode import EVIDENCE, INTEGRATED, Mode, find_mode
from .objective import Errors, Objective

# A function sd under this share of the evidence solution's is a collapse. That solution itself is a
# little narrower than the true posterior.
_NARROWEST = 0.55
# For a process on many rows, where each pass factorises hundreds of weights, and where only α is wanted.
_ROUGHLY = replace(INTEGRATED, tolerance=1e-2)
# It starts from the evidence solution's noise, which is near, and a hundredth of a precision does not show.
_MARGINAL_NOISE = replace(EVIDENCE, precisions="held", tolerance=1e-2)


def marginal_mode_fit(objective: Objective, evidence: Mode, options: LaplaceOptions) -> Fit:
    """At the mode that is nearest this evidence solution."""
    model, data = objective.model, objective.data
    mode = _nearest_mode(objective, evidence.point)
    axes, noise_axes, definite = integrated_factors(objective, mode, options.exact_hessian)
    findings = shrinkage(mode, evidence, "The mode", harmless_loss(model))
    if options.exact_hessian and not definite and not model.mean.linear:
        axes, noise_axes, definite = integrated_factors(objective, mode, False)
        findings.append(INDEFINITE)
    # Only a single mode with its own observed Hessian must be reached exactly.
    strict = model.likelihood.conjugate and not model.multimodal
    if not strict:
        findings += [] if definite else [FLATTENED]
        findings += not_converged(model, mode)

    if model.constant_noise and not options.plug_in:
        posterior = _rescaled(objective, mode, axes)
    else:
        point = replace(mode.point, noise_weights=_mean_level(model, mode, axes))
        posterior = gaussian_at(model, point, axes, noise_axes, plug_in=options.plug_in)
    if model.constant_noise and not has_fault(findings):
        variance = np.sum((mode.mean.jacobian @ posterior.axes) ** 2)
        supported = np.sum(evidence.mean.leverage / evidence.mean.beta)
        growth = np.exp(mode.point.noise_weights[0] - evidence.point.noise_weights[0])
        findings += overconfidence(variance, supported, growth)

    diagnostics = point_diagnostics(model, data, mode.point)
    diagnostics["effective_parameters"] = float(mode.mean.leverage.sum())
    settled = (mode.converged and definite) or not strict
    return checked_mode(model, data, posterior, findings, settled, diagnostics)


def _nearest_mode(objective: Objective, start: Point) -> Mode:
    """Under heavy tails the joint mode passes through some rows, takes the others for outliers, and so has
    far too little noise. There it gives only each α, and the noise is fitted with w integrated out."""
    model = objective.model
    if model.likelihood.normal:
        return find_mode(
            objective, start, _ROUGHLY if model.is_costly(len(objective.y)) else INTEGRATED
        )
    joint = find_mode(objective, start, _ROUGHLY)
    held = replace(start, alphas=joint.point.alphas, noise_alphas=joint.point.noise_alphas)
    return find_mode(objective, held, _MARGINAL_NOISE)


def harmless_loss(model: Model) -> float:
    """How many effective weights a mode can lose. Where the rows determine less than one of a process,
    its error bars come from the rest, which keep their prior."""
    return float(model.mean.nonparametric)


def overconfidence(variance: float, supported: float, growth: float) -> list[Finding]:
    """A fault if the function variance, summed over the rows, is far below the evidence solution's.

    A mode that slides towards zero residual keeps all its weights, so their count does not show it.
    `growth` is the mode's β over the evidence solution's, which tells the two spikes apart.
    """
    if variance >= _NARROWEST**2 * supported:
        return []
    code, spike = ("mode-interpolates", "residual") if growth > 1 else ("mode-collapsed", "weights")
    message = (
        f"The mode collapsed towards the spike at zero {spike}: its function error bars are "
        f"{np.sqrt(variance / supported):.0%} of those that the evidence supports."
    )
    return [fault(code, message, SMALLER_OR_EVIDENCE)]


def checked_mode(
    model: Model,
    data: Dataset,
    posterior: Posterior,
    findings: list[Finding],
    settled: bool,
    diagnostics: dict[str, float],
) -> Fit:
    """The fit, not to be trusted if its mode collapsed or was not reached."""
    faults = [each for each in findings if each.severity == "fault"]
    spare_rows = len(data) - diagnostics["effective_parameters"]
    if spare_rows < 0.5 and not noise_is_known(model, data):
        message = (
            "The mode collapsed into the spike at zero residual: the curve passes through every row and "
            "the noise estimate is near zero."
        )
        faults = [each for each in faults if each.code != "mode-interpolates"]
        faults.append(fault("mode-interpolates", message, SMALLER_OR_EVIDENCE))
    diagnostics["collapsed"] = float(bool(faults))
    if not settled:
        message = "The search did not settle on a mode, so the Gaussian has no proper centre."
        faults.append(fault("not-converged", message))
    integrated = posterior.noise_dof is not None
    told = faults or findings + few_spare_rows(model, data, spare_rows, integrated)
    return Fit.of(model, data, posterior, told, diagnostics=diagnostics)


def _rescaled(objective: Objective, mode: Mode, axes: Array) -> Posterior:
    """At the constant noise that the spare rows measure, and mixed over the doubt about it."""
    model, point, leverage = objective.model, mode.point, mode.mean.leverage
    known = objective.known_variance(point.weights)
    spare = np.maximum(1 - leverage, 1e-9)
    spare /= min(spare.sum(), 1.0)
    before = objective.beta(point.noise_weights, known)
    squares = objective.working(objective.function(point.weights), before, point.shape).squares
    stated = model.noise_prior.precisions(point.noise_alphas)
    level = objective.fit_noise(
        Errors(squares, spare, known), stated, point.noise_weights, bayesian=True
    )
    precisions = model.weight_prior.precisions(point.alphas)
    beta = mode.mean.beta * objective.beta(level, known) / before
    # In coordinates where the Hessian at fixed precisions was the identity, it is now this.
    factor = mode.mean.factor
    jacobian = mode.mean.jacobian @ factor
    values, vectors = np.linalg.eigh(
        (jacobian.T * beta) @ jacobian + (factor.T * precisions) @ factor
    )
    root = vectors / np.sqrt(np.maximum(values, 1e-12)) @ vectors.T
    point, axes = replace(point, noise_weights=level), factor @ root @ np.linalg.solve(factor, axes)
    posterior = gaussian_at(model, point, axes, mode.noise_factor, plug_in=True)
    return with_noise_doubt(posterior, model, *noise_information(objective, mode, point))


def _mean_level(model: Model, mode: Mode, axes: Array) -> Array:
    """The noise weights, with the overall level moved to allow for the doubt about the curve."""
    mean, noise_weights, level = mode.mean, mode.point.noise_weights.copy(), model.level_prior
    if level.fixed or 0 not in model.noise_prior.flat or not model.likelihood.conjugate:
        return noise_weights
    misfit = mean.beta @ (mean.residuals**2 + ((mean.jacobian @ axes) ** 2).sum(axis=1))
    rows = len(mean.beta) - 2 * model.constant_noise
    noise_weights[0] = np.log(level.estimate(rows, misfit / np.exp(noise_weights[0])))
    return noise_weights
