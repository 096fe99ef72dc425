"""The change of variables by which one curve's weights are sampled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from ...arrays import Array
from ...models.curves import Curve
from ...models.weight_prior import WeightPrior
from .target import Data, along_spectrum


@dataclass(frozen=True)
class Parameterisation:
    """How one curve is sampled. `nonlinear` is None for a basis, whose size is then only data."""

    prefix: str
    spectral: bool
    nonlinear: Curve | None

    def own(self, data: Data) -> Data:
        return {
            name.removeprefix(self.prefix): data[name]
            for name in data
            if name.startswith(self.prefix)
        }

    def weights(self, xp: Any, position: Any, logs: Any, data: Data) -> tuple[Any, Any]:
        """The sampled weights, and their log prior with the Jacobian."""
        if self.spectral:
            return along_spectrum(xp, position, xp.sum(data["group"] * logs), 1.0, data)
        log_alpha = xp.dot(logs, data["members"])
        alpha = xp.exp(log_alpha) * data["governed"] + data["known"]
        weights = position / xp.sqrt(alpha + data["stiffness"])
        return weights, xp.sum(
            log_alpha - alpha * weights**2 - xp.log(alpha + data["stiffness"])
        ) / 2

    def values(self, weights: Any, data: Data) -> Any:
        """The curve at the rows, in a PyMC model."""
        from .potentials import with_gradient_of

        if self.nonlinear:
            return self.nonlinear.forward(pt, weights, data["features"])
        # A basis is held as (weights, rows), which halves the cost of a product. Compiled code would
        # copy its transpose: the value of the first product needs none, nor the gradient of the second.
        columns = data["columns"]
        return with_gradient_of(pt.dot(weights, columns), pt.dot(columns.T, weights))

    def start(self, weights: Array, logs: Array, data: Data, rng: np.random.Generator) -> Array:
        """A position from which a chain can start, given the weights at a mode."""
        if self.spectral:
            return rng.uniform(-2, 2, len(weights))
        unit = self.weights(np, np.ones(len(weights)), logs, data)[0]
        # nutpie refuses a start with a gradient of zero, as where a unit is switched off.
        return weights / unit + rng.normal(0, 1e-3, len(weights))


def nonlinear(curve: Curve) -> Curve | None:
    """Only its kind matters here, so that all folds and sizes share one compilation."""
    return None if curve.linear else curve.shape_only()


def curve_data(curve: Curve, features: Array) -> Data:
    return {"columns": features.T} if curve.linear else {"features": features}


def members_of(groups: WeightPrior, before: int, count: int) -> Array:
    """(all precisions, weights): one where the precision governs the weight."""
    return np.pad(groups.members, [(before, count - before - len(groups.members)), (0, 0)])


def direct_data(
    groups: WeightPrior, members: Array, alphas: Array, determined: Array, rows: float
) -> Data:
    share = np.clip(determined / groups.counts, 0, 0.9)
    stiffness = groups.precisions(alphas * share / (1 - share)) + rows * ~members.any(axis=0)
    return {
        "members": members,
        "governed": members.sum(axis=0),
        "known": groups.known,
        "stiffness": stiffness,
    }
