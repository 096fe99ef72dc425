"""Findings about groups, series, counts and censored values."""

from collections.abc import Iterator

import numpy as np

from ..data.text import listed, number, percent
from ..fits.fit import Fit
from ..fits.variance_components import SERIAL_CORRELATION
from .analysis import Analysis
from .verdict import Statement


def structure(analysis: Analysis) -> Iterator[Statement]:
    if (lead := analysis.lead) is None or (dependence := lead.parts[0].model.dependence) is None:
        return
    record, own = analysis.record, lead.data.structure
    folded = record.settings.folds > 0
    if own and own.groups is not None and dependence.grouped:
        slopes = [lead.data.schema.names[n] for n in dependence.slopes]
        yield Statement(
            f"The rows fall into {len(np.unique(own.groups)):,} groups by {own.group}.",
            f"Each has its own offset{f' and its own slope in {listed(slopes)}' if slopes else ''}. The "
            "curve is that of all groups together, and an interval for a new group includes the spread "
            f"between them. To predict for a known one, give {own.group} with the new rows.",
        )
    if own and dependence.serial:
        yield _series(lead, record.settings.level, dependence.gap)
    if own and folded and analysis.design_effect > 1.5:
        yield Statement(
            f"The {len(record.scored or ()):,} held-out rows test the error bars as well as about "
            f"{analysis.scored_rows:,.0f} independent ones would.",
            "The scores' standard errors and the tests of coverage allow for that.",
        )
    if lead.parts[0].model.likelihood.counts:
        yield _counts(lead)
    if (sides := lead.data.censoring) is not None:
        counts = {"below": int(np.sum(sides < 0)), "above": int(np.sum(sides > 0))}
        yield Statement(
            f"Of {len(sides):,} values, "
            f"{listed(f'{n:,} lie {side} a limit' for side, n in counts.items() if n)}.",
            "Each is fitted as a bound, and predictions are of the true value. Log density and coverage "
            "score such a row by its probability. The other scores leave it out.",
        )


def _series(lead: Fit, level: float, gap: float) -> Statement:
    own, table = lead.data.structure, lead.variance_components(level)
    assert own is not None
    row = table.loc[SERIAL_CORRELATION]
    doubt = f" ({percent(level)} interval {row.lower:.2f} to {row.upper:.2f})" * bool(
        row.lower >= 0
    )
    white = table.estimate.get("white share")
    part = (
        "" if white is None else f" That is for {1 - white:.0%} of its variance; the rest is white."
    )
    return Statement(
        f"The noise is correlated along {own.time}{f', within each {own.group}' * bool(own.group)}.",
        f"Over the typical gap of {number(gap)}{' days' * own.dated} the correlation is {row.estimate:.2f}"
        f"{doubt}, by {lead.method}.{part} An interval for a new row does not use the noise of the rows "
        "before it, so it is no short-term forecast.",
    )


def _counts(lead: Fit) -> Statement:
    variance = "equal to their mean"
    if lead.parts[0].model.likelihood.shape_parameter:
        size = lead.variance_components().estimate["size"]
        variance = f"of mean + mean² / {number(size, 2)} ({lead.method})"
    return Statement(
        f"{lead.data.schema.target} is modelled as counts, with a variance {variance}.",
        "An interval has whole numbers for its ends, and so holds a little more than it claims. Coverage "
        "and calibration are judged by the randomised PIT, which allows for that.",
    )
