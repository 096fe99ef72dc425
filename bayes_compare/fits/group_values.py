"""Each group's own coefficients or parameters, in the user's units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..arrays import Array
from ..errors import InputError
from ..models.prediction import Prediction
from .coefficients import summary, without_shrinkage
from .conditioning import Conditioned, Wanted
from .fitted import Fitted
from .predictor import Predictor, modelled
from .variance_components import effects_in_units


def group_table(asked: Fitted, level: float) -> pd.DataFrame:
    """What `Fit.by_group` returns."""
    if not asked.parts[0].model.grouped:
        raise InputError(
            "Only a fit with group=, or with a term such as (1|site), has values by group."
        )
    fit = without_shrinkage(modelled(asked)) or modelled(asked)
    parts = [Conditioned(part, fit.data.in_order) for part in fit.parts]
    tables = []
    for keys, place, wanted in _wanted(fit, parts[0]):
        found = []
        for part in parts:
            own = (
                wanted if part is parts[0] or place is not None else _without_weights(wanted, part)
            )
            shift = own.jacobian @ (part.weights - parts[0].weights) if place is not None else 0.0
            means, variances = part.moments(own)
            found.append(Prediction(part.posterior.shares, means + shift, variances, 0 * means))
        estimate, sd, lower, upper = summary(
            Prediction.mixed([each.share for each in fit.parts], found), level
        )
        columns = _shown(fit, place, np.array([estimate, lower, upper]), sd)
        index = pd.MultiIndex.from_tuples(keys, names=["grouping", "term", "group"])
        tables.append(pd.DataFrame(columns, index).assign(own=place is not None))
    return pd.concat(tables)


def _wanted(
    fit: Fitted, fitted: Conditioned
) -> Iterator[tuple[list[tuple[str, str, str]], int | None, Wanted]]:
    """For each effect of each term: the labels of its groups, the position of the coefficient that it
    adds to, if there is one, and their sums."""
    data, curve, layout = fit.data, fitted.model.mean, fitted.layout
    assert data.structure is not None
    labels, matrix, offsets = Predictor(fit).terms()
    fitted_labels = curve.equation.labels if curve.equation else labels
    for n, (term, groups) in enumerate(zip(fitted.dependence.terms, layout.terms, strict=True)):
        grouping, count = data.structure.groupings[term.grouping], len(groups.codes)
        for name in effects_in_units(term, curve, data)[0]:
            place = fitted_labels.index(name) if name in fitted_labels else None
            slope = (
                np.zeros(curve.size) if place is None else matrix[place] * data.scaling.target_scale
            )
            value = 0.0 if place is None else offsets[place] + slope @ fitted.weights
            designs = [_design(fit, fitted, n, other, name) for other in range(len(layout.terms))]
            shown = name if place is None else labels[place]
            keys = [(grouping.name, shown, grouping.levels[each]) for each in groups.codes]
            yield keys, place, Wanted(np.full(count, value), np.tile(slope, (count, 1)), designs)


def _design(fit: Fitted, fitted: Conditioned, own: int, other: int, name: str) -> csr_array:
    """What the `other` term adds to the effect of this name, in each group of the term `own`. A group has the
    effects of those that it lies within."""
    terms, structure = fitted.dependence.terms, fit.data.structure
    inner, outer = fitted.layout.terms[own], fitted.layout.terms[other]
    assert structure is not None
    names, rows = effects_in_units(terms[other], fitted.model.mean, fit.data)
    within = own == other or terms[other].grouping <= terms[own].grouping < structure.nested
    if not within or name not in names:
        return csr_array((len(inner.codes), outer.places.size))
    members = outer.members[np.unique(inner.members, return_index=True)[1]]
    return outer.sparse(np.tile(rows[names.index(name)], (len(members), 1)), members)


def _without_weights(wanted: Wanted, part: Conditioned) -> Wanted:
    """For a part whose curve has another number of weights."""
    return Wanted(wanted.values, np.zeros((len(wanted.values), len(part.weights))), wanted.designs)


def _shown(fit: Fitted, place: int | None, values: Array, sd: Array) -> dict[str, Array]:
    """`values` are the estimates and the intervals' ends."""
    if place is not None:
        count = len(Predictor(fit).terms()[0])
        shown, slopes = fit.parts[0].model.mean.shown(values[..., None] + np.zeros(count))
        values, sd = shown[..., place], sd * np.broadcast_to(slopes, shown.shape)[0, :, place]
    return {"estimate": values[0], "sd": sd, "lower": values[1], "upper": values[2]}
