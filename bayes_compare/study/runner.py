"""Run a study by name or from a file, and write what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..comparison.progress import progress_bar
from ..data.text import counted
from ..errors import InputError, require_count, unknown
from ..execution.executor import execute
from ..report.drawing import house_style, require_format
from ..storage.exhibits import write_with_exhibits
from ..storage.files import require_writable
from ..workers import DIED, affordable_workers
from . import entry, sections
from .cell import failed_cell, run_cell
from .contract import Conclusion, Study, Tables, Task
from .designs.plan import DesignPlan
from .designs.study import study_of_designs
from .page import MARKS, claim_table, files, report
from .plan import Plan, cells
from .settings import read_settings
from .shipped import STUDIES, shipped


@dataclass(frozen=True, eq=False)
class StudyResult:
    """`tables` holds what the tasks returned: for a comparison study, `fits`, with a row for each
    method on each data set. `summary` then has a row for each method in each setting. A study of
    designs also has `intervals`, and its `summary` has a row for each design, quantity and method.
    `claims` has the columns of claims.csv.
    `failed_cells` names the cells that killed their worker process on every try."""

    title: str
    question: str
    answer: list[str]
    claims: pd.DataFrame
    summary: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    failed_cells: tuple[str, ...] = ()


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
    chosen = named_study(study, quick, data)
    return conduct(chosen, Path(out), quick, jobs, scheduler, progress, figures, indexed=False)


def conduct(
    chosen: Study,
    out: Path,
    quick: bool,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
    figures: str,
    indexed: bool,
) -> StudyResult:
    """As `run_study`. `indexed` says whether the folder above `out` will have an index of studies.
    Those studies keep their cells there, so that one which two of them need is run once."""
    require_format(figures)
    require_count("jobs", 1 if jobs is None else jobs, 1)
    require_writable(out, MARKS)
    kept = (out.parent if indexed else out) / "cells"
    with progress_bar(progress) as update:
        tables, failed = execute(
            chosen.tasks, kept, jobs or affordable_workers(), scheduler, update
        )
    with house_style(figures):
        conclusion = _concluded(chosen, tables, failed)
    page = report(chosen, tables, conclusion, quick, indexed)
    written = {"report.html": page.html, **files(chosen, tables, conclusion, quick)}
    if indexed:
        written[entry.FILE] = entry.entry_text(chosen, conclusion)
    write_with_exhibits(out, written, page.files, MARKS)
    return StudyResult(
        chosen.title,
        chosen.question,
        list(conclusion.answer),
        claim_table(conclusion),
        conclusion.summary,
        dict(tables),
        tuple(map(str, failed)),
    )


def _concluded(study: Study, tables: Tables, failed: Sequence[Task]) -> Conclusion:
    if not failed:
        return study.conclude(tables)
    named = "; ".join(map(str, failed[:5])) + "; and more" * (len(failed) > 5)
    notice = f"{DIED}, in {counted(len(failed), 'cell')}: {named}."
    try:
        conclusion = study.conclude(tables)
    except Exception as error:  # A shipped study may have one cell that a whole figure rests on.
        raise InputError(
            f"{notice} The study has no conclusion without that. The finished cells are kept, so run "
            "it again, with --jobs 1 to need less memory."
        ) from error
    return replace(conclusion, answer=[notice, *conclusion.answer])


def from_plan(given: Path | Mapping[str, Any], quick: bool) -> Study:
    """The study that a file, or a dictionary like one, describes."""
    raw = read_settings(given)
    folder = given.parent if isinstance(given, Path) else Path()
    if "designs" not in raw:
        return _of_problems(Plan.of(raw, quick), folder)
    if "problems" in raw:
        raise InputError("A study lists either `problems` or `designs`, and this one has both.")
    return study_of_designs(DesignPlan.of(raw, quick), folder)


def _of_problems(plan: Plan, folder: Path) -> Study:
    found, descriptions = cells(plan, folder)
    conclude = partial(sections.conclude, plan=plan, descriptions=descriptions)
    tasks = [Task(run_cell, (cell,), str(cell), failed_cell) for cell in found]
    return Study(plan.title, plan.question, tasks, conclude)


def named_study(
    study: str | Path | Mapping[str, Any], quick: bool, data: str | Path | None
) -> Study:
    if data is not None and study not in ("oil-flow", "against-the-field"):
        raise InputError(
            "Only the studies oil-flow and against-the-field take a data folder. A study file lists its own "
            "tables."
        )
    if isinstance(study, Mapping):
        return from_plan(study, quick)
    if study in STUDIES:
        return shipped(str(study)).study(quick, *([Path(data)] if data else []))
    if not Path(study).suffix and not Path(study).is_file():
        raise unknown("study", str(study), [*STUDIES, "lessons", "all"])
    return from_plan(Path(study), quick)
