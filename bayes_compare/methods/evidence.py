"""The evidence framework: integrate out the weights, then fix α and β at their most probable."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..inference.checks import few_left, precision_diagnostics, shrinkage
from ..inference.irls import gaussian_at
from ..inference.laplace import INDEFINITE, Laplace, over_modes
from ..inference.mode import Solution, log_likelihood, solve
from ..inference.objective import Curves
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

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        if model.conjugate:
            return _conjugate(model, data)
        at_mode = self._at_mode if model.plain else partial(gaussian_at, plug_in=self.plug_in)
        return over_modes(self, model, data, rng, at_mode)

    def _at_mode(self, curves: Curves, data: Dataset, solution: Solution) -> Fit:
        model = curves.model
        faults: list[str] = []
        cautions: list[str] = []
        if self.reestimate == "cheap":
            exact, solution = solution, solve(curves, solution.point, "cheap")
            faults, cautions = shrinkage(solution, exact, "Cheap re-estimation")
        mean, plug_in, root = solution.mean, self.plug_in or model.constant_noise, None
        if self.hessian == "exact" and (root := curves.exact_root(mean)) is None:
            cautions.append(INDEFINITE)
        root = mean.root if root is None else root
        # Doubt about the noise curve moves the mode of w too.
        following = mean.root @ solution.marginal.coupling.T @ solution.noise_root
        posterior = Posterior(
            weights=mean.weights[None],
            noise_weights=solution.point.noise_weights[None],
            axes=root if plug_in else np.hstack([root, following]),
            noise_axes=None if model.level_prior.fixed else solution.noise_root,
            plug_in=plug_in,
        )
        gamma, best_fit = float(mean.leverage.sum()), log_likelihood(mean)
        if not solution.converged and model.linear:
            cautions.append("The precisions were still drifting when re-estimation stopped.")
        diagnostics = {
            **precision_diagnostics(model, data, solution.point),
            **_evidence_terms(model, data, best_fit, solution.log_evidence(model) - best_fit),
            "effective_parameters": gamma,
            "noise_effective_parameters": float(solution.noise_determined.sum())
            + model.noise_groups.flat,
        }
        warnings = faults + cautions + few_left(model, len(data) - gamma)
        trusted = not faults and (len(data) - gamma >= 1 or bool(model.level_prior.fixed))
        return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)


def _conjugate(model: Model, data: Dataset) -> Fit:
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
    )
    diagnostics = {
        "weight_precision": alpha / data.scaling.target_scale**2,
        "noise_precision": beta / data.scaling.target_scale**2,
        "effective_parameters": gamma,
        **_evidence_terms(model, data, *spectrum.log_evidence_terms(alpha, beta)),
    }
    warnings = few_left(model, len(data) - gamma)
    trusted = len(data) - gamma >= 1 or not warnings
    return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)


def _evidence_terms(model: Model, data: Dataset, best_fit: float, occam: float) -> dict[str, float]:
    """For the target in the user's units."""
    log_scale = np.log(data.scaling.target_scale)
    best_fit, occam = best_fit - len(data) * log_scale, occam + model.groups.flat * log_scale
    return {
        "log_evidence": float(best_fit + occam),
        "log_best_fit": float(best_fit),
        "log_occam_factor": float(occam),
    }
