"""Several targets on the same rows. Each has its own curve and noise, and their noise may correlate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .arrays import Array, blocks, generator
from .data.new_rows import NewRows, scored_rows
from .data.prepare import in_order, paired
from .data.table import as_table
from .errors import InputError, unknown, warn_of
from .fits import Fit
from .methods import HMC, ML, Method, correlated
from .models.correlation import CORRELATIONS, Correlation, place_correlation
from .problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class JointFit:
    """`fits` holds each target's own Fit, by name."""

    fits: Mapping[str, Fit]
    noise_correlation: Correlation | None = None

    @property
    def trusted(self) -> bool:
        return all(fit.trusted for fit in self.fits.values())

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(f"{name}: {text}" for name, fit in self.fits.items() for text in fit.warnings)

    def predict(self, x: Any, level: float = 0.95) -> xr.Dataset:
        """As for one target, by `row` and `target`."""
        new = NewRows.read(as_table(x), self._first.data)
        warn_of(new.notes)
        each = [fit.predict_rows(new, level) for fit in self.fits.values()]
        return xr.concat(
            each, pd.Index(list(self.fits), name="target"), coords="minimal", compat="override"
        ).transpose("row", "target")

    def correlation(self, x: Any) -> xr.DataArray:
        """Of the noise, by `row`, `target` and `other`. It is the identity if it was not fitted."""
        labels = {"target": list(self.fits), "other": list(self.fits)}
        return xr.DataArray(
            self.correlations(self._first.complete(x)), labels, ("row", "target", "other")
        )

    def log_density(self, x: Any, y: Any) -> Array:
        """Of all the targets together, for each row. It is the sum of their own log densities, and
        what the correlation adds to that of a Gaussian with their means and sds."""
        table, cells = paired(x, y, len(self.fits))
        cells = in_order(cells, list(self.fits))
        rows = [
            scored_rows(table, each, fit.data)
            for each, fit in zip(cells, self.fits.values(), strict=True)
        ]
        if any(len(each) < len(table) for each in rows):
            raise InputError(" ".join(dict.fromkeys(note for each in rows for note in each.notes)))
        own = sum(
            fit.log_density(table, each.target)
            for fit, each in zip(self.fits.values(), rows, strict=True)
        )
        return own + self.correlation_gain(
            rows[0].inputs, np.column_stack([each.target for each in rows])
        )

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {fit!r}" for name, fit in self.fits.items())

    # The rest works on encoded inputs and serves the package itself.

    def correlations(self, inputs: Array) -> Array:
        if self.noise_correlation is None:
            return np.tile(np.eye(len(self.fits)), (len(inputs), 1, 1))
        x = self._first.data.scaling.inputs(inputs)
        return np.concatenate(
            [
                self.noise_correlation.estimate(x[at])
                for at in blocks(len(x), 100 * len(self.fits) ** 2)
            ]
        )

    def correlation_gain(self, inputs: Array, targets: Array) -> Array:
        """What the correlation adds to each row's log density."""
        moments = [fit.moments(inputs) for fit in self.fits.values()]
        mean, noise, total = (
            np.column_stack([each[name] for each in moments])
            for name in ("mean", "noise_sd", "total_sd")
        )
        errors, shares = (targets - mean) / total, noise / total
        # Doubt about the curves is taken as independent, so it dilutes the correlation.
        matrix = np.where(
            np.eye(len(self.fits)),
            1.0,
            self.correlations(inputs) * shares[:, :, None] * shares[:, None],
        )
        solved = np.linalg.solve(matrix, errors[:, :, None])[:, :, 0]
        return ((errors * (errors - solved)).sum(axis=1) - np.linalg.slogdet(matrix)[1]) / 2

    @property
    def _first(self) -> Fit:
        return next(iter(self.fits.values()))


def correlation_for(asked: str, problems: Sequence[Problem], methods: Sequence[Method]) -> str:
    """`auto` is `constant` wherever that can be fitted, and otherwise `none`."""
    if asked not in ("auto", *CORRELATIONS):
        raise unknown("correlation", asked, ("auto", *CORRELATIONS))
    able = (
        len(problems) > 1
        and any(map(fits_correlation, methods))
        and all(len(each.models) == 1 and each.models[0].plain for each in problems)
    )
    if asked == "auto":
        return "constant" if able else "none"
    if asked != "none" and not able:
        raise InputError(
            "Correlated noise needs several targets, the method ml or hmc, Gaussian noise with "
            "no known errors, and a model other than average."
        )
    return asked


def fits_correlation(method: Method) -> bool:
    return isinstance(method, HMC) or (isinstance(method, ML) and method.noise_fit == "joint")


def solve_together(problems: Sequence[Problem], method: Method, correlation: str) -> JointFit:
    """A method that cannot fit the correlation takes the targets one by one."""
    first, names = problems[0], [each.data.schema.target for each in problems]
    if correlation == "none" or not fits_correlation(method):
        return JointFit(
            {name: each.solve(method) for name, each in zip(names, problems, strict=True)}
        )
    rng = generator(first.seed, first.label, method.name, "together")
    curve, models = (
        place_correlation(correlation, first.data.x, rng),
        [each.models[0] for each in problems],
    )
    if isinstance(method, HMC):
        from .methods.correlated_target import sample

        fits, found = sample(method, models, [each.data for each in problems], curve, rng)
    else:
        apart = [
            method.fit(model, each.data, rng) for model, each in zip(models, problems, strict=True)
        ]
        fits, found = correlated.maximum_likelihood(apart, curve, rng)
    fits = [
        each.finished(replace(fit, joint=True), method)
        for each, fit in zip(problems, fits, strict=True)
    ]
    return JointFit(dict(zip(names, fits, strict=True)), found)
