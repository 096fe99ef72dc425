"""One way in which rows belong together, such as by site, or by block and variety."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from .reading.cells import Cells
from .spellings import positions, unified
from .table import Table, matching
from .text import counted

MIN_GROUPS = 3
# The code of a new row that has no label. Labels that are new count down from the next.
UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Grouping:
    """columns: those whose values together name a group.
    levels: the groups' labels, with a colon between the columns' own.
    codes: each row's position among them.
    anonymous: the user did not ask for these columns, so their labels are not kept. The levels are then
        numbers, and no new row is of a known group.
    """

    columns: tuple[str, ...]
    levels: tuple[str, ...]
    codes: Array
    anonymous: bool = False

    @classmethod
    def of(cls, labels: dict[str, pd.Series]) -> "Grouping":
        """From each column's label for every row."""
        codes, levels = zip(
            *(pd.factorize(each, sort=True) for each in labels.values()), strict=True
        )
        cells, joint = np.zeros((1, 0), int), np.zeros(len(codes[0]), int)
        for own, named in zip(codes, levels, strict=True):
            present, joint = np.unique(joint * len(named) + own, return_inverse=True)
            cells = np.column_stack([cells[present // len(named)], present % len(named)])
        words = [np.asarray(each, object)[at] for each, at in zip(levels, cells.T, strict=True)]
        joined = (":".join(map(str, each)) for each in zip(*words, strict=True))
        return cls(tuple(labels), tuple(joined), joint)

    @classmethod
    def numbered(cls, columns: tuple[str, ...], codes: Array) -> "Grouping":
        """An anonymous one, from codes that count from zero."""
        return cls(columns, tuple(f"#{n + 1}" for n in range(codes.max() + 1)), codes, True)

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def count(self) -> int:
        """How many groups these rows have."""
        return len(np.unique(self.codes))

    def subset(self, chosen: Array) -> "Grouping":
        return replace(self, codes=self.codes[chosen])

    def contains(self, other: "Grouping") -> bool:
        """Whether each of the other's groups lies within one of these."""
        owners = np.zeros(other.codes.max() + 1, int)
        owners[other.codes] = self.codes
        return bool((owners[other.codes] == self.codes).all())

    def codes_in(self, table: Table) -> Array | None:
        """For new rows, if their table has the columns."""
        names = [matching(each, table.names) for each in self.columns]
        if None in names or self.anonymous:
            return None
        first, *others = (labels_in(Cells(table, str(each))) for each in names)
        joined = (
            first.astype("string").str.cat([each.astype("string") for each in others], ":")
            if others
            else first
        )
        codes, words = pd.factorize(joined)
        known = np.array(positions(words, self.levels), int)
        new = UNLABELLED - 1 - np.arange(len(words))
        return np.append(np.where(known < 0, new, known), UNLABELLED)[codes]

    def require_groups(self, single_rows: bool) -> None:
        """With `single_rows`, every row may be a group of its own."""
        name, sizes = self.name, np.bincount(self.codes)
        if len(sizes) < MIN_GROUPS:
            instead = f", and make it an input with --categories {self.columns[-1]} (pandas's category dtype)"
            raise InputError(
                f"{name!r} has {counted(len(sizes), 'group')}, and the spread between groups needs at "
                f"least {MIN_GROUPS}. Leave it out of the groups{instead if len(sizes) > 1 else ''}."
            )
        if sizes.max() == 1 and not single_rows:
            raise InputError(
                f"No two rows share a value of {name!r}, so there are no groups, and its spread would "
                "be the noise. Leave it out of the groups, or name another column."
            )


def labels_in(cells: Cells) -> pd.Series:
    """A gap in a column of whole numbers makes pandas write 7 as 7.0."""
    words = cells.words()
    distinct = pd.Series(words.dropna().unique(), dtype=object)
    plain = distinct.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return words if plain.equals(distinct) else words.map(plain.set_axis(distinct))


def training_labels(cells: Cells, rows: Array) -> pd.Series:
    """At these rows, with spellings of one label made alike."""
    typed = cells.raw.dtype == "category"
    labels, notes = unified(labels_in(cells).iloc[rows], cells.name, as_written=typed)
    cells.notes += notes
    return labels


def nested_first(
    groupings: Sequence[Grouping], finest: Grouping | None = None
) -> tuple[list[Grouping], list[Grouping]]:
    """The groupings that lie one within another, outermost first, and those that cross them. Unless given,
    the `finest` of the first kind is the one with the most groups."""
    by_count = sorted(groupings, key=lambda each: -len(each.levels))
    nested, crossed = [finest or by_count[0]], []
    for each in by_count:
        if each is nested[-1]:
            continue
        if not each.contains(nested[0]):
            crossed.append(each)
        elif len(each.levels) == len(nested[0].levels):
            raise InputError(
                f"{nested[0].name} and {each.name} make the same groups. Leave one out."
            )
        else:
            nested.insert(0, each)
    return nested, crossed
