"""The evidence framework: integrate out the weights, then find the most probable α and β."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.fitted import Part
from ..fits.posterior import Posterior
from ..inference.checks import (
    DRIFTING,
    LEAST_SPARE_ROWS,
    few_spare_rows,
    noise_is_known,
    not_converged,
    point_diagnostics,
    shrinkage,
)
from ..inference.laplace import (
    INDEFINITE,
    Laplace,
    determined_directions,
    exact_factor,
    gaussian_at,
    noise_information,
    with_noise_doubt,
)
from ..inference.latent import integration
from ..inference.latent.results import as_if_known, fit_of, plugged_in
from ..inference.latent.solution import solve
from ..inference.mode import CHEAP_EVIDENCE, Mode, find_mode
from ..inference.objective import Objective
from ..inference.process.integration import integrated_parts, peak_diagnostics
from ..inference.process.peak import Peak
from ..models.model import Model


@dataclass(frozen=True, kw_only=True)
class Evidence(Laplace):
    """α and β by (1.56), (1.58) and (1.59); error bars by (1.55) and (1.57), mixed over the posterior
    of β. With varying noise, the three levels of section 4.7, and this option applies:

    reestimate: the precisions by (4.51)-(4.54), or `cheap` by (4.55) and (4.56).
    """

    reestimate: Literal["exact", "cheap"] = "exact"

    keyword = "evidence"
    explanation = (
        "Picks the noise and the prior strength that make the data most probable, then puts a "
        "Gaussian on the weights. It is fast, and allows for the doubt about the noise. Only for "
        "a Gaussian process, groups, series, counts and limits does it allow for the doubt about the "
        "other hyperparameters too."
    )

    def fit_latent(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        solution = solve(model, data)
        if self.plug_in:
            fit = fit_of(solution, [plugged_in(solution)], as_if_known(solution))
        else:
            draws = integration.importance_draws(solution, rng)
            fit = fit_of(solution, integration.integrated_parts(solution, draws), draws=draws)
        return replace(fit, diagnostics={**fit.diagnostics, "log_evidence": solution.log_evidence})

    def _process(self, peak: Peak, rng: np.random.Generator) -> Fit:
        if self.reestimate == "cheap":
            return self._on_weights(peak.basis_model(), peak.data, rng)
        model, data, best_fit = peak.model, peak.data, peak.best_fit
        diagnostics = peak_diagnostics(peak)
        diagnostics |= _evidence_terms(model, data, best_fit, peak.log_evidence - best_fit)
        cautions = [] if peak.converged else [DRIFTING]
        if self.plug_in:
            fit = Fit(data, (Part(1.0, *peak.given(peak.theta)),), diagnostics=diagnostics)
            return _checked(replace(fit, warnings=tuple(cautions)), False)
        # The draws carry the doubt about the noise, even where the peak leaves no row to measure it.
        parts, diagnostics["importance_draws"] = integrated_parts(peak, rng)
        return Fit(data, parts, tuple(cautions), diagnostics=diagnostics)

    def _from_mode(self, objective: Objective, evidence: Mode) -> Fit:
        model, data, mode = objective.model, objective.data, evidence
        faults: list[str] = []
        cautions: list[str] = []
        if self.reestimate == "cheap":
            mode = find_mode(objective, evidence.point, CHEAP_EVIDENCE)
            faults, cautions = shrinkage(mode, evidence, "Cheap re-estimation")
        mean, plug_in, axes = mode.mean, self.plug_in or model.constant_noise, None
        if self.hessian == "exact" and (axes := exact_factor(objective, mode)) is None:
            cautions.append(INDEFINITE)
        axes = mean.factor if axes is None else axes
        if model.likelihood.conjugate and not plug_in:
            # Doubt about the noise curve moves the mode of w too.
            axes = np.hstack([axes, mean.factor @ mode.marginal.coupling.T @ mode.noise_factor])
        posterior = gaussian_at(model, mode.point, axes, mode.noise_factor, plug_in=plug_in)
        if integrated := model.constant_noise and not self.plug_in:
            information = noise_information(objective, mode, mode.point)
            posterior = with_noise_doubt(posterior, model, *information)
        best_fit, noise_gamma = mode.log_likelihood, mode.noise_determined.sum()
        diagnostics = {
            **point_diagnostics(model, data, mode.point),
            **_evidence_terms(model, data, best_fit, mode.log_evidence(model) - best_fit),
            "effective_parameters": float(mean.leverage.sum()),
            "noise_effective_parameters": float(noise_gamma + len(model.noise_prior.flat)),
        }
        cautions += not_converged(model, mode)
        warnings = faults + cautions
        fit = Fit.of(model, data, posterior, warnings, trusted=not faults, diagnostics=diagnostics)
        return _checked(fit, integrated)

    def _closed_form(self, model: Model, data: Dataset) -> Fit:
        spectrum = model.spectrum(data)
        alpha, beta = model.precisions(data).peak
        gamma = float(spectrum.effective_parameters(alpha, beta))
        # The curvature of the log evidence in ln β is (N − γ) / 2.
        noise_spread = np.sqrt(2 / max(len(data) - gamma, 1.0))
        posterior = Posterior(
            weights=(spectrum.axes @ spectrum.mode(alpha, beta))[None],
            noise_weights=np.log([[beta]]),
            axes=spectrum.axes / np.sqrt(spectrum.curvature(alpha, beta)),
            noise_axes=None if model.prior.noise_precision else np.array([[noise_spread]]),
            plug_in=True,
            weight_precisions=np.full((1, len(model.weight_prior.groups)), alpha),
        )
        if not self.plug_in:
            determined = determined_directions(spectrum, alpha, beta)
            posterior = with_noise_doubt(posterior, model, determined, len(data) - gamma)
        diagnostics = {
            "weight_precision": alpha / data.scaling.target_scale**2,
            "noise_precision": beta / data.scaling.target_scale**2,
            "effective_parameters": gamma,
            **_evidence_terms(model, data, *spectrum.log_evidence_terms(alpha, beta)),
        }
        return _checked(Fit.of(model, data, posterior, diagnostics=diagnostics), not self.plug_in)


def _checked(fit: Fit, integrated: bool) -> Fit:
    """The fit, not to be trusted if no row is left to measure the noise. `integrated` says whether it
    is mixed over the noise level."""
    model, data = fit.parts[0].model, fit.data
    spare_rows = len(data) - fit.diagnostics["effective_parameters"]
    return replace(
        fit,
        warnings=(*fit.warnings, *few_spare_rows(model, data, spare_rows, integrated)),
        trusted=fit.trusted and (spare_rows >= LEAST_SPARE_ROWS or noise_is_known(model, data)),
    )


def _evidence_terms(model: Model, data: Dataset, best_fit: float, occam: float) -> dict[str, float]:
    """For the target in the user's units."""
    log_scale = np.log(data.scaling.target_scale)
    best_fit, occam = (
        best_fit - len(data) * log_scale,
        occam + len(model.weight_prior.flat) * log_scale,
    )
    return {
        "log_evidence": float(best_fit + occam),
        "log_best_fit": float(best_fit),
        "log_occam_factor": float(occam),
    }
