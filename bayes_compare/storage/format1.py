"""Format 1 of results.nc, read into the state that format 2 holds.

Each object is a group, with the attributes `kind` and `fields` (JSON) and its arrays as variables.
This module uses none of the package's classes: what a format 1 file means must not change with them.
"""

import json
from typing import Any

import numpy as np
import xarray as xr

from ..arrays import Array
from .state import State, unknown_kind

# Every kind of format 1, and the values of the fields that its earliest files lack.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "joint record": {},
    "correlation": {},
    "record": {"shifts": []},
    "settings": {"likelihood": "gaussian", "correlation": "auto", "sensitivity": False},
    "outcome": {},
    "shift": {},
    "data": {"target_sd": None},
    "schema": {"target_sd": "", "target_unit": "", "missing": []},
    "column": {"sd": 0.0, "unit": ""},
    "fit": {"conformity": None, "joint": False},
    "part": {},
    "ranked": {},
    "posterior": {"dof": None},
    "model": {"likelihood": "gaussian", "target_sd": False, "input_sd": None},
    "prior": {},
    "polynomial": {},
    "bumps": {},
    "steps": {},
    "network": {},
    "noise curve": {},
    "branches": {},
}


def read(tree: xr.DataTree) -> State:
    """The state of the record that the tree holds."""
    return _Reader(tree).group("/")


class _Reader:
    def __init__(self, tree: xr.DataTree) -> None:
        self.groups = tree.to_dict()
        self.states: dict[str, State] = {}

    def group(self, path: str) -> State:
        if path not in self.states:
            own = self.groups[path]
            whole = {"kind": own.attrs["kind"], "fields": json.loads(own.attrs["fields"])}
            self.states[path] = self.decode(whole, own)
        return self.states[path]

    def decode(self, value: Any, own: xr.Dataset) -> Any:
        match value:
            case list():
                return [self.decode(each, own) for each in value]
            case {"array": name}:
                return own[name].values
            case {"table": path}:
                return self.groups[path]
            case {"group": path}:
                return self.group(path)
            case {"mapping": items}:
                return {key: self.decode(each, own) for key, each in items.items()}
            case {"kind": kind, "fields": items}:
                if kind not in _DEFAULTS:
                    raise unknown_kind(value)
                return _migrated(kind, _DEFAULTS[kind] | self.decode({"mapping": items}, own))
        return value


def _migrated(kind: str, fields: dict[str, Any]) -> State:
    """The format 2 state of one object, whose nested objects are already states."""
    match kind:
        case "bumps":
            kind = "gaussian basis"
        case "steps":
            kind, fields["activation"] = "sigmoid basis", fields.pop("shape")
        case "branches":
            kind = "mixture outputs"
        case "posterior":
            fields["shape"], fields["weight_precisions"] = fields.pop("dof"), None
        case "column":
            fields["type"] = fields.pop("kind")
        case "data":
            fields["scaling"] = _scaling(fields["inputs"], fields["target"], fields["scaled"])
        case "model":
            known = {name: fields.pop(name) for name in ("target_sd", "input_sd")}
            likelihood = {"kind": fields["likelihood"]}
            if known["target_sd"] or known["input_sd"] is not None:
                likelihood = {"kind": "known", **known}
            elif likelihood["kind"] == "mixture":
                likelihood["count"] = fields["mean"]["count"]
            fields["likelihood"] = likelihood
    return {"kind": kind, **fields}


def _scaling(inputs: Array, target: Array, scaled: bool) -> State:
    """The scaling under which a format 1 file's weights were fitted, which the file does not hold:
    each column's mean and population sd, with an sd of one for a constant input."""
    shift, scale = np.zeros(inputs.shape[1]), np.ones(inputs.shape[1])
    for n, column in enumerate(inputs.T if scaled else ()):
        # In the writer's order of operations, so that the result rounds as it did then.
        deviations = column - column[0]
        offset = deviations.sum() / len(column)
        deviations -= offset
        sd = np.sqrt(np.einsum("i,i", deviations, deviations) / len(column))
        shift[n], scale[n] = column[0] + offset, sd if sd > 1e-150 else 1.0
    return {
        "kind": "scaling",
        "input_shift": shift,
        "input_scale": scale,
        "target_shift": float(target.mean()) if scaled else 0.0,
        "target_scale": float(target.std()) if scaled else 1.0,
    }
