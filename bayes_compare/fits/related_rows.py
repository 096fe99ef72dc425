"""Predictions for new rows that share errors with the fit's own: they are of a group that it has seen, or
come after the last row of a series."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.particulars import Particulars
from ..models.model import Model
from ..models.prediction import Prediction
from .conditioning import Conditioned, Wanted
from .fitted import Part


def in_known_groups(model: Model, data: Dataset, new: Particulars) -> Array | bool:
    """Whether each new row is of a group whose effects the fit has learned."""
    if new.groups is None or data.structure is None or model.dependence is None:
        return False
    places = {each.grouping for each in model.dependence.terms}
    return np.any(
        [np.isin(new.groups[:, n], data.structure.groupings[n].codes) for n in places], axis=0
    )


def after_last_row(model: Model, data: Dataset, new: Particulars) -> Array | bool:
    """Whether each new row comes after the last of its series."""
    if new.times is None or model.dependence is None or not model.dependence.serial:
        return False
    return _last_rows(data.in_order, new)[1] > 0


def related_prediction(part: Part, data: Dataset, x: Array, new: Particulars) -> Prediction:
    """In scaled units, and without known errors. The function takes in the effects of the row's known groups,
    and what it keeps of its series' last value."""
    model, structure = part.model, data.structure
    assert structure is not None
    rows = _rows_that_matter(data, new).in_order
    fitted = Conditioned(part, rows)
    posterior, layout, terms = fitted.posterior, fitted.layout, fitted.dependence.terms
    codes = np.full((len(x), len(structure.groupings)), -1) if new.groups is None else new.groups
    members = [
        own.positions(codes[:, term.grouping])
        for term, own in zip(terms, layout.terms, strict=True)
    ]
    designs, modes = [each.design.features(x) for each in terms], layout.effects_at_modes()
    shifts = dict.fromkeys((each.parameter for each in terms), np.zeros(len(x)))
    for term, own, design, at in zip(terms, layout.terms, designs, members, strict=True):
        shifts[term.parameter] = shifts[term.parameter] + (at >= 0) * np.vecdot(
            design, modes[own.places][at]
        )
    values, jacobian, slopes = fitted.tangent(x, shifts)
    if slopes:
        designs = [
            design * slopes[term.parameter][:, None]
            for term, design in zip(terms, designs, strict=True)
        ]

    found = posterior.predict_gaussian(model, x)
    assert found.shared_variances is not None
    all_groups = 0.0 if found.group_variances is None else found.group_variances
    serial = np.maximum(found.shared_variances - all_groups, 0)
    white = np.maximum(found.noise_variances - found.shared_variances, 0)
    between = np.zeros_like(white)
    for design, root, at in zip(
        designs, fitted.dependence.roots(fitted.values), members, strict=True
    ):
        between += (at < 0) * ((design @ root) ** 2).sum(axis=-1)

    last = None
    if np.any(after_last_row(model, rows, new)):
        series, elapsed = _last_rows(rows, new)
        assert fitted.dependence.serial is not None
        gaps = np.where(elapsed > 0, elapsed / fitted.dependence.serial.gap, np.inf)
        carried = np.exp(np.outer(fitted.dependence.log_correlation(fitted.values), gaps))
        kept = carried * np.sqrt(serial / (1.0 if new.weights is None else new.weights))
        serial, shape = serial * (1 - carried**2), (len(x), len(layout.series_starts))

        def last(n: int) -> csr_array:
            return csr_array((kept[n], series, np.arange(len(x) + 1)), shape)

    sparse = [
        own.sparse(design, at)
        for own, design, at in zip(layout.terms, designs, members, strict=True)
    ]
    means, variances = fitted.moments(Wanted(values, jacobian, sparse, last))
    curve = model.mean
    variances += curve.scaled_omitted_variance(
        posterior.signal_variances(curve), x, curve.features(x)
    )
    # Noise that follows the mean follows that of the row's own groups.
    near = model.noise.features_near(x, posterior.shares @ means)
    log_precisions = model.noise.values_at(posterior.noise_weights, near)
    factors = np.exp(model.noise.values(posterior.noise_weights, x) - log_precisions)
    white, serial = white * factors, serial * factors
    related = replace(
        found,
        means=means,
        function_variances=variances,
        noise_variances=white + serial + between,
        group_variances=between if terms else None,
        shared_variances=serial + between,
    )
    return posterior.under_likelihood(model, x, related)


def _rows_that_matter(data: Dataset, new: Particulars) -> Dataset:
    """Given the weights, other outermost groups say nothing of the new rows, unless groups cross."""
    structure = data.structure
    if new.groups is None or structure is None or structure.crossed:
        return data
    pairs = zip(structure.groupings, new.groups.T, strict=True)
    shared = np.any([np.isin(each.codes, codes) for each, codes in pairs], axis=0)
    outermost = structure.groupings[0].codes
    kept = np.isin(outermost, outermost[shared])
    return data.scaled_subset(kept) if kept.sum() > 1 else data


def _last_rows(ordered: Dataset, new: Particulars) -> tuple[Array, Array]:
    """For each new row, its series' position among those of these rows, and the time since that series' last
    row. The time is zero for a row of no such series."""
    structure = ordered.structure
    assert structure is not None and structure.times is not None and new.times is not None
    if structure.series is None:
        return np.zeros(len(new.times), int), np.nan_to_num(new.times - structure.times[-1])
    codes = structure.series.codes
    ends = np.flatnonzero(np.append(np.diff(codes) != 0, True))
    own = np.full(len(new.times), -1) if new.groups is None else new.groups[:, structure.nested - 1]
    series = pd.Index(codes[ends]).get_indexer(pd.Index(own))
    return np.maximum(series, 0), np.nan_to_num(new.times - structure.times[ends][series]) * (
        series >= 0
    )
