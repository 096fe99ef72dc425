"""How far the error bars move under a narrower and a wider hyperprior, as the rows grow."""

import numpy as np

from bayes_compare.api import compare
from bayes_compare.arrays import generator
from bayes_compare.comparison.verdict import AGREE
from bayes_compare.study.contract import Conclusion, Study, Tables, Task

from .claims import near
from .means import means, shown

_DEPENDS = round(1 - 1 / AGREE, 2)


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


def conclude(tables: Tables) -> Conclusion:
    labels = {
        "function_sd_ratio": "change in function sd",
        "beyond_sd_ratio": "the same, beyond the data",
        "noise_sd_ratio": "change in noise sd",
    }
    worst = means(tables["scores"], ["rows", "method"], list(labels))[list(labels)].max(axis=1)
    return Conclusion(
        [
            f"On {rows} rows the largest change averages "
            f"{', '.join(f'{change:.0%} for {name}' for (_, name), change in each.items())}."
            for rows, each in worst.groupby("rows")
        ],
        [
            near(f"{name} on {rows} rows: the sds change", 0, change, _DEPENDS)
            for (rows, name), change in worst.items()
        ],
        {
            "Changes": shown(
                tables["scores"],
                ["method", "rows"],
                labels,
                "The larger of the two changes, as a share of the larger sd, for sin x with "
                "8 Gaussian bases. The report calls a change above the dotted line a dependence.",
                {"": _DEPENDS},
            )
        },
    )
