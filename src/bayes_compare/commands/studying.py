"""`study`."""

from pathlib import Path
from typing import Any

from ..result import REPORT
from ..studies import STUDIES
from ..study.runner import run_study, write_index, write_lessons
from .terminal import bullets, tell


def study(name: str, out: Path | None, quiet: bool, **options: Any) -> int:
    out, results = out or Path(f"study-{Path(name).stem}"), {}
    gallery = name == "all"
    for each in STUDIES if gallery else [] if name == "lessons" else [name]:
        result = results[each] = run_study(
            each, out / each if gallery else out, progress=not quiet, **options
        )
        if not quiet:
            print(result.title)
            bullets(
                [
                    *result.answer,
                    f"{result.claims.holds.sum()} of {len(result.claims)} claims hold.",
                ]
            )
    if name in ("all", "lessons"):
        write_lessons(out / "lessons" if gallery else out, options["quick"])
    if gallery:
        write_index(out, results)
    if not quiet:
        print(f"Report: {out / ('index.html' if name in ('all', 'lessons') else REPORT)}")
    fits = (each.tables["fits"] for each in results.values() if "fits" in each.tables)
    if failed := sum((each.status == "failed").sum() for each in fits):
        tell(f"Error: {failed} fit(s) failed. The report counts them and gives the reasons.")
    return int(failed > 0)
