"""Give an equation's parameters their terms.

`log(k) ~ drug` puts exp(`log(k)` + b·[drug is B]) in the place of k, and so is one more equation. Its
solution starts from that of the equation without terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError, unknown
from ..models.curves.equation import EquationCurve, defined
from ..models.formulas import Equation
from ..models.formulas.parameter_terms import ParameterTerms
from ..models.formulas.syntax import Name, quoted
from .equation_setup import require_countable
from .terms_setup import terms_curve


@dataclass(frozen=True)
class _Parameter:
    """As in an `EquationCurve`."""

    label: str
    start: float = 0.0
    lower: float = -np.inf
    upper: float = np.inf
    centre: float = 0.0
    prior_sd: float = np.inf
    logged: bool = False

    def logarithm(self, label: str) -> "_Parameter":
        """A normal prior becomes the log-normal one with its mean and sd."""
        if not self.start > 0 or (np.isfinite(self.prior_sd) and self.centre <= 0):
            raise InputError(
                f"{self.label} is not above zero, so it has no logarithm. Give the terms to {self.label} "
                "itself, or change its sign in the equation."
            )
        lower, upper = np.log(self.lower) if self.lower > 0 else -np.inf, np.log(self.upper)
        found = _Parameter(label, np.log(self.start), lower, upper, logged=True)
        if np.isinf(self.prior_sd):
            return found
        variance = np.log1p((self.prior_sd / self.centre) ** 2)
        return replace(found, centre=np.log(self.centre) - variance / 2, prior_sd=np.sqrt(variance))


def with_terms(
    plain: EquationCurve, equation: Equation, data: Dataset
) -> tuple[EquationCurve, Array]:
    """The unsolved curve in which the parameters of a solved one have their terms, and its starts."""
    function, schema = plain.function, data.schema
    sources = dict(zip(function.expression.names, plain.sources, strict=True))
    sources |= {
        Name(each.name): [int(at.start), int(at.stop)]
        for each, at in zip(schema.columns, schema.places, strict=True)
    }
    sources |= {Name(_indicator(n)): [n, n + 1] for n in range(len(schema.names))}
    numbers: tuple[Any, ...] = (
        plain.labels,
        plain.best,
        plain.lower,
        plain.upper,
        plain.centre,
        plain.prior_sd,
    )
    parameters = {
        name: [_Parameter(*(each[n] for each in numbers)) for n in at]
        for name, at in function.places.items()
    }
    definitions = []
    for own in equation.parameter_terms:
        name = next(each for each in function.places if each.text == own.name)
        intercept = Name(own.scaled_name, name.by)
        if own.log:
            sources[intercept] = sources[name]
            parameters[intercept] = [
                each.logarithm(own.scaled_name + each.label[len(own.name) :])
                for each in parameters[name]
            ]
        addends = [quoted(intercept.text) + f"[{name.by}]" * bool(name.by)]
        for n, (label, product) in enumerate(_columns(own, data), start=1):
            coefficient = Name(f"{own.name}: term {n}")
            parameters[coefficient] = [_stated(f"{own.scaled_name}:{label}", equation)]
            addends.append(f"`{coefficient}`*{product}")
        definitions.append([own.name, f"{'exp' * own.log}({' + '.join(addends)})"])

    names = defined(plain.text, definitions).names
    found = [each for name in names for each in parameters.get(name, [])]
    labels = [each.label for each in found]
    require_countable(labels, len(data), equation)
    for given in (equation.start, equation.bounds, equation.priors):
        for label in given if isinstance(given, Mapping) else ():
            if ":" in label and label not in labels:
                raise unknown("coefficient", label, labels)
    fields = ("logged", "lower", "upper", "centre", "prior_sd")
    arrays: dict[str, Any] = {
        name: np.array([getattr(each, name) for each in found]) for name in fields
    }
    starts, ones = np.array([each.start for each in found]), np.ones(len(found))
    arrays |= {"unit": ones, "best": starts, "free": ones > 0, "estimable": ones > 0}
    own_sources = [sources.get(each, [0, 0]) for each in names]
    return replace(
        plain, definitions=definitions, sources=own_sources, labels=labels, **arrays
    ), starts


def _columns(own: ParameterTerms, data: Dataset) -> list[tuple[str, str]]:
    """The label and the expression of each column of the terms' design but the intercept."""
    design, places = terms_curve(own.terms, data), data.schema.places
    starts = {each.name: at for each, at in zip(data.schema.columns, places, strict=True)}

    def factor(text: str, level: int | None = None) -> str:
        if level is None:
            return f"({text})"
        later = [f"`{_indicator(n)}`" for n in range(starts[text].start, starts[text].stop)]
        return later[level - 1] if level else f"(1 - {' - '.join(later)})"

    pairs = list(zip(design.labels, design.products, strict=True))[1:]
    return [(label, "*".join(factor(*each) for each in factors)) for label, factors in pairs]


def _indicator(encoded: int) -> str:
    """The name by which an expression reads one encoded input."""
    return f"input: {encoded}"


def _stated(label: str, equation: Equation) -> _Parameter:
    """A coefficient, with any start, bounds and prior that the user gave it."""
    bounds: Any = equation.bounds or {}
    lower, upper = bounds.get(label, (-np.inf, np.inf))
    start = equation.start.get(label, 0.0) if isinstance(equation.start, Mapping) else 0.0
    return _Parameter(
        label,
        float(np.clip(start, lower, upper)),
        lower,
        upper,
        *(equation.priors or {}).get(label, (0.0, np.inf)),
    )
