"""The pieces that a section is made of. They hold plain text; the template escapes it."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    method: str = ""
    warning: bool = False


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"
    text: str


@dataclass(frozen=True)
class Image:
    source: str
    alt: str
    method: str = ""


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


Block = Text | Code | Figure | Table
