"""Findings about what the user chose: the likelihood, known errors, and the hyperprior."""

from collections.abc import Iterator

import numpy as np

from ..arrays import spaced
from ..data.text import counted, listed, number
from ..fits.fit import Fit
from ..fits.predictor import Predictor, modelled
from ..problem.heavy_tails import heavy_tail_gain
from ..problem.scales import LOG_ADVICE
from .analysis import Analysis
from .tables import typical_sds
from .tails import outlying, standard_errors
from .verdict import AGREE, Finding

# A likelihood ratio that Gaussian noise gives in about 1 data set of 500.
_HEAVY = 4.0
# A move of the mean, in total sds, that changes what a reader would conclude.
_MOVED = 0.2


def tails(analysis: Analysis) -> Iterator[Finding]:
    lead = analysis.lead
    if lead is None or lead.conformity is not None:
        return
    data, held = lead.data, analysis.record.held_out.get(lead.method)
    likelihood = lead.parts[0].model.likelihood
    if likelihood.heavy_tailed:
        rows = outlying(lead, held if analysis.record.settings.folds else None)
        column = analysis.ranked_inputs[0]
        values, describe = data.schema.values(data.inputs, column), data.schema.columns[column].span
        named = [
            f"row {data.rows[n]} ({describe(values[n], values[n])}, {data.schema.target} is "
            f"{data.target[n]:.4g})"
            for n in rows[:8]
        ]
        named += [f"{len(rows) - 8:,} more"] if len(rows) > 8 else []
        shape = _tail_weight(lead)
        if named:
            detail = (
                f"Counting from 0: {listed(named)}. Outliers barely move the curve, but the noise sd "
                f"includes them. {shape}"
            )
            yield Finding(
                f"{counted(len(rows), 'row')} {'is an outlier' if len(rows) == 1 else 'are outliers'}.",
                detail,
            )
        else:
            yield Finding("No row is a clear outlier.", shape)
    elif likelihood.conjugate and data.censoring is None and data.groups is None:
        if held is None:
            some = data.modelled.subset(spaced(len(data), 5000))
            found = Predictor(modelled(lead)).moments(some.inputs)
            errors = (some.target - found["mean"]) / found["total_sd"]
        else:
            errors = standard_errors(held, data.log_target).values
        if np.abs(errors).max() > 2 and heavy_tail_gain(errors) > _HEAVY:
            skewed = data.target.min() > 0 and not data.log_target and np.mean(errors**3) > 0
            first = f"They lie mostly above the curve, so first try {LOG_ADVICE}. " * bool(skewed)
            cure = 'try the likelihood “student”, with --likelihood student (likelihood="student")'
            if data.structure:
                cure = "check them, since a series can be fitted only with Gaussian noise"
            yield Finding(
                "The errors have heavier tails than Gaussian noise would give.",
                f"The worst is {np.abs(errors).max():.1f} error bars out. {first}If such rows are "
                f"outliers, they pull the curve and widen every interval: {cure}.",
                "warning",
            )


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


def known_errors(analysis: Analysis) -> Iterator[Finding]:
    lead = analysis.lead
    if lead is None or not lead.parts[0].model.likelihood.known_errors:
        return
    lead = modelled(lead)
    data = lead.data.subset(spaced(len(lead.data), 500))
    x, unit = lead.data.scaling.inputs(data.inputs), lead.data.scaling.target_scale
    extra = (
        np.sqrt(
            sum(
                part.share * np.mean(part.posterior.predict(part.model, x).noise_sd ** 2)
                for part in lead.parts
            )
        )
        * unit
    )
    total = typical_sds(lead)["noise_sd"]
    detail = (
        f"The extra scatter has sd {number(extra, 2)}, of a typical noise sd of {number(total)} "
        f"({lead.method}{', on the log scale' * analysis.record.data.log_target})."
    )
    if lead.data.target_sd is not None:
        detail += f" Scores use each row's own {data.schema.target_sd}; the bands use its root mean square."
    yield Finding(
        f"The errors that you gave explain {max(1 - (extra / total) ** 2, 0):.0%} of the noise variance.",
        detail,
    )


def sensitivity(analysis: Analysis) -> Iterator[Finding]:
    shifts, fits = analysis.record.shifts, analysis.record.fits
    moved: dict[str, list[str]] = {}
    for each in shifts:
        changes = {
            "a fit fails": bool(each.error),
            "the curve moves": each.mean_shift > _MOVED,
            "the noise sd changes": not 1 / AGREE <= each.noise_sd_ratio <= AGREE,
            "the function sd changes inside the data": not 1 / AGREE
            <= each.function_sd_ratio
            <= AGREE,
            "the function sd changes beyond the data": not 1 / AGREE
            <= each.beyond_sd_ratio
            <= AGREE,
            "the noise switches between constant and varying": (each.noise == "constant")
            != (fits[each.method].noise == "constant"),
        }
        for change in (
            name
            for name, found in changes.items()
            if found and (name == "a fit fails" or not each.error)
        ):
            moved.setdefault(change, []).append(each.method)
    if moved:
        detail = "; ".join(
            f"{change} ({', '.join(dict.fromkeys(methods))})" for change, methods in moved.items()
        )
        yield Finding(
            "Some conclusions depend on the hyperprior.",
            f"Under a narrower or a wider one, {detail}.",
            "warning",
        )
    elif shifts:
        detail = (
            f"Under a narrower and a wider one, no sd changes by over {AGREE - 1:.0%}, and no curve "
            f"moves by over {_MOVED} of an error bar."
        )
        yield Finding("The conclusions do not depend on the hyperprior.", detail)
