"""Findings about the model: what it is, how it was chosen, and whether another would do better."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..checks.parameters import SKEWED, is_symmetric
from ..data.text import listed, number, with_error
from ..findings import Remedy, use, with_code
from ..fits.fit import Fit
from ..fits.fitted import holds_kernel, integrates_kernel
from .analysis import Analysis
from .verdict import MATERIAL, Statement


def model(analysis: Analysis) -> Iterator[Statement]:
    lead = analysis.lead
    if lead is None:
        return
    if reason := analysis.record.basis_reason:
        yield Statement(
            "The model is a basis, and not the usual Gaussian process.",
            f"That is because {reason}. A basis's error bars can be too narrow with several inputs, "
            "in gaps and beyond the data.",
        )
    if lead.data.log_target:
        yield _log_scale(lead)
    if curve := lead.parts[0].model.mean.equation:
        yield Statement(
            f"The equation's parameters are {listed(curve.labels)}.",
            f"The curve is {curve.text}, and every other name in it is a column.",
        )
    elif lead.model == "stack":
        parts = listed(f"{share:.0%} {name}" for name, share in part_shares(lead).items())
        yield Statement(
            "The model blends a Gaussian process and networks.",
            f"Its predictions are {parts}. Where they differ, that counts as uncertainty about the curve.",
        )
    elif lead.parts[0].model.mean.nonparametric:
        yield _process(analysis, lead)
    else:
        yield from _searched(lead)


def _log_scale(lead: Fit) -> Statement:
    data, model = lead.data, lead.parts[0].model
    assert data.transform is not None
    why = "The evidence strongly favours that. " * data.transform.chosen
    curve = "the mean" if model.likelihood.normal else "the median"
    return Statement(
        f"{data.schema.target} is modelled on a log scale.",
        f"{why}Its errors are then in proportion to its size, and its intervals reach further up than "
        f"down. Results and scores are in its own units, and the curve is {curve} of its measurements.",
    )


def parameters(analysis: Analysis) -> Iterator[Statement]:
    """Where an estimate ± an sd does not describe an equation's parameters."""
    record = analysis.record
    if not (skewed := with_code(record.checks, SKEWED)):
        return
    symmetric = [name for name, fit in record.fits.items() if is_symmetric(fit)]
    shaped = [
        name
        for name, fit in record.fits.items()
        if fit.fidelity == "sampled" or (fit.profiles and fit.parts[0].posterior.axes is not None)
    ]
    advice = f"Quote the intervals of {listed(shaped)}" if shaped else "Quote the profile interval"
    against = (
        f", and not those of {listed(symmetric)}" if symmetric else ", and not an estimate ± an sd"
    )
    yield Statement(
        "A symmetric error bar misleads here.",
        f"{skewed.message} {advice}{against}.",
        "warning" if symmetric else "plain",
        tuple(symmetric),
        pinned=True,
    )


def part_shares(fit: Fit) -> dict[str, float]:
    """Each model's share of the predictions, by its spec."""
    shares: dict[str, float] = {}
    for part in fit.parts:
        shares[part.model.name] = shares.get(part.model.name, 0.0) + part.share
    return shares


def length_scales(fit: Fit) -> pd.DataFrame:
    """By encoded input: its `length` scale in its own units, and that `relative` to its range, least
    first. Where the diagnostics lack one, it is the geometric mean over the fit's processes."""
    data, parts = fit.data.modelled, [part for part in fit.parts if part.model.mean.nonparametric]
    each = pd.DataFrame([part.model.mean.diagnostics(data) for part in parts])
    means = np.exp(np.average(np.log(each), axis=0, weights=[part.share for part in parts]))
    lengths = np.array([fit.diagnostics.get(*pair) for pair in zip(each, means, strict=True)])
    ranges = np.ptp(data.inputs, axis=0)
    table = {"length": lengths, "relative": lengths / np.where(ranges > 0, ranges, np.nan)}
    return pd.DataFrame(table, data.schema.names).sort_values("relative", kind="stable")


def _process(analysis: Analysis, lead: Fit) -> Statement:
    lengths, fits = length_scales(lead).length, analysis.record.fits
    detail = "It is a linear trend plus a smooth curve, "
    if len(lengths) == 1:
        distance = f"{number(lengths.iloc[0], 2)} in {lengths.index[0]}"
        detail += f"which can change over a distance of about {distance} (its length scale)."
    else:
        detail += "which has a length scale for each input."
    if holding := [name for name, fit in fits.items() if holds_kernel(fit)]:
        detail += f" Uncertainty about {'that' if len(lengths) == 1 else 'them'} is left out by "
        carrying = [name for name, fit in fits.items() if integrates_kernel(fit)]
        detail += f"{listed(holding)}; {listed(carrying or ['the method evidence'])} "
        detail += "include it." if len(carrying) > 1 else "includes it."
    return Statement("The model is a Gaussian process.", detail)


def _searched(lead: Fit) -> Iterator[Statement]:
    if len(lead.ranked) < 2:
        return
    ranking = lead.ranking().groupby("model", as_index=False).probability.sum()
    ranking = ranking.iloc[np.lexsort((-ranking.probability, ranking.model != lead.model))]
    if len(ranking) < 2:
        return
    best, second = ranking.iloc[0], ranking.iloc[1]
    if lead.model == "average":
        names = list(part_shares(lead))
        yield Statement(
            f"The error bars average over {len(names)} models.", f"They are {listed(names)}."
        )
        return
    detail = f"It has {best.probability:.0%} of the probability, "
    detail += f"and {second.model} has {second.probability:.0%}."
    remedies: tuple[Remedy, ...] = ()
    if best.probability < 0.9:
        detail += " The error bars leave out this uncertainty."
        remedies = (use("To include it, use {}.", model="average"),)
    yield Statement(
        f"Of {len(ranking)} curves, the evidence favours {best.model}.", detail, remedies=remedies
    )


def inputs(analysis: Analysis) -> Iterator[Statement]:
    """Which matter most, whether they are numbers or categories."""
    columns = analysis.record.data.schema.columns
    if analysis.lead is None or len(columns) < 2:
        return
    first, *others = analysis.ranked_inputs[:4]
    moves = (f"{number(analysis.relevance[n], 2)} for {columns[n].name}" for n in (first, *others))
    yield Statement(
        f"The input that matters most is {columns[first].name}.",
        f"When one is shuffled among the rows, the fitted {analysis.record.data.per_trial_name} moves with "
        f"an sd of {listed(moves)}.",
    )


def network(analysis: Analysis) -> Iterator[Statement]:
    gain, error = analysis.record.network_gain or (0.0, 0.0)
    if analysis.lead and gain > max(2 * error, 2 * MATERIAL):
        process = analysis.lead.parts[0].model.mean.nonparametric
        subject, better = ("Gaussian process", "stack") if process else ("basis", "mlp")
        yield Statement(
            "A network would clearly do better.",
            f"In a short trial it led this {subject} by {with_error(gain, error)} in held-out log "
            f"density per row, so part of what is called noise here is a pattern that the {subject} "
            "misses.",
            "warning",
            remedies=(
                use(
                    "Use {}, which blends the two." if process else "Use {}.",
                    model=better,
                ),
            ),
        )
