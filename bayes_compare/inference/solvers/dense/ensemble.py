"""The bootstrap at a fixed penalty. The noise comes from the rows that a member did not see."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls

from ....arrays import Array, spaced
from ....data.dataset import Dataset
from ....findings import Finding, caution
from ....fits.fit import Fit
from ....fits.posterior import Posterior
from ....models.model import Model, Point
from ...diagnostics import SMALLER_OR_HMC, shape_diagnostics
from ...resample import Resampling, few_units, resample_counts
from .mode import noise_covariance_factor
from .noise_refits import refitted_noise
from .objective import Objective
from .objectives import objective_for
from .out_of_bag import OutOfBag
from .penalty import noise_penalty
from .refits import Refits, Retrain, Ridge, Weighted


def ensemble(
    model: Model, held: Model, data: Dataset, options: Resampling, rng: np.random.Generator
) -> Fit:
    """The members are refits of `held`, which is the model with any limits that keep them finite."""
    # Only pairs leave rows out, so they measure the noise under every kind of resampling.
    counts = resample_counts(len(data), options.replicates, rng)
    objective, conjugate = objective_for(held, data), model.likelihood.conjugate
    refit = _refits(objective, options, rng)

    # Under Gaussian noise the penalty was tuned at one level. A noise curve is then found from
    # that ensemble, and weights the rows of another.
    point, two_rounds = refit.point, conjugate and not model.constant_noise
    for second in range(2 if two_rounds else 1):
        if second:
            refit.weigh(point.noise_weights)
        members = refit.pairs(counts)
        unseen = OutOfBag.of(objective, members, counts == 0)
        if conjugate:
            errors = unseen.errors(objective, point)
            level = model.noise.constant(-np.log(max(np.median(errors.squares), 1e-26)))
            alphas = noise_penalty(objective, errors, level, rng)
            point = replace(point, noise_weights=level, noise_alphas=alphas)
        point = unseen.fit_noise(objective, point)
    if options.scheme != "pairs":
        members = refit.residuals(options.replicates, options.scheme == "wild", rng)

    beta = objective.beta(point.noise_weights, objective.known_variance(point.weights))
    posterior = Posterior(
        members,
        centre=_centre(objective, options, members, counts, beta),
        shape=None if point.shape is None else np.full(options.replicates, point.shape),
        **_noise_spread(objective, unseen, point, counts, two_rounds),
    )
    if model.likelihood.single_output:
        posterior = _corrected(posterior, objective, options, _used_up(objective, refit))
    rmse = np.sqrt(np.sum((unseen.function - data.y) ** 2) / unseen.counts.sum())
    diagnostics = refit.diagnostics | shape_diagnostics(model, point.shape)
    diagnostics["out_of_bag_rmse"] = float(rmse) * data.scaling.target_scale
    findings = _findings(model, beta * unseen.spread, refit.converged)
    return Fit.of(model, data, posterior, findings, diagnostics=diagnostics)


def _refits(objective: Objective, options: Resampling, rng: np.random.Generator) -> Refits:
    model = objective.model
    if model.likelihood.conjugate:
        return Ridge(objective) if model.ridge else Retrain(objective, rng)
    # Unless it is plain, a process's ensemble only measures the noise, and need not weight its rows afresh.
    short_cut = model.is_costly(len(objective.y)) and not options.plain
    return Weighted(objective, rng) if short_cut else Retrain(objective, rng)


def _corrected(
    posterior: Posterior, objective: Objective, options: Resampling, gamma: float
) -> Posterior:
    """Widened for the γ effective parameters that the fit has taken from the errors."""
    model, rows = objective.model, len(objective.y)
    spare_rows = max(rows - gamma, 1.0)
    # Resampled residuals have been corrected for their leverage already.
    if options.scheme == "pairs":
        posterior = replace(posterior, inflation=rows / spare_rows)
    if model.constant_noise and not (model.likelihood.known_errors or model.level_prior.fixed):
        posterior = replace(posterior, noise_axes=None, noise_dof=spare_rows)
    return posterior


def _centre(
    objective: Objective, options: Resampling, members: Array, counts: Array, beta: Array
) -> Array | None:
    """Each member's share of the ensemble's centre, unless those are equal."""
    if options.combine == "bagging":
        return None
    data, rows = objective.data, spaced(len(objective.y), 20_000)
    errors = (objective.mean.values(members, data.x[rows]) - data.y[rows]) * np.sqrt(beta[rows])
    if options.combine == "bumping":
        return (np.arange(len(members)) == np.argmin((errors**2).mean(axis=1))).astype(float)
    unseen = counts[:, rows] == 0 if options.scheme == "pairs" else np.ones_like(errors, bool)
    return balance(errors, unseen)


def _used_up(objective: Objective, refit: Refits) -> float:
    """γ, the effective number of parameters of the penalised fit to all rows."""
    if "effective_parameters" in refit.diagnostics:
        return refit.diagnostics["effective_parameters"]
    point = refit.point
    precisions = objective.model.weight_prior.precisions(point.alphas)
    beta = objective.beta(point.noise_weights, objective.known_variance(point.weights))
    return float(objective.linearise(point.weights, beta, precisions).leverage.sum())


def _noise_spread(
    objective: Objective, unseen: OutOfBag, point: Point, counts: Array, resampled: bool
) -> dict[str, Any]:
    """How well the noise is known, as arguments of a Posterior: a noise curve for each resample of
    the out-of-bag errors, or else one curve and its Fisher information."""
    model, errors, u = objective.model, unseen.errors(objective, point), point.noise_weights
    precisions = model.noise_prior.precisions(point.noise_alphas)
    if resampled:
        return {"noise_weights": refitted_noise(objective, errors, precisions, u, counts)}
    beta, jacobian = objective.beta(u), objective.noise_jacobian(u)
    information = objective.working(unseen.function, beta, point.shape).noise_information
    curvature = (
        jacobian.T * (information * errors.counts / (1 + beta * errors.spread) ** 2) @ jacobian
    )
    axes = None if model.level_prior.fixed else noise_covariance_factor(curvature, precisions)
    return {"noise_weights": np.tile(u, (len(counts), 1)), "noise_axes": axes, "plug_in": True}


def _findings(model: Model, relative_spread: Array, converged: float) -> list[Finding]:
    """`relative_spread` is the members' variance at each unseen row, over the noise variance."""
    found = []
    if not model.level_prior.fixed and np.median(relative_spread) > 3:
        message = (
            "The members disagree so much on rows they did not see that little error is left to call "
            "noise. The split between noise and function is unreliable."
        )
        found.append(caution("members-disagree", message))
    if converged < 0.75:
        message = (
            f"The optimiser did not converge for {1 - converged:.0%} of the members, so their spread "
            "partly shows where it stopped."
        )
        found.append(caution("not-converged", message, SMALLER_OR_HMC))
    return found + few_units(len(relative_spread), "rows")


def balance(errors: Array, unseen: Array) -> Array:
    """Shares a ≥ 0 with sum 1 that minimise an estimate of the blend's error (Heskes 1997).

    A blend's squared error is Σ a_l E_l less the members' spread about it. E_l is judged on the
    rows that member l did not see, against the other members that did not see them either.
    """
    squares = errors**2
    usual = (squares * unseen).sum(axis=0) / np.maximum(unseen.sum(axis=0), 1)
    excess = ((squares - usual) * unseen).sum(axis=1) / np.maximum(unseen.sum(axis=1), 1)
    apart = errors - errors.mean(axis=0)
    overlap = apart @ apart.T / errors.shape[1]
    unit = np.trace(overlap) / len(overlap) or 1.0
    # As non-negative least squares. The ridge shares weight among members that are equally good,
    # and the heavy last row holds the sum at one.
    factor = np.linalg.cholesky(overlap / unit + 1e-3 * np.eye(len(overlap)))
    target = np.linalg.solve(factor, (np.diag(overlap) - excess) / unit / 2)
    shares = nnls(np.vstack([factor.T, np.full(len(factor), 1e4)]), np.append(target, 1e4))[0]
    return shares / shares.sum()
