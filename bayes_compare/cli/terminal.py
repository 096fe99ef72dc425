"""What the commands share: options as typed, and lines on the terminal."""

import csv
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from ..data.table import Reading, matching
from ..data.text import listed
from ..errors import InputError
from ..report.blocks import Table


def names(text: str | None, known: Sequence[str] = ()) -> list[str]:
    """A list typed with commas. A name that has a comma goes alone, or in double quotes."""
    if text and matching(text, known):
        return [text]
    return [
        each.strip()
        for each in next(csv.reader([text or ""], skipinitialspace=True))
        if each.strip()
    ]


def reading(options: dict[str, Any]) -> Reading:
    given: dict[str, Any] = {field.name: options.get(field.name) for field in fields(Reading)}
    given |= {name: names(given[name]) for name in ("missing", "replicate_columns")}
    return Reading(**given)


def bullets(sentences: Sequence[str]) -> None:
    for sentence in sentences:
        print(textwrap.fill(sentence, 100, initial_indent="- ", subsequent_indent="  "))


def show_table(title: str, table: Table) -> None:
    """In aligned columns, with a star on each flagged cell, and then the caption."""
    lines = [
        [cell + ("*" if (row, place) in table.flagged else " ") for place, cell in enumerate(cells)]
        for row, cells in enumerate([table.header, *table.rows], start=-1)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(title)
    for first, *rest in lines:
        print(" ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())
    print(textwrap.fill(table.caption, 100, break_on_hyphens=False), end="\n\n")


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def tell_warnings(by_method: Mapping[str, Sequence[str]]) -> None:
    """One that several methods share is said once."""
    shared: dict[str, list[str]] = {}
    for name, texts in by_method.items():
        for text in texts:
            shared.setdefault(text, []).append(name)
    for text, methods in shared.items():
        tell(f"Warning: {listed(methods)}: {text}")


def assignments(text: str | None, example: str) -> dict[str, str]:
    """From `a=1,b=2`."""
    pieces = [each.rpartition("=") for each in names(text)]
    if not all(name for name, _, _ in pieces):
        raise InputError(f"{text!r} must name each input, as in {example}.")
    return {name: value for name, _, value in pieces}
