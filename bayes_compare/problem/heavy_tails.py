"""Whether errors have heavier tails than Gaussian noise would give."""

import numpy as np
from scipy.optimize import minimize_scalar

from ..arrays import Array, spaced
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..models.likelihoods.student import Student

OUTLIERS_NOT_VARYING = (
    "The errors have heavier tails than Gaussian noise would give. Outliers explain that better "
    "than noise that varies with the input, so the noise is kept constant. They pull the curve and "
    'widen every interval: use --likelihood student (likelihood="student").'
)


def heavy_tail_gain(errors: Array) -> float:
    """How many nats the best t gains over the best Gaussian on errors in units of their sd."""
    errors = errors[spaced(len(errors), 5000)]
    errors = errors / max(np.sqrt(np.mean(errors**2)), 1e-150)

    def cost(log_variance: float, dof: float) -> float:
        return -float(Student().log_density(np, errors, 0.0, -log_variance, dof).sum())

    best = min(minimize_scalar(cost, bounds=(-12, 1), args=(dof,)).fun for dof in (2, 3, 5))
    return float(len(errors) * (np.log(2 * np.pi) + 1) / 2 - best)


def studentised_residuals(fit: Fit) -> Array:
    """Each residual over its own sd, which is the noise's less what the curve has absorbed."""
    data = fit.data.subset(spaced(len(fit.data), 5000))
    at = predictor_of(fit).moments(data.inputs)
    spare = np.maximum(1 - (at["function_sd"] / at["noise_sd"]) ** 2, 0.05)
    return (data.target - at["mean"]) / (at["noise_sd"] * np.sqrt(spare))
