"""A two-layer network: y = c + Σ_h v_h tanh(b_h + Σ_i x_i W_ih).

The weights are laid out as c, v, b, then W a row (one input) at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from ..arrays import Array
from .curves import Curve


@dataclass(frozen=True)
class Network(Curve):
    inputs: int
    hidden: int

    @property
    def linear(self) -> bool:
        return False

    @property
    def size(self) -> int:
        return 1 + self.hidden * (self.inputs + 2)

    @property
    def outer(self) -> int:
        return 1 + self.hidden

    @property
    def log_symmetries(self) -> float:
        """Each unit can have its signs flipped. The H! orders of the units are not counted: spare
        units overlap, so those are not separate modes, and counting them favours too many."""
        return self.hidden * log(2)

    def labels(self, grouping: str) -> Array:
        layers = [0] * self.outer + [1] * self.hidden
        inputs = 2 + np.repeat(np.arange(self.inputs), self.hidden) * (grouping != "layer")
        return np.append(layers, inputs) * (grouping != "single")

    def rate_factors(self, grouping: str) -> Array | float:
        """The rate keeps weights from being declared zero, but one input among several must be
        free to switch off."""
        if self.inputs == 1 or grouping in ("single", "layer"):
            return 1.0
        return np.array([1.0, 1.0, *[1e-3] * self.inputs])

    def features(self, x: Array) -> Array:
        """The inputs after a column of ones, which carries the hidden biases."""
        return np.asfortranarray(np.column_stack([np.ones(len(x)), x]))

    def activations(self, xp: Any, inner: Any, features: Any) -> Any:
        sums = xp.dot(features, inner.reshape((features.shape[1], -1)))
        # Compiled code has no fast tanh, and takes less than half the time this way.
        return np.tanh(sums) if xp is np else 2 * xp.sigmoid(2 * sums) - 1

    def basis(self, xp: Any, inner: Any, features: Any) -> Any:
        return xp.concatenate([features[:, :1], self.activations(xp, inner, features)], axis=1)

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        outer = 1 + (weights.shape[0] - 1) // (features.shape[1] + 1)
        return weights[0] + xp.dot(
            self.activations(xp, weights[outer:], features), weights[1:outer]
        )

    def shape_only(self) -> "Network":
        return Network(0, 0)

    def slopes(self, weights: Array, features: Array) -> Array:
        return self.tangent(weights, features)[1](np.ones(len(features)))

    def tangent(self, weights: Array, features: Array) -> tuple[Array, Callable[[Array], Array]]:
        # Training spends most of its time here, so the values and the slopes share one tanh, and
        # each weight's slopes are written once, in order.
        hidden = np.tanh(weights[self.outer :].reshape(-1, self.hidden).T @ features.T)

        def scaled_slopes(factors: Array) -> Array:
            slopes = np.empty((self.size, len(features)))
            slopes[0], slopes[1 : self.outer] = factors, hidden * factors
            gains = (factors - hidden * slopes[1 : self.outer]) * weights[1 : self.outer, None]
            inner = slopes[self.outer :].reshape(self.inputs + 1, self.hidden, -1)
            np.multiply(np.ascontiguousarray(features.T)[:, None], gains, out=inner)
            return slopes.T

        return weights[0] + weights[1 : self.outer] @ hidden, scaled_slopes

    def bending(self, weights: Array, features: Array, pull: Array) -> Array:
        hidden = self.activations(np, weights[self.outer :], features)
        first = pull[:, None] * (1 - hidden**2)
        second = -2 * hidden * first * weights[1 : self.outer]
        total = np.zeros((self.size, self.size))
        # Only weights of the same hidden unit interact.
        for unit in range(self.hidden):
            into = np.arange(self.outer + unit, self.size, self.hidden)
            total[1 + unit, into] = total[into, 1 + unit] = first[:, unit] @ features
            total[np.ix_(into, into)] = (features.T * second[:, unit]) @ features
        return total

    def pulled_back(self, weights: Array, features: Array, pull: Array) -> Array:
        """Σ pull_i ∇y_i, by backpropagation."""
        hidden = self.activations(np, weights[self.outer :], features)
        deltas = np.outer(pull, weights[1 : self.outer]) * (1 - hidden**2)
        return np.concatenate([[pull.sum()], pull @ hidden, (features.T @ deltas).ravel()])

    def hessian_product(
        self, weights: Array, features: Array, pull: Array, beta: Array, vector: Array
    ) -> Array:
        """`pulled_back` differentiated along a vector, where pull = β (y − t). A name that starts
        with `r_` is Pearlmutter's R{·} of that quantity."""
        hidden = self.activations(np, weights[self.outer :], features)
        out, r_out, gain = weights[1 : self.outer], vector[1 : self.outer], 1 - hidden**2
        r_hidden = gain * (features @ vector[self.outer :].reshape(self.inputs + 1, self.hidden))
        r_pull = beta * (vector[0] + hidden @ r_out + r_hidden @ out)
        r_deltas = (np.outer(r_pull, out) + np.outer(pull, r_out)) * gain
        r_deltas -= 2 * np.outer(pull, out) * hidden * r_hidden
        return np.concatenate(
            [[r_pull.sum()], r_pull @ hidden + pull @ r_hidden, (features.T @ r_deltas).ravel()]
        )

    def level(self, value: float) -> Array:
        """With all weights zero the gradient is zero too, so these are only small."""
        weights = self.initial(np.random.default_rng(0))
        weights[0] = value
        return weights

    def initial(self, rng: np.random.Generator) -> Array:
        """Each unit starts in its responsive range, for inputs of unit scale."""
        spread = np.full(self.size, self.inputs**-0.5)
        spread[: self.outer] = 0.3 / np.sqrt(self.hidden)
        spread[self.outer : self.outer + self.hidden] = 0.7
        return spread * rng.standard_normal(self.size)
