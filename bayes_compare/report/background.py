"""The sections on how the result came about: the model, the methods, the cost and the settings."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from ..comparison.advice import Advice
from ..comparison.findings import other_warnings
from ..comparison.model_findings import length_scales, part_shares
from ..comparison.noise_findings import odds
from ..comparison.record import Record
from ..data.text import fixed, listed, number, percent
from ..fits.fit import Fit
from .blocks import Block, Code, Table, Text
from .view import View

_MOST_INPUTS = 12
_TREATMENTS = {
    "integrated": "The error bars carry the uncertainty of one that is integrated.",
    "sampled": "They carry that of one that is sampled, up to Monte Carlo error.",
    "approximated": "One that is approximated has a Gaussian in place of its posterior.",
    "resampled": "One that is resampled is estimated afresh in each resample.",
    "out of bag": "One that is out of bag is fitted to the errors at rows that each member missed.",
    "optimised": "One that is optimised is set at its best value, as if that were known.",
    "held": "One that is held keeps the value that the evidence or cross-validation chose beforehand.",
    "fixed": "One that is fixed has the value that you gave.",
}


def warnings(view: View) -> Iterator[Block]:
    """A warning that several methods share is said once, and one that a finding tells is left to that."""
    advice, given = Advice(view.record), {line for each in view.findings for line in each.commands}
    for finding, names in other_warnings(view.record, view.findings):
        commands = tuple(line for line in advice.commands(finding.remedies) if line not in given)
        given.update(commands)
        yield Text(finding.text, listed(names), True, commands)


def model(view: View) -> Iterator[Block]:
    """What a Gaussian process has learned, and the models that the evidence ranked."""
    lead = view.analysis.lead
    if lead is not None and lead.parts[0].model.mean.nonparametric:
        yield from _process(lead)
    if lead is not None and len(lead.ranked) > 1:
        yield from _ranking(view, lead)


def _process(lead: Fit) -> Iterator[Block]:
    if lead.model == "stack":
        yield Table(
            ["part", "share"],
            [[name, f"{share:.0%}"] for name, share in part_shares(lead).items()],
            "The stack mixes the two predictions in these shares. With 30 rows or more they come from "
            "rows that a refit of both had not seen.",
        )
    table = length_scales(lead)
    yield Table(
        ["input", "length scale", "as a multiple of its range"],
        [
            [str(name), number(row.length, 2), number(row.relative, 2)]
            for name, row in table.head(_MOST_INPUTS).iterrows()
        ],
        "The Gaussian process is a linear trend plus a smooth curve with a Matérn 5/2 kernel. A length "
        "scale is about the distance, in the input's own units, over which that curve can change. "
        "Along an input whose length scale is many times its range, the fit is all but straight."
        + f" These are the shortest {_MOST_INPUTS} of {len(table)}."
        * (len(table) > _MOST_INPUTS),
    )


def _ranking(view: View, lead: Fit) -> Iterator[Block]:
    table, process = lead.ranking(), lead.parts[0].model.mean.nonparametric
    best = table.log_evidence.max()
    yield Table(
        ["model", "noise", "weights", "effective", "log evidence less the best", "probability"],
        [
            [
                row.model,
                row.noise,
                "–" if process else str(row.weights),
                f"{row.effective_parameters:.1f}",
                fixed(row.log_evidence - best, 1),
                f"{row.probability:.1%}",
            ]
            for _, row in table.head(10).iterrows()
        ],
        f"{'The best 10 of' if len(table) > 10 else 'All'} {len(table)} models. The evidence is the "
        "probability of the data under a model, so it rewards fit and charges for unused "
        "flexibility. Effective weights are those that the data determine."
        + _shared_prior(lead, table)
        + " A Gaussian process has no set number of weights." * process
        + " The stack's networks chose their size and noise separately." * (lead.model == "stack"),
    )
    if chosen := Counter(view.record.fold_models):
        picks = "; ".join(f"{name} ({count})" for name, count in chosen.most_common())
        yield Text(f"Each fold chose afresh from its own training rows: {picks}.")


def _shared_prior(lead: Fit, table: pd.DataFrame) -> str:
    """How the table's figures lead to the odds that the findings give."""
    steady = table.noise == "constant"
    if lead.varying_log_odds is None or steady.all() or not steady.any():
        return ""
    scores = table.log_evidence + table.log_prior
    reason = "That is for the most probable model of each kind."
    if abs(scores[~steady].max() - scores[steady].max() - lead.varying_log_odds) > 0.05:
        reason = "That allows for outliers, or counts all noise curves together; these rows do not."
    return (
        " Before the data, the varying noise curves together are as probable as constant noise. "
        f"{odds(lead.varying_log_odds)} {reason}"
    )


def methods(view: View) -> Iterator[Block]:
    for each in view.record.outcomes:
        if each.explanation:
            yield Text(each.explanation, each.name)
    yield from _treatments(view.record)
    yield Table(
        ["method", "one fit to all rows (s)", "all fits, with any compiling (s)"],
        [
            [each.name, number(each.seconds, 2), number(each.total_seconds, 2)]
            for each in view.record.outcomes
        ],
        "Wall-clock time. Choosing the model is shared, and is not counted."
        + " For an external method the first figure is for one fold, with predicting and any compiling."
        * bool(view.record.external),
    )


def _treatments(record: Record) -> Iterator[Block]:
    declared = {each.name: each.treatment for each in record.outcomes if each.treatment}
    kinds = list(dict.fromkeys(kind for each in declared.values() for kind in each))
    used = {word for each in declared.values() for word in each.values()}
    meanings = [meaning for word, meaning in _TREATMENTS.items() if word in used]
    if declared:
        yield Table(
            ["method", *kinds],
            [[name, *(each.get(kind, "–") for kind in kinds)] for name, each in declared.items()],
            " ".join(["What each method does with each hyperparameter.", *meanings]),
        )


def settings(view: View) -> Iterator[Block]:
    record, chosen = view.record, view.record.settings
    yield Code(chosen.command)
    if chosen.folds:
        held_out = f"{chosen.folds} folds" if chosen.folds > 1 else "one fifth of the rows"
        if chosen.folds > 1 and len(record.scored or ()) < len(record.data):
            held_out = f"{chosen.folds} fifths of the rows, one at a time"
        if own := record.data.structure:
            held_out += (
                f", of whole groups by {own.group}"
                if own.group
                else f", as stretches of {own.time}"
            )
    else:
        held_out = f"a test set of {len(record.scored):,} rows" if record.scored else "nothing"
    prior = ", ".join(
        f"{name}={value}" for name, value in vars(chosen.prior).items() if value is not None
    )
    lines = [
        f"Rows used: {len(record.data):,} of {record.data.table_rows:,}. Target: {view.target}. "
        f"Inputs: {', '.join(column.description for column in record.data.schema.columns)}.",
        *([f"Data: {chosen.credit}."] if chosen.credit else []),
        f"Model: {chosen.model}. Transform: {chosen.transform}. Noise: {chosen.noise}. "
        f"Likelihood: {record.likelihood}. Held out: {held_out}. Level: "
        f"{percent(chosen.level)}. Seed: {chosen.seed}. Scaling: {'on' if chosen.scale else 'off'}.",
        f"Prior: {prior}.",
        "Versions: "
        + ", ".join(f"{name} {number}" for name, number in record.versions.items())
        + ".",
    ]
    yield from map(Text, lines)
