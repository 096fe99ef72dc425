"""The noise, as judged by ensemble members on the rows that they did not see."""

from dataclasses import dataclass, replace

import numpy as np

from ....arrays import Array, blocks
from ....models.model import Point
from .noise_floor import ResolvedErrors
from .objective import Errors, Objective

# Rounds of reweighting the errors, for noise that is not Gaussian.
_ROUNDS = 30
# The likelihood is flat where the noise is unresolved, so a weak prior is enough to hold it up.
_PRIOR_WEIGHT = 0.25


@dataclass(frozen=True, eq=False)
class OutOfBag:
    """At each row, the mean and the variance of the members that missed it, and one if any two did.

    The error is modelled as the noise plus that variance. With equal spreads, the most likely noise
    variance is the mean square less the spread. The likelihood keeps one row on which the members
    disagree wildly from deciding the answer.
    """

    function: Array
    spread: Array
    counts: Array

    @classmethod
    def of(cls, objective: Objective, members: Array, unseen: Array) -> "OutOfBag":
        judged, data = unseen.sum(axis=0) >= 2, objective.data
        rows, function, spread = np.flatnonzero(judged), data.y.copy(), np.zeros(len(data))
        for block in blocks(len(rows), len(members)):
            at = rows[block]
            values, mask = objective.mean.values(members, data.x[at]), unseen[:, at]
            count = mask.sum(axis=0)
            function[at] = (values * mask).sum(axis=0) / count
            spread[at] = (((values - function[at]) * mask) ** 2).sum(axis=0) / (count - 1)
        return cls(function, spread, judged.astype(float))

    def errors(self, objective: Objective, point: Point) -> Errors:
        """With each row weighted as the likelihood asks at this point."""
        spread = self.spread + objective.known_variance(point.weights)
        beta = objective.beta(point.noise_weights, spread)
        squares = objective.working(self.function, beta, point.shape).squares
        if objective.model.likelihood.known_errors:
            # These give every member a width, and there may well be no noise beyond them.
            return Errors(squares, self.counts, spread)
        return ResolvedErrors(squares, self.counts, spread, doubt=self.spread, weight=_PRIOR_WEIGHT)

    def fit_noise(self, objective: Objective, point: Point) -> Point:
        """The point with the noise weights and the shape that best explain these errors."""
        model, spread = objective.model, self.errors(objective, point).spread
        precisions = model.noise_prior.precisions(point.noise_alphas)
        for _ in range(1 if model.likelihood.normal else _ROUNDS):
            beta = objective.beta(point.noise_weights, spread)
            point = replace(point, shape=objective.fit_shape(self.function, beta, self.counts))
            found = objective.fit_noise(
                self.errors(objective, point), precisions, point.noise_weights
            )
            point = replace(point, noise_weights=found)
        return point
