"""Rows that lie far from the curve."""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.special import ndtri

from ..arrays import Array
from ..fits.fit import Fit
from ..fits.predictor import Rows, modelled
from ..fits.transformed import predictor_of
from ..models.distribution import Distribution


def normal_scores(held_out: xr.Dataset) -> xr.DataArray:
    """For each held-out row, the error in sds that a Gaussian would give the same probability. So the tails
    that a prediction has from its doubt about the noise are allowed for."""
    return held_out["pit"].copy(data=ndtri(held_out["pit"].values.clip(1e-15, 1 - 1e-15)))


def standard_errors(held_out: xr.Dataset, log: bool) -> xr.DataArray:
    """Each held-out row's error in sds. On a log scale the sd is of no such use."""
    if log:
        return normal_scores(held_out)
    return (held_out["observed"] - held_out["mean"]) / held_out["total_sd"]


def outlying(fit: Fit, held_out: xr.Dataset | None) -> Array:
    """Positions of training rows, worst first, that a Gaussian as wide as the middle half of the
    prediction would give in under 1 data set of 100.

    A noise curve swells to take in an outlier. Under one, a row that is still 2 sds out is judged by
    its error when `held_out`.
    """
    data = fit.data.modelled

    def measure(prediction: Distribution, at: Rows) -> dict[str, Array]:
        low, high = prediction.interval(0.5)
        return {"": np.abs(data.target[at] - prediction.mean) / (high - low) * 2 * ndtri(0.75)}

    distances = predictor_of(modelled(fit)).evaluate(
        data.inputs, measure, None, replace(data.particulars, times=None)
    )[""]
    if held_out is not None and fit.noise != "constant":
        errors = abs(standard_errors(held_out, fit.data.log_target))
        unseen = errors.reindex(row=data.rows).values
        distances = np.where(distances > 2, np.fmax(distances, unseen), distances)
    order = np.argsort(-distances)
    return order[distances[order] > -ndtri(0.005 / len(data))]
