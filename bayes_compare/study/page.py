"""A finished study as files: the report, the tables and the claims."""

import json

import pandas as pd
import xarray as xr

from .. import __version__
from ..data.text import csv_text, slug
from ..report.blocks import Table
from ..report.drawing import colours
from ..report.exhibits import Page
from ..report.page import page
from ..result import MARKS as COMPARISON_MARKS
from .contract import ADVICE, Claim, Conclusion, Study, Tables
from .verdicts import RULE, WORDS

FORMAT = 1
MARKS = {
    "report.html": COMPARISON_MARKS["report.html"],
    "study.nc": b"bayes-compare",
    "results.csv": b"table,",
    "summary.csv": b",coverage,coverage_se,",
    "claims.csv": b"claim,source_value,",
}


def claim_table(conclusion: Conclusion) -> pd.DataFrame:
    rows = (
        (
            each.claim,
            each.source_value,
            each.measured,
            bool(each.holds),
            WORDS[each.holds],
            _reason(each),
            each.source,
        )
        for each in conclusion.claims
    )
    table = pd.DataFrame(
        rows, columns=["claim", "source_value", "measured", "holds", "verdict", "reason", "source"]
    )
    return table.astype({"holds": bool}).replace("−", "-", regex=True)


def _reason(claim: Claim) -> str:
    return "" if claim.holds else claim.reason or "not explained" * (claim.holds is False)


def files(
    study: Study, tables: Tables, conclusion: Conclusion, quick: bool
) -> dict[str, str | bytes]:
    claims = claim_table(conclusion)
    summary = {"summary": conclusion.summary} if len(conclusion.summary) else {}
    about = {
        "title": study.title,
        "question": study.question,
        "quick": quick,
        "version": __version__,
    }
    tree = xr.DataTree.from_dict(
        {
            "/": xr.Dataset(
                attrs={
                    "product": "bayes-compare study",
                    "format": FORMAT,
                    "about": json.dumps(about),
                }
            )
        }
        | {name: _dataset(table) for name, table in {**tables, **summary, "claims": claims}.items()}
    )
    return {
        "study.nc": bytes(tree.to_netcdf(engine="h5netcdf")),
        "results.csv": csv_text(pd.concat(tables, names=["table"]).reset_index("table")),
        "claims.csv": csv_text(claims),
        **{f"{name}.csv": csv_text(table) for name, table in summary.items()},
    }


def _dataset(table: pd.DataFrame) -> xr.Dataset:
    text = table.select_dtypes(exclude=["number", "bool"])
    return xr.Dataset(
        {
            name: ("row", column.fillna("").to_numpy(object) if name in text else column.to_numpy())
            for name, column in table.items()
        }
    )


def report(
    study: Study, tables: Tables, conclusion: Conclusion, quick: bool, indexed: bool
) -> Page:
    """`indexed` says whether the folder above has an index to link to."""
    claims = conclusion.claims
    columns = 4 + any(map(_reason, claims))
    table = Table(
        ["claim", "expected", "measured", "verdict", "reason"][:columns],
        [
            [each.claim, each.source_value, each.measured, WORDS[each.holds], _reason(each)][
                :columns
            ]
            for each in claims
        ],
        f"Each verdict is computed from the results. {RULE}",
        frozenset((row, 3) for row, each in enumerate(claims) if each.holds is False),
        prose=True,
    )
    sections = [(title, blocks) for title, blocks in conclusion.sections.items() if blocks]
    sections.sort(key=lambda each: each[0] != ADVICE)
    sections.append(("Claims", [table] if claims else []))
    methods = dict.fromkeys(name for each in tables.values() for name in each.get("method", ()))
    return page(
        "study.html",
        [
            (f"{n}-{slug(title)}".strip("-"), title, blocks)
            for n, (title, blocks) in enumerate(sections, 1)
        ],
        study=study,
        quick=quick,
        indexed=indexed,
        answer=conclusion.answer,
        colours=colours(methods),
    )
