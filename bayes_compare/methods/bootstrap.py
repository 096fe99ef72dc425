"""The bootstrap: refit to resampled data, and read the error bar from the spread (1.69)-(1.71)."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.optimize import nnls

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..errors import require_count
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..inference.checks import shape_diagnostics
from ..inference.cost import TRAINING_STEPS, Workload
from ..inference.equations.confinement import about_confinement, confined
from ..inference.latent.resampling import bootstrap
from ..inference.latent.solution import solve
from ..inference.method import Builtin
from ..inference.mode import noise_covariance_factor
from ..inference.noise_refits import refitted_noise
from ..inference.objective import Objective
from ..inference.objectives import objective_for
from ..inference.out_of_bag import OutOfBag
from ..inference.penalty import noise_penalty
from ..inference.resampling import Retrain, Ridge
from ..models.model import Model, Point


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Builtin):
    """An ensemble of penalised fits. The noise comes from rows that a member did not see.

    Resampled rows show only the errors that the fit has left, so with γ effective parameters the
    members' variance is multiplied by N / (N − γ). With constant noise the result is also mixed over
    the noise's scale, as Student's t with N − γ degrees of freedom is.

    replicates: 200 for a basis and 30 for a network, unless given.
    resampling: `pairs` draws rows; `residual` draws residuals, each in units of its own
        row's noise; `wild` flips each row's own.
    combine: centre the ensemble on its mean (`bagging`), on the member that fits all rows best
        (`bumping`), or on a blend with the least estimated error (`balancing`).
    """

    replicates: int | None = None
    resampling: Literal["pairs", "residual", "wild"] = "pairs"
    combine: Literal["bagging", "bumping", "balancing"] = "bagging"

    keyword = "bootstrap"
    conjugate_options = ("resampling", "combine")
    explanation = (
        "Refits the curve to many resampled copies of the data and measures how much it moves. It "
        "needs no prior, but where there are no data the copies can agree and all be wrong."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicates is not None:
            require_count("replicates", self.replicates, 20, 10_000)

    def cost(self, work: Workload) -> float:
        steps = (1 + work.varying_noise) * (TRAINING_STEPS / 4 if work.multimodal else 0.5)
        return self._replicates(work.multimodal) * steps * work.step

    def fit_latent(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        return bootstrap(solve(model, data).holding(alphas=True), self._replicates(False), rng)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        rows, replicates = len(data), self._replicates(model.mean.multimodal)
        # Only pairs leave rows out, so they measure the noise under every kind of resampling.
        draws = (rng.integers(rows, size=rows) for _ in range(replicates))
        counts = np.array([np.bincount(each, minlength=rows).astype(np.uint8) for each in draws])
        held = confined(model, data, rng)
        objective, conjugate = objective_for(held, data), model.likelihood.conjugate
        refit = Ridge(objective) if conjugate and model.ridge else Retrain(objective, rng)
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
        if self.resampling != "pairs":
            members = refit.residuals(replicates, self.resampling == "wild", rng)
        beta = objective.beta(point.noise_weights, objective.known_variance(point.weights))
        posterior = Posterior(
            members,
            centre=self._centre(model, data, members, counts, beta),
            shape=None if point.shape is None else np.full(replicates, point.shape),
            **_noise_spread(objective, unseen, point, counts, two_rounds),
        )
        if model.likelihood.single_output:
            posterior = self._corrected(posterior, model, rows, _used_up(objective, refit))
        rmse = np.sqrt(np.sum((unseen.function - data.y) ** 2) / unseen.counts.sum())
        diagnostics = refit.diagnostics | shape_diagnostics(model, point.shape)
        diagnostics["out_of_bag_rmse"] = float(rmse) * data.scaling.target_scale
        warnings = _warnings(model, beta * unseen.spread, refit.converged)
        fit = Fit.of(model, data, posterior, warnings, diagnostics=diagnostics)
        return about_confinement(fit, held)

    def _corrected(self, posterior: Posterior, model: Model, rows: int, gamma: float) -> Posterior:
        spare_rows = max(rows - gamma, 1.0)
        # Resampled residuals have been corrected for their leverage already.
        if self.resampling == "pairs":
            posterior = replace(posterior, inflation=rows / spare_rows)
        if model.constant_noise and not (model.likelihood.known_errors or model.level_prior.fixed):
            posterior = replace(posterior, noise_axes=None, noise_dof=spare_rows)
        return posterior

    def _replicates(self, multimodal: bool) -> int:
        return self.replicates or (30 if multimodal else 200)

    def _centre(
        self, model: Model, data: Dataset, members: Array, counts: Array, beta: Array
    ) -> Array | None:
        if self.combine == "bagging":
            return None
        rows = spaced(len(data), 20_000)
        errors = (model.mean.values(members, data.x[rows]) - data.y[rows]) * np.sqrt(beta[rows])
        if self.combine == "bumping":
            return (np.arange(len(members)) == np.argmin((errors**2).mean(axis=1))).astype(float)
        unseen = counts[:, rows] == 0 if self.resampling == "pairs" else np.ones_like(errors, bool)
        return balance(errors, unseen)


def _used_up(objective: Objective, refit: Ridge | Retrain) -> float:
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


def _warnings(model: Model, relative_spread: Array, converged: float) -> list[str]:
    """`relative_spread` is the members' variance at each unseen row, over the noise variance."""
    found, rows = [], len(relative_spread)
    if not model.level_prior.fixed and np.median(relative_spread) > 3:
        found.append(
            "The members disagree so much on rows they did not see that little error is left "
            "to call noise. The split between noise and function is unreliable."
        )
    if converged < 0.75:
        found.append(
            f"The optimiser did not converge for {1 - converged:.0%} of the members, so their spread "
            "partly shows where it stopped. Try a smaller model, or compare "
            'with --methods hmc (method="hmc").'
        )
    if rows < 15:
        found.append(
            f"{rows} rows are too few to stand in for the population, so the bootstrap's intervals "
            "are rough, even with its small-sample correction. "
            'Use --methods evidence (method="evidence").'
        )
    return found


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
