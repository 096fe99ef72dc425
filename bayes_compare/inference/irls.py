"""Four methods under Student's t noise or known errors, where each row has a weight of its own."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..models import student
from ..models.model import Model
from .checks import few_left, precision_diagnostics, shrinkage
from .descent import Descent
from .laplace import FLATTENED
from .mode import Solution, noise_covariance_root
from .objective import Curves, Errors
from .out_of_bag import out_of_bag
from .penalty import NO_PENALTY
from .reweighted import reweighted
from .starts import find_mode


def gaussian_at(curves: Curves, data: Dataset, solution: Solution, plug_in: bool = False) -> Fit:
    model, point, mean = curves.model, solution.point, solution.mean
    posterior = Posterior(
        point.weights[None],
        point.noise_weights[None],
        axes=mean.root,
        noise_axes=None if model.level_prior.fixed else solution.noise_root,
        plug_in=plug_in or model.constant_noise,
        dof=np.array([point.dof]) if model.likelihood == "student" else None,
    )
    gamma = float(mean.leverage.sum())
    warnings = [] if model.target_sd else few_left(model, len(data) - gamma)
    if not solution.converged and model.linear:
        warnings.append("The weights of the rows were still drifting when the search stopped.")
    diagnostics = (
        precision_diagnostics(model, data, point)
        | {"effective_parameters": gamma}
        | dof_diagnostics(posterior)
    )
    trusted = len(data) - gamma >= 1 or model.target_sd
    return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)


def dof_diagnostics(posterior: Posterior) -> dict[str, float]:
    return {} if posterior.dof is None else {"degrees_of_freedom": float(np.median(posterior.dof))}


def map_at(curves: Curves, data: Dataset, evidence: Solution) -> Fit:
    """The joint mode with each α integrated out, which flattens the Gaussian along the weights."""
    model, mode = curves.model, reweighted(curves, evidence.point, "map")
    faults, cautions = shrinkage(mode, evidence, "The mode")
    root = mode.mean.root
    flattening = root.T @ model.groups.flattening(mode.point.weights)
    values, vectors = np.linalg.eigh(np.eye(len(root)) - flattening @ flattening.T)
    if values[0] > 1e-3:
        root = root @ (vectors / np.sqrt(values))
    else:
        cautions.append(FLATTENED)
    # As with Gaussian noise, the level allows for the doubt about the curve.
    if model.noise_groups.flat and not model.level_prior.fixed and model.kind == "student":
        level = mode.point.noise_weights.copy()
        level[0] += np.log1p(-min(mode.mean.leverage.mean(), 0.99))
        mode = replace(mode, point=replace(mode.point, noise_weights=level))
    fit = gaussian_at(curves, data, mode)
    posterior = replace(fit.parts[0].posterior, axes=root)
    diagnostics = {**fit.diagnostics, "collapsed": float(bool(faults))}
    return Fit.of(
        model,
        data,
        posterior,
        [*faults, *cautions, *fit.warnings],
        trusted=fit.trusted and not faults,
        diagnostics=diagnostics,
    )


def maximum_likelihood(
    model: Model, data: Dataset, penalised: bool, rng: np.random.Generator
) -> Fit:
    """A penalty is the evidence solution's, since squared errors would let outliers choose it."""
    curves, start = Curves(model, data), find_mode(model, data, rng).point
    if not penalised:
        start = replace(
            start,
            alphas=np.full_like(start.alphas, NO_PENALTY),
            noise_alphas=np.full_like(start.noise_alphas, NO_PENALTY),
        )
    return gaussian_at(
        curves, data, reweighted(curves, start, "ml", 1e-6 if model.linear else 3e-3), plug_in=True
    )


def bootstrap(model: Model, data: Dataset, counts: Array, rng: np.random.Generator) -> Fit:
    """Each member weighs its own rows. The noise is then fitted to out-of-bag errors."""
    curves, whole = Curves(model, data), find_mode(model, data, rng)
    point, heavy = whole.point, model.likelihood == "student"
    known, precisions = curves.known_variance(point.weights), model.groups.precisions(point.alphas)
    total, members = 1 / curves.beta(point.noise_weights) + known, []
    for drawn in counts:
        search = Descent(point.weights, 1e-3)
        for _ in range(12 if heavy or not model.mean.linear else 1):
            weights = (
                student.row_weights(curves.residuals(search.point) ** 2 / total, point.dof)
                if heavy
                else 1.0
            )
            search = curves.advance(search, np.maximum(drawn, 1e-9) * weights / total, precisions)[
                0
            ]
        members.append(search.point)
    errors = out_of_bag(model.mean, np.array(members), counts == 0, data)
    noise_weights, dof, spread = point.noise_weights, point.dof, errors.spread + known
    noise_precisions = model.noise_groups.precisions(point.noise_alphas)
    for _ in range(30 if heavy else 1):
        squares = errors.squares / (1 / curves.beta(noise_weights) + spread)
        dof = student.fit_dof(squares, errors.counts) if heavy else dof
        weights = student.row_weights(squares, dof) if heavy else 1.0
        noise_weights = curves.fit_noise(
            Errors(weights * errors.squares, errors.counts, spread), noise_precisions, noise_weights
        )
    slopes = curves.noise_slopes(noise_weights)
    information = errors.counts / (1 + curves.beta(noise_weights) * spread) ** 2 / (2 + 6 / dof)
    posterior = Posterior(
        np.array(members),
        np.tile(noise_weights, (len(counts), 1)),
        noise_axes=None
        if model.level_prior.fixed
        else noise_covariance_root((slopes.T * information) @ slopes, noise_precisions),
        plug_in=True,
        dof=np.full(len(counts), dof) if heavy else None,
    )
    return Fit.of(model, data, posterior, diagnostics=dof_diagnostics(posterior))
