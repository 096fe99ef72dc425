"""What a comparison shows, in plain sentences. Each finder returns nothing if it cannot tell."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.text import listed, number, percent, with_error
from ..findings import Finding, use, with_code
from ..fits.predictor import modelled
from ..fits.summary import typical_sds
from .advice import Advice
from .analysis import Analysis
from .interval_findings import with_intervals_judged
from .model_findings import inputs, model, network, parameters
from .noise_findings import tails, variation
from .option_findings import known_errors, sensitivity
from .record import Record
from .rival_findings import rival_statement
from .scores import differences
from .structure_findings import structure
from .verdict import (
    AGREE,
    APART,
    MATERIAL,
    Statement,
    lacking_density,
    miscalibrated,
    recommended,
    standard_name,
    told_already,
    too_narrow,
    trailing,
    uneven_regions,
    verdict,
    void_scores,
)

# In nats a row. A smaller gap between two scores is rounding, or too small to show.
_SAME_SCORE = 5e-4


def statements(analysis: Analysis) -> list[Statement]:
    """The verdict first. Each command is given once."""
    finders = (
        _faults,
        _objections,
        parameters,
        _size,
        structure,
        known_errors,
        variation,
        tails,
        _noise_agreement,
        _curve_agreement,
        _best,
        _without_density,
        _calibration,
        sensitivity,
        model,
        inputs,
        network,
    )
    found = [finding for finder in finders for finding in finder(analysis)]
    if missing := analysis.record.missing:
        detail = (
            f"Still to come: {listed(missing)}. If it was stopped, the same command resumes it."
        )
        first = [
            Statement("This run has not finished, so there is no verdict yet.", detail, pinned=True)
        ]
    else:
        first = list(verdict(analysis, found))
        found = [each for each in found if not (first and each == first[0])]
        first = [each for own in first for each in with_intervals_judged(own, analysis)]
    if analysis.record.rivals:
        first.append(rival_statement(analysis.record.rivals))
    advice, advised = Advice(analysis.record), list[Statement]()
    for each in (*first, *found):
        remedies = advice.offered(each.remedies)
        detail = " ".join(filter(None, [each.detail, *(remedy.text for remedy in remedies)]))
        given = {line for earlier in advised for line in earlier.commands}
        lines = tuple(line for line in advice.rendered(remedies) if line not in given)
        advised.append(replace(each, detail=detail, remedies=remedies, commands=lines))
    return advised


def untold(checks: Iterable[Finding], told: Iterable[Statement]) -> list[Finding]:
    """Those whose message is not in a statement that is shown first."""
    shown = " ".join(f"{each.headline} {each.detail}" for each in told if each.prominent)
    return [each for each in checks if each.message not in shown]


def other_warnings(record: Record, told: Sequence[Statement]) -> list[tuple[Finding, list[str]]]:
    """The methods' findings that are `untold`. One that several share comes once, with their names."""
    shared: dict[str, tuple[Finding, list[str]]] = {}
    for outcome in record.outcomes:
        for each in untold(outcome.checks, told):
            shared.setdefault(each.text, (each, []))[1].append(outcome.name)
    return list(shared.values())


def _faults(analysis: Analysis) -> Iterator[Statement]:
    """A reason that several methods share is given once."""
    untrusted: dict[str, tuple[Finding, list[str]]] = {}
    for each in analysis.record.outcomes:
        if each.error:
            yield Statement(f"{each.name} failed.", each.error, "warning", (each.name,))
        elif not each.faultless:
            reason = next(found for found in each.checks if found.severity == "fault")
            untrusted.setdefault(reason.text, (reason, []))[1].append(each.name)
    for reason, names in untrusted.values():
        headline = f"Do not trust {listed(names)} here."
        yield Statement(
            headline, reason.text, "warning", tuple(names), remedies=told_already(reason)
        )


def _objections(analysis: Analysis) -> Iterator[Statement]:
    """The findings about the model that have a headline."""
    return (Statement.of(each) for each in analysis.record.checks if each.headline)


def _size(analysis: Analysis) -> Iterator[Statement]:
    if analysis.lead is None:
        return
    name = recommended(analysis) or analysis.lead.method
    row = analysis.table.loc[name]
    share = (row.noise_sd / row.total_sd) ** 2
    portion = "Over 99%" if share > 0.995 else f"{share:.0%}"
    relative = ""
    split = (
        f"{portion} of that variance is noise (sd {number(row.noise_sd)}), which more rows would not "
        f"reduce. The rest is uncertainty about the curve (sd {number(row.function_sd)}), which they would."
    )
    if "group_sd" in row:
        split = (
            f"That is for a new group. {portion} of its variance is noise (sd {number(row.noise_sd)}), and "
            f"{(row.group_sd / row.total_sd) ** 2:.0%} is the spread between groups (sd "
            f"{number(row.group_sd)}), which rows of that group would remove. The rest is uncertainty about "
            f"the curve (sd {number(row.function_sd)}), which more groups would reduce."
        )
    if analysis.record.data.log_target:
        factor = np.exp(typical_sds(modelled(analysis.record.fits[name]))["total_sd"])
        relative = (
            f" On this log scale the bar grows with the prediction: it is a factor of {factor:.2f}."
        )
    yield Statement(
        f"A prediction of {analysis.record.data.per_trial_name} has a typical error bar of "
        f"±{number(row.total_sd)} (one sd).",
        f"{split} These figures are from {name}.{relative}"
        + " Here the noise includes the model's lack of fit."
        * bool(with_code(analysis.record.checks, "lack-of-fit")),
    )


def _noise_agreement(analysis: Analysis) -> Iterator[Statement]:
    record, noise = analysis.record, analysis.table.noise_sd.dropna()
    if len(noise) > 1:
        span = (
            f"Its typical sd runs from {number(noise.min())} ({noise.idxmin()}) to {number(noise.max())} "
            f"({noise.idxmax()})."
        )
        if number(noise.min()) == number(noise.max()):
            span = f"Its typical sd is {number(noise.min())} by each."
        agree = noise.max() <= AGREE * noise.min()
        if agree and (widest := _widest_noise_gap(analysis)) > 1.5:
            agree = False
            span = f"{span} Over a tenth of the range they differ by {widest:.1f} times or more."
        yield Statement(f"The methods {'agree' if agree else 'disagree'} about the noise.", span)
    if record.reference is None and len(noise) > 1:
        tried = any(each.name.startswith("hmc") for each in record.outcomes)
        yield Statement(
            "There is no reference to check the methods against.",
            _no_reference(analysis),
            remedies=() if tried else (use("Add it to the others: {}.", method="hmc"),),
        )


def _no_reference(analysis: Analysis) -> str:
    if analysis.lead and analysis.lead.parts[0].model.latent:
        return "That takes a converged hmc."
    if analysis.lead and analysis.lead.model == "gp":
        return (
            "That takes a converged hmc, or exact, which needs constant Gaussian noise and holds the "
            "length scales."
        )
    return "That takes exact, which needs a basis with constant noise, or a converged hmc."


def _curve_agreement(analysis: Analysis) -> Iterator[Statement]:
    table = analysis.against_standard
    if table is None:
        return
    against = standard_name(analysis)
    for region in table.index.unique("region"):
        own = table.loc[region]
        gaps = [f"{gap} for {name}" for name, row in own.iterrows() if (gap := _sd_gap(row))]
        place, note = "Inside the data", " That is at the rows and between them."
        if region == "beyond":
            place, note = "Beyond the data", " No held-out row tests error bars out there."
        if gaps:
            narrow = too_narrow(own)
            yield Statement(
                f"{place}, the uncertainty about the curve depends on the method.",
                f"Against {against}, the function sd is {listed(gaps)}.{note}",
                "warning" if narrow.any() else "plain",
                tuple(own.index[narrow]),
            )
        else:
            yield Statement(
                f"{place}, the uncertainty about the curve does not depend on the method.",
                f"On average, each function sd is within {AGREE - 1:.0%} of {against}.{note}",
            )


def _sd_gap(row: pd.Series) -> str:
    """Function sds can match on average and still differ from place to place."""
    mean, low, high = row.function_sd_ratio, row.low_function_sd_ratio, row.high_function_sd_ratio
    extreme = low if low * high < 1 else high
    if not 1 / APART <= extreme <= APART:
        return f"{number(mean, 2)} times ({number(extreme, 2)} in places)"
    return "" if 1 / AGREE <= mean <= AGREE else f"{number(mean, 2)} times"


def _widest_noise_gap(analysis: Analysis) -> float:
    """Noise curves can match on average and still differ from place to place."""
    sds = np.array([analysis.probed["inside"][name].noise_sd for name in analysis.record.fits])
    return float(np.quantile(sds.max(axis=0) / sds.min(axis=0), 0.9))


def _best(analysis: Analysis) -> Iterator[Statement]:
    held_out, void = analysis.record.held_out, void_scores(analysis)
    if void:
        yield Statement(
            f"The held-out scores of {listed(void)} mean little.",
            "They come from fits that failed their own checks, so they are not ranked.",
        )
    sound = {name: rows for name, rows in held_out.items() if name not in void}
    if len(sound) < 2 or len(table := differences(sound, "log_density")) < 2:
        return
    far = trailing(table, MATERIAL)
    behind = far or trailing(table)
    gaps = listed(
        f"{name} by {with_error(-table.difference[name], table.difference_se[name])}"
        for name in behind or table.index[-1:]
    )
    if behind:
        yield Statement(
            f"{listed(behind)} predict{'s' if len(behind) == 1 else ''} held-out rows "
            f"{'clearly' if far else 'slightly'} worse.",
            f"In log density per row, {table.index[0]} leads {gaps}.",
        )
    else:
        widest = f"the widest gap is that {table.index[0]} leads {gaps}"
        same = -table.difference.iloc[-1] < _SAME_SCORE
        yield Statement(
            "There is no clear difference in how well the methods predict.",
            f"In held-out log density per row, {'they agree to three decimals' if same else widest}.",
        )


def _without_density(analysis: Analysis) -> Iterator[Statement]:
    """An external method with no log density is ranked by the one score that every method has."""
    held_out, lacking = analysis.record.held_out, lacking_density(analysis)
    if not lacking or len(held_out) < 2:
        return
    table = differences(held_out, "interval_score")
    best, others = table.index[0], [name for name in table.index[1:] if name in lacking]
    gaps = listed(
        f"{name} by {with_error(table.difference[name], table.difference_se[name])}"
        for name in others or table.index[1:2]
    )
    same = table.difference.max() < _SAME_SCORE * table.interval_score.min()
    yield Statement(
        f"{listed(lacking)} {'have' if lacking[1:] else 'has'} no density to score.",
        "By the interval score, which charges for width and for misses, "
        + ("the methods are level." if same else f"{best} leads {gaps}."),
    )


def _calibration(analysis: Analysis) -> Iterator[Statement]:
    record = analysis.record
    if not record.held_out:
        return
    rows, level = len(record.scored or ()), record.settings.level
    coverage = analysis.table.coverage.dropna()
    worth = analysis.scored_rows
    wrong = {name: share for name, share in coverage.items() if miscalibrated(share, worth, level)}
    chance = 100 * np.sqrt(level * (1 - level) / worth)
    decimals = max(int(np.ceil(-np.log10(chance))), 0)
    if wrong:
        yield Statement(
            f"Some {percent(level)} intervals do not cover what they claim.",
            f"Of {rows:,} held-out rows, "
            + listed(f"{name} covers {share:.{max(decimals, 1)}%}" for name, share in wrong.items())
            + ".",
            "warning",
            tuple(map(str, wrong)),
        )
    else:
        span = " to ".join(
            dict.fromkeys(f"{each:.{decimals}%}" for each in (coverage.min(), coverage.max()))
        )
        yield Statement(
            f"The {percent(level)} intervals cover {span} of the {rows:,} held-out rows.",
            f"Chance alone moves that by {number(chance, 2)} points (one sd).",
        )
    covering = [name for name in coverage.index if name not in wrong] or list(wrong)
    if uneven := uneven_regions(analysis, covering):
        yield Statement(
            "Coverage is uneven across the input.",
            f"{uneven[0][1]} The model of the curve or of the noise does not fit there.",
            "warning",
            tuple(name for name in covering if uneven_regions(analysis, [name])),
        )
