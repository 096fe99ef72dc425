"""The pages beside the studies' own: the lessons, and an index of everything."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ..report.blocks import Section, Table
from ..report.page import page
from ..storage.files import require_writable, write_files
from .entry import read_entry
from .page import MARKS
from .shipped import shipped
from .verdicts import WORDS

# The study whose advice opens the index.
_FLAGSHIP = "which-error-bar"


def write_lessons(out: Path, quick: bool) -> None:
    require_writable(out, {"index.html": MARKS["report.html"]})
    pages = shipped("lessons").build(quick)
    write_files(out, pages, dict.fromkeys(pages, MARKS["report.html"]))


def write_index(out: Path, names: Iterable[str], quick: bool) -> None:
    """For studies, and the lessons, that have been written to the folders of their names."""
    entries = {name: read_entry(out / name) for name in names}
    claims = pd.concat(each.claims.assign(study=each.title) for each in entries.values())
    sections: list[Section] = [
        ("sources", "What in the two sources reproduces", [_sources(claims)])
    ]
    advice = entries[_FLAGSHIP].advice if _FLAGSHIP in entries else []
    text = page("gallery.html", sections, advice, entries=entries, quick=quick, colours={}).html
    write_files(out, {"index.html": text}, {"index.html": MARKS["report.html"]})


def _sources(claims: pd.DataFrame) -> Table:
    """A row for each result of a source: first those that reproduce, and last those that do not."""
    rows = []
    for source, own in claims[claims.source != ""].groupby("source", sort=False):
        held, failed = own.holds.sum(), own[own.verdict == WORDS[False]]
        if failed.empty:
            order, verdict = (0, "yes") if held == len(own) else (1, WORDS[None])
        else:
            order, verdict = (
                (2, f"in part: {len(failed)} of {len(own)} checks fail") if held else (3, "no")
            )
        reasons = " ".join(
            each if each.endswith(".") else f"{each.capitalize()}."
            for each in failed.reason.unique()
        )
        rows.append((order, [str(source), verdict, reasons, own.study.iloc[0]]))
    rows.sort(key=lambda row: row[0])
    return Table(
        ["result", "reproduces", "why not", "study"],
        [cells for _, cells in rows],
        "The sources are C. S. Qazaz's thesis, Bayesian error bars for "
        "regression (1996), and N. D. Lawrence's "
        "lecture, Bayesian Regression (2013). Each study's page has the figures and the thresholds.",
        frozenset((n, 1) for n, (order, _) in enumerate(rows) if order > 1),
        prose=True,
    )
