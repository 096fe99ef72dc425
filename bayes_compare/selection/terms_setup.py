"""Code a formula's terms as the columns of a design, for a table's columns and levels."""

import re
from collections.abc import Iterator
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
from ..models.curves.base import Curve
from ..models.curves.offset import WithOffset
from ..models.curves.smooth import Smooth, WithSmooths
from ..models.curves.terms import TermsCurve
from ..models.formulas.addends import SmoothTerm
from ..models.formulas.factors import Factor
from ..models.formulas.syntax import parse
from ..models.formulas.terms import Term, Terms
from ..models.rank import NullSpace

# One factor of a column of the design, as `TermsCurve` has it, and its label.
Coded = tuple[list[Any], str]
_FEWEST_VALUES = 3
# The smooths of more levels than this share one precision.
_MOST_PRECISIONS = 6


def terms_curve(terms: Terms, data: Dataset) -> TermsCurve:
    """Without the columns that earlier ones add up to."""
    schema = data.schema
    columns = {each.name: each for each in schema.columns}
    terms.columns(list(columns))
    for by in (columns[each.by] for each in terms.addends.smooths if each.by):
        if len(by.levels) * _FEWEST_VALUES > len(data):
            raise InputError(
                f"by={by.name} gives a smooth to each of its {len(by.levels):,} values, which have "
                "too few rows for that. It takes a category."
            )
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


def stated_curve(terms: Terms, design: TermsCurve, data: Dataset) -> Curve:
    """The design's curve, with the formula's smooths and offsets."""
    curve: Curve = design
    if terms.has_smooths:
        curve = WithSmooths(
            design, [each for own in terms.addends.smooths for each in _smooths(own, design, data)]
        )
    if not terms.has_offsets:
        return curve
    offsets = _reader(
        design,
        [[[each.text]] for each in terms.addends.offsets],
        [each.label for each in terms.addends.offsets],
        data,
    )
    values = offsets.design(data.x)
    for row, column in np.argwhere(np.isnan(values))[:1]:
        raise InputError(
            f"The offset {offsets.labels[column]} is not finite in "
            f"{data.describe(np.array([row]))}. An exposure must be above zero: leave out rows that "
            "have none."
        )
    scale = data.scaling.target_scale
    flat = np.arange(design.size)
    best = curve.first_guess(data.x, data.y - values.sum(axis=1) / scale, flat)
    return WithOffset(curve, replace(offsets, sd=offsets.sd * scale), best)


def _reader(
    design: TermsCurve, products: list[list[list[Any]]], labels: list[str], data: Dataset
) -> TermsCurve:
    """One whose columns are these, in the user's units."""
    columns = {each.name: each for each in data.schema.columns}
    for factors, label in zip(products, labels, strict=True):
        for name in (name for text, *level in factors if not level for name in parse(text).names):
            if columns[name.text].levels:
                raise InputError(f"{name} holds categories, so it cannot be used in {label}.")
    ones = np.ones(len(labels))
    return replace(design, products=products, labels=labels, mean=0 * ones, sd=ones, aliased=())


def _smooths(term: SmoothTerm, design: TermsCurve, data: Dataset) -> Iterator[Smooth]:
    """One, or one for each level of its `by`. It has a slope of its own unless the design has that."""
    label, by = (
        f"s({term.factor.label})",
        next((each for each in data.schema.columns if each.name == term.by), None),
    )
    if design.intercept is None and not by:
        raise InputError(
            f"{label} is measured from its own mean, so the terms must keep their intercept."
        )
    straight = [each for each in design.products if [term.factor.text] in each]
    sloped = not any(
        len(each) == 1 + bool(by) and (not by or by.name in [own[0] for own in each])
        for each in straight
    )
    levels = list(enumerate(by.levels)) if by else [(0, "")]
    for n, level in levels:
        reader = _reader(
            design, [[[term.factor.text]], [[by.name, n]] if by else []], [label, level], data
        )
        values = reader.design(data.x)[:, 0]
        if len(bad := np.flatnonzero(np.isnan(values))):
            raise InputError(
                f"The input of {label} is not finite in {data.describe(bad)}. Leave out such rows."
            )
        if not term.period and len(np.unique(values)) < _FEWEST_VALUES:
            raise InputError(
                f"{label} needs at least {_FEWEST_VALUES} different values. Write a plain term in its place."
            )
        words = ["smooth", term.factor.label, *([f"cycle {term.period:g}"] if term.period else [])]
        words += [level] if 1 < len(levels) <= _MOST_PRECISIONS else []
        name = re.sub(r"\W+", "_", " ".join(words))
        yield Smooth.place(reader, name, term.period, sloped, data.x)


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
