"""Which combinations of a basis's weights the rows leave undetermined."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Array, blocks
from .linalg import triangle

# With columns of unit length, a singular value this far below the largest is rounding error.
_SINGULAR = 1e-11
# A component of a unit null vector is rounding error below this.
_NEGLIGIBLE = 1e-6


class Basis(Protocol):
    @property
    def size(self) -> int: ...
    def features(self, x: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class NullSpace:
    """The directions in which weights can move without moving the curve at any row.

    directions: (weights, nullity), orthonormal, for the design with columns of unit length.
    lengths: the length of each column of the design.
    """

    directions: Array
    lengths: Array

    @classmethod
    def of(cls, curve: Basis, x: Array) -> "NullSpace":
        """For a curve that is linear in its weights, at these scaled inputs."""
        pieces = list(blocks(len(x), 8 * curve.size, least=4 * curve.size))
        factor = triangle(lambda: (curve.features(x[at]) for at in pieces), 1e4)
        lengths = np.linalg.norm(factor, axis=0)
        lengths[lengths == 0] = 1.0
        _, singular, right = np.linalg.svd(factor / lengths)
        return cls(right[singular < _SINGULAR * singular[0]].T, lengths)

    @property
    def nullity(self) -> int:
        return self.directions.shape[1]

    def estimable(self, matrix: Array) -> Array:
        """Whether the rows determine each entry of matrix · w."""
        rows = matrix / self.lengths
        moved = np.linalg.norm(rows @ self.directions, axis=1)
        return moved <= _NEGLIGIBLE * np.linalg.norm(rows, axis=1)

    def aliased(self) -> tuple[int, ...]:
        """Columns without which the design has full rank. Of dependent columns, the later go."""
        directions, found = self.directions, []
        for _ in range(self.nullity):
            sizes = np.linalg.norm(directions, axis=1)
            found.append(int(np.flatnonzero(sizes > 1e-3 * sizes.max())[-1]))
            along = directions[found[-1]] / sizes[found[-1]]
            directions = directions - np.outer(directions @ along, along)
        return tuple(sorted(found))
