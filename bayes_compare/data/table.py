"""A user's table before any cell is interpreted, whether it came from a file or from Python."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, require_count, unknown
from .limits import require_table_size
from .notes import Note
from .text import listed, tidy

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


@dataclass(frozen=True)
class Reading:
    """What the user says about a file, to settle what the file itself leaves open."""

    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    summary_rows: str | None = None
    replicate_columns: Sequence[str] = ()
    hidden_rows: str | None = None
    cell_formats: str | None = None
    codes: str | None = None
    clock: str | None = None
    years: str | None = None
    shares: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (
            ("decimal", ("point", "comma")),
            ("dates", ("dmy", "mdy", "ymd")),
            ("separator", SEPARATORS),
            ("summary_rows", ("keep", "skip")),
            ("hidden_rows", ("keep", "skip")),
            ("cell_formats", ("ignore",)),
            ("codes", ("keep",)),
            ("clock", ("hours", "minutes")),
            ("years", ("past", "future")),
            ("shares", ("fractions", "percentages")),
        ):
            if (value := getattr(self, name)) is not None and value not in choices:
                raise unknown(f"--{name.replace('_', '-')}", value, choices)
        if self.header is not None:
            require_count("--header", self.header, 0)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Try one such as cp1251."
            ) from error


@dataclass(frozen=True, eq=False)
class Formats:
    """What a workbook says of a table's columns, which are given by their position.

    percentages: those whose cells are stored as 0.12 and shown as 12%.
    copies: for each that has cells merged downwards, the rows in which such a cell is repeated.
    hidden: those that the sheet does not show.
    """

    percentages: frozenset[int] = frozenset()
    copies: Mapping[int, Sequence[int]] = field(default_factory=dict)
    hidden: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class Table:
    """The index of `frame` holds line numbers, or the labels that the user's rows had.

    named, indexed: whether the user named the columns, and whether the rows came with an index.
    separator: that of a text file, in which numbers are written by one convention throughout.
    all_inputs: every column is meant as an input, even one that is named like an identifier.
    skipped: the positions of rows that are no data. They keep their places, so that values which are
        given for each row still match.
    """

    frame: pd.DataFrame
    source: str = ""
    named: bool = True
    separator: str | None = None
    reading: Reading = Reading()
    notes: tuple[str, ...] = ()
    indexed: bool = False
    all_inputs: bool = False
    formats: Formats = Formats()
    skipped: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require_table_size(len(self), self.frame.shape[1], self.source or "The table")
        if len(set(self.names)) < len(self.names):
            twice = self.frame.columns[self.frame.columns.duplicated()]
            raise InputError(f"Two columns are named {twice[0]!r}. Rename or remove one.")

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    @cached_property
    def floats(self) -> dict[str, Array]:
        """The columns of a table that holds only floats. pandas is slow to give them one by one."""
        if set(self.frame.dtypes) != {np.dtype(float)}:
            return {}
        return dict(zip(self.names, self.frame.to_numpy().T, strict=True))

    @cached_property
    def parsed(self) -> dict[str, Array | None]:
        """Kept for `Cells`, so that a column of text is turned into numbers only once."""
        return {}

    def find(self, name: str) -> str:
        """The column that a user means: by name, or failing that by number from 1."""
        if (found := matching(name, self.names)) is not None:
            return found
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return self.names[int(name) - 1]
        error = unknown("column", name, self.names)
        if self.source and not self.named:
            error = InputError(
                f"{error} No header was found; if there is one, give its line with --header."
            )
        elif any(not each.isascii() for each in self.names) and self.separator:
            error = InputError(f"{error} If those names look garbled, give --encoding.")
        raise error

    def where(self, positions: Any, by_label: bool = True) -> str:
        """Rows in words that let the user find them: by their lines, their labels, or else their places."""
        first = np.atleast_1d(positions)[:6]
        by_place = self.indexed and not by_label
        labels = [str(each) for each in (first if by_place else self.frame.index[first])]
        if (count := np.size(positions)) > 6:
            labels[5] = f"{count - 5:,} more"
        noun = "row" if self.separator is None else "line"
        within = " (counting from 0)" if by_place else f" of {self.source}" if self.source else ""
        return f"{noun}{'s' * (count > 1)} {listed(labels)}{within}"

    def note(self, text: str, positions: Any) -> Note:
        """With these rows in place of `{rows}`. A label may be a name, so it is not saved."""
        forms = (self.where(positions, by_label) for by_label in (True, False))
        return Note(*(text.replace("{rows}", each) for each in forms))

    def without(self, positions: Array, note: str) -> "Table":
        """With these rows left out, and the note that says so."""
        frame = self.frame.drop(self.frame.index[positions])
        return replace(self, frame=frame, notes=(*self.notes, note))

    def require_same_index(self, other: "Table", name: str) -> None:
        """Rows are matched by position, which a pandas user may not expect."""
        first, second = self.frame.index, other.frame.index
        if not (self.indexed and other.indexed) or first.equals(second):
            return
        if first.isin(second).all() and second.isin(first).all():
            raise InputError(
                f"The inputs and {name} have the same index in different orders. Sort them alike."
            )
        raise InputError(
            f"The inputs and {name} have different indexes, so their rows may not belong together. Take "
            "both from one table, with any missing values left in. If they do match by position, pass one "
            "as an array, by .to_numpy()."
        )

    def advice(self, for_file: str, for_python: str) -> str:
        return for_file if self.source else for_python


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def matching(text: str, known: Iterable[str]) -> str | None:
    """Itself if known, or else the only one that differs from it in case or spacing alone."""
    known = list(known)
    if tidy(text) in known:
        return tidy(text)
    alike = [each for each in known if folded(each) == folded(text)]
    return alike[0] if len(alike) == 1 else None


@lru_cache(maxsize=8)
def _default_names(stem: str, count: int) -> pd.Index:
    """Kept, because making an index of text costs as much as a small fit's arithmetic."""
    return pd.Index([stem] if count == 1 else [f"{stem}{n + 1}" for n in range(count)])


def _by_column(array: Array) -> Array:
    """Columns are read one at a time. Turning the array in small blocks keeps to the cache."""
    turned = np.empty_like(array, order="F")
    for start in range(0, len(array), 256):
        turned[start : start + 256] = array[start : start + 256]
    return turned


def as_table(given: Any, stem: str = "x") -> Table:
    """A DataFrame, a mapping of columns, a Series, or anything that NumPy takes for an array."""
    if isinstance(given, Table):
        return given
    columns = given.values() if isinstance(given, Mapping) else [given]
    indexed = any(isinstance(each, pd.DataFrame | pd.Series) for each in columns)
    try:
        if hasattr(given, "to_pandas"):
            given = given.to_pandas()
        if not isinstance(given, pd.DataFrame | pd.Series | pd.Index | pd.Categorical | Mapping):
            given = np.atleast_1d(given)
            require_table_size(len(given), given[:1].size, "The array")
            if given.ndim <= 2 and given.dtype.kind == "f":
                given = given[:, None] if given.ndim == 1 else _by_column(given)
                names = _default_names(stem, given.shape[1])
                return Table(pd.DataFrame(given, columns=names.view(), copy=False), named=False)
        frame = pd.DataFrame(given, copy=False)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"{stem} must be a vector or a table: {error}") from error
    count = frame.shape[1]
    named = list(frame.columns) != list(range(count))
    frame = frame.copy(deep=False)
    frame.columns = (
        pd.Index([tidy(str(n)) for n in frame]) if named else _default_names(stem, count).view()
    )
    return Table(frame, named=named, indexed=indexed)
