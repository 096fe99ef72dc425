"""Maximum likelihood: the baseline, with its bias left in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..inference import correlated
from ..inference.checks import noise_is_known, not_converged, point_diagnostics
from ..inference.descent import Descent, descend
from ..inference.laplace import gaussian_at
from ..inference.latent.estimation import most_likely, without_shrinkage
from ..inference.latent.results import as_if_known, fit_of, plugged_in
from ..inference.latent.solution import solve
from ..inference.linearisation import Linearisation
from ..inference.method import Builtin
from ..inference.mode import PENALISED, find_mode
from ..inference.objective import Errors, Objective
from ..inference.objectives import objective_for
from ..inference.penalty import NO_PENALTY, noise_penalty, penalty_ratio, tune_penalty
from ..models.correlation import Correlation
from ..models.curves import Curve
from ..models.curves.polynomial import Polynomial
from ..models.linalg import covariance_factor, triangle
from ..models.model import Model


@dataclass(frozen=True, kw_only=True)
class ML(Builtin):
    """Error bars by (1.65), and the noise variance as the mean squared residual (1.66).

    penalty: weight decay (1.21), at the prior's fixed α or else by cross-validation. `auto` is off
        for a basis with constant noise and a free α, which is ordinary least squares. Under a flat
        prior the mean curve has none.
    noise_fit: with varying noise, `joint` maximises (4.6) in both curves (Nix and Weigend 1994).
        `two-stage` fits the mean, then the variance to its squared residuals (Satchwell 1994).
    """

    penalty: Literal["auto", "on", "off"] = "auto"
    noise_fit: Literal["joint", "two-stage"] = "joint"

    keyword = "ml"
    conjugate_options = ("noise_fit",)
    explanation = (
        "Takes the single best-fitting curve and reads the noise from its residuals. The curve has "
        "already absorbed some of the noise, so the estimate is too low."
    )

    @property
    def fits_process(self) -> bool:
        return super().fits_process and self.penalty != "off"

    def require(self, model: Model) -> None:
        super().require(model)
        if not model.likelihood.single_output and self.penalty == "off":
            raise InputError(
                f"A {model.likelihood} needs its penalty: without one, its likelihood has no useful maximum."
            )

    def fit_latent(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        """A penalty is the α of the highest evidence. `auto` has none for a line or a polynomial."""
        free = isinstance(model.mean, Polynomial) and not model.prior.weight_precision
        if self.penalty == "off" or (self.penalty == "auto" and free):
            model = without_shrinkage(model, data)
        solution = solve(model, data).holding(alphas=True)
        found = most_likely(solution)
        return fit_of(found, [plugged_in(found)], as_if_known(solution))

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        ordinary = model.ridge and model.one_noise_level and not model.prior.weight_precision
        ordinary &= not model.mean.nonparametric
        penalised = self.penalty == "on" or (self.penalty == "auto" and not ordinary)
        if model.conjugate:
            penalised &= not model.prior.flat_weights
            posterior, diagnostics, warnings = _least_squares(model, data, penalised)
        else:
            posterior, diagnostics, warnings = self._search(
                objective_for(model, data), penalised, rng
            )
            if not penalised:
                diagnostics["penalty"] = 0.0
        used, rows, known = (
            diagnostics["effective_parameters"],
            len(data),
            noise_is_known(model, data),
        )
        if used > rows / 10 and not known:
            warnings.insert(
                0,
                f"The curve spends {used:.0f} of {rows} degrees of freedom, so the noise variance "
                f"is about {used / rows:.0%} too low.",
            )
        trusted = used < rows / 2 or known
        return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)

    @property
    def fits_correlation(self) -> bool:
        return self.noise_fit == "joint"

    def fit_jointly(
        self,
        models: Sequence[Model],
        datasets: Sequence[Dataset],
        curve: Curve,
        rng: np.random.Generator,
    ) -> tuple[list[Fit], Correlation]:
        apart = [self.fit(model, data, rng) for model, data in zip(models, datasets, strict=True)]
        return correlated.maximum_likelihood(apart, curve, rng)

    def _search(
        self, objective: Objective, penalised: bool, rng: np.random.Generator
    ) -> tuple[Posterior, dict[str, float], list[str]]:
        model, point = objective.model, tune_penalty(objective, rng, penalised)
        point = replace(point, weights=objective.best_start(point, rng))
        errors = Errors(objective.residuals(point.weights) ** 2)
        if not penalised:
            point = replace(point, noise_alphas=np.full_like(point.noise_alphas, NO_PENALTY))
        elif model.likelihood.conjugate:
            alphas = noise_penalty(objective, errors, point.noise_weights, rng)
            point = replace(point, noise_alphas=alphas)
        if self.noise_fit == "joint":
            mode = find_mode(objective, point, PENALISED)
            point, mean, warnings = mode.point, mode.mean, not_converged(model, mode)
            axes, noise_axes = mean.factor, mode.noise_factor
        else:
            precisions = model.weight_prior.precisions(point.alphas)
            noise_precisions = model.noise_prior.precisions(point.noise_alphas)
            mean = objective.linearise(
                point.weights, objective.beta(point.noise_weights), precisions
            )
            u = _second_stage(objective, errors, noise_precisions, point.noise_weights)
            point, warnings = replace(point, weights=mean.weights, noise_weights=u), []
            axes = _sandwich(mean, objective.beta(u), precisions)
            noise_axes = covariance_factor(
                objective.noise_jacobian(u) / np.sqrt(2), noise_precisions
            )
        diagnostics = point_diagnostics(model, objective.data, point)
        diagnostics["effective_parameters"] = float(mean.leverage.sum())
        return gaussian_at(model, point, axes, noise_axes, plug_in=True), diagnostics, warnings


def _least_squares(
    model: Model, data: Dataset, penalised: bool
) -> tuple[Posterior, dict[str, float], list[str]]:
    """The closed form for a conjugate model, which also copes with a design of low rank."""
    spectrum, rows, noise = model.spectrum(data), len(data), model.prior.noise
    ratio = (
        penalty_ratio(model, model.mean.features(data.x), data.y, spectrum) if penalised else 0.0
    )
    curvature = spectrum.curvature(ratio, 1.0)
    inverse = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
    mode = inverse * spectrum.singular * spectrum.projection
    misfit = spectrum.leftover + ((spectrum.singular * mode - spectrum.projection) ** 2).sum()
    beta = noise.fixed or rows / max(misfit, 1e-26)
    posterior = Posterior(
        weights=(spectrum.axes @ mode)[None],
        noise_weights=np.log([[beta]]),
        axes=spectrum.axes * np.sqrt(inverse / beta),
        noise_axes=None if noise.fixed else np.sqrt([[2 / rows]]),
        plug_in=True,
    )
    diagnostics = {
        "noise_precision": float(beta) / data.scaling.target_scale**2,
        "effective_parameters": float(inverse @ spectrum.singular**2),
        "penalty": ratio,
    }
    undetermined = (
        f"The data do not determine {np.sum(curvature == 0)} combination(s) of the weights. "
        "They are set to zero and add nothing to the error bars."
    )
    return posterior, diagnostics, [] if curvature.all() else [undetermined]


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
