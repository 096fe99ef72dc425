"""A record as tables: one row per method, one row per prediction, and the JSON summary."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import blocks
from ..findings import Finding
from ..fits.fit import Fit
from ..fits.predictor import describe
from ..fits.summary import typical_sds
from ..fits.transformed import predictor_of
from ..fits.variance_components import has_components
from .performance import Simulated
from .record import Outcome, Record
from .scores import summarise

SUMMARY_FORMAT = 1
PREDICTED = ["mean", "function_sd", "noise_sd", "total_sd", "lower", "upper"]


def method_table(record: Record) -> pd.DataFrame:
    rows = {
        each.name: {
            "status": "failed" if each.error else "ok",
            "trusted": each.trusted,
            **typical_sds(each.fit),
            **_external_sd(each),
            **summarise(each.held_out),
            "seconds": each.seconds,
        }
        for each in record.outcomes
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def _external_sd(outcome: Outcome) -> dict[str, float]:
    """With no fit to all rows, the median is over the held-out ones."""
    if not outcome.external or outcome.held_out is None:
        return {}
    return {"total_sd": float(np.median(outcome.held_out["total_sd"].values))}


def between_groups(record: Record) -> list[str]:
    """The column that predictions gain if the rows have groups."""
    return ["group_sd"] * any(fit.parts[0].model.grouped for fit in record.fits.values())


def predictions(record: Record) -> Iterator[pd.DataFrame]:
    """A block of rows at a time, after an empty one that has the columns."""
    columns = ["method", "row", *PREDICTED, *between_groups(record)]
    yield pd.DataFrame(columns=columns)
    for name in record.fits if record.scored is None else record.held_out:
        found = _predicted(record, name)
        for at in blocks(found.sizes["row"], 4 * len(PREDICTED)):
            frame = found.isel(row=at).to_dataframe().reset_index()
            yield frame.assign(method=name).reindex(columns=columns)


def _predicted(record: Record, method: str) -> xr.Dataset:
    """Held-out predictions if there are any, and otherwise those at the training rows. A row of a
    test set that could not be scored is left blank."""
    data, level = record.data, record.settings.level
    if record.scored is None:
        columns = predictor_of(record.fits[method]).evaluate(
            data.inputs,
            lambda prediction, _: describe(prediction, level),
            data.target_sd,
            data.particulars.unrelated,
        )
        return xr.Dataset(
            {name: ("row", each) for name, each in columns.items()}, {"row": data.rows}
        )
    found = record.held_out[method]
    found = found[[name for name in PREDICTED + between_groups(record) if name in found]]
    return (
        found if record.settings.folds else found.reindex(row=np.arange(record.scored.table_rows))
    )


def summary(record: Record, table: pd.DataFrame) -> dict[str, Any]:
    """Holds nothing that strict JSON refuses."""
    fit, own = next(iter(record.fits.values()), None), record.data.structure
    methods = {
        each.name: {
            **_finite(table.loc[[each.name]].to_dict("records")[0]),
            **({"external": True} if each.external else {}),
            "warnings": list(each.warnings),
            "checks": list(map(_finding, each.checks)),
            "treatment": dict(each.treatment),
            "error": each.error or None,
            "diagnostics": _finite(dict(each.fit.diagnostics) if each.fit else {}),
            "parameters": _parameters(each.fit, record.settings.level),
        }
        | _components(each.fit, record.settings.level)
        for each in record.outcomes
    }
    return {
        "format": SUMMARY_FORMAT,
        "rows": len(record.data),
        "inputs": [column.name for column in record.data.schema.columns],
        "target": record.data.schema.target,
        "model": fit.model if fit else record.settings.model,
        "noise": fit.noise if fit else record.settings.noise,
        "likelihood": record.likelihood,
        "transform": "log" if record.data.log_target else "none",
        **({"group": own.group or None, "time": own.time or None} if own else {}),
        "level": record.settings.level,
        "reference": record.reference.method if record.reference else None,
        "notes": list(record.notes),
        "methods": methods,
        **({"rivals": [_finite(asdict(each)) for each in record.rivals]} if record.rivals else {}),
        **(
            {"simulations": list(map(_simulation, record.simulations))}
            if record.simulations
            else {}
        ),
    }


def _simulation(found: Simulated) -> dict[str, Any]:
    return asdict(found) | {"performances": [_finite(asdict(each)) for each in found.performances]}


def _finding(finding: Finding) -> dict[str, Any]:
    remedies = list(map(dict, finding.remedies))
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "remedies": remedies,
    }


def _parameters(fit: Fit | None, level: float) -> dict[str, dict[str, Any]]:
    """By name, for a model that has coefficients or parameters."""
    if fit is None or not predictor_of(fit).terms()[0]:
        return {}
    table = fit.coefficients(level).filter(regex="^(estimate|sd|lower|upper|shrunk)")
    return {str(name): _finite(row) for name, row in table.to_dict("index").items()}


def _components(fit: Fit | None, level: float) -> dict[str, Any]:
    if fit is None or not has_components(fit):
        return {}
    rows = fit.variance_components(level).to_dict("index")
    return {"variance_components": {name: _finite(row) for name, row in rows.items()}}


def _finite(values: dict[Any, Any]) -> dict[Any, Any]:
    return {
        name: None if isinstance(value, float) and not np.isfinite(value) else value
        for name, value in values.items()
    }
