"""Keep the package's PyMC models apart from the caller's. Importing this module imports PyMC."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import pymc as pm
import pytensor

# One fit at a time: a compiled function holds its numbers, and PyTensor's settings are global.
lock = threading.RLock()


@contextmanager
def isolated_model(check_bounds: bool = True) -> Iterator[pm.Model]:
    """Open a new PyMC model that has no parent, with PyTensor in double precision.

    A plain `pm.Model()` adds its variables to any model that the caller has open. PyTensor reads
    `floatX` when a graph is built, compiled or given data, so do all three inside this context.
    """
    with (
        pytensor.config.change_flags(floatX="float64", warn_float64="ignore"),
        pm.Model(check_bounds=check_bounds, model=None) as model,
    ):
        yield model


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
