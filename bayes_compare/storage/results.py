"""Write and open results.nc: a record in netCDF, with no pickle. See docs/saved-format.md."""

from collections.abc import Iterator
from pathlib import Path

import xarray as xr

from ..comparison.record import JointRecord, Record
from ..errors import InputError
from . import format1, format2, format3, records
from .state import NewerRelease, State

FORMAT = 3
RESULTS = "results.nc"
_PRODUCT = "bayes-compare"
_READERS = {1: format1.read, 2: format2.read, 3: format2.read}


def encoded(record: Record | JointRecord) -> Iterator[memoryview]:
    """The bytes of the file, in the newest format. They are made only when asked for."""
    tree = format2.to_tree(records.to_state(record))
    tree.attrs |= {"product": _PRODUCT, "format": FORMAT}
    # Through memory, because HDF5 does not fail cleanly when the disk fills.
    yield memoryview(tree.to_netcdf(engine="h5netcdf"))


def read(path: Path) -> JointRecord:
    """The record in a results file of any format, given the file or its folder."""
    path = path / RESULTS if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There are no saved results at {path}. `bayes-compare run` writes them.")
    try:
        root = records.from_state(_read_state(path))
        return JointRecord((root,), {}, {}) if isinstance(root, Record) else root
    except InputError:
        raise
    except NewerRelease as error:
        raise InputError(
            f"{path} has {error}, which this release does not know. Upgrade bayes-compare to open it."
        ) from error
    except (OSError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} cannot be read: it is damaged, cut short or not a results file ({error})."
        ) from error


def _read_state(path: Path) -> State:
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        if tree.attrs.get("product") != _PRODUCT:
            raise InputError(f"{path} is a netCDF file, but bayes-compare did not write it.")
        if tree.attrs["format"] > FORMAT:
            raise InputError(
                f"{path} has format {tree.attrs['format']}, and this release reads up to format "
                f"{FORMAT}. Upgrade bayes-compare to open it."
            )
        state = _READERS[tree.attrs["format"]](tree.load())
        return state if tree.attrs["format"] == FORMAT else format3.upgraded(state)
