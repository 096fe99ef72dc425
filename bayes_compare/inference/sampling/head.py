"""The coordinates with which a position begins: the log precisions, then the noise curve's weights."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...models.model import Point
from ...models.prior import Hyperprior
from ...models.spectrum import Spectrum
from ..mode import Mode
from ..objective import Objective
from .parameterisation import Parameterisation, curve_data, direct_data, members_of, nonlinear
from .target import Data, log_precisions, precision_data, spectrum_data


@dataclass(frozen=True, eq=False)
class Head:
    """`noise_axes` takes what is sampled to the noise weights, unless those are `fixed`."""

    values: Data
    noise: Parameterisation
    noise_axes: Array
    fixed: Array | None

    @classmethod
    def at(cls, objective: Objective, found: Mode) -> "Head":
        model, point = objective.model, found.point
        groups, noise_groups = model.weight_prior, model.noise_prior
        # A spare entry keeps the vector of precisions from ever being empty.
        hyperpriors = [*groups.hyperpriors, *noise_groups.hyperpriors, Hyperprior(0.0, 0.0, 1.0)]
        values = precision_data(
            hyperpriors,
            np.concatenate([point.alphas, point.noise_alphas, [1.0]]),
            np.concatenate([found.determined, found.noise_determined, [1.0]]),
        )
        members = members_of(noise_groups, len(point.alphas), len(hyperpriors))
        own, axes = _noise_data(objective, found, members)
        return cls(
            values | {f"noise {name}": each for name, each in own.items()},
            Parameterisation("noise ", model.noise.linear, nonlinear(model.noise)),
            axes,
            point.noise_weights if model.level_prior.fixed else None,
        )

    @property
    def count(self) -> int:
        """Of the precisions."""
        return len(self.values["centre"])

    @property
    def size(self) -> int:
        return self.count + len(self.noise_axes)

    def logs(self, positions: Array) -> Array:
        return log_precisions(positions[..., : self.count], self.values)

    def read(self, positions: Array) -> tuple[Array, Array]:
        """Each draw's precisions and noise weights."""
        logs, own = self.logs(positions), self.noise.own(self.values)
        if self.fixed is not None:
            return np.exp(logs), np.tile(self.fixed, (len(logs), 1))
        pairs = zip(positions[:, self.count : self.size], logs, strict=True)
        sampled = np.array([self.noise.weights(np, *each, own)[0] for each in pairs])
        return np.exp(logs), sampled @ self.noise_axes.T

    def start(self, at: Point, rng: np.random.Generator) -> Array:
        """A position near this mode, from which a chain can start."""
        logs = np.log(np.concatenate([at.alphas, at.noise_alphas, [1.0]]))
        steps = (logs - self.values["centre"]) / np.maximum(self.values["scale"], 1e-9)
        steps += rng.uniform(-1, 1, self.count)
        own = self.noise.own(self.values)
        return np.append(steps, self.noise.start(at.noise_weights, self.logs(steps), own, rng))


def _noise_data(objective: Objective, found: Mode, members: Array) -> tuple[Data, Array]:
    model, mean, point, jacobian = objective.model, found.mean, found.point, found.marginal.jacobian
    level, features, axes = model.level_prior, objective.noise_features, np.eye(model.noise.size)
    if model.noise.linear:
        spare = np.maximum(1 - mean.leverage, 1e-3)
        working = jacobian @ point.noise_weights + 1 - mean.beta * mean.residuals**2 / spare
        if model.likelihood.known_errors:
            # The mode can lie at no extra scatter, so centre on the least that the rows could show.
            total = 1 / mean.beta
            share = np.clip(1 / objective.beta(point.noise_weights) / total, len(total) ** -0.5, 1)
            working, spare = -np.log(share * total), spare * share**2
        spectrum = Spectrum.of_design(jacobian, working, spare / 2, model.noise_prior.flat)
        values = spectrum_data(spectrum) | {"group": members.any(axis=1)}
        features, axes = jacobian @ spectrum.axes, spectrum.axes
    else:
        values = direct_data(
            model.noise_prior,
            members,
            point.noise_alphas,
            found.noise_determined,
            len(jacobian) / 2,
        )
    offset = model.noise.forward(np, np.zeros(model.noise.size), objective.noise_features)
    values |= curve_data(model.noise, 0 * features if level.fixed else features) | {
        "intercept": axes[0],
        "offset": offset,
        "level": [level.shape, level.rate, 0],
    }
    if level.fixed:
        # The position is then a spare normal that moves nothing.
        values |= {
            "offset": np.full(len(offset), np.log(level.fixed)),
            "level": [0, 0, 1],
            "intercept": [0],
        }
    return values, axes
