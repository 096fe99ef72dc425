"""Findings about groups, series, counts and censored values."""

from collections.abc import Iterator

import numpy as np

from ..data.text import listed, number, percent
from ..fits.fit import Fit
from ..fits.variance_components import SERIAL_CORRELATION, effects_in_units
from ..models.shared.dependence import Dependence
from .analysis import Analysis
from .verdict import Statement


def structure(analysis: Analysis) -> Iterator[Statement]:
    if (lead := analysis.lead) is None or (dependence := lead.parts[0].model.dependence) is None:
        return
    record, own = analysis.record, lead.data.structure
    folded = record.settings.folds > 0
    if own and dependence.grouped:
        yield _groups(lead, dependence, folded)
    if own and dependence.serial:
        yield _series(lead, record.settings.level, dependence.serial.gap)
    if own and folded and analysis.design_effect > 1.5:
        yield Statement(
            f"The {len(record.scored or ()):,} held-out rows test the error bars as well as about "
            f"{analysis.scored_rows:,.0f} independent ones would.",
            "The scores' standard errors and the tests of coverage allow for that.",
        )
    if lead.parts[0].model.likelihood.own_scatter:
        yield _own_scatter(lead)
    if (sides := lead.data.censoring) is not None:
        counts = {"below": int(np.sum(sides < 0)), "above": int(np.sum(sides > 0))}
        yield Statement(
            f"Of {len(sides):,} values, "
            f"{listed(f'{n:,} lie {side} a limit' for side, n in counts.items() if n)}.",
            "Each is fitted as a bound, and predictions are of the true value. Log density and coverage "
            "score such a row by its probability. The other scores leave it out.",
        )


def _groups(lead: Fit, dependence: Dependence, folded: bool) -> Statement:
    data, own = lead.data.modelled, lead.data.structure
    assert own is not None
    effects: dict[str, list[str]] = {}
    for term in dependence.terms:
        names = effects_in_units(term, lead.parts[0].model.mean, data)[0]
        told = (
            names
            if term.parameter
            else ["offset" if each == "intercept" else f"slope in {each}" for each in names]
        )
        effects.setdefault(own.groupings[term.grouping].name, []).extend(told)
    counts = listed(f"{each.count:,} groups by {each.name}" for each in own.groupings)
    several = len(own.groupings) > 1
    sentences = [
        f"Each{f' {name}' * several} has its own {listed(told)}." for name, told in effects.items()
    ]
    curve = "a typical group" if dependence.varies_parameters else "all groups together"
    sentences.append(
        f"The curve is that of {curve}, and an interval for a new group includes the spread between "
        "them."
    )
    if known := [name for each in own.groupings if not each.anonymous for name in each.columns]:
        sentences.append(
            f"To predict for a known one, give {listed(dict.fromkeys(known))} with the new rows."
        )
    if own.crossed:
        sentences.append("The groups cross, so the bootstrap simulates new ones of every kind.")
        sentences += [f"The folds keep each {own.group} whole."] if folded else []
    elif several:
        sentences.append(
            f"The {'folds and the bootstrap keep' if folded else 'bootstrap keeps'} each {own.group} whole."
        )
    return Statement(f"The rows fall into {counts}.", " ".join(sentences))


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
    forecast = (
        f" A new row whose {own.time} is after the last one is forecast from the last residuals."
    )
    within = f", within each {own.series.name}" if own.series else ""
    return Statement(
        f"The noise is correlated along {own.time}{within}.",
        f"Over the typical gap of {number(gap)}{' days' * own.dated} the correlation is {row.estimate:.2f}"
        f"{doubt}, by {lead.method}.{part}{forecast * (not own.anonymous_time)}",
    )


def _own_scatter(lead: Fit) -> Statement:
    likelihood, target = lead.parts[0].model.likelihood, lead.data.schema.target
    shape = (
        likelihood.shape_parameter
        and lead.variance_components().estimate[likelihood.shape_parameter.name]
    )
    headline = f"{target} is modelled as {likelihood.in_words(shape, lead.data.schema.trials)}"
    headline += f" ({lead.method})." if shape else "."
    if not likelihood.discrete:
        return Statement(
            headline, "The curve is its mean, and the intervals for new values are skewed upwards."
        )
    return Statement(
        headline,
        "An interval has whole numbers for its ends, and so holds a little more than it claims. Coverage "
        "and calibration are judged by the randomised PIT, which allows for that."
        + f" Curves and sds are for the proportion, in a row of {lead.data.typical_trials:,.0f} trials."
        * (lead.data.trials is not None),
    )
