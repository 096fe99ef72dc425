"""What is kept of how `run` was called, and where it writes by default."""

import shlex
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..comparison.advice import typed_list
from ..data.dataset import Dataset
from ..errors import InputError
from ..storage import results as storage

_FOLDER = "bayes-compare-results"


def saved_command(path: str, options: dict[str, Any], data: Dataset) -> str:
    """Every option that decides the numbers, spelled out. A report is passed on, so files have only their
    names, and the columns that were used stand in for those that were ignored."""
    options = options | {"test": options["test"] and Path(options["test"]).name}
    if options["ignore"]:
        used = typed_list([each.name for each in data.schema.columns])
        options |= {"ignore": None, "inputs": used}
    words = ["bayes-compare", "run", Path(path).name]
    for name, value in options.items():
        if name == "scale":
            words += [] if value else ["--no-scale"]
        elif isinstance(value, bool):
            words += [f"--{name}"] * value
        elif value is not None and value != "":
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


def as_typed(command: str, path: str, test: str | None) -> str:
    """A saved command with its paths put back, for the terminal."""
    words = shlex.split(command)
    words[2] = path
    if test and "--test" in words:
        words[words.index("--test") + 1] = test
    return shlex.join(words)


def default_folder(data: Dataset) -> Path:
    """The first that holds no results, or those of these rows."""
    folders = (Path(f"{_FOLDER}-{n}" if n > 1 else _FOLDER) for n in count(1))
    return next(each for each in folders if not _holds_other_rows(each, data))


def _holds_other_rows(folder: Path, data: Dataset) -> bool:
    if not (folder / storage.RESULTS).exists():
        return False
    with suppress(InputError):
        saved = storage.read(folder).records[0].data
        return saved.schema.target != data.schema.target or not np.array_equal(
            saved.target, data.target
        )
    return True
