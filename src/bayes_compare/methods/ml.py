"""Maximum likelihood: the baseline, with its bias left in."""

from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..fits import Fit
from ..models.model import Model
from ..posterior import Posterior
from .base import Builtin
from .penalty import penalty_ratio


@dataclass(frozen=True, kw_only=True)
class ML(Builtin):
    """Error bars by (1.65), and the noise variance as the mean squared residual (1.66).

    penalised: add weight decay (1.21), at the prior's fixed α or else by cross-validation.
    """

    penalised: bool = False

    keyword = "ml"
    explanation = (
        "Takes the single best-fitting curve and reads the noise from its residuals. The curve has "
        "already absorbed some of the noise, so the estimate is too low."
    )

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        spectrum, rows = model.spectrum(data), len(data)
        ratio = penalty_ratio(model, data, spectrum) if self.penalised else 0.0
        curvature = spectrum.curvature(ratio, 1.0)
        inverse = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
        mode = inverse * spectrum.singular * spectrum.projection
        misfit = spectrum.leftover + ((spectrum.singular * mode - spectrum.projection) ** 2).sum()
        noise = model.prior.noise
        beta = noise.fixed or rows / max(misfit, 1e-26)
        posterior = Posterior(
            weights=(spectrum.axes @ mode)[None],
            noise_weights=np.log([[beta]]),
            axes=spectrum.axes * np.sqrt(inverse / beta),
            noise_axes=None if noise.fixed else np.sqrt([[2 / rows]]),
            plug_in=True,
        )
        used = float(inverse @ spectrum.singular**2)
        warnings = []
        if used > rows / 10 and not noise.fixed:
            warnings.append(
                f"The curve spends {used:.0f} of {rows} degrees of freedom, so the noise variance "
                f"is about {used / rows:.0%} too low."
            )
        if not curvature.all():
            warnings.append(
                f"The data do not determine {np.sum(curvature == 0)} combination(s) of the weights. "
                "They are set to zero and add nothing to the error bars."
            )
        diagnostics = {
            "noise_precision": float(beta) / data.scaling.target_scale**2,
            "effective_parameters": used,
            "penalty": ratio,
        }
        trusted = used < rows / 2 or bool(noise.fixed)
        return Fit.of(model, data, posterior, warnings, trusted=trusted, diagnostics=diagnostics)
