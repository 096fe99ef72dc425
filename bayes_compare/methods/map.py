"""MAP: integrate out α and β, find the mode of what is left (1.47), and fit a Gaussian there.

That posterior has a spike at w = 0, and another at zero residual when the curve can pass through
every row. The mode can slide into either (section 1.6.2). The fit then says so, and still returns
what the method gave.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..inference.checks import (
    DRIFTING,
    collapse_warnings,
    few_spare_rows,
    noise_is_known,
    not_converged,
    point_diagnostics,
    shrinkage,
)
from ..inference.laplace import (
    FLATTENED,
    INDEFINITE,
    Laplace,
    determined_directions,
    gaussian_at,
    integrated_factors,
    noise_information,
    with_noise_doubt,
)
from ..inference.latent.integration import importance_draws, marginal_mode
from ..inference.latent.results import as_if_known, fit_of, plugged_in
from ..inference.latent.solution import solve
from ..inference.mode import INTEGRATED, Mode, find_mode
from ..inference.objective import Errors, Objective
from ..inference.process.peak import Peak
from ..models.model import Model

_MAX_STEPS = 20_000
# A weight of a Gaussian process counts if the rows give it at least this multiple of its prior's
# precision, which makes its γ a half. Ill-determined weights are what pull a mode into the spikes.
_DETERMINED = 1.0
# A function sd under this share of the evidence solution's is a collapse. That solution itself is a
# little narrower than the true posterior.
_NARROWEST = 0.55
# Under this share of the true sd, a 95% interval covers less than 88%.
_NARROW = 0.8


@dataclass(frozen=True, kw_only=True)
class MAP(Laplace):
    """The mode of (1.47) nearest the evidence solution, with the Hessian of (1.47) itself.

    That Gaussian is too narrow on few rows: its β counts all N of them, though the curve has used up
    γ. With constant noise it is rescaled to N − γ and mixed over β, unless `plug_in` is set. For a
    flat prior this gives the true posterior, which is Student's t.

    With varying noise, α_w and α_u are integrated out and the mode is joint in w and u.
    """

    keyword = "map"
    explanation = (
        "Averages over the noise level and prior strength exactly, then puts a Gaussian on the "
        "peak of what is left. When the data leave many weights undetermined, that peak is far "
        "from where most of the probability lies."
    )

    def fit_latent(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        """The noise and the dependence are integrated out. α and any kernel are held, which keeps the
        mode out of the spike."""
        solution = solve(model, data).holding(alphas=True)
        if self.plug_in:
            return fit_of(solution, [plugged_in(solution)], as_if_known(solution))
        draws = importance_draws(solution, rng)
        part, ratio = marginal_mode(solution, draws)
        warning = (
            f"The Gaussian at the mode has as little as {ratio:.0%} of the posterior's sd in one "
            'direction, so some intervals are too narrow. Use --methods evidence (method="evidence").'
        )
        return fit_of(solution, [part], [warning] * (ratio < _NARROW), draws)

    def _process(self, peak: Peak, rng: np.random.Generator) -> Fit:
        """A process has no end of weights, and with α integrated out their only mode is the spike at
        zero. So the mode is taken in those that the rows determine, and the rest keep their prior."""
        fit = self._on_weights(peak.basis_model(_DETERMINED), peak.data, rng)
        # Without an α of its own, a posterior gives the rest the variance that the peak found.
        parts = tuple(
            replace(part, posterior=replace(part.posterior, weight_precisions=None))
            for part in fit.parts
        )
        return replace(fit, parts=parts, warnings=fit.warnings + (DRIFTING,) * (not peak.converged))

    def _closed_form(self, model: Model, data: Dataset) -> Fit:
        spectrum, prior, rows = model.spectrum(data), model.prior, len(data)
        count = int(spectrum.penalised.sum())
        start = alpha, beta = model.precisions(data).peak
        # Each step minimises a quadratic that lies above (1.47) and touches it, so it descends.
        for _ in range(_MAX_STEPS):
            size, misfit = spectrum.squares(alpha, beta)
            previous = alpha / beta
            alpha, beta = prior.weights.estimate(count, size), prior.noise.estimate(rows, misfit)
            if converged := abs(alpha / beta / previous - 1) < 1e-11:
                break
        mode, curvature = spectrum.mode(alpha, beta), spectrum.curvature(alpha, beta)
        # At the mode the gradients of E_w and E_D are parallel: α ∇E_w = −β ∇E_D. So the two
        # rank-one terms of the Hessian are one.
        flattening = prior.weights.flattening(count, size)
        flattening += prior.noise.flattening(rows, misfit) * (alpha / beta) ** 2
        widening, definite = _widening(mode * spectrum.penalised * np.sqrt(flattening / curvature))
        factor = widening / np.sqrt(curvature)[:, None]
        # β given w is Gamma. Averaging its scale, 2 E_D, over the Gaussian adds Σ σ_w²(x_i).
        expected_misfit = misfit + ((spectrum.singular[:, None] * factor) ** 2).sum()
        posterior = Posterior(
            weights=(spectrum.axes @ mode)[None],
            noise_weights=np.log([[prior.noise.estimate(rows - 2, expected_misfit)]]),
            axes=spectrum.axes @ factor,
            noise_axes=None if prior.noise_precision else np.sqrt([[2 / rows]]),
            plug_in=True,
            weight_precisions=np.full((1, len(model.weight_prior.groups)), alpha),
        )
        gamma, start_gamma = (spectrum.effective_parameters(*at) for at in ((alpha, beta), start))
        if not self.plug_in:
            level = prior.noise.estimate(max(rows - gamma, 1.0), misfit)
            factor = widening / np.sqrt(spectrum.curvature(alpha, level))[:, None]
            posterior = replace(
                posterior, noise_weights=np.log([[level]]), axes=spectrum.axes @ factor
            )
            determined = determined_directions(spectrum, alpha, beta)
            posterior = with_noise_doubt(posterior, model, determined, rows - gamma)
        diagnostics = {
            "weight_precision": float(alpha) / data.scaling.target_scale**2,
            "noise_precision": float(beta) / data.scaling.target_scale**2,
            "effective_parameters": float(gamma),
        }
        faults, cautions = collapse_warnings(
            gamma - spectrum.free,
            start_gamma - spectrum.free,
            "The mode",
            harmless=_harmless(model),
        )
        variance = ((spectrum.singular[:, None] * factor) ** 2).sum()
        faults = faults or _overconfidence(variance, start_gamma / start[1], beta / start[1])
        settled = converged and definite
        return _checked(model, data, posterior, faults, cautions, settled, diagnostics)

    def _from_mode(self, objective: Objective, evidence: Mode) -> Fit:
        model, data, exact = objective.model, objective.data, self.hessian == "exact"
        mode = find_mode(objective, evidence.point, INTEGRATED)
        axes, noise_axes, definite = integrated_factors(objective, mode, exact)
        faults, cautions = shrinkage(mode, evidence, "The mode", _harmless(model))
        if exact and not definite and not model.mean.linear:
            axes, noise_axes, definite = integrated_factors(objective, mode, False)
            cautions.append(INDEFINITE)
        # Only a single mode with its own observed Hessian must be reached exactly.
        strict = model.likelihood.conjugate and not model.multimodal
        if not strict:
            cautions += [FLATTENED] * (not definite) + not_converged(model, mode)
        if model.constant_noise and not self.plug_in:
            posterior = _rescaled(objective, mode, axes)
        else:
            point = replace(mode.point, noise_weights=_mean_level(model, mode, axes))
            posterior = gaussian_at(model, point, axes, noise_axes, plug_in=self.plug_in)
        if model.constant_noise and not faults:
            variance = np.sum((mode.mean.jacobian @ posterior.axes) ** 2)
            supported = np.sum(evidence.mean.leverage / evidence.mean.beta)
            growth = np.exp(mode.point.noise_weights[0] - evidence.point.noise_weights[0])
            faults = _overconfidence(variance, supported, growth)
        diagnostics = point_diagnostics(model, data, mode.point)
        diagnostics["effective_parameters"] = float(mode.mean.leverage.sum())
        settled = (mode.converged and definite) or not strict
        return _checked(model, data, posterior, faults, cautions, settled, diagnostics)


def _harmless(model: Model) -> float:
    """How many effective weights a mode can lose. Where the rows determine less than one of a process,
    its error bars come from the rest, which keep their prior."""
    return float(model.mean.nonparametric)


def _overconfidence(variance: float, supported: float, growth: float) -> list[str]:
    """A fault if the function variance, summed over the rows, is far below the evidence solution's.

    A mode that slides towards zero residual keeps all its weights, so their count does not show it.
    `growth` is the mode's β over the evidence solution's, which tells the two spikes apart.
    """
    if variance >= _NARROWEST**2 * supported:
        return []
    return [
        f"The mode collapsed towards the spike at zero {'residual' if growth > 1 else 'weights'}: its "
        f"function error bars are {np.sqrt(variance / supported):.0%} of those that the evidence "
        "supports. Use a smaller model, or "
        '--methods evidence (method="evidence").'
    ]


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
    if level.fixed or 0 not in model.noise_prior.flat or model.likelihood.known_errors:
        return noise_weights
    if model.likelihood.conjugate:
        misfit = mean.beta @ (mean.residuals**2 + ((mean.jacobian @ axes) ** 2).sum(axis=1))
        rows = len(mean.beta) - 2 * model.constant_noise
        noise_weights[0] = np.log(level.estimate(rows, misfit / np.exp(noise_weights[0])))
    else:
        noise_weights[0] += np.log1p(-min(mean.leverage.mean(), 0.99))
    return noise_weights


def _checked(
    model: Model,
    data: Dataset,
    posterior: Posterior,
    faults: list[str],
    cautions: list[str],
    settled: bool,
    diagnostics: dict[str, float],
) -> Fit:
    """The fit, not to be trusted if its mode collapsed or was not reached."""
    spare_rows = len(data) - diagnostics["effective_parameters"]
    if spare_rows < 0.5 and not noise_is_known(model, data):
        faults = [each for each in faults if "zero residual" not in each]
        faults.append(
            "The mode collapsed into the spike at zero residual: the curve passes through every "
            "row and the noise estimate is near zero. Use a smaller model, or "
            '--methods evidence (method="evidence").'
        )
    diagnostics["collapsed"] = float(bool(faults))
    if not settled:
        faults.append("The search did not settle on a mode, so the Gaussian has no proper centre.")
    integrated = posterior.noise_dof is not None
    warnings = faults or cautions + few_spare_rows(model, data, spare_rows, integrated)
    return Fit.of(model, data, posterior, warnings, trusted=not faults, diagnostics=diagnostics)


def _widening(direction: Array) -> tuple[Array, bool]:
    """The symmetric root of (I − ddᵀ)⁻¹ and True, or I and False if that is not definite."""
    identity, length = np.eye(len(direction)), direction @ direction
    if length >= 1:
        return identity, False
    root = np.sqrt(1 - length)
    return identity + np.outer(direction, direction) / (root * (1 + root)), True
