"""How the free variables of a PyMC model relate to the package's own unknowns.

The package keeps its unknowns in scaled units and on scales without bounds, in the vectors that `SLOTS`
names. PyMC's own transform of each variable is a linear function of a piece of one such vector.
"""

import numpy as np

from ..arrays import Array
from .model import Model, Point

# ln of a curve's own hyperparameters, of the precisions of w and of u, and of the excess of the shape;
# the parameters of a `Dependence` and of `InputErrors`; and u, w and the rows' shared errors.
SLOTS = (
    "kernel",
    "alphas",
    "noise_alphas",
    "shape",
    "dependence",
    "input_errors",
    "noise_weights",
    "weights",
    "group_effects",
    "series",
)

# A vector for each slot, or a matrix with a row for each draw.
Unknowns = dict[str, Array]


def unknowns_at(point: Point, model: Model) -> Unknowns:
    """The point's values. It has none for the rows' shared errors."""
    parameter = model.likelihood.shape_parameter
    excess = [] if parameter is None or point.shape is None else [point.shape - parameter.lower]
    return {
        "kernel": model.mean.hyperparameters,
        "alphas": np.log(point.alphas),
        "noise_alphas": np.log(point.noise_alphas),
        "shape": np.log(excess),
        "dependence": point.dependence,
        "input_errors": point.input_errors,
        "noise_weights": point.noise_weights,
        "weights": point.weights,
    }
