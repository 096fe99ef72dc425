"""The Hessian of a network's error, five ways (chapter 2 of the thesis).

The error is E(w) = ½ Σ β_i (y(x_i; w) − t_i)², in the scaled units that the fit works in. The
prior adds its precisions to the diagonal. With k weights, each row costs:

    backpropagation        k²   exact (Bishop 1992)
    r-operator             k²   exact, from k Hessian-vector products (Pearlmutter 1994)
    outer-product          k²   (2.8); leaves out the term (2.6) that the residuals multiply
    gradient-differences   k²   (2.14)
    error-differences      k³   (2.13)
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, require_count, unknown
from ..models.curves.base import Curve
from .fit import Fit

WAYS = (
    "backpropagation",
    "r-operator",
    "outer-product",
    "gradient-differences",
    "error-differences",
)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorSurface:
    """E near `weights`, which are laid out as output bias, output weights, hidden biases, then
    each input's weights. Make one with `ErrorSurface.of`."""

    weights: Array
    _network: Curve
    _features: Array
    _y: Array
    _beta: Array

    @classmethod
    def of(cls, fit: Fit, member: int = 0) -> "ErrorSurface":
        """At one member of a fitted network: a mode, a replicate or a draw, with its own noise."""
        members = [(part, n) for part in fit.parts for n in range(len(part.posterior.weights))]
        require_count("member", member, 0)
        if member >= len(members):
            raise InputError(f"This fit has {len(members)} member(s), numbered from 0.")
        (part, index), data = members[member], fit.data
        network, posterior = part.model.mean, part.posterior
        if not (network.multimodal and part.model.likelihood.single_output):
            raise InputError(f"This needs a network, such as mlp:4, not {fit.model}.")
        beta = np.exp(part.model.noise.values(posterior.noise_weights[[index]], data.x)[0])
        return cls(posterior.weights[index], network, network.features(data.x), data.y, beta)

    def at(self, weights: Any) -> "ErrorSurface":
        """The same surface at other weights."""
        return replace(self, weights=self._vector(weights))

    def value(self) -> float:
        return float(self._beta @ self._residuals() ** 2) / 2

    def gradient(self) -> Array:
        return self._network.vector_jacobian_product(
            self.weights, self._features, self._cotangent()
        )

    def product(self, vector: Any) -> Array:
        """The Hessian times a vector, at the cost of two gradients and without forming it."""
        return self._network.hessian_product(
            self.weights, self._features, self._cotangent(), self._beta, self._vector(vector)
        )

    def hessian(self, way: str = "backpropagation", step: float = 1e-4) -> Array:
        """`step` is the ε of the two ways that take differences."""
        identity = np.eye(len(self.weights))
        match way:
            case "outer-product":
                jacobian = self._network.jacobian_at(self.weights, self._features)
                return (jacobian.T * self._beta) @ jacobian
            case "backpropagation":
                second_order_term = self._network.second_order_term(
                    self.weights, self._features, self._cotangent()
                )
                return self.hessian("outer-product") + second_order_term
            case "r-operator":
                return np.array([self.product(unit) for unit in identity])
            case "gradient-differences":
                ahead, behind = (
                    np.array([self.at(self.weights + move).gradient() for move in moves])
                    for moves in (step * identity, -step * identity)
                )
                return (ahead - behind) / (2 * step)
            case "error-differences":
                return self._error_differences(step * identity) / (4 * step**2)
        raise unknown("way to compute a Hessian", way, WAYS)

    def _error_differences(self, moves: Array) -> Array:
        found = np.empty_like(moves)
        for i, j in combinations_with_replacement(range(len(moves)), 2):
            found[i, j] = found[j, i] = sum(
                a * b * self.at(self.weights + a * moves[i] + b * moves[j]).value()
                for a in (1, -1)
                for b in (1, -1)
            )
        return found

    def _residuals(self) -> Array:
        return self._network.forward(np, self.weights, self._features) - self._y

    def _cotangent(self) -> Array:
        return self._beta * self._residuals()

    def _vector(self, values: Any) -> Array:
        if np.shape(values) != self.weights.shape:
            raise InputError(f"Give {len(self.weights)} numbers, one for each weight.")
        return np.asarray(values, float)
