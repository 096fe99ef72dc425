"""Held-out scores on six UCI regression sets, with one setting for all of them.

    python benchmarks/uci.py FOLDER [--sets yacht,energy] [--model auto] [--methods evidence]
        [--splits 20]

FOLDER holds NAME.csv, with the target last, and NAME.test-rows.txt, with one line of zero-based
test rows for each of the standard splits (Hernández-Lobato and Adams 2015).
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_compare as bc

SETS = "yacht,energy,concrete,wine-quality-red,kin8nm,power-plant"


def one_split(
    table: pd.DataFrame, test_rows: list[int], method: str, model: str
) -> dict[str, float]:
    train, test = table.drop(test_rows), table.loc[test_rows]
    started = time.perf_counter()
    fit = bc.fit(train.iloc[:, :-1], train.iloc[:, -1], method, model)
    seconds = time.perf_counter() - started
    x, y = test.iloc[:, :-1], test.iloc[:, -1].to_numpy()
    found = fit.predict(x)
    return {
        "log_density": fit.log_density(x, y).mean(),
        "coverage": ((found.lower <= y) & (y <= found.upper)).mean().item(),
        "rmse": np.sqrt(((found["mean"] - y) ** 2).mean().item()),
        "trusted": fit.trusted,
        "varying": fit.noise != "constant",
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--methods", default="evidence")
    parser.add_argument("--splits", type=int, default=20)
    options = parser.parse_args()
    for name in options.sets.split(","):
        table = pd.read_csv(options.folder / f"{name}.csv")
        lines = (options.folder / f"{name}.test-rows.txt").read_text().splitlines()
        splits = [list(map(int, line.split())) for line in lines[: options.splits]]
        for method in options.methods.split(","):
            scores = pd.DataFrame(
                [one_split(table, rows, method, options.model) for rows in splits]
            )
            mean = scores.mean()
            print(
                f"{name:<17}{options.model:<6}{method:<10} log density {mean.log_density:.3f} ± "
                f"{scores.log_density.sem():.3f}  coverage {mean.coverage:.1%}  RMSE {mean.rmse:.3g}  "
                f"trusted {scores.trusted.sum()}/{len(scores)}  varying {scores.varying.sum()}  "
                f"{mean.seconds:.1f} s a fit",
                flush=True,
            )


if __name__ == "__main__":
    main()
