"""Panels whose axes stay still from frame to frame, and the marks that lessons share."""

import base64
import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from bayes_compare.arrays import Array
from bayes_compare.fits.plotting import INK
from bayes_compare.methods import METHODS
from bayes_compare.report.drawing import colours, new_axes

Limits = tuple[float, float]

COLOURS = colours([*(each for each in METHODS if each != "variational"), "first", "second"])
# For things that are not methods.
SKY, WINE = COLOURS["first"], COLOURS["second"]
BAYES, GREY = COLOURS["evidence"], "#8a929b"
# Half the width of a Gaussian's central 95%, in standard deviations.
Z = float(ndtri(0.975))

_LEFT, _RIGHT = 0.16, 0.97


def panel(xlabel: str, xlim: Limits, ylabel: str, ylim: Limits, **options: Any) -> Axes:
    """The margins are fixed too: an automatic layout would shift with the legend."""
    axes = new_axes(xlabel, ylabel)
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.set_layout_engine(None)
    axes.set_position((_LEFT, 0.15, _RIGHT - _LEFT, 0.7))
    axes.set(**options)
    axes.set(xlim=xlim, ylim=ylim)
    axes.minorticks_off()
    if axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=7, steps=[1, 2, 5, 10])
    for axis, scale in ((axes.xaxis, axes.get_xscale()), (axes.yaxis, axes.get_yscale())):
        if scale == "log":
            axis.set_major_formatter("{x:g}")
    return axes


def across(x: Array, xlim: Limits) -> list[float]:
    """Where these inputs lie across a panel's image, from 0 to 1."""
    return np.interp(x, xlim, (_LEFT, _RIGHT)).round(4).tolist()


def keyed(axes: Axes, columns: int = 3) -> Axes:
    """Add the legend above the axes, where it hides nothing in any frame."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(-0.1, 1.0),
        ncols=columns,
        columnspacing=1.2,
        borderaxespad=0.1,
        fontsize=9,
    )
    return axes


def points(axes: Axes, x: Any, y: Any, label: str = "") -> None:
    axes.plot(x, y, "o", color=INK, markersize=3.2 if len(x) < 80 else 2, label=label, zorder=4)


def truth(axes: Axes, x: Any, y: Any) -> None:
    axes.plot(x, y, color=INK, linestyle=(0, (4, 2)), linewidth=1.1, label="truth", zorder=3)


def band(
    axes: Axes, x: Any, mean: Any, sd: Any, colour: str, label: str = "", alpha: float = 0.25
) -> None:
    """A Gaussian's central 95%."""
    axes.fill_between(x, mean - Z * sd, mean + Z * sd, color=colour, alpha=alpha, lw=0, label=label)


def curve(axes: Axes, x: Any, at: Any, colour: str, label: str) -> None:
    """A prediction's mean, ± 1.96 function sd."""
    band(axes, x, at["mean"], at["function_sd"], colour)
    axes.plot(x, at["mean"], color=colour, label=label)


def interval(axes: Axes, x: Any, at: Any, colour: str) -> None:
    """A prediction's mean, and its interval for a new target."""
    label = "95% for a new target"
    axes.fill_between(x, at["lower"], at["upper"], color=colour, alpha=0.2, lw=0, label=label)
    axes.plot(x, at["mean"], color=colour, label="mean")


def ellipse(axes: Axes, mean: Array, covariance: Array, **style: Any) -> None:
    """The contour that holds 95% of a Gaussian in two dimensions."""
    angle = np.linspace(0, 2 * np.pi, 90)
    circle = np.sqrt(-2 * np.log(0.05)) * np.array([np.cos(angle), np.sin(angle)])
    axes.plot(*(mean[:, None] + np.linalg.cholesky(covariance) @ circle), **style)


def cursor(axes: Axes, x: float) -> None:
    """Mark the control's value on a panel that shows all of them."""
    axes.axvline(x, color=GREY, alpha=0.3, linewidth=9, zorder=0)


def compact(source: str) -> str:
    """An SVG data address without padding, and with coordinates cut to a hundredth of a point.

    A page holds dozens of frames and should stay small.
    """
    head, encoded = source.split(",")
    svg = re.sub(r">\s+<", "><", " ".join(base64.b64decode(encoded).decode().split()))
    svg = re.sub(r' [dxy]="[^"]*"', lambda found: re.sub(r"(\.\d\d)\d+", r"\1", found[0]), svg)
    return f"{head},{base64.b64encode(svg.encode()).decode()}"
