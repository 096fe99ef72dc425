"""The study file of this name, answering the open question of the thesis's section 5.3.

Two things part Laplace's error bars from the true ones: the Gaussian, and treating α and β as known. A
line has only the second, and a network with both fixed has only the first.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_compare.comparison.verdict import AGREE
from bayes_compare.data.text import listed, with_error
from bayes_compare.report.blocks import Block, Figure, Table, Text
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import ADVICE, Claim, Conclusion, Study, Tables
from bayes_compare.study.runner import from_plan
from bayes_compare.study.summary import median
from bayes_compare.study.verdicts import WORDS, every, median_between

_ESTIMATED, _FIXED, _LINE = "α and β estimated", "α and β fixed", "linear"
_SINGLE = "evidence:restarts=1:plug_in=true"
_PLACES = {"function_sd_ratio": "inside the data", "beyond_sd_ratio": "beyond the data"}
_INSIDE = "function_sd_ratio"


def study(quick: bool) -> Study:
    plain = from_plan(Path(__file__).with_name("laplace-versus-hmc.toml"), quick)
    return replace(plain, conclude=lambda tables: conclude(tables, plain.conclude(tables)))


def conclude(tables: Tables, plain: Conclusion) -> Conclusion:
    fits = tables["fits"]
    sampled = fits.method.str.startswith("hmc")
    networks = fits[sampled & (fits.model != _LINE)]
    converged = (networks.status == "ok").groupby(networks.model, sort=False).agg(["sum", "size"])
    counts = listed(
        f"{row['sum']} of {row['size']} for {model}" for model, row in converged.iterrows()
    )
    ratios = fits[~sampled & fits[_INSIDE].notna()]
    claims = [
        Claim(
            "hmc converges on every one of these data sets",
            "an open question",
            f"{converged['sum'].sum()} of {len(networks)}",
            (networks.status == "ok").all(),
            "The section on untrusted fits gives the diagnostics. The ratios leave those data sets out.",
        ),
        *_claims(ratios),
    ]
    kept = {name: blocks for name, blocks in plain.sections.items() if name != ADVICE}
    return Conclusion(
        [*_answer(ratios), f"Only data sets on which hmc converged count: {counts}."],
        claims,
        {"Against the true posterior": list(_blocks(plain.summary)), **kept},
        plain.summary,
    )


def _ratio(rows: pd.DataFrame, score: str = _INSIDE) -> str:
    return with_error(*median(rows[score]))


def _pooled(rows: pd.DataFrame, score: str = _INSIDE) -> str:
    """The widths share their data sets, so each data set counts once."""
    return with_error(*median(rows.groupby("replicate")[score].median()))


def _agrees(rows: pd.DataFrame, score: str) -> bool | None:
    return every(median_between(each, 1 / AGREE, AGREE) for _, each in rows.groupby("model")[score])


def _answer(ratios: pd.DataFrame) -> Iterator[str]:
    single = ratios[ratios.method == _SINGLE]
    networks = single[(single.model != _LINE) & (single.problem == _ESTIMATED)]
    if networks.empty:
        yield f"There are {WORDS[None]}."
        return
    verdicts = {
        size: every(_agrees(rows, score) for score in _PLACES)
        for size, rows in networks.groupby("size")
    }
    lead = {True: "Yes.", False: "Not always.", None: f"There are {WORDS[None]} at every width."}
    inside, beyond = (
        listed(f"{_pooled(rows, score)} on {size} rows" for size, rows in networks.groupby("size"))
        for score in _PLACES
    )
    yield (
        f"{lead[every(verdicts.values())]} The function sd of one "
        "Gaussian with α and β plugged in, as in the "
        f"thesis, is this multiple of the true one: inside the data {inside}; and beyond the data {beyond}."
    )
    medians = networks.groupby(["size", "model"])["beyond_sd_ratio"].median()
    size, model = medians.idxmin()
    yield (
        "Those are medians over the widths, which differ. Beyond the data the lowest is "
        f"{medians.min():.2f}, for {model} on {size} rows."
    )
    fewest = single[single["size"] == single["size"].min()]
    line, fixed = fewest.model == _LINE, fewest.problem == _FIXED
    yield (
        f"Two things can cause a gap. On {fewest['size'].min()} rows and "
        "inside the data, plugging in α and β alone "
        f"gives {_pooled(fewest[line & ~fixed])}, as a line shows, and the Gaussian alone gives "
        f"{_pooled(fewest[~line & fixed])}, as networks with both fixed show. A line with both fixed has "
        f"neither, and gives {_pooled(fewest[line & fixed])}."
    )
    default = ratios.query("method == 'evidence' and model != @_LINE and problem == @_ESTIMATED")
    sizes = listed(f"{_pooled(rows)} on {size} rows" for size, rows in default.groupby("size"))
    yield (
        "By default, evidence mixes five Gaussians and allows for its uncertainty "
        f"about β. Inside the data it gives {sizes}."
    )


def _claims(ratios: pd.DataFrame) -> Iterator[Claim]:
    control = ratios.query("model == @_LINE and problem == @_FIXED and method == @_SINGLE")
    if len(control):
        yield Claim(
            "The control: for a line with α and β fixed, the function sd is within 1% of the true one",
            "exact",
            _pooled(control),
            ((control[_INSIDE] - 1).abs() < 0.01).all(),
        )
    for score, place in _PLACES.items():
        for (problem, size, method), rows in ratios[ratios.model != _LINE].groupby(
            ["problem", "size", "method"]
        ):
            medians = rows.groupby("model")[score].median()
            worst = (medians + 1 / medians).idxmax()
            yield Claim(
                f"{problem}, {size} rows, {method}: the median function sd {place} is within a factor of "
                f"{AGREE} of the true one at every width",
                "an open question",
                f"{_ratio(rows[rows.model == worst], score)} at worst, for {worst}",
                verdict := _agrees(rows, score),
                _reason(ratios, (problem, size, method), str(worst), score) * (verdict is False),
            )


def _reason(ratios: pd.DataFrame, key: tuple[str, int, str], worst: str, score: str) -> str:
    """What each cause gives alone, at the width `worst`."""
    problem, size, method = key
    if problem == _FIXED:
        return "With α and β fixed, only the Gaussian and its tangent are left to blame."

    def arm(problem: str, model: str, method: str) -> pd.DataFrame:
        wanted = {"problem": problem, "size": size, "model": model, "method": method}
        return ratios[(ratios[list(wanted)] == pd.Series(wanted)).all(axis=1)]

    line, fixed = arm(_ESTIMATED, _LINE, method), arm(_FIXED, worst, method)
    if line.empty:
        return ""
    if fixed.empty:
        return (
            f"On a line {method} gives {line[score].median():.2f}. On {worst} evidence, which also mixes "
            f"five Gaussians, gives {_ratio(arm(_ESTIMATED, worst, 'evidence'), score)}. What is left "
            f"of the gap comes from how {method} treats a network's α and β."
        )
    return (
        f"Estimating α and β alone gives {line[score].median():.2f}, as a line shows. The Gaussian alone "
        f"gives {_ratio(fixed, score)}, as {worst} with both fixed shows. If the two acted apart, they "
        f"would give {line[score].median() * fixed[score].median():.2f} together."
    )


def _blocks(summary: pd.DataFrame) -> Iterator[Block]:
    summary = summary[~summary.method.str.startswith("hmc") & (summary.with_reference > 0)]
    models = list(summary.model.unique())
    summary = summary.assign(place=summary.model.map(models.index))
    for score, place in _PLACES.items():
        panels, top = [], 1.1 * max(1, (summary[score] + summary[f"{score}_se"].fillna(0)).max())
        for (size, problem), rows in summary.groupby(["size", "problem"]):
            axes = lines(
                rows, "place", score, "method", title=f"{size} rows, {problem}", marker="o"
            )
            axes.set_xticks(range(len(models)), models)
            panels.append(
                finished(
                    axes,
                    {"": 1},
                    ylabel="function sd over the true one",
                    xlabel="model",
                    ylim=(0, top),
                )
            )
        yield Figure(
            panels,
            f"{place.capitalize()}: medians over data sets, ± one standard error. Below the dotted line, the "
            "approximation claims more than the posterior knows.",
        )
    yield Table(
        ["setting", "method", "data sets", *_PLACES.values()],
        [
            [
                f"{row.problem}, {row['size']} rows, {row.model}",
                row.method.partition(":")[0] + ", one Gaussian" * (row.method == _SINGLE),
                str(row.with_reference),
                *(with_error(row[score], row[f"{score}_se"]) for score in _PLACES),
            ]
            for _, row in summary.iterrows()
        ],
        "The function sd over the true one, which is that of hmc for a network and of exact for a line.",
    )
    yield Text(
        f"On a network, evidence and map use a committee of five modes. {_SINGLE} is a single Gaussian."
    )
