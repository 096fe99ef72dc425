"""Inputs that were measured with a known error, which flattens a fitted curve.

The cure is regression calibration (Carroll et al. 2006, chapter 4): the curve is taken at each row's
expected true input, given its measured ones. That pulls an input towards what the others predict of it,
keeping a share λ, its reliability. The rows only estimate λ and the input's mean, so θ holds logit λ and
the error of that mean, in standard errors, for each such input.
"""

import numpy as np
from scipy.special import expit, log_expit, logit

from ...arrays import Array
from ...data.dataset import Dataset
from ...models.curves import Curve
from ...models.curves.polynomial import Polynomial
from ...models.model import Model


def corrects(model: Model, data: Dataset) -> bool:
    """Whether the flattening can be undone: for a line, terms or an equation, on independent rows."""
    curve = model.mean
    simple = curve.stated or (isinstance(curve, Polynomial) and curve.degree == 1)
    return simple and data.input_sd is not None and data.structure is None


def error_shares(data: Dataset) -> tuple[Array, Array, Array]:
    """The encoded inputs that have errors; for each, the share of its variance, beyond what the other
    inputs explain, that is error; and each row's expected error in it."""
    assert data.input_sd is not None
    noisy, centred = np.flatnonzero(data.input_sd), data.x - data.x.mean(axis=0)
    spare = max(len(data) - centred.shape[1], 1)
    inverse = np.linalg.pinv(centred.T @ centred / spare, hermitian=True)
    pulls = inverse[:, noisy] * data.input_sd[noisy] ** 2
    return noisy, np.maximum(pulls[noisy].diagonal(), 1e-12), centred @ pulls


class InputErrors:
    """What the errors add to each row's variance, and to its mean where the curve bends, is held at
    the weights that `settle` was last given."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.x, self.present = data.x, data.input_sd is not None
        self.size, self.start = 0, np.empty(0)
        self.offset: Array | float = 0.0
        if data.input_sd is None:
            return
        self._noisy, self._shares, self._pulls = error_shares(data)
        self._sds, self._spare = data.input_sd[self._noisy], max(len(data) - data.x.shape[1], 1)
        self._variances = np.zeros((len(data), len(self._noisy)))
        if corrects(model, data):
            self.size = 2 * len(self._noisy)
            self.start = np.append(logit(np.maximum(1 - self._shares, 0.05)), 0 * self._shares)

    def inputs(self, values: Array) -> Array:
        """The expected true inputs."""
        if not self.size:
            return self.x
        lost, x = expit(-values[: len(self._noisy)]), self.x.copy()
        shifts = values[len(lost) :] * self._sds * np.sqrt(lost / len(x))
        x[:, self._noisy] += shifts - self._pulls * (lost / self._shares)
        return x

    def variance(self, values: Array) -> Array | float:
        """The slope goes as 1 / λ, and the variance of the true input about its expectation as λ."""
        return self._variances @ (1 / self._reliabilities(values)) if self.present else 0.0

    def settle(self, curve: Curve, weights: Array, values: Array) -> None:
        """By the curve's values one sd of the true input to either side."""
        x, kept = self.inputs(values), self._reliabilities(values)
        middle, self.offset = curve.values(weights[None], x)[0], 0.0
        for n, column in enumerate(self._noisy):
            step = self._sds[n] * np.sqrt(kept[n]) * (np.arange(x.shape[1]) == column)
            ahead, behind = (
                curve.values(weights[None], x + each)[0] - middle for each in (step, -step)
            )
            # At the edge of an equation's domain, one side stands for both.
            ahead, behind = np.nan_to_num(
                np.where(np.isnan([ahead, behind]), [-behind, -ahead], [ahead, behind])
            )
            self._variances[:, n] = kept[n] * ((ahead - behind) / 2) ** 2
            self.offset = self.offset + bool(self.size) * (ahead + behind) / 2

    def log_density(self, values: Array) -> float:
        """Of these values, given the measured inputs, whose variance is known as a scaled χ². The
        factor λ makes the prior flat in the slope on the measured input."""
        if not self.size:
            return 0.0
        logits, shifts = np.split(values, 2)
        ratios = expit(-logits) / self._shares
        measured = self._spare * (np.log(ratios) - ratios + 1) / 2
        return float(np.sum(measured + 2 * log_expit(logits) - shifts**2 / 2))

    def _reliabilities(self, values: Array) -> Array:
        return expit(values[: len(self._noisy)]) if self.size else np.ones(len(self._noisy))
