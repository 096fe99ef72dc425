"""Turn a Python function, written as for SciPy's `curve_fit`, into the text of an expression.

The function is called once with symbols for its input and its parameters. Each operation on a symbol
gives another, which holds the text so far.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from ...data.text import listed
from ...errors import InputError, unknown
from .functions import ALIASES, FUNCTIONS
from .syntax import quoted, require_length

# How tightly each kind of text binds.
_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5)
_UFUNCS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "power": lambda a, b: a**b,
    "float_power": lambda a, b: a**b,
    "negative": lambda a: -a,
    "square": lambda a: a**2,
    "reciprocal": lambda a: 1 / a,
    "exp2": lambda a: 2**a,
}


class _Untraceable(Exception):
    """The message completes the sentence "It ..."."""


def _branches(*_: Any) -> NoReturn:
    raise _Untraceable(
        "compares or branches on its input or a parameter. For a bend, use np.minimum, np.maximum "
        "or abs"
    )


def _operator(sign: str, binds: int, flipped: bool = False) -> Callable[[Any, Any], "Symbol"]:
    def apply(own: "Symbol", other: Any) -> "Symbol":
        left, right = (_symbol(other), own) if flipped else (own, _symbol(other))
        first = left.within(_ATOM if binds == _POWER else binds)
        return Symbol(first + sign + right.within(binds + 1), binds)

    return apply


class Symbol:
    def __init__(self, text: str, binds: int = _ATOM) -> None:
        require_length(text)
        self.text, self.binds = text, binds

    def within(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"

    __add__, __radd__ = _operator(" + ", _SUM), _operator(" + ", _SUM, True)
    __sub__, __rsub__ = _operator(" - ", _SUM), _operator(" - ", _SUM, True)
    __mul__, __rmul__ = _operator("*", _PRODUCT), _operator("*", _PRODUCT, True)
    __truediv__, __rtruediv__ = _operator("/", _PRODUCT), _operator("/", _PRODUCT, True)
    __pow__, __rpow__ = _operator("^", _POWER), _operator("^", _POWER, True)
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _branches

    def __neg__(self) -> "Symbol":
        return Symbol("-" + self.within(_POWER), _SIGNED)

    def __pos__(self) -> "Symbol":
        return self

    def __abs__(self) -> "Symbol":
        return _applied("abs", self)

    def __float__(self) -> NoReturn:
        raise _Untraceable(
            "turns its input or a parameter into a plain number, as math.exp and dtype=float do. Use "
            "NumPy's functions, such as np.exp, on the arguments as they are"
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **_: Any) -> "Symbol":
        if ufunc.__name__.startswith(("less", "greater", "equal", "not_equal")):
            _branches()
        if method != "__call__":
            raise _Untraceable("combines several rows, and an equation takes one row at a time")
        symbols = [_symbol(each) for each in arguments]
        if rule := _UFUNCS.get(ufunc.__name__):
            return rule(*symbols)  # type: ignore[operator]
        return _applied(ufunc.__name__, *symbols)

    def __array_function__(self, function: Any, *_: Any) -> NoReturn:
        raise _Untraceable(f"calls np.{function.__name__}, which an equation does not have")

    def __getattr__(self, name: str) -> Callable[[], "Symbol"]:
        """After `np.asarray`, NumPy applies a function by calling the method of that name."""
        if name not in FUNCTIONS:
            raise AttributeError(f"an equation's input or parameter has no {name!r}")
        return lambda: _applied(name, self)


@dataclass
class _Columns:
    """Several inputs, which the function can unpack, or take by position or by name."""

    names: Sequence[str]

    def __iter__(self) -> Iterator[Symbol]:
        return (Symbol(quoted(each)) for each in self.names)

    def __getitem__(self, key: int | str) -> Symbol:
        if isinstance(key, str) and key not in self.names:
            raise unknown("column", key, self.names)
        return Symbol(quoted(key if isinstance(key, str) else self.names[key]))


def traced(function: Callable[..., Any], columns: Sequence[str]) -> tuple[str, list[str]]:
    """The text, and the parameters in the order of the arguments. The first argument is the column
    of that name, or the only column, or else all the columns."""
    title = f"The function {getattr(function, '__name__', '')}".strip()
    first, *parameters = _arguments(function, title)
    used = [first] if first in columns else list(columns)
    names = [each + "_" * (each in columns) for each in parameters]
    inputs = _Columns(used) if used[1:] else Symbol(quoted(used[0]))
    try:
        return _symbol(function(inputs, *(Symbol(quoted(each)) for each in names))).text, names
    except InputError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, _Untraceable) else error
        why = str(cause)
        if not isinstance(cause, _Untraceable):
            why = f"raised {type(error).__name__} when it was called with symbols ({error})"
            if used[1:]:
                why += (
                    f". Its argument {first} holds the columns {listed(used)}, as {first}[0], "
                    f"{first}[1] and so on: to use one alone, pass only that column"
                )
        raise InputError(
            f"{title} cannot be made into an equation: it {why}. Or give the equation as text, as in "
            'model="y = a*exp(-k*x)".'
        ) from error


def _arguments(function: Callable[..., Any], title: str) -> list[str]:
    try:
        given = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        given = []
    names = [each.name for each in given if each.kind <= each.POSITIONAL_OR_KEYWORD]
    if len(names) < 2 or any(each.kind == each.VAR_POSITIONAL for each in given):
        raise InputError(
            f"{title} must take the input and then each parameter by name, as in f(x, a, k)."
        )
    return names


def _symbol(value: Any) -> Symbol:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, Symbol):
        return value
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise _Untraceable(
            f"works with {'an array' if np.ndim(value) else type(value).__name__} where one finite "
            "number or one column is needed. Take every input from the first argument"
        )
    text = "pi" if value == np.pi else repr(float(value)).removesuffix(".0")
    return Symbol(text, _SIGNED if text.startswith("-") else _ATOM)


def _applied(name: str, *arguments: Symbol) -> Symbol:
    if (known := ALIASES.get(name, name)) not in FUNCTIONS:
        raise _Untraceable(f"calls {name}, which an equation does not have")
    return Symbol(f"{known}({', '.join(each.text for each in arguments)})")
