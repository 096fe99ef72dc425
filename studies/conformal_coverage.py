"""The study file of this name, with an answer to its question."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_compare.data.text import listed
from bayes_compare.study.contract import Conclusion, Study
from bayes_compare.study.runner import from_plan
from bayes_compare.study.verdicts import WORDS

from .claims import annotated

_BEYOND = "extrapolation"
_REASONS = {
    f"^{_BEYOND}: the intervals of conformal": "The new rows lie beyond the training rows, so they are not "
    "exchangeable with them."
}


def study(quick: bool) -> Study:
    plain = from_plan(Path(__file__).with_name("conformal-coverage.toml"), quick)
    return replace(plain, conclude=lambda tables: conclude(plain.conclude(tables)))


def _span(rows: pd.DataFrame) -> str:
    return " to ".join(dict.fromkeys(f"{each:.0%}" for each in rows.coverage.agg(["min", "max"])))


def conclude(plain: Conclusion) -> Conclusion:
    summary = plain.summary
    conformal, beyond = summary.method.str.startswith("conformal"), summary.problem == _BEYOND
    alike, far = summary[conformal & ~beyond], summary[conformal & beyond]
    if (alike.verdict == WORDS[False]).any():
        lead = "Not always."
    elif alike.covers.all():
        lead = (
            "Yes."
            if far.covers.all()
            else "Yes for new rows like the training rows, but not beyond them."
        )
    else:
        lead = f"There are {WORDS[None]}."
    inner = summary[~conformal & ~beyond].groupby("method", sort=False)
    answer = (
        f"{lead} With too many weights or with outliers, conformal intervals cover {_span(alike)} of new "
        "targets, where the methods inside them cover "
        f"{listed(f'{_span(rows)} ({name})' for name, rows in inner)}. "
        f"Beyond the data, under a wrong model, they cover {_span(far)}."
    )
    return replace(
        plain, answer=[answer, plain.answer[-1]], claims=annotated(plain.claims, None, _REASONS)
    )
