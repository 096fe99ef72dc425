"""The section on the sds and correlations of groups, of a series and of overdispersed counts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..comparison.record import Record
from ..data.text import number, percent, rounded_by
from ..fits.fit import Fit
from ..fits.predictor import fitted_scale
from ..fits.variance_components import has_components
from .blocks import Block, Table
from .view import View

_MEANINGS = {
    " sd[": "A group sd is how far the groups' own values spread; an intercept is "
    "where the inputs are zero.",
    "serial correlation": "The serial correlation is that of the noise over the median gap in time.",
    "white share": "The white share of the noise variance is not correlated at all.",
    "size": "Counts with the mean μ have the variance μ + μ² / size.",
    "shape": "Values with the mean μ have the variance μ² / shape.",
    "extra sd": "The extra sd is the scatter beyond the rows' known errors.",
    "noise power": "The noise sd goes as this power of the mean, or for a proportion p, of p(1 − p).",
    "noise sd ratio": "A ratio is the factor by which one unit of its term multiplies the noise sd.",
}


_ENDS = ["estimate", "sd", "lower", "upper"]
# The report shows so many values of groups, and none for a table of more rows than this.
_MOST_GROUPS, _MOST_ROWS = 40, 20_000


def components(view: View) -> Iterator[Block]:
    yield from filter(None, [component_block(view.record)])
    lead = view.analysis.lead
    if lead and lead.parts[0].model.grouped and len(lead.data) <= _MOST_ROWS:
        yield _by_group(lead, view.level)


def _by_group(fit: Fit, level: float) -> Table:
    table = fit.by_group(level)
    rows = [
        [*map(str, keys), *(rounded_by(row[name], row.sd) for name in _ENDS)]
        for keys, row in table.head(_MOST_GROUPS).iterrows()
    ]
    caption = f"Each group's own values by {fit.method}, with {percent(level)} intervals."
    if not table.own.all():
        caption += " A value that the model has no coefficient for is the group's difference from the rest."
    if len(table) > _MOST_GROUPS:
        caption += f" These are the first {_MOST_GROUPS} of {len(table):,}; Fit.by_group() has all."
    return Table([*map(str, table.index.names), *_ENDS], rows, caption, headings=3)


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
    caption += [text for start, text in _MEANINGS.items() if any(start in n for n in names)]
    first = next(iter(fits.values()))
    dependence = first.parts[0].model.dependence
    if dependence and dependence.varies_parameters:
        caption.append("The sd of a parameter is in that parameter's units.")
    elif (scale := fitted_scale(first)) and any(" sd" in each for each in names):
        caption.append(f"The sds are of {scale}.")
    rows = [[name, *(_cell(each.loc[name]) for each in tables.values())] for name in names]
    return Table(["component", *tables], rows, " ".join(caption))


def _cell(row: pd.Series) -> str:
    if np.isnan(row.lower):
        return number(row.estimate)
    middle, lower, upper = (
        rounded_by(each, min(row.upper - row.lower, 4 * abs(row.upper)) / 2) for each in row
    )
    return f"{middle} ({lower} to {upper})"
