"""The plain figures that studies share."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from ..data.text import shortened
from ..fits.plotting import dashes
from ..report.blocks import Image
from ..report.drawing import INK, colours, image, log_y, new_axes


def lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    by: str | None = None,
    *,
    title: str = "",
    log: str = "",
    marker: str = "",
) -> Axes:
    """A line for each value of `by`, with bars if there is a column of standard errors."""
    axes = new_axes(x, y, title)
    groups = dict(iter(table.groupby(by, sort=False))) if by else {"": table}
    palette = colours(map(str, groups))
    markers = cycle("osD^vP" if marker == "o" else [marker])
    for index, (name, rows) in enumerate(groups.items()):
        style: dict[str, Any] = {
            "color": palette[str(name)],
            "ls": "" if marker == "." else dashes(index),
            "marker": next(markers),
        }
        axes.errorbar(
            rows[x],
            rows[y],
            rows.get(f"{y}_se"),
            label=shortened(str(name), 30),
            ms=4,
            lw=1.4,
            elinewidth=0.8,
            **style,
        )
    if "x" in log:
        axes.set_xscale("log")
        if table[x].nunique() < 10:
            axes.set_xticks(table[x].unique(), [f"{each:g}" for each in table[x].unique()])
            axes.xaxis.set_minor_locator(NullLocator())
    if "y" in log:
        log_y(axes)
    return axes


def finished(axes: Axes, guides: Mapping[str, float] | None = None, **settings: Any) -> Image:
    """With a dotted horizontal line for each guide, a legend, and any settings of the axes."""
    for label, height in (guides or {}).items():
        axes.axhline(height, color=INK, lw=0.9, ls=":", label=label or None)
    axes.set(**settings)
    if any(axes.get_legend_handles_labels()[1]):
        axes.legend(frameon=True, edgecolor="none", framealpha=0.75)
    return image(
        axes, f"{axes.get_ylabel()} against {axes.get_xlabel()}. {axes.get_title('left')}".strip()
    )
