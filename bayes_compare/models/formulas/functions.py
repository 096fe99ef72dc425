"""The operators and functions that an expression may use, each with its derivatives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..namespace import special


class Function(NamedTuple):
    """`value(xp, *arguments)` and, for each argument, `partial(xp, value, *arguments)`, in the array
    namespace `xp` (NumPy or PyTensor)."""

    value: Callable[..., Any]
    partials: tuple[Callable[..., Any], ...]


def _unary(name: str, partial: Callable[..., Any]) -> Function:
    return Function(lambda xp, a: getattr(xp, name)(a), (partial,))


def _one(*_: Any) -> float:
    return 1.0


def _minus_one(*_: Any) -> float:
    return -1.0


FUNCTIONS = {
    "+": Function(lambda xp, a, b: a + b, (_one, _one)),
    "-": Function(lambda xp, a, b: a - b, (_one, _minus_one)),
    "unary -": Function(lambda xp, a: -a, (_minus_one,)),
    "*": Function(lambda xp, a, b: a * b, (lambda xp, v, a, b: b, lambda xp, v, a, b: a)),
    "/": Function(lambda xp, a, b: a / b, (lambda xp, v, a, b: 1 / b, lambda xp, v, a, b: -v / b)),
    "^": Function(
        lambda xp, a, b: a**b,
        (lambda xp, v, a, b: b * a ** (b - 1), lambda xp, v, a, b: v * xp.log(a)),
    ),
    "exp": _unary("exp", lambda xp, v, a: v),
    "expm1": _unary("expm1", lambda xp, v, a: v + 1),
    "log": _unary("log", lambda xp, v, a: 1 / a),
    "log10": _unary("log10", lambda xp, v, a: 1 / (a * np.log(10))),
    "log2": _unary("log2", lambda xp, v, a: 1 / (a * np.log(2))),
    "log1p": _unary("log1p", lambda xp, v, a: 1 / (1 + a)),
    "sqrt": _unary("sqrt", lambda xp, v, a: 0.5 / v),
    "abs": _unary("abs", lambda xp, v, a: xp.sign(a)),
    "sin": _unary("sin", lambda xp, v, a: xp.cos(a)),
    "cos": _unary("cos", lambda xp, v, a: -xp.sin(a)),
    "tan": _unary("tan", lambda xp, v, a: 1 + v**2),
    "arcsin": _unary("arcsin", lambda xp, v, a: (1 - a**2) ** -0.5),
    "arccos": _unary("arccos", lambda xp, v, a: -((1 - a**2) ** -0.5)),
    "arctan": _unary("arctan", lambda xp, v, a: 1 / (1 + a**2)),
    "sinh": _unary("sinh", lambda xp, v, a: xp.cosh(a)),
    "cosh": _unary("cosh", lambda xp, v, a: xp.sinh(a)),
    "tanh": _unary("tanh", lambda xp, v, a: 1 - v**2),
    "erf": Function(
        lambda xp, a: special(xp).erf(a), (lambda xp, v, a: xp.exp(-(a**2)) * 2 / np.sqrt(np.pi),)
    ),
    "erfc": Function(
        lambda xp, a: special(xp).erfc(a), (lambda xp, v, a: -xp.exp(-(a**2)) * 2 / np.sqrt(np.pi),)
    ),
    "expit": Function(lambda xp, a: special(xp).expit(a), (lambda xp, v, a: v * (1 - v),)),
    "min": Function(
        lambda xp, a, b: xp.minimum(a, b),
        (lambda xp, v, a, b: 1.0 * (a <= b), lambda xp, v, a, b: 1.0 * (a > b)),
    ),
    "max": Function(
        lambda xp, a, b: xp.maximum(a, b),
        (lambda xp, v, a, b: 1.0 * (a >= b), lambda xp, v, a, b: 1.0 * (a < b)),
    ),
}
ALIASES = {
    "ln": "log",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "absolute": "abs",
    "fabs": "abs",
    "minimum": "min",
    "maximum": "max",
    "pow": "^",
    "power": "^",
}
