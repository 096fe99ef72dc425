"""What it costs to ignore groups, a series, counts, a detection limit or the errors of an input.

It takes those designs from the study `calibration`, and adds least squares on the same rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bayes_compare import Design
from bayes_compare.data.text import fixed, listed
from bayes_compare.report.blocks import Table
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables
from bayes_compare.study.designs.cell import ORACLE, DesignCell
from bayes_compare.study.designs.study import task_of
from bayes_compare.study.runner import from_plan
from bayes_compare.study.verdicts import VERDICTS, WORDS, mean_between
from bayes_compare.study.wording import share

from .calibration import plan_for
from .designs.parts import TEXTBOOK

_IGNORED, _DEFAULT = "least squares", "evidence"
_CONTROL = "plain-line-100"
# By design, what least squares leaves out.
_FAULTS = {
    "unstated-groups-8": "8 groups",
    "unstated-groups-30": "30 groups",
    "unstated-nested": "nested groups",
    "unstated-crossed": "crossed groups",
    "unstated-series-weak": "a series with ρ = 0.5",
    "unstated-series-strong": "a series with ρ = 0.8",
    "unstated-counts": "Poisson counts",
    "unstated-overdispersion": "overdispersed counts",
    "terms-detection-limit": "a detection limit",
    "unstated-york": "errors in the input",
    _CONTROL: "nothing, as a control",
}
_QUICK = {
    "designs": ["unstated-groups-8", "terms-detection-limit", "unstated-york", _CONTROL],
    "methods": [_DEFAULT],
    "replicates": 10,
}


@dataclass(frozen=True)
class LeastSquaresCell(DesignCell):
    """The textbook fit: independent Gaussian noise of one size, on the rows that have a number."""

    @property
    def method_name(self) -> str:
        return _IGNORED

    @property
    def design(self) -> Design:
        given = super().design
        options = TEXTBOOK | {"dependence": "none"}
        return replace(given, simulate=partial(_measured_rows, given), options=options)


def _measured_rows(design: Design, rng: np.random.Generator) -> pd.DataFrame:
    table = design.table(rng)
    table[design.target] = pd.to_numeric(table[design.target], errors="coerce")
    return table.dropna()


def study(quick: bool) -> Study:
    plain = from_plan(plan_for(_FAULTS) | {"quick": _QUICK}, quick)
    cells = (task.arguments[0] for task in plain.tasks)
    ignoring = [LeastSquaresCell(**vars(each)) for each in cells if each.method == _DEFAULT]
    return Study(
        "Rows that are not independent, or not plain measurements",
        "How often does a 95% interval hold the true effect when groups, a series, counts, a detection "
        "limit or the errors of an input are ignored, when they are left to the default, and when they "
        "are stated?",
        [*map(task_of, ignoring), *plain.tasks],
        lambda tables: conclude(tables, plain.conclude(tables)),
    )


def conclude(tables: Tables, plain: Conclusion) -> Conclusion:
    found = plain.summary.set_index(["method", "design"])
    return Conclusion(
        list(_answer(found)),
        [_gain(tables["intervals"]), *_claims(found)],
        {"Ignored, left to the default, and stated": [_table(found)], **plain.sections},
        plain.summary,
    )


def _span(shares: pd.Series) -> str:
    return f"{fixed(100 * shares.min(), 1)}% to {fixed(100 * shares.max(), 1)}%"


def _answer(found: pd.DataFrame) -> Iterator[str]:
    ignored, default = (found.loc[each].drop(_CONTROL) for each in (_IGNORED, _DEFAULT))
    short = default.index[default.verdict == WORDS[False]]
    exceptions = [f"{_FAULTS[each]} ({share(default.loc[each], 'coverage')}%)" for each in short]
    yield (
        f"The interval of least squares, which ignores them, holds the true effect in "
        f"{_span(ignored.coverage)} of data sets, and does worst with "
        f"{_FAULTS[str(ignored.coverage.idxmin())]}. That of {_DEFAULT}, "
        f"given only the curve, holds it in {_span(default.coverage.drop(short))}"
        + (f", except with {listed(exceptions)}." if exceptions else ".")
    )
    stated = found.loc[ORACLE].drop(_CONTROL)
    yield f"When an option states them, {_DEFAULT} holds it in {_span(stated.coverage)}."
    control = found.loc[_DEFAULT].loc[_CONTROL]
    yield (
        f"Where the rows are independent, the default keeps the plain model in {control.plain:.1%} of "
        "the data sets."
    )


def _gain(intervals: pd.DataFrame) -> Claim:
    held = intervals[intervals.design != _CONTROL].pivot_table(
        "coverage", ["design", "replicate"], "method"
    )
    gains = 100 * (held[_DEFAULT] - held[_IGNORED]).dropna()
    return Claim(
        f"Over all the faults, {_DEFAULT} holds the truth at least 10 points more often than {_IGNORED}",
        "at least 10",
        fixed(gains.mean(), 1),
        mean_between(gains, 10),
    )


def _claims(found: pd.DataFrame) -> Iterator[Claim]:
    for design, row in found.loc[_DEFAULT].iterrows():
        reason = ""
        if row.verdict == WORDS[False] and (ORACLE, design) in found.index:
            stated = found.loc[ORACLE].loc[str(design)]
            reason = (
                f"It keeps the plain model in {row.plain:.0%} of the data sets. With the true noise model "
                f"stated, it holds the truth in {share(stated, 'coverage')}%."
            )
        yield Claim(
            f"{_FAULTS[str(design)]}: given only the curve, {_DEFAULT} holds the truth at least 90% of "
            "the time",
            "95%",
            f"{share(row, 'coverage')}%",
            VERDICTS[row.verdict],
            reason,
        )


def _table(found: pd.DataFrame) -> Table:
    rows: list[list[str]] = []
    flagged = set()
    for design, default in found.loc[_DEFAULT].iterrows():
        cells = [_FAULTS[str(design)]]
        for method in (_IGNORED, _DEFAULT, ORACLE):
            if (method, design) not in found.index:
                cells.append("–")
                continue
            own = found.loc[method].loc[str(design)]
            if own.verdict == WORDS[False]:
                flagged.add((len(rows), len(cells)))
            cells.append(share(own, "coverage"))
        rows.append([*cells, fixed(100 * (1 - default.plain), 0), str(default.sets)])
    return Table(
        ["the rows have", "ignored", "default", "stated", "default changes the model", "data sets"],
        rows,
        f"In per cent. “Ignored” is least squares, which drops any row below the limit. “Default” is "
        f"{_DEFAULT} given only the curve, and “stated” is the oracle of the tables below. A figure is "
        "marked where it is shown to be under 90. A cell such as <1 states its own limit.",
        frozenset(flagged),
    )
