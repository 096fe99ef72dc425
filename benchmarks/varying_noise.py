"""Held-out scores with default settings, where row i is in fold i mod 10.

    python benchmarks/varying_noise.py [TABLE.csv ...]

The motorcycle data always run. Each further table has its target last.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_compare as bc


def main(paths: list[Path]) -> None:
    problems = {"motorcycle": bc.dataset("motorcycle")}
    for path in paths:
        table = pd.read_csv(path)
        problems[path.stem] = table.iloc[:, :-1], table.iloc[:, -1]
    for name, (x, y) in problems.items():
        result = bc.compare(x, y, folds=np.arange(len(y)) % 10)
        table = result.table()[["log_density", "log_density_se", "coverage", "trusted"]]
        table["worst_quarter"] = result.coverage_by_region().min()
        table["warnings"] = list(map(len, result.warnings.values()))
        print(f"{name}\n{table.round(3).to_string()}\n")


if __name__ == "__main__":
    main([Path(each) for each in sys.argv[1:]])
