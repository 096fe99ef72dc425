"""The mode finder for rows that are not all alike: Student's t noise, or errors known beforehand.

Each pass turns the likelihood into a precision for every row, fits the mean to those, and then
refits the noise. For the t this is the EM algorithm. Its weights λ_i overstate what the rows know
about the curve, so the curvature is theirs times (ν + 1) / (ν + 3), as in the Fisher information.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from ..arrays import Array
from ..models import student
from ..models.linalg import inverse_root
from .descent import Descent
from .marginal import Marginal
from .mode import NETWORK_PASSES, Point, Solution, noise_covariance_root
from .objective import Curves, Errors, Local

_MAX_PASSES = 300
# Heavy tails at first, so that outliers lose their hold before ν is estimated.
_FIRST_DOF, _FIRST_PASSES = 3.0, 5


def reweighted(
    curves: Curves,
    start: Point,
    rule: Literal["evidence", "map", "ml"] = "evidence",
    tolerance: float = 1e-4,
) -> Solution:
    """`evidence` lets row i count as 1 − h_i of an observation, and re-estimates each α by γ.
    `map` integrates each α out, and `ml` leaves them as they are."""
    model, point = curves.model, start
    groups, noise_groups, heavy = model.groups, model.noise_groups, model.likelihood == "student"
    passes = _MAX_PASSES if curves.mean.linear else 2 * NETWORK_PASSES
    dof = min(point.dof, _FIRST_DOF) if heavy and np.isinf(point.dof) else point.dof
    search, before = Descent(point.weights, 1e-3), None
    squares, known = curves.residuals(point.weights) ** 2, curves.known_variance(point.weights)
    for count in range(1, passes + 1):
        precisions, noise_precisions = (
            groups.precisions(point.alphas),
            noise_groups.precisions(point.noise_alphas),
        )
        beta = curves.beta(point.noise_weights)
        total = 1 / beta + known
        weights = student.row_weights(squares / total, dof) if heavy else 1.0
        search, mean = curves.advance(search, weights / total, precisions)
        if heavy:
            mean = _with_curvature(mean, mean.beta * (dof + 1) / (dof + 3), precisions)
        spare = np.maximum(1 - mean.leverage, 1e-3) if rule == "evidence" else np.ones(len(total))
        squares, slopes = mean.residuals**2 / spare, curves.noise_slopes(point.noise_weights)
        information = spare / (beta * total) ** 2 / (2 + 6 / dof)
        noise_root = noise_covariance_root((slopes.T * information) @ slopes, noise_precisions)
        point = replace(point, weights=mean.weights, dof=dof)
        determined = groups.determined(point.alphas, mean.root)
        noise_determined = noise_groups.determined(point.noise_alphas, noise_root)
        state = np.log(np.concatenate([mean.beta, point.alphas, point.noise_alphas]))
        converged = (
            count > _FIRST_PASSES
            and before is not None
            and np.abs(state - before).max() < tolerance
        )
        if converged or count == passes:
            break
        # Half a step, since slopes and the weights that they give the rows can chase each other.
        before, known = state, (known + curves.known_variance(mean.weights)) / 2
        if heavy and (count >= _FIRST_PASSES or np.isfinite(start.dof)):
            dof = student.fit_dof(squares / total, spare)
        weights = student.row_weights(squares / total, dof) if heavy else 1.0
        noise_weights = curves.fit_noise(
            Errors(weights * mean.residuals**2, spare, known),
            noise_precisions,
            point.noise_weights,
            3,
        )
        point = replace(point, noise_weights=noise_weights)
        if rule != "ml":
            exact = rule == "evidence"
            point = replace(
                point,
                alphas=groups.estimate(determined if exact else groups.counts, mean.weights),
                noise_alphas=noise_groups.estimate(
                    noise_determined if exact else noise_groups.counts, noise_weights
                ),
            )
    best_fit = None
    if heavy:
        densities = student.log_density(mean.residuals**2 / total, dof) - np.log(total) / 2
        best_fit = float(densities.sum() + student.log_prior(np, np.log(dof - 2)))
    return Solution(
        point,
        Marginal(mean, slopes, precisions),
        noise_root,
        determined,
        noise_determined,
        converged,
        best_fit,
    )


def _with_curvature(mean: Local, beta: Array, precisions: Array) -> Local:
    return replace(
        mean, beta=beta, root=inverse_root(mean.jacobian * np.sqrt(beta)[:, None], precisions)
    )
