"""Run named jobs in local processes or on a Dask cluster, and outlive a worker that dies.

Each function yields a job's name with its text, or with None if it kills its worker even when alone.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..storage.files import write_files
from ..workers import alone, in_workers

Job = Callable[[], str]
Results = Iterator[tuple[str, str | None]]


def locally(jobs: Mapping[str, Job], processes: int, folder: Path) -> Results:
    """With one process it is this one, and `folder` remembers a job that ended it."""
    if processes == 1:
        for name, job in jobs.items():
            yield name, _here(job, folder / f"{name}.started")
        return
    yield from in_workers(jobs, min(processes, len(jobs)))


def on_cluster(jobs: Mapping[str, Job], address: str) -> Results:
    """Results come back over the network. Dask itself runs a job again if its worker dies."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]".') from error
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        # Dask raises TypeError for a tls:// address when it has no key.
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
        if (text := alone(job)) is not None:
            started.unlink()
        return text
    write_files(started.parent, {started.name: ""}, {})
    try:
        return job()
    finally:
        started.unlink(missing_ok=True)
