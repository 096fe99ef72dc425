"""The objections to a model of independent rows: that they are not, or that they are counts."""

import numpy as np

from ..arrays import generator
from ..fits.transformed import predictor_of
from .count_checks import about_counts, may_be_counts
from .dependence_checks import objections, on_tested_rows, suspicion, tested_rows
from .objection import Objection
from .selection import Candidate, Search


def plain_objections(
    search: Search, chosen: Candidate, searched: bool, lack_of_fit: str
) -> tuple[tuple[Objection, ...], str]:
    """Also the warning of a lack of fit, which may have changed. `searched` says whether the curve was
    chosen among several."""
    model, curve = chosen.model, chosen.model.mean
    if not model.likelihood.single_output:
        return (), lack_of_fit
    rows = tested_rows(search.data, curve.size if curve.has_tangent else 1)
    data, scaling = on_tested_rows(search.data, rows), search.data.scaling
    sds = np.ones(len(rows)) if chosen.beta is None else chosen.beta[rows] ** -0.5
    counts = len(rows) > 0 and may_be_counts(data)
    if counts or not curve.has_tangent:
        fit = search.provisional_fit(chosen)
        model, at = fit.parts[0].model, predictor_of(fit).moments(data.inputs, data.target_sd)
    if curve.has_tangent:
        weights = curve.initial(generator(0))
        left, design = (
            data.y - curve.values(weights[None], data.x)[0],
            curve.jacobian(weights, data.x),
        )
    else:
        left, design = (data.target - at["mean"]) / scaling.target_scale, np.ones((len(rows), 1))
        sds = at["noise_sd"] / scaling.target_scale
    flexibility = (searched or not curve.has_tangent) * chosen.entry.effective_parameters
    if model.constant_noise and not model.likelihood.known_errors:
        sds = np.ones(len(rows))  # Student's t weights each row by its own residual.
    found = suspicion(
        model, data, left / sds, design / sds[:, None], sds, flexibility, bool(lack_of_fit)
    )
    dependent, lack_of_fit = objections(found, model, data, lack_of_fit)
    if counts and (told := about_counts(data, at["mean"], at["noise_sd"])):
        return (*dependent, *told), lack_of_fit
    return dependent, lack_of_fit
