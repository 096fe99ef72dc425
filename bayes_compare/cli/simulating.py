"""`simulate`."""

from pathlib import Path
from typing import Any

from ..data.reading.files import read_table
from ..report.answer import answer_block
from ..report.drawing import require_format
from ..report.simulation import coverage_block
from ..result import MARKS, JointComparison, as_result
from ..storage import results as storage
from ..storage.exhibits import REPORT
from ..storage.files import require_writable
from .saved import target_among
from .terminal import bullets, reading, show_table

# Beside the results, it keeps the finished data sets.
_FOLDER = "simulation"


def simulate(
    directory: Path,
    target: str | None,
    design: str | None,
    derive: list[str] | None,
    invert: list[float] | None,
    quiet: bool,
    figures: str,
    **options: Any,
) -> int:
    require_format(figures)
    whole = storage.read(directory)
    folder = directory if directory.is_dir() else directory.parent
    require_writable(folder, MARKS)
    schema, result = target_among(whole, target).data.schema, as_result(whole)
    own = result.targets[schema.target] if isinstance(result, JointComparison) else result
    wanted = [column.name for column in schema.columns]
    own.simulate(
        derive=derive or [],
        invert=invert or [],
        design=read_table(design, wanted, reading(options), measured=False) if design else None,
        resume=folder / _FOLDER,
        progress=not quiet,
        **{
            name: options[name]
            for name in ("sets", "noise", "methods", "seed", "jobs", "scheduler")
        },
    )
    result.save(folder, figures=figures)
    if quiet:
        return 0
    record = own._record
    if not design:
        if table := answer_block(own._analysis):
            show_table("The answer", table)
        bullets(own.findings()[:1])
        print()
    show_table("Simulation", coverage_block(record.simulations[-1], record.settings.level))
    print(f"Report: {folder / REPORT}")
    return 0
