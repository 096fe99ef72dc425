"""Run tasks, and keep each result as soon as it arrives."""

import hashlib
import inspect
import json
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd

from ..errors import FitWarning, InputError
from ..inference.threads import one_thread
from ..storage.files import remove_abandoned_scratch, write_files
from ..workers import DIED
from .tasks import Tables, Task
from .workers import locally, on_cluster

# Parts of the package that no task runs. A cell's key holds the arguments that they pass to it.
_PRESENTATION = (
    "cli",
    "execution/workers.py",
    "report",
    "studies/lessons",
    "study/advice.py",
    "study/charts.py",
    "study/designs/sections.py",
    "study/designs/study.py",
    "study/designs/summary.py",
    "study/entry.py",
    "study/gallery.py",
    "study/page.py",
    "study/problems.py",
    "study/runner.py",
    "study/sections.py",
    "study/summary.py",
    "study/tally.py",
    "study/verdicts.py",
    "study/wording.py",
)
# The number of BLAS threads is set for a whole process, so a process runs one task at a time. That task
# may run others, as when a study simulates.
_lock = threading.RLock()


def execute(
    tasks: Sequence[Task],
    folder: Path,
    jobs: int,
    scheduler: str | None,
    progress: Callable[[int, int, str], None],
    noun: str = "cells",
) -> tuple[Tables, list[Task]]:
    """Each table, joined over the tasks in their order; and the tasks that kept killing their worker.

    Tasks with a result in `folder` are not run. A failed one leaves none, so a later run tries it again.
    `progress` calls them by the `noun`.
    """
    remove_abandoned_scratch(folder)
    files = [folder / f"{_key(task)}.json" for task in tasks]
    todo = {
        file.name: partial(_run, task, environment())
        for file, task in zip(files, tasks, strict=True)
        if _saved(file) is None
    }
    done, lost = len(tasks) - len(todo), set()
    progress(done, len(tasks), f"{noun}, {done} of them from an earlier run")
    if todo:
        for name, text in on_cluster(todo, scheduler) if scheduler else locally(todo, jobs, folder):
            if text is None:
                lost.add(name)
            else:
                write_files(folder, {name: text}, {})
            done += 1
            if done * 100 // len(tasks) > (done - 1) * 100 // len(tasks):
                progress(done, len(tasks), noun)
    rows: dict[str, list[dict[str, object]]] = {}
    failed = [task for file, task in zip(files, tasks, strict=True) if file.name in lost]
    for file, task in zip(files, tasks, strict=True):
        saved = _saved(file)
        if saved is None and task.failed:
            saved = _records(task.failed(*task.arguments, f"{DIED}: {task}."))
        for name, records in (saved or {}).items():
            rows.setdefault(name, []).extend(records)
    return {name: pd.DataFrame(records) for name, records in rows.items()}, failed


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


def environment() -> dict[str, str]:
    """What a result depends on beside its task, and so what a worker must have too."""
    return {"bayes-compare": _fingerprint()} | _library_versions()


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("numpy", "scipy", "pymc", "pytensor", "nutpie")}


@cache
def _origin(function: Callable[..., Tables]) -> str:
    module = inspect.getsource(inspect.getmodule(function))  # type: ignore[arg-type]
    return str(joblib.hash([environment(), module, function.__name__]))


def _key(task: Task) -> str:
    return str(joblib.hash([_origin(task.function), task.identity or task.arguments]))


def _saved(file: Path) -> dict[str, list[dict[str, object]]] | None:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        return None


def _run(task: Task, expected: Mapping[str, str]) -> str:
    for name, own in environment().items():
        if own != expected[name]:
            detail = f" ({own}, not {expected[name]})" * (name != "bayes-compare")
            raise InputError(
                f"A worker has another version of {name}{detail}. Install the same one everywhere."
            )
    with _lock, one_thread(alone=False), warnings.catch_warnings():
        # A run makes thousands of fits, and records what it needs of their warnings.
        warnings.simplefilter("ignore", FitWarning)
        return json.dumps(_records(task.function(*task.arguments)))


def _records(tables: Tables) -> dict[str, list[dict[str, object]]]:
    return {name: table.to_dict("records") for name, table in tables.items()}
