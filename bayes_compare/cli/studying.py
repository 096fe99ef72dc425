"""`study`."""

from pathlib import Path
from typing import Any

from ..result import REPORT
from ..study.executor import DIED
from ..study.gallery import write_index, write_lessons
from ..study.page import tally
from ..study.runner import run_study
from ..study.shipped import STUDIES
from .terminal import bullets, tell


def study(name: str, out: Path | None, quiet: bool, data: Path | None, **options: Any) -> int:
    out, results = out or Path(f"study-{Path(name).stem}"), {}
    gallery = name == "all"
    for each in STUDIES if gallery else [] if name == "lessons" else [name]:
        folder = None if gallery and each != "oil-flow" else data
        result = results[each] = run_study(
            each, out / each if gallery else out, data=folder, progress=not quiet, **options
        )
        if not quiet:
            print(result.title)
            bullets([*result.answer, tally(result.claims)])
    if name in ("all", "lessons"):
        write_lessons(out / "lessons" if gallery else out, options["quick"])
    if gallery:
        write_index(out, results)
    if not quiet:
        print(f"Report: {out / ('index.html' if name in ('all', 'lessons') else REPORT)}")
    fits = (each.tables["fits"] for each in results.values() if "fits" in each.tables)
    if failed := sum((each.status == "failed").sum() for each in fits):
        tell(f"Error: {failed} fit(s) failed. The report counts them and gives the reasons.")
    for cell in (cells := [cell for each in results.values() for cell in each.failed_cells]):
        tell(f"Error: {DIED}: {cell}.")
    return int(bool(failed or cells))
