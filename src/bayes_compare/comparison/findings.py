"""What a comparison shows, in plain sentences. Each finder returns nothing if it cannot tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from ..data.text import listed, number, percent, with_error
from .analysis import Analysis
from .scores import differences

# Standard deviations within this factor of each other count as agreeing.
AGREE = 1.15
# A gap in log density below this, in nats a row, changes no decision however clear it is.
_NEGLIGIBLE = 0.01
# Coverage is called wrong when chance would give so large a miss less often than this.
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str = ""
    tone: Literal["plain", "good", "warning"] = "plain"


def findings(analysis: Analysis) -> list[Finding]:
    finders = (_verdict, _faults, _size, _agreement, _best, _calibration, _model)
    return [finding for finder in finders for finding in finder(analysis)]


def miscalibrated(covered: float, rows: int, level: float, tests: int = 1) -> bool:
    """Whether coverage misses the level by more than chance, and by enough to matter."""
    chance = binomtest(round(covered * rows), rows, level).pvalue
    return bool(chance < _SIGNIFICANCE / tests and abs(covered - level) > min(level, 1 - level) / 5)


def _verdict(analysis: Analysis) -> Iterator[Finding]:
    record, lead = analysis.record, analysis.lead
    if lead is None:
        return
    sound = [name for name, fit in record.fits.items() if fit.trusted]
    if not sound:
        yield Finding(
            "Believe none of these error bars.", "No method passed its own checks.", "warning"
        )
        return
    if not record.held_out:
        yield Finding(
            "These error bars are untested.",
            "No rows were held out, so nothing here shows whether the intervals cover new data.",
            "warning",
        )
        return
    sound = [name for name in sound if name in record.held_out]
    rows, level = len(record.scored or ()), record.settings.level
    covering = [
        name for name in sound if not miscalibrated(analysis.table.coverage[name], rows, level)
    ]
    if not covering:
        yield Finding(
            "Do not take these intervals at their stated level.",
            "No trusted method's intervals cover held-out rows as often as they claim.",
            "warning",
        )
        return
    behind = _behind(differences({name: record.held_out[name] for name in covering}, "log_density"))
    good = [name for name in covering if name not in behind]
    choice = lead.method if lead.method in good else good[0]
    reasons = "It passed its own checks, and its held-out coverage is consistent with " + percent(
        level
    )
    reasons += "; no such method predicts clearly better." if len(covering) > 1 else "."
    if record.fits[choice].fidelity != "approximate":
        reasons += " It also computes this model's full posterior, which the others do not."
        reasons = (
            reasons if len(record.fits) > 1 else reasons.replace(", which the others do not", "")
        )
    if others := [name for name in good if name != choice]:
        reasons += f" For predicting rows like these, {listed(others)} would serve as well."
    if _uneven(analysis, [choice]):
        yield Finding(
            f"The error bars of {choice} are right on average, but not everywhere.",
            "They miss their level in part of the input range, as set out below.",
            "warning",
        )
    elif rows < 30:
        yield Finding(
            f"Use the error bars of {choice}, with care.",
            f"{reasons} But {rows} held-out rows can reveal only a gross error.",
        )
    else:
        yield Finding(f"Use the error bars of {choice}.", reasons, "good")


def _faults(analysis: Analysis) -> Iterator[Finding]:
    for each in analysis.record.outcomes:
        if each.error:
            yield Finding(f"{each.name} failed.", each.error, "warning")
        elif each.fit and not each.fit.trusted:
            reason = next(iter(each.warnings), "")
            yield Finding(f"Do not trust {each.name} here.", reason, "warning")


def _size(analysis: Analysis) -> Iterator[Finding]:
    if analysis.lead is None:
        return
    name = analysis.lead.method
    row = analysis.table.loc[name]
    share = (row.noise_sd / row.total_sd) ** 2
    portion = "Over 99%" if share > 0.995 else f"{share:.0%}"
    yield Finding(
        f"A prediction of {analysis.record.data.schema.target} has a typical error bar of "
        f"±{number(row.total_sd)} (one sd).",
        f"{portion} of that variance is noise (sd {number(row.noise_sd)}), which more rows would not "
        f"reduce. The rest is doubt about the curve (sd {number(row.function_sd)}), which they "
        f"would. These figures are from {name}.",
    )


def _agreement(analysis: Analysis) -> Iterator[Finding]:
    record, table = analysis.record, analysis.agreement
    noise = analysis.table.noise_sd.dropna()
    if len(noise) > 1:
        span = (
            f"Its sd runs from {number(noise.min())} ({noise.idxmin()}) to {number(noise.max())} "
            f"({noise.idxmax()})."
        )
        agree = noise.max() <= AGREE * noise.min()
        yield Finding(f"The methods {'agree' if agree else 'disagree'} about the noise.", span)
    if record.reference is None and len(noise) > 1:
        yield Finding(
            "There is no reference to check the methods against.",
            "That takes exact, which needs a basis with constant noise, or a converged hmc.",
        )
    if table is None or record.reference is None:
        return
    places = {"inside": "Inside the data", "beyond": "Beyond the data"}
    for region in table.index.unique("region"):
        ratios = table.function_sd_ratio[region]
        apart = ratios[(ratios > AGREE) | (ratios < 1 / AGREE)]
        against = f"the reference ({record.reference.method})"
        caveat = " No held-out row tests error bars out there." if region == "beyond" else ""
        if apart.empty:
            yield Finding(
                f"{places[region]}, the doubt about the curve does not depend on the method.",
                f"Each function sd is within {AGREE - 1:.0%} of {against}.{caveat}",
            )
        else:
            gaps = listed(f"{number(ratio, 2)} times for {name}" for name, ratio in apart.items())
            yield Finding(
                f"{places[region]}, the doubt about the curve depends on the method.",
                f"Against {against}, the function sd is {gaps}.{caveat}",
                "warning" if apart.min() < 0.67 else "plain",
            )


def _behind(table: pd.DataFrame) -> list[str]:
    gap = -table.difference
    return list(table.index[(gap > 2 * table.difference_se) & (gap > _NEGLIGIBLE)])


def _best(analysis: Analysis) -> Iterator[Finding]:
    if len(analysis.record.held_out) < 2:
        return
    table = differences(analysis.record.held_out, "log_density")
    behind = _behind(table)
    gaps = listed(
        f"{name} by {with_error(-table.difference[name], table.difference_se[name])}"
        for name in behind or table.index[-1:]
    )
    if behind:
        yield Finding(
            f"{listed(behind)} predict{'s' if len(behind) == 1 else ''} held-out rows clearly worse.",
            f"In log density per row, {table.index[0]} leads {gaps}.",
        )
    else:
        yield Finding(
            "There is no clear difference in how well the methods predict.",
            f"In held-out log density per row, the widest gap is that {table.index[0]} leads {gaps}.",
        )


def _uneven(analysis: Analysis, methods: list[str]) -> list[tuple[float, str]]:
    """Regions of the main inputs where coverage is wrong, worst first, each with a description."""
    record, found = analysis.record, []
    columns = analysis.ranked_inputs[:4]
    for column in columns:
        table = pd.DataFrame(analysis.regions(column))
        for (low, high, rows), covered in table[methods].iterrows():  # type: ignore[misc]
            name, share = covered.idxmin(), covered.min()
            level, tests = record.settings.level, len(table) * len(columns)
            if share < level and miscalibrated(share, rows, level, tests):
                where = record.data.schema.span(column, low, high)
                found.append((share, f"Where {where}, {name} covers {share:.0%} of {rows} rows."))
    return sorted(found)


def _calibration(analysis: Analysis) -> Iterator[Finding]:
    record = analysis.record
    if not record.held_out:
        return
    rows, level = len(record.scored or ()), record.settings.level
    coverage = analysis.table.coverage.dropna()
    wrong = {name: share for name, share in coverage.items() if miscalibrated(share, rows, level)}
    if wrong:
        yield Finding(
            f"Some {percent(level)} intervals do not cover what they claim.",
            f"Of {rows} held-out rows, "
            + listed(f"{name} covers {share:.1%}" for name, share in wrong.items())
            + ".",
            "warning",
        )
    else:
        span = " to ".join(
            dict.fromkeys(f"{each:.0%}" for each in (coverage.min(), coverage.max()))
        )
        yield Finding(
            f"The {percent(level)} intervals cover {span} of the {rows} held-out rows.",
            f"Chance alone moves that by about {np.sqrt(level * (1 - level) / rows):.1%} (one sd).",
        )
    if uneven := _uneven(
        analysis, [name for name in coverage.index if name not in wrong] or list(wrong)
    ):
        yield Finding(
            "Coverage is uneven across the input.",
            f"{uneven[0][1]} The model of the curve or of the noise does not fit there.",
            "warning",
        )


def _model(analysis: Analysis) -> Iterator[Finding]:
    lead = analysis.lead
    if lead is None or len(lead.ranked) < 2:
        return
    ranking = lead.ranking()
    best, second = ranking.iloc[0], ranking.iloc[1]
    if lead.model == "average":
        names = list(dict.fromkeys(part.model.name for part in lead.parts))
        yield Finding(
            f"The error bars average over {len(names)} models.", f"They are {listed(names)}."
        )
        return
    detail = f"It has {best.probability:.0%} of the probability, and {second.model} is next."
    if best.probability < 0.9:
        detail += " The error bars leave out this doubt; the model `average` includes it."
    yield Finding(f"Of {len(ranking)} models, the evidence favours {best.model}.", detail)
