"""Bind an equation to a table's columns, and its starts, bounds and priors to its parameters."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..data.text import listed
from ..errors import InputError, unknown
from ..findings import Finding, caution
from ..models.curves.equation import EquationCurve
from ..models.formulas import NAMED, Equation
from ..models.formulas.syntax import Name

MAX_PARAMETERS = 200


def written_out(equation: Equation, schema: Schema) -> Equation:
    """As plain text in these columns."""
    names = [column.name for column in schema.columns]
    written = equation.written_for(names)
    categories = {column.name for column in schema.columns if column.levels}
    if written.head in NAMED or (
        written is not equation and categories & {each.text for each in written.expression.names}
    ):
        raise InputError(
            f"The model {equation} takes one numeric input, and the inputs are "
            f"{listed(column.description for column in schema.columns)}. Choose one with --inputs (in "
            "Python, pass only that column). Or write out the equation, in which a parameter can "
            "differ by a category, as in Vm*conc/(K[state] + conc)."
        )
    written.columns(names)
    return written


def unsolved_curve(equation: Equation, data: Dataset, link: str) -> tuple[EquationCurve, Array]:
    """The curve with its parameters still to be found and with no terms for them, and their starts, with NaN
    for none. `link` is as for an `EquationCurve`."""
    schema, scaling = data.schema, data.scaling
    columns = {
        each.name: (each, at) for each, at in zip(schema.columns, schema.places, strict=True)
    }
    sources: list[list[int]] = []
    labels: list[str] = []
    owners: list[str] = []
    for name in equation.expression.names:
        _require_usable(name, schema)
        column, at = columns.get(name.by or name.text, (None, slice(0, 0)))
        sources.append([int(at.start), int(at.stop)])
        if column is None or name.by:
            own = [f"{name.text}[{each}]" for each in column.levels] if column else [name.text]
            labels, owners = labels + own, owners + [name.text] * len(own)
    require_countable(labels, len(data), equation)

    def by_parameter(given: Mapping[str, Any] | None, default: Any) -> Array:
        known = dict.fromkeys([*labels, *owners])
        for name in given or {}:
            if name not in known and not (":" in name and equation.parameter_terms):
                what = f"{name} is a column, so it is an input. " * (name in columns)
                raise InputError(f"{what}{unknown('parameter', name, known)}")
        pairs = zip(labels, owners, strict=True)
        return np.array(
            [(given or {}).get(own, (given or {}).get(of, default)) for own, of in pairs]
        )

    starts = by_parameter(_named_starts(equation, list(dict.fromkeys(owners))), np.nan)
    lower, upper = by_parameter(equation.bounds, (-np.inf, np.inf)).T.copy()
    centre, prior_sd = by_parameter(equation.priors, (0.0, np.inf)).T.copy()
    for n in np.flatnonzero((starts < lower) | (starts > upper)):
        raise InputError(
            f"The start of {labels[n]}, {starts[n]:g}, is outside its bounds, {lower[n]:g} to {upper[n]:g}."
        )
    ones = np.ones(len(labels))
    curve = EquationCurve(
        equation.text,
        link,
        [],
        np.zeros(len(labels), bool),
        sources,
        labels,
        lower,
        upper,
        prior_sd,
        centre,
        unit=ones,
        best=ones,
        free=ones > 0,
        estimable=ones > 0,
        **vars(scaling),
    )
    return curve, starts


def about_lookalikes(curve: EquationCurve, schema: Schema) -> list[Finding]:
    """A mistyped column is taken for a parameter."""
    used, found = {column.name for column in schema.columns}, []
    for name in dict.fromkeys(each.text for each in curve.function.places):
        if column := next(
            (each for each in schema.given if _resembles(name, each, each in used)), None
        ):
            message = (
                f"{name} is fitted as a parameter, but it resembles the column {column}. If you meant "
                f"that column, correct it. The parameters are {listed(curve.labels)}."
            )
            found.append(caution("parameter-like-column", message))
    return found


def _resembles(name: str, column: str, used: bool) -> bool:
    """A name such as t0 or T, beside a column t that the equation uses too, is meant."""
    first, second = name.casefold(), column.casefold()
    if name == column or (
        used and (first.startswith(second) and (first != second or len(first) < 3))
    ):
        return False
    jumbled = len(first) > 2 and sorted(first) == sorted(second)
    return jumbled or SequenceMatcher(None, first, second).ratio() >= 0.75


def _require_usable(name: Name, schema: Schema) -> None:
    column = next((each for each in schema.columns if each.name == name.text), None)
    if name.text == schema.target and schema.target in schema.given:
        raise InputError(
            f"The target {name.text} cannot also be on the right side of the equation."
        )
    if column and column.levels:
        raise InputError(
            f"{name.text} holds categories, so it cannot be used as a number. Let a parameter differ "
            f"by it, as in b[{name.text}]."
        )
    if name.by and not next(each for each in schema.columns if each.name == name.by).levels:
        raise InputError(f"In {name}, {name.by} must be listed among the categories.")


def require_countable(labels: list[str], rows: int, equation: Equation) -> None:
    if not labels:
        raise InputError(f"The equation {equation} has no parameter: every name in it is a column.")
    if len(labels) > MAX_PARAMETERS:
        raise InputError(
            f"The equation has {len(labels):,} parameters, and the limit is {MAX_PARAMETERS}."
        )
    if len(set(labels)) < len(labels):
        raise InputError("Give a different name to each parameter that differs by a category.")
    if len(labels) >= rows:
        raise InputError(
            f"The equation has {len(labels)} parameters ({listed(labels)}) for the {rows} rows that it "
            "is fitted to, and an error bar needs more rows than parameters. Use a simpler equation, "
            "or if these rows are a fold, hold none out with --folds 0 (folds=0)."
        )


def _named_starts(equation: Equation, names: list[str]) -> Mapping[str, float] | None:
    start, order = equation.start, equation.order or names
    if start is None or isinstance(start, Mapping):
        return start
    if len(start) != len(order):
        raise InputError(f"There are {len(start)} starts for the parameters {listed(order)}.")
    return {name: value for name, value in zip(order, start, strict=True) if name in names}
