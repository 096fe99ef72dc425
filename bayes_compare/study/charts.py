"""The plain figures that studies share."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, NullFormatter, NullLocator

from ..data.text import number, shortened, shortened_apart
from ..fits.plotting import INK, dashes
from ..report.blocks import Image
from ..report.drawing import SIZE, colours, image, log_y, new_axes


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
        if pd.api.types.is_numeric_dtype(rows[x]):
            rows = rows.sort_values(x, kind="stable")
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


def dots(table: pd.DataFrame, score: str, label: str, title: str, guide: float) -> Image:
    """A row for each method, with bars of one standard error and a dotted line at the guide."""
    axes, palette = new_axes(label, "", title), colours(table.method)
    for height, (_, row) in enumerate(table.iterrows()):
        error = np.nan_to_num(row[f"{score}_se"])
        axes.errorbar(
            row[score], height, xerr=error, fmt="o", color=palette[row.method], ms=5, lw=1
        )
    axes.axvline(guide, color=INK, lw=0.9, ls=":")
    axes.set_yticks(range(len(table)), shortened_apart(list(table.method), 22))
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    axes.figure.set(size_inches=(SIZE[0], 1.2 + 0.25 * len(table)))
    return image(axes, f"Each method's {label}. {title}")


def finished(axes: Axes, guides: Mapping[str, float] | None = None, **settings: Any) -> Image:
    """With a dotted horizontal line for each guide, a legend, and any settings of the axes."""
    for label, height in (guides or {}).items():
        axes.axhline(height, color=INK, lw=0.9, ls=":", label=label or None)
    axes.set(**settings)
    for axis in (axes.xaxis, axes.yaxis):
        # The house style sets no mathematics, so the usual labels of a log scale would show their source.
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(lambda value, _: number(value, 1))
            axis.set_minor_formatter(NullFormatter())
    if any(axes.get_legend_handles_labels()[1]):
        axes.legend(frameon=True, edgecolor="none", framealpha=0.75)
    return image(
        axes, f"{axes.get_ylabel()} against {axes.get_xlabel()}. {axes.get_title('left')}".strip()
    )
