"""How often each method's coverage holds, over the settings of a comparison study."""

import pandas as pd

from ..data.text import counted, listed, percent
from ..report.blocks import Table
from .summary import JUDGED, SETTING, least_coverage
from .verdicts import WORDS

_NOT_RUN = "not run"
_NOUNS = {"coverage": "new targets", "function_coverage": "the true curve"}


def verdicts(summary: pd.DataFrame, score: str) -> pd.DataFrame:
    """By setting and method. A method counts as not run unless it applied to every data set."""
    known = summary[summary[JUDGED[score][1]] != ""]
    words = known[JUDGED[score][1]].where(known.fits == known.replicates, _NOT_RUN)
    table = known.assign(words=words).pivot(index=SETTING, columns="method", values="words")
    table = table[known.method.unique()].fillna(_NOT_RUN)
    return table.loc[:, (table != _NOT_RUN).any()]


def in_words(summary: pd.DataFrame, score: str, level: float) -> str:
    """Methods are compared only on the settings in which all of them ran. Nothing if none has this score."""
    table = verdicts(summary, score)
    if table.empty:
        return ""
    shared = table[(table != _NOT_RUN).all(axis=1)]
    intervals = f"{percent(level)} intervals"
    aim = f"cover at least {percent(least_coverage(level, score))} of {_NOUNS[score]}"
    if shared.empty:
        return f"No setting had every method, so only the tables say whose {intervals} {aim}."
    holds, fails = ((shared == WORDS[each]).sum() for each in (True, False))
    if not (holds + fails).any():
        return f"There are {WORDS[None]} whether any method's {intervals} {aim}."
    settings = counted(len(shared), "setting")
    if len(shared) < len(table):
        settings = f"the {settings} in which every method ran, out of {len(table)}"
    sentences = [
        f"Of {settings}, the {intervals} are shown to {aim} for {_counts(holds) or 'no method'}."
    ]
    if fails.any():
        sentences.append(f"They fall short for {_counts(fails)}.")
    if (shared == WORDS[None]).any(axis=None):
        sentences.append(f"For the rest there are {WORDS[None]}.")
    return " ".join(sentences)


def _counts(counts: pd.Series) -> str:
    most_first = counts[counts > 0].sort_values(ascending=False, kind="stable")
    return (
        listed(f"{name} in {count}" for name, count in most_first.items()) if counts.any() else ""
    )


def tally(summary: pd.DataFrame) -> Table:
    kinds = [*WORDS.values(), _NOT_RUN]
    rows = [
        [str(method), noun, *(str((own == kind).sum()) for kind in kinds)]
        for score, noun in _NOUNS.items()
        for method, own in verdicts(summary, score).items()
    ]
    return Table(
        ["method", "of", "covers", "falls short", WORDS[None], _NOT_RUN],
        rows,
        "Numbers of settings. Compare two methods' counts only if they ran in the same ones.",
        headings=2,
    )
