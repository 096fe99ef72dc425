"""Findings about the noise: whether it varies and with what, and its outliers."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, spaced
from ..checks.outliers import OUTLIERS, heavy_tails, named_rows
from ..data.text import counted, number
from ..findings import use, with_code
from ..fits.fit import Fit
from ..fits.predictor import modelled
from ..fits.transformed import predictor_of
from .analysis import Analysis
from .tails import normal_scores, outlying
from .verdict import Statement


def variation(analysis: Analysis) -> Iterator[Statement]:
    if analysis.lead is None:
        return
    lead, noise = analysis.lead, "relative noise" if analysis.lead.data.log_target else "noise"
    log_odds, schema = lead.varying_log_odds, lead.data.schema
    told = "" if log_odds is None else odds(log_odds)
    if lead.noise != "constant":
        rows, column = spaced(len(lead.data), 2000), analysis.noise_input
        sds = predictor_of(modelled(lead)).moments(lead.data.modelled.inputs[rows])["noise_sd"]
        least, most = number(sds.min(), 2), number(sds.max(), 2)
        span = (
            f"Its sd stays near {least}" if least == most else f"Its sd runs from {least} to {most}"
        )
        cause = "the inputs" if column is None else schema.columns[column].name
        if column is not None and len(schema.columns) > 1:
            span = _by_input(lead, column, schema.values(lead.data.inputs[rows], column), sds)
        sure = (
            "was allowed to vary" if log_odds is None else "varies" if log_odds > 3 else "may vary"
        )
        yield Statement(
            f"The {noise} {sure} with {cause}.",
            f"{span} ({lead.method}). {told}".strip(),
            pinned=sure == "varies"
            or (log_odds is None and analysis.record.settings.noise == "auto"),
        )
    elif log_odds is not None and log_odds > 1:
        remedies = [use("To let it vary, use {}.", noise="auto")]
        if analysis.record.settings.noise == "auto":
            remedies = [use("It was held constant for this method. Use {}.", method="evidence")]
        headline = "Constant noise was imposed, and the data contradict it."
        yield Statement(headline, told, "warning", remedies=tuple(remedies))
    elif log_odds is not None:
        yield Statement(f"There is no good evidence that the {noise} varies.", told)


def _by_input(fit: Fit, column: int, values: Array, sds: Array) -> str:
    """The noisiest and the quietest of a category's levels, or of a number's fifths."""
    parts = values
    if not fit.data.schema.columns[column].levels and len(np.unique(values)) > 5:
        parts = np.quantile(values, [0.2, 0.4, 0.6, 0.8]).searchsorted(values)
    found = sorted(
        (np.sqrt(np.mean(sds[at] ** 2)), values[at].min(), values[at].max())
        for at in (parts == each for each in np.unique(parts))
    )
    ends = (f"{number(sd, 2)} where {fit.data.where(column, *span)}" for sd, *span in found[::-1])
    most, *others = ends
    return f"Its sd is about {', and '.join([most, *others[-1:]])}"


def odds(log_odds: float) -> str:
    """On the scale of Kass and Raftery (1995)."""
    size = abs(log_odds)
    strength = ("slight", "positive", "strong", "very strong")[
        int(np.searchsorted([1, 3, 5], size))
    ]
    ratio = number(np.exp(size), 2) if size < np.log(1e6) else "over a million"
    kinds = "varying over constant" if log_odds > 0 else "constant over varying"
    return f"The evidence for {kinds} noise is {strength}, at {ratio} to 1."


def tails(analysis: Analysis) -> Iterator[Statement]:
    """The outliers that no check has named."""
    lead = analysis.lead
    if lead is None or lead.conformity is not None:
        return
    if not lead.parts[0].model.likelihood.heavy_tailed:
        yield from _hidden_outliers(analysis, lead)
        return
    held = analysis.record.held_out.get(lead.method)
    rows = outlying(lead, held if analysis.record.settings.folds else None)
    if not len(rows):
        yield Statement("No row is a clear outlier.", _tail_weight(lead))
        return
    named = named_rows(lead.data, rows, next(iter(analysis.ranked_inputs), 0))
    yield Statement(
        f"{counted(len(rows), 'row')} {'is an outlier' if len(rows) == 1 else 'are outliers'}.",
        f"{named} Outliers barely move the curve, but the noise sd includes them. {_tail_weight(lead)}",
    )


def _hidden_outliers(analysis: Analysis, lead: Fit) -> Iterator[Statement]:
    """A noise curve swells to take in an outlier, which then shows only when it is held out."""
    record = analysis.record
    held, scored = record.held_out.get(lead.method), record.scored
    if held is None or scored is None or not record.settings.folds or lead.noise == "constant":
        return
    if record.objections or with_code(record.checks, OUTLIERS) or scored.censoring is not None:
        return
    errors = normal_scores(held).values
    positive = lead.data.target.min() > 0 and not lead.data.log_target
    yield from map(Statement.of, heavy_tails(errors, scored, positive))


def _tail_weight(fit: Fit) -> str:
    """A sentence on how heavy the tails of a fit's noise are."""
    likelihood, shapes = fit.parts[0].model.likelihood, [each.posterior.shape for each in fit.parts]
    medians = [np.median(each) for each in shapes if each is not None]
    if medians:
        return likelihood.shape_sentence.format(
            value=number(float(np.median(medians)), 2), method=fit.method
        )
    if parameter := likelihood.shape_parameter:
        name = parameter.name.replace("_", " ")
        return f"The method {fit.method} gave no {name}, so its noise is Gaussian."
    return ""
