"""The table in which a comparison study ends: which method to use in each setting."""

import pandas as pd

from ..data.text import listed, percent
from ..report.blocks import Table
from .summary import JUDGED, best_method, by_data_set, least_coverage, with_every_score
from .verdicts import WORDS, median_between
from .wording import setting_names

# A smaller gap is a tie: in log density, in nats a row, and as a share of the interval score.
_TIE = 0.02


def advice(summary: pd.DataFrame, fits: pd.DataFrame, level: float) -> Table:
    table: list[list[str]] = []
    flagged, fits = set(), with_every_score(fits).assign(setting=setting_names(fits))
    whole = summary.assign(setting=setting_names(summary)).query("fits == replicates")
    for (problem, setting), rows in whole.groupby(["problem", "setting"], sort=False):
        own = fits[(fits.problem == problem) & (fits.setting == setting)]
        covering = list(rows.method[rows.covers])
        cells = [
            _choice(_not_behind(own[own.method.isin(covering)]), rows, "coverage"),
            _choice(list(rows.method[rows.covers_function]), rows, "function_coverage"),
        ]
        flagged |= {(len(table), 1 + n) for n, cell in enumerate(cells) if cell.startswith("none:")}
        table.append([f"{problem}, {setting}", *cells])
    return Table(
        ["problem", "for new targets", "for the curve itself"],
        table,
        f"For new targets: the methods whose {percent(level)} intervals are shown to cover at least "
        f"{percent(least_coverage(level))}, less any that predict clearly worse than the best of those. That "
        "is judged by log density, or for a method that has none by the interval score. For the curve: those "
        f"that are shown to cover at least {percent(least_coverage(level, 'function_coverage'))} of it. A "
        "method that does not apply to every data set of a setting is left out.",
        frozenset(flagged),
        prose=True,
    )


def _not_behind(fits: pd.DataFrame) -> list[str]:
    """Of the methods in one setting, by the medians of differences that are paired by data set. One wild
    fit would swell the error of a mean, and so excuse its method."""
    densities, intervals = (by_data_set(fits, score) for score in ("log_density", "interval_score"))
    best, sharpest = best_method(densities, "log_density"), best_method(intervals, "interval_score")

    def behind(name: str) -> bool:
        if best and densities[name].notna().all():
            return median_between(densities[name] - densities[best], -_TIE) is False
        gaps = intervals[name] - (1 + _TIE) * intervals[sharpest] if sharpest else []
        return median_between(gaps, high=0) is False

    return [name for name in fits.method.unique() if not behind(name)]


def _choice(good: list[str], rows: pd.DataFrame, score: str) -> str:
    rows = rows[rows[score].notna()]
    if rows.empty:
        return "–"
    if good:
        return "any of them" if len(good) == len(rows) > 1 else ", ".join(good)
    if len(undecided := rows.method[rows[JUDGED[score][1]] == WORDS[None]]):
        return f"{WORDS[None]}{f' for {listed(undecided)}' * (len(undecided) < len(rows))}"
    best = rows.loc[rows[score].idxmax()]
    failed = f", but {round(best.failed * best.fits)} of its {best.fits} fits failed" * bool(
        best.failed
    )
    return f"none: {best.method} covers {best[score]:.0%}{failed}"
