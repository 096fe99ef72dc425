"""Whether the curve can pass through the rows, and so leaves nothing to measure the noise by."""

from collections.abc import Iterator

import numpy as np

from ..arrays import spaced
from ..data.dataset import Dataset
from ..findings import Finding, caution, fault
from ..models.model import Model
from .subject import Subject


def interpolation(subject: Subject) -> Iterator[Finding]:
    model, data, curve = subject.model, subject.data, subject.model.mean
    if model.likelihood.own_scatter:
        return
    rank = model.spectrum(data).rank if curve.linear and not curve.nonparametric else curve.size
    exact = _on_a_plane(data) if curve.nonparametric else _fits_exactly(model, data)
    if not curve.nonparametric and rank >= len(data) and not model.prior.noise_precision:
        yield caution(
            "more-weights-than-rows",
            f"With {curve.size} weights for {len(data)} rows the curve can pass through every row, so the "
            "data cannot rule out zero noise. The split between noise and function rests on the prior.",
        )
    elif exact and not curve.nonparametric and rank >= len(data.distinct_rows()):
        yield fault(
            "copies-hide-noise",
            "The curve passes through every distinct row, and takes their copies as proof that there is "
            "no noise. Remove the copies.",
        )
    elif exact:
        yield caution(
            "exact-fit",
            "The model fits the data exactly. The error bars measure only rounding error.",
        )


def _fits_exactly(model: Model, data: Dataset) -> bool:
    """Although it has fewer weights than there are rows."""
    if not model.mean.linear:
        return False
    spectrum = model.spectrum(data)
    return spectrum.rank < len(data) and spectrum.leftover < 1e-20 * len(data) * data.y.var()


def _on_a_plane(data: Dataset) -> bool:
    """Whether a Gaussian process's linear trend leaves it nothing to fit."""
    rows = spaced(len(data), 200 + 2 * data.x.shape[1])
    design, y = np.column_stack([np.ones(len(rows)), data.x[rows]]), data.y[rows]
    weights, _, rank, _ = np.linalg.lstsq(design, y)
    exact = np.mean((y - design @ weights) ** 2) < 1e-20 * y.var()
    return bool(exact and rank < len(np.unique(design, axis=0)))
