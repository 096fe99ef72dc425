"""Which rows belong together, and when each was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, unknown
from .grouping import UNLABELLED, Grouping, nested_first, training_labels
from .reading.cells import Cells
from .schema import Schema
from .table import Table, as_table, folded, matching
from .text import listed

# As a `time`, this stands for the order of the rows, and as a group for each row alone, unless a column has
# that name.
ROW_ORDER = "row"
# As a `group`, this stands for rows whose inputs are all equal, unless a column has that name.
SAME_INPUTS = "inputs"
TIME_MODELS = ("auto", "ar1")
MAX_SLOPES = 4
# The effects of crossed groups make one dense matrix.
MAX_CROSSED_GROUPS = 5000


@dataclass(frozen=True, eq=False)
class Structure:
    """groupings: the first `nested` of them lie one within another, outermost first. The rest cross those.
    short_form: the position of the one that was given as `group`, which has an offset and these `slopes`.
        The slopes are positions among the encoded inputs.
    time, times: the column's name or empty, and its values in its own units, or in days if it is `dated`.
    time_model: `ar1` if the series has no white noise and the groups have no offsets.
    further: the positions of other groupings that have an offset, although no formula names them.
    anonymous_time: the user did not ask for that column, so the times count from the first, and those of
        new rows are not read.
    """

    groupings: tuple[Grouping, ...] = ()
    nested: int = 1
    short_form: int | None = 0
    slopes: tuple[int, ...] = ()
    time: str = ""
    times: Array | None = None
    dated: bool = False
    time_model: str = "auto"
    # The order of the parts of its dates.
    convention: str = ""
    further: tuple[int, ...] = ()
    anonymous_time: bool = False

    @property
    def group(self) -> str:
        """The name of the grouping that folds and the bootstrap keep whole, or empty."""
        return self.groupings[0].name if self.groupings else ""

    @property
    def groups(self) -> Array | None:
        """Each row's code in that grouping."""
        return self.groupings[0].codes if self.groupings else None

    @property
    def crossed(self) -> bool:
        return len(self.groupings) > self.nested

    @property
    def series(self) -> Grouping | None:
        """The grouping within which a series runs."""
        return self.groupings[self.nested - 1] if self.groupings else None

    def place_of(self, columns: Sequence[str]) -> int:
        """The position of the grouping by these columns, as the user typed them."""
        wanted = {folded(each) for each in columns}
        return [{folded(each) for each in own.columns} for own in self.groupings].index(wanted)

    def with_grouping(self, added: Grouping) -> "Structure":
        """With an offset for each of these groups too. They become the short form, if there is none."""
        stated = self.groupings and self.short_form is not None
        short = self.groupings[self.short_form or 0] if stated else added
        further = [*(self.groupings[each] for each in self.further), *([added] if stated else [])]
        return self.arranged([*self.groupings, added], short, further)

    def arranged(
        self, groupings: list[Grouping], short: Grouping | None, further: Sequence[Grouping] = ()
    ) -> "Structure":
        """With these groupings, in order of nesting. `short` and `further` are among them."""
        nested, crossed = nested_first(groupings, short if self.time else None)
        if (count := sum(len(each.levels) for each in crossed)) > MAX_CROSSED_GROUPS:
            raise InputError(
                f"{count:,} groups of {listed(each.name for each in crossed)} cross those of "
                f"{nested[-1].name}, and the limit is {MAX_CROSSED_GROUPS:,}."
            )
        ordered = (*nested, *crossed)
        return replace(
            self,
            groupings=ordered,
            nested=len(nested),
            short_form=ordered.index(short) if short else None,
            further=tuple(map(ordered.index, further)),
        )

    def subset(self, chosen: Array) -> "Structure":
        times = None if self.times is None else self.times[chosen]
        return replace(
            self, groupings=tuple(each.subset(chosen) for each in self.groupings), times=times
        )

    def with_codes(self, codes: Array) -> "Structure":
        """For other rows, given their codes by (row, grouping)."""
        pairs = zip(self.groupings, codes.T, strict=True)
        return replace(self, groupings=tuple(replace(each, codes=own) for each, own in pairs))

    @property
    def codes(self) -> Array | None:
        """By (row, grouping)."""
        return np.column_stack([each.codes for each in self.groupings]) if self.groupings else None

    @property
    def order(self) -> Array:
        """The rows by the nested groups, and then by time."""
        keys = [each.codes for each in self.groupings[: self.nested]]
        return np.lexsort([each for each in (self.times, *keys[::-1]) if each is not None])

    def clusters(self) -> Array:
        """A label from zero for each row, such that rows with different labels are about independent:
        its group, or else one of √N stretches of time."""
        if (groups := self.groups) is not None:
            alone = len(self.groupings[0].levels) + np.arange(len(groups))
            return np.unique(np.where(groups == UNLABELLED, alone, groups), return_inverse=True)[1]
        assert self.times is not None
        return self.stretches(int(np.sqrt(len(self.times))))

    def stretches(self, count: int) -> Array:
        """Which of so many stretches of time, with about as many rows each, every row lies in."""
        assert self.times is not None
        earlier = np.sort(self.times).searchsorted(self.times)
        return np.unique(earlier * count // len(earlier), return_inverse=True)[1]

    def codes_in(self, table: Table) -> Array | None:
        """By (new row, grouping), if the table has the columns of any. A code below zero is no known
        group."""
        found = [each.codes_in(table) for each in self.groupings]
        if all(each is None for each in found):
            return None
        return np.column_stack(
            [np.full(len(table), UNLABELLED) if each is None else each for each in found]
        )

    def times_in(self, table: Table) -> Array | None:
        """Each new row's time or NaN, if the table has that column."""
        name = matching(self.time, table.names) if self.time else None
        if name is None or self.anonymous_time:
            return None
        cells = Cells(table, name)
        return cells.days(self.convention) if self.dated else cells.numbers()


@dataclass(frozen=True, eq=False)
class Stated:
    """The structure as the user gave it: columns by name, or in Python a value for each row.

    groupings: the columns of each that the model's formula names.
    single_rows: whether each row may be a group, because the likelihood has no noise of its own to fit.
    """

    group: Any = None
    group_slopes: str | Sequence[str] | None = None
    time: Any = None
    time_model: str = "auto"
    groupings: tuple[tuple[str, ...], ...] = ()
    single_rows: bool = False

    def __post_init__(self) -> None:
        if self.time_model not in TIME_MODELS:
            raise unknown("time model", str(self.time_model), TIME_MODELS)
        if self.slope_names and self.group is None:
            raise InputError("Slopes can differ by group only with --group COL (group=).")
        if self.time_model != "auto" and self.time is None:
            raise InputError("A time model needs --time COL (time=).")
        if self.time_model == "ar1" and (self.slope_names or self.groupings):
            raise InputError(
                "Under the time model ar1 the groups have no effects of their own. Leave out "
                "--time-model (time_model=), or --group-slopes (group_slopes=) and terms such as (1|site)."
            )

    @property
    def slope_names(self) -> list[str]:
        given = self.group_slopes
        return [] if given is None else [given] if isinstance(given, str) else list(map(str, given))

    def read(self, table: Table) -> "Read | None":
        if self.group is None and self.time is None and not self.groupings:
            return None
        alike = isinstance(self.group, str) and self.group == SAME_INPUTS not in table.names
        group, time = (
            None if alike else _cells(self.group, table, "group"),
            _cells(self.time, table, "time"),
        )
        named = dict.fromkeys(name for each in self.groupings for name in each)
        columns = {name: own for name in named if (own := _cells(name, table, "group"))}
        if group and time and group.name == time.name:
            raise InputError(f"{group.name!r} cannot be both the group and the time.")
        if time and time.kind == "category":
            raise InputError(
                f"The time {time.name!r} holds text, such as {time.words().dropna().iloc[0][:40]!r}. It "
                f"must be numbers or dates. If the rows are in order of time, use --time {ROW_ORDER} "
                f'(time="{ROW_ORDER}").'
            )
        times = None if time is None else time.days() if time.kind == "date" else time.numbers()
        return Read(self, group, columns, time, times)


@dataclass(frozen=True, eq=False)
class Read:
    """The structure's columns, for all of a table's rows. `named` are the formula's, as it spells them."""

    stated: Stated
    group: Cells | None
    named: dict[str, Cells]
    time: Cells | None
    times: Array | None

    @property
    def group_columns(self) -> list[Cells]:
        return [*filter(None, [self.group]), *self.named.values()]

    @property
    def missing(self) -> dict[str, Array]:
        found = {each.name: each.words().isna().to_numpy() for each in self.group_columns}
        if self.time and self.times is not None:
            found[self.time.name] = np.isnan(self.times)
        return found

    def structure(self, rows: Array, schema: Schema, inputs: Array) -> Structure:
        found = Structure(
            time_model=self.stated.time_model, slopes=_slopes(self.stated.slope_names, schema)
        )
        if self.time and self.times is not None:
            dated = self.time.kind == "date"
            found = replace(
                found,
                time=self.time.name,
                times=self.times[rows],
                dated=dated,
                convention=self.time.convention * dated,
            )
        short = self._short_form(rows, inputs)
        distinct = {frozenset(short.columns): short} if short else {}
        labels = {name: training_labels(each, rows) for name, each in self.named.items()}
        for names in self.stated.groupings:
            own = Grouping.of({self.named[name].name: labels[name] for name in names})
            distinct.setdefault(frozenset(own.columns), own)
        if not distinct:
            return found
        for each in distinct.values():
            each.require_groups(self.stated.single_rows)
        return found.arranged(list(distinct.values()), short)

    def _short_form(self, rows: Array, inputs: Array) -> Grouping | None:
        if self.group:
            return Grouping.of({self.group.name: training_labels(self.group, rows)})
        if self.stated.group is None:
            return None
        return Grouping.of(
            {SAME_INPUTS: pd.Series(np.unique(inputs, axis=0, return_inverse=True)[1].ravel())}
        )


def _cells(given: Any, table: Table, noun: str) -> Cells | None:
    if isinstance(given, str) and given == ROW_ORDER not in table.names:
        return Cells(as_table(np.arange(len(table)), ROW_ORDER), ROW_ORDER)
    if given is None or isinstance(given, str):
        return None if given is None else Cells(table, table.find(given))
    own = as_table(given, noun)
    if own.frame.shape != (len(table), 1):
        raise InputError(
            f"{noun} must name one column, or have a value for each of the {len(table):,} rows."
        )
    table.require_same_index(own, noun)
    return Cells(own, own.names[0])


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
