"""What is kept of how `run` was called, and where it writes by default."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..findings import flag_of, typed
from ..storage import results as storage

_FOLDER = "bayes-compare-results"


def saved_flags(options: dict[str, Any], data: Dataset) -> dict[str, str]:
    """Every option that decides the numbers, with an empty value for a switch. A report is passed on, so
    files have only their names, and the columns that were used stand in for those that were ignored."""
    options = options | {"test": options["test"] and Path(options["test"]).name}
    if options["ignore"]:
        options |= {"ignore": None, "inputs": [each.name for each in data.schema.columns]}
    flags = {}
    for name, value in options.items():
        if name == "scale":
            name, value = "no-scale", not value
        if value is not None and value is not False and value != "":
            flags[flag_of(name)] = "" if value is True else typed(value)
    return flags


def unsaved_flags(
    test: str | None, out: Path | None, jobs: int | None, figures: str
) -> dict[str, str]:
    """Those that a saved run leaves out or shortens, as they were typed."""
    given = {
        "test": test,
        "out": out,
        "jobs": jobs,
        "figures": None if figures == "svg" else figures,
    }
    return {name: str(value) for name, value in given.items() if value}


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
