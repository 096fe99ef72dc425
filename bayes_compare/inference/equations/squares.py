"""Weighted nonlinear least squares for an equation's parameters, with their bounds and priors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares, leastsq

from ...arrays import Array
from ...models.curves.equation import EquationCurve

# Stands in for a residual that is not finite, so that the solver steps back from it.
_FAR = 1e100
# Near the limit of double precision, which the ill-conditioned problems of NIST need.
TIGHT = 1e-15


@dataclass(frozen=True, eq=False)
class LeastSquaresFit:
    """`cost` is the sum of the squared residuals, those of the priors among them."""

    parameters: Array
    cost: float
    converged: bool


@dataclass(frozen=True, eq=False)
class Squares:
    """The residuals are row_scale × (equation − target), and then (parameter − mean) / sd for each
    parameter with a prior. All are in the user's units."""

    curve: EquationCurve
    features: Array
    target: Array
    row_scale: Array
    # Added to the means of the priors.
    prior_shift: Array | float = 0.0

    @classmethod
    def scaled(cls, curve: EquationCurve, features: Array, y: Array, beta: Array) -> "Squares":
        """From a scaled target, and each row's precision in those units."""
        target = y * curve.target_scale + curve.target_shift
        return cls(curve, features, target, np.sqrt(beta) / curve.target_scale)

    @cached_property
    def _prior_rows(self) -> Array:
        return np.diag(1 / self.curve.prior_sd)[np.isfinite(self.curve.prior_sd)]

    def residuals(self, parameters: Array) -> Array:
        """For one vector of parameters, or for each row of a matrix of them."""
        columns = parameters if parameters.ndim == 1 else parameters.T[:, :, None]
        values = self.curve.function.value(np, columns, self.features)
        # fmin takes the other argument in place of NaN.
        found = np.fmax(np.fmin(values - self.target, _FAR), -_FAR) * self.row_scale
        if not len(self._prior_rows):
            return found
        return np.concatenate(
            [found, (parameters - self.curve.centre - self.prior_shift) @ self._prior_rows.T], -1
        )

    def jacobian(self, parameters: Array) -> Array:
        found = self.curve.function.jacobian(parameters, self.features)[1]
        found = np.fmax(np.fmin(found, _FAR), -_FAR) * self.row_scale[:, None]
        return np.vstack([found, self._prior_rows]) if len(self._prior_rows) else found

    def cost(self, parameters: Array) -> float:
        residuals = self.residuals(parameters)
        return float(residuals @ residuals)

    def at_own_noise(self, parameters: Array) -> "Squares":
        """With the rows rescaled so that their residuals at these parameters have unit variance."""
        rows = len(self.target)
        squares = np.sum(self.residuals(parameters)[:rows] ** 2) / max(rows - len(parameters), 1)
        rounding = np.mean((1e-16 * self.target * self.row_scale) ** 2)
        return replace(self, row_scale=self.row_scale / np.sqrt(max(squares, rounding)))

    def solve(
        self, start: Array, free: Array | None = None, steps: int = 500, tolerance: float = TIGHT
    ) -> LeastSquaresFit:
        """By MINPACK's Levenberg-Marquardt method, which is quick. If that leaves the bounds, by the
        trust-region reflective method. Only the `free` parameters move."""
        free = self.curve.free if free is None else free
        if not free.any():
            return LeastSquaresFit(start, self.cost(start), True)
        found = self._solve(start, free, steps, tolerance, False)
        inside = (self.curve.lower <= found.parameters) & (found.parameters <= self.curve.upper)
        return found if inside.all() else self.solve_cautiously(start, free, steps, tolerance)

    def solve_cautiously(
        self, start: Array, free: Array, steps: int, tolerance: float = TIGHT
    ) -> LeastSquaresFit:
        """By the trust-region reflective method, whose first steps are short."""
        return self._solve(start, free, steps, tolerance, True)

    def _solve(
        self, start: Array, free: Array, steps: int, tolerance: float, reflective: bool
    ) -> LeastSquaresFit:
        lower, upper = self.curve.lower, self.curve.upper
        start = np.clip(start, lower, upper)

        def whole(moved: Array) -> Array:
            parameters = start.copy()
            parameters[free] = moved
            return parameters

        def residuals(moved: Array) -> Array:
            return self.residuals(whole(moved))

        def jacobian(moved: Array) -> Array:
            return self.jacobian(whole(moved))[:, free]

        limits = {"ftol": tolerance, "xtol": tolerance}
        with np.errstate(all="ignore"):
            if reflective:
                bounds = lower[free], upper[free]
                found = least_squares(
                    residuals, start[free], jacobian, bounds, x_scale="jac", max_nfev=steps,
                    gtol=TIGHT, **limits,
                )  # fmt: skip
                return LeastSquaresFit(whole(found.x), 2 * found.cost, found.status > 0)
            moved, _, details, _, status = leastsq(
                residuals, start[free], Dfun=jacobian, full_output=True, maxfev=steps, **limits
            )
        # Only status 5 means that the steps ran out.
        return LeastSquaresFit(whole(moved), float(details["fvec"] @ details["fvec"]), status != 5)
