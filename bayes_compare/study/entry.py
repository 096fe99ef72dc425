"""What the index of studies says of one study. It is kept beside that study's report, so that the index can
be written again after only some of the studies have been."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..report.blocks import Table
from .contract import ADVICE, Conclusion, Study

FILE = "entry.json"


@dataclass(frozen=True, eq=False)
class Entry:
    """`claims` has the columns of claims.csv."""

    title: str
    question: str
    answer: str
    advice: list[Table]
    claims: pd.DataFrame


def entry_text(study: Study, conclusion: Conclusion) -> str:
    advice = [
        {
            "header": each.header,
            "rows": each.rows,
            "caption": each.caption,
            "flagged": sorted(each.flagged),
        }
        for each in conclusion.sections.get(ADVICE, ())
        if isinstance(each, Table)
    ]
    about = {"title": study.title, "question": study.question, "answer": conclusion.answer[0]}
    return json.dumps(about | {"advice": advice}, ensure_ascii=False) + "\n"


def read_entry(folder: Path) -> Entry:
    saved = json.loads((folder / FILE).read_bytes())
    advice = [
        Table(**each | {"flagged": frozenset(map(tuple, each["flagged"]))}, prose=True)
        for each in saved.pop("advice")
    ]
    claims = pd.read_csv(folder / "claims.csv", keep_default_na=False)
    return Entry(**saved, advice=advice, claims=claims)
