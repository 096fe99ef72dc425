"""Saved state: what a results file holds, apart from how any format lays it out on disk.

A state is a dictionary whose `kind` is a string. Its other values are JSON values, arrays, tables
(xarray Datasets), states, or lists and dictionaries of those. An object that several others share
is one dictionary that occurs several times.
"""

from typing import Any

State = dict[str, Any]


class NewerRelease(Exception):
    """The file holds something that only a later release knows. The message names it."""


def is_state(value: Any) -> bool:
    """Whether this is a state. A dictionary of numbers by name is none, even if a name is `kind`."""
    return isinstance(value, dict) and isinstance(value.get("kind"), str)


def unknown_kind(state: State, noun: str = "an object") -> NewerRelease:
    """The error for a state whose kind this release cannot build."""
    return NewerRelease(f"{noun} of the kind {state['kind']!r}")
