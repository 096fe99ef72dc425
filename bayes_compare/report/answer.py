"""What a report opens with: the answer, and how the methods' error bars and noise compare."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..comparison.analysis import Analysis
from ..comparison.answer import answer_table, default_method, quotes
from ..comparison.interval_findings import DIFFERS, widths
from ..comparison.paragraph import methods_paragraph
from ..comparison.record import Record, Rival
from ..comparison.rival_findings import compared, contenders
from ..data.text import fixed, listed, number, percent, with_error
from ..fits.predictor import fitted_scale
from .blocks import Block, Table, Text
from .view import View

_MOST_ROWS = 12


def answer_block(analysis: Analysis) -> Table | None:
    """The report and the terminal both start with it."""
    found, record = quotes(analysis), analysis.record
    if not found:
        return None
    shown, methods = found[:_MOST_ROWS], list(dict.fromkeys(each.method for each in found))
    by_row = len(methods) > 1
    caption = f"By {listed(methods)}."
    if doubted := [each for each in methods if not record.fits[each].trusted]:
        caption += (
            f" Do not quote those of {listed(doubted)}." if by_row else " Do not quote these."
        )
    if logged := [each.quantity for each in shown if each.on_fitted_scale]:
        subject = f"The {logged[0]} is" if logged == ["intercept"] else "Plain numbers are"
        caption += f" {subject} for {fitted_scale(record.fits[methods[0]])}."
    if analysis.quoted.effects:
        caption += " An effect is what a change in that input alone does, averaged over the rows."
        if not analysis.quoted.parameters and len(analysis.quoted.effects) < len(
            record.data.schema.columns
        ):
            caption += " For the inputs that matter less, use effects."
    if len(found) > len(shown):
        caption += f" These are the first {len(shown)} of {len(found)}."
    return Table(
        [
            record.data.per_trial_name,
            f"estimate, and {percent(record.settings.level)} interval",
            *["method"] * by_row,
        ],
        [[each.quantity, each.words, *[each.method] * by_row] for each in shown],
        caption,
        prose=True,
        numbers=answer_table(analysis).drop(columns="words").reset_index(),
    )


def comparison(view: View) -> Iterator[Block]:
    yield from filter(None, [comparison_block(view.analysis)])


def comparison_block(analysis: Analysis) -> Table | None:
    """A column for each method, and a row for each way in which they can differ."""
    record, default = analysis.record, default_method(analysis)
    if default is None:
        return None
    names = [each.name for each in record.outcomes if each.fit or each.held_out is not None]
    table = analysis.table.loc[names]
    sizes = pd.concat(
        [
            widths(analysis).head(_MOST_ROWS).rename("width for {}".format).reindex(columns=names),
            table.filter(["function_sd", "noise_sd", "group_sd"]).T.rename(
                lambda each: each.replace("_", " ")
            ),
        ]
    )
    ratios = sizes.div(sizes[default], axis=0).to_numpy()
    rows = [[str(name), *map(_size, row)] for name, row in sizes.iterrows()]
    caption = (
        f"The widths of the {percent(record.settings.level)} intervals, and the typical sds of the curve "
        "itself (the function) and of a measurement about it (the noise)."
    )
    if record.held_out:
        shares = table.coverage.map("{:.1%}".format, na_action="ignore").fillna("–")
        rows.append(["held-out rows covered", *shares])
    apart = np.argwhere((ratios >= DIFFERS) | (ratios <= 1 / DIFFERS))
    if len(apart):
        caption += f" Marked figures differ from those of {default} by a quarter or more."
    return Table(
        ["", *names], rows, caption, frozenset((int(row), int(column) + 1) for row, column in apart)
    )


def _size(value: float) -> str:
    return "∞" if np.isinf(value) else number(value)


def rivals(view: View) -> Iterator[Block]:
    yield from filter(None, [rival_block(view.record)])


def rival_block(record: Record) -> Table | None:
    if not record.rivals:
        return None
    rows = []
    for each in record.rivals:
        gap = with_error(each.difference, each.difference_se)
        rows.append(
            [
                each.model + " (not trusted)" * (not each.trusted),
                fixed(each.log_density, 3),
                "best" if each is record.rivals[0] and np.isfinite(each.difference) else gap,
                fixed(each.aicc, 1),
                f"{each.parameters:.3g}",
                _standing(each, record),
            ]
        )
    return Table(
        ["model", "held-out log density ↑", "less the best", "AICc ↓", "parameters", "fit"],
        rows,
        f"By {record.rivals[0].method}, on the same rows and folds. A model is worse if it trails by two "
        "standard errors, or by 4 in AICc, unless the other measure speaks for it. A curve that needs its "
        f"prior has no AICc. Everything else here is for {record.settings.model}.",
    )


def _standing(rival: Rival, record: Record) -> str:
    if rival in contenders(record.rivals):
        return "as good as any"
    return "worse" if rival in compared(record.rivals) else "not compared"


def for_a_paper(view: View) -> Iterator[Block]:
    yield Text(methods_paragraph(view.analysis))
