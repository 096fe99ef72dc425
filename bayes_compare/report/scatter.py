"""Predicted against observed, and residuals: the view of a fit that any number of inputs allows."""

import numpy as np

from ..arrays import Array, spaced
from ..comparison.record import Record
from ..data.dataset import Dataset
from ..fits.plotting import INK
from ..fits.slices import MAX_POINTS
from ..fits.transformed import predictor_of
from .blocks import Image
from .drawing import image, new_axes


def scatter_rows(record: Record) -> dict[str, dict[str, Array]]:
    """A sample of held-out predictions, or of fitted values if nothing was held out."""
    if record.held_out:
        assert record.scored is not None
        names, shown = ("observed", "mean", "total_sd"), shown_rows(record.scored)
        return {
            method: {n: rows[n].values[shown] for n in names}
            for method, rows in record.held_out.items()
            if rows["mean"].notnull().all()
        }
    rows = record.data.subset(shown_rows(record.data))
    return {
        method: predictor_of(fit).moments_like(rows) | {"observed": rows.target}
        for method, fit in record.fits.items()
    }


def shown_rows(data: Dataset) -> Array:
    """A censored row has no value to draw."""
    rows = np.flatnonzero(data.measured) if data.measured.any() else np.arange(len(data))
    return rows[spaced(len(rows), MAX_POINTS)]


def against_observed(
    rows: dict[str, dict[str, Array]], target: str, colours: dict[str, str]
) -> list[Image]:
    limits = _limits([each[name] for each in rows.values() for name in ("observed", "mean")])
    images = []
    for method, each in rows.items():
        axes = new_axes(f"predicted {target}", f"observed {target}", method)
        axes.plot(limits, limits, color=INK, lw=0.8)
        axes.plot(
            each["mean"], each["observed"], ".", color=colours[method], ms=4, alpha=0.6, mew=0
        )
        axes.set(xlim=limits, ylim=limits)
        images.append(image(axes, f"{method}: observed against predicted {target}", method))
    return images


def residuals(
    rows: dict[str, dict[str, Array]], target: str, colours: dict[str, str]
) -> list[Image]:
    rows = {method: each for method, each in rows.items() if np.isfinite(each["total_sd"]).all()}
    scaled = {m: (each["observed"] - each["mean"]) / each["total_sd"] for m, each in rows.items()}
    reach = 1.05 * max([3.0, *(np.abs(each).max() for each in scaled.values())])
    images: list[Image] = []
    if not rows:
        return images
    limits = _limits([each["mean"] for each in rows.values()])
    for method, each in rows.items():
        axes = new_axes(f"predicted {target}", "residual / total sd", method)
        for height in (-2, 0, 2):
            axes.axhline(height, color=INK, lw=0.8, ls=":" if height else "-")
        axes.plot(each["mean"], scaled[method], ".", color=colours[method], ms=4, alpha=0.6, mew=0)
        axes.set(xlim=limits, ylim=(-reach, reach))
        images.append(
            image(axes, f"{method}: standardised residuals against the prediction", method)
        )
    return images


def _limits(arrays: list[Array]) -> tuple[float, float]:
    values = np.concatenate(arrays)
    margin = 0.04 * (np.ptp(values) or 1.0)
    return values.min() - margin, values.max() + margin
