"""The band for the curve itself: at each input alone, or for the whole curve at once."""

import numpy as np

from ..arrays import Array, generator, spaced
from ..data.dataset import Dataset
from ..models.distribution import Distribution
from .predictor import Predictor

_DRAWS, _PROBES = 4000, 150


def band(prediction: Distribution, level: float, stretch: float = 1.0) -> dict[str, Array]:
    """The pointwise band, with each side `stretch` times as far from the median, on the scale that the
    curve was fitted on."""
    curve = prediction.without_noise()

    ends = np.array(curve.interval(level))
    if stretch != 1:
        middle = curve.unbounded(curve.quantile(0.5))
        ends = curve.bounded(middle + stretch * (curve.unbounded(ends) - middle))
    return {"function_lower": ends[0], "function_upper": ends[1]}


def simultaneous_stretch(predictor: Predictor, inputs: Array, level: float) -> float:
    """The stretch at which the band holds `level` of the posterior's curves whole, over the training
    range and at these inputs. It is the sup-t band (Montiel Olea and Plagborg-Møller 2019)."""
    probes = np.vstack([_over_range(predictor.data), inputs[spaced(len(inputs), _PROBES)]])
    curve = predictor.prediction(probes).without_noise()
    values = [curve.quantile(0.5), *curve.interval(level)]
    values.append(predictor.draw(probes, _DRAWS, generator(0, "band")).function)
    middle, lower, upper, draws = map(curve.unbounded, values)
    # Where the curve is pinned, as at the origin of a power law, no draw can leave the band.
    widths = np.where(draws > middle, upper - middle, middle - lower)
    kept = np.minimum(upper - middle, middle - lower) > 1e-9 * np.nanmax(upper - lower)
    if not kept.any():
        return 1.0
    worst = np.nanmax(np.abs(draws - middle)[:, kept] / widths[:, kept], axis=1)
    return max(float(np.quantile(worst, level)), 1.0)


def _over_range(data: Dataset) -> Array:
    """Training rows, and the same with each numeric input spread evenly over its range."""
    rows = data.inputs[data.along_first_input(_PROBES)]
    spread, rng = np.resize(rows, (_PROBES, rows.shape[1])), generator(0, "band")
    for column, place in zip(data.schema.columns, data.schema.places, strict=True):
        if not column.levels:
            seen = data.inputs[:, place]
            spread[:, place.start] = rng.permutation(np.linspace(seen.min(), seen.max(), _PROBES))
    return np.vstack([rows, spread])
