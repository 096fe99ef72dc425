"""Columns side by side that are repeats of the target, as plate readers and Prism write them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from ...errors import InputError
from ..table import Formats, Table, matching
from ..text import counted, listed
from .cells import Cells


def with_replicates_stacked(table: Table, wanted: Sequence[str]) -> Table:
    """A row for each reading. It is an error if the target's neighbours look like repeats of it, and the
    user has not said whether they are. The target is the first that is `wanted`."""
    stated = list(table.reading.replicate_columns)
    target = matching(wanted[0], table.names) if wanted else None
    if stated == ["none"]:
        return table
    if not stated:
        if target and table.named and (others := _nameless_after(table, target)):
            numbers = ",".join(str(table.names.index(each) + 1) for each in (target, *others))
            raise InputError(
                f"{target!r} is followed by {counted(len(others), 'column')} of numbers with no name of "
                f"their own. If they are repeats of it, give --replicate-columns {numbers}, and otherwise "
                "--replicate-columns none."
            )
        return table
    names = list(dict.fromkeys(map(table.find, stated)))
    if len(names) < 2:
        raise InputError("--replicate-columns needs two or more columns, by name or by number.")
    if target and target not in names:
        raise InputError(
            f"The target {target!r} must be one of --replicate-columns, or a new name."
        )
    return _stacked(table, names, target or (wanted[0] if wanted else names[0]))


def _nameless_after(table: Table, name: str) -> list[str]:
    following = table.names[table.names.index(name) + 1 :]
    nameless = takewhile(lambda each: each.startswith("Unnamed: "), following)
    return [each for each in nameless if Cells(table, each).mostly_numbers]


def _stacked(table: Table, names: list[str], target: str) -> Table:
    kept = [each for each in table.names if each not in names]
    frame = table.frame[kept].iloc[np.arange(len(table)).repeat(len(names))]
    readings = pd.array(table.frame[names].to_numpy().ravel(), table.frame[names[0]].dtype)
    moved = {table.names.index(old): new for new, old in enumerate([*kept, names[0]])}
    old = table.formats
    formats = Formats(
        frozenset(moved[n] for n in old.percentages if n in moved),
        hidden=frozenset(moved[n] for n in old.hidden if n in moved),
    )
    places = listed(str(table.names.index(each) + 1) for each in names)
    note = f"Read columns {places} of {table.source} as repeats of {target!r}, each in a row of its own."
    frame = frame.assign(**{target: readings})
    return replace(table, frame=frame, notes=(*table.notes, note), formats=formats)
