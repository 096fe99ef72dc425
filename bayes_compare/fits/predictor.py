"""A fit's predictions and draws at encoded inputs, in the user's units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ..arrays import Array, blocks
from ..data.new_rows import NewRows
from ..errors import require_fraction
from .prediction import Prediction, systematic

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint draws in the user's units: (draws, rows), and (draws, terms) for coefficients."""

    function: Array
    noise_sd: Array
    constant_noise: bool
    terms: list[str]
    coefficients: Array


class Predictor:
    def __init__(self, fit: "Fit") -> None:
        self.fit, self.data, self.parts = fit, fit.data, fit.parts

    def rows(self, new: NewRows, level: float) -> xr.Dataset:
        """What `Fit.predict` returns."""
        require_fraction("level", level)
        columns = self.evaluate(
            new.inputs, lambda prediction, _: describe(prediction, level), new.target_sd
        )
        rows = np.arange(len(new.usable)) if new.index is None else new.index.to_flat_index()
        labels = {"extrapolated": ("row", new.extrapolated), "note": ("row", new.remarks)}
        return xr.Dataset(
            {name: ("row", new.spread(values)) for name, values in columns.items()},
            {"row": ("row", rows), **labels},
            {"level": level},
        )

    def evaluate(
        self,
        inputs: Array,
        measure: Callable[[Prediction, slice], Mapping[str, Array]],
        target_sd: Array | None = None,
    ) -> dict[str, Array]:
        """Measure the prediction a block of rows at a time, and join the results."""
        width = sum(part.posterior.width for part in self.parts)
        results = [
            measure(self.prediction(inputs[at], None if target_sd is None else target_sd[at]), at)
            for at in blocks(len(inputs), width)
        ]
        return {name: np.concatenate([each[name] for each in results]) for name in results[0]}

    def prediction(self, inputs: Array, target_sd: Array | None = None) -> Prediction:
        """At all the rows at once. For many rows, use `evaluate`."""
        scaling = self.data.scaling
        x = scaling.inputs(inputs)
        found = Prediction.mixed(
            [part.share for part in self.parts],
            [part.posterior.predict(part.model, x) for part in self.parts],
        ).rescaled(scaling.target_shift, scaling.target_scale)
        if self.parts[0].model.kind == "known":
            found = replace(
                found,
                noise_variances=found.noise_variances + self._known_variance(inputs, target_sd),
            )
        return replace(found, conformity=self.fit.conformity)

    def moments(self, inputs: Array, target_sd: Array | None = None) -> dict[str, Array]:
        """The mean and the three standard deviations at each row."""
        return self.evaluate(inputs, lambda prediction, _: describe(prediction), target_sd)

    def draw(
        self, inputs: Array, count: int, rng: np.random.Generator, ordered: bool = False
    ) -> Draws:
        scaling, (names, matrix, shift) = self.data.scaling, self.terms()
        x = scaling.inputs(inputs)
        counts = np.bincount(systematic(np.array([part.share for part in self.parts]), count))
        pieces = [
            part.posterior.draw(
                part.model, x, matrix if names else np.empty((0, part.model.mean.size)), n, rng
            )
            for part, n in zip(self.parts, counts, strict=False)
        ]
        order = np.arange(count) if ordered else rng.permutation(count)
        function, noise_sd, terms = (
            np.concatenate(each)[order] * scaling.target_scale for each in zip(*pieces, strict=True)
        )
        constant = all(part.model.constant_noise for part in self.parts)
        if self.parts[0].model.kind == "known":
            noise_sd, constant = (
                np.sqrt(noise_sd**2 + self._known_variance(inputs)),
                constant and self.data.input_sd is None,
            )
        return Draws(function + scaling.target_shift, noise_sd, constant, names, terms + shift)

    def factor(self, inputs: Array) -> Array:
        """A matrix F such that the function's covariance is FFᵀ."""
        x, shares = self.data.scaling.inputs(inputs), np.array([part.share for part in self.parts])
        means, factors = zip(
            *(part.posterior.factor(part.model, x) for part in self.parts), strict=True
        )
        between = (np.array(means) - shares @ means).T * np.sqrt(shares)
        within = [np.sqrt(share) * each for share, each in zip(shares, factors, strict=True)]
        return np.hstack([between, *within]) * self.data.scaling.target_scale

    def terms(self) -> tuple[list[str], Array, Array]:
        """Names, and the matrix and shift that take weights to coefficients; empty if none."""
        scaling = self.data.scaling
        found = self.fit.model != "average" and self.parts[0].model.mean.coefficients(
            self.data.schema.names, scaling.input_shift, scaling.input_scale
        )
        names, matrix = found or ([], np.empty(0))
        return names, matrix, scaling.target_shift * (np.arange(len(names)) == 0)

    def _known_variance(self, inputs: Array, target_sd: Array | None = None) -> Array:
        data, variance = self.data, np.zeros(len(inputs))
        if data.target_sd is not None:
            typical = np.mean(data.target_sd**2)
            variance += typical if target_sd is None else np.nan_to_num(target_sd**2, nan=typical)
        for part in self.parts if data.input_sd is not None else ():
            members = part.posterior.weights[systematic(part.posterior.shares, 20)]
            variance += (
                part.share
                * part.model.input_variance(members, data.scaling.inputs(inputs))
                * data.scaling.target_scale**2
            )
        return variance


def describe(prediction: Prediction, level: float | None = None) -> dict[str, Array]:
    """The columns that users see; with a level, the interval too."""
    names = ("mean", "function_sd", "noise_sd", "total_sd")
    columns = {name: getattr(prediction, name) for name in names}
    if level is not None:
        columns["lower"], columns["upper"] = prediction.interval(level)
    return columns
