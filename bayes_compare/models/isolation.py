"""Keep the package's PyMC models apart from the caller's. Importing this module imports PyMC."""

from collections.abc import Iterator
from contextlib import contextmanager

import pymc as pm
import pytensor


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
