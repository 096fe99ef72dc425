"""The noise, as judged by ensemble members on the rows that they did not see."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from ..arrays import Array, blocks
from ..data.dataset import Dataset
from ..models.curves import Curve


@dataclass(frozen=True, eq=False)
class OutOfBag:
    """For each row that two or more members missed: its index, the squared error of their mean,
    and their variance. The error is modelled as Normal(0, noise variance + that variance)."""

    rows: Array
    squares: Array
    spread: Array

    @classmethod
    def of(cls, curve: Curve, members: Array, unseen: Array, data: Dataset) -> "OutOfBag":
        rows = np.flatnonzero(unseen.sum(axis=0) >= 2)
        squares, spread = np.empty(len(rows)), np.empty(len(rows))
        for block in blocks(len(rows), len(members)):
            values, mask = curve.values(members, data.x[rows[block]]), unseen[:, rows[block]]
            squares[block] = (data.y[rows[block]] - values.mean(axis=0, where=mask)) ** 2
            spread[block] = values.var(axis=0, where=mask, ddof=1)
        return cls(rows, squares, spread)

    @property
    def mean_square(self) -> float:
        return float(self.squares.mean())

    def noise_variance(self) -> tuple[float, float]:
        """The most likely constant noise variance, and the standard error of its logarithm.

        With equal spreads this is the mean square less the spread. The likelihood keeps one row
        on which the members disagree wildly from deciding the answer.
        """

        def cost(log_variance: float) -> float:
            total = np.exp(log_variance) + self.spread
            return float(np.sum(self.squares / total + np.log(total)))

        typical = np.log(max(np.median(self.squares), 1e-26))
        bounds = (typical - 5, np.log(max(self.squares.max(), 1e-25)))
        variance = np.exp(minimize_scalar(cost, bounds=bounds, options={"xatol": 1e-9}).x)
        information = np.sum((variance / (variance + self.spread)) ** 2) / 2
        return float(variance), float(max(information, 0.5) ** -0.5)
