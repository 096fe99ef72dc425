"""Code a formula's terms as the columns of a design, for a table's columns and levels."""

from dataclasses import replace
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np

from ..arrays import blocks
from ..data.dataset import Dataset
from ..data.limits import MAX_CELLS, MAX_WEIGHTS
from ..data.schema import Column
from ..data.table import matching
from ..errors import InputError, unknown
from ..models.curves.terms import TermsCurve
from ..models.formulas.factors import Factor
from ..models.formulas.syntax import parse
from ..models.formulas.terms import Term, Terms
from ..models.rank import NullSpace

# One factor of a column of the design, as `TermsCurve` has it, and its label.
Coded = tuple[list[Any], str]


def terms_curve(terms: Terms, data: Dataset) -> TermsCurve:
    """Without the columns that earlier ones add up to."""
    schema = data.schema
    columns = {each.name: each for each in schema.columns}
    terms.columns(list(columns))
    coded = _coded(terms.expanded(list(columns)), columns, len(data))
    curve = TermsCurve(
        list(columns),
        [[int(each.start), int(each.stop)] for each in schema.places],
        [[factor for factor, _ in each] for each in coded],
        [":".join(label for _, label in each) or "intercept" for each in coded],
        np.zeros(len(coded)),
        np.ones(len(coded)),
        data.scaling.input_shift,
        data.scaling.input_scale,
    )
    curve = _standardised(curve, data)
    return replace(curve, aliased=NullSpace.of(curve, data.x).aliased())


def _coded(
    terms: tuple[Term, ...], columns: dict[str, Column], rows: int
) -> list[tuple[Coded, ...]]:
    """As in R, a category has a column for each level but its reference if the term without it is in
    the model, and otherwise one for every level (Chambers and Hastie 1992, section 2.4.1)."""
    factors = [each for term in terms for each in term]
    references = {each.text: each.reference for each in factors if each.reference is not None}
    spanned, choices = set[frozenset[str]](), []
    for term, names in ((each, frozenset(factor.text for factor in each)) for each in terms):
        reduced = {each.text: names - {each.text} in spanned for each in term}
        coded = [
            _levels(each, columns, references.get(each.text), reduced[each.text]) for each in term
        ]
        whole = {
            each.text
            for each, own in zip(term, coded, strict=True)
            if own[0][0][1:] and not reduced[each.text]
        }
        # The columns for every level add up to the term without that category. If that is in the
        # model already, the first cell is the reference.
        choices.append((coded, int(bool(whole) and names - whole in spanned)))
        spanned |= {names, names - whole, *(names - {each} for each in whole)}
    if len({frozenset(factor.text for factor in each) for each in terms}) < len(terms):
        raise InputError("The terms use one column both as it is and inside C(). Write it one way.")
    count = sum(prod(map(len, each)) for each, _ in choices)
    if count > MAX_WEIGHTS or count * rows > MAX_CELLS:
        raise InputError(
            f"The terms have {count:,} coefficients for {rows:,} rows. The limits are {MAX_WEIGHTS:,} "
            f"coefficients and a product of {MAX_CELLS:,}. Use fewer interactions."
        )
    return [
        column[::-1]
        for each, skipped in choices
        for column in islice(product(*reversed(each)), skipped, None)
    ]


def _levels(
    factor: Factor, columns: dict[str, Column], reference: str | None, contrasts: bool
) -> list[Coded]:
    column = columns.get(factor.column or "")
    if column is None or not column.levels:
        for name in parse(factor.text).names:
            if columns[name.text].levels:
                raise InputError(
                    f"{name} holds categories, so it cannot be used in {factor.label}."
                )
        return [([factor.text], factor.label)]
    baseline = column.levels[0] if reference is None else matching(reference, column.levels)
    if baseline is None:
        raise unknown(f"level of {column.name} called", str(reference), column.levels)
    return [
        ([column.name, n], f"{column.name}={level}")
        for n, level in enumerate(column.levels)
        if not (contrasts and level == baseline)
    ]


def _standardised(curve: TermsCurve, data: Dataset) -> TermsCurve:
    """With columns of unit size, about their means if there is an intercept."""
    first, sums, squares = curve.design(data.x[:1])[0], 0.0, 0.0
    origin = first * (curve.intercept is not None)
    for at in blocks(len(data), curve.size):
        design = curve.design(data.x[at])
        if (bad := np.isnan(design)).any():
            column = int(np.argmax(bad.any(axis=0)))
            raise InputError(
                f"The term {curve.labels[column]} is not finite in "
                f"{data.describe(at.start + np.flatnonzero(bad[:, column]))}. Leave out such rows, or "
                "change the term, as from log(x) to log(x + 1)."
            )
        sums = sums + (design - origin).sum(axis=0)
        squares = squares + ((design - origin) ** 2).sum(axis=0)
    offset = np.asarray(sums) / len(data) * (curve.intercept is not None)
    sd, mean = np.sqrt(np.maximum(squares / len(data) - offset**2, 0)), origin + offset
    if curve.intercept is not None:
        mean[0] = 0.0
    return replace(curve, mean=mean, sd=np.where(sd > 0, sd, 1.0))
