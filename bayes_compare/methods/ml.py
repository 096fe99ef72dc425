"""Maximum likelihood: the baseline, with its bias left in."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..inference import irls as unequal_rows
from ..inference import quasi_newton as mixture
from ..inference.checks import precision_diagnostics
from ..inference.descent import Descent, descend
from ..inference.joint_mode import joint_mode
from ..inference.method import Builtin
from ..inference.mode import Point
from ..inference.objective import Curves, Errors, Local
from ..inference.penalty import NO_PENALTY, noise_penalty, penalised_fit, penalty_ratio
from ..models.linalg import inverse_root, triangle
from ..models.model import Model


@dataclass(frozen=True, kw_only=True)
class ML(Builtin):
    """Error bars by (1.65), and the noise variance as the mean squared residual (1.66).

    penalty: weight decay (1.21), at the prior's fixed α or else by cross-validation. `auto` is off
        for a basis with constant noise and a free α, which is ordinary least squares.
    noise_fit: with varying noise, `joint` maximises (4.6) in both curves (Nix and Weigend 1994).
        `two-stage` fits the mean, then the variance to its squared residuals (Satchwell 1994).
    """

    penalty: Literal["auto", "on", "off"] = "auto"
    noise_fit: Literal["joint", "two-stage"] = "joint"

    keyword = "ml"
    supports = ("student", "mixture", "known")
    plain_options = ("noise_fit",)
    explanation = (
        "Takes the single best-fitting curve and reads the noise from its residuals. The curve has "
        "already absorbed some of the noise, so the estimate is too low."
    )

    def require(self, model: Model) -> None:
        super().require(model)
        if model.kind == "mixture" and self.penalty == "off":
            raise InputError(
                "A mixture needs its penalty: without one, its likelihood has no useful maximum."
            )

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        ordinary = (
            replace(model, likelihood="gaussian", target_sd=False, input_sd=None).conjugate
            and not model.prior.weight_precision
        )
        penalised = self.penalty == "on" or (self.penalty == "auto" and not ordinary)
        if not model.plain:
            found = (
                mixture.maximum_likelihood(model, data, rng)
                if model.kind == "mixture"
                else unequal_rows.maximum_likelihood(model, data, penalised, rng)
            )
            posterior, diagnostics, warnings = (
                found.parts[0].posterior,
                dict(found.diagnostics),
                list(found.warnings),
            )
        elif model.conjugate:
            posterior, diagnostics, warnings = _least_squares(model, data, penalised)
        else:
            posterior, diagnostics, warnings = self._both_curves(model, data, penalised, rng)
        used, rows, known = (
            diagnostics["effective_parameters"],
            len(data),
            model.level_prior.fixed or model.target_sd,
        )
        if used > rows / 10 and not known:
            warnings.insert(
                0,
                f"The curve spends {used:.0f} of {rows} degrees of freedom, so the noise variance "
                f"is about {used / rows:.0%} too low.",
            )
        trusted = used < rows / 2 or bool(known)
        return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)

    def _both_curves(
        self, model: Model, data: Dataset, penalised: bool, rng: np.random.Generator
    ) -> tuple[Posterior, dict[str, float], list[str]]:
        curves, groups, noise_groups = Curves(model, data), model.groups, model.noise_groups
        warnings = []
        mean, alphas = penalised_fit(model, data, rng, penalised)
        beta = mean.beta[0]
        level, errors = model.noise.level(np.log(beta)), Errors(mean.residuals**2)
        noise_alphas = np.full(len(noise_groups.members), NO_PENALTY)
        if penalised:
            noise_alphas = noise_penalty(curves, errors, level, rng)
        point, precisions = (
            Point(mean.weights, level, alphas, noise_alphas),
            noise_groups.precisions(noise_alphas),
        )
        if self.noise_fit == "two-stage":
            point = Point(
                mean.weights, _second_stage(curves, errors, precisions, level), alphas, noise_alphas
            )
            axes = _sandwich(mean, curves.beta(point.noise_weights), groups.precisions(alphas))
        else:
            mode = joint_mode(curves, point, integrated=False)
            point, mean, axes = mode.point, mode.mean, mode.mean.root
            if model.linear and not mode.converged:
                warnings.append("The likelihood was still rising when the search stopped.")
        noise_root = inverse_root(curves.noise_slopes(point.noise_weights) / np.sqrt(2), precisions)
        posterior = Posterior(
            weights=point.weights[None],
            noise_weights=point.noise_weights[None],
            axes=axes,
            noise_axes=None if model.level_prior.fixed else noise_root,
            plug_in=True,
        )
        diagnostics = precision_diagnostics(model, data, point)
        return (
            posterior,
            diagnostics | {"effective_parameters": float(mean.leverage.sum())},
            warnings,
        )


def _least_squares(
    model: Model, data: Dataset, penalised: bool
) -> tuple[Posterior, dict[str, float], list[str]]:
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


def _second_stage(curves: Curves, errors: Errors, precisions: Array, start: Array) -> Array:
    """Least squares between the variance exp(−ln β) and the squared residuals. A squared residual
    has variance 2σ⁴, and that unit gives the penalty the same meaning as in the likelihood."""
    if curves.model.level_prior.fixed:
        return start
    unit = np.sqrt(2) * max(errors.squares.mean(), 1e-26)

    def cost(u: Array) -> float:
        return (
            float(np.sum(((1 / curves.beta(u) - errors.squares) / unit) ** 2) + precisions @ u**2)
            / 2
        )

    def local(u: Array) -> tuple[Array, Array]:
        variance = 1 / curves.beta(u) / unit
        slopes = -variance[:, None] * curves.noise_slopes(u)
        gradient = (variance - errors.squares / unit) @ slopes + precisions * u
        return gradient, slopes.T @ slopes + np.diag(precisions)

    return descend(cost, local, Descent(start), 200).point


def _sandwich(mean: Local, beta: Array, precisions: Array) -> Array:
    """A root of the covariance of weights that were fitted as if the noise were constant."""
    middle = np.vstack(
        [
            mean.whitened * np.sqrt(mean.beta / beta)[:, None],
            np.sqrt(precisions)[:, None] * mean.root,
        ]
    )
    return mean.root @ triangle(lambda: [middle], 1e4).T
