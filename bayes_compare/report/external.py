"""The section on other libraries' models, of which only the held-out predictions are known."""

from collections.abc import Iterator

import numpy as np

from ..data.text import percent
from ..fits.plotting import INK
from .blocks import Block, Figure
from .drawing import image, new_axes
from .scatter import shown_rows
from .view import View


def intervals(view: View) -> Iterator[Block]:
    record = view.record
    found = {name: rows for name, rows in record.held_out.items() if name in record.external}
    if not found or record.scored is None:
        return
    rows, schema = shown_rows(record.scored), record.scored.schema
    y, column = record.scored.target[rows], schema.columns[0]
    # With several inputs, no one of them puts the intervals in order.
    along = len(schema.columns) == 1 and column.kind == "number"
    ends = {
        name: (each["lower"].values[rows], each["upper"].values[rows])
        for name, each in found.items()
    }
    low, high = np.quantile(
        np.concatenate([np.ravel(each) for each in ends.values()]), [0.01, 0.99]
    )
    low, high = min(low, y.min()), max(high, y.max())
    images = []
    for name, (lower, upper) in ends.items():
        x = record.scored.inputs[rows, 0] if along else np.argsort(np.argsort(lower + upper))
        axes = new_axes(
            column.name if along else "rows, in order of prediction", schema.target, name
        )
        missed = (y < lower) | (y > upper)
        axes.vlines(x, lower, upper, color=view.colours[name], alpha=0.5, lw=1.2)
        axes.plot(x[~missed], y[~missed], ".", color=INK, ms=3)
        axes.plot(x[missed], y[missed], "x", color=INK, ms=5)
        axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        images.append(image(axes, f"{name}: its intervals for held-out rows", name))
    yield Figure(
        images,
        f"Each line is the {percent(view.level)} interval for a held-out row, and a cross is a row that it "
        "missed. These models are scored like the others, but give no split into noise and uncertainty about "
        "the curve, so the sections on those leave them out.",
    )
