"""Holding BLAS to one thread, which is faster on small matrices and orders sums alike everywhere.

The threads that it was allowed can then go to tasks that do not depend on each other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded before the controller looks.
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_allowed = ContextVar("allowed threads", default=0)


def cores() -> int:
    """As many as BLAS may use outside `one_thread`: all, unless OMP_NUM_THREADS or the like is set."""
    if allowed := _allowed.get():
        return allowed
    libraries = _controller().select(user_api="blas").lib_controllers
    return min((each.num_threads or 1 for each in libraries), default=1)


@contextmanager
def one_thread(wanted: bool = True, alone: bool = True) -> Iterator[None]:
    """Unless this process is `alone`, it leaves the other cores to its fellow workers."""
    token = _allowed.set(cores() if alone else 1)
    try:
        with _controller().limit(limits=1 if wanted else None):
            yield
    finally:
        _allowed.reset(token)
