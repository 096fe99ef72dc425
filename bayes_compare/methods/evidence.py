"""The evidence framework: integrate out the weights, then fix α and β at their most probable."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..fits.fit import Fit, Part
from ..fits.posterior import Posterior
from ..inference.checks import (
    few_spare_rows,
    noise_is_known,
    not_converged,
    point_diagnostics,
    shrinkage,
)
from ..inference.laplace import INDEFINITE, Laplace, exact_factor, gaussian_at
from ..inference.mode import CHEAP_EVIDENCE, Mode, find_mode
from ..inference.objective import Objective
from ..inference.process.integration import integrated_parts, peak_diagnostics
from ..inference.process.peak import Peak
from ..models.model import Model


@dataclass(frozen=True, kw_only=True)
class Evidence(Laplace):
    """α and β by (1.56), (1.58) and (1.59); error bars by (1.55) and (1.57). With varying noise,
    the three levels of section 4.7, and these options apply:

    reestimate: the precisions by (4.51)-(4.54), or `cheap` by (4.55) and (4.56).
    plug_in: treat the noise curve as known (4.60). By default its uncertainty widens the bars.
    """

    reestimate: Literal["exact", "cheap"] = "exact"
    plug_in: bool = False

    keyword = "evidence"
    explanation = (
        "Picks the noise and the prior strength that make the data most probable, then puts a "
        "Gaussian on the weights. It is fast, and ignores any doubt about the prior strength."
    )

    def _process(self, peak: Peak, rng: np.random.Generator) -> Fit:
        if self.reestimate == "cheap":
            return self._on_weights(peak.basis_model(), peak.data, rng)
        model, data, best_fit = peak.model, peak.data, peak.best_fit
        diagnostics = peak_diagnostics(peak)
        diagnostics |= _evidence_terms(model, data, best_fit, peak.log_evidence - best_fit)
        if self.plug_in:
            return Fit(data, (Part(1.0, *peak.given(peak.theta)),), diagnostics=diagnostics)
        parts, diagnostics["importance_draws"] = integrated_parts(peak, rng)
        return Fit(data, parts, diagnostics=diagnostics)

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
        best_fit, noise_gamma = mode.log_likelihood, mode.noise_determined.sum()
        diagnostics = {
            **point_diagnostics(model, data, mode.point),
            **_evidence_terms(model, data, best_fit, mode.log_evidence(model) - best_fit),
            "effective_parameters": float(mean.leverage.sum()),
            "noise_effective_parameters": float(noise_gamma + len(model.noise_prior.flat)),
        }
        cautions += not_converged(model, mode)
        return _checked(model, data, posterior, faults, cautions, diagnostics)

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
        diagnostics = {
            "weight_precision": alpha / data.scaling.target_scale**2,
            "noise_precision": beta / data.scaling.target_scale**2,
            "effective_parameters": gamma,
            **_evidence_terms(model, data, *spectrum.log_evidence_terms(alpha, beta)),
        }
        return _checked(model, data, posterior, [], [], diagnostics)


def _checked(
    model: Model,
    data: Dataset,
    posterior: Posterior,
    faults: list[str],
    cautions: list[str],
    diagnostics: dict[str, float],
) -> Fit:
    """The fit, not to be trusted if it has faults or if no row is left to measure the noise."""
    spare_rows = len(data) - diagnostics["effective_parameters"]
    warnings = faults + cautions + few_spare_rows(model, data, spare_rows)
    trusted = not faults and (spare_rows >= 1 or noise_is_known(model, data))
    return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)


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
