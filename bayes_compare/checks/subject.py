"""What a check is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..data.dataset import Dataset
from ..data.labels import TESTED_ROWS
from ..findings import Finding
from ..fits.fit import Fit
from ..inference.solvers.base import Optimum, Residuals
from ..inference.solvers.regression import Conditional
from ..methods.contract import Method
from ..models.formulas.base import Formula
from ..models.model import Model

# ln of the odds that Kass and Raftery (1995) call strong.
STRONG = 3.0
# The tests of residuals take as many rows as make this product with the curve's weights.
_CELLS = 60_000

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Subject:
    """The model that was chosen for some rows, before any method has fitted it.

    data: on the scales that are modelled.
    optimum: of the model. A mixture has none.
    searched: whether the mean curve was chosen among several.
    log_scale_odds: ln of the odds for the target's logarithm, if that was weighed and is not modelled.
    found: the findings so far.
    """

    model: Model
    data: Dataset
    optimum: Optimum | None
    formula: Formula | None
    searched: bool
    log_scale_odds: float
    seed: int
    found: list[Finding]

    @cached_property
    def residuals(self) -> Residuals:
        """The whitened residuals of the table's first rows, which keeps neighbours together."""
        assert self.optimum is not None
        curve, rows = self.model.mean, self.data.rows
        weights = curve.size if curve.has_tangent else 1
        most = min(
            max(_CELLS // weights, 4 * weights, 500), max(int(np.sum(rows < TESTED_ROWS)), 1)
        )
        return self.optimum.residuals(np.argsort(rows, kind="stable")[:most])

    def once(self, test: Callable[["Subject"], T]) -> T:
        """The result of a costly test, which both a cure and a check may ask for."""
        if test not in self._results:
            self._results[test] = test(self)
        return self._results[test]

    @cached_property
    def _results(self) -> dict[Callable[["Subject"], Any], Any]:
        return {}

    @property
    def conditional(self) -> Conditional | None:
        """The working regression, if the nested solver fitted the model."""
        return self.optimum.conditional if self.optimum else None


@dataclass(frozen=True, eq=False)
class FitSubject:
    """One method's fit.

    fit: to the rows on the scales that are modelled. data: the same rows on the user's own scales.
    effective_parameters: of the model, by its evidence.
    found: the findings about the model.
    """

    fit: Fit
    data: Dataset
    method: Method
    effective_parameters: float
    log_scale_odds: float
    found: Sequence[Finding]
