"""Equations against NIST's certified nonlinear regressions, and their speed beside lmfit.

    python benchmarks/nist_nonlinear.py FOLDER [--seeds 1] [--speed]

FOLDER holds NAME.csv for each set, with the target in `y`, and certified.json, which gives each
set's `equation` in b1, b2, ..., its `start1` and `start2`, and the certified `value`, `sd` and `dof`.
"""

import argparse
import json
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t

import bayes_compare as bc
from bayes_compare.fits.predictor import modelled


def accuracy(table: pd.DataFrame, certified: dict[str, Any], seeds: int) -> dict[str, float]:
    x, y, text = table.drop(columns="y"), table.y, certified["equation"]
    names = [f"b{n + 1}" for n in range(len(certified["value"]))]
    reach = np.array(certified["sd"]) * t.ppf(0.975, certified["dof"])
    digits, misses = [], []
    for start in ("start1", "start2"):
        model = bc.Equation(text, start=dict(zip(names, certified[start], strict=True)))
        found = bc.fit(x, y, "ml", model, "constant").coefficients().loc[names]
        digits.append(-np.log10(np.abs(found.estimate / certified["value"] - 1).max()))
        found = bc.fit(x, y, "evidence", model, "constant").coefficients().loc[names]
        misses.append(np.abs((found.upper - found.lower) / 2 / reach - 1).max())
    reached = []
    for seed in range(seeds):
        fit = modelled(bc.fit(x, y, "ml", text, "constant", seed))
        squares = np.sum((fit.predict(x)["mean"].values - fit.data.target) ** 2)
        reached.append(squares < certified["rss"] * (1 + 1e-4) + 1e-22)
    return {"digits": min(digits), "interval_error": max(misses), "found": np.mean(reached)}


def speed(table: pd.DataFrame, certified: dict[str, Any]) -> dict[str, float]:
    """Our time over lmfit's, each from the second start to the parameters' error bars."""
    from lmfit.models import ExpressionModel, Model

    x, (left, right) = table.drop(columns="y"), certified["equation"].split("=")
    start = {f"b{n + 1}": value for n, value in enumerate(certified["start2"])}
    # lmfit is quickest with a Python function. The text is NIST's, from the user's own folder.
    function = eval(f"lambda {', '.join([*x, *start])}: {right}", vars(np).copy())
    y, inputs = table.y.to_numpy(), {name: each.to_numpy() for name, each in x.items()}
    y = np.log(y) if "log" in left else y
    model = bc.Equation(certified["equation"], start=start)
    jobs = {
        "function": lambda: Model(function, list(inputs)).fit(y, **inputs, **start),
        "expression": lambda: ExpressionModel(right, list(inputs)).fit(y, **inputs, **start),
        "constant": partial(bc.fit, x, table.y, "evidence", model, "constant"),
        "auto": partial(bc.fit, x, table.y, "evidence", model),
    }
    times = {name: min(timeit.repeat(job, number=1, repeat=7)) for name, job in jobs.items()}
    return {
        "lmfit_ms": 1000 * times["function"],
        "constant_noise": times["constant"] / times["function"],
        "auto_noise": times["auto"] / times["function"],
        "auto_noise_to_expression": times["auto"] / times["expression"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="of the search with no starts")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    measure = speed if options.speed else partial(accuracy, seeds=options.seeds)
    sets = json.loads((options.folder / "certified.json").read_text())
    rows = {
        name: measure(pd.read_csv(options.folder / f"{name}.csv"), each)
        for name, each in sets.items()
    }
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["min", "median", "max"])]).to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
