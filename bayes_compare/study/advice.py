"""The table with which a comparison study opens: which method to use in each setting.

Coverage alone cannot rank methods, since a wide enough interval always covers. So they are ranked by a proper
score, and coverage only rules out or qualifies those that the score leaves.
"""

import pandas as pd

from ..comparison.scores import PROPER
from ..data.text import percent
from ..report.blocks import Table
from .summary import JUDGED, best_method, by_data_set, least_coverage, with_every_score
from .verdicts import WORDS, median_between
from .wording import setting_names

# A smaller gap is a tie: in log density, in nats a row, and as a share of the interval score.
_TIE = 0.02
_UNDECIDED = "coverage undecided"


def advice(summary: pd.DataFrame, fits: pd.DataFrame, level: float) -> Table:
    table: list[list[str]] = []
    flagged, fits = set(), with_every_score(fits).assign(setting=setting_names(fits))
    whole = summary.assign(setting=setting_names(summary)).query("fits == replicates")
    for (problem, setting), rows in whole.groupby(["problem", "setting"], sort=False):
        own = fits[(fits.problem == problem) & (fits.setting == setting)]
        leaders = _not_behind(own[own.method.isin(rows.method)])
        cells = [_choice(rows.set_index("method").loc[leaders], score) for score in JUDGED]
        flagged |= {(len(table), 1 + n) for n, cell in enumerate(cells) if cell.startswith("none:")}
        table.append([f"{problem}, {setting}", *cells])
    return Table(
        ["problem", "for new targets", "for the curve itself"],
        table,
        "The methods that do not predict clearly worse than the best one, best first. That is judged by log "
        "density, or for a method that has none by the interval score. Of those, a method is left out if its "
        f"{percent(level)} intervals are shown to cover under {percent(least_coverage(level))} of "
        f"new targets, or under {percent(least_coverage(level, 'function_coverage'))} of the "
        "curve. So is one that does not apply to every data set of the setting.",
        frozenset(flagged),
        prose=True,
    )


def _not_behind(fits: pd.DataFrame) -> list[str]:
    """Of the methods in one setting, best first, by the medians of differences that are paired by data set.
    One wild fit would swell the error of a mean, and so excuse its method."""
    densities, intervals = (by_data_set(fits, score) for score in ("log_density", "interval_score"))
    best, sharpest = best_method(densities, "log_density"), best_method(intervals, "interval_score")

    def behind(name: str) -> bool:
        if best and densities[name].notna().any():
            return median_between(densities[name] - densities[best], -_TIE) is False
        gaps = intervals[name] - (1 + _TIE) * intervals[sharpest] if sharpest else []
        return median_between(gaps, high=0) is False

    names = [name for name in fits.method.unique() if not behind(name)]
    score = "log_density" if best and densities[names].notna().any().all() else "interval_score"
    scores = by_data_set(fits, score)[names]
    gaps = scores.sub(scores.mean(axis=1), axis=0).median().round(12)
    return list(gaps.sort_values(ascending=not PROPER[score], kind="stable").index)


def _choice(leaders: pd.DataFrame, score: str) -> str:
    """`leaders` has the summary's rows for the methods that are not behind, best first."""
    leaders = leaders[leaders[score].notna()]
    if leaders.empty:
        return "–"
    verdicts = leaders[JUDGED[score][1]]
    usable = verdicts[verdicts != WORDS[False]]
    if len(usable):
        return ", ".join(
            str(name) if verdict == WORDS[True] else f"{name} ({_UNDECIDED})"
            for name, verdict in usable.items()
        )
    best = leaders.iloc[0]
    found = f"none: {best.name} predicts best, and covers {best[score]:.0%}"
    if best.failed:
        found += f", but {round(best.failed * best.fits)} of its {best.fits} fits failed"
    return found
