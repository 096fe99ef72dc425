"""Whether the correlation of two targets' noise is recovered, when constant and when it varies."""

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.study.contract import Conclusion, Study, Tables, Task

from .claims import near
from .means import shown

_TRUTHS = {"constant": lambda x: 0.8 + 0 * x, "varying": lambda x: 0.8 * np.sin(x / 2)}


def study(quick: bool) -> Study:
    return Study(
        "Two targets with correlated noise",
        "Do ml and hmc recover a correlation of 0.8 from 300 rows, and one that runs from −0.8 "
        "to 0.8 along the input?",
        [
            Task(measure, (n, ("ml",) if quick else ("ml", "hmc")))
            for n in range(2 if quick else 10)
        ],
        conclude,
    )


def two_targets(rng: np.random.Generator, kind: str) -> tuple[Array, Array]:
    x, (first, second) = rng.uniform(-3, 3, 300), rng.standard_normal((2, 300))
    correlation = _TRUTHS[kind](x)
    second = correlation * first + np.sqrt(1 - correlation**2) * second
    return x, np.column_stack([np.sin(x) + 0.3 * first, 10 * np.cos(x) + 5 * second])


def measure(replicate: int, methods: tuple[str, ...]) -> Tables:
    grid, rows = np.linspace(-2.5, 2.5, 11), []
    for kind, truth in _TRUTHS.items():
        x, y = two_targets(generator(0, "correlated", replicate), kind)
        for method in methods:
            fitted = fit(x, y, method, "rbf:6", "constant", replicate, correlation=kind)
            errors = fitted.correlation(grid).values[:, 0, 1] - truth(grid)
            rows.append(
                {
                    "method": method,
                    "correlation": kind,
                    "replicate": replicate,
                    "error": np.sqrt(np.mean(errors**2)),
                    "doubted": float(not fitted.trusted),
                }
            )
    return {"scores": pd.DataFrame(rows)}


def conclude(tables: Tables) -> Conclusion:
    errors = (
        tables["scores"].groupby(["correlation", "method"], sort=False).error.agg(["mean", "max"])
    )
    claims = [
        near(
            f"{name}: a constant 0.8 is recovered in every data set; the largest error",
            0,
            row["max"],
            0.1,
        )
        for name, row in errors.loc["constant"].iterrows()
    ]
    claims += [
        near(f"{name}: a varying correlation is recovered; the mean error", 0, row["mean"], 0.1)
        for name, row in errors.loc["varying"].iterrows()
    ]
    return Conclusion(
        [
            f"The typical error of a {kind} correlation is {number(row['mean'], 2)} by {name}."
            for (kind, name), row in errors.iterrows()
        ],
        claims,
        {
            "Errors": shown(
                tables["scores"],
                ["method", "correlation"],
                {"error": "error of the correlation", "doubted": "doubted"},
                "Root mean squares along the input.",
                {"": 0.1},
            )
        },
    )
