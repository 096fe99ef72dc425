"""The value of an expression, and its derivatives by reverse-mode differentiation.

Each row is independent of the others, so one backward pass gives a whole Jacobian. An expression can
be finite where a step within it is not, as (x/e)^b and 1/(1 + exp(−log(x))) are at x = 0. The chain
rule then gives 0 × ∞, whose limit there is zero, and is taken to be so.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .functions import FUNCTIONS
from .syntax import Call, Expression, Name


def evaluate(xp: Any, expression: Expression, values: Mapping[Name, Any]) -> Any:
    """In the array namespace `xp`. Where it is undefined the result is NaN or infinite."""
    with np.errstate(all="ignore"):
        return _forward(xp, expression, values)[-1]


def differentiate(
    xp: Any, expression: Expression, values: Mapping[Name, Any], wanted: Collection[Name]
) -> tuple[Any, dict[Name, Any]]:
    """The value, and its derivative by each wanted name. Pass those through `limited`."""
    steps, active = expression.steps, _degrees(expression, wanted)
    with np.errstate(all="ignore"):
        results = _forward(xp, expression, values)
        cotangents: dict[int, Any] = {len(steps) - 1: 1.0}
        for position, step in reversed(list(enumerate(steps))):
            if not (isinstance(step, Call) and active[position]):
                continue
            arguments = [results[each] for each in step.arguments]
            for each, partial in zip(
                step.arguments, FUNCTIONS[step.function].partials, strict=True
            ):
                if active[each]:
                    term = cotangents[position] * partial(xp, results[position], *arguments)
                    if each in cotangents:
                        term = limited(xp, term) + limited(xp, cotangents[each])
                    cotangents[each] = term
    found = {
        step: cotangents[n] for n, step in enumerate(steps) if isinstance(step, Name) and active[n]
    }
    return results[-1], found


def limited(xp: Any, derivatives: Any) -> Any:
    """With zero for any that is not finite."""
    if xp is np:
        return np.where(np.isfinite(derivatives), derivatives, 0.0)
    return xp.where(xp.isnan(derivatives) | xp.isinf(derivatives), 0.0, derivatives)


def is_linear(expression: Expression, names: Collection[Name]) -> bool:
    """Whether it is linear in these names together, whatever the values of the others."""
    return _degrees(expression, names)[-1] <= 1


def _forward(xp: Any, expression: Expression, values: Mapping[Name, Any]) -> list[Any]:
    results: list[Any] = []
    for step in expression.steps:
        if isinstance(step, Call):
            results.append(
                FUNCTIONS[step.function].value(xp, *[results[n] for n in step.arguments])
            )
        else:
            # As a NumPy number, which divides by zero and overflows without an exception.
            results.append(values[step] if isinstance(step, Name) else np.float64(step))
    return results


def _degrees(expression: Expression, names: Collection[Name]) -> list[int]:
    """For each step: 0 if it does not depend on the names, 1 if it is linear in them, and else 2."""
    degrees: list[int] = []
    for step in expression.steps:
        if not isinstance(step, Call):
            degrees.append(int(step in names))
            continue
        own = [degrees[each] for each in step.arguments]
        if step.function in ("+", "-", "unary -") or (step.function == "/" and not own[1]):
            degrees.append(max(own))
        else:
            degrees.append(min(sum(own), 2) if step.function == "*" else 2 * any(own))
    return degrees
