"""Which rows belong together, and when each was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, unknown
from .reading.cells import Cells
from .schema import Schema
from .spellings import positions, unified
from .table import Table, as_table, matching
from .text import counted

# As a `time`, this stands for the order of the rows, unless a column has that name.
ROW_ORDER = "row"
# As a `group`, this stands for rows whose inputs are all equal, unless a column has that name.
SAME_INPUTS = "inputs"
TIME_MODELS = ("auto", "ar1")
MIN_GROUPS, MAX_SLOPES = 3, 4


@dataclass(frozen=True, eq=False)
class Structure:
    """group, time: the columns' names, or empty.
    levels, groups: the groups' labels, and each row's position among them, as in `groups_in`.
    slopes: the encoded inputs whose slopes differ by group.
    times: in the column's own units, or in days if it is `dated`.
    time_model: `ar1` if the series has no white noise and the groups have no offsets.
    """

    group: str = ""
    levels: tuple[str, ...] = ()
    groups: Array | None = None
    slopes: tuple[int, ...] = ()
    time: str = ""
    times: Array | None = None
    dated: bool = False
    time_model: str = "auto"

    def subset(self, chosen: Array) -> "Structure":
        groups, times = (
            None if each is None else each[chosen] for each in (self.groups, self.times)
        )
        return replace(self, groups=groups, times=times)

    @property
    def order(self) -> Array:
        """The rows by group, and then by time."""
        return np.lexsort([each for each in (self.times, self.groups) if each is not None])

    def clusters(self) -> Array:
        """A label from zero for each row, such that rows with different labels are about independent:
        its group, or else one of √N stretches of time."""
        if self.groups is not None:
            alone = len(self.levels) + np.arange(len(self.groups))
            return np.unique(np.where(self.groups == -1, alone, self.groups), return_inverse=True)[
                1
            ]
        assert self.times is not None
        return self.stretches(int(np.sqrt(len(self.times))))

    def stretches(self, count: int) -> Array:
        """Which of so many stretches of time, with about as many rows each, every row lies in."""
        assert self.times is not None
        earlier = np.sort(self.times).searchsorted(self.times)
        return np.unique(earlier * count // len(earlier), return_inverse=True)[1]

    def groups_in(self, table: Table) -> Array | None:
        """Each new row's position among `levels`, if the table names the groups: −1 for a row with
        no label, and from −2 down for each label that is new."""
        if not self.group or (name := matching(self.group, table.names)) is None:
            return None
        codes, words = pd.factorize(_labels(Cells(table, name)))
        known = np.array(positions(words, self.levels), int)
        return np.append(np.where(known < 0, -2 - np.arange(len(words)), known), -1)[codes]


@dataclass(frozen=True, eq=False)
class Stated:
    """The structure as the user gave it: columns by name, or in Python a value for each row."""

    group: Any = None
    group_slopes: str | Sequence[str] | None = None
    time: Any = None
    time_model: str = "auto"

    def __post_init__(self) -> None:
        if self.time_model not in TIME_MODELS:
            raise unknown("time model", str(self.time_model), TIME_MODELS)
        if self.slope_names and self.group is None:
            raise InputError("Slopes can differ by group only with --group COL (group=).")
        if self.time_model != "auto" and self.time is None:
            raise InputError("A time model needs --time COL (time=).")
        if self.time_model == "ar1" and self.slope_names:
            raise InputError(
                "Under the time model ar1 the groups have no effects of their own. Leave out "
                "--time-model (time_model=), or --group-slopes (group_slopes=)."
            )

    @property
    def slope_names(self) -> list[str]:
        given = self.group_slopes
        return [] if given is None else [given] if isinstance(given, str) else list(map(str, given))

    def read(self, table: Table) -> "Read | None":
        if self.group is None and self.time is None:
            return None
        in_order = isinstance(self.time, str) and self.time == ROW_ORDER not in table.names
        alike = isinstance(self.group, str) and self.group == SAME_INPUTS not in table.names
        group = None if alike else _cells(self.group, table, "group")
        time = _cells(np.arange(len(table)) if in_order else self.time, table, "time", in_order)
        if group and time and group.name == time.name:
            raise InputError(f"{group.name!r} cannot be both the group and the time.")
        if time and time.kind == "category":
            raise InputError(
                f"The time {time.name!r} holds text, such as {time.words().dropna().iloc[0][:40]!r}. It "
                f"must be numbers or dates. If the rows are in order of time, use --time {ROW_ORDER} "
                f'(time="{ROW_ORDER}").'
            )
        times = None if time is None else time.days() if time.kind == "date" else time.numbers()
        return Read(self, group, time, times)


@dataclass(frozen=True, eq=False)
class Read:
    """The structure's columns, for all of a table's rows."""

    stated: Stated
    group: Cells | None
    time: Cells | None
    times: Array | None

    @property
    def missing(self) -> dict[str, Array]:
        found = {self.group.name: self.group.words().isna().to_numpy()} if self.group else {}
        if self.time and self.times is not None:
            found[self.time.name] = np.isnan(self.times)
        return found

    def structure(self, rows: Array, schema: Schema, inputs: Array) -> Structure:
        found = Structure(time_model=self.stated.time_model)
        if self.stated.group is not None:
            if self.group:
                name, typed = self.group.name, self.group.raw.dtype == "category"
                labels, notes = unified(_labels(self.group).iloc[rows], name, as_written=typed)
                self.group.notes += notes
            else:
                name = SAME_INPUTS
                labels = pd.Series(np.unique(inputs, axis=0, return_inverse=True)[1].ravel())
            groups, levels = pd.factorize(labels, sort=True)
            _require_groups(name, groups)
            slopes = _slopes(self.stated.slope_names, schema)
            found = replace(
                found, group=name, levels=tuple(map(str, levels)), groups=groups, slopes=slopes
            )
        if self.time and self.times is not None:
            dated = self.time.kind == "date"
            found = replace(found, time=self.time.name, times=self.times[rows], dated=dated)
        return found


def _cells(given: Any, table: Table, noun: str, in_order: bool = False) -> Cells | None:
    if given is None or isinstance(given, str):
        return None if given is None else Cells(table, table.find(given))
    own = as_table(given, ROW_ORDER if in_order else noun)
    if own.frame.shape != (len(table), 1):
        raise InputError(
            f"{noun} must name one column, or have a value for each of the {len(table):,} rows."
        )
    table.require_same_index(own, noun)
    return Cells(own, own.names[0])


def _labels(cells: Cells) -> pd.Series:
    """A gap in a column of whole numbers makes pandas write 7 as 7.0."""
    words = cells.words()
    distinct = pd.Series(words.dropna().unique(), dtype=object)
    plain = distinct.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return words if plain.equals(distinct) else words.map(plain.set_axis(distinct))


def _require_groups(name: str, groups: Array) -> None:
    sizes = np.bincount(groups)
    if len(sizes) < MIN_GROUPS:
        raise InputError(
            f"{name!r} has {counted(len(sizes), 'group')}, and the spread between groups needs at "
            f"least {MIN_GROUPS}. Leave out --group (group=), and make it an input with --categories "
            f"{name} (pandas's category dtype)."
        )
    if sizes.max() == 1:
        raise InputError(
            f"No two rows share a value of {name!r}, so there are no groups. Leave out --group "
            "(group=), or name another column."
        )


def _slopes(names: Sequence[str], schema: Schema) -> tuple[int, ...]:
    places = {each.name: at for each, at in zip(schema.columns, schema.places, strict=True)}
    slopes: list[int] = []
    for name in names:
        if (found := matching(name, places)) is None:
            raise InputError(
                f"A slope by group must be of an input. {unknown('input', name, places)}"
            )
        slopes += range(places[found].start, places[found].stop)
    if len(set(slopes)) > MAX_SLOPES:
        raise InputError(
            f"{len(set(slopes))} slopes would differ by group, counting each level of a category but "
            f"its first, and the limit is {MAX_SLOPES}."
        )
    return tuple(dict.fromkeys(slopes))
