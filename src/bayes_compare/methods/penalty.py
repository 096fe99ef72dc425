"""The weight penalty of the non-Bayesian methods, chosen by cross-validation (section 1.4)."""

import numpy as np

from ..arrays import Array, blocks
from ..data.dataset import Dataset
from ..models.model import Model
from ..models.spectrum import Spectrum


def penalty_ratio(model: Model, data: Dataset, spectrum: Spectrum) -> float:
    """α/β: from the prior if that fixes α, and otherwise by leave-one-out error."""
    alpha, noise = model.prior.weight_precision, model.prior.noise
    if alpha is None:
        return _leave_one_out(model, data, spectrum)
    beta = noise.estimate(len(data), data.y.var() * len(data))
    for _ in range(200):
        beta = noise.estimate(len(data), spectrum.squares(alpha, beta)[1])
    return float(alpha / beta)


def _leave_one_out(model: Model, data: Dataset, spectrum: Spectrum) -> float:
    singular = spectrum.singular[spectrum.penalised & (spectrum.singular > 0)]
    if not len(singular):
        return 1.0
    # The top of the grid halves the best-determined direction. A stronger penalty would flatten
    # the curve, and every resampled curve with it, which leaves no error bar at all.
    ratios = singular.max() ** 2 * np.exp(-np.arange(0, 55, 0.5))
    modes, inverse = spectrum.mode(ratios, 1.0), 1 / spectrum.curvature(ratios, 1.0)
    errors: Array = np.zeros(len(ratios))
    for block in blocks(len(data), model.mean.size + len(ratios)):
        design = model.mean.features(data.x[block]) @ spectrum.axes
        leverage = (design**2 * (spectrum.singular > 0)) @ inverse.T
        residuals = data.y[block, None] - design @ modes.T
        # A leverage that rounds to one means that the row's own error cannot be computed.
        left_out = np.where(leverage < 1 - 1e-8, residuals / np.maximum(1 - leverage, 1e-8), np.inf)
        errors += (left_out**2).sum(axis=0)
    return float(ratios[np.argmin(errors)])
