"""What a comparison of several targets shows about the correlation of their noise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import spaced
from ..data.text import listed, with_error
from ..findings import has_fault
from ..models.correlation import pairs
from .analysis import Analysis
from .findings import statements
from .record import JointRecord
from .verdict import Statement


def correlation_table(record: JointRecord) -> pd.DataFrame:
    """By method and pair: the correlation averaged over the rows, its sd, and its range over them."""
    data, names = record.records[0].data, [each.data.schema.target for each in record.records]
    x, rows = data.x[spaced(len(data), 100)], []
    for method, each in record.noise_correlations.items():
        estimate, draws = each.estimate(x), each.draws(x).mean(axis=1)
        for a, b in pairs(len(names)):
            along = estimate[:, a, b]
            rows.append(
                (
                    method,
                    names[a],
                    names[b],
                    along.mean(),
                    draws[:, a, b].std(),
                    along.min(),
                    along.max(),
                )
            )
    columns = ["method", "target", "other", "correlation", "sd", "lowest", "highest"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:3])


def correlation_findings(record: JointRecord) -> Iterator[Statement]:
    table, first = correlation_table(record), record.records[0]
    if table.empty:
        yield Statement(
            "Each target's noise was taken as independent of the others'.",
            "The methods ml and hmc can fit its correlation, with Gaussian noise and no known errors.",
        )
        return
    methods = list(record.noise_correlations)
    doubted = [
        name
        for name in methods
        if any(has_fault(each.fits[name].checks) for each in record.records)
    ]
    method = min(
        methods, key=lambda name: (name in doubted, first.fits[name].fidelity == "approximate")
    )
    rows = table.loc[method].assign(
        size=lambda each: np.maximum(each.lowest.abs(), each.highest.abs())
    )
    clear = rows[
        (rows.correlation.abs() > 2 * rows.sd) | (rows.highest - rows.lowest > 8 * rows.sd)
    ]
    shown = [
        f"{a} and {b}, {with_error(row.correlation, row.sd)}"
        + (
            f" on average and from {row.lowest:.2f} to {row.highest:.2f}"
            if row.highest - row.lowest > 0.005
            else ""
        )
        for (a, b), row in (clear if len(clear) else rows).nlargest(3, "size").iterrows()
    ]
    detail = f"By {method}: {'; '.join(shown)}."
    if method in record.gains:
        detail += (
            f" It adds {with_error(*record.gains[method])} to the held-out log density per row."
        )
    if others := [each.name for each in first.outcomes if each.name not in methods]:
        detail += f" {listed(others)} take{'s' * (len(others) == 1)} each target by itself."
    if method in doubted:
        yield Statement(
            f"Do not trust the correlations: {method} failed its own checks.", detail, "warning"
        )
    else:
        yield Statement(
            "The targets' noise is correlated."
            if len(clear)
            else "There is no clear correlation in the targets' noise.",
            detail,
        )


def joint_findings(record: JointRecord, analyses: Sequence[Analysis]) -> list[Statement]:
    """The correlation, and each target's verdict and warnings."""
    found = list(correlation_findings(record))
    for analysis in analyses:
        own = [
            each for n, each in enumerate(statements(analysis)) if n < 2 or each.tone == "warning"
        ]
        found += [
            replace(each, headline=f"{analysis.record.data.schema.target}: {each.headline}")
            for each in own
        ]
    return found
