"""Predictions along one input, with any others held as in a typical row."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, NullFormatter

from ..arrays import Array, spaced
from ..comparison.agreement import least_inputs
from ..comparison.record import Record
from ..data.dataset import Dataset
from ..data.schema import Column
from ..data.text import number
from ..data.transform import log_threshold
from ..fits.averaging import is_stated
from ..fits.bands import band
from ..fits.fit import Fit
from ..fits.predictor import Predictor, describe
from .blocks import Image
from .drawing import INK, MAX_POINTS, dashes, image, log_y, new_axes, shortened

_MARGIN = 0.12


@dataclass(frozen=True, eq=False)
class Slice:
    """`grid` is where to draw each row of `inputs`. A category is drawn as a short flat stretch."""

    record: Record
    column: Column
    measured: Array
    grid: Array
    inputs: Array
    curves: dict[str, dict[str, Array]]
    # Whether it is drawn on a logarithmic axis, which is linear from zero to the least value above it.
    decades: bool = False

    @classmethod
    def along(cls, record: Record, index: int) -> "Slice":
        data, level = record.data, record.settings.level
        column, measured = data.schema.columns[index], data.schema.values(data.inputs, index)
        lead, margin = next(iter(record.fits.values())), _MARGIN * (np.ptp(measured) or 1.0)
        floor = least_inputs(lead)[data.schema.places[index].start]
        grid = values = np.linspace(
            max(measured.min() - margin, floor), measured.max() + margin, 160
        )
        if decades := bool(floor >= 0 and not column.levels and log_threshold(measured)):
            least = measured[measured > 0].min()
            start = (
                np.linspace(0, least, 20)[:-1] if floor == 0 else np.geomspace(floor, least, 8)[:-1]
            )
            grid = values = np.append(start, np.geomspace(least, 2 * measured.max(), 140))
        if column.levels:
            values = np.arange(len(column.levels)).repeat(3)
            grid = values + np.tile([-0.35, 0.35, np.nan], len(column.levels))
        inputs = through_typical_row(data, index, values)
        grid, inputs = (each[finite_rows(record, inputs)] for each in (grid, inputs))
        curves = {name: _bands(fit, inputs, level) for name, fit in record.fits.items()}
        return cls(record, column, measured, grid, inputs, curves, decades)

    @property
    def name(self) -> str:
        return self.column.name

    def axes(self, ylabel: str, title: str = "") -> Axes:
        """With the stretches beyond the data shaded."""
        axes, levels = new_axes(self.name, ylabel, title), self.column.levels
        if levels:
            labels = [shortened(each, max(10, 48 // len(levels))) for each in levels]
            axes.set_xticks(
                range(len(levels)), labels, rotation=90 if len(levels) > 5 else 0, size=8.5
            )
            axes.set_xlim(-0.5, len(levels) - 0.5)
            return axes
        if self.decades and self.grid[0] > 0:
            axes.set_xscale("log")
        elif self.decades:
            least = 10 ** np.floor(np.log10(self.measured[self.measured > 0].min()))
            axes.set_xscale("symlog", linthresh=least, linscale=0.5)
        if self.decades:
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 1)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        for ends in ((self.grid[0], self.measured.min()), (self.measured.max(), self.grid[-1])):
            axes.axvspan(*ends, color="#f0f0f0", lw=0, zorder=0)
        axes.set_xlim(self.grid[0], self.grid[-1])
        if self.column.kind == "date":
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        return axes

    def panel(self, method: str, colour: str) -> Image:
        data, curve = self.record.data, self.curves[method]
        marked = "" if self.record.fits[method].trusted else " (not trusted)"
        axes = self.axes(data.schema.target, method + marked)
        for low, high, alpha in (
            ("lower", "upper", 0.18),
            ("function_lower", "function_upper", 0.42),
        ):
            axes.fill_between(self.grid, curve[low], curve[high], color=colour, alpha=alpha, lw=0)
        axes.plot(self.grid, curve["mean"], color=colour, lw=1.8)
        shown = spaced(len(data), MAX_POINTS)
        values = self.measured[shown]
        if len(data.schema.columns) == 1:
            sides = np.zeros(len(shown)) if data.censoring is None else data.censoring[shown]
            for side in np.unique(sides):
                at, marker = sides == side, "v.^"[int(side) + 1]
                axes.plot(
                    values[at], data.target[shown][at], marker, color=INK, ms=5, alpha=0.7, mew=0
                )
        else:
            values = np.unique(values[spaced(len(values), 200)])
            rug = np.full(len(values), 0.02)
            axes.plot(values, rug, "|", color=INK, alpha=0.4, transform=axes.get_xaxis_transform())
        axes.set_ylim(self._limits())
        alt = f"{method}: {data.schema.target} against {self.name}, with its two bands"
        return image(axes, alt, method)

    def density(self, method: str, colour: str) -> Image:
        data, fit = self.record.data, self.record.fits[method]
        axes, targets = self.axes(data.schema.target, method), np.linspace(*self._limits(), 120)
        logs = Predictor(fit).evaluate(
            self.inputs, lambda p, _: {"": np.array([p.log_density(each) for each in targets]).T}
        )[""]
        shades = LinearSegmentedColormap.from_list("", ["white", colour])
        extent = (*axes.get_xlim(), targets[0], targets[-1])
        axes.imshow(
            np.exp((logs.T - logs.max(axis=1)) / 2),
            shades,
            aspect="auto",
            origin="lower",
            extent=extent,
        )
        if len(data.schema.columns) == 1:
            shown = spaced(len(data), MAX_POINTS)
            axes.plot(
                self.measured[shown], data.target[shown], ".", color=INK, ms=3, alpha=0.7, mew=0
            )
        return image(
            axes, f"{method}: the density of {data.schema.target} against {self.name}", method
        )

    def sd_lines(self, quantity: str, colours: dict[str, str]) -> Image:
        """One line for each method, of `function_sd` or `total_sd`."""
        label = quantity.replace("_", " ")
        axes = self.axes(f"sd of {self.record.data.schema.target}", label.capitalize())
        for index, (name, curve) in enumerate(self.curves.items()):
            axes.plot(self.grid, curve[quantity], color=colours[name], ls=dashes(index), label=name)
        log_y(axes)
        axes.legend()
        return image(axes, f"Each method's {label} against {self.name}")

    def noise_curves(self, colours: dict[str, str]) -> Image:
        data, level = self.record.data, self.record.settings.level
        axes = self.axes(f"noise sd of {data.schema.target}")
        for index, (name, fit) in enumerate(self.record.fits.items()):
            draws = Predictor(fit).draw(self.inputs, 2000, np.random.default_rng(0)).noise_sd
            band = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
            axes.fill_between(self.grid, *band, color=colours[name], alpha=0.13, lw=0)
            axes.plot(
                self.grid,
                self.curves[name]["noise_sd"],
                color=colours[name],
                ls=dashes(index),
                label=name,
            )
        log_y(axes)
        axes.legend()
        return image(axes, f"Each method's noise sd against {self.name}, with its uncertainty")

    def _limits(self) -> tuple[float, float]:
        """Shared by all methods. A band that explodes beyond the data runs off the panel."""
        target = self.record.data.target
        low, high, span = target.min(), target.max(), np.ptp(target)
        lowest = min(curve["lower"].min() for curve in self.curves.values())
        highest = max(curve["upper"].max() for curve in self.curves.values())
        return (
            np.clip(lowest, low - 0.5 * span, low) - 0.03 * span,
            np.clip(highest, high, high + 0.5 * span) + 0.03 * span,
        )


def finite_rows(record: Record, inputs: Array) -> Array:
    """Whether every fit has a prediction at each row. An equation can be undefined at some."""
    stated = [fit for fit in record.fits.values() if is_stated(fit)]
    finite = [np.isfinite(Predictor(fit).moments(inputs)["total_sd"]) for fit in stated]
    return np.all([np.ones(len(inputs), bool), *finite], axis=0)


def through_typical_row(data: Dataset, column: int, values: Array) -> Array:
    """Copies of the real row nearest the medians, which themselves may be far from every row."""
    offsets = (data.inputs - np.median(data.inputs, axis=0)) / np.maximum(
        data.inputs.std(axis=0), 1e-300
    )
    inputs = np.tile(data.inputs[np.argmin((offsets**2).sum(axis=1))], (len(values), 1))
    return data.schema.with_values(inputs, column, values)


def _bands(fit: Fit, inputs: Array, level: float) -> dict[str, Array]:
    prediction = Predictor(fit).prediction(inputs)
    return describe(prediction, level) | band(prediction, level)
