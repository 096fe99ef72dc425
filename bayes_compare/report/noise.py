"""The section that contrasts the methods' noise estimates."""

from collections.abc import Iterator

import pandas as pd

from ..data.text import number, percent, rounded_by, with_error
from . import arviz_figures as az
from . import slices
from .blocks import Block, Figure, Image, Table, Text
from .view import View, holding


def noise(view: View) -> Iterator[Block]:
    if view.record.settings.prior.noise_precision and not view.varying:
        yield Text(f"The noise sd was fixed at {number(view.analysis.table.noise_sd.max())}.")
        return
    if view.record.data.trials is not None:
        yield Text("The scatter of successes follows from their mean, so no method estimates it.")
        return
    level, label = percent(view.level), f"noise sd of {view.target}"
    marks = view.noise_landmarks
    places = list(enumerate(marks.labels[:3])) if view.varying else [(0, "")]
    others = holding(marks.held) * view.varying
    if view.varying and view.slices:
        held = "its share of the mean" if view.record.data.log_target else "the curve"
        beyond = f"Beyond the data {held} is held at its last value, which no row can confirm."
        if view.analysis.lead and view.analysis.lead.parts[0].model.likelihood.own_scatter:
            beyond = "The scatter follows from the mean."
        yield Figure(
            [slices.noise_curves(view, each) for each in view.slices],
            f"Each method's noise curve, with a {level} band for how well it is known. {beyond}"
            + " The other inputs are held as for the error bars." * (len(view.slices) > 1),
        )
    images: list[Image] = []
    summaries = []
    for row, place in places:
        trees = az.one_value(marks.trees, "noise_sd", row)
        summaries.append(summary := az.summary(trees, view.level))
        images.append(az.forest(trees, view.level, view.colours, label, place))
        if uncertain := list(summary.index[summary.sd > 1e-9 * summary["mean"]]):
            images.append(
                az.densities({name: trees[name] for name in uncertain}, view.colours, label, place)
            )
    yield Figure(
        images,
        "Each method's noise estimate and how well it is known: the median, with a thick central "
        f"interval and a thin {level} one. Differences matter when they are large beside these."
        + others,
    )
    yield Table(
        ["method", *(place or "noise sd" for _, place in places)],
        [[name, *(_cell(each.loc[name]) for each in summaries)] for name in marks.trees],
        f"The mean ± sd of those distributions, and their {level} interval. A method that predicts "
        "with a single estimate shows its standard error here, but leaves it out of its error bars."
        + others,
    )


def _cell(row: pd.Series) -> str:
    lower, upper = (rounded_by(end, row.sd) for end in (row.lower, row.upper))
    return f"{with_error(row['mean'], row.sd)} ({lower} to {upper})"
