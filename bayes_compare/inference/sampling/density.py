"""The log density of one or several targets at a position, and the linear map that makes it round."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pymc as pm

from ...arrays import Array
from ...models.isolation import isolated_model, lock, quiet
from ...models.pymc_scope import Variable
from ..solvers.base import Optimum
from .compilation import log_density
from .ops import LogDensity
from .target import Target


@contextmanager
def sampled_model() -> Iterator[pm.Model]:
    """Open the PyMC model that a sampler is to draw from. Sample inside this context too."""
    # A trajectory may overflow far from the posterior, which ends it and is no concern of the user's.
    with lock, quiet(), np.errstate(all="ignore"), isolated_model(check_bounds=False) as model:
        yield model


class Density:
    """Of a PyMC model whose free variables are those of these targets, and then the `shared` ones."""

    def __init__(
        self, model: pm.Model, targets: Sequence[Target], shared: Sequence[Variable] = ()
    ) -> None:
        started = time.perf_counter()
        variables = [*(each for target in targets for each in target.variables), *shared]
        self._log_density = log_density(model, variables)
        self.compile_seconds = time.perf_counter() - started
        ends = np.cumsum([0, *(target.places[-1][1].stop for target in targets)]).tolist()
        self.targets, self.places = targets, list(map(slice, ends, ends[1:]))
        self.shared = slice(ends[-1], ends[-1] + sum(each.size for each in shared))

    def __call__(self, position: Array) -> tuple[float, Array]:
        """The value and the gradient. Where either cannot be computed, the value is −∞."""
        try:
            mapped = [
                each.transformed(position[at])
                for each, at in zip(self.targets, self.places, strict=True)
            ]
            value, gradient = self._log_density(
                np.concatenate([*(each[0] for each in mapped), position[self.shared]])
            )
            gradient = np.array(gradient)
            for (_, log_jacobian, pull_back), at in zip(mapped, self.places, strict=True):
                value, gradient[at] = value + log_jacobian, pull_back(gradient[at])
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(len(position))
        if not np.isfinite(value + gradient.sum()):
            return -np.inf, np.zeros(len(position))
        return float(value), gradient

    def start(self, optima: Sequence[Optimum]) -> Array:
        """The position of an optimum of each target."""
        own = [target.start(each) for target, each in zip(self.targets, optima, strict=True)]
        return np.concatenate([*own, np.zeros(self.shared.stop - self.shared.start)])

    @property
    def standard(self) -> Array:
        """Whether each coordinate is about standard normal already."""
        shared = np.zeros(self.shared.stop - self.shared.start, bool)
        return np.concatenate([*(each.standard for each in self.targets), shared])


@dataclass(frozen=True, eq=False)
class Whitened:
    """A density in coordinates z. The position is centre + z, with the `rotated` entries of z first
    multiplied by `axes`."""

    density: LogDensity
    centre: Array
    rotated: Array
    axes: Array

    @classmethod
    def about(
        cls, density: LogDensity, centre: Array, rotated: Array, full_rank: bool, widest: float
    ) -> "Whitened":
        """From the curvature at the centre, by differences over about one sd of each coordinate.

        full_rank: take out the correlations too. No axis is then longer than `widest`, in units of the
            coordinates' sds with the others held.
        """
        value, places = density(centre)[0], np.flatnonzero(rotated)
        if not np.isfinite(value):
            raise FloatingPointError("the log density is not finite where the sampler starts")
        widths, columns = 1e-2 * (np.abs(centre[places]) + 1e-2), []
        for n, place in enumerate(places):
            direction = np.arange(len(centre)) == place
            for _ in range(30):
                ahead, behind = (density(centre + side * widths[n] * direction) for side in (1, -1))
                fall = abs(2 * value - ahead[0] - behind[0])
                if 0.25 < fall < 1.5:
                    break
                widths[n] *= (
                    np.clip(np.sqrt(0.7 / max(fall, 1e-6)), 0.2, 30) if np.isfinite(fall) else 0.2
                )
            columns.append((behind[1] - ahead[1])[places] / 2)
        if not full_rank or not len(places):
            return cls(density, centre, places, np.diag(widths))
        curvature = np.array(columns) * widths
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        axes = widths[:, None] * vectors / np.sqrt(np.maximum(np.abs(values), widest**-2))
        return cls(density, centre, places, axes)

    def positions(self, z: Array) -> Array:
        """From coordinates along the last axis."""
        moved = z.copy()
        moved[..., self.rotated] = z[..., self.rotated] @ self.axes.T
        return self.centre + moved

    def __call__(self, z: Array) -> tuple[float, Array]:
        value, gradient = self.density(self.positions(z))
        gradient[self.rotated] = gradient[self.rotated] @ self.axes
        return value, gradient
