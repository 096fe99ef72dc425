"""Which method's error bars to use, and the tests that decide it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from ..data.text import listed, percent
from ..findings import Finding, Remedy, has_fault, use
from ..fits.fitted import holds_kernel, integrates_kernel
from .analysis import Analysis
from .scores import differences

# Gaps in log density, in nats a row: too small to mention, and large enough to decide the verdict.
NEGLIGIBLE = 0.01
MATERIAL = 0.05
# One row far outside its error bar makes a gap's standard error as large as the gap, and is no excuse.
RUINOUS = 2.0
# Standard deviations within this factor of each other count as agreeing.
AGREE = 1.15
# A function sd below this share of the reference's is called too narrow.
TOO_NARROW = 2 / 3
# Function sds that differ by this factor at one input in ten disagree, whatever their averages.
APART = 2.0
# Coverage is called wrong when chance would give so large a miss less often than this.
_SIGNIFICANCE = 0.01
_OF_MODEL = ("lack-of-fit", "log-scale")


@dataclass(frozen=True)
class Statement:
    """One of a comparison's conclusions.

    methods: those that a warning is about, if it is not about all.
    remedies: the changes of options that it advises. `statements` adds their text to the detail.
    commands: what to run to follow them.
    pinned: it changes what the reader should do, although it is no warning.
    """

    headline: str
    detail: str = ""
    tone: Literal["plain", "good", "warning"] = "plain"
    methods: tuple[str, ...] | None = None
    commands: tuple[str, ...] = ()
    pinned: bool = False
    remedies: tuple[Remedy, ...] = ()

    @classmethod
    def of(cls, finding: Finding) -> "Statement":
        """Of a finding that has a headline."""
        detail = finding.message.removeprefix(finding.headline).strip()
        return cls(finding.headline, detail, "warning", remedies=finding.remedies)

    @property
    def text(self) -> str:
        return f"{self.headline} {self.detail}".strip()

    @property
    def prominent(self) -> bool:
        return self.pinned or self.tone == "warning"

    def contradicts(self, method: str) -> bool:
        return self.tone == "warning" and (self.methods is None or method in self.methods)


def told_already(finding: Finding) -> tuple[Remedy, ...]:
    """Its remedies, for a statement whose detail quotes the finding's whole text."""
    return tuple(replace(each, wording="") for each in finding.remedies)


def beyond_chance(covered: float, rows: float, level: float, tests: int = 1) -> bool:
    """`rows` is the number of independent rows that the held-out ones are worth."""
    from scipy.stats import binomtest  # Importing it takes half a second.

    count = max(round(rows), 1)
    return bool(binomtest(round(covered * count), count, level).pvalue < _SIGNIFICANCE / tests)


def miscalibrated(covered: float, rows: float, level: float, tests: int = 1) -> bool:
    """Whether coverage misses the level by more than chance, and by enough to matter."""
    matters = abs(covered - level) > min(level, 1 - level) / 5
    return bool(matters) and beyond_chance(covered, rows, level, tests)


def trailing(table: pd.DataFrame, margin: float = NEGLIGIBLE) -> list[str]:
    """The methods behind the best by two standard errors and by the margin, or by a ruinous gap."""
    gap = -table.difference
    return list(table.index[((gap > 2 * table.difference_se) & (gap > margin)) | (gap > RUINOUS)])


def uneven_regions(analysis: Analysis, methods: list[str]) -> list[tuple[float, str]]:
    """Regions of the main inputs where coverage is too low, worst first, with a description."""
    record, found = analysis.record, []
    columns = analysis.main_inputs[:4]
    for column in columns:
        table = pd.DataFrame(analysis.regions(column))
        for (low, high, rows), covered in table[methods].iterrows():
            name, share = covered.idxmin(), covered.min()
            level, tests = record.settings.level, len(table) * len(columns)
            if share < level and miscalibrated(share, rows / analysis.design_effect, level, tests):
                where = record.data.where(column, low, high)
                found.append((share, f"Where {where}, {name} covers {share:.0%} of {rows:,} rows."))
    return sorted(found)


def void_scores(analysis: Analysis) -> list[str]:
    """The methods that are ruinously far behind, in fits that failed their own checks. Such a gap
    measures the failure, and its size says nothing."""
    held_out = analysis.record.held_out
    if len(held_out) < 2:
        return []
    gaps = differences(held_out, "log_density").difference
    return [
        each.name
        for each in analysis.record.outcomes
        if (each.untrusted_folds or not each.faultless) and not gaps.get(each.name, 0.0) >= -RUINOUS
    ]


def _covering(analysis: Analysis) -> dict[str, xr.Dataset]:
    """The held-out scores of the methods that are faultless and cover as they claim."""
    record = analysis.record
    rows, level = analysis.scored_rows, record.settings.level
    sound = {each.name for each in record.outcomes if each.faultless}
    return {
        name: scores
        for name, scores in record.held_out.items()
        if name in sound and not miscalibrated(analysis.table.coverage[name], rows, level)
    }


def acceptable(analysis: Analysis) -> list[str]:
    """Methods that are faultless, cover as they claim, and are not far behind the best of those."""
    covering = _covering(analysis)
    behind = trailing(differences(covering, "log_density"), MATERIAL) if covering else []
    if lacking := [name for name in lacking_density(analysis) if name in covering]:
        table = differences(covering, "interval_score")
        wider = table.difference > np.maximum(
            2 * table.difference_se, MATERIAL * table.interval_score.min()
        )
        behind += [name for name in lacking if wider[name]]
    return [name for name in covering if name not in behind]


def lacking_density(analysis: Analysis) -> list[str]:
    """The external methods that were scored, but whose output gives no log density."""
    scores = analysis.record.held_out
    return [
        name
        for name in analysis.record.external
        if name in scores and scores[name]["log_density"].isnull().all()
    ]


def too_narrow(table: pd.DataFrame) -> pd.Series:
    """Whether each function sd in a table of agreement is far below the standard's, overall or in places."""
    return (table.function_sd_ratio < TOO_NARROW) | (table.low_function_sd_ratio < 1 / APART)


def discouraged(analysis: Analysis) -> set[str]:
    """The methods that a warning advises against: one of their own that names another method in their place,
    or one that their band is too narrow."""
    found = {
        name
        for name, fit in analysis.record.fits.items()
        for each in fit.checks
        for remedy in each.remedies[:1]
        if set(remedy) == {"method"}
        and remedy["method"].partition(":")[0] != name.partition(":")[0]
    }
    if (table := analysis.against_standard) is not None:
        found |= set(table.index[too_narrow(table)].get_level_values("method"))
    return found


def recommended(analysis: Analysis) -> str | None:
    """Among this package's methods. Held-out rows say little about the function sd, so the true
    posterior wins a tie, and a method that is `discouraged` gives way even to one that predicts less well.
    Intervals without a density are the last resort."""
    fits, lead, avoided = analysis.record.fits, analysis.lead, discouraged(analysis)
    good = [name for name in acceptable(analysis) if name in fits]
    if good and avoided.issuperset(good):
        gaps = differences(_covering(analysis), "log_density").difference
        near = [name for name in gaps.index[gaps >= -RUINOUS] if name in fits]
        good = [name for name in near if name not in avoided] or good
    good = [name for name in good if name not in avoided] or good
    good = [name for name in good if fits[name].conformity is None] or good
    return lead.method if lead and lead.method in good else next(iter(good), None)


def standard_name(analysis: Analysis) -> str:
    """What to call the fit that function sds are measured against."""
    standard = analysis.standard
    assert standard is not None
    if standard is not analysis.record.reference:
        return standard.method
    return f"the reference ({standard.method}{', length scales held' * holds_kernel(standard)})"


def verdict(analysis: Analysis, others: list[Statement]) -> Iterator[Statement]:
    """It is good only if none of the other findings contradicts the method that it names."""
    record, choice = analysis.record, recommended(analysis)
    if not record.fits:
        return
    objections = record.objections
    # Another library's model does not share this one's curve or scale.
    of_rows = [each for each in objections if each.code not in _OF_MODEL]
    if choice is None and not of_rows and (outside := acceptable(analysis)):
        yield _external_choice(analysis, outside)
        return
    remedies: tuple[Remedy, ...] = ()
    if all(has_fault(fit.checks) for fit in record.fits.values()):
        headline, detail = "Believe none of these error bars.", "No method passed its own checks."
    elif objections:
        yield Statement.of((of_rows or objections)[0])
        return
    elif not record.held_out:
        headline = "These error bars are untested."
        detail = "No held-out row shows whether the intervals cover new data."
        if record.scored is None and len(record.data) >= 10:
            remedies = (use("To hold rows out, use {}.", folds=3),)
    elif choice is None:
        headline = "Do not take these intervals at their stated level."
        detail = "No trusted method's intervals cover held-out rows as often as they claim."
    elif (lead := record.fits[choice]).noise == "constant" and (lead.varying_log_odds or 0) > 3:
        headline = "These error bars are right on average at best."
        detail = "They assume constant noise, and the data say that it varies."
    elif uneven := uneven_regions(analysis, [choice]):
        headline = f"The error bars of {choice} are right on average, but not everywhere."
        detail = uneven[0][1]
    elif choice in discouraged(analysis):
        headline = (
            f"The error bars of {choice} suit predictions like the held-out rows, and no more."
        )
        detail = "A warning advises another method for the curve and for any parameters."
    else:
        yield _recommendation(analysis, choice, others)
        return
    yield Statement(headline, detail, "warning", remedies=remedies)


def _external_choice(analysis: Analysis, names: list[str]) -> Statement:
    """For when only methods from other libraries are acceptable."""
    choice = min(names, key=lambda name: analysis.table.interval_score[name])
    uneven = [text for _, text in uneven_regions(analysis, [choice])[:1]]
    objections = analysis.record.objections[:1]
    reasons = [
        f"It covers {analysis.table.coverage[choice]:.1%} of the held-out rows. Each of this package's "
        "methods predicts them clearly worse, does not cover as it claims, or failed its own checks.",
        *uneven,
        "No row tests it beyond the data, and it does not tell noise from uncertainty about the curve.",
        *(each.message for each in objections),
    ]
    return Statement(
        f"For new measurements, use the error bars of {choice}{', with care' * bool(uneven)}.",
        " ".join(reasons),
        remedies=tuple(remedy for each in objections for remedy in each.remedies),
    )


def _recommendation(analysis: Analysis, choice: str, findings: list[Statement]) -> Statement:
    record, rows = analysis.record, analysis.scored_rows
    level = record.settings.level
    if beyond_chance(analysis.table.coverage[choice], rows, level):
        reasons = [f"Its held-out coverage misses {percent(level)}, but by too little to matter."]
    else:
        reasons = [f"Its held-out coverage is consistent with {percent(level)}."]
    fit = record.fits[choice]
    if fit.fidelity != "approximate" and not holds_kernel(fit):
        subject = "each part's" if fit.model == "stack" else "this model's"
        reasons.append(f"It computes {subject} full posterior.")
    elif integrates_kernel(fit):
        reasons.append("It includes the uncertainty about the length scales.")
    good = acceptable(analysis)
    shaky = {each.name for each in record.outcomes if each.untrusted_folds}
    if choice not in good:
        reasons.append(f"A warning speaks against {listed(good)}, which would predict better.")
    elif others := [name for name in good if name not in {choice, *shaky}]:
        reasons.append(f"For predicting rows like these, {listed(others)} would serve as well.")
    elif len(record.held_out) > 1:
        reasons.append("No other sound method predicts much better.")
    doubts = []
    if rows < 30:
        independent = " independent" * (analysis.design_effect > 1)
        doubts.append(f"Only a gross error would show in {rows:.0f}{independent} held-out rows.")
    if fit.checks or choice in shaky or any(each.contradicts(choice) for each in findings):
        doubts.append("Heed the warnings.")
    headline = f"Use the error bars of {choice}{', with care' if doubts else ''}."
    return Statement(headline, " ".join(reasons + doubts), "plain" if doubts else "good")
