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
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle
import joblib
import psutil
from joblib.externals.loky.backend import get_context
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

DIED = "The worker process died on every try, perhaps for lack of memory"
_TRIES = 3
# What pickling raises for a value that no worker could be given.
_UNSENDABLE = (pickle.PicklingError, TypeError)
# A worker waits so long for another job, and keeps what it has imported and compiled.
_IDLE_SECONDS = 300
# The bytes that a worker holds once it has compiled a model and fitted a thousand rows.
_BARE_WORKER = 1.2e9
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class _Worker:
    """It is started by joblib's launcher, which unlike Python's own does not run the user's script again.
    joblib's executor would restart it when its memory grew, and so lose what it had compiled."""

    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(1, get_context("loky"), _begin, (os.getpid(),))
        others = set(multiprocessing.active_children())
        self._executor.submit(int)
        self._processes = set(multiprocessing.active_children()) - others
        self._timer = threading.Timer(0, int)

    def submit(self, pickled: bytes) -> "Future[Any]":
        self._timer.cancel()
        return self._executor.submit(_work, pickled, list(sys.path), Path.cwd())

    def rest(self) -> None:
        """Among the spare workers, for a while."""
        _spare.append(self)
        self._timer = threading.Timer(_IDLE_SECONDS, self._retire)
        self._timer.daemon = True
        self._timer.start()

    def kill(self) -> None:
        for process in self._processes:
            process.terminate()
        self._executor.shutdown(cancel_futures=True)

    def _retire(self) -> None:
        with suppress(ValueError):  # A pool has just taken it.
            _spare.remove(self)
            self.kill()


# Those that no pool is using.
_spare: list[_Worker] = []


def affordable_workers(bytes_each: float = 0.0) -> int:
    """One for each core, or as many as the free memory holds if each job needs so many bytes. A process that
    is itself a worker has only its own core."""
    if multiprocessing.parent_process() is not None:
        return 1
    held = psutil.virtual_memory().available // (_BARE_WORKER + bytes_each)
    return int(max(min(joblib.cpu_count(), held), 1))


def can_send(value: object) -> bool:
    """Whether a worker could be given it."""
    try:
        cloudpickle.dumps(value)
    except _UNSENDABLE:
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
        self._workers: dict[int, _Worker] = {}
        self._running: dict[Future[Any], tuple[int, _Job]] = {}
        self._fatal: list[_Job] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for number in sorted(self._workers, reverse=True):
            if error or self._running:
                self._workers[number].kill()
            else:
                self._workers[number].rest()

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
            died = isinstance(future.exception(), BrokenExecutor)
            if died:
                self._workers.pop(number).kill()
            self._fatal = [each for each in self._fatal if each is not job]
            if not died or job.tries == _TRIES:
                return job.name, None if died else future.result()
            self._fatal.append(job)

    def _start(self, number: int, job: _Job) -> None:
        job.tries += 1
        self._running[self._submit(number, job.pickled)] = number, job

    def _submit(self, number: int, pickled: bytes) -> "Future[Any]":
        if number not in self._workers:
            self._workers[number] = _spare.pop() if _spare else _Worker()
        try:
            return self._workers[number].submit(pickled)
        except BrokenExecutor:  # It died while it had no job.
            self._workers[number] = _Worker()
            return self._workers[number].submit(pickled)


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


def with_spare_workers(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """The jobs' results, in order. This process shares them with any workers that an earlier pool has left,
    which cost nothing to start."""
    shares = min(len(_spare) + 1, affordable_workers(), len(jobs))
    if shares < 2:
        return _each(jobs)
    with Pool(shares - 1) as pool:
        here = [0]
        for share in range(1, shares):
            try:
                pool.start(share - 1, str(share), partial(_each, jobs[share::shares]))
            except _UNSENDABLE:
                here.append(share)
        found = {share: _each(jobs[share::shares]) for share in here}
        while pool.busy:
            name, results = pool.next_ended()
            found[int(name)] = results or _each(jobs[int(name) :: shares])
    return [found[n % shares][n // shares] for n in range(len(jobs))]


def _each(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    return [job() for job in jobs]


def _work(pickled: bytes, import_path: list[str], folder: Path) -> Any:
    """A worker can outlast the caller's changes to its folder and to where it imports from."""
    sys.path[:] = import_path
    os.chdir(folder)
    return pickle.loads(pickled)()


def _begin(parent: int) -> None:
    """A process that is killed cannot stop its workers, so each watches it. It handles Ctrl-C too."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # For the libraries that are loaded already, and for those that are still to be.
    threadpool_limits(1)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threading.Thread(target=watch, daemon=True).start()
