"""The figure for a paper: the rows, with the curve and its bands, laid out to suit the table.

A number gets one curve, with any other methods' as thin lines. A number and a factor get a curve for each
level, and a number within subjects gets a panel for each subject. Factors alone get each level's mean and
its interval.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..arrays import Array, generator, spaced
from ..data.dataset import Dataset
from ..data.grouping import Grouping
from ..data.particulars import Particulars
from ..data.text import percent, shortened, shortened_apart, wrapped
from ..errors import InputError, require_fraction
from . import plotting
from .bands import band
from .fitted import Fitted
from .marginal_means import mean_table
from .reference_grid import ReferenceGrid, place_of
from .relevance import relevance
from .slices import MAX_POINTS, Slice, held_values, through_typical_row, typical_row
from .transformed import predictor_of

# Tol's muted colours, which are colour-blind safe.
_LEVEL_COLOURS = (
    "#332288",
    "#CC6677",
    "#117733",
    "#88CCEE",
    "#882255",
    "#999933",
    "#44AA99",
    "#AA4499",
)
_MARKERS = "os^DvP<X"
_MOST_PANELS, _PANELS_ACROSS = 24, 6


@dataclass(frozen=True, eq=False)
class Portrait:
    """fits: the first is drawn in full. along: the position of the input on the horizontal axis.
    factor: that of an input whose levels each get a curve. subjects: groups that each get a panel.
    """

    fits: Mapping[str, Fitted]
    level: float
    along: int
    factor: int | None
    subjects: int | None

    @classmethod
    def of(cls, fits: Mapping[str, Fitted], input: str | None, level: float) -> "Portrait":
        """Along the named input, or the number that matters most, or else the factor that does."""
        require_fraction("level", level)
        lead = next(iter(fits.values()))
        data = lead.data
        data.schema.require_inputs("plot it along")
        ranked = [int(n) for n in np.argsort(-relevance(lead), kind="stable")]
        factors = [n for n in ranked if _is_factor(data, n)]
        along = place_of(data, input) if input else min(ranked, key=lambda n: n in factors)
        few = (n for n in factors if n != along and len(_values(data, n)) <= len(_LEVEL_COLOURS))
        factor = next(few, None)
        subjects = _subjects(lead, along) if factor is None and along not in factors else None
        return cls(fits, level, along, factor, subjects)

    @property
    def lead(self) -> Fitted:
        return next(iter(self.fits.values()))

    def draw(self, figure: Figure, colours: Mapping[str, str]) -> str:
        """On a figure of its own. Returns a caption."""
        if self.subjects is not None:
            return self._panels(figure, colours[next(iter(self.fits))])
        caption = self.draw_on(axes := figure.subplots(), colours)
        plotting.add_key(axes, beneath=True)
        return caption

    def draw_on(self, axes: Axes, colours: Mapping[str, str]) -> str:
        """On one pair of axes, and without a key. Returns a caption."""
        if self.lead.data.schema.columns[self.along].levels:
            # The other factors may have too many levels to average over.
            with suppress(InputError):
                return self._means(axes, colours)
        if self.factor is not None:
            return self._curves_by_level(axes, self.factor)
        along = Slice.along(self.fits, self.along, self.level)
        plotting.overview(axes, along, self.fits, colours, self.level)
        others = " Thin lines are the other methods' intervals." * (len(self.fits) > 1)
        return f"The bands are those of {self.lead.method}.{others}{_remarks(along, [self.along])}"

    def _curves_by_level(self, axes: Axes, factor: int) -> str:
        data, lead, slices = self.lead.data, {self.lead.method: self.lead}, []
        seen = data.schema.values(data.inputs, factor)
        labels = _labels(data, factor)
        for n, value in enumerate(_values(data, factor)):
            row = data.schema.with_values(typical_row(data), factor, np.array([value]))
            slices.append(along := Slice.along(lead, self.along, self.level, row))
            colour, curve = _LEVEL_COLOURS[n], along.curves[self.lead.method]
            ends = curve["function_lower"], curve["function_upper"]
            axes.fill_between(along.grid, *ends, color=colour, alpha=0.25, lw=0)
            axes.plot(along.grid, curve["mean"], color=colour, lw=1.6)
            plotting.draw_rows(axes, along, seen == value, colour, _MARKERS[n])
            axes.plot([], [], color=colour, marker=_MARKERS[n], ms=4, label=labels[n])
        plotting.frame(axes, slices[0], data.per_trial_name)
        lows, highs = zip(*(plotting.limits(each, "function_") for each in slices), strict=True)
        axes.set_ylim(min(lows), max(highs))
        plotting.say_where(axes, held_values(data, [self.along, factor]))
        return (
            f"The curve for each {data.schema.columns[factor].name} with its {percent(self.level)} band, by "
            f"{self._source}.{_remarks(slices[0], [self.along, factor])}"
        )

    def _means(self, axes: Axes, colours: Mapping[str, str]) -> str:
        """Side by side at each level: the levels of a second factor, or else the methods."""
        data, columns = self.lead.data, self.lead.data.schema.columns
        by = [] if self.factor is None else [columns[self.factor].name]
        grid = ReferenceGrid.of(data, columns[self.along].name, by, {})
        if self.factor is None:
            series = [
                (name, colours[name], mean_table(fit, grid, self.level))
                for name, fit in self.fits.items()
            ]
            series_of_row = np.full(len(data), (len(series) - 1) / 2)
        else:
            means = mean_table(self.lead, grid, self.level).groupby(level=0, sort=False)
            tables = (table for _, table in means)
            series = list(zip(_labels(data, self.factor), _LEVEL_COLOURS, tables, strict=False))
            series_of_row = grid.levels[0].searchsorted(
                data.schema.values(data.inputs, self.factor)
            )
        offsets = 0.6 * (np.arange(len(series)) - (len(series) - 1) / 2) / max(len(series), 3)

        shown = spaced(len(data), MAX_POINTS)
        places = data.schema.values(data.inputs, self.along) + np.interp(
            series_of_row, range(len(series)), offsets
        )
        reach = 0.25 if self.factor is None else 0.2 / max(len(series), 3)
        places = places[shown] + generator(0, "jitter").uniform(-reach, reach, len(shown))
        inks = (
            plotting.INK if self.factor is None else np.take(_LEVEL_COLOURS, series_of_row[shown])
        )
        axes.scatter(places, data.per_trial[shown], 10, inks, alpha=0.35, lw=0)
        for n, (label, colour, table) in enumerate(series):
            at = np.arange(len(table)) + offsets[n]
            axes.vlines(at, table.lower, table.upper, color=colour, lw=2)
            axes.plot(
                at,
                table.estimate,
                _MARKERS[n % len(_MARKERS)],
                color=colour,
                ms=6,
                mec="w",
                label=label,
            )
        plotting.frame_levels(axes, columns[self.along], data.per_trial_name)
        where = f", {grid.where}" * bool(grid.where)
        source = "each method" if self.factor is None and len(series) > 1 else self._source
        return f"The rows, and each level's mean with its {percent(self.level)} interval, by {source}{where}."

    def _panels(self, figure: Figure, colour: str) -> str:
        data, grouping = self.lead.data, self._grouping
        codes = pd.unique(grouping.codes)
        across = min(int(np.ceil(np.sqrt(1.3 * len(codes)))), _PANELS_ACROSS)
        grid = figure.subplots(
            -(-len(codes) // across), across, sharex=True, sharey=True, squeeze=False
        )
        along = Slice.along({self.lead.method: self.lead}, self.along, self.level)
        titles = shortened_apart([grouping.levels[each] for each in codes], 80 // across)
        for axes, code, title in zip(grid.flat, codes, titles, strict=False):
            rows = data.subset(grouping.codes == code)
            curve, new = self._subject_curves(rows, along.grid)
            ends = curve["function_lower"], curve["function_upper"]
            axes.fill_between(along.grid, *ends, color=colour, alpha=0.35, lw=0)
            axes.plot(along.grid, curve["mean"], color=colour, lw=1.3)
            axes.plot(along.grid, new, color="0.55", lw=0.8, ls="--")
            plotting.draw_points(
                axes, data.schema.values(rows.inputs, self.along), rows.per_trial, rows.censoring
            )
            plotting.frame(axes, along, "")
            axes.set_xlabel("")
            axes.set_title(title, fontsize="small", pad=2, parse_math=False)
            axes.tick_params(labelsize="x-small")
        for n in range(len(codes), grid.size):
            grid.flat[n].set_visible(False)
            grid.flat[n - across].tick_params(labelbottom=True)
        span = np.ptp(data.per_trial)
        grid[0, 0].set_ylim(data.per_trial.min() - 0.08 * span, data.per_trial.max() + 0.08 * span)
        figure.supxlabel(wrapped(along.name, 60), fontsize="medium", parse_math=False)
        figure.supylabel(wrapped(data.per_trial_name, 45), fontsize="medium", parse_math=False)
        return (
            f"Each {grouping.name}'s rows, and its own curve with a {percent(self.level)} band, by "
            f"{self._source}. The dashed line is the curve for a new one."
        )

    def _subject_curves(self, rows: Dataset, grid: Array) -> tuple[dict[str, Array], Array]:
        """One subject's curve with its band, and a new subject's curve. Both have the other inputs as in a
        typical one of these rows."""
        predictor, groups = predictor_of(self.lead), rows.particulars.groups
        assert groups is not None
        inputs = through_typical_row(rows, self.along, grid)
        known = Particulars(groups=groups[:1].repeat(len(grid), axis=0))
        own = predictor.evaluate(
            inputs, lambda each, _: {"mean": each.mean} | band(each, self.level), None, known
        )
        return own, predictor.moments(inputs)["mean"]

    @property
    def _grouping(self) -> Grouping:
        assert self.lead.data.structure is not None and self.subjects is not None
        return self.lead.data.structure.groupings[self.subjects]

    @property
    def _source(self) -> str:
        return self.lead.method + " (not trusted)" * (not self.lead.trusted)


def plot(
    fits: Mapping[str, Fitted],
    colours: Mapping[str, str] | None,
    axes: Axes | None,
    input: str | None,
    level: float,
) -> Figure:
    """On these axes, or in a new figure. Without `colours`, each fit that is drawn on the same axes takes
    the next colour."""
    portrait = Portrait.of(fits, input, level)
    if axes is None:
        figure = plt.figure(
            FigureClass=plotting.ShownOnce, figsize=plotting.WIDE, layout="constrained"
        )
        portrait.draw(figure, colours or dict.fromkeys(fits, "C0"))
        return figure
    portrait.draw_on(axes, colours or dict.fromkeys(fits, f"C{len(axes.collections) // 2}"))
    plotting.add_key(axes, beneath=False)
    found = axes.get_figure(root=True)
    assert found is not None
    return found


def _values(data: Dataset, place: int) -> Array:
    return np.unique(data.schema.values(data.inputs, place))


def _is_factor(data: Dataset, place: int) -> bool:
    return bool(data.schema.columns[place].levels) or len(_values(data, place)) <= 2


def _labels(data: Dataset, place: int) -> list[str]:
    """For a key."""
    column = data.schema.columns[place]
    levels = shortened_apart([column.exactly(each) for each in _values(data, place)], 22)
    return [f"{shortened(column.name, 16)}: {each}" for each in levels]


def _subjects(fit: Fitted, along: int) -> int | None:
    """The position of the innermost grouping, if its groups are few and each has a curve's worth of rows."""
    data, structure = fit.data, fit.data.structure
    if not (structure and fit.parts[0].model.grouped) or structure.crossed:
        return None
    grouping = structure.groupings[-1]
    pairs = np.unique(
        np.column_stack([grouping.codes, data.schema.values(data.inputs, along)]), axis=0
    )
    fits_on_page = grouping.count <= _MOST_PANELS
    return (
        len(structure.groupings) - 1 if fits_on_page and len(pairs) >= 3 * grouping.count else None
    )


def _remarks(along: Slice, varied: list[int]) -> str:
    """For a caption: what grey means, and what was done to the rows."""
    adjusted = len(along.data.schema.columns) > len(varied)
    return " Grey is beyond the data." * (not along.column.levels) + plotting.ADJUSTED * adjusted
