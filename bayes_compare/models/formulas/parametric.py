"""An equation's right side as a function of a vector of parameters, all in the user's units."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ...arrays import Array
from .evaluation import Program, is_linear, limited
from .syntax import Expression, Name


@dataclass(frozen=True)
class Parametric:
    """Equal ones share compiled code, so this holds no numbers from the data.

    widths: for each of the expression's names, how many columns of the features it reads: one for an
        input, one for each level for a parameter that differs by a category, and otherwise none.
    """

    expression: Expression
    widths: tuple[int, ...]
    _layout: list[tuple[range, range]] = field(init=False, compare=False)
    _program: Program = field(init=False, compare=False)

    def __post_init__(self) -> None:
        vars(self)["_layout"], vars(self)["_program"] = _laid_out(self.expression, self.widths)

    def __reduce__(self) -> tuple[Any, ...]:
        """A program holds functions that cannot be pickled, so it is made afresh."""
        return Parametric, (self.expression, self.widths)

    @property
    def places(self) -> dict[Name, range]:
        """Where each named parameter lies in the vector."""
        pairs = zip(self.expression.names, self._layout, strict=True)
        return {name: places for name, (places, _) in pairs if places}

    def value(self, xp: Any, parameters: Any, features: Any) -> Any:
        """At each row. Parameters of shape (size, members, 1) give (members, rows)."""
        return self._program.value(xp, self._bound(parameters, features))

    def derivatives(self, xp: Any, parameters: Any, features: Any) -> tuple[Any, list[Any]]:
        """The value, and its derivative by each parameter. Pass those through `limited`."""
        value, partials = self._program.derivatives(xp, self._bound(parameters, features))
        columns = []
        for partial, levels in zip(
            partials, (at for places, at in self._layout if places), strict=True
        ):
            columns += [limited(xp, partial) * features[:, n] for n in levels] or [partial]
        return value, columns

    def jacobian(self, parameters: Any, features: Array) -> tuple[Array, Array]:
        """The value, and the derivatives with the parameters along a last axis."""
        value, columns = self.derivatives(np, parameters, features)
        jacobian = np.empty((*np.shape(value), len(columns)))
        for n, column in enumerate(columns):
            jacobian[..., n] = column
        return value, limited(np, jacobian)

    def linear_among(self, candidates: list[Name]) -> list[Name]:
        """As many of these as it is linear in together, taken in order."""
        found: list[Name] = []
        for name in candidates:
            if is_linear(self.expression, [*found, name]):
                found.append(name)
        return found

    def _bound(self, parameters: Any, features: Any) -> list[Any]:
        values = []
        for places, columns in self._layout:
            if places and columns:
                pairs = zip(places, columns, strict=True)
                values.append(sum(parameters[n] * features[:, at] for n, at in pairs))
            else:
                values.append(parameters[places.start] if places else features[:, columns.start])
        return values


@lru_cache(maxsize=64)
def _laid_out(
    expression: Expression, widths: tuple[int, ...]
) -> tuple[list[tuple[range, range]], Program]:
    """For each name, its places among the parameters and its columns of the features."""
    layout, parameters, place, column = [], [], 0, 0
    for name, width in zip(expression.names, widths, strict=True):
        count = 0 if width and not name.by else max(width, 1)
        layout.append((range(place, place + count), range(column, column + width)))
        if count:
            parameters.append(name)
        place, column = place + count, column + width
    return layout, Program(expression, parameters)
