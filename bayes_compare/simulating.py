"""Run a comparison's simulation, on this machine or on a cluster, and add it to the record."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from .comparison.analysis import Analysis
from .comparison.performance import Simulated, summarised
from .comparison.progress import progress_bar
from .comparison.record import Record
from .comparison.simulation.plan import NOISES, Plan, one_data_set
from .data.table import Table
from .data.text import listed
from .errors import InputError, require_count, unknown, warn_of
from .execution.executor import execute
from .execution.tasks import Task
from .inference.threads import one_thread
from .methods import Method, resolve, resolve_all
from .workers import DIED, affordable_workers

_MOST_SETS = 100_000


def simulate(
    analysis: Analysis,
    *,
    sets: int,
    derive: Sequence[str],
    invert: Sequence[float],
    design: Table | None,
    noise: str,
    methods: Any,
    seed: int | None,
    jobs: int | None,
    scheduler: str | None,
    resume: Path | None,
    progress: bool | None,
) -> Record:
    """The record, with this simulation last, in place of any earlier one of the same design. The arguments
    are those of `Comparison.simulate`."""
    record = analysis.record
    seed = record.settings.seed if seed is None else seed
    require_count("sets", sets, 2, _MOST_SETS)
    require_count("seed", seed, 0)
    require_count("jobs", 1 if jobs is None else jobs, 1)
    if noise not in NOISES:
        raise unknown("noise to simulate", str(noise), NOISES)
    with one_thread():
        plan = Plan.of(analysis, _methods(record, methods), derive, invert, design, noise, seed)
    identity = _identity(plan, record, derive, invert)
    tasks = [
        Task(one_data_set, (plan, n), f"data set {n + 1}", identity=(identity, n))
        for n in range(sets)
    ]
    with tempfile.TemporaryDirectory() as scratch, progress_bar(progress) as update:
        folder = resume or Path(scratch)
        tables, lost = execute(
            tasks, folder, jobs or affordable_workers(), scheduler, update, "data sets"
        )
    if lost:
        raise InputError(f"{DIED}, on {lost[0]}. Try --jobs 1 (jobs=1).")
    name = "" if design is None else Path(design.source).name or "the design"
    found = Simulated(
        plan.source.method, sets, len(plan.rows), name, summarised(tables["intervals"])
    )
    others = (each for each in record.simulations if each.design != name)
    return replace(record, simulations=(*others, found))


def _methods(record: Record, given: Any) -> list[Method]:
    """By default, those of the run that can be made again from their names."""
    if given is not None:
        chosen = resolve_all(given)
        if not chosen or not all(isinstance(each, Method) for each in chosen):
            raise InputError(
                "Give methods that fit this model. Another library's has no parameters or band to test."
            )
        return [each for each in chosen if isinstance(each, Method)]
    found, unknown_names = [], []
    for name in record.fits:
        try:
            found.append(resolve(name))
        except InputError:
            unknown_names.append(name)
    if unknown_names:
        advice = f"To simulate {listed(unknown_names)}, give the object among methods=."
        if not found:
            raise InputError(advice)
        warn_of([advice])
    return found


def _identity(plan: Plan, record: Record, derive: Sequence[str], invert: Sequence[float]) -> str:
    """A hash of all that a data set's result depends on. It is the same for results that were saved."""
    rows, settings = plan.rows, record.settings
    numbers = [
        rows.inputs,
        rows.target,
        rows.target_sd,
        *vars(rows.particulars).values(),
        *(part.posterior.weights for part in plan.source.parts),
    ]
    options = [settings.command, plan.level, plan.seed, plan.noise, [*derive], [*invert]]
    methods = [repr(each) for each in plan.methods]
    return str(joblib.hash(repr([[joblib.hash(each) for each in numbers], options, methods])))
