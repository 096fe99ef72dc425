"""MAP: integrate out α and β, find the mode of what is left (1.47), and fit a Gaussian there.

That posterior has a spike at w = 0, and another at zero residual when the curve can pass through
every row. The mode can slide into either (section 1.6.2). The fit then says so, and still returns
what the method gave.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..fits import Fit
from ..models.model import Model
from ..models.precisions import Precisions
from ..posterior import Posterior
from .base import Builtin
from .evidence import few_left

_MAX_STEPS = 20_000


@dataclass(frozen=True, kw_only=True)
class MAP(Builtin):
    """The mode of (1.47) nearest the evidence solution, with the Hessian of (1.47) itself."""

    keyword = "map"
    explanation = (
        "Averages over the noise level and prior strength exactly, then puts a Gaussian on the "
        "peak of what is left. When the data leave many weights undetermined, that peak is far "
        "from where most of the probability lies."
    )

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        spectrum, prior, rows = model.spectrum(data), model.prior, len(data)
        count = int(spectrum.penalised.sum())
        start = alpha, beta = Precisions(spectrum, prior).peak()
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
        flattening = prior.weights.integrated(count, size)[1]
        flattening += prior.noise.integrated(rows, misfit)[1] * (alpha / beta) ** 2
        widening, definite = _widening(mode * spectrum.penalised * np.sqrt(flattening / curvature))
        root = widening / np.sqrt(curvature)[:, None]
        # β given w is Gamma. Averaging its scale, 2 E_D, over the Gaussian adds Σ σ_w²(x_i).
        expected_misfit = misfit + ((spectrum.singular[:, None] * root) ** 2).sum()
        posterior = Posterior(
            weights=(spectrum.axes @ mode)[None],
            noise_weights=np.log([[prior.noise.estimate(rows - 2, expected_misfit)]]),
            axes=spectrum.axes @ root,
            noise_axes=None if prior.noise_precision else np.sqrt([[2 / rows]]),
            plug_in=True,
        )
        gamma, start_gamma = (spectrum.effective_parameters(*at) for at in ((alpha, beta), start))
        faults = _collapse(gamma - spectrum.free, start_gamma - spectrum.free, rows - gamma, model)
        diagnostics = {
            "weight_precision": float(alpha) / data.scaling.target_scale**2,
            "noise_precision": float(beta) / data.scaling.target_scale**2,
            "effective_parameters": float(gamma),
            "collapsed": float(bool(faults)),
        }
        if not (converged and definite):
            faults.append("The search did not settle on a mode, so the Gaussian has no centre.")
        cautions = _shrunk(gamma - spectrum.free, start_gamma - spectrum.free)
        cautions += [] if prior.noise_precision else few_left(rows - gamma)
        return Fit.of(
            model, data, posterior, faults or cautions, trusted=not faults, diagnostics=diagnostics
        )


def _widening(direction: Array) -> tuple[Array, bool]:
    """The symmetric root of (I − ddᵀ)⁻¹ and True, or I and False if that is not definite."""
    identity, length = np.eye(len(direction)), direction @ direction
    if length >= 1:
        return identity, False
    root = np.sqrt(1 - length)
    return identity + np.outer(direction, direction) / (root * (1 + root)), True


def _collapse(determined: float, by_evidence: float, spare_rows: float, model: Model) -> list[str]:
    if determined < by_evidence / 3:
        return [
            f"The mode collapsed into the spike at zero weights: it keeps {determined:.1f} "
            f"effective weights where the evidence supports {by_evidence:.1f}. The curve is too "
            "flat and its function error bars are too small. Use fewer bases or another method."
        ]
    if spare_rows < 0.5 and not model.prior.noise_precision:
        return [
            "The mode collapsed into the spike at zero residual: the curve passes through every "
            "row and the noise estimate is near zero. Use fewer bases or another method."
        ]
    return []


def _shrunk(determined: float, by_evidence: float) -> list[str]:
    if determined > 0.75 * by_evidence or by_evidence - determined < 1:
        return []
    return [
        f"Many weights are ill-determined, and they pull the mode towards zero: it keeps "
        f"{determined:.1f} effective weights where the evidence supports {by_evidence:.1f}."
    ]
