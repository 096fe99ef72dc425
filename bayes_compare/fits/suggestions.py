"""Where to measure next (section 3.6). A new row at x̄ lowers the function variance at x by
V(x, x̄)² / (noise variance + V(x̄, x̄)) (3.22), whatever its target turns out to be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.reading import dates
from ..data.schema import Column
from ..data.table import matching
from ..errors import InputError, require_count, unknown
from .fitted import Fitted
from .transformed import predictor_of

RULES = ("average", "variance")
MAX_CANDIDATES = 20_000


def suggest(
    fit: Fitted,
    candidates: Array | None,
    count: int,
    rule: str,
    ranges: Mapping[str, tuple[Any, Any]],
) -> pd.DataFrame:
    fit.data.schema.require_inputs("choose")
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    if candidates is not None and ranges:
        raise InputError("Give either candidates or ranges, not both.")
    inputs = _within(fit.data, ranges) if candidates is None else candidates
    if not 0 < len(inputs) <= MAX_CANDIDATES:
        raise InputError(f"Give from 1 to {MAX_CANDIDATES:,} candidates, not {len(inputs):,}.")
    require_count("count", count, 1, 1000 if candidates is None else len(inputs))
    factor = predictor_of(fit).factor(inputs)
    noise = predictor_of(fit).moments(inputs)["noise_sd"] ** 2
    # A sampler's factor has a column for each draw, and far fewer would do.
    values, vectors = np.linalg.eigh(factor.T @ factor)
    factor = factor @ vectors[:, values > 1e-12 * values[-1]]
    chosen: list[int] = []
    effects = []
    for _ in range(count):
        variance = (factor**2).sum(axis=1)
        gains = (factor @ (factor.T @ factor) * factor).sum(axis=1) / (noise + variance)
        merit = gains.copy() if rule == "average" else variance / noise
        merit[chosen if candidates is not None else []] = -np.inf
        chosen.append(best := int(np.argmax(merit)))
        effects.append((np.sqrt(variance[best]), gains[best] / variance.sum()))
        total = noise[best] + variance[best]
        factor = factor - np.outer(factor @ factor[best], factor[best]) / (
            total + np.sqrt(total * noise[best])
        )
    schema = fit.data.schema
    table = pd.DataFrame(
        {
            column.name: list(map(column.decode, schema.values(inputs[chosen], n)))
            for n, column in enumerate(schema.columns)
        }
    )
    table = pd.concat(
        [table, pd.DataFrame(effects, columns=["function_sd", "variance_reduction"])], axis=1
    )
    return table if candidates is None else table.set_axis(pd.Index(chosen, name="row"))


def _within(data: Dataset, ranges: Mapping[str, tuple[Any, Any]]) -> Array:
    """Points spread evenly over the box, with the ends of each input among them."""
    schema, limits = data.schema, {}
    names = [column.name for column in schema.columns if not column.levels]
    for name, ends in ranges.items():
        if (found := matching(name, names)) is None:
            raise unknown("numeric input", name, names)
        limits[found] = ends
    unit, values = qmc.Sobol(len(schema.columns), scramble=False).random(1024) * 1024 / 1023, []
    for n, column in enumerate(schema.columns):
        seen = schema.values(data.inputs, n)
        if column.levels:
            values.append(
                np.minimum(np.floor(unit[:, n] * len(column.levels)), len(column.levels) - 1)
            )
        else:
            low, high = (
                _ends(column, limits[column.name])
                if column.name in limits
                else (seen.min(), seen.max())
            )
            values.append(low + unit[:, n] * (high - low))
    return schema.encode(values)


def _ends(column: Column, given: Any) -> tuple[float, float]:
    try:
        low, high = dates.days(pd.Series(given)) if column.kind == "date" else map(float, given)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low <= high < np.inf:
        raise InputError(
            f"The range of {column.name} must be two {column.kind}s, the lower first, not {given!r}."
        )
    return low, high
