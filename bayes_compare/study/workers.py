"""Run named jobs in local processes or on a Dask cluster, and outlive a worker that dies.

Each function yields a job's name with its text, or with None if it kills its worker even when alone.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from ..errors import InputError
from ..storage.files import write_files

Job = Callable[[], str]
Results = Iterator[tuple[str, str | None]]
_TRIES_ALONE = 2


def locally(jobs: Mapping[str, Job], processes: int, folder: Path) -> Results:
    """With one process it is this one, and `folder` remembers a job that ended it."""
    if processes == 1:
        for name, job in jobs.items():
            yield name, _here(job, folder / f"{name}.started")
        return
    left = dict(jobs)
    while left:
        parallel = joblib.Parallel(
            # joblib would use this process if asked for one.
            max(min(processes, len(left)), 2),
            return_as="generator_unordered",
            batch_size=1,
        )
        try:
            for name, text in parallel(joblib.delayed(_named)(*each) for each in [*left.items()]):
                del left[name]
                yield name, text
        except TerminatedWorkerError:
            # Jobs start in order, so these were running.
            for name in list(left)[:processes]:
                yield name, _alone(left.pop(name))


def on_cluster(jobs: Mapping[str, Job], address: str) -> Results:
    """Results come back over the network. Dask itself runs a job again if its worker dies."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError('A scheduler needs Dask: pip install "bayes-compare[dask]".') from error
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        futures, left = client.map(_named, list(jobs), list(jobs.values()), pure=False), dict(jobs)
        for future in as_completed(futures, loop=client.loop):
            with suppress(KilledWorker):
                name, text = future.result()
                del left[name]
                yield name, text
        # Dask blames every job that was waiting on the worker.
        for name, job in left.items():
            try:
                yield client.submit(_named, name, job, pure=False).result()
            except KilledWorker:
                yield name, None


def _named(name: str, job: Job) -> tuple[str, str]:
    return name, job()


def _here(job: Job, started: Path) -> str | None:
    if started.exists():
        if (text := _alone(job)) is not None:
            started.unlink()
        return text
    write_files(started.parent, {started.name: ""}, {})
    try:
        return job()
    finally:
        started.unlink(missing_ok=True)


def _alone(job: Job) -> str | None:
    for _ in range(_TRIES_ALONE):
        with suppress(TerminatedWorkerError):
            return str(joblib.Parallel(2)([joblib.delayed(job)()])[0])
    return None
