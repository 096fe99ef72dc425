"""The effects of one grouping, as a term of the model.

Group g has the effects b_g ~ Normal(0, Σ), and a row of that group gets zᵀb_g, where z is the term's design
(Laird and Ware 1982). That is added to the curve, or to one of an equation's parameters (Lindstrom and
Bates 1990). The term's hyperparameters are ln of each sd of Σ, and then atanh of each of its partial
correlations. A method that takes their `values` allows any leading axes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Array
from ..curves.base import Curve

# The prior on a group sd falls away beyond this many times the spread of the target.
_WIDEST = 5.0

if TYPE_CHECKING:
    from ..pymc_scope import Scope


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """grouping: its position in the rows' structure.
    design: a basis, whose features are z.
    parameter: the name of the equation's parameter that varies, or empty.
    modes: (levels, effects), for a parameter: each group's most probable effects, once they are found.
    """

    grouping: int
    design: Curve
    parameter: str = ""
    modes: Array | None = None

    @cached_property
    def count(self) -> int:
        """How many effects a group has."""
        return self.design.size

    @cached_property
    def size(self) -> int:
        """How many hyperparameters it has."""
        return self.count * (self.count + 1) // 2

    def root(self, values: Array) -> Array:
        """The lower triangle L with LLᵀ = Σ."""
        if self.count == 1:
            return np.exp(values)[..., None]
        root = np.zeros((*values.shape[:-1], self.count, self.count))
        for at, entry in self._root_entries(np, values):
            root[..., *at] = entry
        return root

    def start(self, sd: float) -> Array:
        values = np.zeros(self.size)
        values[: self.count] = np.log(sd) - (np.arange(self.count) > 0)
        return values

    def log_prior(self, values: Array, spread: float) -> float:
        """A half-Cauchy distribution for each sd, and a uniform one for the correlation matrix. `spread` is
        the target's. `log_prior_factor` has the rest."""
        logs = values[: self.count]
        total = np.sum(logs - np.log1p(np.exp(2 * logs) / (_WIDEST * spread) ** 2))
        if self.count > 1:
            total -= np.log(np.cosh(values[self.count :])) @ self._correlation_powers
        return float(total)

    def log_prior_factor(self, xp: Any, values: Any, error: Any, spread: Any) -> Any:
        """`error` is the sd that all else gives a group's mean.

        With this, an sd's prior is flat well below `error`, and flat in its logarithm well above. In a
        balanced design that gives the t intervals of an analysis of the groups' means (Box and Tiao 1973).
        """
        total = -xp.sum(xp.log(xp.exp(2 * values[: self.count]) + error**2)) / 2
        return total - self.count * xp.log(xp.arcsinh(_WIDEST * spread / error))

    def add_hyperparameters(self, scope: "Scope", suffix: str) -> None:
        """Add the distributions of `log_prior` to a PyMC model."""
        scope.add_half_cauchy(f"group_sd{suffix}", "dependence", _WIDEST * scope.spread, self.count)
        if self.count > 1:
            scope.add_correlations(
                f"group_partial_correlation{suffix}", "dependence", self._correlation_powers
            )

    def add_effects(self, scope: "Scope", values: Any, groups: list[str], suffix: str) -> Any:
        """Add the effects of these groups to a PyMC model, and return them by (group, effect)."""
        return scope.add_effects(dict(self._root_entries(scope.xp, values)), groups, suffix)

    def _root_entries(self, xp: Any, values: Any) -> Iterator[tuple[tuple[int, int], Any]]:
        """From the partial correlations (Lewandowski, Kurowicka and Joe 2009)."""
        place = self.count
        for row in range(self.count):
            left = xp.exp(values[..., row])
            for column in range(row):
                yield (row, column), left * xp.tanh(values[..., place])
                left = left / xp.cosh(values[..., place])
                place += 1
            yield (row, row), left

    @property
    def _correlation_powers(self) -> list[int]:
        return [self.count - column for row in range(self.count) for column in range(row)]
