"""Parts of a PyMC model that are computed outside PyTensor."""

from collections.abc import Callable
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from ...arrays import Array

# A log density and its gradient, at a vector.
LogDensity = Callable[[Array], tuple[float, Array]]


_living: "WeakValueDictionary[UUID, _PythonOp]" = WeakValueDictionary()


def _named(key: UUID) -> "_PythonOp":
    return _living[key]


class _PythonOp(Op):
    """Compiled code copies the pickle of such an Op on every call to it. So it is pickled as a name, which
    means something only in this process, and not with the arrays that it can reach."""

    def __init__(self) -> None:
        self._key = uuid4()
        _living[self._key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self._key,)


class LogDensityOp(_PythonOp):
    """Takes a vector, and gives the value of `function` and its gradient. The function can be replaced
    after the graph is compiled."""

    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, function: LogDensity) -> None:
        super().__init__()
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


class MatrixVectorOp(_PythonOp):
    """The matrix in a shared variable, or its transpose, times a column.

    Compiled code takes that as a product of two matrices, which for a large one is several times as slow.
    """

    def __init__(self, shared: Any, transposed: bool = False) -> None:
        super().__init__()
        self.shared, self.transposed = shared, transposed

    def make_node(self, *inputs: Any) -> Apply[Any]:
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=(None, 1))])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        matrix, vector = self.shared.get_value(borrow=True), inputs[0][:, 0]
        outputs[0][0] = (vector @ matrix if self.transposed else matrix @ vector)[:, None]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [MatrixVectorOp(self.shared, not self.transposed)(cotangents[0])]

    L_op = pullback  # type: ignore[assignment]
