"""What a method returns: a weighted set of components in weight space.

A component is a plain member (a bootstrap replicate, a draw from a sampler) or a Gaussian. A
Gaussian reaches predictions through the linearisation (1.54), which is exact for a basis.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from .arrays import Array
from .models.model import Model
from .prediction import Prediction, systematic

_NOISE_NODES = 24
# Keeps a noise variance finite and above zero in double precision.
_LOG_PRECISION_BOUND = 300.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """Components over the mean curve's weights w and the noise curve's weights u, in scaled units.

    weights: (components, size of w).
    noise_weights: (components, size of u). With constant noise, the one column is ln β.
    mass: (components,), equal if not given.
    axes, spread: (size of w, r) and (components, r). Component c is then Gaussian,
        w = weights[c] + axes · (spread[c] * ε). `spread` is one if not given.
    noise_axes: (size of u, q), likewise u = noise_weights[c] + noise_axes · ε.
    plug_in: predict with `noise_weights` alone, and use `noise_axes` only to show how well the
        noise is known.
    centre: (components,). Shift all components so that their mean is this blend of them.
    """

    weights: Array
    noise_weights: Array
    mass: Array | None = None
    axes: Array | None = None
    spread: Array | None = None
    noise_axes: Array | None = None
    plug_in: bool = False
    centre: Array | None = None

    @property
    def shares(self) -> Array:
        count = len(self.weights)
        return np.full(count, 1 / count) if self.mass is None else self.mass / self.mass.sum()

    @property
    def width(self) -> int:
        """Roughly how many numbers a prediction needs for each point."""
        nodes = 1 if self.noise_axes is None or self.plug_in else _NOISE_NODES
        return len(self.weights) * nodes + self.weights.shape[1]

    def predict(self, model: Model, x: Array) -> Prediction:
        mass, means = self.shares, self._centred(model.mean.values(self.weights, x))
        variances = np.zeros_like(means)
        if self.axes is not None:
            variances += self._variances(model.mean.jacobian(self.weights[0], x) @ self.axes)
        log_precision = model.noise.values(self.noise_weights, x)
        if self.noise_axes is not None and not self.plug_in:
            # ln β is Gaussian at each point: integrate over it by Gauss-Hermite quadrature.
            nodes, node_mass = hermegauss(_NOISE_NODES)
            sd = np.linalg.norm(self._noise_reach(model, x), axis=1)
            log_precision = np.concatenate([log_precision + node * sd for node in nodes])
            mass = np.outer(node_mass / node_mass.sum(), mass).ravel()
            means, variances = (np.tile(each, (_NOISE_NODES, 1)) for each in (means, variances))
        return Prediction(mass, means, variances, _variance(log_precision))

    def factor(self, model: Model, x: Array) -> tuple[Array, Array]:
        """The function's mean at x, and a matrix F such that its covariance is FFᵀ."""
        means = self._centred(model.mean.values(self.weights, x))
        mean = self.shares @ means
        columns = [(means - mean).T * np.sqrt(self.shares)]
        if self.axes is not None:
            spread = 1.0 if self.spread is None else np.sqrt(self.shares @ self.spread**2)
            columns.append(model.mean.jacobian(self.weights[0], x) @ self.axes * spread)
        return mean, np.hstack(columns)

    def project(self, matrix: Array) -> Prediction:
        """The distribution of matrix · w."""
        means = self._centred(self.weights @ matrix.T)
        variances = 0.0 if self.axes is None else self._variances(matrix @ self.axes)
        return Prediction(
            self.shares, means, np.zeros_like(means) + variances, np.zeros_like(means)
        )

    def draw(
        self, model: Model, x: Array, matrix: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Joint draws of the function at x, the noise sd at x, and matrix · w.

        Components are visited in order, so a sampler's chains come back as they were.
        """
        chosen = systematic(self.shares, count)
        values = np.hstack([model.mean.values(self.weights, x), self.weights @ matrix.T])
        values = self._centred(values)[chosen]
        if self.axes is not None:
            steps = rng.standard_normal((count, self.axes.shape[1]))
            steps *= 1.0 if self.spread is None else self.spread[chosen]
            reach = np.vstack([model.mean.jacobian(self.weights[0], x), matrix]) @ self.axes
            values += steps @ reach.T
        log_precision = model.noise.values(self.noise_weights, x)[chosen]
        if self.noise_axes is not None:
            steps = rng.standard_normal((count, self.noise_axes.shape[1]))
            log_precision += steps @ self._noise_reach(model, x).T
        return values[:, : len(x)], np.sqrt(_variance(log_precision)), values[:, len(x) :]

    def _centred(self, values: Array) -> Array:
        return values if self.centre is None else values + (self.centre - self.shares) @ values

    def _variances(self, reach: Array) -> Array:
        return (reach**2).sum(axis=1) if self.spread is None else self.spread**2 @ (reach**2).T

    def _noise_reach(self, model: Model, x: Array) -> Array:
        return model.noise.jacobian(self.noise_weights[0], x) @ self.noise_axes


def _variance(log_precision: Array) -> Array:
    return np.exp(-np.clip(log_precision, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND))
