"""The answer: each parameter or effect, with the interval of the method that is to be quoted for it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.schema import Column
from ..data.text import rounded_by
from ..fits.fit import Fit
from ..fits.predictor import fitted_scale
from ..models.formulas.addends import pieces
from .analysis import Analysis
from .performance import CURVE, CURVE_BEYOND, best_method
from .quoted import EFFECT, ENDS
from .verdict import discouraged, recommended

# A unit that a column's name ends in, as in dose_mg or "depth (cm)".
_UNIT = re.compile(r"[_ (\[](kg|mg|[uµ]g|ng|m[lL]|km|cm|mm|nm|ms|°C|°F|kPa|mM|[uµ]M|nM)[)\]]?$")


@dataclass(frozen=True)
class Quote:
    """words: the estimate and its interval. on_fitted_scale: whether those are of a logarithm or log odds."""

    quantity: str
    method: str
    words: str
    on_fitted_scale: bool = False


def default_method(analysis: Analysis) -> str | None:
    """The one to quote where no simulation has decided."""
    return recommended(analysis) or (analysis.lead.method if analysis.lead else None)


def sound_methods(analysis: Analysis) -> list[str]:
    """Those whose fit to all rows passed its own checks."""
    return [each.name for each in analysis.record.outcomes if each.fit and each.faultless]


def simulated_choices(analysis: Analysis) -> dict[str, str | None]:
    """By quantity, the method that the simulation of these rows favours, or None if none is shown to cover.
    One that a warning advises against, or that falls short inside the data on another quantity, may cover by
    luck, and is chosen only where the others fall short."""
    record, level = analysis.record, analysis.record.settings.level
    if (simulation := record.simulation) is None:
        return {}
    sound = set(sound_methods(analysis))
    doubted = discouraged(analysis) | {
        each.method
        for each in simulation.performances
        if each.quantity != CURVE_BEYOND and each.falls_short(level)
    }
    tiers, preferred = [sound - doubted, sound], default_method(analysis)
    return {
        quantity: best_method(found, tiers, level, preferred)
        for quantity, found in simulation.by_quantity.items()
    }


def quotes(analysis: Analysis) -> list[Quote]:
    """In the order of the parameters, and then of the inputs' relevance."""
    if (default := default_method(analysis)) is None:
        return []
    choices, found = simulated_choices(analysis), []
    names = list(analysis.intervals[default].index)
    for name in names:
        method = choices.get(name) or default
        table = analysis.intervals[method]
        if name in table.index:
            found.append(_quote(name, table.loc[name], analysis.record.fits[method], names))
    return found


def quoted_first(analysis: Analysis) -> dict[str, Fit]:
    """The fits, starting with the one whose band is to be quoted."""
    fits = analysis.best_first
    name = simulated_choices(analysis).get(CURVE) or default_method(analysis)
    return ({name: fits[name]} if name else {}) | fits


def answer_table(analysis: Analysis) -> pd.DataFrame:
    """What `Comparison.answer` returns."""
    found = quotes(analysis)
    rows = [
        [each.method, *analysis.intervals[each.method].loc[each.quantity], each.words]
        for each in found
    ]
    index = pd.Index([each.quantity for each in found], name="quantity")
    return pd.DataFrame(rows, index, ["method", *ENDS, "words"])


def _quote(name: str, row: pd.Series, fit: Fit, names: list[str]) -> Quote:
    if np.isnan(row.estimate):
        return Quote(name, fit.method, "cannot be estimated")
    if name.startswith(EFFECT) and (column := _column_of(name.removeprefix(EFFECT), fit)):
        return Quote(name, fit.method, _difference(row, _step(column), " on average"))
    if fit.parts[0].model.mean.equation:
        return Quote(name, fit.method, _plain(row))
    column = _column_of(name, fit)
    if column is None or not _stands_alone(column, names, fit):
        return Quote(name, fit.method, _plain(row), bool(fitted_scale(fit)))
    if fitted_scale(fit):
        return Quote(name, fit.method, _ratio(row, _step(column), fit))
    return Quote(name, fit.method, _difference(row, _step(column), ""))


@dataclass(frozen=True)
class _Step:
    """The change of an input that a number is for: one `unit`, or from the `reference` level to another."""

    unit: str = ""
    reference: str = ""

    def after(self, preposition: str) -> str:
        return f"{preposition} {self.reference}" if self.reference else f"for each {self.unit}"


def _column_of(name: str, fit: Fit) -> Column | None:
    return next((each for each in fit.data.schema.columns if name in each.names), None)


def _step(column: Column) -> _Step:
    if column.levels:
        first = column.levels[0]
        return _Step(reference=first if len(first) > 2 else f"{column.name} {first}")
    if column.kind == "date":
        return _Step("day")
    named = _UNIT.search(column.name)
    return _Step(column.unit or (named[1] if named else "unit"))


def _stands_alone(column: Column, names: list[str], fit: Fit) -> bool:
    """Whether a coefficient is an input's whole effect. It is not if the input is in another term too, or if
    every level has a coefficient."""
    others = (each for each in names if each not in (*column.names, "intercept"))
    separate = (each for each in others if not _column_of(each.removeprefix(EFFECT), fit))
    addends = (each.lstrip("+ ") for each in pieces(fit.model.partition("~")[2], "+"))
    without_coefficient = (each for each in addends if each.startswith(("offset(", "s(")))
    return not any(column.name in each for each in (*separate, *without_coefficient))


def _digits(row: pd.Series) -> float:
    """The error that sets how many digits are shown."""
    return float(np.fmin(row.sd, (row.upper - row.lower) / 4))


def _plain(row: pd.Series) -> str:
    estimate, lower, upper = (
        rounded_by(each, _digits(row)) for each in (row.estimate, row.lower, row.upper)
    )
    return f"{estimate}, from {lower} to {upper}"


def _difference(row: pd.Series, step: _Step, averaged: str) -> str:
    def size(value: float) -> str:
        return rounded_by(abs(value), _digits(row))

    head = f"{size(row.estimate)} {'less' if row.estimate < 0 else 'more'} {step.after('than')}{averaged}"
    if row.lower < 0 < row.upper:
        return f"{head}, from {size(row.lower)} less to {size(row.upper)} more"
    nearer, further = sorted([row.lower, row.upper], key=abs)
    return f"{head}, from {size(nearer)} to {size(further)}"


def _ratio(row: pd.Series, step: _Step, fit: Fit) -> str:
    ratios = np.exp(np.clip([row.estimate, row.lower, row.upper], -700, 700))
    error = min(ratios[0] * row.sd, ratios[1])
    estimate, lower, upper = (rounded_by(each, error) for each in ratios)
    odds = "odds " * (fit.parts[0].model.likelihood.link.name == "logit")
    return f"{odds}×{estimate} {step.after('against')}, from {lower} to {upper}"
