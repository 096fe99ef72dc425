"""A fit in a few lines of text."""

import textwrap
from contextlib import suppress

import numpy as np
import pandas as pd

from ..arrays import spaced
from ..data.text import listed, number, percent, rounded_by
from ..errors import InputError
from .coefficients import coefficient_table
from .fitted import Fitted
from .predictor import describe
from .transformed import predictor_of
from .variance_components import component_table


class Summary(str):
    """Text that a prompt or a notebook shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def typical_sds(fit: Fitted | None) -> dict[str, float]:
    """The median of each sd over the training rows. A few rows would decide a mean."""
    names = ("noise_sd", "function_sd", "total_sd")
    if fit is None:
        return dict.fromkeys(names, np.nan)
    columns = predictor_of(fit).as_shown(fit.data.inputs[spaced(len(fit.data), 5000)], describe)
    sds = (name for name in (*names, "group_sd") if name in columns)
    return {name: float(np.median(columns[name])) for name in sds}


def summary(fit: Fitted, level: float) -> Summary:
    schema, sds = fit.data.schema, typical_sds(fit)
    total, inputs = sds.pop("total_sd"), [each.description for each in schema.columns]
    used = listed(inputs) if 0 < len(inputs) < 9 else f"{len(inputs) or 'no'} inputs"
    lines = [
        f"{fit.data.per_trial_name} from {used}, by {fit.method} on {len(fit.data):,} rows.",
        f"Model: {fit.model}. Likelihood: {fit.likelihood}. Noise: {fit.noise}."
        + " The target is on a log scale." * fit.data.log_target,
        f"A typical error bar is ±{number(total)} (one sd), from "
        + listed(f"a {name.replace('_', ' ')} of {number(sd)}" for name, sd in sds.items())
        + ".",
        *([] if fit.trusted else ["Do not trust these error bars."]),
        *(f"Warning: {each}" for each in fit.warnings),
        *(f"Note: {each}" for each in fit.notes),
    ]
    parts = ["\n".join(textwrap.fill(each, 100, break_on_hyphens=False) for each in lines)]
    if predictor_of(fit).terms()[0]:
        parts.append(_coefficients(coefficient_table(fit, level), level))
    with suppress(InputError):
        table = component_table(fit, level).map(number).rename_axis(None)
        parts.append(f"Variance components, with {percent(level)} intervals\n{table.to_string()}")
    return Summary("\n\n".join(parts))


def _coefficients(table: pd.DataFrame, level: float) -> str:
    names = ["estimate", "sd", "lower", "upper"]
    cells = [[rounded_by(each, row.sd) for each in row[names]] for _, row in table.iterrows()]
    shown = pd.DataFrame(cells, list(table.index), names).to_string()
    return f"Coefficients for {table.attrs['target']}, with {percent(level)} intervals\n{shown}"
