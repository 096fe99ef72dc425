"""The layout of results.nc since format 2: any state as an xarray DataTree, and back, whatever its kinds.

The whole state is JSON in the root's attribute `state`. Each array and table lies in the tree at
its path within the state, and the JSON points to it. Users' text appears only inside the JSON, never
as a netCDF name. docs/saved-format.md has the layout.
"""

import json
import re
from typing import Any

import numpy as np
import xarray as xr

from .state import State, is_state


def to_tree(state: State) -> xr.DataTree:
    """The tree refers to the state's arrays, and copies only those that it stacks."""
    writer = _Writer()
    text = json.dumps(writer.encode(state, ""), separators=(",", ":"))
    variables: dict[str, dict[str, xr.Variable]] = {}
    stacked = {path: np.stack(each) for path, each in writer.stacks.items()}
    for path, value in (writer.arrays | stacked).items():
        group, _, name = path.rpartition("/")
        # A group inherits its parents' dimensions, so one name must always mean one length.
        dimensions = [f"axis{axis}_{length}" for axis, length in enumerate(value.shape)]
        variables.setdefault(group or "/", {})[name] = xr.Variable(dimensions, value)
    groups = {path: xr.Dataset(each) for path, each in variables.items()}
    tree = xr.DataTree.from_dict(groups | writer.tables)
    tree.attrs["state"] = text
    return tree


def read(tree: xr.DataTree) -> State:
    """The state that `to_tree` was given, with lists for any tuples."""
    return _Reader(tree).decode(json.loads(tree.attrs["state"]), "")


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.stacks: dict[str, list[np.ndarray]] = {}
        self.tables: dict[str, xr.Dataset] = {}
        # Where each state and array was first met, so that one that is shared is written once.
        self.paths: dict[int, str] = {}
        self.pointers: dict[int, dict[str, Any]] = {}

    def encode(self, value: Any, path: str) -> Any:
        if id(value) in self.paths:
            return {"same": self.paths[id(value)]}
        if id(value) in self.pointers:
            return self.pointers[id(value)]
        if is_state(value):
            self.paths[id(value)] = path
            return {name: self.encode(each, f"{path}/{name}") for name, each in value.items()}
        if isinstance(value, np.ndarray):
            self.pointers[id(value)] = self._pointer(value, path)
            return self.pointers[id(value)]
        if isinstance(value, xr.Dataset):
            self.tables[path] = value
            return {"table": path}
        if isinstance(value, tuple | list):
            return [self.encode(each, f"{path}_{n}") for n, each in enumerate(value)]
        if isinstance(value, dict):
            encoded = self.encode(list(value.values()), path)
            return {"mapping": dict(zip(value, encoded, strict=True))}
        return value.item() if isinstance(value, np.generic) else value

    def _pointer(self, value: np.ndarray, path: str) -> dict[str, Any]:
        """A mixture can have dozens of parts, and netCDF takes milliseconds for each variable. So the
        like arrays of all parts but the first are stacked."""
        shared, later = re.subn(r"/parts_[1-9]\d*/", "/parts/", path)
        if not later:
            self.arrays[path] = value
            return {"array": path}
        shared = "_".join([shared, value.dtype.name, *map(str, value.shape)])
        self.stacks.setdefault(shared, []).append(value)
        return {"stack": shared, "index": len(self.stacks[shared]) - 1}


class _Reader:
    def __init__(self, tree: xr.DataTree) -> None:
        self.groups = tree.to_dict()
        self.states: dict[str, State] = {}

    def decode(self, value: Any, path: str) -> Any:
        match value:
            case list():
                return [self.decode(each, f"{path}_{n}") for n, each in enumerate(value)]
            case {"kind": _}:
                self.states[path] = {
                    name: self.decode(each, f"{path}/{name}") for name, each in value.items()
                }
                return self.states[path]
            case {"same": first}:
                return self.states[first]
            case {"array": where}:
                group, _, name = where.rpartition("/")
                return self.groups[group or "/"][name].values
            case {"stack": where, "index": index}:
                return self.decode({"array": where}, path)[index, ...]
            case {"table": where}:
                return self.groups[where]
            case {"mapping": items}:
                return dict(zip(items, self.decode(list(items.values()), path), strict=True))
        return value
