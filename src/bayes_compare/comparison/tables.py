"""A record as tables: one row per method, one row per prediction, and the JSON summary."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import spaced
from ..fits import Fit, describe
from .record import Record
from .scores import summarise

SUMMARY_FORMAT = 1
PREDICTED = ["mean", "function_sd", "noise_sd", "total_sd", "lower", "upper"]


def typical_sds(fit: Fit | None) -> dict[str, float]:
    """Each sd as a root mean square over the training rows, so that their squares still add."""
    names = ("noise_sd", "function_sd", "total_sd")
    if fit is None:
        return dict.fromkeys(names, np.nan)
    columns = fit.moments(fit.data.inputs[spaced(len(fit.data), 5000)])
    return {name: float(np.sqrt(np.mean(columns[name] ** 2))) for name in names}


def method_table(record: Record) -> pd.DataFrame:
    rows = {
        each.name: {
            "status": "failed" if each.error else "ok",
            "trusted": bool(each.fit and each.fit.trusted),
            **typical_sds(each.fit),
            **summarise(each.held_out),
            "seconds": each.seconds,
        }
        for each in record.outcomes
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def prediction_table(record: Record) -> pd.DataFrame:
    """Held-out predictions if there are any, and otherwise those at the training rows. A row of a
    test set that could not be scored is left blank."""
    data, level = record.data, record.settings.level
    frames = {name: each[PREDICTED].to_dataframe() for name, each in record.held_out.items()}
    if record.scored is not None and not record.settings.folds:
        every_row = pd.RangeIndex(record.scored.table_rows, name="row")
        frames = {name: frame.reindex(every_row) for name, frame in frames.items()}
    if record.scored is None:
        for name, fit in record.fits.items():
            columns = fit.evaluate(
                data.inputs, lambda prediction, _: describe(prediction, level), data.target_sd
            )
            frames[name] = pd.DataFrame(columns, pd.Index(data.rows, name="row"))
    if not frames:
        return pd.DataFrame(columns=["method", "row", *PREDICTED])
    return pd.concat(frames, names=["method"]).reset_index()


def summary(record: Record, table: pd.DataFrame) -> dict[str, Any]:
    """Holds nothing that strict JSON refuses."""
    fit = next(iter(record.fits.values()), None)
    methods = {
        each.name: {
            **_finite(table.loc[[each.name]].to_dict("records")[0]),
            "warnings": list(each.warnings),
            "error": each.error or None,
            "diagnostics": _finite(dict(each.fit.diagnostics) if each.fit else {}),
        }
        for each in record.outcomes
    }
    return {
        "format": SUMMARY_FORMAT,
        "rows": len(record.data),
        "inputs": [column.name for column in record.data.schema.columns],
        "target": record.data.schema.target,
        "model": fit.model if fit else record.settings.model,
        "noise": fit.noise if fit else record.settings.noise,
        "likelihood": record.settings.likelihood,
        "level": record.settings.level,
        "reference": record.reference.method if record.reference else None,
        "notes": list(record.notes),
        "methods": methods,
    }


def _finite(values: dict[Any, Any]) -> dict[Any, Any]:
    return {
        name: None if isinstance(value, float) and not np.isfinite(value) else value
        for name, value in values.items()
    }
