"""How an equation's parameters are sampled: without bounds, and along the axes of their Gaussian.

A parameter with one bound is that bound plus or minus an exponential, and one with two is a logistic
function between them. The prior stays flat, or normal, in the parameter itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.special import logit

from ...arrays import Array
from ...models.curves.equation import EquationCurve, with_limits
from ...models.formulas.parametric import Parametric
from ..mode import Mode
from .parameterisation import Parameterisation
from .target import Data

# A parameter that is nearer a bound than this many sds is centred at that distance.
_CLEARANCE = 0.7


@dataclass(frozen=True)
class Bounded(Parameterisation):
    function: Parametric

    def weights(self, xp: Any, position: Any, logs: Any, data: Data) -> tuple[Any, Any]:
        free = data["origin"] + xp.dot(data["axes"], position)
        one, two = data["one bound"], data["two bounds"]
        softplus = xp.logaddexp(0.0, -free * two)
        weights = (
            data["base"] + data["sign"] * xp.exp(free * one) + data["width"] * xp.exp(-softplus)
        )
        weights += (1 - one - two) * free
        log_jacobian = one * free - two * (free + 2 * softplus)
        return weights, xp.sum(log_jacobian - data["known"] * weights**2 / 2)

    def values(self, weights: Any, data: Data) -> Any:
        parameters = data["centre"] + pt.dot(data["expansion"], weights)
        value = with_limits(pt, self.function, parameters, data["features"])
        return (value - data["target"][0]) / data["target"][1]

    def start(self, weights: Array, logs: Array, data: Data, rng: np.random.Generator) -> Array:
        return rng.uniform(-1.5, 1.5, len(weights))


def bounded_data(curve: EquationCurve, found: Mode, features: Array, known: Array) -> Data:
    """`known` is each weight's prior precision."""
    lower, upper = curve.weights(curve.lower), curve.weights(curve.upper)
    below, above = np.isfinite(lower), np.isfinite(upper)
    one, two, factor = below ^ above, below & above, found.mean.factor
    sds, width = np.linalg.norm(factor, axis=1), np.where(two, upper - lower, np.inf)
    clearance = np.minimum(_CLEARANCE * sds, width / 3)
    at = np.clip(found.point.weights, lower + clearance, upper - clearance)
    distance = np.where(one, np.minimum(at - lower, upper - at), 1.0)
    share = np.where(two, (at - np.where(two, lower, 0)) / width, 0.5)
    width = np.where(two, width, 0.0)
    slope = np.where(two, width * share * (1 - share), np.where(above, -distance, distance))
    # No axis spans more than a few units of a logarithm, however ill-determined the parameter is.
    shrunk = np.where(one | two, np.minimum(1.5 * np.abs(slope) / sds, 1.0), 1.0)
    return {
        "origin": np.where(two, logit(share), np.where(one, np.log(distance), at)),
        "axes": factor * (shrunk / slope)[:, None],
        "one bound": one * 1.0,
        "two bounds": two * 1.0,
        "base": np.where(below, lower, np.where(above, upper, 0.0)),
        "sign": one * np.where(below, 1.0, -1.0),
        "width": width,
        "known": known,
        "centre": curve.centre,
        "expansion": curve.expansion,
        "features": features,
        "target": [curve.target_shift, curve.target_scale],
    }
