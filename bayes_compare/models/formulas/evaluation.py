"""The value of an expression, and its derivatives by reverse-mode differentiation.

Each row is independent of the others, so one backward pass gives a whole Jacobian. An expression can
be finite where a step within it is not, as (x/e)^b and 1/(1 + exp(−log(x))) are at x = 0. The chain
rule then gives 0 × ∞, whose limit there is zero, and is taken to be so.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from .functions import FUNCTIONS
from .syntax import Call, Expression, Name


class Program:
    """An expression laid out to be evaluated many times, and differentiated by the `wanted` names.

    `values` has one entry for each of the expression's names, in their order. `xp` is the array
    namespace, NumPy or PyTensor. Where the expression is undefined the result is NaN or infinite.
    """

    def __init__(self, expression: Expression, wanted: Sequence[Name] = ()) -> None:
        steps, active = expression.steps, _degrees(expression, wanted)
        # As NumPy numbers, which divide by zero and overflow without an exception.
        self._numbers = [np.float64(each) if isinstance(each, float) else None for each in steps]
        self._names = [steps.index(name) for name in expression.names]
        self._wanted = [steps.index(name) for name in wanted]
        calls = [(n, each) for n, each in enumerate(steps) if isinstance(each, Call)]
        self._calls = [(n, FUNCTIONS[each.function].value, each.arguments) for n, each in calls]
        self._edges: list[tuple[int, tuple[int, ...], int, Callable[..., Any]]] = [
            (n, each.arguments, argument, partial)
            for n, each in reversed(calls)
            for argument, partial in zip(
                each.arguments, FUNCTIONS[each.function].partials, strict=True
            )
            if active[argument]
        ]

    def value(self, xp: Any, values: Sequence[Any]) -> Any:
        with np.errstate(all="ignore"):
            return self._forward(xp, values)[-1]

    def derivatives(self, xp: Any, values: Sequence[Any]) -> tuple[Any, list[Any]]:
        """The value, and its derivative by each wanted name. Pass those through `limited`."""
        with np.errstate(all="ignore"):
            results = self._forward(xp, values)
            cotangents: dict[int, Any] = {len(results) - 1: 1.0}
            for step, arguments, argument, partial in self._edges:
                term = cotangents[step] * partial(
                    xp, results[step], *[results[n] for n in arguments]
                )
                if argument in cotangents:
                    term = limited(xp, term) + limited(xp, cotangents[argument])
                cotangents[argument] = term
        return results[-1], [cotangents[step] for step in self._wanted]

    def _forward(self, xp: Any, values: Sequence[Any]) -> list[Any]:
        results: list[Any] = self._numbers.copy()
        for step, value in zip(self._names, values, strict=True):
            results[step] = value
        for step, function, arguments in self._calls:
            results[step] = function(xp, *[results[n] for n in arguments])
        return results


def limited(xp: Any, derivatives: Any) -> Any:
    """With zero for any that is not finite."""
    if xp is np:
        return np.where(np.isfinite(derivatives), derivatives, 0.0)
    return xp.where(xp.isnan(derivatives) | xp.isinf(derivatives), 0.0, derivatives)


def is_linear(expression: Expression, names: Collection[Name]) -> bool:
    """Whether it is linear in these names together, whatever the values of the others."""
    return _degrees(expression, names)[-1] <= 1


def _degrees(expression: Expression, names: Collection[Name]) -> list[int]:
    """For each step: 0 if it does not depend on the names, 1 if it is linear in them, and else 2."""
    degrees: list[int] = []
    for step in expression.steps:
        if not isinstance(step, Call):
            degrees.append(int(isinstance(step, Name) and step in names))
            continue
        own = [degrees[each] for each in step.arguments]
        if step.function in ("+", "-", "unary -") or (step.function == "/" and not own[1]):
            degrees.append(max(own))
        else:
            degrees.append(min(sum(own), 2) if step.function == "*" else 2 * any(own))
    return degrees
