"""`predict`, `suggest` and `report`, which work from saved results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..api import load
from ..comparison.analysis import Analysis
from ..comparison.record import JointRecord, Record, not_kept
from ..comparison.tables import PREDICTED, between_groups
from ..comparison.verdict import recommended
from ..data.new_rows import NewRows
from ..data.reading.files import read_table
from ..data.table import matching
from ..data.text import counted
from ..errors import InputError, unknown
from ..fits.fit import Fit
from ..fits.rows import BELOW_ZERO, NOT_FINITE, predicted_rows
from ..fits.suggestions import suggest as best_rows
from ..result import MARKS
from ..storage import results as storage
from ..storage.exhibits import REPORT, write_with_exhibits
from .terminal import assignments, reading, tell, tell_warnings, write_table


def predict(
    directory: Path,
    new_data: str,
    method: str | None,
    level: float | None,
    simultaneous: bool,
    **options: Any,
) -> int:
    targets, frames = _targets(directory), []
    first = next(iter(targets.values()))
    fits = {target: chosen_fits(each, each.fits, method) for target, each in targets.items()}
    new = _new_rows(new_data, first, options)
    for target, own in fits.items():
        for name, fit in own.items():
            frame = (
                predicted_rows(
                    fit, new, first.settings.level if level is None else level, simultaneous
                )
                .to_dataframe()
                .reset_index()
            )
            frames.append(frame.assign(method=name, target=target))
        tell_warnings({name: fit.warnings for name, fit in own.items()})
    columns = [
        "method",
        "row",
        *PREDICTED,
        "extrapolated",
        "note",
    ]
    if len(targets) > 1:
        columns.append("target")
    table = pd.concat(frames)[
        [*columns, "function_lower", "function_upper", *between_groups(first)]
    ]
    for note in new.reach:
        tell(f"Note: {note}")
    for remark in (NOT_FINITE, BELOW_ZERO):
        if count := table.row[table.note == remark].nunique():
            tell(f"Note: In {counted(count, 'row')}, {remark.removesuffix(' here')}.")
    if (
        between_groups(first)
        and new.particulars.groups is None
        and (structure := first.data.structure)
    ):
        tell(
            f"Note: There is no column {structure.group}, so each row is taken to be of a new group."
        )
    if first.data.trials is not None and new.particulars.trials is None:
        tell(
            f"Note: There is no column {first.data.schema.trials}, so each row is one trial, and "
            "its mean a probability."
        )
    if first.data.target_sd is not None and new.target_sd is None:
        tell(f"Note: There is no column {first.data.schema.target_sd}, so a typical value is used.")
    write_table(table)
    return 0


def suggest(
    directory: Path,
    candidates: str | None,
    within: str | None,
    count: int,
    rule: str,
    method: str | None,
    target: str | None,
    **options: Any,
) -> int:
    result = chosen_target(directory, target)
    analysis = Analysis(result)
    (fit,) = chosen_fits(
        result,
        result.fits,
        method or recommended(analysis) or (analysis.lead.method if analysis.lead else None),
    ).values()
    ranges: dict[str, Any] = {
        name: tuple(text.split("..")) for name, text in assignments(within, "dose=0..10").items()
    }
    new = _new_rows(candidates, result, options) if candidates else None
    table = best_rows(fit, new.inputs if new else None, count, rule, ranges)
    if new:
        table.insert(0, "row", new.usable.nonzero()[0][table.index], allow_duplicates=True)
    tell(f"These suggestions are from {fit.method}.")
    tell_warnings({fit.method: fit.warnings})
    write_table(table)
    return 0


def report(directory: Path, figures: str) -> int:
    page = load(directory)._page(figures)
    folder = directory if directory.is_dir() else directory.parent
    write_with_exhibits(folder, {REPORT: page.html}, page.files, MARKS, same_results=True)
    print(f"Report: {folder / REPORT}")
    return 0


def chosen_target(directory: Path, target: str | None) -> Record:
    """The saved record of the named target, or of the only one."""
    return target_among(storage.read(directory), target)


def target_among(whole: JointRecord, target: str | None) -> Record:
    targets = {each.data.schema.target: each for each in whole.records}
    chosen = matching(target, targets) if target else next(iter(targets))
    if chosen is None or (not target and len(targets) > 1):
        raise InputError(f"Choose a --target from: {', '.join(targets)}.")
    return targets[chosen]


def _targets(directory: Path) -> dict[str, Record]:
    return {each.data.schema.target: each for each in storage.read(directory).records}


def chosen_fits(record: Record, fits: Mapping[str, Fit], method: str | None) -> Mapping[str, Fit]:
    if method and not matching(method, fits) and (name := matching(method, record.external)):
        raise InputError(not_kept(name))
    if not fits:
        raise InputError("Every method in that run failed, so there is no fit to use.")
    if method is None:
        for each in record.external:
            tell(f"Note: {not_kept(each)}")
        return fits
    if (name := matching(method, fits)) is None:
        raise unknown("fitted method", method, fits)
    return {name: fits[name]}


def _new_rows(path: str, result: Record, options: dict[str, Any]) -> NewRows:
    wanted = [column.name for column in result.data.schema.columns]
    new = NewRows.read(read_table(path, wanted, reading(options), measured=False), result.data)
    for note in new.notes:
        tell(f"Note: {note}")
    return new
