"""The mode finder's steps for an equation, whose parameters have bounds and no common scale."""

from copy import copy
from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....models.curves.equation import EquationCurve
from ....models.model import Model, Point
from ...equations.squares import Squares
from ...optimise import Descent
from .linearisation import Linearisation
from .objective import Objective

# Evaluations for one fit that starts near its solution.
_STEPS = 200


class EquationObjective(Objective):
    def __init__(self, model: Model, data: Dataset) -> None:
        super().__init__(model, data)
        self.curve: EquationCurve = model.mean.equation
        self.prior_shift = np.zeros(len(self.curve.labels))

    def refit(
        self, point: Point, counts: Array, rng: np.random.Generator, start: Array | None = None
    ) -> Descent:
        """A prior is a measurement too, so each resample draws its mean afresh (Oliver, He and Reynolds
        1996). Otherwise every member would agree on a parameter that rests on its prior."""
        drawn, sds = copy(self), self.curve.prior_sd
        drawn.prior_shift = np.where(np.isfinite(sds), sds, 0.0) * rng.standard_normal(len(sds))
        return Objective.refit(drawn, point, counts, rng, start)

    def fit_mean(self, start: Descent, beta: Array, precisions: Array, steps: int) -> Descent:
        """All the way to the mode. The curve has the priors that give these `precisions`."""
        squares = Squares.scaled(self.curve, self.mean_features, self.y, beta)
        squares = replace(squares, prior_shift=self.prior_shift)
        found = squares.solve(self.curve.parameters(start.point), steps=_STEPS, tolerance=1e-13)
        return Descent(self.curve.weights(found.parameters), converged=found.converged)

    def linearise(self, weights: Array, beta: Array, precisions: Array) -> Linearisation:
        """A resample can leave a parameter with no row to measure it, so there is a floor."""
        return super().linearise(weights, beta, precisions + 1e-24 * np.mean(beta))

    def arrived(
        self, search: Descent, mean: Linearisation, row_precision: Array, precisions: Array
    ) -> bool:
        """At a bound the gradient is not zero, so only the solver can tell."""
        return search.converged
