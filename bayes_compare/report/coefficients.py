"""The table of coefficients, which the report and the terminal both show."""

import numpy as np
import pandas as pd

from ..comparison.record import Record
from ..data.text import percent, rounded_by, with_error
from ..fits.averaging import is_stated
from ..fits.predictor import Predictor
from .blocks import Table

_MOST_TERMS = 40
_NO_NUMBER = "cannot be estimated"


def coefficient_block(record: Record) -> Table | None:
    """A column for each method. If any has shrunk a term, the unshrunk intervals come first."""
    fits = {name: fit for name, fit in record.fits.items() if Predictor(fit).terms()[0]}
    if not fits:
        return None
    level = record.settings.level
    whole = {name: fit.coefficients(level) for name, fit in fits.items()}
    tables = {name: each.head(_MOST_TERMS) for name, each in whole.items()}
    # The rows are weighted by one fit's noise, so that fit should be a sound one.
    source = min(fits, key=lambda name: (not fits[name].trusted, name.startswith("ml")))
    first, count = tables[source], len(whole[source])
    shrunk = any(each.shrunk.any() for each in tables.values())
    curve, stated = fits[source].parts[0].model.mean, is_stated(fits[source])
    noun = "term" if curve.linear else "parameter"
    header = [noun, *[f"unshrunk ({percent(level)} interval)"] * shrunk, *tables]
    columns = [
        list(first.index),
        *[_unshrunk(first)] * shrunk,
        *map(_with_interval if stated else _fitted, tables.values()),
    ]
    for row in np.flatnonzero(~first.estimable):
        columns[1][row] = _NO_NUMBER
    kind = f"The estimate and its {percent(level)} interval" if stated else "Estimate ± one sd"
    caption = f"{kind} for each {noun} of {fits[source].model}, in the table's own units."
    if record.data.log_target and curve.linear:
        caption += f" They are effects on the natural logarithm of {record.data.schema.target}."
    if shrunk:
        caption += (
            " The prior or the penalty has moved each marked estimate by over half its sd. That helps "
            "predictions, but the true value can lie well outside its error bar. For an input's "
            "effect, quote the unshrunk interval, which is by least squares, or run again with "
            "--prior flat (prior=Prior.flat())."
        )
    if curve.linear and not first.estimable.all():
        caption += (
            f" A term {_NO_NUMBER} if it is constant in these rows, or if other terms add up to it. "
            "Drop an input that repeats others with --ignore, or choose a smaller --model."
        )
    if count > _MOST_TERMS:
        caption += f" These are the first {_MOST_TERMS} of {count}; Fit.coefficients() has all."
    marked = frozenset(
        (int(row), place + 2)
        for place, each in enumerate(tables.values())
        for row in np.flatnonzero(each.shrunk)
    )
    return Table(header, [list(row) for row in zip(*columns, strict=True)], caption, marked)


def _fitted(table: pd.DataFrame) -> list[str]:
    return list(map(with_error, table.estimate, table.sd))


def _with_interval(table: pd.DataFrame) -> list[str]:
    def cell(estimate: float, lower: float, upper: float) -> str:
        # The shorter side sets the digits, unless the estimate is at a bound.
        error = max(min(estimate - lower, upper - estimate), (upper - lower) / 1000) / 2
        middle, low, high = (rounded_by(each, error) for each in (estimate, lower, upper))
        return f"{middle} ({low} to {high})" if np.isfinite(estimate) else "–"

    return [cell(*row) for row in table[["estimate", "lower", "upper"]].to_numpy()]


def _unshrunk(table: pd.DataFrame) -> list[str]:
    def cell(estimate: float, lower: float, upper: float, error: float) -> str:
        middle, low, high = (rounded_by(each, error) for each in (estimate, lower, upper))
        return f"{middle} ({low} to {high})" if np.isfinite(error) else f"{middle} (no spare rows)"

    names = [f"unshrunk_{each}" for each in ("estimate", "lower", "upper", "se")]
    return [cell(*row) for row in table[names].to_numpy()]
