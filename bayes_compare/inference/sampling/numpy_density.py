"""A target whose density and gradient are written out in NumPy, so that there is nothing to compile."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Op

from ...arrays import Array
from .target import Data, Target


def numpy_target(density: Callable[[Array], tuple[float, Array]], size: int) -> Target:
    """For a posterior that is close to a standard normal, and so needs little tuning."""

    def first(rng: np.random.Generator) -> Array:
        return rng.uniform(-1.5, 1.5, size)

    return Target(_potential, size, {}, None, (density,), first, True, density=density)


class _ValueAndGradient(Op):
    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, density: Any) -> None:
        self.density = density

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = map(np.asarray, self.density(inputs[0]))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1]]

    # Its name before PyTensor 3.
    L_op = pullback  # type: ignore[assignment]


def _potential(position: Any, data: Data, density: Any) -> None:
    """The density in a PyMC model, for PyMC's own samplers."""
    pm.Potential("hyperparameters", _ValueAndGradient(density).make_node(position).outputs[0])
