"""The table and the figure of a small study, whose tasks each return a few rows of scores."""

from collections.abc import Mapping

import pandas as pd

from bayes_compare.data.text import with_error
from bayes_compare.report.blocks import Block, Figure, Table
from bayes_compare.study.charts import finished, lines


def means(scores: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
    """Over the replicates, each with its standard error (`_se`)."""
    groups = scores.groupby(by, sort=False)[columns]
    return groups.mean().join(groups.sem().add_suffix("_se"))


def shown(
    scores: pd.DataFrame,
    by: list[str],
    labels: Mapping[str, str],
    caption: str,
    guides: Mapping[str, float] | None = None,
) -> list[Block]:
    """The first score is drawn against the second of `by`, for each value of the first."""
    table = means(scores, by, list(labels))
    first = next(iter(labels))
    axes = lines(table.reset_index(), by[1], first, by[0], marker="o")
    return [
        Figure([finished(axes, guides, ylabel=labels[first])], caption),
        Table(
            [*by, *labels.values()],
            [
                [*map(str, key), *(with_error(row[name], row[f"{name}_se"]) for name in labels)]
                for key, row in table.iterrows()
            ],
            f"Means over {scores.replicate.nunique()} data sets ± their Monte Carlo error.",
        ),
    ]
