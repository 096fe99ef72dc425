"""The finished steps of a run, each in a file that is laid out as results.nc is. They are deleted when the
run ends, and only the same code reads them, so they have no format number."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xarray as xr

from ..errors import InputError
from . import format2, records
from .files import write_files

_SUFFIX = ".step"


def write_step(folder: Path, name: str, result: Mapping[str, Any]) -> None:
    """A step that cannot be kept only costs its time again, so that ends no run."""
    with suppress(InputError):
        tree = format2.to_tree({"kind": "step", "result": records.to_state(result)})
        write_files(folder, {name + _SUFFIX: bytes(tree.to_netcdf(engine="h5netcdf"))}, {})


def read_step(folder: Path, name: str) -> Mapping[str, Any] | None:
    """None if there is no such file, or if it is damaged."""
    if not (path := folder / (name + _SUFFIX)).is_file():
        return None
    with (
        suppress(OSError, LookupError, ValueError),
        xr.open_datatree(path, engine="h5netcdf") as tree,
    ):
        return dict(records.from_state(format2.read(tree.load())["result"]))
    return None


def remove_steps(folder: Path) -> None:
    """And the folder, unless something else is in it."""
    with suppress(OSError):
        for path in folder.glob("*" + _SUFFIX):
            path.unlink()
        folder.rmdir()
