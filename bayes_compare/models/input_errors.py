"""Inputs that were measured with a known error, which flattens a fitted curve.

The cure is regression calibration (Carroll et al. 2006, chapter 4): the curve is taken at each row's
expected true input, given its measured ones. That pulls an input towards what the others predict of it,
keeping a share λ, its reliability. The rows only estimate λ and the input's mean, so θ holds logit λ and
the error of that mean, in standard errors, for each such input. That λ is a typical row's. A row whose
error has r times the variance keeps λ / (λ + r (1 − λ)).
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, log_expit, logit

from ..arrays import Array
from ..data.dataset import Dataset
from .curves import Curve
from .model import Model

if TYPE_CHECKING:
    from .pymc_scope import Scope


def corrects(model: Model, data: Dataset) -> bool:
    """Whether the flattening can be undone: for a line, terms or an equation, on independent rows."""
    return model.mean.has_true_inputs and data.input_sd is not None and data.structure is None


def error_shares(data: Dataset) -> tuple[Array, Array, Array]:
    """The encoded inputs that have errors; for each, the share of its variance, beyond what the other
    inputs explain, that is error; and each row's expected error in it."""
    assert data.input_sd is not None
    noisy, centred = np.flatnonzero(data.input_sd), data.x - data.x.mean(axis=0)
    spare = max(len(data) - centred.shape[1], 1)
    inverse = np.linalg.pinv(centred.T @ centred / spare, hermitian=True)
    expected_errors = inverse[:, noisy] * data.input_sd[noisy] ** 2
    return noisy, np.maximum(expected_errors[noisy].diagonal(), 1e-12), centred @ expected_errors


class InputErrors:
    """What the errors add to each row's variance, and to its mean where the curve bends, is held at
    the weights that `settle` was last given."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.x, self.present = data.x, data.input_sd is not None
        self.size, self.start = 0, np.empty(0)
        self.offset: Array | float = 0.0
        if data.input_sd is None:
            return
        self._noisy, self._shares, self._expected_errors = error_shares(data)
        self._sds, self._spare = data.input_sd[self._noisy], max(len(data) - data.x.shape[1], 1)
        self._variances = np.zeros((len(data), len(self._noisy)))
        # Each row's r, or one row for all.
        self._ratios = np.ones((1, len(self._noisy)))
        if data.input_ratios is not None:
            self._ratios = data.input_ratios[:, self._noisy] ** 2
        if corrects(model, data):
            self.size = 2 * len(self._noisy)
            self.start = np.append(logit(np.maximum(1 - self._shares, 0.05)), 0 * self._shares)

    def inputs(self, values: Array) -> Array:
        """The expected true inputs."""
        if not self.size:
            return self.x
        lost, x = expit(-values[: len(self._noisy)]), self.x.copy()
        shifts = values[len(lost) :] * self._sds * np.sqrt(lost / len(x))
        own = 1 - _kept(1 - lost, self._ratios)
        x[:, self._noisy] += shifts - self._expected_errors * (own / self._shares)
        return x

    def variance(self, values: Array) -> Array | float:
        """The slope goes as 1 / λ, and the variance of the true input about its expectation as the
        row's own λ."""
        if not self.present:
            return 0.0
        kept = self._reliabilities(values)
        return (self._variances * _kept(kept, self._ratios) / kept**2).sum(axis=1)

    def settle(self, curve: Curve, weights: Array, values: Array) -> None:
        """By the curve's values one sd of the true input to either side."""
        x, kept = self.inputs(values), self._reliabilities(values)
        middle, self.offset = curve.values(weights[None], x)[0], 0.0
        for n, column in enumerate(self._noisy):
            own = _kept(kept[n], self._ratios[:, n])
            step = np.outer(
                self._sds[n] * np.sqrt(self._ratios[:, n] * own), np.arange(x.shape[1]) == column
            )
            ahead, behind = (
                curve.values(weights[None], x + each)[0] - middle for each in (step, -step)
            )
            # At the edge of an equation's domain, one side stands for both.
            ahead, behind = np.nan_to_num(
                np.where(np.isnan([ahead, behind]), [-behind, -ahead], [ahead, behind])
            )
            self._variances[:, n] = kept[n] ** 2 / own * ((ahead - behind) / 2) ** 2
            self.offset = self.offset + bool(self.size) * (ahead + behind) / 2

    def log_density(self, values: Array) -> float:
        """Of these values, given the measured inputs, whose variance is known as a scaled χ². The
        factor λ makes the prior flat in the slope on the measured input."""
        if not self.size:
            return 0.0
        logits, shifts = np.split(values, 2)
        measured = _log_factor(np, expit(logits), expit(-logits), self._shares, self._spare)
        return float(measured + np.sum(log_expit(logits) + log_expit(-logits) - shifts**2 / 2))

    def add_hyperparameters(self, scope: "Scope") -> None:
        """Add the prior of `log_density` to a PyMC model."""
        if not self.size:
            return
        pt, count = scope.xp, len(self._noisy)
        scope.add_share("reliability", "input_errors", count)
        scope.add_standard_normal("input_mean_error", "input_errors", count)
        logits = scope.values("input_errors")[:count]
        numbers = scope.numbers(self._shares), scope.numbers(self._spare)
        factor = _log_factor(pt, pt.sigmoid(logits), pt.sigmoid(-logits), *numbers)
        scope.pm.Potential("measured_inputs", factor)

    def symbolic_variance(self, scope: "Scope") -> Any:
        """`variance` in a PyMC model."""
        if not self.size:
            return scope.numbers(self._variances.sum(axis=1))
        kept = scope.xp.sigmoid(scope.values("input_errors")[: len(self._noisy)])
        factors = _kept(kept, scope.numbers(self._ratios + 0 * self._variances)) / kept**2
        return (scope.numbers(self._variances) * factors).sum(axis=1)

    def symbolic_features(self, scope: "Scope", curve: Curve, near: Array) -> Any:
        """The curve's features at the expected true inputs in a PyMC model, to first order about the
        values `near`. That is exact for a line and for an equation."""
        pt, x, count = scope.xp, self.inputs(near), len(self._noisy)
        values, features = scope.values("input_errors"), scope.numbers(curve.features(x))
        for n, column in enumerate(self._noisy):
            lost, error = pt.sigmoid(-values[n]), scope.numbers(self._sds[n] / np.sqrt(len(x)))
            moved = scope.numbers(self.x[:, column] - x[:, column])
            moved += values[count + n] * error * pt.sqrt(lost)
            own = 1 - _kept(1 - lost, scope.numbers(self._ratios[:, n] + np.zeros(len(x))))
            moved -= scope.numbers(self._expected_errors[:, n] / self._shares[n]) * own
            step = 1e-4 * (np.arange(x.shape[1]) == column)
            jacobian = (curve.features(x + step) - curve.features(x - step)) / 2e-4
            features += moved[:, None] * scope.numbers(np.nan_to_num(jacobian))
        return features

    def _reliabilities(self, values: Array) -> Array:
        return expit(values[: len(self._noisy)]) if self.size else np.ones(len(self._noisy))


def _log_factor(xp: Any, kept: Any, lost: Any, shares: Any, spare: Any) -> Any:
    """What the density of the reliabilities has beyond a uniform one."""
    ratios = lost / shares
    return xp.sum(spare * (xp.log(ratios) - ratios + 1) / 2 + xp.log(kept / lost))


def _kept(typical: Any, ratios: Any) -> Any:
    """The reliability of rows whose errors have these ratios of a typical one's variance."""
    return typical / (typical + ratios * (1 - typical))
