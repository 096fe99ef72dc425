"""Rows that lie far from the curve."""

import numpy as np
import xarray as xr
from scipy.special import ndtri

from ..arrays import Array
from ..fits.fit import Fit
from ..fits.predictor import Predictor
from ..models.prediction import Prediction


def outlying(fit: Fit, held_out: xr.Dataset | None) -> Array:
    """Positions of training rows, worst first, that a Gaussian as wide as the middle half of the
    prediction would give in under 1 data set of 100.

    A noise curve swells to take in an outlier. Under one, a row that is still 2 sds out is judged by
    its error when `held_out`.
    """
    data = fit.data

    def measure(prediction: Prediction, at: slice) -> dict[str, Array]:
        low, high = prediction.interval(0.5)
        return {"": np.abs(data.target[at] - prediction.mean) / (high - low) * 2 * ndtri(0.75)}

    distances = Predictor(fit).evaluate(data.inputs, measure)[""]
    if held_out is not None and fit.noise != "constant":
        errors = abs(held_out["observed"] - held_out["mean"]) / held_out["total_sd"]
        unseen = errors.reindex(row=data.rows).values
        distances = np.where(distances > 2, np.fmax(distances, unseen), distances)
    order = np.argsort(-distances)
    return order[distances[order] > -ndtri(0.005 / len(data))]
