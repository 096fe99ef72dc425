"""The sections on parameters and coefficients: a table and, for a formula, each method's draws."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import xarray as xr

from ..checks.parameters import SKEWED
from ..data.text import percent
from ..findings import with_code
from ..fits.fitted import has_equation, is_stated
from . import arviz_figures as az
from .blocks import Block, Figure, Text
from .coefficients import coefficient_block
from .view import View

_MOST_FORESTS, _MOST_PAIRS = 12, 6
# A weaker rank correlation is not worth a plot.
_CORRELATED = 0.3


def parameters(view: View) -> Iterator[Block]:
    """For an equation, whose parameters are what the reader came for."""
    if view.analysis.lead and has_equation(view.analysis.lead):
        yield from _blocks(view)


def coefficients(view: View) -> Iterator[Block]:
    if view.analysis.lead and not has_equation(view.analysis.lead):
        yield from _blocks(view)


def _blocks(view: View) -> Iterator[Block]:
    if not (table := coefficient_block(view.record)):
        return
    yield table
    lead = view.analysis.lead
    if lead is None or not is_stated(lead):
        return
    if skewed := with_code(view.record.checks, SKEWED):
        yield Text(skewed.message, warning=True)
    trees = view.landmarks.trees
    draws = {name: tree["posterior"].dataset["coefficient"] for name, tree in trees.items()}
    own = draws[lead.method].dropna("term")
    if not (names := list(own.term.values)):
        return
    yield Figure(
        [
            az.forest(
                az.named({m: d.sel(term=name, drop=True) for m, d in draws.items()}),
                view.level,
                view.colours,
                name,
                "",
            )
            for name in names[:_MOST_FORESTS]
        ],
        f"Each method's median, with a thick central interval and a thin {percent(view.level)} one. An "
        "interval that is longer on one side shows a skew that a symmetric error bar hides."
        + f" These are the first {_MOST_FORESTS} of {len(names)}."
        * (len(names) > _MOST_FORESTS),
    )
    if pairs := _most_correlated(own.isel(term=slice(50))):
        yield Figure(
            [
                az.pair({m: d.sel(term=list(each)) for m, d in draws.items()}, view.colours)
                for each in pairs
            ],
            "Each method's draws of two parameters together, the most correlated first. In a narrow "
            "cloud a change in one is made up for by the other, so their error bars cannot be combined "
            "as if they were independent: derive does it properly. A Gaussian gives an ellipse, and "
            "cannot follow a cloud that bends.",
        )


def _most_correlated(draws: xr.DataArray) -> list[tuple[str, str]]:
    names = list(draws.term.values)
    sizes = np.abs(draws.stack(sample=("chain", "draw")).T.to_pandas().corr("spearman").to_numpy())
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -sizes[pair])
    shown = pairs[:1] + [each for each in pairs[1:_MOST_PAIRS] if sizes[each] > _CORRELATED]
    return [(names[first], names[second]) for first, second in shown]
