"""The report's panels along one input."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy.special import ndtri

from ..arrays import spaced
from ..comparison.answer import quoted_first
from ..fits import plotting
from ..fits.fit import Fit
from ..fits.portrait import Portrait
from ..fits.slices import MAX_POINTS, Slice, bands_at
from ..fits.transformed import predictor_of
from .blocks import Image
from .drawing import image, log_y, new_axes
from .view import View


def axes_along(along: Slice, ylabel: str, title: str = "") -> Axes:
    axes = new_axes("", "", title)
    plotting.frame(axes, along, ylabel)
    return axes


def overview(view: View) -> tuple[Image, str]:
    """The figure for a paper, and its caption."""
    portrait = Portrait.of(quoted_first(view.analysis), None, view.level)
    figure = Figure(plotting.WIDE, layout="constrained")
    caption = portrait.draw(figure, view.colours)
    name = view.record.data.schema.columns[portrait.along].name
    return image(figure.axes[0], f"The rows and the fit for {view.target}, against {name}"), caption


def about_the_mean(view: View, fit: Fit) -> Image:
    """For a model with no input: the rows in the table's order, with any known errors, over the two bands."""
    data = fit.data.subset(spaced(len(fit.data), MAX_POINTS))
    axes, colour = new_axes("row", view.target), view.colours[fit.method]
    found = bands_at(fit, data.inputs[:1], view.level)
    for kind, alpha in (("", 0.18), ("function_", 0.42)):
        axes.axhspan(
            found[f"{kind}lower"].item(),
            found[f"{kind}upper"].item(),
            color=colour,
            alpha=alpha,
            lw=0,
        )
    axes.axhline(found["mean"].item(), color=colour, lw=1.8)
    errors = None if data.target_sd is None else ndtri((1 + view.level) / 2) * data.target_sd
    axes.errorbar(data.rows, data.per_trial, errors, fmt=".", color=plotting.INK, lw=0.8)
    return image(axes, f"{view.target} at each row, with the bands for its mean and for a new row")


def panel(view: View, along: Slice, method: str) -> Image:
    marked = "" if view.record.fits[method].trusted else " (not trusted)"
    axes = axes_along(along, view.target, method + marked)
    plotting.draw_bands(axes, along, method, view.colours[method])
    plotting.draw_rows(axes, along)
    axes.set_ylim(plotting.limits(along))
    return image(axes, f"{method}: {view.target} against {along.name}, with its two bands", method)


def density(view: View, along: Slice, method: str) -> Image:
    axes = axes_along(along, view.target, method)
    targets = np.linspace(*plotting.limits(along), 120)
    logs = predictor_of(view.record.fits[method]).evaluate(
        along.inputs, lambda p, _: {"": np.array([p.log_density(each) for each in targets]).T}
    )[""]
    shades = LinearSegmentedColormap.from_list("", ["white", view.colours[method]])
    extent = (*axes.get_xlim(), targets[0], targets[-1])
    heights = np.exp((logs.T - logs.max(axis=1)) / 2)
    axes.imshow(heights, shades, aspect="auto", origin="lower", extent=extent)
    plotting.draw_rows(axes, along)
    return image(axes, f"{method}: the density of {view.target} against {along.name}", method)


def sd_lines(along: Slice, quantity: str, colours: Mapping[str, str]) -> Image:
    """One line for each method, of `function_sd` or `total_sd`."""
    label = quantity.replace("_", " ")
    axes = axes_along(along, f"sd of {along.data.per_trial_name}", label.capitalize())
    _lines(axes, along, quantity, colours)
    return image(axes, f"Each method's {label} against {along.name}")


def noise_curves(view: View, along: Slice) -> Image:
    axes, tails = axes_along(along, f"noise sd of {view.target}"), (1 - view.level) / 2
    for name, fit in view.record.fits.items():
        draws = predictor_of(fit).draw(along.inputs, 2000, np.random.default_rng(0)).noise_sd
        band = np.quantile(draws, [tails, 1 - tails], axis=0)
        axes.fill_between(along.grid, *band, color=view.colours[name], alpha=0.13, lw=0)
    _lines(axes, along, "noise_sd", view.colours)
    return image(axes, f"Each method's noise sd against {along.name}, with its uncertainty")


def _lines(axes: Axes, along: Slice, quantity: str, colours: Mapping[str, str]) -> None:
    for index, (name, curve) in enumerate(along.curves.items()):
        axes.plot(
            along.grid, curve[quantity], color=colours[name], ls=plotting.dashes(index), label=name
        )
    log_y(axes)
    axes.legend()
