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

from ..arrays import Array
from ..data.schema import Column
from ..data.text import number, percent, shortened_apart, wrapped
from .fitted import Fitted
from .slices import Slice

INK = "#333333"
ADJUSTED = " Each row is moved by what the fit says that its other inputs add."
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


def overview(
    axes: Axes, along: Slice, fits: Mapping[str, Fitted], colours: Mapping[str, str], level: float
) -> None:
    """The first fit's bands, every other one's curve and interval as lines, and the rows."""
    frame(axes, along, along.data.per_trial_name)
    labels = shortened_apart(list(fits), 26)
    for n, (name, fit) in enumerate(fits.items()):
        curve, style = along.curves[name], {"color": colours[name], "ls": dashes(n)}
        if n:
            for each, width in (("mean", 1.4), ("lower", 0.8), ("upper", 0.8)):
                axes.plot(along.grid, curve[each], lw=width, **style)
        else:
            draw_bands(axes, along, name, colours[name])
        axes.plot([], [], label=labels[n] + " (not trusted)" * (not fit.trusted), **style)
    for label, alpha in (("the curve", 0.55), ("a new measurement", 0.18)):
        colour = colours[next(iter(fits))]
        axes.fill([], [], color=colour, alpha=alpha, lw=0, label=f"{percent(level)} for {label}")
    draw_rows(axes, along)
    axes.set_ylim(limits(along))
    if axes.get_yscale() == "linear":
        axes.ticklabel_format(axis="y", scilimits=(-5, 9), useOffset=False)
    say_where(axes, along.held)


def say_where(axes: Axes, held: str) -> None:
    """A title on where the other inputs are held, if there are any."""
    if held:
        title = textwrap.fill(f"Where {held}", 80, max_lines=3)
        axes.set_title(title, loc="left", fontsize="small", parse_math=False)


def add_key(axes: Axes, beneath: bool) -> None:
    """Beneath the axes it hides nothing, but that needs a figure of their own."""
    keys = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    style: dict[str, Any] = {"fontsize": "small", "frameon": False}
    if beneath:
        columns = 3 if max(map(len, keys)) < 30 else 2
        key = axes.figure.legend(
            keys.values(), keys, loc="outside lower center", ncols=columns, **style
        )
    else:
        key = axes.legend(keys.values(), keys, loc="best", **style)
    for text in key.get_texts():
        text.set_parse_math(False)


def _label(axes: Axes, xlabel: str, ylabel: str) -> None:
    # A user's text may hold a dollar sign.
    axes.set_xlabel(wrapped(xlabel, 48), parse_math=False)
    axes.set_ylabel(wrapped(ylabel, 32), parse_math=False)


def frame_levels(axes: Axes, column: Column, ylabel: str) -> None:
    """Labels, and a tick for each level of a category."""
    _label(axes, column.name, ylabel)
    count = len(column.levels)
    labels = shortened_apart(column.levels, 24)
    turn = 90 * (count * max(map(len, labels)) > 52)
    axes.set_xticks(range(count), labels, rotation=turn, size=8.5, parse_math=False)
    axes.set_xlim(-0.5, count - 0.5)


def frame(axes: Axes, along: Slice, ylabel: str) -> None:
    """Labels and ticks, with the stretches beyond the data shaded."""
    if along.column.levels:
        frame_levels(axes, along.column, ylabel)
        return
    _label(axes, along.name, ylabel)
    grid, measured = along.grid, along.measured
    if along.decades and grid[0] > 0:
        axes.set_xscale("log")
    elif along.decades:
        least = 10 ** np.floor(np.log10(measured[measured > 0].min()))
        axes.set_xscale("symlog", linthresh=least, linscale=0.5)
    for ends in ((grid[0], measured.min()), (measured.max(), grid[-1])):
        axes.axvspan(*ends, color="#f0f0f0", lw=0, zorder=0)
    # Where the curve starts at the first row, that row must not be cut in half.
    room = 0.02 * np.ptp(grid) * (not along.decades and grid[0] >= measured.min())
    axes.set_xlim(grid[0] - room, grid[-1])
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


def draw_rows(
    axes: Axes, along: Slice, chosen: Array | None = None, colour: str = INK, marker: str = "o"
) -> None:
    """The `chosen` rows or all, each moved onto the slice."""
    sides = along.data.censoring
    shown = along.shown if chosen is None else along.shown[chosen[along.shown]]
    targets = along.adjusted[along.shown.searchsorted(shown)]
    draw_points(
        axes,
        along.measured[shown],
        targets,
        None if sides is None else sides[shown],
        colour,
        marker,
    )


def draw_points(
    axes: Axes, x: Array, y: Array, sides: Array | None, colour: str = INK, marker: str = "o"
) -> None:
    """A censored row is a triangle, which points to the side where its value lies."""
    sides = np.zeros(len(x)) if sides is None else sides
    for side in np.unique(sides):
        at, own = sides == side, ("v", marker, "^")[int(side) + 1]
        size = 5 if side else 4 if len(x) < 100 else 2.5
        axes.plot(x[at], y[at], own, color=colour, ms=size, alpha=0.75, mew=0)


def limits(along: Slice, band: str = "") -> tuple[float, float]:
    """Shared by all methods. A band that explodes beyond the data runs off the panel. `band` is what the
    names of its ends start with."""
    target = along.data.per_trial
    low, high, span = target.min(), target.max(), np.ptp(target)
    lowest = min(curve[f"{band}lower"].min() for curve in along.curves.values())
    highest = max(curve[f"{band}upper"].max() for curve in along.curves.values())
    return (
        np.clip(lowest, low - 0.5 * span, low) - 0.03 * span,
        np.clip(highest, high, high + 0.5 * span) + 0.03 * span,
    )
