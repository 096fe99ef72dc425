"""A ridge regression, refitted to many resamples of its rows."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...arrays import Array
from ...models.spectrum import Spectrum

# Resamples are solved by their rows past so many weights, unless a penalty is so weak that this would
# lose too many digits.
_WORTH_DUAL, _LEAST_DUAL_PENALTY = 100, 1e-10


class RidgeRegression:
    """Of `y` on `design`, whose rows are weighted already, with this spectrum and this penalty.

    It works in coordinates where the fit to all rows has the identity as its Hessian. A resample's
    Hessian is then near the identity, and safe to form however ill-conditioned the design is.
    """

    def __init__(self, design: Array, y: Array, spectrum: Spectrum, penalty: float) -> None:
        curvature = spectrum.curvature(penalty, 1.0)
        # Directions that the penalty pins to zero, to six digits, need no solving.
        live = spectrum.singular**2 > 1e-12 * curvature
        self.axes = (spectrum.axes / np.sqrt(curvature))[:, live]
        self.penalty = (penalty * spectrum.penalised / curvature)[live]
        self.design, self.y = design @ self.axes, y
        self.flat = ~spectrum.penalised[live]

    @classmethod
    def weighted(
        cls, design: Array, y: Array, precisions: Array, flat: Any, alpha: float
    ) -> "RidgeRegression":
        """For rows of these precisions, and weights of precision α but for the `flat` ones."""
        scale = np.sqrt(precisions)
        spectrum = Spectrum.of_design(design, y, precisions, flat)
        return cls(design * scale[:, None], y * scale, spectrum, alpha)

    def refits(self, counts: Array) -> Array:
        """Weights for each row of `counts`, which says how often each row of data was drawn."""
        return self._about(np.zeros((len(counts), len(self.flat))), counts)

    def refits_about_prior_draws(self, counts: Array, rng: np.random.Generator) -> Array:
        """The same, but each is penalised towards its own draw from the prior, and not towards zero. The
        rows must be weighted by their precisions, so that the penalty is the prior's."""
        sds = np.where(self.flat, 0.0, np.maximum(self.penalty, 1e-300) ** -0.5)
        # The design's columns are orthogonal. Drawn through them, the curves do not depend on their signs.
        normals = rng.standard_normal((len(counts), len(self.y))) @ self.design
        return self._about(normals * sds / np.linalg.norm(self.design, axis=0), counts)

    def _about(self, centres: Array, counts: Array) -> Array:
        # A resample has about 63% of the rows, and the smaller system is the quicker to solve.
        many = self.design.shape[1] > max(len(self.y) / 2, _WORTH_DUAL)
        dual = (
            many and self.flat.sum() == 1 and self.penalty[~self.flat].min() > _LEAST_DUAL_PENALTY
        )
        return (self._by_rows if dual else self._by_weights)(centres, counts) @ self.axes.T

    def _by_weights(self, centres: Array, counts: Array) -> Array:
        # The floor settles a direction that a resample misses and the penalty barely holds.
        penalty = np.diag(np.maximum(self.penalty, 1e-13))
        members = np.empty_like(centres)
        for member, pull, drawn in zip(members, centres * self.penalty, counts, strict=True):
            seen = np.flatnonzero(drawn)
            scale = np.sqrt(drawn[seen], dtype=float)
            design = self.design[seen] * scale[:, None]
            member[:] = np.linalg.solve(
                design.T @ design + penalty, (self.y[seen] * scale) @ design + pull
            )
        return members

    def _by_rows(self, centres: Array, counts: Array) -> Array:
        """The same members as kernel ridge regressions, with one unknown for each row that was drawn."""
        spread = self.design[:, ~self.flat] / self.penalty[~self.flat]
        gram, level = spread @ self.design[:, ~self.flat].T, self.design[:, self.flat][:, 0]
        duals, members = np.zeros(counts.shape), np.empty_like(centres)
        targets = self.y - centres @ self.design.T
        for member, dual, target, drawn in zip(members, duals, targets, counts, strict=True):
            seen = np.flatnonzero(drawn)
            matrix = gram.take(seen, axis=0).take(seen, axis=1)
            matrix.flat[:: len(seen) + 1] += 1 / drawn[seen]
            sides = np.array([target[seen], level[seen]])
            factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            solved = cho_solve(factor, sides.T, check_finite=False).T
            member[self.flat] = intercept = solved[0] @ sides[1] / (solved[1] @ sides[1])
            dual[seen] = solved[0] - intercept * solved[1]
        members[:, ~self.flat] = duals @ spread
        return members + centres
