"""Run a study by name or from a file, and write what it found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from ..comparison.progress import progress_bar
from ..errors import InputError, require_count, unknown
from ..report.drawing import house_style, require_format
from ..storage.exhibits import write_exhibits
from ..storage.files import require_writable, write_files
from . import sections
from .cell import run_cell
from .contract import Study, Task
from .executor import execute
from .page import MARKS, claim_table, files, report
from .plan import cells, read_plan
from .shipped import STUDIES, shipped


@dataclass(frozen=True, eq=False)
class StudyResult:
    """`tables` holds what the tasks returned: for a comparison study, `fits`, with a row for each
    method on each data set. `summary` then has a row for each method in each setting."""

    title: str
    question: str
    answer: list[str]
    claims: pd.DataFrame
    summary: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def run_study(
    study: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: str | Path | None = None,
    progress: bool | None = None,
    figures: str = "svg",
) -> StudyResult:
    """Run a shipped study, a TOML file, or a dictionary like one, and write its files to `out`.

    Finished cells in `out` are not run again.

    jobs: local processes; by default, one for each core.
    scheduler: the address of a Dask scheduler to use instead.
    data: a folder of real data, for a shipped study that takes one.
    figures: `pdf` or `png` writes each figure in that format too.
    """
    require_format(figures)
    require_count("jobs", 1 if jobs is None else jobs, 1)
    chosen, out = _chosen(study, quick, data), Path(out)
    require_writable(out, MARKS)
    with progress_bar(progress) as update:
        tables = execute(chosen.tasks, out / "cells", jobs or joblib.cpu_count(), scheduler, update)
    with house_style(figures):
        conclusion = chosen.conclude(tables)
    page = report(chosen, tables, conclusion, quick)
    write_files(out, {"report.html": page.html, **files(chosen, tables, conclusion, quick)}, MARKS)
    write_exhibits(out, page.files)
    return StudyResult(
        chosen.title,
        chosen.question,
        list(conclusion.answer),
        claim_table(conclusion),
        conclusion.summary,
        dict(tables),
    )


def from_plan(given: Path | Mapping[str, Any], quick: bool) -> Study:
    plan = read_plan(given, quick)
    found, descriptions = cells(plan, given.parent if isinstance(given, Path) else Path())
    conclude = partial(sections.conclude, plan=plan, descriptions=descriptions)
    return Study(plan.title, plan.question, [Task(run_cell, (cell,)) for cell in found], conclude)


def _chosen(study: str | Path | Mapping[str, Any], quick: bool, data: str | Path | None) -> Study:
    if data is not None and study != "oil-flow":
        raise InputError(
            "Only the study oil-flow takes a data folder. A study file lists its own tables."
        )
    if isinstance(study, Mapping):
        return from_plan(study, quick)
    if study in STUDIES:
        return shipped(str(study)).study(quick, *([Path(data)] if data else []))
    if not Path(study).suffix and not Path(study).is_file():
        raise unknown("study", str(study), [*STUDIES, "lessons", "all"])
    return from_plan(Path(study), quick)
