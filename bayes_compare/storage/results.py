"""results.nc: a record as an xarray DataTree, with no pickle. docs/saved-format.md has the layout.

Each object is a group. Its `kind` attribute names one of `_KINDS`, its arrays are variables, the
objects in it are subgroups, and its other fields are JSON in the `fields` attribute. Users' text
appears only inside that JSON, never as a netCDF name. A field added later needs a default, so that
older files still load; any other change to a saved class needs a new format and a migration.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..comparison.record import JointRecord, Outcome, Record, Settings, Shift
from ..data.dataset import Dataset
from ..data.schema import Column, Schema
from ..errors import InputError
from ..fits.fit import Fit, Part, Ranked
from ..fits.posterior import Posterior
from ..models.branches import Branches
from ..models.correlation import Correlation
from ..models.curves import Bumps, Polynomial, Steps
from ..models.model import Model
from ..models.network import Network
from ..models.noise import NoiseCurve
from ..models.prior import Prior

FORMAT = 1
RESULTS = "results.nc"
_PRODUCT = "bayes-compare"

_KINDS: dict[str, type] = {
    "record": Record,
    "settings": Settings,
    "outcome": Outcome,
    "data": Dataset,
    "schema": Schema,
    "column": Column,
    "fit": Fit,
    "part": Part,
    "ranked": Ranked,
    "posterior": Posterior,
    "model": Model,
    "prior": Prior,
    "polynomial": Polynomial,
    "bumps": Bumps,
    "steps": Steps,
    "network": Network,
    "branches": Branches,
    "shift": Shift,
    "joint record": JointRecord,
    "correlation": Correlation,
    "noise curve": NoiseCurve,
}
# These hold no arrays and come in numbers, so they stay inside their parent's JSON.
_INLINE = (Settings, Schema, Column, Ranked, Prior, Polynomial, Network, Shift)


def encoded(record: Record | JointRecord) -> Iterator[memoryview]:
    writer = _Writer()
    writer.group(record, "")
    writer.groups["/"].attrs |= {"product": _PRODUCT, "format": FORMAT}
    # Through memory, because HDF5 does not fail cleanly when the disk fills.
    yield memoryview(xr.DataTree.from_dict(writer.groups).to_netcdf(engine="h5netcdf"))


def read(path: Path) -> JointRecord:
    """From the file, or from its folder."""
    path = path / RESULTS if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There are no saved results at {path}. `bayes-compare run` writes them.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            _require_ours(opened.attrs, path)
            root = _Reader(opened.load()).group("/")
            return JointRecord((root,), {}, {}) if isinstance(root, Record) else root
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} cannot be read: it is damaged, cut short or not a results file ({error})."
        ) from error


def _require_ours(attrs: Mapping[Any, Any], path: Path) -> None:
    if attrs.get("product") != _PRODUCT:
        raise InputError(f"{path} is a netCDF file, but bayes-compare did not write it.")
    if attrs["format"] > FORMAT:
        raise InputError(
            f"{path} has format {attrs['format']}, and this release reads up to format {FORMAT}. "
            "Upgrade bayes-compare to open it."
        )


def _kind(value: Any) -> str:
    for name, kind in _KINDS.items():
        if isinstance(value, kind):
            return name
    raise InputError(f"A {type(value).__name__} cannot be saved in a results file.")


class _Writer:
    def __init__(self) -> None:
        self.groups: dict[str, xr.Dataset] = {}
        # An object that several others share, as the fits share the data, is written once.
        self.paths: dict[int, str] = {}

    def group(self, value: Any, path: str) -> None:
        self.paths[id(value)] = path
        own = self.groups[path or "/"] = xr.Dataset()
        own.attrs = {"kind": _kind(value), "fields": json.dumps(self.fields(value, own, path))}

    def fields(self, value: Any, own: xr.Dataset, path: str) -> dict[str, Any]:
        return {
            f.name: self.encode(getattr(value, f.name), f.name, own, path) for f in fields(value)
        }

    def encode(self, value: Any, name: str, own: xr.Dataset, path: str) -> Any:
        if value is None or isinstance(value, str | int | float | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, tuple | list):
            return [self.encode(each, f"{name}_{n}", own, path) for n, each in enumerate(value)]
        if isinstance(value, np.ndarray):
            own[name] = ([f"{name}_axis_{axis}" for axis in range(value.ndim)], value)
            return {"array": name}
        if isinstance(value, xr.Dataset):
            self.groups[f"{path}/{name}"] = value
            return {"table": f"{path}/{name}"}
        if isinstance(value, Mapping):
            encoded = self.encode(list(value.values()), name, own, path)
            return {"mapping": dict(zip(value, encoded, strict=True))}
        if isinstance(value, _INLINE):
            return {"kind": _kind(value), "fields": self.fields(value, own, path)}
        if id(value) not in self.paths:
            self.group(value, f"{path}/{name}")
        return {"group": self.paths[id(value)]}


class _Reader:
    def __init__(self, tree: xr.DataTree) -> None:
        self.groups = tree.to_dict()
        self.objects: dict[str, Any] = {}

    def group(self, path: str) -> Any:
        if path not in self.objects:
            own = self.groups[path]
            whole = {"kind": own.attrs["kind"], "fields": json.loads(own.attrs["fields"])}
            self.objects[path] = self.decode(whole, own)
        return self.objects[path]

    def decode(self, value: Any, own: xr.Dataset) -> Any:
        match value:
            case list():
                return tuple(self.decode(each, own) for each in value)
            case {"array": name}:
                return own[name].values
            case {"table": path}:
                return self.groups[path]
            case {"group": path}:
                return self.group(path)
            case {"mapping": items}:
                return {key: self.decode(each, own) for key, each in items.items()}
            case {"kind": kind, "fields": items}:
                return _KINDS[kind](**self.decode({"mapping": items}, own))
        return value
