"""A finished study as files: the report, the tables and the claims."""

import json
from dataclasses import asdict

import pandas as pd
import xarray as xr

from .. import __version__
from ..data.text import csv_text
from ..report.blocks import Table
from ..report.drawing import colours
from ..report.exhibits import Page
from ..report.page import page
from ..result import MARKS as COMPARISON_MARKS
from .contract import ADVICE, Claim, Conclusion, Study, Tables

FORMAT = 1
MARKS = {
    "report.html": COMPARISON_MARKS["report.html"],
    "study.nc": b"bayes-compare",
    "results.csv": b"table,",
    "summary.csv": b"problem,size,",
    "claims.csv": b"claim,source_value,",
}


def claim_table(conclusion: Conclusion) -> pd.DataFrame:
    table = pd.DataFrame(map(asdict, conclusion.claims), columns=list(Claim.__annotations__))
    return table.astype({"holds": bool}).replace("−", "-", regex=True)


def tally(claims: pd.DataFrame) -> str:
    return f"{claims.holds.sum()} of {len(claims)} claims hold."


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


def report(study: Study, tables: Tables, conclusion: Conclusion, quick: bool) -> Page:
    claims, held = conclusion.claims, tally(claim_table(conclusion))
    table = Table(
        ["claim", "source", "measured", "holds"],
        [
            [each.claim, each.source_value, each.measured, "yes" if each.holds else "no"]
            for each in claims
        ],
        f"{held} Each verdict is computed from the results.",
        frozenset((row, 3) for row, each in enumerate(claims) if not each.holds),
        prose=True,
    )
    # A study that ends in advice keeps that last.
    sections = [(title, blocks) for title, blocks in conclusion.sections.items() if blocks]
    last = bool(sections) and sections[-1][0] == ADVICE
    sections.insert(len(sections) - last, ("Claims", [table] if claims else []))
    methods = dict.fromkeys(name for each in tables.values() for name in each.get("method", ()))
    return page(
        "study.html",
        [(f"section-{n + 1}", *each) for n, each in enumerate(sections)],
        study=study,
        quick=quick,
        answer=[*conclusion.answer, held],
        colours=colours(methods),
    )
