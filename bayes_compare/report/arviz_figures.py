"""The figures and summaries that ArviZ makes. Only calls that its 0.8 and 1.x releases share."""

from collections.abc import Mapping
from typing import Any

import arviz_plots as azp
import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..arrays import Array, spaced
from ..data.text import shortened_apart, wrapped
from ..fits.export import datatree
from ..fits.fit import Fit
from ..fits.plotting import INK
from .blocks import Image
from .drawing import SIZE, image

_PAIR_POINTS = 250

Trees = Mapping[str, xr.DataTree]


def draws_at(fits: Mapping[str, Fit], inputs: Array) -> Trees:
    """All of one shape, because plot_forest silently leaves out a tree whose shape differs."""
    return {name: datatree(fit, inputs, 1000) for name, fit in fits.items()}


def one_value(trees: Trees, variable: str, row: int) -> Trees:
    """The draws of one variable at one row, under the name `value`."""
    picked = {
        name: tree["posterior"][variable].isel(row=row, drop=True, missing_dims="ignore")
        for name, tree in trees.items()
    }
    return named(picked)


def named(draws: Mapping[str, Any]) -> Trees:
    """Each method's draws of one scalar, under the name `value`."""
    return {name: _tree(posterior={"value": values}) for name, values in draws.items()}


def summary(trees: Trees, level: float) -> pd.DataFrame:
    """By method: mean, sd, lower and upper."""
    rows = [
        arviz_stats.summary(tree, kind="stats", ci_prob=level, ci_kind="eti", round_to="none")
        for tree in trees.values()
    ]
    values = np.vstack([each.to_numpy(float) for each in rows])
    return pd.DataFrame(values, list(trees), ["mean", "sd", "lower", "upper"])


def forest(trees: Trees, level: float, colours: Mapping[str, str], label: str, title: str) -> Image:
    plot = azp.plot_forest(
        dict(trees),
        combined=True,
        point_estimate="median",
        ci_kind="eti",
        ci_probs=[min(0.5, level / 1.5), level],
        labels=["model"],
        backend="matplotlib",
        color=[colours[name] for name in trees],
        figure_kwargs=_figure(height=1.1 + 0.33 * len(trees)),
    )
    names, axes = _axes(plot)
    # ArviZ's column of labels leaves out the models' names, so label the rows on the plot itself.
    names.remove()
    axes.set_subplotspec(axes.figure.add_gridspec()[0])
    heights = [plot.aes["y"].dataset["value"].sel(model=name).item() for name in trees]
    axes.set_yticks(heights, shortened_apart(list(trees), 22))
    axes.tick_params(axis="y", labelleft=True, length=0)
    axes.margins(y=0.5 / len(trees))
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    _label(axes, label, "", title)
    return image(axes, f"Forest plot of each method's interval for {label}. {title}")


def pair(draws: Mapping[str, xr.DataArray], colours: Mapping[str, str]) -> Image:
    """Each method has draws of the same two terms. plot_pair takes one tree, so a method is a chain."""
    first, second = map(str, next(iter(draws.values())).term.values)
    values = np.array([each.values.reshape(-1, 2) for each in draws.values()])
    values = values[:, spaced(values.shape[1], _PAIR_POINTS)]
    both = {name: (("chain", "draw"), values[..., n]) for n, name in enumerate("xy")}
    plot = azp.plot_pair(
        xr.DataTree.from_dict({"posterior": xr.Dataset(both, {"chain": range(len(draws))})}),
        aes={"color": ["chain"]},
        color=[colours[name] for name in draws],
        marginal=False,
        backend="matplotlib",
        visuals={"scatter": {"alpha": 0.45, "size": 7, "width": 0, "rasterized": True}},
        figure_kwargs=_figure(height=SIZE[1]) | {"dpi": 160},
    )
    (axes,) = [each for each in _axes(plot) if each.collections]
    for each in set(_axes(plot)) - {axes}:
        each.remove()
    axes.set_subplotspec(axes.figure.add_gridspec()[0])
    # A few wild draws would squeeze the rest into a corner.
    low, high = np.median(np.quantile(values, [0.002, 0.998], axis=1), axis=1)
    limits = np.array([low - 0.4 * (high - low), high + 0.4 * (high - low)]).T
    axes.set(xlim=limits[0], ylim=limits[1])
    axes.xaxis.set_major_locator(MaxNLocator(5))
    keys = [Line2D([], [], color=colours[name], marker=".", ls="") for name in draws]
    axes.legend(keys, shortened_apart(list(draws), 48))
    _label(axes, first, second, "")
    return image(axes, f"Each method's draws of {second} against {first}")


def densities(trees: Trees, colours: Mapping[str, str], label: str, title: str) -> Image:
    hidden: Any = ("credible_interval", "point_estimate", "point_estimate_text", "title")
    plot = azp.plot_dist(
        dict(trees),
        kind="kde",
        stats={"dist": {"bw": "scott"}},
        backend="matplotlib",
        color=[colours[name] for name in trees],
        visuals=dict.fromkeys(hidden, False),
        figure_kwargs=_figure(height=max(2.43, 1.1 + 0.33 * len(trees))),
    )
    (axes,) = _axes(plot)
    axes.legend(
        [Line2D([], [], color=colours[name]) for name in trees], shortened_apart(list(trees), 48)
    )
    axes.xaxis.set_major_locator(MaxNLocator(5))
    _label(axes, label, "density", title)
    return image(axes, f"Each method's density for {label}")


def pit(
    values: Mapping[str, Array],
    colours: Mapping[str, str],
    xlabel: str = "PIT: predicted probability below the observed value",
    ylabel: str = "excess of rows",
) -> list[Image]:
    samples = {method: each[None, spaced(len(each), 1500)] for method, each in values.items()}
    panels: dict[str, Axes] = {}
    # Simulating the range that chance allows is the slow part, so samples of one size share a call.
    for size in {each.size for each in samples.values()}:
        alike = {f"pit{n}": m for n, m in enumerate(samples) if samples[m].size == size}
        plot = azp.plot_ecdf_pit(
            _tree(pit={key: (("chain", "draw"), samples[m]) for key, m in alike.items()}),
            group="pit",
            backend="matplotlib",
            aes={"color": ["__variable__"]},
            color=[colours[method] for method in alike.values()],
            aes_by_visuals={"ecdf_lines": ["color"]},
            visuals={"title": False, "remove_axis": False},
            col_wrap=1,
            figure_kwargs=_figure(height=2.5) | {"sharex": False, "sharey": False},
        )
        panels |= dict(zip(alike.values(), _axes(plot), strict=True))
    reach = max(np.abs(axes.get_ylim()).max() for axes in panels.values())
    for method, axes in panels.items():
        axes.set_ylim(-reach, reach)
        _label(axes, xlabel, ylabel, method)
        axes.set_subplotspec(axes.figure.add_gridspec()[0])
    return [image(_alone(panels[m]), f"{m}: calibration. {xlabel}", m) for m in samples]


def _alone(axes: Axes) -> Axes:
    """With the other axes of its figure hidden."""
    for each in axes.figure.axes:
        each.set_visible(each is axes)
    axes.figure.set(layout_engine="constrained")
    return axes


def comparison(differences: pd.DataFrame, colours: Mapping[str, str]) -> Image:
    table = pd.DataFrame({"elpd": differences.difference, "se": differences.difference_se})
    plot = azp.plot_compare(
        table.set_axis(shortened_apart(list(table.index), 22)),
        relative_scale=False,
        backend="matplotlib",
        visuals={"title": False, "similar_line": False, "ref_band": False},
    )
    (axes,) = _axes(plot)
    axes.figure.set(size_inches=(SIZE[0], 1.1 + 0.33 * len(table)), layout_engine="constrained")
    heights = np.arange(len(table), 0, -1)
    axes.scatter(table.elpd, heights, c=[colours[name] for name in table.index], s=50, zorder=5)
    axes.set_ylim(0.5, len(table) + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    _label(axes, "log density per row, less the best", "", "")
    return image(axes, "Each method's held-out log density less the best method's")


def chains(tree: xr.DataTree, method: str, label: str) -> Image:
    """`tree` holds one scalar, `value`, with the sampler's chains intact."""
    shades = [INK, "#777777", "#aaaaaa", "#5b7c99"] * tree["posterior"].sizes["chain"]
    plot = azp.plot_trace(
        tree,
        backend="matplotlib",
        color=shades[: tree["posterior"].sizes["chain"]],
        visuals={"title": False, "trace": {"width": 0.5}},
        figure_kwargs=_figure(height=2.5),
    )
    (axes,) = _axes(plot)
    _label(axes, "draw", label, method)
    return image(axes, f"{method}: each chain's draws of {label}", method)


def _tree(**groups: Mapping[str, Any]) -> xr.DataTree:
    return xr.DataTree.from_dict({name: xr.Dataset(each) for name, each in groups.items()})


def _figure(height: float) -> dict[str, Any]:
    return {"figsize": (SIZE[0], height), "layout": "constrained"}


def _axes(plot: Any) -> list[Axes]:
    return list(plot.viz["figure"].item().axes)


def _label(axes: Axes, xlabel: str, ylabel: str, title: str) -> None:
    axes.set(xlabel=wrapped(xlabel, 46), ylabel=wrapped(ylabel, 28))
    axes.set_title(wrapped(title, 40), loc="left")
