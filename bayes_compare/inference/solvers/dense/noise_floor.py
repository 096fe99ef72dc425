"""A prior against noise that is too small for the rows to resolve.

A row tells of the noise only down to about the doubt that the other rows leave in the curve there.
Below that, an integral over the weights is flat in ln β, and the prior on the noise decides. Two
shortcuts do worse. The joint density gains ½ ln β without limit at a row that the curve passes
through, which outruns the polynomial tails of the prior on u once α_u is integrated out. And a fit to
out-of-bag errors drifts to zero noise, where the ensemble's density is a spike on each member.
"""

from dataclasses import dataclass

import numpy as np

from ....arrays import Array
from .objective import Errors

# A noise variance this many times smaller than the doubt about the curve cannot be resolved.
_UNRESOLVED = 16.0


@dataclass(frozen=True, eq=False, kw_only=True)
class ResolvedErrors(Errors):
    """With t = max(ln(β × doubt / 16), 0), a row also costs weight × counts × (√(1 + t²) − 1) / 2.
    That is zero at an ordinary row, and has a bounded slope at a wild one.

    doubt: the variance of the curve at each row, when fitted without that row.
    """

    doubt: Array
    weight: float

    def costs(self, beta: Array) -> Array:
        prior = np.hypot(1, self._excess(beta)) - 1
        return super().costs(beta) + self.weight * self.counts * prior / 2

    def derivatives(self, beta: Array) -> tuple[Array, Array]:
        (slope, curvature), excess = super().derivatives(beta), self._excess(beta)
        # The curvature of a quadratic that lies above the cost and touches it.
        above = self.weight * self.counts * (excess > 0) / np.hypot(1, excess) / 2
        return slope + above * excess, curvature + above

    def _excess(self, beta: Array) -> Array:
        return np.log(np.maximum(beta * self.doubt / _UNRESOLVED, 1.0))
