"""Choosing each new row by the error bars, against choosing it at random."""

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import generator
from bayes_compare.data.text import number
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import mean_between

from .claims import yes_or_no
from .means import shown

_RULES = ("random", "variance", "average")


def study(quick: bool) -> Study:
    return Study(
        "Where to measure next",
        "Starting from ten rows near the middle, does choosing rows by the largest variance "
        "(MacKay), or by the largest average "
        "reduction (Cohn), learn a curve faster than choosing at random?",
        [Task(measure, (n,)) for n in range(3 if quick else 100)],
        conclude,
    )


def measure(replicate: int) -> Tables:
    grid, rows = np.linspace(-3, 3, 100), []
    for rule in _RULES:
        rng = generator(0, "active", replicate)
        x, noise = rng.uniform(-1.5, 1.5, 10), rng.normal(0, 0.2, 40)
        for count in range(10, 41, 5):
            fitted = fit(x, np.sin(2 * x) + noise[:count], "evidence", "poly:7", "constant")
            error = np.sqrt(np.mean((fitted.predict(grid)["mean"].values - np.sin(2 * grid)) ** 2))
            rows.append(
                {"rule": rule, "rows": count, "replicate": replicate, "log_error": np.log10(error)}
            )
            x = np.append(
                x,
                rng.uniform(-3, 3, 5)
                if rule == "random"
                else fitted.suggest(count=5, rule=rule, ranges={"x": (-3, 3)}).x,
            )
    return {"scores": pd.DataFrame(rows)}


def conclude(tables: Tables) -> Conclusion:
    scores, claims = tables["scores"].query("rows > 10"), []
    for count in (20, 40):
        errors = scores[scores.rows == count].pivot_table("log_error", "replicate", "rule")
        for rule in _RULES[1:]:
            gaps = errors[rule] - errors["random"]
            claims.append(
                Claim(
                    f"At {count} rows, {rule} has a smaller error than random",
                    "smaller",
                    f"× {number(10 ** gaps.mean(), 2)}",
                    mean_between(gaps, high=0),
                )
            )
    return Conclusion(
        [
            f"{yes_or_no(claims)}Against random sampling, the "
            f"error at 20 rows is {claims[0].measured} by the rule "
            f"variance, and {claims[1].measured} by average. At 40 rows it is "
            f"{claims[2].measured} and {claims[3].measured}."
        ],
        claims,
        {
            "Errors": shown(
                scores,
                ["rule", "rows"],
                {"log_error": "log₁₀ error of the mean"},
                "sin 2x by a polynomial of degree 7, in batches of five. Lower is better.",
            )
        },
    )
