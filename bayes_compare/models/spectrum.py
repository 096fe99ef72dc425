"""One decomposition of a design matrix that serves every α and β.

Write the weights as w = axes · z. In z both the data term and the prior are diagonal:

    2 E_D = leftover + Σ (singular_j z_j − projection_j)²        2 E_w = Σ penalised_j z_j²

so the posterior (3.3), (3.5) and the evidence (1.43) cost one pass over the weights. Weights
with a flat prior, whose positions are `flat`, become the first z and are not penalised. α and β may
be arrays of one shape.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, blocks
from .curves import Curve
from .linalg import triangle

# Up to this condition number, eight digits or more survive forming ΦᵀΦ.
_SAFE_CONDITION = 1e4


@dataclass(frozen=True, eq=False)
class Spectrum:
    rows: int
    axes: Array
    singular: Array
    projection: Array
    penalised: Array
    leftover: float

    @classmethod
    def of_curve(cls, curve: Curve, x: Array, y: Array, flat: Array) -> "Spectrum":
        def pieces() -> Iterable[Array]:
            for block in blocks(len(y), 8 * curve.size, least=4 * curve.size):
                piece = np.empty((len(y[block]), curve.size + 1), order="F")
                piece[:, :-1], piece[:, -1] = curve.features(x[block]), y[block]
                yield piece

        return cls._of_triangle(triangle(pieces, _SAFE_CONDITION), len(y), flat)

    @classmethod
    def of_design(
        cls, design: Array, y: Array, row_precision: Array, flat: Array | tuple[()] = ()
    ) -> "Spectrum":
        """With each row weighted, so that β = 1 stands for the given noise."""
        joined = np.column_stack([design, y]) * np.sqrt(row_precision)[:, None]
        return cls._of_triangle(triangle(lambda: [joined], _SAFE_CONDITION), len(y), flat)

    @classmethod
    def _of_triangle(cls, factor: Array, rows: int, flat: Array | tuple[()]) -> "Spectrum":
        size, free = len(factor) - 1, len(flat)
        order = np.argsort(~np.isin(np.arange(size), flat), kind="stable")
        if (np.diff(order) < 0).any():
            factor = np.asarray(np.linalg.qr(factor[:, [*order, size]], "r"))
        flat_left, flat_singular, flat_right = np.linalg.svd(factor[:free, :free])
        # Below the flat weights' rows, the triangle is that of what they leave of the other columns.
        left, singular, right = np.linalg.svd(factor[free:size, free:size])
        singular[singular < 1e-15 * size * np.abs(factor[:size, :size]).max()] = 0.0
        singular[rows - free :] = 0.0
        axes = np.eye(size)
        axes[free:, free:] = right.T
        axes[:free, :free] = flat_right.T
        inverse = flat_right.T / np.where(flat_singular > 0, flat_singular, 1.0) @ flat_left.T
        axes[:free, free:] = -inverse @ factor[:free, free:size] @ right.T
        return cls(
            rows,
            axes[np.argsort(order)],
            np.concatenate([flat_singular, singular]),
            np.concatenate([flat_left.T @ factor[:free, size], left.T @ factor[free:size, size]]),
            np.arange(size) >= free,
            float(factor[size, size] ** 2),
        )

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.singular))

    @property
    def free(self) -> int:
        """The number of weights with a flat prior."""
        return int(np.count_nonzero(~self.penalised))

    def curvature(self, alpha: Any, beta: Any) -> Array:
        """The posterior precision of each z_j."""
        return _each(beta) * self.singular**2 + _each(alpha) * self.penalised

    def mode(self, alpha: Any, beta: Any) -> Array:
        """The posterior mean of z."""
        return _each(beta) * self.singular * self.projection / self.curvature(alpha, beta)

    def squares(self, alpha: Any, beta: Any) -> tuple[Any, Any]:
        """2 E_w and 2 E_D at the mode."""
        share = self.penalised * self.projection / self.curvature(alpha, beta)
        weights, misfit = share * (_each(beta) * self.singular), share * _each(alpha)
        return np.vecdot(weights, weights), self.leftover + np.vecdot(misfit, misfit)

    def effective_parameters(self, alpha: Any, beta: Any) -> Any:
        """γ (1.58), in which a flat intercept counts as one."""
        return (_each(beta) * self.singular**2 / self.curvature(alpha, beta)).sum(axis=-1)

    def log_evidence_terms(self, alpha: Any, beta: Any) -> tuple[Any, Any]:
        """The log likelihood at the mode and the log Occam factor, which sum to (1.43)."""
        weights, misfit = self.squares(alpha, beta)
        best_fit = (self.rows * np.log(beta / (2 * np.pi)) - beta * misfit) / 2
        prior = self.penalised.sum() * np.log(alpha) + self.free * np.log(2 * np.pi)
        volume = np.log(self.curvature(alpha, beta)).sum(axis=-1)
        return best_fit, (prior - alpha * weights - volume) / 2


def _each(value: Any) -> Array:
    return np.asarray(value)[..., None]
