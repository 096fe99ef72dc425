"""How far the error bars move under a narrower and a wider hyperprior, as the rows grow."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_compare.api import compare
from bayes_compare.arrays import generator
from bayes_compare.comparison.verdict import AGREE
from bayes_compare.data.text import listed
from bayes_compare.study.contract import Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import WORDS

from .claims import on_average
from .means import shown

_DEPENDS = round(1 - 1 / AGREE, 2)
_CHANGES = {
    "function_sd_ratio": "in the function sd",
    "beyond_sd_ratio": "in the function sd beyond the data",
    "noise_sd_ratio": "in the noise sd",
}


def study(quick: bool) -> Study:
    return Study(
        "Does the hyperprior matter?",
        "How many rows does it take before a hyperprior with a tenth of the variance, or ten "
        "times it, leaves the error bars as they were?",
        [Task(measure, (rows, n)) for rows in (8, 15, 40, 150) for n in range(2 if quick else 30)],
        conclude,
    )


def measure(rows: int, replicate: int) -> Tables:
    rng = generator(0, "sensitivity", rows, replicate)
    x = rng.uniform(-3, 3, rows)
    result = compare(
        x,
        rng.normal(np.sin(x), 0.3),
        model="rbf:8",
        noise="constant",
        methods="evidence,map,exact",
        folds=0,
        sensitivity=True,
        progress=False,
    )
    shifts = result.sensitivity()
    # As a share of the larger sd, so that one collapse cannot swamp a mean.
    changes = 1 - np.exp(-np.log(shifts.filter(like="ratio")).abs())
    changes = changes.groupby("method", sort=False).max()
    return {"scores": changes.reset_index().assign(rows=rows, replicate=replicate)}


def _reason(scores: pd.DataFrame, rows: int, method: str) -> str:
    """Nothing unless more rows lessen the change."""
    means = scores[scores.method == method].groupby("rows")[["largest", *_CHANGES]].mean()
    most = means.index.max()
    if means.largest[most] >= means.largest[rows]:
        return ""
    return (
        f"So few rows do not outweigh the hyperprior: on {most} the change is {means.largest[most]:.2f}. "
        f"It is greatest {_CHANGES[means.loc[rows, list(_CHANGES)].idxmax()]}."
    )


def conclude(tables: Tables) -> Conclusion:
    scores = tables["scores"].assign(largest=tables["scores"][list(_CHANGES)].max(axis=1))
    claims = {
        (rows, name): on_average(
            f"{name} on {rows} rows: the largest change in an sd averages at most {_DEPENDS}",
            "no dependence",
            each.largest,
            high=_DEPENDS,
        )
        for (rows, name), each in scores.groupby(["rows", "method"], sort=False)
    }
    unsettled = max((rows for (rows, _), each in claims.items() if not each.holds), default=0)
    enough = [rows for rows in sorted(scores.rows.unique()) if rows > unsettled]
    failed = any(each.holds is False for each in claims.values())
    lead = "More than were tried." if failed else f"There are {WORDS[None]}."
    if enough:
        lead = (
            f"At most {enough[0]} rows, for a curve of nine weights: from there on, the largest change in an "
            f"sd averages under {_DEPENDS:.0%} for every method."
        )
    changes = scores.groupby(["rows", "method"], sort=False).largest.mean()
    return Conclusion(
        [
            lead,
            *(
                f"On {rows} rows it averages "
                f"{listed(f'{change:.0%} for {name}' for (_, name), change in each.items())}."
                for rows, each in changes.groupby("rows")
            ),
        ],
        [
            replace(each, reason=_reason(scores, *key)) if each.holds is False else each
            for key, each in claims.items()
        ],
        {
            "Changes": shown(
                scores,
                ["method", "rows"],
                {"largest": "largest change in an sd", **_CHANGES},
                "For sin x with 8 Gaussian bases: the largest change that either hyperprior makes in any of "
                "three sds, as a share of the larger sd. A report calls a change above the dotted line a "
                "dependence.",
                {"": _DEPENDS},
            )
        },
    )
