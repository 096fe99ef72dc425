"""Errors that the user knows, against two independent answers: weighted least squares, and a PyMC
model in which the true inputs are unknowns."""

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import generator
from bayes_compare.data.text import number
from bayes_compare.report.blocks import Figure
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Conclusion, Study, Tables, Task

from .claims import near, near_on_average, yes_or_no
from .means import means, shown

_INPUT_SD, _SCATTER = 0.1, 0.1


def study(quick: bool) -> Study:
    return Study(
        "Errors that are already known",
        "Does a known sd for each target give weighted least squares, and is propagating a known "
        "input error by its slope (4.62) "
        "as good as inferring the true inputs?",
        [
            *(Task(target_errors, (n,)) for n in range(3 if quick else 30)),
            Task(input_errors, (quick,)),
        ],
        conclude,
    )


def target_errors(replicate: int) -> Tables:
    rng, rows = generator(0, "known", replicate), []
    x, sd = rng.uniform(0, 10, 100), np.exp(rng.uniform(-2, 1, 100))
    for scatter in (0.0, 0.5):
        total = np.hypot(sd, scatter)
        y = rng.normal(1 + 2 * x, total)
        (slope, _), covariance = np.polyfit(x, y, 1, w=1 / total, cov="unscaled")
        for method in ("evidence", "map", "bootstrap", "hmc", "ml"):
            fitted = fit(x, y, method, "linear", seed=replicate, target_sd=sd)
            found, error = fitted.coefficients().loc["x"], np.sqrt(covariance[0, 0])
            scores = {
                "ratio": found.sd / error,
                "shift": abs(found.estimate - slope) / error,
                "scatter": fitted.predict([5], target_sd=0).noise_sd.item(),
            }
            rows.append(
                {
                    "method": method,
                    "extra scatter": f"{scatter:g}",
                    "replicate": replicate,
                    **scores,
                    "doubted": float(not fitted.trusted),
                }
            )
    return {"targets": pd.DataFrame(rows)}


def input_errors(quick: bool) -> Tables:
    """A cubic on 200 rows. The reference predicts at a measured input by drawing the true one."""
    import pymc as pm

    from bayes_compare.models.isolation import isolated_model, quiet

    rng, grid = generator(0, "input errors"), np.linspace(-1.8, 1.8, 13)
    x = rng.uniform(-2, 2, 200)
    y = rng.normal(np.polyval([0.5, 0, -1, 0], rng.normal(x, _INPUT_SD)), _SCATTER)
    with quiet(), isolated_model():
        true = x + _INPUT_SD * pm.Normal("offset", shape=len(x))
        w, scatter = pm.Normal("w", 0, 10, shape=4), pm.HalfNormal("scatter", 1)
        pm.Normal("y", ((w[0] * true + w[1]) * true + w[2]) * true + w[3], scatter, observed=y)
        trace = pm.sample(
            300 if quick else 1000,
            tune=500,
            chains=2,
            cores=1,
            random_seed=0,
            nuts_sampler="nutpie",
            progressbar=False,
        )
    w, scatter = (
        np.concatenate(trace["posterior"][name].values).repeat(20, axis=0)
        for name in ("w", "scatter")
    )
    draws = rng.normal(
        np.polyval(w.T[:, :, None], rng.normal(grid, _INPUT_SD, (len(w), len(grid)))),
        scatter[:, None],
    )
    rows = [
        pd.DataFrame(
            {
                "method": "latent inputs",
                "x": grid,
                "mean": draws.mean(axis=0),
                "sd": draws.std(axis=0),
            }
        )
    ]
    for method in ("evidence", "hmc"):
        found = fit(x, y, method, "poly:3", input_sd=_INPUT_SD).predict(grid)
        rows.append(
            pd.DataFrame({"method": method, "x": grid, "mean": found["mean"], "sd": found.total_sd})
        )
    return {"inputs": pd.concat(rows)}


def conclude(tables: Tables) -> Conclusion:
    table = means(tables["targets"], ["extra scatter", "method"], ["ratio", "shift", "scatter"])
    mean, sd = (tables["inputs"].pivot_table(name, "x", "method") for name in ("mean", "sd"))
    cells = dict(iter(tables["targets"].groupby(["extra scatter", "method"], sort=False)))
    claims = [
        near_on_average(
            f"{name}, extra scatter {extra}: the slope's sd over that of weighted least squares",
            1,
            rows.ratio,
            0.15,
        )
        for (extra, name), rows in cells.items()
    ]
    claims += [
        near_on_average(f"{name}: the extra scatter", 0.5, rows.scatter, 0.1)
        for (extra, name), rows in cells.items()
        if extra == "0.5"
    ]
    gaps = {name: (sd[name] / sd["latent inputs"] - 1).abs().max() for name in ("evidence", "hmc")}
    for name, gap in gaps.items():
        shift = ((mean[name] - mean["latent inputs"]) / sd["latent inputs"]).abs().max()
        claims += [
            near(
                f"{name}, input errors on one data set: the largest relative "
                "gap to the latent model's total sd",
                0,
                gap,
                0.15,
            ),
            near(
                f"{name}, input errors on one data set: the largest gap to its mean, in total sds",
                0,
                shift,
                0.25,
            ),
        ]
    labels = {
        "ratio": "slope's sd over weighted least squares",
        "shift": "slope's gap, in sds",
        "scatter": "extra scatter found",
        "doubted": "not trusted",
    }
    return Conclusion(
        [
            f"{yes_or_no(claims)}With known target errors, the slope's sd is {number(table.ratio.min())} to "
            f"{number(table.ratio.max())} times that of weighted least "
            "squares, which is told the true extra scatter. "
            f"With a known input error, the total sd is within "
            f"{np.ceil(1000 * max(gaps.values())) / 10:g}% of the "
            f"latent-input model's.",
        ],
        claims,
        {
            "Known errors of the target": shown(
                tables["targets"],
                ["method", "extra scatter"],
                labels,
                "A straight line, with each row's sd between 0.14 and 2.7.",
                {"": 1},
            ),
            "A known error of the input": [
                Figure(
                    [
                        finished(
                            lines(tables["inputs"], "x", "sd", "method", marker="o"),
                            ylabel="total sd",
                        )
                    ],
                    "The error bar should widen where the curve is steep, alike for all three.",
                )
            ],
        },
    )
