"""Several targets on the same rows. Each has its own curve and noise, and their noise may correlate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array, blocks
from ..data.dataset import Dataset
from ..data.new_rows import NewRows, complete_inputs, scored_rows
from ..data.prepare import in_order, paired
from ..data.table import as_table
from ..errors import InputError, warn_of
from ..findings import Finding
from ..models.correlation import Correlation
from .fit import Fit
from .rows import predicted_rows
from .transformed import predictor_of


@dataclass(frozen=True, eq=False, repr=False)
class JointFit:
    """`fits` holds each target's own Fit, by name."""

    fits: Mapping[str, Fit]
    noise_correlation: Correlation | None = None

    @property
    def method(self) -> str:
        return next(iter(self.fits.values())).method

    @property
    def trusted(self) -> bool:
        return all(fit.trusted for fit in self.fits.values())

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.checks)

    @property
    def checks(self) -> tuple[Finding, ...]:
        """Each target's findings. Their messages start with its name."""
        return tuple(
            replace(each, message=f"{name}: {each.message}")
            for name, fit in self.fits.items()
            for each in fit.checks
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return self._data.notes

    def predict(
        self, x: Any, level: float = 0.95, *, target_sd: Any = None, simultaneous: bool = False
    ) -> xr.Dataset:
        """As for one target, by `row` and `target`."""
        new = NewRows.read(as_table(x), self._data, target_sd)
        warn_of(new.notes)
        each = [predicted_rows(fit, new, level, simultaneous) for fit in self.fits.values()]
        return xr.concat(
            each, pd.Index(list(self.fits), name="target"), coords="minimal", compat="override"
        ).transpose("row", "target")

    def correlation(self, x: Any) -> xr.DataArray:
        """Of the noise, by `row`, `target` and `other`. It is the identity if it was not fitted."""
        labels = {"target": list(self.fits), "other": list(self.fits)}
        return xr.DataArray(
            _correlations(self, complete_inputs(x, self._data)), labels, ("row", "target", "other")
        )

    def log_density(self, x: Any, y: Any, *, target_sd: Any = None) -> Array:
        """Of all the targets together, for each row. It is the sum of their own log densities, and
        what the correlation adds to that of a Gaussian with their means and sds."""
        table, cells = paired(x, y, len(self.fits))
        cells = in_order(cells, list(self.fits))
        rows = [
            scored_rows(table, each, fit.data, target_sd)
            for each, fit in zip(cells, self.fits.values(), strict=True)
        ]
        if any(len(each) < len(table) for each in rows):
            raise InputError(" ".join(dict.fromkeys(note for each in rows for note in each.notes)))
        own = sum(
            fit.log_density(table, each.target, target_sd=target_sd)
            for fit, each in zip(self.fits.values(), rows, strict=True)
        )
        return own + correlation_gain(
            self, rows[0].inputs, np.column_stack([each.target for each in rows])
        )

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {fit!r}" for name, fit in self.fits.items())

    @property
    def _data(self) -> Dataset:
        """The inputs, which the targets share."""
        return next(iter(self.fits.values())).data


def correlation_gain(joint: JointFit, inputs: Array, targets: Array) -> Array:
    """What the correlation adds to each row's log density."""
    moments = [predictor_of(fit).moments(inputs) for fit in joint.fits.values()]
    mean, noise, total = (
        np.column_stack([each[name] for each in moments])
        for name in ("mean", "noise_sd", "total_sd")
    )
    errors, shares = (targets - mean) / total, noise / total
    # Doubt about the curves is taken as independent, so it dilutes the correlation.
    diluted = _correlations(joint, inputs) * shares[:, :, None] * shares[:, None]
    matrix = np.where(np.eye(len(joint.fits)), 1.0, diluted)
    solved = np.linalg.solve(matrix, errors[:, :, None])[:, :, 0]
    return ((errors * (errors - solved)).sum(axis=1) - np.linalg.slogdet(matrix)[1]) / 2


def _correlations(joint: JointFit, inputs: Array) -> Array:
    count, found = len(joint.fits), joint.noise_correlation
    if found is None:
        return np.tile(np.eye(count), (len(inputs), 1, 1))
    x = joint._data.scaling.inputs(inputs)
    return np.concatenate([found.estimate(x[at]) for at in blocks(len(x), 100 * count**2)])
