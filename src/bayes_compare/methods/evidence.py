"""The evidence framework: integrate out the weights, then fix α and β at their most probable."""

from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..fits import Fit
from ..models.model import Model
from ..models.precisions import Precisions
from ..posterior import Posterior
from .base import Builtin


@dataclass(frozen=True, kw_only=True)
class Evidence(Builtin):
    """α and β by (1.56), (1.58) and (1.59); error bars by (1.55) and (1.57)."""

    keyword = "evidence"
    explanation = (
        "Picks the noise level and prior strength that make the data most probable, then puts a "
        "Gaussian on the weights. It is fast, and ignores any doubt about the prior strength."
    )

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        spectrum = model.spectrum(data)
        alpha, beta = Precisions(spectrum, model.prior).peak()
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
        scale = data.scaling.target_scale
        best_fit, occam = spectrum.log_evidence_terms(alpha, beta)
        best_fit -= len(data) * np.log(scale)
        occam += spectrum.free * np.log(scale)
        diagnostics = {
            "weight_precision": alpha / scale**2,
            "noise_precision": beta / scale**2,
            "effective_parameters": gamma,
            "log_evidence": float(best_fit + occam),
            "log_best_fit": float(best_fit),
            "log_occam_factor": float(occam),
        }
        warnings = [] if model.prior.noise_precision else few_left(len(data) - gamma)
        trusted = len(data) - gamma >= 1 or not warnings
        return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)


def few_left(spare_rows: float) -> list[str]:
    """The warning for a method that treats its noise estimate as known."""
    if spare_rows >= 10:
        return []
    return [
        f"Only about {max(spare_rows, 0):.0f} rows' worth of information is left to measure the "
        "noise, and this method treats its estimate as exact, so its intervals are too narrow."
    ]
