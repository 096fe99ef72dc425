"""A two-layer network: y = c + Σ_h v_h tanh(b_h + Σ_i x_i W_ih).

The weights are laid out as c, v, b, then W a row (one input) at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from ...arrays import Array
from ..weight_prior import Block, Intercept, Shared
from .base import Curve, Family


@dataclass(frozen=True)
class Network(Curve):
    inputs: int
    hidden: int

    kind = "network"

    @classmethod
    def families(cls) -> list[Family]:
        return [
            Family(
                "mlp:H",
                "A network with H tanh units",
                lambda hidden, x, rng: cls(x.shape[1], hidden),
                weights=lambda hidden, inputs: 1 + hidden * (inputs + 2),
                sizes_for_one=(2, 4, 8, 16, 32),
                sizes_for_many=(2, 4, 8, 16, 32),
                rows_per_weight=1,
                multimodal=True,
            )
        ]

    @property
    def linear(self) -> bool:
        return False

    @property
    def multimodal(self) -> bool:
        return True

    @property
    def outer(self) -> int:
        return 1 + self.hidden

    @property
    def log_symmetries(self) -> float:
        """Each unit can have its signs flipped. The H! orders of the units are not counted: spare
        units overlap, so those are not separate modes, and counting them favours too many."""
        return self.hidden * log(2)

    def blocks(self, grouping: str) -> list[Block]:
        def shared(name: str) -> Shared:
            return Shared() if grouping == "single" else Shared(name)

        # The rate keeps weights from being declared zero, but one input among several must be
        # free to switch off.
        inputs = [
            shared("hidden_weight")
            if grouping in ("single", "layer")
            else Shared(f"input_{n}", 1e-3 if self.inputs > 1 else 1.0, n)
            for n in range(self.inputs)
        ]
        return [
            Block("intercept", 1, Intercept(shared("output").precision)),
            Block("output_weights", self.hidden, shared("output")),
            Block("hidden_biases", self.hidden, shared("hidden_bias")),
            *(Block(f"input_{n}_weights", self.hidden, prior) for n, prior in enumerate(inputs)),
        ]

    def state(self) -> dict[str, Any]:
        return {"inputs": self.inputs, "hidden": self.hidden}

    def features(self, x: Array) -> Array:
        """The inputs after a column of ones, which carries the hidden biases."""
        return np.asfortranarray(np.column_stack([np.ones(len(x)), x]))

    def activations(self, xp: Any, inner: Any, features: Any) -> Any:
        sums = xp.dot(features, inner.reshape((features.shape[1], -1)))
        # Compiled code has no fast tanh, and takes less than half the time this way.
        return np.tanh(sums) if xp is np else 2 * xp.sigmoid(2 * sums) - 1

    def basis(self, xp: Any, inner: Any, features: Any) -> Any:
        return xp.concatenate([features[:, :1], self.activations(xp, inner, features)], axis=1)

    def basis_gradient(self, inner: Array, features: Array, basis: Array, by_basis: Array) -> Array:
        return (features.T @ (by_basis * (1 - basis**2))[:, 1:]).ravel()

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        outer = 1 + (weights.shape[0] - 1) // (features.shape[1] + 1)
        return weights[0] + xp.dot(
            self.activations(xp, weights[outer:], features), weights[1:outer]
        )

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        return self.tangent(weights, features)[1](np.ones(len(features)))

    def tangent(self, weights: Array, features: Array) -> tuple[Array, Callable[[Array], Array]]:
        # Training spends most of its time here, so the values and the Jacobian share one tanh, and
        # each column is written once, in order.
        hidden = np.tanh(weights[self.outer :].reshape(-1, self.hidden).T @ features.T)

        def scaled_jacobian(factors: Array) -> Array:
            jacobian = np.empty((self.size, len(features)))
            jacobian[0], jacobian[1 : self.outer] = factors, hidden * factors
            gains = (factors - hidden * jacobian[1 : self.outer]) * weights[1 : self.outer, None]
            inner = jacobian[self.outer :].reshape(self.inputs + 1, self.hidden, -1)
            np.multiply(np.ascontiguousarray(features.T)[:, None], gains, out=inner)
            return jacobian.T

        return weights[0] + weights[1 : self.outer] @ hidden, scaled_jacobian

    def second_order_term(self, weights: Array, features: Array, cotangent: Array) -> Array:
        hidden = self.activations(np, weights[self.outer :], features)
        first = cotangent[:, None] * (1 - hidden**2)
        second = -2 * hidden * first * weights[1 : self.outer]
        total = np.zeros((self.size, self.size))
        # Only weights of the same hidden unit interact.
        for unit in range(self.hidden):
            into = np.arange(self.outer + unit, self.size, self.hidden)
            total[1 + unit, into] = total[into, 1 + unit] = first[:, unit] @ features
            total[np.ix_(into, into)] = (features.T * second[:, unit]) @ features
        return total

    def vector_jacobian_product(self, weights: Array, features: Array, cotangent: Array) -> Array:
        """Σ cotangent_i ∇y_i, by backpropagation."""
        hidden = self.activations(np, weights[self.outer :], features)
        deltas = np.outer(cotangent, weights[1 : self.outer]) * (1 - hidden**2)
        return np.concatenate(
            [[cotangent.sum()], cotangent @ hidden, (features.T @ deltas).ravel()]
        )

    def hessian_product(
        self, weights: Array, features: Array, cotangent: Array, beta: Array, vector: Array
    ) -> Array:
        """`vector_jacobian_product` differentiated along a vector, where cotangent = β (y − t).
        A name that starts with `r_` is Pearlmutter's R{·} of that quantity."""
        hidden = self.activations(np, weights[self.outer :], features)
        out, r_out, gain = weights[1 : self.outer], vector[1 : self.outer], 1 - hidden**2
        r_hidden = gain * (features @ vector[self.outer :].reshape(self.inputs + 1, self.hidden))
        r_cotangent = beta * (vector[0] + hidden @ r_out + r_hidden @ out)
        r_deltas = (np.outer(r_cotangent, out) + np.outer(cotangent, r_out)) * gain
        r_deltas -= 2 * np.outer(cotangent, out) * hidden * r_hidden
        return np.concatenate(
            [
                [r_cotangent.sum()],
                r_cotangent @ hidden + cotangent @ r_hidden,
                (features.T @ r_deltas).ravel(),
            ]
        )

    def constant(self, value: float) -> Array:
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
