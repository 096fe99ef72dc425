"""The section on the sds and correlations of groups, of a series and of overdispersed counts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..comparison.record import Record
from ..data.text import number, percent, rounded_by
from ..fits.predictor import on_log_scale
from ..fits.variance_components import has_components
from .blocks import Block, Table
from .view import View

_MEANINGS = {
    "group sd": "A group sd is how far the groups' own intercepts or slopes spread; the intercept is "
    "where the inputs are zero.",
    "serial correlation": "The serial correlation is that of the noise over the median gap in time.",
    "white share": "The white share of the noise variance is not correlated at all.",
    "size": "Counts with the mean μ have the variance μ + μ² / size.",
}


def components(view: View) -> Iterator[Block]:
    yield from filter(None, [component_block(view.record)])


def component_block(record: Record) -> Table | None:
    """The report and the terminal both show it."""
    fits, level = record.fits, record.settings.level
    tables = {
        name: fit.variance_components(level) for name, fit in fits.items() if has_components(fit)
    }
    if not tables:
        return None
    names = list(next(iter(tables.values())).index)
    caption = [f"Each method's median, and its {percent(level)} interval."]
    caption += [
        text for start, text in _MEANINGS.items() if any(n.startswith(start) for n in names)
    ]
    if on_log_scale(next(iter(fits.values()))) and names != ["size"]:
        caption.append(f"The sds are of the natural logarithm of {record.data.schema.target}.")
    rows = [[name, *(_cell(each.loc[name]) for each in tables.values())] for name in names]
    return Table(["component", *tables], rows, " ".join(caption))


def _cell(row: pd.Series) -> str:
    if np.isnan(row.lower):
        return number(row.estimate)
    middle, lower, upper = (
        rounded_by(each, min(row.upper - row.lower, 4 * abs(row.upper)) / 2) for each in row
    )
    return f"{middle} ({lower} to {upper})"
