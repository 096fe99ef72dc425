"""An equation as the user states it, and the usual curves by name."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import reduce
from numbers import Real
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from ...data.text import listed
from ...errors import InputError, unknown
from .addends import RandomTerm, pieces
from .base import Columns, Formula, LeftSide, split
from .dates import with_dates_as_days
from .parameter_terms import ParameterTerms, parameter_terms
from .syntax import Expression, parse, quoted, require_length
from .terms import Terms
from .tracing import traced

_POSITIVE = (0.0, np.inf)


class Named(NamedTuple):
    """A usual curve in the input `x`. `positive` names the parameters that are bounded at zero."""

    text: str
    positive: tuple[str, ...] = ()


NAMED = {
    "exponential-decay": Named("amplitude*exp(-k*x) + baseline", ("k",)),
    "michaelis-menten": Named("Vm*x/(K + x)", ("K",)),
    "four-parameter-logistic": Named(
        "first + (last - first)/(1 + (ec50/x)^hill)", ("ec50", "hill")
    ),
    "power-law": Named("a*x^b"),
    "gaussian-peak": Named("height*exp(-((x - centre)/width)^2/2) + baseline", ("width",)),
}


@dataclass(frozen=True, repr=False)
class Equation(Formula):
    """A model with the user's own parameters, in the user's units.

    equation: text such as `rate = Vm*conc/(K + conc)`, in which a name that is no column is a
        parameter; the name of a usual curve; or a function written as for SciPy's `curve_fit`.
        Text can go on to give parameters terms, as in `; Vm ~ state; log(K) ~ (1|plate)`.
    start: starting values, by name or in order. Those that are left out are searched for.
    bounds: (lower, upper) by name, with None for no limit.
    priors: (mean, sd) of a normal prior, by name. Without one a parameter's prior is flat.
    """

    equation: str | Callable[..., Any]
    _: KW_ONLY
    start: Mapping[str, float] | Sequence[float] | None = None
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    priors: Mapping[str, tuple[float, float]] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.equation, str):
            require_length(self.equation)
            head, *rest = pieces(self.equation.strip(), ";")
            named = head.strip().lower()
            object.__setattr__(
                self, "equation", "".join([named if named in NAMED else head, *rest])
            )
            if self.head not in NAMED:
                self.expression  # noqa: B018  Raises for a syntax error.
            self.parameter_terms  # noqa: B018
        elif not callable(self.equation):
            raise InputError(f"An equation must be text or a function, not {self.equation!r}.")
        object.__setattr__(self, "start", _starts(self.start))
        object.__setattr__(self, "bounds", _pairs(self.bounds, "bounds", _bound))
        object.__setattr__(self, "priors", _pairs(self.priors, "priors", _prior))

    @property
    def head(self) -> str:
        """The text before any terms of its parameters. A function has none."""
        return pieces(self.equation, ";")[0] if isinstance(self.equation, str) else ""

    @property
    def parameter_terms(self) -> tuple[ParameterTerms, ...]:
        rest = pieces(self.equation, ";")[1:] if isinstance(self.equation, str) else []
        return parameter_terms(each[1:] for each in rest)

    @property
    def random_terms(self) -> tuple[RandomTerm, ...]:
        return tuple(term for each in self.parameter_terms for term in each.random_terms)

    def with_random_terms(self, terms: Sequence[RandomTerm]) -> "Equation | None":
        """Each term names its parameter, or the logarithm of that."""
        if not self.head or not all(each.parameter for each in terms):
            return None
        found = {each.scaled_name: each for each in self.parameter_terms}
        for each in terms:
            name = each.parameter.removeprefix("log(").removesuffix(")")
            found.setdefault(
                each.parameter, ParameterTerms(name, name != each.parameter, Terms("~ 1"))
            )
        statements = [
            replace(
                each,
                terms=each.terms.with_random_terms([own for own in terms if own.parameter == name]),
            )
            for name, each in found.items()
        ]
        return replace(self, equation="; ".join([self.head, *map(str, statements)]))

    @property
    def left(self) -> LeftSide:
        return split(self.head, "=~")[0]

    @property
    def order(self) -> tuple[str, ...]:
        """The parameters in the order that a list of starts follows, if not that of the text."""
        return ()

    @property
    def text(self) -> str:
        """The right side, with any dates as numbers."""
        return with_dates_as_days(self.head[split(self.head, "=~")[1] :]).strip()

    @property
    def expression(self) -> Expression:
        return parse(with_dates_as_days(self.head), split(self.head, "=~")[1])

    def arguments_in_full(self) -> dict[str, Any]:
        """Plain values from which an equation that is written out can be made again."""
        start = self.start
        if self.order and isinstance(start, Sequence):
            start = dict(zip(self.order, start, strict=False))
        return {
            "equation": self.equation,
            "start": start,
            "bounds": self.bounds,
            "priors": self.priors,
        }

    def written_for(self, columns: Sequence[str]) -> "Equation":
        if callable(self.equation):
            text, order = traced(self.equation, columns)
            return _Written(
                text,
                start=self.start,
                bounds=self.bounds,
                priors=self.priors,
                arguments=tuple(order),
            )
        if self.head not in NAMED:
            return self
        taken = {
            *self._columns_of_terms(columns).inputs,
            *(name for each in self.random_terms for name in each.columns),
        }
        if len(left := [each for each in columns if each not in taken]) != 1:
            return self
        curve, (column,) = NAMED[self.head], left
        names = {
            each.text: each.text + "_" * (each.text == column) for each in parse(curve.text).names
        }
        return _Written(
            _renamed(curve.text, names | {"x": quoted(column)}) + self.equation[len(self.head) :],
            start=self.start,
            bounds={names[each]: _POSITIVE for each in curve.positive} | dict(self.bounds or {}),
            priors=self.priors,
            name=self.equation,
        )

    def columns(self, offered: Sequence[str]) -> Columns | None:
        if self.head in NAMED:
            return None
        names = self.expression.names
        for each in names:
            if each.by and each.by not in offered:
                raise InputError(f"In {each}: {unknown('column', each.by, offered)}")
            if each.by and each.text in offered:
                raise InputError(f"In {each}, {each.text} must be a parameter, and it is a column.")
        categories = tuple(dict.fromkeys(each.by for each in names if each.by))
        inputs = tuple(each.text for each in names if each.text in offered)
        if not inputs + categories:
            raise InputError(
                f"The equation uses none of the columns, which are {listed(offered or ['none'])}. "
                f"Write an input as its column is named, in the same case: "
                f"{listed(map(str, names)) if names else 'nothing'} would all be taken for parameters."
            )
        if both := [each for each in inputs if each in categories]:
            raise InputError(f"The equation uses {both[0]} both as a number and as a category.")
        parameters = [each.text for each in names if each.text not in offered]
        for own in self.parameter_terms:
            if own.name not in parameters:
                what = f"{own.name} is a column, so it can have no terms. " * (own.name in offered)
                raise InputError(f"{what}{unknown('parameter', own.name, parameters)}")
        return Columns(inputs + categories, categories) | self._columns_of_terms(offered)

    def _columns_of_terms(self, offered: Sequence[str]) -> Columns:
        return reduce(
            or_, (each.terms.columns(offered) for each in self.parameter_terms), Columns(())
        )

    def __str__(self) -> str:
        if callable(self.equation):
            return getattr(self.equation, "__name__", "function")
        return self.equation

    def __repr__(self) -> str:
        stated = {"start": self.start, "bounds": self.bounds, "priors": self.priors}
        options = "".join(f", {name}={value!r}" for name, value in stated.items() if value)
        shown = str(self) if callable(self.equation) else repr(str(self))
        return f"bc.Equation({shown}{options})".replace("-inf", "None").replace(" inf)", " None)")


@dataclass(frozen=True, repr=False, kw_only=True)
class _Written(Equation):
    """The text of a curve that has a `name`, or of a function with these `arguments`."""

    name: str = ""
    arguments: tuple[str, ...] = ()

    @property
    def order(self) -> tuple[str, ...]:
        return self.arguments

    def __str__(self) -> str:
        return self.name or super().__str__()


def _renamed(text: str, names: Mapping[str, str]) -> str:
    return re.sub(r"\w+", lambda found: names.get(found[0], found[0]), text)


def _starts(given: Any) -> dict[str, float] | tuple[float, ...] | None:
    if given is None:
        return None
    if hasattr(given, "items"):
        return {str(name): _finite(each, f"The start of {name}") for name, each in given.items()}
    if np.ndim(given) != 1:
        raise InputError(f"start must give values by name, as in {{'k': 0.5}}, not {given!r}.")
    return tuple(_finite(each, "Each start") for each in given)


def _pairs(
    given: Any, option: str, check: Callable[[str, Any, Any], tuple[float, float]]
) -> dict[str, tuple[float, float]] | None:
    if given is None:
        return None
    pairs = given.values() if isinstance(given, Mapping) else [None]
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in pairs):
        raise InputError(
            f"{option} must give a pair of numbers by name, as in {{'k': (0, 1)}}, not {given!r}."
        )
    return {str(name): check(str(name), *pair) for name, pair in given.items()}


def _bound(name: str, lower: Any, upper: Any) -> tuple[float, float]:
    lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
    if not (isinstance(lower, Real) and isinstance(upper, Real) and lower < upper):
        raise InputError(
            f"The bounds of {name} must be two numbers, the lower first, not {lower!r} and {upper!r}. "
            "To fix a parameter, write its value into the equation."
        )
    return float(lower), float(upper)


def _prior(name: str, mean: Any, sd: Any) -> tuple[float, float]:
    if _finite(sd, f"The prior sd of {name}") <= 0:
        raise InputError(f"The prior sd of {name} must be above zero, not {sd!r}.")
    return _finite(mean, f"The prior mean of {name}"), float(sd)


def _finite(value: Any, subject: str) -> float:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise InputError(f"{subject} must be a finite number, not {value!r}.")
    return float(value)
