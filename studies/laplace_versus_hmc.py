"""The study file of this name, answering the open question of the thesis's section 5.3."""

from dataclasses import replace
from pathlib import Path

from bayes_compare.comparison.verdict import AGREE
from bayes_compare.data.text import number
from bayes_compare.report.blocks import Block, Figure, Text
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import ADVICE, Claim, Conclusion, Study, Tables
from bayes_compare.study.runner import from_plan


def study(quick: bool) -> Study:
    plain = from_plan(Path(__file__).with_name("laplace-versus-hmc.toml"), quick)
    return replace(plain, conclude=lambda tables: conclude(tables, plain.conclude(tables)))


def conclude(tables: Tables, plain: Conclusion) -> Conclusion:
    fits = tables["fits"]
    sampled = fits[fits.method.str.startswith("hmc")]
    summary = plain.summary[
        ~plain.summary.method.str.startswith("hmc") & (plain.summary.with_reference > 0)
    ]
    summary = summary.assign(units=summary.model.str.removeprefix("mlp:").astype(int))
    converged = (sampled.status == "ok").groupby(sampled.model, sort=False).agg(["sum", "size"])
    answer = [
        "hmc converged on "
        + ", ".join(
            f"{row['sum']} of {row['size']} data sets for {model}"
            for model, row in converged.iterrows()
        )
        + ". Only those serve as the reference."
    ]
    claims = [
        Claim(
            "hmc converges on every data set",
            "an open question",
            f"{converged['sum'].sum()} of {len(sampled)}",
            (sampled.status == "ok").all(),
        )
    ]
    figures: list[Block] = []
    for score, place in (
        (("function_sd_ratio", "inside the data"), ("beyond_sd_ratio", "beyond the data"))
        if len(summary)
        else ()
    ):
        spans = summary.groupby("method", sort=False)[score].agg(["min", "max"])
        answer.append(
            f"Against hmc, the function sd {place} is "
            + "; ".join(
                f"{number(row['min'], 2)} to {number(row['max'], 2)} times for {name}"
                for name, row in spans.iterrows()
            )
            + "."
        )
        for (size, method), rows in summary.groupby(["size", "method"]):
            low, high = rows[score].min(), rows[score].max()
            claims.append(
                Claim(
                    f"{size} rows, {method}: the function sd {place} is within {AGREE - 1:.0%} at "
                    f"every width",
                    "an open question",
                    f"× {number(low, 2)} to {number(high, 2)}",
                    1 / AGREE <= low <= high <= AGREE,
                )
            )
        limits = (0, 1.15 * max(1, spans["max"].max()))
        panels = [
            finished(
                lines(rows, "units", score, "method", title=f"{size} rows", log="x", marker="o"),
                {"": 1},
                ylabel="function sd over hmc's",
                xlabel="hidden units",
                ylim=limits,
            )
            for size, rows in summary.groupby("size")
        ]
        figures.append(
            Figure(
                panels,
                f"{place.capitalize()}: medians over data sets. Below the dotted line, the "
                f"approximation claims more than the posterior knows.",
            )
        )
    figures.append(
        Text(
            "evidence and map use a committee of five modes, and evidence:restarts=1 is a single Gaussian."
        )
    )
    kept = {name: blocks for name, blocks in plain.sections.items() if name != ADVICE}
    return Conclusion(
        answer, claims, {"Against the true posterior": figures, **kept}, plain.summary
    )
