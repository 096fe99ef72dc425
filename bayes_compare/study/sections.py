"""The conclusion of any comparison study: which method to use where, and the record behind that."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..data.text import counted, fixed, listed, number, percent, with_error
from ..report.blocks import Block, Figure, Table, Text
from .charts import finished, lines
from .contract import ADVICE, Claim, Conclusion, Tables
from .plan import Plan
from .summary import SETTING, covers, least_coverage, summarise

# Medians of log density within this many nats, or within their errors, count as equal.
_TIE = 0.02


def conclude(tables: Tables, plan: Plan, descriptions: Mapping[str, str]) -> Conclusion:
    fits, level = tables["fits"], plan.level
    summary = summarise(fits)
    summary["covers"] = covers(summary, level)
    summary["covers_function"] = covers(summary, level, "function_coverage")
    # A method that applied to only some data sets was judged on a selection of them.
    whole = summary[summary.fits == summary.replicates]
    sections: dict[str, list[Block]] = {
        **{
            str(name): list(_problem(rows, descriptions[str(name)], level))
            for name, rows in summary.groupby("problem", sort=False)
        },
        "Failed and doubted fits": list(_failures(fits)),
        "Settings": [Text(_settings(plan))],
        ADVICE: [advice(whole, level)] if len(whole) else [],
    }
    return Conclusion(_answer(whole, fits, level), _claims(whole, level), sections, summary)


def share(row: pd.Series, score: str) -> str:
    """In per cent, with its error."""
    value, error = 100 * row[score], 100 * row[f"{score}_se"]
    if not np.isfinite(value):
        return "–"
    digits = int(error < 2)
    return f"{fixed(value, digits)} ± {fixed(error, digits)}" if error > 0.05 else fixed(value, 0)


def setting_names(summary: pd.DataFrame) -> pd.Series:
    """The rows, and the model or noise where one problem has several."""
    names = summary["size"].astype(str) + " rows"
    for column in ("model", "noise"):
        several = summary.groupby("problem")[column].transform("nunique") > 1
        names = names.where(
            ~several, names + ", " + summary[column] + " noise" * (column == "noise")
        )
    return names


def _answer(whole: pd.DataFrame, fits: pd.DataFrame, level: float) -> list[str]:
    answer, settings = [], len(whole.groupby(SETTING))
    everywhere = whole[whole.groupby("method").method.transform("size") == settings]
    for column, score, noun in (
        ("covers", "coverage", "new targets"),
        ("covers_function", "function_coverage", "the true curve"),
    ):
        known = everywhere[everywhere[score].notna() | (everywhere.failed > 0)]
        if len(known):
            counts = (
                known.groupby("method", sort=False)[column]
                .sum()
                .sort_values(ascending=False, kind="stable")
            )
            answer.append(
                f"Of {counted(len(known.groupby(SETTING)), 'setting')}, the {percent(level)} "
                f"intervals cover {noun} in "
                + listed(f"{count} for {name}" for name, count in counts.items())
                + "."
            )
    tried = fits[fits.status != "inapplicable"].status
    return [
        *answer,
        f"Of {len(tried):,} fits, {sum(tried == 'failed'):,} failed and "
        f"{sum(tried == 'untrusted'):,} marked themselves as not to be trusted.",
    ]


def _claims(whole: pd.DataFrame, level: float) -> list[Claim]:
    return [
        Claim(
            f"{problem}: the intervals of {method} cover new targets in every setting",
            percent(level),
            f"{share(rows.sort_values('coverage').iloc[0], 'coverage')}% at worst",
            bool(rows.covers.all()),
        )
        for (problem, method), rows in whole.groupby(["problem", "method"], sort=False)
    ]


def advice(whole: pd.DataFrame, level: float) -> Table:
    table: list[list[str]] = []
    flagged = set()
    for (problem, setting), rows in whole.groupby(["problem", setting_names(whole)], sort=False):
        good = rows[rows.covers]
        if good.log_density.notna().any():
            best = good.loc[good.log_density.idxmax()]
            good = good[
                best.log_density - good.log_density <= np.fmax(_TIE, 2 * best.log_density_se)
            ]
        cells = [
            _choice(good, rows, "coverage"),
            _choice(rows[rows.covers_function], rows, "function_coverage"),
        ]
        flagged |= {(len(table), 1 + n) for n, cell in enumerate(cells) if cell.startswith("none")}
        table.append([f"{problem}, {setting}", *cells])
    return Table(
        ["problem", "for new targets", "for the curve itself"],
        table,
        f"For new targets: the methods whose {percent(level)} intervals cover at least "
        f"{percent(least_coverage(level))}, and of those the ones that predict about as well as the "
        "best. For the curve: those that cover it at least "
        f"{percent(least_coverage(level, 'function_coverage'))} of the time. Both allow two standard "
        "errors. A method that could not fit every data set of a setting is left out.",
        frozenset(flagged),
        prose=True,
    )


def _choice(good: pd.DataFrame, rows: pd.DataFrame, score: str) -> str:
    if rows[score].isna().all():
        return "–"
    if len(good):
        return "any" if len(good) == len(rows) > 1 else ", ".join(good.method)
    best = rows.loc[rows[score].idxmax()]
    return f"none ({best.method} covers {best[score]:.0%})"


def _problem(rows: pd.DataFrame, description: str, level: float) -> Iterator[Block]:
    yield Text(f"{description.rstrip('.')}.")
    labels = {
        "coverage": "share of new targets covered",
        "function_coverage": "share of the true curve covered",
    }
    panels = [
        finished(
            lines(
                each,
                "size",
                score,
                "method",
                title=f"Model {model}, noise {noise}",
                log="x",
                marker="o",
            ),
            {"": level},
            xlabel="training rows",
            ylabel=label,
        )
        for (model, noise), each in rows.groupby(["model", "noise"], sort=False)
        for score, label in labels.items()
        if each[score].notna().any() and each["size"].nunique() > 1
    ]
    if panels:
        yield Figure(
            panels,
            f"Honest {percent(level)} intervals lie on the dotted line. Bars are one standard error.",
        )
    shares = {
        "coverage": "targets covered %",
        "function_coverage": "curve covered %",
        "noise_bias": "noise bias %",
        "noise_spread": "noise spread %",
        "untrusted": "doubted %",
        "failed": "failed %",
    }
    figures = {"log_density": "log density", "distance": "distance", "seconds": "seconds"}
    shares, figures = (
        {name: label for name, label in each.items() if rows[name].notna().any()}
        for each in (shares, figures)
    )
    table: list[list[str]] = []
    scores, flagged = [], set()
    for setting, (_, row) in zip(setting_names(rows), rows.iterrows(), strict=True):
        for score, verdict in (
            ("coverage", row.covers),
            ("function_coverage", row.covers_function),
        ):
            if np.isfinite(row[score]) and not verdict:
                flagged.add((len(table), 3 + list(shares).index(score)))
        values = [
            number(row[name], 2) if name == "seconds" else with_error(row[name], row[f"{name}_se"])
            for name in figures
        ]
        table.append([row.method, setting, str(row.fits), *(share(row, name) for name in shares)])
        scores.append([row.method, setting, *values])
    yield Table(
        ["method", "setting", "fits", *shares.values()],
        table,
        "Means over data sets ± their Monte Carlo error. Noise is the estimated sd against the true "
        "one. Coverage that falls short is marked.",
        frozenset(flagged),
    )
    yield Table(
        ["method", "setting", *figures.values()],
        scores,
        "The median log density, the mean distance to the reference where there was one, and the "
        "time for one fit.",
    )


def _failures(fits: pd.DataFrame) -> Iterator[Block]:
    faulty = fits[fits.status.isin(["failed", "untrusted"])]
    kinds = faulty.message.str.replace(r"[\d.,]+(e[-+]\d+)?", "", regex=True).str[:28]
    for (method, status, _), rows in faulty.groupby(["method", "status", kinds]):
        verb = "failed" if status == "failed" else "doubted"
        yield Text(
            f"{len(rows):,} {verb}. For example: {rows.message.iloc[0]}",
            str(method),
            warning=status == "failed",
        )


def _settings(plan: Plan) -> str:
    return (
        f"{counted(plan.replicates, 'data set')} for each setting. Methods: "
        f"{', '.join(plan.methods)}. Models: "
        f"{', '.join(plan.models)}. Noise: {', '.join(plan.noises)}. Prior: "
        f"{plan.prior or 'the default'}. Seed: {plan.seed}. "
        "A problem may have its own. Splits of one table share rows, so their errors say nothing "
        "about other tables."
    )
