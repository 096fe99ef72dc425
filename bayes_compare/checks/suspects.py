"""The ways in which a table's rows might depend on each other, unstated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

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
    r"|person|animal|school|class|lab|centre|center|clinic|hospital|farm|family|operator|machine|code"
    r"|id|mouse|mice|rat|chick|tree|plant|litter|herd|cage|tank|dish|item|rater|worker|sample|specimen)s?"
    r"([ _.].*)?"
)
# Of each kind, only this many are tried.
_MOST, _MOST_CATEGORIES = 12, 3
# A table is sorted by its target if at most this share of its steps go the other way.
_RESTARTS = 0.08


@dataclass(frozen=True, eq=False)
class Suspect:
    """A value for each row, which orders a series or labels a group.

    name: what to give as the time or the group. column: its place among the inputs, if it is one.
    timed: whether it is a date, is named like a time, or rises in even steps.
    labelled: whether it is not an input, or is named as groups often are.
    named: whether its kind or its name alone says that it is a time, or that it labels groups.
    within: the place of a category among the inputs, if the labels start afresh at each of its levels.
    """

    name: str
    values: Array
    column: int | None = None
    timed: bool = False
    labelled: bool = False
    named: bool = False
    within: int | None = None

    @property
    def count(self) -> int:
        """Of the groups."""
        return int(self.values.max()) + 1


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
        named = bool(kind == "date" or _TIME.fullmatch(each.name))
        timed = named or bool(even)
        distinct = each.column is not None and 2 * len(np.unique(each.values[:200])) > len(
            steps[:200]
        )
        if timed or (distinct and (alone or ordered)):
            found.append(replace(each, timed=timed, named=named))
    found = sorted(found, key=lambda each: not each.timed)[:_MOST]
    if not _sorted_by_target(data):
        found.append(Suspect(ROW_ORDER, data.rows))
    keys = [np.argsort(each.values, kind="stable") for each in found]
    return _distinct(found, [each if each[0] < each[-1] else each[::-1] for each in keys])


def _sorted_by_target(data: Dataset) -> bool:
    """Whether the target rises from row to row, or falls: throughout, but for a fresh start at a few places,
    or among the rows that have the same inputs. The residuals of such a table follow its order, although
    nothing ties its rows together."""
    order = np.argsort(data.rows)
    steps, alike = np.diff(data.target[order]), ~np.diff(data.inputs[order], axis=0).any(axis=1)
    counts = [(np.sum(each > 0), np.sum(each < 0)) for each in (steps, steps[alike])]
    return any(sum(each) >= 9 and min(each) <= _RESTARTS * sum(each) for each in counts)


def groupings(data: Dataset) -> list[Suspect]:
    """Columns of labels or codes, the same within each level of an input, and then equal inputs. Their
    values number the groups. Two groups are too few to have a spread, but can explain a pattern."""
    found, inputs = [], len(data.schema.columns)
    for each, kind in _columns(data):
        if each.column is not None and (
            kind != "number" or inputs == 1 or _TIME.fullmatch(each.name)
        ):
            continue
        named = bool(_LABEL.fullmatch(each.name))
        if _whole(each.values) and (named or kind != "number" or _are_codes(each.values, data)):
            labelled = named or each.column is None
            found.append(
                replace(each, values=numbered(each.values), labelled=labelled, named=named)
            )
    found = found[:_MOST]
    categories = [n for n, each in enumerate(data.schema.columns) if each.levels]
    found += [
        replace(each, values=numbered(each.values, data.schema.values(data.inputs, n)), within=n)
        for each, n in product(found, categories[:_MOST_CATEGORIES])
        if each.named and each.column is None
    ]
    if any(not each.levels for each in data.schema.columns):
        keys = data.x @ np.cos(np.arange(1, data.x.shape[1] + 1))
        found.append(Suspect(SAME_INPUTS, numbered(keys)))
    found = [
        each
        for each in found
        if (2 if each.column is None and each.labelled else MIN_GROUPS)
        <= each.count
        <= len(data) - 4
    ]
    own = [
        Suspect("", numbered(each.codes))
        for each in (data.structure.groupings if data.structure else ())
    ]
    return [
        each for each in _distinct(own + found, [each.values for each in own + found]) if each.name
    ]


def columns_of(suspect: Suspect, data: Dataset) -> tuple[str, ...]:
    """Those whose values together name one of its groups."""
    outer = () if suspect.within is None else (data.schema.columns[suspect.within].name,)
    return (*outer, suspect.name)


def _whole(values: Array) -> bool:
    head = values[:20]
    return bool((head == np.round(head))[~np.isnan(head)].all() and not (values % 1 > 0).any())


def _are_codes(values: Array, data: Dataset) -> bool:
    """Whether whole numbers are given out as labels are: with few skipped, and to rows that lie together or
    to about as many rows each. Amounts, such as prices or ages, are not."""
    values = values[np.argsort(data.rows)]
    distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        return False
    together = np.count_nonzero(np.diff(values)) < 1.2 * len(distinct)
    return bool(np.median(np.diff(distinct)) == 1 and (together or sizes.var() < sizes.mean() / 3))


def _columns(data: Dataset) -> Iterator[tuple[Suspect, str]]:
    """The columns that are not inputs come first, and each has its kind."""
    for label in data.labels:
        yield Suspect(label.name, label.values[data.rows]), label.kind
    for n, column in enumerate(data.schema.columns):
        yield Suspect(column.name, data.schema.values(data.inputs, n), n), column.kind


def numbered(values: Array, within: Array | None = None) -> Array:
    """In order of first appearance, and afresh for each value of `within`. A row with no value is a group
    of its own."""
    if within is not None:
        values = numbered(values) * (within.max() + 1) + within
    _, first, codes = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
    return np.argsort(np.argsort(first))[codes]


def _distinct(suspects: list[Suspect], keys: list[Array]) -> list[Suspect]:
    first: dict[bytes, Suspect] = {}
    for suspect, key in zip(suspects, keys, strict=True):
        first.setdefault(key.tobytes(), suspect)
    return list(first.values())
