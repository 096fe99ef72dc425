"""Mixture density networks on an inverse problem: given t = x², what was x?"""

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import listed, with_error
from bayes_compare.study.contract import Conclusion, Study, Tables, Task

from .claims import on_average
from .means import means, shown


def study(quick: bool) -> Study:
    methods = (
        ("ml", "bootstrap:replicates=20")
        if quick
        else ("ml", "bootstrap", "hmc:chains=2:draws=300:tune=300:max_depth=7:retry=false")
    )
    return Study(
        "A target with two branches",
        "When two targets are equally right for one input, how much better is a mixture than a Gaussian?",
        [Task(measure, (n, methods)) for n in range(1 if quick else 6)],
        conclude,
    )


def inverse_problem(rng: np.random.Generator, rows: int) -> tuple[Array, Array]:
    cause = rng.uniform(-1, 1, rows)
    return cause**2 + rng.normal(0, 0.05, rows), cause


def measure(replicate: int, methods: tuple[str, ...]) -> Tables:
    rng, rows = generator(0, "branches", replicate), []
    train, test = inverse_problem(rng, 300), inverse_problem(rng, 1000)
    # The Gaussian gets a network and varying noise, so that it loses only by its shape.
    gaussian = fit(*train, "evidence", "mlp:4", "varying", replicate).log_density(*test).mean()
    for method in methods:
        fitted = fit(*train, method, seed=replicate, likelihood="mixture:2")
        density = fitted.log_density(*test).mean()
        rows.append(
            {
                "likelihood": "mixture:2",
                "method": method.partition(":")[0],
                "replicate": replicate,
                "gain": density - gaussian,
                "density": density,
                "doubted": float(not fitted.trusted),
            }
        )
    return {"scores": pd.DataFrame(rows)}


def conclude(tables: Tables) -> Conclusion:
    table = means(tables["scores"], ["method"], ["gain", "doubted"])
    gains = (
        f"{with_error(row.gain, row.gain_se)} nats by {name}" for name, row in table.iterrows()
    )
    doubts = (f"{share:.0%} for {name}" for name, share in table.doubted.items())
    labels = {
        "gain": "gain over the Gaussian, nats a row",
        "density": "log density",
        "doubted": "not trusted",
    }
    return Conclusion(
        [
            f"In log density per row, a mixture gains {listed(gains)}.",
            f"The share of fits that were not trusted is {listed(doubts)}.",
        ],
        [
            on_average(
                f"{name} beats the Gaussian by 0.5 nats a row or more", "at least 0.5", each, 0.5
            )
            for name, each in tables["scores"].groupby("method", sort=False).gain
        ],
        {
            "Scores": shown(
                tables["scores"],
                ["likelihood", "method"],
                labels,
                "On 1,000 new rows, after training on 300. hmc has short chains here.",
                {"": 0.5},
            )
        },
    )
