"""The commands that give quantities with error bars from saved results, such as `derive` and `means`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..comparison.analysis import Analysis
from ..comparison.verdict import recommended
from ..fits.fit import Fit
from ..fits.transect import Transect
from ..result import Comparison
from .saved import chosen_fits, chosen_target
from .terminal import assignments, names, tell, tell_warnings, write_table


def derive(expressions: list[str], **options: Any) -> int:
    return _write(lambda fit, level: fit.derive(expressions, level), **options)


def slope(values: list[str], input: str | None, at: str | None, **options: Any) -> int:
    def table(fit: Fit, level: float) -> pd.DataFrame:
        along = Transect.of(fit.data, input, _held(at))
        rows = pd.DataFrame([{**along.held, along.column.name: each} for each in values])
        return fit.slope(rows, level, input=input).set_axis(pd.Index(values, name="at"))

    return _write(table, **options)


def area(start: str, end: str, input: str | None, at: str | None, **options: Any) -> int:
    return _write(
        lambda fit, level: fit.area(start, end, level, input=input, at=_held(at)), **options
    )


def invert(
    responses: list[float],
    replicates: float,
    target_sd: float | None,
    input: str | None,
    at: str | None,
    **options: Any,
) -> int:
    count = int(replicates) if replicates.is_integer() else replicates
    return _write(
        lambda fit, level: fit.invert(
            responses, count, level, input=input, at=_held(at), target_sd=target_sd
        ),
        **options,
    )


def means(factor: str, by: str | None, at: str | None, **options: Any) -> int:
    return _write(
        lambda fit, level: fit.means(factor, level, by=_by(by, fit), at=_held(at)), **options
    )


def contrasts(
    factor: str,
    by: str | None,
    against: str | None,
    simultaneous: bool,
    at: str | None,
    **options: Any,
) -> int:
    def table(fit: Fit, level: float) -> pd.DataFrame:
        own = _by(by, fit)
        return fit.contrasts(
            factor, level, by=own, against=against, simultaneous=simultaneous, at=_held(at)
        )

    return _write(table, **options)


def effects(**options: Any) -> int:
    return _write(lambda fit, level: fit.effects(level), **options)


def _by(text: str | None, fit: Fit) -> list[str]:
    return names(text, [each.name for each in fit.data.schema.columns])


def _held(text: str | None) -> dict[str, str]:
    return assignments(text, "site=north,age=40")


def _write(
    make: Callable[[Fit, float], pd.DataFrame],
    directory: Path,
    method: str | None,
    level: float | None,
    target: str | None,
) -> int:
    """One CSV, with each method's rows in turn."""
    record = chosen_target(directory, target)
    fits = chosen_fits(record, Comparison(record).fits, method)
    level = record.settings.level if level is None else level
    tables = {name: make(fit, level) for name, fit in fits.items()}
    if len(fits) > 1 and (choice := recommended(Analysis(record))):
        tell(f"Of these methods, the report favours {choice}.")
    tell_warnings({name: fit.warnings for name, fit in fits.items()})
    if where := next(iter(tables.values())).attrs.get("where"):
        tell(f"The means are {'taken ' * where.startswith('where')}{where}.")
    write_table(pd.concat(tables, names=["method"]).reset_index(allow_duplicates=True))
    return 0
