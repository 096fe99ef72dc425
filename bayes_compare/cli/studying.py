"""`study`."""

from pathlib import Path
from typing import Any

from ..storage.exhibits import REPORT
from ..study.gallery import write_index, write_lessons
from ..study.runner import conduct, named_study
from ..study.shipped import STUDIES
from ..workers import DIED
from .terminal import bullets, tell


def study(name: str, out: Path | None, quiet: bool, data: Path | None, **options: Any) -> int:
    out, results = out or Path(f"study-{Path(name).stem}"), {}
    gallery = name == "all"
    # Of all the studies, the one that such a folder is for.
    taker = "oil-flow" if data and (data / "train.csv").exists() else "against-the-field"
    for each in STUDIES if gallery else [] if name == "lessons" else [name]:
        chosen = named_study(each, options["quick"], None if gallery and each != taker else data)
        result = results[each] = conduct(
            chosen, out / each if gallery else out, progress=not quiet, indexed=gallery, **options
        )
        if not quiet:
            print(result.title)
            bullets(result.answer)
    if name in ("all", "lessons"):
        write_lessons(out / "lessons" if gallery else out, options["quick"])
    if gallery:
        write_index(out, results, options["quick"])
    if not quiet:
        print(f"Report: {out / ('index.html' if name in ('all', 'lessons') else REPORT)}")
    fits = (each.tables["fits"] for each in results.values() if "fits" in each.tables)
    if failed := sum((each.status == "failed").sum() for each in fits):
        tell(f"Error: {failed} fit(s) failed. The report counts them and gives the reasons.")
    for cell in (cells := [cell for each in results.values() for cell in each.failed_cells]):
        tell(f"Error: {DIED}: {cell}.")
    return int(bool(failed or cells))
