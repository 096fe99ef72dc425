"""Compile a PyMC model's log density once for all models that differ only in their numbers.

Folds, simulations and bases of other sizes give the same graph with other values in its shared variables.
PyTensor also keeps the machine code on disk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Constant
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.math import Dot
from pytensor.tensor.type import TensorType

from ...models.pymc_scope import Variable
from .ops import LogDensity, LogDensityOp, MatrixVectorOp

# From so many entries on, a design's products with the weights take most of a step.
_LARGE = 100_000


@dataclass(frozen=True, eq=False)
class _Compiled:
    """`function` takes the model's transformed variables as one vector, whose pieces end at `ends`."""

    function: Any
    numbers: list[Any]
    ops: list[LogDensityOp]
    ends: Any


_compiled: dict[tuple[Any, ...], _Compiled] = {}


def log_density(model: pm.Model, variables: Sequence[Variable]) -> LogDensity:
    """As a function of the transforms of these variables, end to end, which must be all its free ones.

    Models of one structure share a compiled function, so it is valid only until the next call of this one.
    Call both inside `isolated_model`.
    """
    structure, numbers, ops = _structure(model)
    key = str(pytensor.config.mode), structure
    if key not in _compiled:
        _compiled[key] = _compile(model, variables, numbers, ops)
    found = _compiled[key]
    for kept, own in zip(found.numbers, numbers, strict=True):
        kept.set_value(own.get_value(borrow=True), borrow=True)
    for kept, own in zip(found.ops, ops, strict=True):
        kept.function = own.function
    found.ends.set_value(np.cumsum([0, *(each.size for each in variables)]))
    return found.function


def _structure(model: pm.Model) -> tuple[tuple[Any, ...], list[Any], list[LogDensityOp]]:
    """A description of the model's graph in which only its shared numbers and the functions of its Ops
    are left out; and those, in an order that follows from the description."""
    observed = [model.rvs_to_values[each] for each in model.observed_RVs]
    nodes = list(ancestors([*model.basic_RVs, *model.potentials, *observed]))
    places = {each: n for n, each in enumerate(nodes)}
    key, numbers, ops = [], [], []
    for each in nodes:
        description: Any = None
        if each.owner:
            description = (
                str(each.owner.op),
                each.index,
                tuple(places[n] for n in each.owner.inputs),
            )
            if isinstance(each.owner.op, LogDensityOp):
                ops.append(each.owner.op)
        elif isinstance(each, Constant):
            description = (
                each.data.tobytes() if isinstance(each.data, np.ndarray) else repr(each.data)
            )
        elif isinstance(each, SharedVariable) and isinstance(each.type, TensorType):
            numbers.append(each)
            description = _is_large(each)
        key.append((str(each.type), description))
    return tuple(key), numbers, ops


def _compile(
    model: pm.Model, variables: Sequence[Variable], numbers: list[Any], ops: list[LogDensityOp]
) -> _Compiled:
    vector = pt.dvector("transformed")
    ends = pytensor.shared(np.zeros(len(variables) + 1, np.int64))
    pieces = {}
    for n, each in enumerate(variables):
        value = model.rvs_to_values[each.variable]
        piece = vector[ends[n] : ends[n + 1]] if value.ndim else vector[ends[n]]
        pieces[value] = pt.specify_shape(piece, value.type.shape) if value.ndim else piece
    with model:
        logp = _with_quick_products(graph_replace(model.logp(), pieces, strict=False))
        # Fast maths rounds differently in fresh and in cached code, so a seed would not repeat.
        with pytensor.config.change_flags(numba__fastmath=False):
            mode = None if pytensor.config.mode == "FAST_COMPILE" else "NUMBA"
            function = pm.compile(
                [vector], [logp, pytensor.grad(logp, vector)], mode=mode, trust_input=True
            )
            ends.set_value(np.cumsum([0, *(each.size for each in variables)]))
            function(np.zeros(ends.get_value()[-1]))  # The first call is the one that compiles.
    return _Compiled(function, numbers, ops, ends)


def _is_large(variable: Any) -> bool:
    return (
        isinstance(variable, SharedVariable) and np.size(variable.get_value(borrow=True)) >= _LARGE
    )


def _with_quick_products(logp: Any) -> Any:
    products: dict[Any, Any] = {}
    for each in ancestors([logp]):
        if each.owner and isinstance(each.owner.op, Dot):
            matrix, column = each.owner.inputs
            if _is_large(matrix) and column.type.shape[1:] == (1,):
                products[each] = MatrixVectorOp(matrix)(column)
    return graph_replace(logp, products) if products else logp
