"""What the commands share: options as typed, and lines on the terminal."""

import csv
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ..data.table import Reading, matching
from ..data.text import csv_text, listed, rounded_by
from ..errors import InputError
from ..report.blocks import Table

# The columns that are rounded by their row's error.
_WITH_ERROR = (
    *("estimate", "mean", "lower", "upper", "function_lower", "function_upper"),
    *("sd", "function_sd", "noise_sd", "group_sd", "total_sd"),
)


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
        print(
            textwrap.fill(
                sentence, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
            )
        )


def show_table(title: str, table: Table) -> None:
    print(table_text(title, table))


def table_text(title: str, table: Table) -> str:
    """In aligned columns, with a star on each flagged cell, and then the caption."""
    lines = [
        [cell + ("*" if (row, place) in table.flagged else " ") for place, cell in enumerate(cells)]
        for row, cells in enumerate([table.header, *table.rows], start=-1)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    words = len(widths) if table.prose else table.headings
    text = [title]
    for cells in lines:
        aligned = (
            cell.ljust(width) if n < words else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        text.append(" ".join(aligned).rstrip())
    return "\n".join([*text, textwrap.fill(table.caption, 100, break_on_hyphens=False), ""])


def write_table(table: pd.DataFrame) -> None:
    """To standard output: CSV with every digit for a file or a pipe, and for a terminal, aligned columns
    with the digits that the error bars support."""
    if not sys.stdout.isatty():
        sys.stdout.write(csv_text(table))
        return
    errors = table.filter(["sd", "function_sd"]).select_dtypes(float)
    error = errors.iloc[:, 0] if errors.shape[1] else pd.Series(np.nan, table.index)
    columns = [
        list(map(_shown, each, error)) if name in _WITH_ERROR else each.map(_as_typed)
        for name, each in table.items()
    ]
    shown = pd.DataFrame(list(zip(*columns, strict=True)), columns=table.columns)
    print(shown.to_string(index=False))


def _shown(value: Any, error: float) -> str:
    """A date has no digits to round."""
    return rounded_by(value, error) if isinstance(value, float) else str(value)


def _as_typed(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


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
