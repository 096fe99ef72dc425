"""The study file of this name, with the claims of the thesis's section 1.6.2."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_compare.data.text import number
from bayes_compare.report.blocks import Figure, Image
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import ADVICE, Claim, Conclusion, Study, Tables
from bayes_compare.study.runner import from_plan
from bayes_compare.study.verdicts import every, mean_between

from .claims import annotated, on_average

_SOURCE = "Thesis, section 1.6.2: the evidence framework comes nearer the true posterior than MAP"
# Above zero, so that a tie is not taken for a lead.
_LEAST = 1e-9


def study(quick: bool) -> Study:
    plain = from_plan(Path(__file__).with_name("optimise-or-integrate.toml"), quick)
    return replace(plain, conclude=lambda tables: conclude(tables, plain.conclude(tables)))


def _short_names(table: pd.DataFrame) -> pd.DataFrame:
    """Both methods run in the thesis's form, with the noise plugged in."""
    return table.assign(method=table.method.str.split(":").str[0])


def conclude(tables: Tables, plain: Conclusion) -> Conclusion:
    fits, claims, answer, nearer = _short_names(tables["fits"]), [], [], []
    for problem, rows in fits.groupby("problem", sort=False):
        few = rows.query("model == 'rbf:4' and size == 200 and method != 'exact'")
        many = rows.query("model == 'rbf:50' and size == 30")
        worst = few.groupby("method").distance.mean().max()
        distance, covered = (
            many.pivot(index="replicate", columns="method", values=name).dropna()
            for name in ("distance", "function_coverage")
        )
        collapsed = many.assign(doubted=1.0 * (many.status == "untrusted")).pivot_table(
            "doubted", "replicate", "method"
        )
        doubted = collapsed.mean()
        narrow = rows.query("method == 'map' and function_sd_ratio < 0.5")
        flagged, hard = (narrow.status == "untrusted").sum(), f"{problem}, 51 weights on 30 rows"
        claims += [
            Claim(
                f"{problem}, 5 weights on 200 rows: both are within 0.01 of exact",
                "both do well",
                number(worst, 2),
                every(mean_between(each, high=0.01) for _, each in few.groupby("method").distance),
            ),
            _exceeds(
                f"{hard}: evidence covers the true curve more often than map",
                covered["evidence"] - covered["map"],
            ),
            Claim(
                f"{hard}: map collapses more often than evidence",
                "a sharp peak",
                f"{doubted['map']:.0%}",
                mean_between(collapsed["map"] - collapsed["evidence"], _LEAST),
            ),
        ]
        if len(narrow):
            claims.append(
                Claim(
                    f"{problem}: when map's function sd is under half of exact's, it says so every time",
                    "wrong and yet confident",
                    f"{flagged} of {len(narrow)}",
                    flagged == len(narrow),
                    "Its check cannot see exact. It asks only whether map keeps a third of "
                    "the effective weights that the evidence supports.",
                )
            )
        against = "The true posterior is improper there, so there is no distance to it."
        if len(distance) > 1:
            claims.append(
                _exceeds(
                    f"{hard}: map is further from exact than evidence is",
                    distance["map"] - distance["evidence"],
                )
            )
            nearer.append(claims[-1].holds)
            both = " and ".join(number(distance[name].mean(), 2) for name in ("evidence", "map"))
            against = f"Their distances to the true posterior are {both}."
        answer.append(
            f"With the {problem} and 51 weights on 30 rows, evidence covers "
            f"{covered['evidence'].mean():.0%} of the true curve and map "
            f"{covered['map'].mean():.0%}; map collapses in {doubted['map']:.0%} of data sets. "
            f"{against} With 5 weights on 200 rows "
            f"both are within {number(worst, 2)} of it."
        )
    summary = _short_names(plain.summary).query("method != 'exact'")
    summary = summary.assign(weights=summary.model.str.removeprefix("rbf:").astype(int) + 1)
    figures = [
        Figure(
            _panels(summary, "distance", "distance to exact", "xy"),
            "The largest gap between the two predictive distributions, where exact is itself "
            "proper. Lower is better.",
        ),
        Figure(
            _panels(summary, "untrusted", "share that collapsed", "x"),
            "How often a method marked its own fit as not to be trusted.",
        ),
    ]
    kept = {
        name: [each for each in blocks if not isinstance(each, Figure)]
        for name, blocks in plain.sections.items()
        if name != ADVICE
    }
    lead = {True: "Optimising comes nearer. ", False: "Integrating comes nearer. ", None: ""}
    answer[0] = lead[every(nearer)] + answer[0]
    claims = annotated(claims, {"says so": "", "": _SOURCE})
    return Conclusion(answer, claims, {"As the weights grow": figures, **kept}, plain.summary)


def _exceeds(claim: str, gaps: pd.Series) -> Claim:
    return on_average(claim, "map errs more", gaps, _LEAST)


def _panels(summary: pd.DataFrame, score: str, label: str, log: str) -> list[Image]:
    limits = (summary[score].min() / 2, 1) if "y" in log else (-0.05, 1.05)
    return [
        finished(
            lines(
                rows,
                "weights",
                score,
                "method",
                title=f"{problem}, {size} rows",
                log=log,
                marker="o",
            ),
            ylabel=label,
            ylim=limits,
        )
        for (size, problem), rows in summary.groupby(["size", "problem"])
    ]
