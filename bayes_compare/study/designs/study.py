"""A plan of designs, as a study that the runner can conduct."""

from functools import partial
from pathlib import Path

from ..contract import Study, Task
from .cell import DesignCell, failed_cell, run_cell
from .plan import DesignPlan, cells
from .sections import conclude


def task_of(cell: DesignCell) -> Task:
    """Studies that make their tasks here share the saved result of any cell that they have in common."""
    return Task(run_cell, (cell,), str(cell), failed_cell)


def study_of_designs(plan: DesignPlan, folder: Path) -> Study:
    found, designs = cells(plan, folder)
    return Study(
        plan.title,
        plan.question,
        [task_of(cell) for cell in found],
        partial(conclude, designs=designs, level=plan.level, seed=plan.seed),
    )
