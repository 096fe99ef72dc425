"""A simulated experiment, as the person who ran it would analyse it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import InputError
from ...fits.fit import Fit

Options = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number that would be quoted with its interval, and its true value.

    name: a parameter or a term, as `Fit.coefficients` names it, or an expression in those for
        `Fit.derive`. With an `interval` of its own, it is only a label.
    truth: one value, or one for each row of the intervals. For new measurements it is a function that
        draws them from a NumPy generator.
    interval: takes the fit and the level, and gives anything with `lower` and `upper`, such as the
        result of `Fit.area` or `Fit.predict`.
    """

    name: str
    truth: Any
    interval: Callable[[Fit, float], Any] | None = None

    @property
    def is_new_measurement(self) -> bool:
        return callable(self.truth)

    def true_values(self, rng: np.random.Generator) -> Array:
        return np.ravel(self.truth(rng) if self.is_new_measurement else self.truth).astype(float)

    def ends(self, fit: Fit, level: float) -> tuple[Array, Array]:
        """The lower and the upper end of each interval."""
        found = self.interval(fit, level) if self.interval else self._by_name(fit, level)
        return np.ravel(found["lower"]).astype(float), np.ravel(found["upper"]).astype(float)

    def _by_name(self, fit: Fit, level: float) -> Any:
        parameters = fit.coefficients(level)
        if self.name in parameters.index:
            return parameters.loc[self.name]
        return fit.derive(self.name, level)


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """A simulator, the curve that its user would state, and the quantities that they would quote.

    simulate: draws one table from a NumPy generator. `target` names the column to explain.
    model: as for `fit`. By default no curve is stated.
    options: any other keywords of `fit` that the user would give.
    oracle: the further keywords that state the true noise model, or a function of the table that gives
        them. `evidence` is run with these too, and each method's width is compared with its width.
        None if that model cannot be stated.
    """

    simulate: Callable[[np.random.Generator], pd.DataFrame]
    quantities: Sequence[Quantity]
    target: str = "y"
    model: Any = "auto"
    options: Options = field(default_factory=dict)
    oracle: Options | Callable[[pd.DataFrame], Options] | None = None
    description: str = ""

    def __post_init__(self) -> None:
        listed = isinstance(self.quantities, Sequence) and len(self.quantities) > 0
        if not listed or not all(isinstance(each, Quantity) for each in self.quantities):
            raise InputError(
                "A design's quantities must be a list of one or more Quantity objects."
            )
        if len({each.name for each in self.quantities}) < len(self.quantities):
            raise InputError("Give each quantity of a design its own name.")

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        table = self.simulate(rng)
        if not isinstance(table, pd.DataFrame) or self.target not in table:
            raise InputError(f"`simulate` must return a DataFrame with the column {self.target!r}.")
        return table

    def user_options(self) -> Options:
        return {"model": self.model, **self.options}

    def oracle_options(self, table: pd.DataFrame) -> Options:
        stated = self.oracle(table) if callable(self.oracle) else self.oracle
        return {**self.user_options(), **(stated or {})}
