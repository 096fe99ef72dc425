"""The pieces that a section is made of. They hold plain text; the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    method: str = ""
    warning: bool = False
    # What to run to follow its advice.
    commands: tuple[str, ...] = ()


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"
    text: str


@dataclass(frozen=True)
class Image:
    """source: an SVG data address. copies: the same in other formats, by their suffixes.
    file: its path from the page, without a suffix.
    """

    source: str
    alt: str
    method: str = ""
    copies: dict[str, bytes] = field(default_factory=dict)
    file: str = ""


@dataclass(frozen=True)
class Figure:
    """Images that sit side by side on a wide screen and stack on a narrow one."""

    kind: ClassVar[str] = "figure"
    images: list[Image]
    caption: str


@dataclass(frozen=True)
class Table:
    """The first cell of a row is its heading. `flagged` holds (row, column) of cells to stress."""

    kind: ClassVar[str] = "table"
    header: list[str]
    rows: list[list[str]]
    caption: str
    flagged: frozenset[tuple[int, int]] = frozenset()
    # Its cells are words, which wrap.
    prose: bool = False
    # How many cells make a row's heading. They stay in view together when the table scrolls.
    headings: int = 1
    # What its CSV has, if not its own cells.
    numbers: pd.DataFrame | None = field(default=None, compare=False)
    # Its path from the page, and its CSV as a data address.
    file: str = ""
    source: str = ""


@dataclass(frozen=True)
class Choice:
    """The values on offer for one input, the position of the first shown, and which are beyond the data."""

    name: str
    values: list[str]
    start: int
    beyond: list[bool]


@dataclass(frozen=True)
class Calculator:
    """`answers` has a table's rows for every setting of the choices, with the last changing fastest.
    `listing` stands in for it in print and without scripts."""

    kind: ClassVar[str] = "calculator"
    choices: list[Choice]
    answers: list[list[list[str]]]
    header: list[str]
    caption: str
    listing: Table

    @property
    def first(self) -> Table:
        return Table(self.header, self.answers[0], self.caption)

    @property
    def numbers(self) -> list[str]:
        """For each setting, the cells without the rows' headings."""
        return [" ".join(cell for row in rows for cell in row[1:]) for rows in self.answers]


Block = Text | Code | Figure | Table | Calculator
# Its anchor, its title and its blocks.
Section = tuple[str, str, Sequence[Block]]
