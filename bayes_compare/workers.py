"""Run named jobs in other processes, outlive a worker that dies, and leave none behind.

Each worker is a process of its own that takes one job at a time. So a caller can give a job to the worker
that has compiled what it needs, and a worker that dies loses no job but its own.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle
import joblib
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

Result = TypeVar("Result")

DIED = "The worker process died on every try, perhaps for lack of memory"
_TRIES = 3
# A worker waits so long for another job, and keeps what it has imported and compiled.
_IDLE_SECONDS = 300
# The bytes that a worker holds once it has imported PyMC and compiled a model.
_BARE_WORKER = 8e8
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

# A worker whose memory has grown is renewed, and no job is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning, "joblib")

# Those that no pool is using.
_spare: list[ProcessPoolExecutor] = []


def affordable_workers(bytes_each: float = 0.0) -> int:
    """One for each core, or as many as the free memory holds if each job needs so many bytes. A process that
    is itself a worker has only its own core."""
    if multiprocessing.parent_process() is not None:
        return 1
    held = psutil.virtual_memory().available // (_BARE_WORKER + bytes_each)
    return int(max(min(joblib.cpu_count(), held), 1))


def spare_workers() -> int:
    """How many an earlier pool has left, which cost nothing to start."""
    return len(_spare)


def can_send(value: object) -> bool:
    """Whether a worker could be given it."""
    try:
        cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError):
        return False
    return True


@dataclass(eq=False)
class _Job:
    name: str
    pickled: bytes
    tries: int = 0


class Pool:
    """Workers by number, each started when it is first given a job. Use it as a context."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers: dict[int, ProcessPoolExecutor] = {}
        self._running: dict[Future[Any], tuple[int, _Job]] = {}
        self._fatal: list[_Job] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for number in sorted(self._workers, reverse=True):
            if error or self._running:
                self._workers[number].shutdown(kill_workers=True)
            else:
                _spare.append(self._workers[number])

    @property
    def idle(self) -> list[int]:
        """The workers that can take a job. A job that has killed its worker is first tried alone."""
        busy = {number for number, _ in self._running.values()}
        return [] if self._fatal else [n for n in range(self.size) if n not in busy]

    @property
    def busy(self) -> bool:
        return bool(self._running or self._fatal)

    def prepare(self, number: int, job: Callable[[], object]) -> None:
        """Have a worker do this before its first job. Nobody waits for it."""
        self._submit(number, cloudpickle.dumps(job))

    def start(self, number: int, name: str, job: Callable[[], object]) -> None:
        # Here and not in the executor's thread, since the caller goes on to fill the same objects' caches.
        self._start(number, _Job(name, cloudpickle.dumps(job)))

    def next_ended(self) -> tuple[str, Any]:
        """A job's name with its result, or with None if it kills its worker even when alone."""
        while True:
            if not self._running:
                self._start(0, self._fatal[0])
            future = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
            number, job = self._running.pop(future)
            died = isinstance(future.exception(), BrokenProcessPool)
            if died:
                self._workers.pop(number).shutdown(kill_workers=True)
            self._fatal = [each for each in self._fatal if each is not job]
            if not died or job.tries == _TRIES:
                return job.name, None if died else future.result()
            self._fatal.append(job)

    def _start(self, number: int, job: _Job) -> None:
        job.tries += 1
        self._running[self._submit(number, job.pickled)] = number, job

    def _submit(self, number: int, pickled: bytes) -> "Future[Any]":
        if number not in self._workers:
            self._workers[number] = _spare.pop() if _spare else _new_worker()
        call = partial(_work, pickled, list(sys.path), Path.cwd())
        try:
            return self._workers[number].submit(call)
        except BrokenProcessPool:  # It died while it had no job.
            self._workers[number] = _new_worker()
            return self._workers[number].submit(call)


def in_workers(
    jobs: Mapping[str, Callable[[], Result]], processes: int
) -> Iterator[tuple[str, Result | None]]:
    """Each job's name as it ends, with its result as `Pool.next_ended` gives it."""
    left = list(jobs.items())[::-1]
    with Pool(processes) as pool:
        while left or pool.busy:
            for number in pool.idle[: len(left)]:
                pool.start(number, *left.pop())
            yield pool.next_ended()


def alone(job: Callable[[], Result]) -> Result | None:
    """In a worker that has no other job beside it. None if the worker dies each time."""
    return dict(in_workers({"": job}, 1))[""]


def _new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_end_with, initargs=(os.getpid(),), env=_ONE_THREAD
    )


def _work(pickled: bytes, import_path: list[str], folder: Path) -> Any:
    """A worker can outlast the caller's changes to its folder and to where it imports from."""
    sys.path[:] = import_path
    os.chdir(folder)
    return pickle.loads(pickled)()


def _end_with(parent: int) -> None:
    """A process that is killed cannot stop its workers, so each watches it. It handles Ctrl-C too."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
