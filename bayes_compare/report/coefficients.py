"""The table of every method's coefficients or parameters."""

import numpy as np
import pandas as pd

from ..comparison.record import Record
from ..data.text import listed, percent, rounded_by, with_error
from ..fits.fitted import has_equation
from ..fits.predictor import fitted_scale
from ..fits.transformed import predictor_of
from .blocks import Table

_MOST_TERMS = 40
_ENDS = ["estimate", "sd", "lower", "upper"]
_NO_NUMBER = "cannot be estimated"


def coefficient_block(record: Record) -> Table | None:
    """A column for each method."""
    fits = {name: fit for name, fit in record.fits.items() if predictor_of(fit).terms()[0]}
    if not fits:
        return None
    level = record.settings.level
    whole = {name: fit.coefficients(level) for name, fit in fits.items()}
    tables = {name: each.head(_MOST_TERMS) for name, each in whole.items()}
    if has_equation(next(iter(fits.values()))):
        return _parameter_block(record, tables)
    source = next(iter(fits))
    first, count = tables[source], len(whole[source])
    header = ["term", *tables]
    columns = [list(first.index), *map(_fitted, tables.values())]
    for row in np.flatnonzero(~first.estimable):
        columns[1][row] = _NO_NUMBER
    caption = f"Estimate ± one sd for each term of {fits[source].model}, in the table's own units."
    if scale := fitted_scale(fits[source]):
        caption += f" They are effects on {scale}."
    if references := _references(record, first.index):
        caption += f" A level's coefficient is measured against {listed(references)}."
    if any(each.shrunk.any() for each in tables.values()):
        caption += (
            " They are by least squares, with the rows weighted by each method's noise. The predictions "
            "use coefficients that are pulled towards zero, which suits predicting and not quoting."
        )
    if not first.estimable.all():
        caption += (
            f" A term {_NO_NUMBER} if it is constant in these rows, if other terms add up to it, "
            "or if the terms are too many for the rows. "
            "Drop an input that repeats others with --ignore, or choose a smaller --model."
        )
    if count > _MOST_TERMS:
        caption += f" These are the first {_MOST_TERMS} of {count}; Fit.coefficients() has all."
    return Table(header, [list(row) for row in zip(*columns, strict=True)], caption)


def _references(record: Record, terms: pd.Index) -> list[str]:
    """The level of each category that has no term of its own, where the other levels have."""
    factors = {factor for term in terms for factor in (term, *term.split(":"))}
    return [
        f"{each.name}={level}"
        for each in record.data.schema.columns
        for level in each.levels
        if f"{each.name}={level}" not in factors
        and any(name in factors for name in (f"{each.name}={other}" for other in each.levels))
    ]


def _parameter_block(record: Record, tables: dict[str, pd.DataFrame]) -> Table:
    """A row for each parameter and method, since an interval need not be symmetric."""
    rows: list[list[str]] = []
    flagged = set()
    for name in next(iter(tables.values())).index:
        own = pd.DataFrame(
            {method: each.loc[name, _ENDS].astype(float) for method, each in tables.items()}
        ).T
        # One parameter has the same digits for every method.
        error = min((own.upper - own.lower).min() / 4, own.sd.min())
        for method, each in own.iterrows():
            if not record.fits[str(method)].trusted:
                flagged.add((len(rows), 1))
            rows.append([name, str(method), *(rounded_by(value, error) for value in each)])
    fit, level = next(iter(record.fits.values())), percent(record.settings.level)
    caption = (
        f"The parameters of {fit.model}, with their {level} intervals, in the table's own units."
    )
    caption += " A marked method is not to be trusted here." * bool(flagged)
    if (count := len(predictor_of(fit).terms()[0])) > _MOST_TERMS:
        caption += f" These are the first {_MOST_TERMS} of {count}; summary.json has all."
    return Table(["parameter", "method", *_ENDS], rows, caption, frozenset(flagged), headings=2)


def _fitted(table: pd.DataFrame) -> list[str]:
    return list(map(with_error, table.estimate, table.sd))
