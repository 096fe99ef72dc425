"""The table of predictions that users get for new rows."""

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

BELOW_ZERO = "the interval goes below zero, and no training target does"


def predicted_rows(
    fit: Fitted, new: NewRows, level: float, simultaneous: bool = False
) -> xr.Dataset:
    """What `Fit.predict` returns."""
    require_fraction("level", level)
    predictor = predictor_of(fit)
    if simultaneous and predictor.known_groups(new.groups).any():
        raise InputError(
            "A simultaneous band is for the curve of all groups together. Leave the column "
            f"{fit.data.structure and fit.data.structure.group} out of the new rows."
        )
    stretch = simultaneous_stretch(predictor, new.inputs, level) if simultaneous else 1.0

    def measure(prediction: Distribution, _: Rows) -> dict[str, Array]:
        return describe(prediction, level) | band(prediction, level, stretch)

    found = predictor.evaluate(new.inputs, measure, new.target_sd, new.groups)
    columns = {name: new.spread(each) for name, each in found.items()}
    remarks = new.remarks.copy()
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
