"""What is known of the intervals that will be quoted: those of parameters, effects and the curve's band."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.text import first_five, listed, number, percent
from .analysis import Analysis
from .answer import default_method, simulated_choices, sound_methods
from .performance import CURVE_BEYOND, Performance, Simulated, least_coverage
from .verdict import Statement, discouraged

# Two methods' intervals differ if one is this many times as wide.
DIFFERS = 1.25
_NOT_THE_MODEL = "The truths were drawn from this model, so that cannot test the model itself."
_FOR_NEW_ROWS = "For new measurements, "


def with_intervals_judged(verdict: Statement, analysis: Analysis) -> list[Statement]:
    """The verdict on predictions, with that on the quoted intervals. A warning on the model stays first."""
    record = analysis.record
    if record.simulation is None:
        return [_with_untested(verdict, analysis) if can_simulate(analysis) else verdict]
    simulated = _by_simulation(analysis, record.simulation)
    if not can_simulate(analysis):
        return [verdict, simulated]
    rest = verdict.headline.removeprefix(_FOR_NEW_ROWS)
    return [simulated, replace(verdict, headline=_FOR_NEW_ROWS + rest[0].lower() + rest[1:])]


def can_simulate(analysis: Analysis) -> bool:
    """Whether a simulation is worth advising: some fit is trusted, and it has one curve to be the truth."""
    fits = analysis.record.fits.values()
    return any(fit.trusted and fit.parts[0].model.likelihood.single_output for fit in fits)


def widths(analysis: Analysis) -> pd.DataFrame:
    """Of the quoted intervals, by (quantity, method)."""
    return pd.DataFrame(
        {name: each.upper - each.lower for name, each in analysis.intervals.items()}
    )


def _with_untested(verdict: Statement, analysis: Analysis) -> Statement:
    noun = "a parameter" if analysis.quoted.parameters else "an effect"
    gaps = _gaps(analysis)
    command = (
        "bayes-compare simulate DIR" if analysis.record.settings.source else "result.simulate()"
    )
    sentences = [
        verdict.detail,
        f"No held-out row tests the interval for {noun} or the curve's band.",
        *gaps,
        f"To test those on your own design, run {command}.",
    ]
    tone = "plain" if gaps and verdict.tone == "good" else verdict.tone
    return replace(verdict, detail=" ".join(sentences), tone=tone)


def _gaps(analysis: Analysis) -> list[str]:
    """A sentence on the quantities whose intervals differ between sound methods, if there are any."""
    table = widths(analysis)[sound_methods(analysis)]
    table = table[table.min(axis=1) > 0]
    ratios = (table.max(axis=1) / table.min(axis=1)).sort_values(ascending=False, kind="stable")
    if not (names := list(ratios[ratios >= DIFFERS].index)):
        return []
    worst, ratio = table.loc[names[0]], ratios.iloc[0]
    size = f"{number(ratio, 2)} times as wide as" if np.isfinite(ratio) else "open-ended, unlike"
    others = (
        f" They also differ by a quarter or more for {first_five(names[1:])}." if names[1:] else ""
    )
    return [
        f"The methods differ: for {names[0]}, the interval of {worst.idxmax()} is {size} that of "
        f"{worst.idxmin()}.{others}"
    ]


def _by_simulation(analysis: Analysis, simulation: Simulated) -> Statement:
    level, found = analysis.record.settings.level, simulation.by_quantity
    choices, sound = simulated_choices(analysis), sound_methods(analysis)
    by_method: dict[str, list[str]] = {}
    for quantity, method in choices.items():
        if method:
            by_method.setdefault(method, []).append(quantity)
    left = [quantity for quantity, method in choices.items() if method is None]
    failing = [each for each in left if all(p.falls_short(level) for p in found[each].values())]
    # A method that was not in the run, or that failed its checks there, has no interval to quote.
    elsewhere = [
        each
        for each in left
        if any(p.covers(level) and p.method not in sound for p in found[each].values())
    ]
    undecided = [each for each in left if each not in (*failing, *elsewhere)]
    untested = [each for each in sound if all(each not in own for own in found.values())]

    sentences = []
    for method, names in by_method.items():
        covered = _span([found[each][method] for each in names])
        which = "every quantity" if len(names) == len(found) else first_five(names)
        sentences.append(f"For {which}, {method} contained the truth {covered} of the time.")
    if overruled := [each for each in by_method if each in discouraged(analysis)]:
        sentences.append(f"That outweighs the advice against {listed(overruled)}.")
    if failing:
        sentences.append(
            f"For {first_five(failing)}, every simulated method falls short of {percent(level)}."
        )
    if undecided:
        sentences.append(
            f"For {first_five(undecided)}, there are too few data sets to tell which method reaches "
            f"{percent(least_coverage(level))}."
        )
    if elsewhere:
        sentences.append(
            f"For {first_five(elsewhere)}, only a method with no sound fit in this run covers."
        )
    if untested:
        sentences.append(f"The simulation left out {listed(untested)}.")
    sentences += _shortfalls(simulation, level, failing)
    sentences.append(
        f"That is over {simulation.sets:,} simulated data sets of this design. {_NOT_THE_MODEL}"
    )

    # Beyond the data every band rests on the prior, so that alone does not make a warning.
    if serious := [each for each in failing if each != CURVE_BEYOND]:
        return Statement(
            f"No {'simulated ' * bool(untested)}method's interval holds for {first_five(serious)}.",
            " ".join(sentences),
            "warning",
        )
    if elsewhere and not by_method:
        headline = "No method of this run was shown to hold."
    elif not by_method:
        headline = "There are too few simulated data sets to tell which intervals hold."
    elif len(by_method) > 1:
        headline = "Which method to quote depends on the quantity."
    else:
        partly = ", where they were shown to hold" * bool(left)
        headline = f"Quote the intervals of {next(iter(by_method))}{partly}."
    settled = not left and list(by_method) == [default_method(analysis)]
    return Statement(headline, " ".join(sentences), "good" if settled else "plain", pinned=True)


def _shortfalls(simulation: Simulated, level: float, told: list[str]) -> list[str]:
    """A sentence for each method that falls short of the level, on quantities other than those `told` of."""
    short: dict[str, list[Performance]] = {}
    for each in sorted(simulation.performances, key=lambda each: each.coverage):
        if each.falls_short(level) and each.quantity not in told:
            short.setdefault(each.method, []).append(each)
    return [
        f"The method {method} falls short for "
        f"{first_five([f'{each.quantity} ({_share(each.coverage)})' for each in own])}."
        for method, own in short.items()
    ]


def _span(found: list[Performance]) -> str:
    shares = [each.coverage for each in found]
    return " to ".join(dict.fromkeys(map(_share, (min(shares), max(shares)))))


def _share(coverage: float) -> str:
    """Never rounded up."""
    return f"{np.floor(100 * coverage + 1e-9):.0f}%"
