"""A page's figures and tables as files of their own."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import pandas as pd

from ..data.text import csv_text
from .blocks import Block, Calculator, Figure, Section, Table

_NUMBER = r"[−-]?\d[\d,]*(?:\.\d+)?(?:e[−+-]?\d+)?"
# What stands before each number of a cell such as "1.2 ± 0.3 (0.6 to 1.8)", and what that makes it.
_PARTS = {"±": "error", "(": "lower", "to": "upper", "of": "total", ";": "second"}
_PART = rf"\s*(±|\(|to|of|;)\s*({_NUMBER})%?\)?"
_CELL = re.compile(rf"×?({_NUMBER})%?((?:{_PART})*)")


@dataclass(frozen=True)
class Page:
    """`files` has each figure and table that the page links to, by its path from the page."""

    html: str
    files: dict[str, str | bytes]


def with_files(sections: Iterable[Section]) -> tuple[list[Section], dict[str, str | bytes]]:
    """The same sections, in which each image and table knows its file's name; and those files."""
    files: dict[str, str | bytes] = {}

    def named(block: Block, figures: Iterator[str], tables: Iterator[str]) -> Block:
        if isinstance(block, Calculator):
            return replace(block, listing=with_csv(block.listing, next(tables)))
        if isinstance(block, Table):
            return with_csv(block, next(tables))
        if not isinstance(block, Figure):
            return block
        images = [replace(each, file=next(figures)) for each in block.images]
        for each in images:
            files[f"{each.file}.svg"] = base64.b64decode(each.source.partition(",")[2])
            files.update({f"{each.file}.{kind}": content for kind, content in each.copies.items()})
        return replace(block, images=images)

    def with_csv(table: Table, name: str) -> Table:
        text = files[f"{name}.csv"] = csv_text(
            as_numbers(table) if table.numbers is None else table.numbers
        )
        source = "data:text/csv;base64," + base64.b64encode(text.encode()).decode()
        return replace(table, file=f"{name}.csv", source=source)

    found: list[Section] = []
    for anchor, title, blocks in sections:
        names = [map(f"{each}/{anchor}-{{}}".format, count(1)) for each in ("figures", "tables")]
        found.append((anchor, title, [named(each, *names) for each in blocks]))
    return found, files


def as_numbers(table: Table) -> pd.DataFrame:
    """With a column for each number in a cell, to the digits that the page shows. Words in a column of
    numbers go to a column of notes. The rows' headings stay as they are."""
    columns = [pd.Series([row[0] for row in table.rows], name=table.header[0])]
    for place, name in enumerate(table.header[1:], 1):
        cells = [row[place] for row in table.rows]
        if table.prose or not any(map(_CELL.fullmatch, cells)):
            columns.append(pd.Series(cells, name=name))
            continue
        unit = " (%)" * any(each.endswith("%") and bool(_CELL.fullmatch(each)) for each in cells)
        parts = pd.DataFrame(list(map(_parts, cells)))
        columns += [parts[each].rename(f"{name}{unit} {each}".strip()) for each in parts]
    return pd.concat(columns, axis=1)


def _parts(cell: str) -> dict[str, float | str]:
    if not (found := _CELL.fullmatch(cell)):
        return {"": float("nan")} | ({} if cell in ("", "–") else {"note": cell})
    parts = {"": found[1]} | {_PARTS[mark]: text for mark, text in re.findall(_PART, found[2])}
    plain = {name: text.replace("−", "-").replace(",", "") for name, text in parts.items()}
    return {name: pd.to_numeric(text) for name, text in plain.items()}
