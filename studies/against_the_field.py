"""This package's methods beside other libraries', on the simulations and on any real tables."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from shutil import which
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
    "mapie": "CV+ with five folds around that Gaussian process, or past 500 rows around gradient boosting",
    "ngboost": "Gaussian, stopped early by a fifth of the rows",
    "bambi": "additive B-splines with default priors, sampled with its default chains, draws and depth",
    "mgcv": "a smooth of each input, by REML, with the uncertainty of the smoothing parameters",
    "ensemble": "five networks of 50 rectified units that each give a mean and a variance",
}
_SLOW = ("bambi", "mgcv")
# On these, one fit by hmc takes minutes.
_MANY_INPUTS = ("irrelevant-inputs", "friedman")
_SCORES = {"log_density": "log density", "crps": "CRPS", "interval_score": "interval score"}
# A smaller loss does not count: in nats a row, or as a share of the peer's score.
_SLACK = 0.05
_ROWS, _TABLE_ROWS, _SETS, _SPLITS = 50, 1000, 5, 5
_CREDIT = "credit.txt"


def study(quick: bool, folder: Path | None = None) -> Study:
    """A peer whose library is not installed is left out. So, in a quick run, are the slowest to start."""
    versions = {name: _version(name) for name in _PEERS}
    present = [name for name in _PEERS if versions[name] and not (quick and name in _SLOW)]
    others = [f"{peers.__file__}:{name}" for name in present]
    ours = [each for each in _OURS if not (quick and each == "hmc")]
    # On hundreds of rows with several inputs, one fit by either sampler can take many minutes.
    quicker = [each for each in (*ours, *others) if not each.endswith(("hmc", ":bambi"))]
    unsampled = [each for each in (*ours, *others) if each != "hmc"]
    simulated = [
        {"source": name} | ({"methods": unsampled} if name in _MANY_INPUTS else {})
        for name in (["smooth", "varying-noise"] if quick else SIMULATIONS)
    ]
    tables = [each | {"methods": quicker} for each in _tables(folder, quick)] if folder else []
    plan = {
        "title": "Against the field",
        "question": "Do other libraries give better error bars than this package, and where?",
        "problems": [*simulated, *tables],
        "sizes": [_ROWS],
        "methods": [*ours, *others],
        "replicates": _SETS,
    }
    plain = from_plan(plan, quick)
    credit = (
        (folder / _CREDIT).read_text("utf-8-sig") if folder and (folder / _CREDIT).is_file() else ""
    )
    return replace(
        plain, conclude=lambda found: conclude(found, plain.conclude(found), versions, credit)
    )


def _version(peer: str) -> str:
    """Nothing if it is not installed."""
    if peer == "ensemble":
        return "written for this study"
    if peer != "mgcv":
        return version("scikit-learn" if peer == "sklearn" else peer) if find_spec(peer) else ""
    if not which("Rscript"):
        return ""
    command = ["Rscript", "-e", 'cat(format(packageVersion("mgcv")))']
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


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
    claim that our entry is not behind the peer. A peer's chains that did not converge say nothing of its
    model, so those fits are left out. Ours count whatever they say of themselves."""
    rows, failed_peer = [], ~fits.method.isin(_OURS) & (fits.status == "untrusted")
    fits = fits[~failed_peer]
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


def _reason(fits: pd.DataFrame, loss: pd.Series) -> str:
    """Whether a loss comes of the intervals' width or of their misses."""
    rows = fits[fits.problem == loss.problem]
    ours, theirs = (rows[rows.method == name] for name in (_ENTRY, loss.peer))
    return (
        f"Its intervals are {ours.width.mean() / theirs.width.mean():.2f} times as wide as that peer's, "
        f"and cover {ours.coverage.mean():.1%} of new targets against {theirs.coverage.mean():.1%}."
    )


def conclude(
    tables: Tables, plain: Conclusion, versions: dict[str, str], credit: str
) -> Conclusion:
    fits, summary = tables["fits"], plain.summary
    matches = _matches(fits)
    claims = [
        Claim(
            f"{problem}: in {_SCORES[str(score)]}, {_ENTRY} is at most "
            f"{f'{_SLACK} nats' if score == 'log_density' else f'{_SLACK:.0%}'} behind every peer",
            "level or ahead",
            f"{_gap(best := rows.loc[rows.behind.idxmax()])} behind {best.peer}",
            level := every(rows.level),
            _reason(fits, best) if level is False else "",
        )
        for (problem, score), rows in matches.groupby(["problem", "score"], sort=False)
    ]
    own = [each for each in plain.claims if f"intervals of {_ENTRY} " in each.claim]
    answer = [*_answer(matches, summary), plain.answer[0], plain.answer[-1]]
    if missing := [name for name, each in versions.items() if not each]:
        answer.append(
            f"This run lacks {listed(missing)}. The extra `peers` has the libraries for Python, and "
            "mgcv comes with R."
        )
    sections: dict[str, list[Block]] = {
        "Wins and losses by peer": [_by_peer(matches)],
        "Where we lose": _losses(matches),
        "Each method over all problems": [_overall(summary)],
        "The peers": _peers(fits, versions, credit),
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
    records = (
        f"{own.wins} and {own.losses} of {own.sum()} against {peer}"
        for peer, own in _tally(matches).iterrows()
    )
    yield f"{lead} Its clear wins and losses, over the problems and the scores, are {listed(records)}."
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


def _tally(matches: pd.DataFrame) -> pd.DataFrame:
    """By peer, how many of our entry's comparisons with it have each outcome."""
    counts = {}
    for peer, own in matches.groupby("peer", sort=False):
        ahead, not_behind = own.ahead.sum(), own.level.eq(True).sum()
        counts[peer] = ahead, not_behind - ahead, own.level.eq(False).sum(), own.level.isna().sum()
    return pd.DataFrame.from_dict(counts, "index", columns=["wins", "ties", "losses", "undecided"])


def _by_peer(matches: pd.DataFrame) -> Table:
    rows = [[str(peer), *map(str, own)] for peer, own in _tally(matches).iterrows()]
    return Table(
        ["peer", f"{_ENTRY} wins", "level", f"{_ENTRY} loses", WORDS[None]],
        rows,
        "One comparison for each problem and each score that the peer has. A problem's scores go "
        "together, so "
        "these are not independent. A peer's fits whose chains did not converge are left out.",
    )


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


def _peers(fits: pd.DataFrame, versions: dict[str, str], credit: str) -> list[Block]:
    ran = [(getattr(peers, key).name, versions[key], text) for key, text in _PEERS.items()]
    return [
        Table(
            ["peer", "version", "set up as"],
            [list(each) for each in ran if each[0] in set(fits.method)],
            "No peer was tuned to these problems, so an expert in one could do better. Our own methods have "
            "their defaults, which were developed on these simulations: "
            "a table of your own is the fairer test.",
            prose=True,
        ),
        *([Text(f"The tables: {credit.strip()}")] if credit else []),
    ]
