"""The pages beside the studies' own: the lessons, and an index of everything."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ..report.blocks import Section, Table
from ..report.page import page
from ..storage.files import require_writable, write_files
from .advice import advice
from .page import MARKS
from .runner import StudyResult
from .shipped import shipped
from .verdicts import WORDS

# The study whose advice opens the index, and the level of its intervals.
_FLAGSHIP, _LEVEL = "which-error-bar", 0.95


def write_lessons(out: Path, quick: bool) -> None:
    require_writable(out, {"index.html": MARKS["report.html"]})
    pages = shipped("lessons").build(quick)
    write_files(out, pages, dict.fromkeys(pages, MARKS["report.html"]))


def write_index(out: Path, results: Mapping[str, StudyResult], quick: bool) -> None:
    """For studies, and the lessons, in the folders of their names."""
    entries = [
        (f"{name}/report.html", each.title, each.question, each.answer[0])
        for name, each in results.items()
    ]
    claims = pd.concat(each.claims.assign(study=each.title) for each in results.values())
    sections: list[Section] = [
        ("sources", "What in the two sources reproduces", [_sources(claims)])
    ]
    flagship = results.get(_FLAGSHIP)
    advised = (
        [] if flagship is None else [advice(flagship.summary, flagship.tables["fits"], _LEVEL)]
    )
    text = page("gallery.html", sections, advised, entries=entries, quick=quick, colours={}).html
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
