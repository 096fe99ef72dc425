"""Run tasks on this machine or on a Dask cluster, and keep each result as soon as it arrives."""

import hashlib
import inspect
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd

from ..errors import InputError
from ..inference.threads import one_thread
from ..storage.files import write_files
from .contract import Tables, Task

# Parts of the package that no task runs. A cell's key holds the arguments that they pass to it.
_PRESENTATION = (
    "cli",
    "report",
    "studies/lessons",
    "study/charts.py",
    "study/gallery.py",
    "study/page.py",
    "study/runner.py",
    "study/sections.py",
    "study/summary.py",
)
# The number of BLAS threads is set for a whole process, so a process runs one task at a time.
_lock = threading.Lock()


def execute(
    tasks: Sequence[Task],
    folder: Path,
    jobs: int,
    scheduler: str | None,
    progress: Callable[[int, int, str], None],
) -> Tables:
    """Each table, joined over the tasks in their order. Tasks with a result in `folder` are not run."""
    files = [folder / f"{_key(task)}.json" for task in tasks]
    todo = {
        file.name: task for file, task in zip(files, tasks, strict=True) if _saved(file) is None
    }
    done = len(tasks) - len(todo)
    progress(done, len(tasks), f"cells, {done} of them from an earlier run")
    if todo:
        for name, text in _on_cluster(todo, scheduler) if scheduler else _locally(todo, jobs):
            write_files(folder, {name: text}, {})
            done += 1
            if done * 100 // len(tasks) > (done - 1) * 100 // len(tasks):
                progress(done, len(tasks), "cells")
    rows: dict[str, list[dict[str, object]]] = {}
    for file in files:
        for name, records in (_saved(file) or {}).items():
            rows.setdefault(name, []).extend(records)
    return {name: pd.DataFrame(records) for name, records in rows.items()}


@cache
def _fingerprint() -> str:
    """A hash of the code and bundled data that results are computed from.

    It covers all shipped studies, since they import from one another. It is the same for a wheel,
    where they lie inside the package's folder, as for an editable install, where they lie beside it.
    """
    studies = Path(inspect.getfile(import_module("bayes_compare.studies"))).parent
    texts = {}
    for prefix, folder in (("", Path(__file__).parents[1]), ("studies", studies)):
        for file in (*folder.rglob("*.py"), *folder.rglob("sets/*.csv")):
            name = prefix / file.relative_to(folder)
            if not any(map(name.is_relative_to, _PRESENTATION)):
                texts[name.as_posix()] = file.read_text("utf-8")
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()


@cache
def _origin(function: Callable[..., Tables]) -> str:
    module = inspect.getsource(inspect.getmodule(function))  # type: ignore[arg-type]
    return str(
        joblib.hash(
            [
                _fingerprint(),
                module,
                function.__name__,
                *map(version, ("numpy", "scipy", "pymc", "nutpie")),
            ]
        )
    )


def _key(task: Task) -> str:
    return str(joblib.hash([_origin(task.function), task.arguments]))


def _saved(file: Path) -> dict[str, list[dict[str, object]]] | None:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        return None


def _run(name: str, task: Task, fingerprint: str) -> tuple[str, str]:
    if fingerprint != _fingerprint():
        raise InputError(
            "A worker has another version of bayes-compare. Install the same one everywhere."
        )
    with _lock, one_thread():
        tables = task.function(*task.arguments)
    return name, json.dumps({name: table.to_dict("records") for name, table in tables.items()})


def _locally(todo: Mapping[str, Task], jobs: int) -> Iterator[tuple[str, str]]:
    parallel = joblib.Parallel(min(jobs, len(todo)), return_as="generator_unordered", batch_size=1)
    yield from parallel(joblib.delayed(_run)(*each, _fingerprint()) for each in todo.items())


def _on_cluster(todo: Mapping[str, Task], address: str) -> Iterator[tuple[str, str]]:
    """Results come back over the network. Dask runs a task again if its worker dies."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError('A scheduler needs Dask: pip install "bayes-compare[dask]".') from error
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        futures = client.map(
            _run, list(todo), list(todo.values()), fingerprint=_fingerprint(), pure=False
        )
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
