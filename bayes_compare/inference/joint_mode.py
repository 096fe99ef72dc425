"""The joint mode of the mean's weights w and the noise's weights u, and the Gaussian there."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Array
from ..models.linalg import inverse_root
from .descent import Descent
from .marginal import Marginal
from .mode import NETWORK_PASSES, NETWORK_TOLERANCE, Point, Solution, distance
from .objective import Curves, Errors

_MAX_PASSES = 500


def joint_mode(curves: Curves, start: Point, integrated: bool) -> Solution:
    """Minimise (4.6) by turns in w and u. If `integrated`, each α is integrated out: a turn then
    minimises a quadratic that lies above that cost and touches it, so it still descends."""
    groups, noise_groups, point = curves.model.groups, curves.model.noise_groups, start
    linear, search = curves.mean.linear and curves.model.noise.linear, Descent(point.weights, 1e-3)
    passes, tolerance = (_MAX_PASSES, 1e-5) if linear else (NETWORK_PASSES, NETWORK_TOLERANCE)
    for remaining in reversed(range(passes)):
        precisions, noise_precisions = (
            groups.precisions(point.alphas),
            noise_groups.precisions(point.noise_alphas),
        )
        search, mean = curves.advance(search, curves.beta(point.noise_weights), precisions)
        point = replace(point, weights=mean.weights)
        noise_weights = curves.fit_noise(
            Errors(mean.residuals**2), noise_precisions, point.noise_weights
        )
        moved = replace(point, noise_weights=noise_weights)
        if integrated:
            moved = replace(
                moved,
                alphas=groups.estimate(groups.counts, mean.weights),
                noise_alphas=noise_groups.estimate(noise_groups.counts, noise_weights),
            )
        if (converged := distance(curves, point, moved) < tolerance) or not remaining:
            break
        point = moved
    slopes = curves.noise_slopes(point.noise_weights)
    noise_root = inverse_root(slopes / np.sqrt(2), noise_precisions)
    return Solution(
        point,
        Marginal(mean, slopes, precisions),
        noise_root,
        groups.determined(point.alphas, mean.root),
        noise_groups.determined(point.noise_alphas, noise_root),
        converged,
    )


def joint_root(curves: Curves, mode: Solution, exact: bool = False) -> tuple[Array, Array, bool]:
    """The rows for w and for u of a root of the inverse Hessian, with each α integrated out, and
    whether that Hessian is definite. If not, these are the roots at fixed α, each by itself."""
    model, mean, point, root = curves.model, mode.mean, mode.point, mode.noise_root
    slopes, size = mode.marginal.slopes @ root, len(mean.weights)
    precisions = model.noise_groups.precisions(point.noise_alphas)
    noise = (slopes.T * (mean.beta * mean.residuals**2)) @ slopes / 2 + (root.T * precisions) @ root
    # In coordinates where the block for w is the identity, however ill-conditioned it was.
    coupling = root.T @ mode.marginal.coupling * (not model.level_prior.fixed)
    hessian = np.block([[np.eye(size), coupling.T], [coupling, noise]])
    if exact:
        bending = curves.mean.bending(
            mean.weights, curves.mean_features, mean.beta * mean.residuals
        )
        hessian[:size, :size] += mean.root.T @ bending @ mean.root
    whitening = block_diag(mean.root, root)
    flattening = whitening.T @ block_diag(
        model.groups.flattening(point.weights), model.noise_groups.flattening(point.noise_weights)
    )
    values, vectors = np.linalg.eigh(hessian - flattening @ flattening.T)
    if definite := bool(values[0] > 1e-3):
        whitening = whitening @ (vectors / np.sqrt(values)) @ vectors.T
    return whitening[:size], whitening[size:], definite
