"""Findings about what the user chose: known errors, and the hyperprior."""

from collections.abc import Iterator

import numpy as np

from ..arrays import spaced
from ..data.text import number
from ..fits.predictor import modelled
from ..fits.summary import typical_sds
from .analysis import Analysis
from .verdict import AGREE, Statement

# A move of the mean, in total sds, that changes what a reader would conclude.
_MOVED = 0.2


def known_errors(analysis: Analysis) -> Iterator[Statement]:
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
    yield Statement(
        f"The errors that you gave explain {max(1 - (extra / total) ** 2, 0):.0%} of the noise variance.",
        detail,
    )


def sensitivity(analysis: Analysis) -> Iterator[Statement]:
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
        yield Statement(
            "Some conclusions depend on the hyperprior.",
            f"Under a narrower or a wider one, {detail}.",
            "warning",
            tuple({name for methods in moved.values() for name in methods}),
        )
    elif shifts:
        detail = (
            f"Under a narrower and a wider one, no sd changes by over {AGREE - 1:.0%}, and no curve "
            f"moves by over {_MOVED} of an error bar."
        )
        yield Statement("The conclusions do not depend on the hyperprior.", detail)
