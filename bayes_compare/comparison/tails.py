"""Rows that lie far from the curve, and whether Gaussian noise accounts for them."""

import numpy as np
import xarray as xr
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

from ..arrays import Array, spaced
from ..fits.fit import Fit
from ..fits.predictor import Predictor
from ..models.likelihoods.student import Student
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


def heavy_tail_gain(errors: Array) -> float:
    """How many nats the best t gains over the best Gaussian on errors in units of their sd."""
    errors = errors[spaced(len(errors), 5000)]
    errors = errors / max(np.sqrt(np.mean(errors**2)), 1e-150)

    def cost(log_variance: float, dof: float) -> float:
        return -float(Student().log_density(np, errors, 0.0, -log_variance, dof).sum())

    best = min(minimize_scalar(cost, bounds=(-12, 1), args=(dof,)).fun for dof in (2, 3, 5))
    return float(len(errors) * (np.log(2 * np.pi) + 1) / 2 - best)
