"""The dependence `auto`: fit the groups, their slopes or the series that the residuals show.

The labels and the dates in a column that the user left out are not kept, since results are passed on.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...arrays import Array
from ...checks.cycles import missed_cycle
from ...checks.dependence import Suspicion, sharing_rows, suspicion
from ...checks.groups import DifferingSlope, differing_slope
from ...checks.lack_of_fit import lack_of_fit
from ...checks.subject import STRONG, Subject
from ...checks.suspects import Suspect, columns_of, numbered
from ...data.dataset import Dataset
from ...data.grouping import Grouping
from ...data.structure import ROW_ORDER, SAME_INPUTS, Structure
from ...models.prior import Prior
from ..posing import Posed, pose
from ..recipe import Recipe
from .contract import Proposal, to_prevent

_OFF = to_prevent("dependence", "none")


def dependent_rows(posed: Posed) -> Proposal | None:
    if not posed.recipe.chooses_dependence:
        return None
    # Slopes that differ would pass for a series, so they come first even where they must stay a finding.
    slope = posed.subject.once(differing_slope)
    return _slopes(posed, slope) if slope else _shared_noise(posed)


def _slopes(posed: Posed, found: DifferingSlope) -> Proposal | None:
    """Only for the short form, since a formula's term says what differs by group."""
    subject, structure = posed.subject, posed.data.structure
    assert structure is not None and subject.model.dependence is not None
    stated = len(subject.formula.random_terms) if subject.formula else 0
    place = subject.model.dependence.terms[found.term].grouping
    if found.term < stated or place != structure.short_form:
        return None
    note = (
        f"Let the slope of {posed.data.schema.names[found.column]} differ by "
        f"{structure.groupings[place].name}, as the evidence favours. {_OFF}"
    )
    data = replace(posed.data, structure=replace(structure, slopes=found.slopes))
    return Proposal(data, posed.recipe, note)


def _shared_noise(posed: Posed) -> Proposal | None:
    subject, data = posed.subject, posed.data
    found = subject.once(suspicion)
    if not found or not _is_curable(found, posed):
        return None
    if (values := _values(found.suspect, data)) is None:
        return None
    structure = data.structure or Structure()
    if found.serial:
        structure = _with_series(structure, found.suspect, values, data)
    else:
        structure = structure.with_grouping(_grouping(found.suspect, values, data))
    kind = "as a series" if found.serial else "in groups"
    doubtful = found.like_wrong_curve and not subject.model.mean.nonparametric
    note = (
        f"Fitted {data.schema.target} {kind}, since {sharing_rows(found, subject)} share some of their "
        f"noise{', or else the curve is a little off' * doubtful}. {_OFF}"
    )
    proposal = Proposal(replace(data, structure=structure), posed.recipe, note)
    if _may_be_curve(found, subject):
        return replace(proposal, holds=partial(_beats_process, posed))
    if subject.model.mean.nonparametric:
        # With dependence a process has fewer inducing rows, which can cost more than that gains.
        return replace(
            proposal, holds=lambda rival: rival.log_evidence > posed.log_evidence - STRONG
        )
    return proposal


def _is_curable(found: Suspicion, posed: Posed) -> bool:
    """What is more likely a fault of the curve is left for a finding to tell."""
    subject, suspect, structure = posed.subject, found.suspect, posed.data.structure
    if found.is_factor or subject.once(missed_cycle):
        return False
    if suspect.column is not None and not (suspect.timed if found.serial else suspect.named):
        return False
    if (
        subject.model.mean.nonparametric
        and suspect.name == ROW_ORDER
        and _follows_inputs(posed.data)
    ):
        return False
    # An equation's parameters are chosen for one grouping, and ar1 has no offsets.
    closed = structure and (subject.model.mean.equation or structure.time_model != "auto")
    if closed and not found.serial:
        return False
    vouched = suspect.named or suspect.name == SAME_INPUTS
    return vouched or found.beats_curve or not _may_be_curve(found, subject)


def _follows_inputs(data: Dataset) -> bool:
    """Whether neighbours in the table are alike in their inputs too, as in a design that is listed in order.
    What a flexible curve misses then looks like a series."""
    x = data.x[np.argsort(data.rows)]
    return bool(np.mean(np.diff(x, axis=0) ** 2) < np.mean(x.var(axis=0)))


def _may_be_curve(found: Suspicion, subject: Subject) -> bool:
    return found.like_wrong_curve and subject.once(lack_of_fit) is not None


def _beats_process(posed: Posed, rival: Posed) -> bool:
    """Whether the user's curve with shared noise is likelier than a Gaussian process without. Otherwise
    that noise would hide a lack of fit."""
    own = posed.problem
    recipe = Recipe("gp", "auto", Prior(), own.recipe.seed, own.model.likelihood.name)
    recipe = replace(recipe, transform="log" if own.data.log_target else "none")
    return rival.log_evidence > pose(posed.data, recipe, own.label, False, False).log_evidence


def _values(suspect: Suspect, data: Dataset) -> Array | None:
    """At all the rows. Of a long table, the columns that are not inputs were read only in part."""
    if suspect.column is not None:
        return data.schema.values(data.inputs, suspect.column)
    for label in (each for each in data.labels if each.name == suspect.name):
        values = label.values[data.rows] if data.rows.max() < len(label.values) else None
        return None if suspect.timed and values is not None and np.isnan(values).any() else values
    if suspect.name == ROW_ORDER:
        return data.rows.astype(float)
    return np.unique(data.inputs, axis=0, return_inverse=True)[1].ravel()


def along_input(structure: Structure, place: int, data: Dataset) -> Structure:
    """With a series along this input."""
    column, times = data.schema.columns[place], data.schema.values(data.inputs, place)
    dated = column.kind == "date"
    convention = column.convention * dated
    return replace(structure, time=column.name, times=times, dated=dated, convention=convention)


def _with_series(structure: Structure, suspect: Suspect, times: Array, data: Dataset) -> Structure:
    if suspect.column is not None:
        return along_input(structure, suspect.column, data)
    label = next((each for each in data.labels if each.name == suspect.name), None)
    if label is None:
        return replace(structure, time=ROW_ORDER, times=times)
    dated = label.kind == "date"
    return replace(
        structure, time=label.name, times=times - times.min(), dated=dated, anonymous_time=True
    )


def _grouping(suspect: Suspect, values: Array, data: Dataset) -> Grouping:
    if suspect.column is not None:
        column = data.schema.columns[suspect.column]
        return Grouping.of({column.name: pd.Series(values).map(column.exactly)})
    within = None if suspect.within is None else data.schema.values(data.inputs, suspect.within)
    return Grouping.numbered(columns_of(suspect, data), numbered(values, within))
