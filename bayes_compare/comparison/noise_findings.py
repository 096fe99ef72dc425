"""Findings about the noise: whether it varies and with what, and its outliers."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, spaced
from ..data.text import counted, listed, number
from ..fits.fit import Fit
from ..fits.predictor import modelled
from ..fits.transformed import predictor_of
from ..problem.heavy_tails import heavy_tail_gain
from ..problem.scales import LOG_ADVICE
from .analysis import Analysis
from .tails import far_out, outlying, standard_errors
from .verdict import Finding

# A likelihood ratio that Gaussian noise gives in about 1 data set of 500.
_HEAVY = 4.0
_MOST_NAMED = 8


def variation(analysis: Analysis) -> Iterator[Finding]:
    if analysis.lead is None:
        return
    lead, noise = analysis.lead, "relative noise" if analysis.lead.data.log_target else "noise"
    log_odds, schema = lead.varying_log_odds, lead.data.schema
    told = "" if log_odds is None else odds(log_odds)
    if lead.noise != "constant":
        rows, column = spaced(len(lead.data), 2000), analysis.noise_input
        sds = predictor_of(modelled(lead)).moments(lead.data.modelled.inputs[rows])["noise_sd"]
        span = f"Its sd runs from {number(sds.min(), 2)} to {number(sds.max(), 2)}"
        cause = "the inputs" if column is None else schema.columns[column].name
        if column is not None and len(schema.columns) > 1:
            span = _by_input(lead, column, schema.values(lead.data.inputs[rows], column), sds)
        sure = (
            "was allowed to vary" if log_odds is None else "varies" if log_odds > 3 else "may vary"
        )
        yield Finding(
            f"The {noise} {sure} with {cause}.",
            f"{span} ({lead.method}). {told}".strip(),
            pinned=sure == "varies",
        )
    elif log_odds is not None and log_odds > 1:
        cure = 'To let it vary, use --noise auto (noise="auto").'
        if analysis.record.settings.noise == "auto":
            cure = (
                "One of these methods can fit only constant noise. Leave it out, and use --noise "
                'varying (noise="varying").'
            )
        headline = "Constant noise was imposed, and the data contradict it."
        yield Finding(headline, f"{told} {cure}", "warning")
    elif log_odds is not None:
        yield Finding(f"There is no good evidence that the {noise} varies.", told)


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


def tails(analysis: Analysis) -> Iterator[Finding]:
    lead = analysis.lead
    if lead is None or lead.conformity is not None:
        return
    data, held = lead.data, analysis.record.held_out.get(lead.method)
    likelihood = lead.parts[0].model.likelihood
    if likelihood.heavy_tailed:
        rows = outlying(lead, held if analysis.record.settings.folds else None)
        if len(rows):
            yield Finding(
                f"{counted(len(rows), 'row')} {'is an outlier' if len(rows) == 1 else 'are outliers'}.",
                f"{_named(analysis, rows)} Outliers barely move the curve, but the noise sd includes "
                f"them. {_tail_weight(lead)}",
            )
        else:
            yield Finding("No row is a clear outlier.", _tail_weight(lead))
    elif likelihood.conjugate and data.censoring is None and data.groups is None:
        some = spaced(len(data), 5000)
        found = predictor_of(modelled(lead)).moments(data.modelled.inputs[some])
        errors = own = (data.modelled.target[some] - found["mean"]) / found["total_sd"]
        if held is not None:
            errors = standard_errors(held, data.log_target).values
        if np.abs(errors).max() > 2 and heavy_tail_gain(errors) > _HEAVY:
            if held is not None and np.array_equal(held["row"], data.rows):
                some, own = np.arange(len(data)), errors
            skewed = data.target.min() > 0 and not data.log_target and np.mean(errors**3) > 0
            first = f"They lie mostly above the curve, so first try {LOG_ADVICE}. " * bool(skewed)
            cure = 'try --likelihood student (likelihood="student")'
            if data.structure:
                cure = "check them, since a series can be fitted only with Gaussian noise"
            yield Finding(
                "The errors have heavier tails than Gaussian noise would give.",
                f"The worst is {np.abs(errors).max():.1f} error bars out. "
                f"{_named(analysis, some[far_out(own)])} {first}If such rows are outliers, they pull "
                f"the curve and widen every interval: {cure}.",
                "warning",
            )


def _named(analysis: Analysis, rows: Array) -> str:
    """A sentence on which of the training rows these are."""
    data, column = analysis.record.data, analysis.ranked_inputs[0]
    values, target = data.schema.values(data.inputs, column), data.schema.target
    named = [
        f"row {data.rows[n]} ({data.where(column, values[n])}, {target} is "
        f"{data.target[n]:.12g})".replace(" -", " −")
        for n in rows[:_MOST_NAMED]
    ]
    named += [f"{len(rows) - _MOST_NAMED:,} more"] * (len(rows) > _MOST_NAMED)
    return f"Counting from 0: {listed(named)}."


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
