"""The conclusion of a study of designs: its answer, its claims and its tables."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from ...data.text import counted, first_five, fixed, percent
from ...fits.plotting import INK
from ...report.blocks import Block, Figure, Image, Table, Text
from ...report.drawing import SIZE, colours, image, new_axes
from ..contract import Claim, Conclusion, Tables
from ..summary import least_coverage
from ..verdicts import VERDICTS, WORDS, every
from ..wording import share
from .cell import ORACLE
from .design import Design
from .summary import summarise

_ROWS_IN_PANEL = 20


def conclude(tables: Tables, designs: Mapping[str, Design], level: float, seed: int) -> Conclusion:
    summary = summarise(tables, level)
    summary["label"] = summary.design + ": " + summary.quantity
    sections: dict[str, list[Block]] = {
        "Coverage": [_coverage_table(summary, level), _figure(summary, level)],
        "Width": [_width_table(summary)] if summary.width_ratio.notna().any() else [],
        "Warnings": [_warning_table(summary), *_failures(tables["fits"])],
        "The designs": [_design_table(designs, seed)],
    }
    own = summary[summary.method != ORACLE]
    return Conclusion(
        _answer(own, level), list(_claims(own, level)), sections, summary.drop(columns="label")
    )


def _aim(level: float) -> str:
    return (
        f"{percent(least_coverage(level, 'function_coverage'))} of true values, or "
        f"{percent(least_coverage(level))} of new measurements"
    )


def _answer(summary: pd.DataFrame, level: float) -> list[str]:
    short = summary[summary.verdict == WORDS[False]]
    designs = counted(summary.design.nunique(), "design")
    aim = f"A {percent(level)} interval is asked to contain {_aim(level)}."
    if short.empty:
        answer = [f"On {designs}, no method's intervals are shown to fall short. {aim}"]
    else:
        answer = [
            f"On {short.design.nunique()} of {designs}, some method's intervals are shown to fall "
            f"short. {aim}"
        ]
    for method, rows in summary.groupby("method", sort=False):
        counts = rows.verdict.value_counts().reindex(WORDS.values(), fill_value=0)
        sentence = (
            f"Of the quantities that {method} was tried on, it is shown to cover {counts[WORDS[True]]} and "
            f"to fall short on {counts[WORDS[False]]}. For {counts[WORDS[None]]} there are {WORDS[None]}."
        )
        if counts[WORDS[False]]:
            worst = rows[rows.verdict == WORDS[False]].sort_values("coverage").iloc[0]
            sentence += (
                f" Its worst is {share(worst, 'coverage')}% for “{worst.label}”, where "
                f"{worst.warned:.0%} of its fits warn."
            )
        answer.append(sentence)
    return answer


def _claims(summary: pd.DataFrame, level: float) -> Iterator[Claim]:
    for method, rows in summary.groupby("method", sort=False):
        short = rows[rows.verdict == WORDS[False]].sort_values("coverage")
        judged = short if len(short) else rows.sort_values("coverage")
        yield Claim(
            f"On every design, the intervals of {method} contain at least {_aim(level)}",
            percent(level),
            f"{share(judged.iloc[0], 'coverage')}% at worst",
            every(rows.verdict.map(VERDICTS.__getitem__)),
            f"They fall short on {first_five(list(short.design.unique()))}." if len(short) else "",
        )


def _by_method(
    summary: pd.DataFrame,
    key: str,
    cell: Callable[[pd.Series], str],
    caption: str,
    flag: Callable[[pd.Series], bool] = lambda row: False,
) -> Table:
    """A row for each value of the column `key`, and a column for each method."""
    methods = list(summary.method.unique())
    rows: list[list[str]] = []
    flagged = set()
    for name, of_key in summary.groupby(key, sort=False):
        cells = [str(name), *["–"] * len(methods)]
        for _, row in of_key.iterrows():
            column = 1 + methods.index(row.method)
            cells[column] = cell(row)
            if flag(row):
                flagged.add((len(rows), column))
        rows.append(cells)
    return Table(["design", *methods], rows, caption, frozenset(flagged))


def _coverage_table(summary: pd.DataFrame, level: float) -> Table:
    return _by_method(
        summary,
        "label",
        lambda row: f"{share(row, 'coverage')} ({row.sets})",
        f"The per cent of {percent(level)} intervals that contain the truth, ± its standard error, with the "
        "number of data sets in brackets. Every fit counts, trusted or not, and one that failed is a "
        "miss. A figure is marked where it is shown to fall short. The oracle is evidence with the true "
        "noise model stated. A dash means not run.",
        lambda row: row.verdict == WORDS[False],
    )


def _width_table(summary: pd.DataFrame) -> Table:
    return _by_method(
        summary[(summary.method != ORACLE) & summary.width_ratio.notna()],
        "label",
        lambda row: fixed(row.width_ratio, 2),
        "Each interval's width over the oracle's on the same rows: the median over data sets. Well below "
        "1, a method claims more than the rows can tell. Well above, it covers by being vague.",
    )


def _warning_table(summary: pd.DataFrame) -> Table:
    return _by_method(
        summary,
        "design",
        lambda row: f"{100 * row.warned:.0f}; {100 * row.untrusted:.0f}",
        "The per cent of fits that give any warning, and then of those that are not trusted.",
    )


def _failures(fits: pd.DataFrame) -> Iterator[Text]:
    failed = fits[fits.status == "failed"]
    for (design, method), rows in failed.groupby(["design", "method"], sort=False):
        text = f"{len(rows):,} failed on {design}. For example: {rows.message.iloc[0]}"
        yield Text(text, str(method), warning=True)


def _figure(summary: pd.DataFrame, level: float) -> Figure:
    labels = list(summary.label.unique())
    palette = colours(each for each in summary.method.unique() if each != ORACLE) | {ORACLE: INK}
    panels = [
        _panel(summary, labels[start : start + _ROWS_IN_PANEL], palette, level)
        for start in range(0, len(labels), _ROWS_IN_PANEL)
    ]
    return Figure(
        panels,
        f"Honest {percent(level)} intervals lie on the dotted line. Bars are one standard error.",
    )


def _panel(
    summary: pd.DataFrame, labels: list[str], palette: dict[str, str], level: float
) -> Image:
    axes = new_axes("intervals that contain the truth, %", "")
    shown = summary[summary.label.isin(labels)]
    for place, (method, rows) in enumerate(shown.groupby("method", sort=False)):
        offset = 0.7 * ((place + 0.5) / shown.method.nunique() - 0.5)
        axes.errorbar(
            100 * rows.coverage,
            rows.label.map(labels.index) + offset,
            xerr=100 * rows.coverage_se.fillna(0),
            fmt="x" if method == ORACLE else "o",
            color=palette[str(method)],
            ms=3,
            lw=0.7,
            label=method,
        )
    axes.axvline(100 * level, color=INK, lw=0.9, ls=":")
    axes.set_yticks(range(len(labels)), labels, fontsize=7)
    axes.set(xlim=(-2, 102), ylim=(len(labels) - 0.5, -0.5))
    axes.figure.legend(loc="outside upper center", ncols=3, fontsize=8)
    axes.figure.set(size_inches=(SIZE[0], 1.4 + 0.28 * len(labels)))
    return image(axes, f"Each method's coverage, from {labels[0]} to {labels[-1]}")


def _design_table(designs: Mapping[str, Design], seed: int) -> Table:
    rows = []
    for name, design in designs.items():
        model = design.model if isinstance(design.model, str) else "an equation"
        stated = [] if model == "auto" else [model]
        stated += [
            f"{key}={value}" if isinstance(value, str) else key
            for key, value in design.options.items()
        ]
        rows.append([name, design.description, "; ".join(stated) or "nothing"])
    return Table(
        ["design", "rows", "what the user states"],
        rows,
        f"Every other option has its default. Seed: {seed}.",
        prose=True,
    )
