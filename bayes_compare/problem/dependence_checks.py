"""Notice, unasked, that the rows are not independent.

The residuals are tested along each order and within each grouping that the table offers. A flexible curve
can swallow the dependence and leave clean residuals, so there the evidence weighs that explanation too.
"""

import shlex
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.labels import TESTED_ROWS
from ..data.structure import ROW_ORDER, SAME_INPUTS
from ..data.text import number
from ..models.model import Model
from .combinations import BY_PERIOD
from .objection import Objection
from .residual_tests import Outcome, Residuals
from .suspects import Suspect, groupings, orders
from .swallowed import is_clear, swallowed, weighed

# The chance of a false alarm that all the orders share, and all the groupings.
_SERIAL_ALARMS, _GROUP_ALARMS = 0.015, 0.01
# Error bars that are too narrow by a lesser factor still cover 91%.
_MATTERS = 1.15
# The tests take as many rows as make this product with the curve's weights.
_CELLS = 60_000


@dataclass(frozen=True, eq=False)
class Suspicion:
    """in_curve: the residuals do not show it, because the curve has taken it in.
    beats_curve: it explains a lack of fit better than a curve of another shape does.
    """

    suspect: Suspect
    serial: bool
    outcome: Outcome
    in_curve: bool = False
    beats_curve: bool = False

    @property
    def like_wrong_curve(self) -> bool:
        """Whether a curve of the wrong shape would leave the same pattern."""
        return self.suspect.column is not None or self.suspect.name == SAME_INPUTS


def tested_rows(data: Dataset, weights: int) -> Array:
    """The table's first rows, which keeps neighbours together."""
    most = max(_CELLS // weights, 4 * weights, 500)
    return np.argsort(data.rows, kind="stable")[: min(most, int(np.sum(data.rows < TESTED_ROWS)))]


def suspicion(
    model: Model,
    data: Dataset,
    values: Array,
    design: Array,
    sds: Array,
    flexibility: float,
    misfit: bool,
) -> Suspicion | None:
    """For rows in the table's order, with their residuals and the Jacobian in units of their noise sds.

    flexibility: the effective parameters of a curve that the data shaped, or zero for a named one.
    misfit: whether the curve was found not to fit.
    """
    if len(data) < 10 or not np.abs(values * sds).max() > 1e-9 * data.y.std():
        return None
    if _copies(data):
        return None
    residuals, structure = Residuals(values, design), data.structure
    if residuals.spare < 6 or not residuals.total > 1e-18 * (values @ values):
        return None
    series, groups = [] if structure and structure.time else orders(data), groupings(data)
    found = [
        Suspicion(each, True, outcome)
        for each in series
        if (outcome := _along(residuals, each, data)).p_value < _SERIAL_ALARMS / len(series)
    ]
    found += [
        Suspicion(each, False, outcome)
        for each in groups
        if (outcome := residuals.clustered(each.values)).p_value < _GROUP_ALARMS / len(groups)
    ]
    best = max((each for each in found if each.outcome.factor > _MATTERS), key=_merit, default=None)
    if structure is not None:
        return best
    unnamed = best is None or best.suspect.name == ROW_ORDER
    if unnamed and (taken := swallowed(model, data, sds, flexibility, series, groups)):
        return Suspicion(*taken, in_curve=True)
    if best is None or not misfit:
        return best
    if best.serial and (data.censoring is not None or not (best.suspect.timed or unnamed)):
        return best
    weight = weighed(model, data, sds, best.suspect, best.serial)
    return replace(best, beats_curve=is_clear(best.suspect, weight))


def _copies(data: Dataset) -> bool:
    """Whether many rows repeat their inputs, and always the target too. That has its own warning."""
    if len(np.unique(data.y)) >= 0.9 * len(data):
        return False
    return len(np.unique(data.x, axis=0)) == len(data.distinct_rows()) < 0.9 * len(data)


def _merit(found: Suspicion) -> float:
    """Groups that lie together show in the rows' order too, and a column is the more useful to name."""
    return found.outcome.gain / (3 if found.suspect.name == ROW_ORDER else 1)


def _along(residuals: Residuals, suspect: Suspect, data: Dataset) -> Outcome:
    """Within each group, if the rows have them."""
    groups = np.zeros(len(data)) if data.groups is None else data.groups
    order = np.lexsort([suspect.values, groups])
    return residuals.serial(order, np.diff(groups[order]) == 0)


def objections(
    found: Suspicion | None, model: Model, data: Dataset, lack_of_fit: str
) -> tuple[tuple[Objection, ...], str]:
    """The objection, and the warning of a lack of fit. Where either could cause what the residuals
    show, one message says both."""
    if found is None:
        return (), lack_of_fit
    cure, outcome = _cure(found, model, data), found.outcome
    narrow = f"about {number(outcome.factor, 2)} times too narrow"
    if lack_of_fit and found.like_wrong_curve and not found.beats_curve:
        return (), (
            f"{lack_of_fit} The pattern would look the same if the curve were right and "
            f"{_rows(found)} shared their noise. The error bars would then be {narrow}: {cure}."
        )
    if found.in_curve:
        seen = (
            f"The curve follows what is more likely noise that {_rows(found)} share, with a correlation "
            f"of about {outcome.correlation:.2f}. An error bar for the trend beneath it is then {narrow}, "
            "and held-out rows flatter the fit."
        )
        other = " If those bends are real and would recur, the curve is right as it is."
    else:
        seen = (
            f"The rows are not independent: {_rows(found)} have residuals with a correlation of about "
            f"{outcome.correlation:.2f}. So the curve's error bars can be {narrow}, and held-out rows "
            "flatter the fit."
        )
        instead = (
            "a log scale or another input"
            if model.mean.nonparametric
            else '--model gp (model="gp")'
        )
        other = f" A curve of the wrong shape would look the same: for that, try {instead}."
        other *= found.like_wrong_curve or found.beats_curve
    headline = "Allow for rows that are not independent before using these error bars."
    detail = f"{seen} {cure[0].upper()}{cure[1:]}.{other}"
    return (Objection(headline, detail),), "" if found.beats_curve else lack_of_fit


def _rows(found: Suspicion) -> str:
    name = found.suspect.name
    if found.serial:
        return "neighbours in the table" if name == ROW_ORDER else f"neighbours in {name}"
    return "rows with the same inputs" if name == SAME_INPUTS else f"rows with the same {name}"


def _cure(found: Suspicion, model: Model, data: Dataset) -> str:
    name, keyword = found.suspect.name, "time" if found.serial else "group"
    option = f'--{keyword} {shlex.quote(name)} ({keyword}="{name}")'
    if found.serial and data.censoring is not None:
        return f"censored values cannot be fitted as a series, so {BY_PERIOD}"
    if not (model.likelihood.normal or model.likelihood.counts):
        option += " with --likelihood gaussian"
    elif model.multimodal:
        option += " with --model gp"
    if name == ROW_ORDER and data.groups is None:
        return (
            f"if the rows are a series, use {option} or name a column of times; if they come in batches, "
            "name a column for those with --group (group=)"
        )
    if not found.serial and data.structure and data.structure.group:
        return (
            f"only one grouping can be fitted, so use {option} if its groups contain those of "
            f"{data.structure.group}, and otherwise make it an input with --categories"
        )
    named = not found.serial and found.suspect.column is not None
    return (
        f"use {option}"
        + named * ", which takes it out of the inputs; leave it out of a formula too"
    )


def on_tested_rows(data: Dataset, rows: Array) -> Dataset:
    return (
        data if len(rows) == len(data) and (np.diff(rows) > 0).all() else data.scaled_subset(rows)
    )
