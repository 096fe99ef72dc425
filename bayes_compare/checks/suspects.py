"""The ways in which a table's rows might depend on each other, unstated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.grouping import MIN_GROUPS
from ..data.structure import ROW_ORDER, SAME_INPUTS

_TIME = re.compile(
    r"(?i)t|.*(time|date)s?|(time|date).*"
    r"|(.*[ _.])?(year|month|week|day|hour|minute|second|visit)s?([ _.(].*)?"
)
_LABEL = re.compile(
    r"(?i)(.*[ _.])?(site|station|plot|block|batch|lot|plate|run|group|cluster|subject|patient|participant"
    r"|person|animal|school|class|lab|centre|center|clinic|hospital|farm|family|operator|machine|code)s?"
    r"([ _.].*)?"
)
# Of each kind, only this many are tried.
_MOST = 12


@dataclass(frozen=True, eq=False)
class Suspect:
    """A value for each row, which orders a series or labels a group.

    name: what to give as the time or the group. column: its place among the inputs, if it is one.
    timed: whether it is a date, is named like a time, or rises in even steps.
    labelled: whether it is not an input, or is named as groups often are.
    """

    name: str
    values: Array
    column: int | None = None
    timed: bool = False
    labelled: bool = False


def orders(data: Dataset) -> list[Suspect]:
    """Times, an input that is sorted or is the only numeric one, and the rows' own order. Those that
    put the rows in the same order as an earlier one are left out."""
    columns = [each for each in _columns(data) if each[1] != "category"]
    alone, found = sum(each.column is not None for each, _ in columns) == 1, []
    for each, kind in columns:
        if np.isnan(steps := np.diff(each.values)).any() or not steps.any():
            continue
        ordered = each.column is not None and bool((steps >= 0).all() or (steps <= 0).all())
        even = ordered and np.ptp(steps) < 0.02 * np.abs(steps).max()
        timed = bool(kind == "date" or _TIME.fullmatch(each.name) or even)
        distinct = each.column is not None and 2 * len(np.unique(each.values[:200])) > len(
            steps[:200]
        )
        if timed or (distinct and (alone or ordered)):
            found.append(Suspect(each.name, each.values, each.column, timed))
    found = [*sorted(found, key=lambda each: not each.timed)[:_MOST], Suspect(ROW_ORDER, data.rows)]
    keys = [np.argsort(each.values, kind="stable") for each in found]
    return _distinct(found, [each if each[0] < each[-1] else each[::-1] for each in keys])


def groupings(data: Dataset) -> list[Suspect]:
    """Columns of labels or whole numbers, and then equal inputs. Their values number the groups."""
    found, inputs = [], len(data.schema.columns)
    for each, kind in _columns(data):
        if each.column is not None and (
            kind != "number" or inputs == 1 or _TIME.fullmatch(each.name)
        ):
            continue
        head = each.values[:20]
        if (head == np.round(head))[~np.isnan(head)].all() and not (each.values % 1 > 0).any():
            labelled = each.column is None or bool(_LABEL.fullmatch(each.name))
            found.append(Suspect(each.name, _numbered(each.values), each.column, labelled=labelled))
    if any(not each.levels for each in data.schema.columns):
        keys = data.x @ np.cos(np.arange(1, data.x.shape[1] + 1))
        found = [*found[:_MOST], Suspect(SAME_INPUTS, _numbered(keys))]
    found = [each for each in found if MIN_GROUPS <= each.values.max() + 1 <= len(data) - 4]
    own = [
        Suspect("", _numbered(each.codes))
        for each in (data.structure.groupings if data.structure else ())
    ]
    return [
        each for each in _distinct(own + found, [each.values for each in own + found]) if each.name
    ]


def _columns(data: Dataset) -> Iterator[tuple[Suspect, str]]:
    """The columns that are not inputs come first, and each has its kind."""
    for label in data.labels:
        yield Suspect(label.name, label.values[data.rows]), label.kind
    for n, column in enumerate(data.schema.columns):
        yield Suspect(column.name, data.schema.values(data.inputs, n), n), column.kind


def _numbered(values: Array) -> Array:
    """In order of first appearance. A row with no value is a group of its own."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
    return np.argsort(np.argsort(first))[codes]


def _distinct(suspects: list[Suspect], keys: list[Array]) -> list[Suspect]:
    first: dict[bytes, Suspect] = {}
    for suspect, key in zip(suspects, keys, strict=True):
        first.setdefault(key.tobytes(), suspect)
    return list(first.values())
