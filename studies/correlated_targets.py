"""Whether the correlation of two targets' noise is recovered, when constant and when it varies."""

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import listed, number
from bayes_compare.study.contract import Conclusion, Study, Tables, Task

from .claims import near, on_average, yes_or_no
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
    errors = tables["scores"].groupby(["correlation", "method"], sort=False).error
    claims = [
        near(
            f"{name}: a constant 0.8 is recovered in each of these data sets; the largest error",
            0,
            each.max(),
            0.1,
        )
        if kind == "constant"
        else on_average(
            f"{name}: a varying correlation is recovered with a mean error of at most 0.1",
            "0",
            each,
            high=0.1,
        )
        for (kind, name), each in errors
    ]
    typical = (
        f"that of a {kind} one is "
        f"{listed(f'{number(error, 2)} by {name}' for (_, name), error in each.items())}"
        for kind, each in errors.mean().groupby("correlation")
    )
    return Conclusion(
        [f"{yes_or_no(claims)}Of the typical errors in a correlation, {', and '.join(typical)}."],
        claims,
        {
            "Errors": shown(
                tables["scores"],
                ["method", "correlation"],
                {"error": "error of the correlation", "doubted": "not trusted"},
                "Root mean squares along the input.",
                {"": 0.1},
            )
        },
    )
