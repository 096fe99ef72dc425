"""The one mode finder, for any curve and likelihood.

Each pass fits the weights w to the likelihood's working regression, then its shape parameter and
the noise weights u to the errors, and then the precisions α. A `Rule` says which mode that is.

Under the evidence rule these are the three levels of section 4.7. The step in u holds each row's
residual and leverage fixed, so that row i counts as 1 − h_i of an observation. Where it stops, the
gradient (C.25) is zero. For Student's t the passes are the EM algorithm.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....arrays import Array
from ....models.linalg import positive_part
from ....models.model import Model, Point
from ...optimise import Descent
from .linearisation import Linearisation
from .marginal import Marginal
from .noise_floor import ResolvedErrors
from .objective import Errors, Objective

# A network's precisions creep for ever as it slides along flat valleys, to no effect on its fit.
_MULTIMODAL_PASSES, _MULTIMODAL_TOLERANCE = 40, 3e-3
# Passes for which a shape parameter keeps its starting value.
_SHAPE_HELD = 4
# Above one, the prior against unresolved noise outweighs what a row gains by being passed through.
_PRIOR_WEIGHT = 2.0


@dataclass(frozen=True)
class Rule:
    """marginal: fit the noise with w integrated out, and not jointly with w.
    precisions: estimate each α from the weights that the data determine (1.59), or from all of them
        (4.55), or hold it. From all of them, a pass minimises a quadratic that lies above the cost
        with α integrated out and touches it, so it descends that cost.
    tolerance: on the change in the logarithm of any precision.
    bounded: give a noise curve the prior against noise that the rows cannot resolve.
    """

    marginal: bool
    precisions: Literal["determined", "all", "held"]
    passes: int
    tolerance: float
    bounded: bool = False


EVIDENCE = Rule(True, "determined", 300, 1e-4)
CHEAP_EVIDENCE = replace(EVIDENCE, precisions="all")
INTEGRATED = Rule(False, "all", 500, 1e-5, bounded=True)
PENALISED = replace(INTEGRATED, precisions="held", bounded=False)


@dataclass(frozen=True, eq=False)
class Mode:
    """`determined` and `noise_determined` hold γ for each group of weights, and the covariance of u
    is noise_factor noise_factorᵀ."""

    point: Point
    marginal: Marginal
    noise_factor: Array
    determined: Array
    noise_determined: Array
    converged: bool
    log_likelihood: float

    @property
    def mean(self) -> Linearisation:
        return self.marginal.mean

    def log_evidence(self, model: Model) -> float:
        """(1.49): the log joint density, and the volumes of Gaussians for w, u (4.49) and each ln α."""
        total = self.log_likelihood + model.log_prior(self.point) + self.mean.log_volume
        total += model.weight_prior.log_widths(self.determined)
        dimensions = model.mean.size
        if not model.level_prior.fixed:
            total += np.linalg.slogdet(self.noise_factor)[1]
            total += model.noise_prior.log_widths(self.noise_determined)
            dimensions += model.noise.size
        return float(total + dimensions * np.log(2 * np.pi) / 2)


def find_mode(
    objective: Objective, start: Point, rule: Rule = EVIDENCE, passes: int | None = None
) -> Mode:
    """`passes` cuts short a search whose rows need no reweighting, or have their weights from the start."""
    model, likelihood, point = objective.model, objective.model.likelihood, start
    prior, noise_prior = model.weight_prior, model.noise_prior
    multimodal = objective.mean.multimodal or model.noise.multimodal
    most, tolerance = rule.passes, rule.tolerance
    if multimodal:
        most = _MULTIMODAL_PASSES * (1 if likelihood.conjugate else 2)
        tolerance = _MULTIMODAL_TOLERANCE
    if passes and (likelihood.conjugate or start.row_weights is not None):
        most = passes
    held = 0
    if likelihood.shape_parameter and point.shape is None:
        point, held = replace(point, shape=likelihood.shape_parameter.start), _SHAPE_HELD
    # Where it can be had, the exact curvature in u replaces the Fisher information. Its costly
    # parts change slowly, so they are refreshed only when the rest has settled.
    exact, extra_curvature, extra_determined = rule.marginal and likelihood.conjugate, None, 0.0
    search, change = Descent(point.weights, damping=1e-3), np.inf
    known = objective.known_variance(point.weights)
    beta = objective.beta(point.noise_weights, known)
    rows = objective.working(objective.function(point.weights), beta, point.shape)
    if start.row_weights is not None:
        rows, point = (
            replace(rows, precision=beta * start.row_weights),
            replace(point, row_weights=None),
        )
    # A noise curve has no joint mode without a bound, which is set where the search starts.
    bounded, doubt = rule.bounded and not model.constant_noise, None
    for count in range(1, most + 1):
        precisions = prior.precisions(point.alphas)
        noise_precisions = noise_prior.precisions(point.noise_alphas)
        search, mean = objective.advance(search, rows, precisions)
        point, function = replace(point, weights=mean.weights), rows.target + mean.residuals
        spare = 1 - mean.leverage if rule.marginal else np.ones(len(function))
        marginal = Marginal(mean, objective.noise_jacobian(point.noise_weights), precisions)

        settled = change < (30 * tolerance if extra_curvature is None else tolerance)
        if fresh := exact and (settled or count == most):
            extra_curvature = marginal.hessian - marginal.rough_hessian
        if extra_curvature is None:
            information = spare * (1 - beta * known) ** 2 * rows.noise_information
            curvature = (marginal.jacobian.T * information) @ marginal.jacobian
        else:
            curvature = marginal.rough_hessian + extra_curvature
        noise_factor = noise_covariance_factor(curvature, noise_precisions)
        # With one noise level, (1.58) has no term in that curvature.
        if fresh and not model.constant_noise:
            gradient = marginal.log_determinant_gradient(noise_factor)
            extra_determined = -point.alphas * (prior.members @ gradient)
        determined = prior.determined(point.alphas, mean.factor)
        noise_determined = noise_prior.determined(point.noise_alphas, noise_factor)

        shape = point.shape
        if shape is not None and count > held:
            shape = objective.fit_shape(function, beta / np.maximum(spare, 1e-3), spare)
        # Half a step, since slopes and the weights that they give the rows can chase each other.
        known = (known + objective.known_variance(mean.weights)) / 2
        errors = Errors(objective.working(function, beta, shape, spare).squares, spare, known)
        if bounded:
            doubt = _left_out_variance(mean) if doubt is None else doubt
            errors = ResolvedErrors(errors.squares, spare, known, doubt=doubt, weight=_PRIOR_WEIGHT)
        noise_weights = objective.fit_noise(
            errors, noise_precisions, point.noise_weights, bayesian=rule.precisions != "held"
        )
        moved = replace(point, noise_weights=noise_weights, shape=shape)
        if rule.precisions != "held":
            counts, noise_counts = prior.counts, noise_prior.counts
            if rule.precisions == "determined":
                counts = np.clip(determined + extra_determined, determined / 2, counts)
                noise_counts = noise_determined
            moved = replace(
                moved,
                alphas=prior.estimate(counts, point.weights),
                noise_alphas=noise_prior.estimate(noise_counts, noise_weights),
            )

        next_beta = objective.beta(noise_weights, known)
        next_rows = objective.working(function, next_beta, shape, spare)
        before = np.concatenate([rows.precision, point.alphas, point.noise_alphas])
        after = np.concatenate([next_rows.precision, moved.alphas, moved.noise_alphas])
        change = float(np.abs(np.log(after / before)).max())
        stationary = fresh and change < 10 * tolerance if exact else change < tolerance
        arrived = objective.mean.linear or objective.arrived(
            search, mean, rows.precision, precisions
        )
        if (stationary and count > held and (arrived or multimodal)) or count == most:
            break
        point, beta, rows = moved, next_beta, next_rows
    converged = arrived and (stationary or multimodal)
    best_fit = float(objective.log_densities(function, beta, point.shape).sum())
    return Mode(point, marginal, noise_factor, determined, noise_determined, converged, best_fit)


def _left_out_variance(mean: Linearisation) -> Array:
    """The variance of the curve at each row, given only the other rows."""
    return mean.leverage / np.maximum(1 - mean.leverage, 1e-6) / mean.beta


def noise_covariance_factor(curvature: Array, precisions: Array) -> Array:
    """F with FFᵀ the covariance of u. Where the data's curvature is negative, the prior's is kept."""
    hessian = positive_part(curvature) + np.diag(precisions)
    # Even with no rows to spare, the level's Gaussian must have a width: that of one row.
    hessian[0, 0] = max(hessian[0, 0], 0.5)
    values, vectors = np.linalg.eigh(hessian)
    return vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1]))
