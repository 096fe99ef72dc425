"""A parameter with bounds, on the scale on which PyMC samples it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..arrays import Array

# A parameter that is nearer a bound than this many sds is centred at that distance.
_CLEARANCE = 0.7
# One sd of a parameter spans at most so many units of the transformed scale.
_WIDEST = 1.5


@dataclass(frozen=True)
class Bounded:
    """The parameter is centre + unit × its weight. With one finite bound, its transform is ln of the
    distance from that. With two, it is the logit of the share of the way between them."""

    lower: float
    upper: float
    centre: float
    unit: float

    def inside(self, weight: float, sd: float) -> float:
        """The parameter at this weight, moved clear of the bounds. `sd` is the weight's."""
        clearance = min(_CLEARANCE * sd * self.unit, (self.upper - self.lower) / 3)
        value = self.centre + self.unit * weight
        return float(np.clip(value, self.lower + clearance, self.upper - clearance))

    def tangent(self, weight: float, sd: float) -> tuple[float, float]:
        """The offset and the slope of a line in the weight that follows the transform near this one."""
        value = self.inside(weight, sd)
        distances = np.array([value - self.lower, self.upper - value])
        finite = distances[np.isfinite(distances)]
        if not len(finite):
            return self.centre, self.unit
        transformed = np.log(finite[0] / finite[1] if len(finite) == 2 else finite[0])
        slope = min(self.unit * np.sum(1 / finite), _WIDEST / sd)
        slope *= 1 if np.isfinite(self.lower) else -1
        return float(transformed - slope * weight), float(slope)

    def weights(self, transformed: Array) -> Array:
        """The weights that have these values of the transform."""
        if np.isfinite(self.lower) and np.isfinite(self.upper):
            values = self.lower + (self.upper - self.lower) * expit(transformed)
        elif np.isfinite(self.lower):
            values = self.lower + np.exp(transformed)
        elif np.isfinite(self.upper):
            values = self.upper - np.exp(transformed)
        else:
            values = transformed
        return (values - self.centre) / self.unit
