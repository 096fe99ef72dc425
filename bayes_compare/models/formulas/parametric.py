"""An equation's right side as a function of a vector of parameters, all in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array
from .evaluation import differentiate, evaluate, is_linear, limited
from .syntax import Expression, Name


@dataclass(frozen=True)
class Parametric:
    """Equal ones share compiled code, so this holds no numbers from the data.

    widths: for each of the expression's names, how many columns of the features it reads: one for an
        input, one for each level for a parameter that differs by a category, and otherwise none.
    """

    expression: Expression
    widths: tuple[int, ...]

    @cached_property
    def _layout(self) -> tuple[dict[Name, int], dict[Name, tuple[range, range]]]:
        """Each input's column of the features; and each parameter's places in the vector, with its
        columns."""
        inputs, parameters, column, place = {}, {}, 0, 0
        for name, width in zip(self.expression.names, self.widths, strict=True):
            if width and not name.by:
                inputs[name] = column
            else:
                places = range(place, place + max(width, 1))
                parameters[name], place = (places, range(column, column + width)), places.stop
            column += width
        return inputs, parameters

    @property
    def places(self) -> dict[Name, range]:
        """Where each named parameter lies in the vector."""
        return {name: places for name, (places, _) in self._layout[1].items()}

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.places.values()))

    def value(self, xp: Any, parameters: Any, features: Any) -> Any:
        """At each row. Parameters of shape (size, members, 1) give (members, rows)."""
        return evaluate(xp, self.expression, self._bound(parameters, features))

    def derivatives(self, xp: Any, parameters: Any, features: Any) -> tuple[Any, list[Any]]:
        """The value, and its derivative by each parameter. Pass those through `limited`."""
        own = self._layout[1]
        value, partials = differentiate(xp, self.expression, self._bound(parameters, features), own)
        columns = []
        for name, (_, levels) in own.items():
            partial = partials[name]
            columns += [limited(xp, partial) * features[:, n] for n in levels] or [partial]
        return value, columns

    def jacobian(self, parameters: Array, features: Array) -> tuple[Array, Array]:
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
            found += [name] * is_linear(self.expression, [*found, name])
        return found

    def _bound(self, parameters: Any, features: Any) -> dict[Name, Any]:
        inputs, own = self._layout
        values = {name: features[:, column] for name, column in inputs.items()}
        for name, (places, levels) in own.items():
            by_level = (parameters[n] * features[:, c] for n, c in zip(places, levels, strict=True))
            values[name] = sum(by_level) if levels else parameters[places.start]
        return values
