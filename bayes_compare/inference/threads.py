"""Holding BLAS to one thread, which is faster on small matrices and orders sums alike everywhere."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded before the controller looks.
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread(wanted: bool = True) -> AbstractContextManager[Any]:
    return _controller().limit(limits=1) if wanted else nullcontext()
