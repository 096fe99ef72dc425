"""The evidence framework's three levels of inference (4.7), for any model.

Each pass finds the mode of w, then the mode of u with w integrated out, then re-estimates the
precisions. The step in u holds each row's residual and leverage fixed, so that row i counts as
1 − h_i of an observation. Where it stops, the gradient (C.25) is zero.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import Array
from ..models.linalg import positive_part
from ..models.model import Model
from .descent import Descent
from .marginal import Marginal
from .objective import Curves, Errors, Local

_MAX_PASSES = 300
# A network's precisions creep for ever as it slides along flat valleys, to no effect on its fit.
NETWORK_PASSES = 40
NETWORK_TOLERANCE = 3e-3


@dataclass(frozen=True, eq=False)
class Point:
    weights: Array
    noise_weights: Array
    alphas: Array
    noise_alphas: Array
    # Of Student's t noise.
    dof: float = np.inf


@dataclass(frozen=True, eq=False)
class Solution:
    """`determined` and `noise_determined` hold γ for each group; H⁻¹ = noise_root noise_rootᵀ."""

    point: Point
    marginal: Marginal
    noise_root: Array
    determined: Array
    noise_determined: Array
    converged: bool
    # The log likelihood, if that is not the Gaussian one of `mean`.
    best_fit: float | None = None

    @property
    def mean(self) -> Local:
        return self.marginal.mean

    def log_evidence(self, model: Model) -> float:
        """(1.49), with Gaussians for w, for u (4.49) and for each ln α."""
        point, mean = self.point, self.mean
        total = (log_likelihood(mean) if self.best_fit is None else self.best_fit) + mean.log_volume
        total += model.groups.log_mass(point.alphas, self.determined, point.weights)
        if model.level_prior.fixed:
            return total
        total += model.noise_groups.log_mass(
            point.noise_alphas, self.noise_determined, point.noise_weights
        )
        total += model.level_prior.log_density(np.exp(point.noise_weights[0]))
        return float(total + np.linalg.slogdet(self.noise_root)[1])


def log_likelihood(mean: Local) -> float:
    return float((np.log(mean.beta / (2 * np.pi)).sum() - mean.beta @ mean.residuals**2) / 2)


def solve(
    curves: Curves,
    start: Point,
    reestimate: Literal["exact", "cheap"] = "exact",
    tolerance: float = 1e-4,
    passes: int | None = None,
) -> Solution:
    """`cheap` counts every weight as determined, (4.55) and (4.56)."""
    model, point = curves.model, start
    groups, noise_groups = model.groups, model.noise_groups
    # The costly parts of H and of its slope in α change slowly, so they are refreshed only when
    # the rest has settled. With one noise level, (1.58) has no term in H.
    extra_curvature, extra_determined = None, np.zeros(len(point.alphas))
    change = np.inf
    if not (curves.mean.linear and model.noise.linear):
        passes, tolerance = passes or NETWORK_PASSES, NETWORK_TOLERANCE
    search = Descent(point.weights, damping=1e-3)
    for remaining in reversed(range(passes or _MAX_PASSES)):
        precisions, noise_precisions = (
            groups.precisions(point.alphas),
            noise_groups.precisions(point.noise_alphas),
        )
        search, mean = curves.advance(search, curves.beta(point.noise_weights), precisions)
        point = replace(point, weights=mean.weights)
        marginal = Marginal(mean, curves.noise_slopes(point.noise_weights), precisions)
        settled = change < (30 * tolerance if extra_curvature is None else tolerance)
        if fresh := settled or not remaining:
            extra_curvature = marginal.hessian - marginal.rough_hessian
        if extra_curvature is None:
            curvature = (marginal.slopes.T * (1 - mean.leverage)) @ marginal.slopes / 2
        else:
            curvature = marginal.rough_hessian + extra_curvature
        noise_root = noise_covariance_root(curvature, noise_precisions)
        if fresh and not model.constant_noise:
            extra_determined = -point.alphas * (groups.members @ marginal.volume_slopes(noise_root))
        determined = groups.determined(point.alphas, mean.root)
        noise_determined = noise_groups.determined(point.noise_alphas, noise_root)
        exact = reestimate == "exact"
        counts = np.clip(determined + extra_determined, determined / 2, groups.counts)
        errors = Errors(mean.residuals**2, 1 - mean.leverage)
        noise_weights = curves.fit_noise(errors, noise_precisions, point.noise_weights)
        moved = Point(
            point.weights,
            noise_weights,
            groups.estimate(counts if exact else groups.counts, point.weights),
            noise_groups.estimate(
                noise_determined if exact else noise_groups.counts, noise_weights
            ),
        )
        change = distance(curves, point, moved)
        if (converged := fresh and change < 10 * tolerance) or not remaining:
            break
        point = moved
    return Solution(point, marginal, noise_root, determined, noise_determined, converged)


def distance(curves: Curves, first: Point, second: Point) -> float:
    """The largest change in the logarithm of any precision."""
    logs = [
        np.log(np.concatenate([curves.beta(each.noise_weights), each.alphas, each.noise_alphas]))
        for each in (first, second)
    ]
    return float(np.abs(logs[0] - logs[1]).max())


def noise_covariance_root(curvature: Array, precisions: Array) -> Array:
    """Where the data's curvature is negative, the prior's alone is kept."""
    hessian = positive_part(curvature) + np.diag(precisions)
    # Even with no rows to spare, the level's Gaussian must have a width: that of one row.
    hessian[0, 0] = max(hessian[0, 0], 0.5)
    values, vectors = np.linalg.eigh(hessian)
    return vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1]))
