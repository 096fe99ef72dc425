"""Run named jobs in other processes, outlive a worker that dies, and leave none behind."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import TypeVar

import joblib
import psutil
from joblib.externals.loky.process_executor import TerminatedWorkerError

Result = TypeVar("Result")

DIED = "The worker process died on every try, perhaps for lack of memory"
_TRIES_ALONE = 2

# joblib renews a worker whose memory has grown, as it does when PyMC is imported, and no job is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning, "joblib")


def in_workers(
    jobs: Mapping[str, Callable[[], Result]], processes: int
) -> Iterator[tuple[str, Result | None]]:
    """Each job's name as it ends, with its result, or with None if it kills its worker even when alone."""
    left = dict(jobs)
    while left:
        # joblib would use this process if asked for one.
        parallel = joblib.Parallel(max(processes, 2), return_as="generator_unordered", batch_size=1)
        calls = [joblib.delayed(_work)(os.getpid(), *each) for each in left.items()]
        try:
            for name, result in parallel(calls):
                del left[name]
                yield name, result
        except TerminatedWorkerError:
            # Jobs start in order, so these were running.
            for name in list(left)[:processes]:
                yield name, alone(left.pop(name))


def alone(job: Callable[[], Result]) -> Result | None:
    """In a worker that has no other job beside it. None if the worker dies each time."""
    for _ in range(_TRIES_ALONE):
        with suppress(TerminatedWorkerError):
            return joblib.Parallel(2)([joblib.delayed(_work)(os.getpid(), "", job)])[0][1]
    return None


def _work(parent: int, name: str, job: Callable[[], Result]) -> tuple[str, Result]:
    if parent in (each.pid for each in psutil.Process().parents()):
        _end_with(parent)
    return name, job()


@cache
def _end_with(parent: int) -> None:
    """A process that is killed cannot stop its workers, so each watches it."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
