"""Compile a target's PyMC model to a function that gives its log density and gradient.

For speed this uses a part of PyTensor that it does not promise to keep. If that is missing or has
changed, the compiled function's own call takes its place.
"""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from ...arrays import Array
from ...models.isolation import isolated_model
from .potentials import pymc_model
from .target import Density, Target

# For each density, its model and compiled function. PyTensor also keeps the machine code on disk,
# which `nutpie.compile_pymc_model` does not: that would cost half a minute in every process.
_compiled: dict[tuple[Any, ...], tuple[pm.Model, Any]] = {}
# One fit at a time: a compiled function holds its data, and PyTensor's settings are global.
lock = threading.Lock()


def log_density(target: Target) -> Density:
    """The target's log density and its gradient, as a function of the position.

    Targets of one layout share a compiled function, so it is valid until the next call of this one.
    """
    key = (target.build, *target.layout)
    with isolated_model():
        if key not in _compiled:
            _compiled[key] = _compile(target)
        model, function = _compiled[key]
        pm.set_data(target.values, model=model)
    code, data = _unwrapped(function, np.full(target.size, 0.1))
    return lambda position: code(position, *data)


def _unwrapped(function: Any, position: Array) -> tuple[Any, list[Array]]:
    """A PyTensor function's machine code and data, if they give its result at this position; or
    else the function itself, whose wrapper costs as much as a small model."""
    expected = np.append(*function(position))
    with suppress(Exception):
        code, data = function.vm.jit_fn, [each.storage[0] for each in function.input_storage[1:]]
        if np.array_equal(np.append(*code(position, *data)), expected, equal_nan=True):
            return code, data
    return function, []


def _compile(target: Target) -> tuple[pm.Model, Any]:
    model = pymc_model(target)
    logp, (position,) = model.logp(), model.value_vars
    # Fast maths rounds differently in fresh and in cached code, so a seed would not repeat.
    with pytensor.config.change_flags(numba__fastmath=False):
        function = pm.compile(
            [position], [logp, pytensor.grad(logp, position)], mode="NUMBA", trust_input=True
        )
        function(np.zeros(target.size))  # The first call is the one that compiles.
    return model, function


def interpreted() -> AbstractContextManager[Any]:
    """PyTensor evaluates its graphs by NumPy. A graph with the rows built into it would be compiled afresh
    for every fit, which takes longer than some thousands of evaluations."""
    return pytensor.config.change_flags(mode="FAST_COMPILE", cxx="")


@contextmanager
def quiet() -> Iterator[None]:
    """The libraries' advice is about models that the user did not write. PyTensor also logs a
    traceback when it skips a rewrite, which leaves the density as it was."""
    levels = {"pymc": logging.ERROR, "pytensor.graph.rewriting.basic": logging.CRITICAL}
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, level in levels.items():
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(level)
        yield
