"""Whether a fitted noise curve can be believed."""

import numpy as np

from ..arrays import spaced
from ..fits.fit import Fit
from ..fits.predictor import Predictor


def noise_faults(fit: Fit) -> list[str]:
    """A noise curve can dive towards zero at rows that the mean passes through (section 4.3)."""
    if all(part.model.constant_noise for part in fit.parts):
        return []
    rows = spaced(len(fit.data), 1000)
    at = Predictor(fit).moments(fit.data.inputs[rows])
    noise, typical = at["noise_sd"], np.sqrt(np.mean(at["noise_sd"] ** 2))
    if typical > 10 * fit.data.target.std() and not fit.parts[0].model.prior.noise_level:
        return [
            f"The noise curve is so ill-determined that its sd reaches {noise.max():.2g}, far above "
            "the spread of the target. Use a simpler noise curve."
        ]
    # A row says nothing about the noise if the doubt about the curve there is as large.
    spare = 1 - np.minimum(at["function_sd"] / noise, 1) ** 2
    dips = noise.min() < 0.1 * typical and spare[noise < 3 * noise.min()].sum() < 2
    # Rows that share one value, as at a floor, draw the noise down without limit.
    tied = fit.data.target[rows][noise < 1e-3 * typical]
    dips |= len(np.unique(tied)) < len(tied) / 2
    if not dips and spare.mean() > 0.15:
        return []
    return [
        f"The noise collapsed, to an sd as low as {noise.min():.2g}, at rows that the curve passes "
        "almost exactly through. Error bars near them are too narrow. Use a simpler noise curve."
    ]
