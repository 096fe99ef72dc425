"""A log density that is computed outside PyTensor, as a term of a PyMC model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Op

from ...arrays import Array

# A log density and its gradient, at a vector.
LogDensity = Callable[[Array], tuple[float, Array]]


class LogDensityOp(Op):
    """Takes a vector, and gives the value of `function` and its gradient. The function can be replaced
    after the graph is compiled."""

    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, function: LogDensity) -> None:
        self.function = function

    def value(self, vector: Any) -> Any:
        return self.make_node(vector).outputs[0]

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        value, gradient = self.function(inputs[0])
        outputs[0][0], outputs[1][0] = np.asarray(value, float), gradient

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1]]

    # Its name before PyTensor 3.
    L_op = pullback  # type: ignore[assignment]
