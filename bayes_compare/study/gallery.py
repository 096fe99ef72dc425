"""The pages beside the studies' own: the lessons, and an index of everything."""

from collections.abc import Mapping
from pathlib import Path

from ..report.page import page
from ..storage.files import require_writable, write_files
from .page import MARKS, tally
from .runner import StudyResult
from .shipped import shipped


def write_lessons(out: Path, quick: bool) -> None:
    require_writable(out, {"index.html": MARKS["report.html"]})
    pages = shipped("lessons").build(quick)
    write_files(out, pages, dict.fromkeys(pages, MARKS["report.html"]))


def write_index(out: Path, results: Mapping[str, StudyResult]) -> None:
    """For studies, and the lessons, in the folders of their names."""
    entries = [
        (
            "lessons/index.html",
            "Lessons",
            "A short course on error bars for regression, with figures to play with.",
        )
    ]
    for name, each in results.items():
        entries.append((f"{name}/report.html", each.title, f"{each.question} {tally(each.claims)}"))
    text = page("gallery.html", [], entries=entries, colours={}).html
    write_files(out, {"index.html": text}, {"index.html": MARKS["report.html"]})
