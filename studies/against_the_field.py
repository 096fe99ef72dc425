"""This package's methods beside other libraries', on the simulations and on any real tables."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading
from bayes_compare.data.text import counted, listed, number, with_error
from bayes_compare.errors import InputError
from bayes_compare.options import DEFAULT_METHODS
from bayes_compare.report.blocks import Block, Table, Text
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables
from bayes_compare.study.runner import from_plan
from bayes_compare.study.simulations import SIMULATIONS
from bayes_compare.study.summary import by_data_set, typical
from bayes_compare.study.verdicts import WORDS, Verdict, every, mean_between, median_between

from . import peers

_OURS = list(DEFAULT_METHODS)
# The method that the manual advises stands for the package, since the best of several would flatter it.
_ENTRY = "evidence"
# By the name of its library, which is also its name in peers.py.
_PEERS = {
    "sklearn": "a Matérn 5/2 kernel with a length scale for each input, and white noise",
    "mapie": "CV+ with five folds around gradient boosting",
    "ngboost": "Gaussian, stopped early by a fifth of the rows",
    "bambi": "additive B-splines with default priors, sampled by NUTS with at most 127 steps a draw",
    "ensemble": "five networks of 50 rectified units that each give a mean and a variance",
}
_SCORES = {"log_density": "log density", "crps": "CRPS", "interval_score": "interval score"}
# A smaller loss does not count: in nats a row, or as a share of the peer's score.
_SLACK = 0.05
_ROWS, _TABLE_ROWS, _SETS, _SPLITS = 50, 1000, 10, 5
_CREDIT = "credit.txt"


def study(quick: bool, folder: Path | None = None) -> Study:
    """A peer whose library is not installed is left out, and a quick run leaves out all that compile."""
    missing = [name for name in _PEERS if name != "ensemble" and not find_spec(name)]
    present = [name for name in _PEERS if name not in missing and not (quick and name == "bambi")]
    others = [f"{peers.__file__}:{name}" for name in present]
    ours = [each for each in _OURS if not (quick and each == "hmc")]
    # On hundreds of rows with several inputs, one fit by hmc can take minutes.
    quicker = [each for each in (*ours, *others) if each != "hmc"]
    tables = [each | {"methods": quicker} for each in _tables(folder, quick)] if folder else []
    plan = {
        "title": "Against the field",
        "question": "Do other libraries give better error bars than this package, and where?",
        "problems": [*(["smooth", "varying-noise"] if quick else SIMULATIONS), *tables],
        "sizes": [_ROWS],
        "methods": [*ours, *others],
        "replicates": _SETS,
    }
    plain = from_plan(plan, quick)
    credit = (
        (folder / _CREDIT).read_text("utf-8-sig") if folder and (folder / _CREDIT).is_file() else ""
    )
    return replace(
        plain, conclude=lambda found: conclude(found, plain.conclude(found), missing, credit)
    )


def _tables(folder: Path, quick: bool) -> Iterator[dict[str, Any]]:
    if not (files := sorted(folder.glob("*.csv"))):
        raise InputError(
            f"{folder} has no CSV files. Each is a table whose last column is the target."
        )
    for file in files:
        table = read_table(file, [], Reading())
        size = min(len(table) * 4 // 5, _ROWS if quick else _TABLE_ROWS)
        name = file.stem + " (table)" * (file.stem in SIMULATIONS)
        yield {
            "source": str(file),
            "name": name,
            "target": table.names[-1],
            "sizes": [size],
            "replicates": _SPLITS,
        }


def _against(scores: pd.DataFrame, score: str, peer: str) -> tuple[pd.Series, Verdict]:
    """By data set, how far our entry is behind the peer; and whether that is within the slack."""
    ours, theirs = scores[_ENTRY], scores[peer]
    if score == "log_density":
        return theirs - ours, median_between(theirs - ours, high=_SLACK)
    return (ours - theirs) / theirs.mean(), mean_between(ours - (1 + _SLACK) * theirs, high=0)


def _matches(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem, score and peer that has that score. `level` is the verdict on the
    claim that our entry is not behind the peer."""
    rows = []
    for problem, setting in fits.groupby("problem", sort=False):
        for score in _SCORES:
            scores = by_data_set(setting, score)
            for peer in scores.drop(columns=_OURS, errors="ignore").dropna(axis=1, how="all"):
                gaps, level = _against(scores, score, str(peer))
                behind, error = typical(gaps, score)
                ahead = (median_between if score == "log_density" else mean_between)(
                    gaps, high=-_SLACK
                )
                rows.append((problem, score, peer, behind, error, level, ahead is True))
    return pd.DataFrame(
        rows, columns=["problem", "score", "peer", "behind", "error", "level", "ahead"]
    )


def _gap(row: pd.Series) -> str:
    if row.score == "log_density":
        return f"{with_error(row.behind, row.error)} nats"
    return f"{with_error(100 * row.behind, 100 * row.error)}%"


def conclude(tables: Tables, plain: Conclusion, missing: list[str], credit: str) -> Conclusion:
    fits, summary = tables["fits"], plain.summary
    matches = _matches(fits)
    claims = [
        Claim(
            f"{problem}: in {_SCORES[str(score)]}, {_ENTRY} is at most "
            f"{f'{_SLACK} nats' if score == 'log_density' else f'{_SLACK:.0%}'} behind every peer",
            "level or ahead",
            f"{_gap(best := rows.loc[rows.behind.idxmax()])} behind {best.peer}",
            every(rows.level),
        )
        for (problem, score), rows in matches.groupby(["problem", "score"], sort=False)
    ]
    own = [each for each in plain.claims if f"intervals of {_ENTRY} " in each.claim]
    answer = [*_answer(matches, summary), plain.answer[0], plain.answer[-1]]
    if missing:
        answer.append(
            f"This run lacks {listed(missing)}. To add what is missing: pip install {' '.join(missing)}"
        )
    sections: dict[str, list[Block]] = {
        "Where we lose": _losses(matches),
        "Each method over all problems": [_overall(summary)],
        "The peers": _peers(fits, credit),
    }
    return Conclusion(answer, claims + own, {**sections, **plain.sections}, summary)


def _answer(matches: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    lost, problems = matches[matches.level.eq(False)], counted(matches.problem.nunique(), "problem")
    if len(lost):
        where = listed(
            f"{name} (to {listed(rows.peer.unique())})"
            for name, rows in lost.groupby("problem", sort=False)
        )
        lead = f"On some. Of {problems}, {_ENTRY} loses clearly, in at least one score, on {where}."
    else:
        lead = f"None is shown to, on {problems}."
    yield (
        f"{lead} In {len(matches)} comparisons with a peer it is clearly "
        f"ahead in {matches.ahead.sum()}, level in "
        f"{matches.level.eq(True).sum() - matches.ahead.sum()} and behind in {len(lost)}. For "
        f"{matches.level.isna().sum()} there are {WORDS[None]}."
    )
    times = _times(summary).drop(_OURS, errors="ignore")
    yield (
        f"As a multiple of the time that {_ENTRY} takes, a fit typically takes "
        f"{listed(f'{number(each, 2)} for {name}' for name, each in times.items())}."
    )


def _times(summary: pd.DataFrame) -> pd.Series:
    """By method, over that of our entry: the median over problems."""
    whole = summary.assign(seconds=summary.seconds + summary.set_up_seconds.fillna(0))
    seconds = whole.pivot(index="problem", columns="method", values="seconds")
    return seconds.div(seconds[_ENTRY], axis=0).median()[summary.method.unique()]


def _losses(matches: pd.DataFrame) -> list[Block]:
    lost = matches[matches.level.eq(False) | (matches.behind > np.maximum(_SLACK, matches.error))]
    if lost.empty:
        return [Text(f"No peer is ahead of {_ENTRY} by more than the slack that the claims allow.")]
    return [
        Table(
            ["problem", "score", "peer", f"{_ENTRY} is behind by", "clearly"],
            [
                [
                    row.problem,
                    _SCORES[row.score],
                    row.peer,
                    _gap(row),
                    "yes" if row.level is False else WORDS[None],
                ]
                for _, row in lost.iterrows()
            ],
            f"Each loss of over {_SLACK} nats a row, or {_SLACK:.0%} of "
            "the peer's score, that is also over its "
            "standard error. Scores are paired by data set. Among so many comparisons, chance makes a few.",
            prose=True,
        )
    ]


def _overall(summary: pd.DataFrame) -> Table:
    times, rows = _times(summary), []
    crps = summary.pivot(index="problem", columns="method", values="crps")
    density = summary.pivot(index="problem", columns="method", values="log_density")
    for name, own in summary.groupby("method", sort=False):
        rows.append(
            [
                str(name),
                str(len(own)),
                f"{own.coverage.median():.1%}",
                f"{own.coverage.min():.1%}",
                number((density[name] - density[_ENTRY]).dropna().median(), 2),
                number((crps[name] / crps[_ENTRY]).dropna().median()),
                number(times[name], 2),
            ]
        )
    return Table(
        ["method", "problems", "coverage", "lowest coverage", "log density ↑", "CRPS ↓", "time"],
        rows,
        "Medians over the problems, for 95% intervals. Log density is "
        f"less that of {_ENTRY}, and CRPS and time "
        "are multiples of its. Our methods' times include choosing and "
        "checking the model, but not compiling. "
        "A peer's includes predicting, and for Bambi compiling.",
    )


def _peers(fits: pd.DataFrame, credit: str) -> list[Block]:
    ran = [(getattr(peers, key).name, text) for key, text in _PEERS.items()]
    return [
        Table(
            ["peer", "set up as"],
            [[name, text] for name, text in ran if name in set(fits.method)],
            "No peer was tuned to these problems, so an expert in one could do better. Our own methods have "
            "their defaults, which were developed on these simulations: "
            "a table of your own is the fairer test.",
            prose=True,
        ),
        *([Text(f"The tables: {credit.strip()}")] if credit else []),
    ]
