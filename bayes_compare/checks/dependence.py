"""Notice, unasked, that the rows are not independent.

The residuals are tested along each order and within each grouping that the table offers. A flexible curve
can swallow the dependence and leave clean residuals, so there the evidence weighs that explanation too.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..data.grouping import MIN_GROUPS, Grouping
from ..data.structure import ROW_ORDER, SAME_INPUTS
from ..data.text import listed, times_too_narrow
from ..findings import Finding, Remedy, caution, objection, use, with_code
from ..models.formulas.addends import RandomTerm
from ..models.formulas.syntax import quoted
from .confounded_smooth import is_clear, taken_into_curve, weighed
from .cycles import about_cycle, missed_cycle
from .known_errors import zero_errors
from .lack_of_fit import lack_of_fit
from .peaks import missed_peak
from .residual_tests import Outcome, ResidualTests
from .subject import Subject
from .suspects import Suspect, columns_of, groupings, orders

# The chance of a false alarm that all the orders share, and all the groupings; and that which the
# groupings share whose names say that they are such.
_SERIAL_ALARMS, _GROUP_ALARMS, _NAMED_ALARMS = 0.015, 0.01, 0.1
# Error bars that are too narrow by a lesser factor still cover 91%.
_MATTERS = 1.15
# A column with fewer levels than this is a factor, unless it is named as groups are.
_FEWEST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Suspicion:
    """in_curve: the residuals do not show it, because the curve has taken it in.
    beats_curve: it explains a lack of fit better than a curve of another shape does.
    """

    suspect: Suspect
    serial: bool
    outcome: Outcome
    in_curve: bool = False
    beats_curve: bool = False

    @property
    def like_wrong_curve(self) -> bool:
        """Whether a curve of the wrong shape would leave the same pattern."""
        return self.suspect.column is not None or self.suspect.name == SAME_INPUTS

    @property
    def is_factor(self) -> bool:
        """Whether it is a column that belongs among the inputs, since its levels are too few for a sample."""
        suspect = self.suspect
        fewest = MIN_GROUPS if suspect.named else _FEWEST_GROUPS
        return not (self.serial or self.like_wrong_curve) and suspect.count < fewest


def patterns(subject: Subject) -> list[Finding]:
    """Lack of fit and dependence. Where either could cause what the residuals show, one finding says both."""
    if cycle := subject.once(missed_cycle):
        return [about_cycle(cycle, subject)]
    misfit = subject.once(lack_of_fit)
    # Slopes that differ by group would look like a series too.
    found = None if with_code(subject.found, "group-slopes") else subject.once(suspicion)
    if found is None:
        return [misfit] if misfit else []
    if found.is_factor:
        return [*([misfit] if misfit else []), _missing_factor(found)]
    if misfit and found.like_wrong_curve and not found.beats_curve:
        message = (
            f"{misfit.message} The pattern would look the same if the curve were right and "
            f"{sharing_rows(found, subject)} shared their noise. The error bars would then be "
            f"{times_too_narrow(found.outcome.factor)}."
        )
        remedies = [
            replace(each, wording=f"If so, {each.wording[0].lower()}{each.wording[1:]}")
            for each in _remedies(found, subject)
        ]
        return [replace(misfit, message=message, remedies=(*remedies, *misfit.remedies))]
    return [_dependent(found, subject), *([misfit] if misfit and not found.beats_curve else [])]


def suspicion(subject: Subject) -> Suspicion | None:
    """The dependence that explains the residuals best, if any matters."""
    model, whitened = subject.model, subject.residuals
    data, values, sds = whitened.data, whitened.whitened, whitened.sds
    if len(data) < 10 or not np.abs(values * sds).max() > 1e-9 * data.y.std():
        return None
    # A curve that some rows pin would look like a series, and so would a peak that it misses.
    if _copies(data) or any(zero_errors(subject)) or subject.once(missed_peak):
        return None
    residuals, structure = ResidualTests(values, whitened.design), data.structure
    if residuals.spare < 6 or not residuals.total > 1e-18 * (values @ values):
        return None
    series, groups = [] if structure and structure.time else orders(data), groupings(data)
    best = _likeliest(residuals, series, groups, data)
    if structure is not None:
        return best
    # The effective parameters of a curve that the data shaped, or zero for a named one.
    shaped = subject.searched or not model.mean.has_tangent
    flexibility = subject.optimum.effective_parameters if subject.optimum and shaped else 0.0
    unnamed = best is None or best.suspect.name == ROW_ORDER
    if unnamed and (taken := taken_into_curve(model, data, sds, flexibility, series, groups)):
        return Suspicion(*taken, in_curve=True)
    if best is None or best.is_factor or not subject.once(lack_of_fit):
        return best
    if best.serial and not (best.suspect.timed or unnamed):
        return best
    weight = weighed(model, data, sds, best.suspect, best.serial)
    return replace(best, beats_curve=is_clear(best.suspect, weight))


def _likeliest(
    residuals: ResidualTests, series: list[Suspect], groups: list[Suspect], data: Dataset
) -> Suspicion | None:
    """A column of two levels counts only as the explanation of what would pass for a series."""
    named = sum(each.named for each in groups)
    found = [
        Suspicion(each, True, outcome)
        for each in series
        if (outcome := _along(residuals, each, data)).p_value < _SERIAL_ALARMS / len(series)
    ]
    found += [
        Suspicion(each, False, outcome)
        for each in groups
        if found or each.count >= MIN_GROUPS
        if (outcome := residuals.clustered(each.values)).p_value
        < (_NAMED_ALARMS / named if each.named else _GROUP_ALARMS / len(groups))
    ]
    return max((each for each in found if each.outcome.factor > _MATTERS), key=_merit, default=None)


def _copies(data: Dataset) -> bool:
    """Whether many rows repeat their inputs, and always the target too. That has its own warning."""
    if len(np.unique(data.y)) >= 0.9 * len(data):
        return False
    return len(np.unique(data.x, axis=0)) == len(data.distinct_rows()) < 0.9 * len(data)


def _merit(found: Suspicion) -> float:
    """Groups that lie together show in the rows' order too, and a column is the more useful to name."""
    suspect, gain = found.suspect, found.outcome.gain
    return gain / 3 if suspect.name == ROW_ORDER else gain + (suspect.named and not found.serial)


def _along(residuals: ResidualTests, suspect: Suspect, data: Dataset) -> Outcome:
    """Within each group, if the rows have them."""
    series = data.structure.series if data.structure else None
    groups = np.zeros(len(data)) if series is None else series.codes
    order = np.lexsort([suspect.values, groups])
    return residuals.serial(order, np.diff(groups[order]) == 0)


def _dependent(found: Suspicion, subject: Subject) -> Finding:
    model = subject.model
    correlation = found.outcome.correlation
    remedies = _remedies(found, subject)
    if found.in_curve:
        message = (
            f"The curve follows what is more likely noise that {sharing_rows(found, subject)} share, with a "
            f"correlation of about {correlation:.2f}. An error bar for the trend beneath it is then "
            f"{times_too_narrow(found.outcome.factor)}, and held-out rows flatter the fit. If those "
            "bends are real and would recur, the curve is right as it is."
        )
    else:
        message = (
            f"The rows are not independent: {sharing_rows(found, subject)} have residuals with a "
            f"correlation of about {correlation:.2f}. So the curve's error bars can be "
            f"{times_too_narrow(found.outcome.factor)}, and held-out rows flatter the fit."
        )
        if (found.like_wrong_curve or found.beats_curve) and model.mean.nonparametric:
            message += (
                " A wrong curve would look the same: for that, try a log scale or another input."
            )
        elif found.like_wrong_curve or found.beats_curve:
            wording = "A curve of the wrong shape would look the same: for that, try {}."
            remedies.append(use(wording, model="gp"))

    headline = "Allow for rows that are not independent before using these error bars."
    return objection("serial" if found.serial else "groups", headline, message, *remedies)


def sharing_rows(found: Suspicion, subject: Subject) -> str:
    """The rows that share their noise, in words."""
    name = found.suspect.name
    if found.serial:
        return "neighbours in the table" if name == ROW_ORDER else f"neighbours in {name}"
    return f"rows with the same {listed(columns_of(found.suspect, subject.data))}"


def _missing_factor(found: Suspicion) -> Finding:
    name = found.suspect.name
    return caution(
        "missing-factor",
        f"The residuals differ between the {found.suspect.count} levels of {name}, which the model leaves "
        "out. Its differences count as noise, and any input that goes with it takes some of them. Add it "
        f"to the model, as with the term C({quoted(name)}).",
    )


def _contains_groups(found: Suspicion, subject: Subject) -> bool:
    """Whether each group that was stated lies within one of those that are suspected."""
    structure = subject.residuals.data.structure
    return structure is not None and Grouping((), (), found.suspect.values).contains(
        structure.groupings[0]
    )


def _remedies(found: Suspicion, subject: Subject) -> list[Remedy]:
    name, structure = found.suspect.name, subject.data.structure
    if found.serial and name == ROW_ORDER and subject.data.groups is None:
        wording = (
            "If the rows are a series, use {} or name a column of times; if they come in "
            "batches, name a column for those with --group (group=)."
        )
        return [use(wording, time=name)]
    if found.serial:
        return [use(time=name)]
    nested = found.suspect.within is not None
    grouped = structure and structure.group
    if (nested or grouped) and subject.formula and found.suspect.column is None:
        terms = [
            *subject.formula.random_terms,
            RandomTerm("1", columns_of(found.suspect, subject.data)),
        ]
        if name != SAME_INPUTS and (richer := subject.formula.with_random_terms(terms)):
            return [use(model=str(richer))]
    if nested:
        return [use(dependence="auto")]
    if subject.formula and (
        subject.formula.random_terms
        or (structure and structure.group and not _contains_groups(found, subject))
    ):
        return []
    changes, wording = {"group": name}, "Use {}."
    if found.suspect.column is not None:
        wording = "Use {}, which takes it out of the inputs."
        if formula := subject.formula:
            if (without := formula.without(name)) is None:
                return []
            changes |= {} if without is formula else {"model": str(without)}
    if structure and structure.group and not _contains_groups(found, subject):
        wording = (
            f"Use {{}} in place of {structure.group}. For both, write the model as terms, with "
            f"(1|{name}) among them."
        )
    return [use(wording, **changes)]
