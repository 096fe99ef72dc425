"""Draw fits along one input, on any matplotlib axes."""

import textwrap
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from ..arrays import spaced
from ..data.table import matching
from ..data.text import number, percent, shortened
from ..errors import require_fraction, unknown
from .fitted import Fitted
from .relevance import relevance
from .slices import Slice

INK = "#333333"
MAX_POINTS = 600
WIDE = (6.4, 4.5)
_DASHES = ("-", (0, (5, 2)), (0, (6, 2, 1, 2)), (0, (1.5, 1.5)), (0, (3, 3)), (0, (8, 2)))


class ShownOnce(Figure):
    """As the value of a notebook's cell it shows there, and not again when the cell ends."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        plt.close(self)
        return {}


def dashes(index: int) -> Any:
    """Methods often agree, and lines that coincide show through each other's gaps."""
    return _DASHES[index % len(_DASHES)]


def plot(
    fits: Mapping[str, Fitted],
    colours: Mapping[str, str] | None,
    axes: Axes | None,
    input: str | None,
    level: float,
) -> Figure:
    """Along the named input, or the one that matters most to the first fit. Without `colours`, each
    fit that is drawn on the same axes takes the next colour."""
    require_fraction("level", level)
    lead = next(iter(fits.values()))
    lead.data.schema.require_inputs("plot it along")
    names = [each.name for each in lead.data.schema.columns]
    if input is not None and matching(str(input), names) is None:
        raise unknown("input", str(input), names)
    index = names.index(matching(str(input), names) or "") if input else relevance(lead).argmax()
    along = Slice.along(fits, int(index), level)
    own = axes is None
    if axes is None:
        axes = plt.figure(FigureClass=ShownOnce, figsize=WIDE, layout="constrained").subplots()
    colours = colours or dict.fromkeys(fits, f"C{len(axes.collections) // 2}")
    overview(axes, along, fits, colours, level)
    add_key(axes, beneath=own)
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def overview(
    axes: Axes, along: Slice, fits: Mapping[str, Fitted], colours: Mapping[str, str], level: float
) -> None:
    """The first fit's bands, every other one's curve and interval as lines, and the rows."""
    frame(axes, along, along.data.per_trial_name)
    for n, (name, fit) in enumerate(fits.items()):
        curve, style = along.curves[name], {"color": colours[name], "ls": dashes(n)}
        if n:
            for each, width in (("mean", 1.4), ("lower", 0.8), ("upper", 0.8)):
                axes.plot(along.grid, curve[each], lw=width, **style)
        else:
            draw_bands(axes, along, name, colours[name])
        axes.plot([], [], label=shortened(name, 26) + " (not trusted)" * (not fit.trusted), **style)
    for label, alpha in (("the curve", 0.55), ("a new measurement", 0.18)):
        colour = colours[next(iter(fits))]
        axes.fill([], [], color=colour, alpha=alpha, lw=0, label=f"{percent(level)} for {label}")
    draw_rows(axes, along)
    axes.set_ylim(limits(along))
    if axes.get_yscale() == "linear":
        axes.ticklabel_format(axis="y", scilimits=(-5, 9), useOffset=False)
    if along.held:
        title = textwrap.fill(f"Where {along.held}", 80, max_lines=3)
        axes.set_title(title, loc="left", fontsize="small", parse_math=False)


def add_key(axes: Axes, beneath: bool) -> None:
    """Beneath the axes it hides nothing, but that needs a figure of their own."""
    keys = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    style: dict[str, Any] = {"fontsize": "small", "frameon": False}
    if beneath:
        axes.figure.legend(keys.values(), keys, loc="outside lower center", ncols=3, **style)
    else:
        axes.legend(keys.values(), keys, loc="best", **style)


def frame(axes: Axes, along: Slice, ylabel: str) -> None:
    """Labels and ticks, with the stretches beyond the data shaded."""
    # A user's text may hold a dollar sign.
    axes.set_xlabel(shortened(along.name), parse_math=False)
    axes.set_ylabel(shortened(ylabel, 36), parse_math=False)
    if levels := along.column.levels:
        labels = [shortened(each, max(10, 48 // len(levels))) for each in levels]
        turn = 90 * (len(levels) > 5)
        axes.set_xticks(range(len(levels)), labels, rotation=turn, size=8.5, parse_math=False)
        axes.set_xlim(-0.5, len(levels) - 0.5)
        return
    grid, measured = along.grid, along.measured
    if along.decades and grid[0] > 0:
        axes.set_xscale("log")
    elif along.decades:
        least = 10 ** np.floor(np.log10(measured[measured > 0].min()))
        axes.set_xscale("symlog", linthresh=least, linscale=0.5)
    for ends in ((grid[0], measured.min()), (measured.max(), grid[-1])):
        axes.axvspan(*ends, color="#f0f0f0", lw=0, zorder=0)
    axes.set_xlim(grid[0], grid[-1])
    if along.decades:
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 1)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif along.column.kind == "date":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif np.abs(grid).max() > 1000 * np.ptp(grid):
        # matplotlib would put the digits that the ticks share into a corner.
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.15g}"))


def draw_bands(axes: Axes, along: Slice, method: str, colour: str) -> None:
    curve = along.curves[method]
    for kind, alpha in (("", 0.18), ("function_", 0.42)):
        ends = curve[f"{kind}lower"], curve[f"{kind}upper"]
        axes.fill_between(along.grid, *ends, color=colour, alpha=alpha, lw=0)
    axes.plot(along.grid, curve["mean"], color=colour, lw=1.8)


def draw_rows(axes: Axes, along: Slice) -> None:
    """With several inputs the rows do not lie on the slice, so only ticks mark them."""
    data = along.data
    shown = spaced(len(data), MAX_POINTS)
    values = along.measured[shown]
    if len(data.schema.columns) > 1:
        values = np.unique(values[spaced(len(values), 200)])
        rug = np.full(len(values), 0.02)
        axes.plot(values, rug, "|", color=INK, alpha=0.4, transform=axes.get_xaxis_transform())
        return
    sides = np.zeros(len(shown)) if data.censoring is None else data.censoring[shown]
    for side in np.unique(sides):
        at, marker = sides == side, "v.^"[int(side) + 1]
        axes.plot(values[at], data.per_trial[shown][at], marker, color=INK, ms=5, alpha=0.7, mew=0)


def limits(along: Slice) -> tuple[float, float]:
    """Shared by all methods. A band that explodes beyond the data runs off the panel."""
    target = along.data.per_trial
    low, high, span = target.min(), target.max(), np.ptp(target)
    lowest = min(curve["lower"].min() for curve in along.curves.values())
    highest = max(curve["upper"].max() for curve in along.curves.values())
    return (
        np.clip(lowest, low - 0.5 * span, low) - 0.03 * span,
        np.clip(highest, high, high + 0.5 * span) + 0.03 * span,
    )
