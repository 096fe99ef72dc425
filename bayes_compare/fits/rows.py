"""The table of predictions that users get for new rows."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ..arrays import Array
from ..data.new_rows import NewRows
from ..errors import InputError, require_fraction
from ..models.distribution import Distribution
from .bands import band, simultaneous_stretch
from .fitted import Fitted
from .predictor import Rows, describe
from .transformed import predictor_of

# Notes on a row.
NOT_FINITE = "the equation is not finite here"

FORECAST = "a forecast from the last residuals, which the band for the curve does not use"
BELOW_ZERO = "the interval goes below zero, and no training target does"


def predicted_rows(
    fit: Fitted, new: NewRows, level: float, simultaneous: bool = False
) -> xr.Dataset:
    """What `Fit.predict` returns."""
    require_fraction("level", level)
    predictor = predictor_of(fit)
    if simultaneous and np.any(predictor.in_known_groups(new.particulars)):
        raise InputError(
            "A simultaneous band is for the curve of all groups together. Leave the column "
            f"{fit.data.structure and fit.data.structure.group} out of the new rows."
        )
    stretch = simultaneous_stretch(predictor, new.inputs, level) if simultaneous else 1.0

    def measure(prediction: Distribution, _: Rows) -> dict[str, Array]:
        return describe(prediction, level) | band(prediction, level, stretch)

    found = predictor.evaluate(new.inputs, measure, new.target_sd, new.particulars)
    remarks = new.remarks.copy()
    if np.any(ahead := predictor.forecasts(new.particulars)):
        untimed = replace(new.particulars, times=None)
        found |= predictor.evaluate(
            new.inputs, lambda each, _: band(each, level, stretch), new.target_sd, untimed
        )
        rows = np.flatnonzero(new.usable)[ahead]
        remarks[rows] = [f"{each}; {FORECAST}".removeprefix("; ") for each in remarks[rows]]
    columns = {name: new.spread(each) for name, each in found.items()}
    remarks[new.usable & np.isnan(columns["mean"])] = NOT_FINITE
    if fit.data.target.min() > 0:
        remarks[(remarks == "") & (columns["lower"] < 0)] = BELOW_ZERO
    rows = np.arange(len(new.usable)) if new.index is None else new.index.to_flat_index()
    labels = {"extrapolated": ("row", new.extrapolated), "note": ("row", remarks)}
    return xr.Dataset(
        {name: ("row", values) for name, values in columns.items()},
        {"row": ("row", rows), **labels},
        {"level": level},
    )
