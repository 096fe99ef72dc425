"""Least squares against NIST's certified values.

    python benchmarks/nist.py FOLDER

FOLDER holds NAME.csv for each of the Statistical Reference Datasets, and certified.json.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import bayes_compare as bc


def digits(found: ArrayLike, certified: ArrayLike) -> float:
    """The fewest correct significant digits."""
    return float(-np.log10(max(np.abs(np.divide(found, certified) - 1).max(), 1e-15)))


def main(folder: Path) -> None:
    certified = json.loads((folder / "certified.json").read_text())
    for name in ("Longley", "Pontius", "Filip"):
        truth, table = certified[name], pd.read_csv(folder / f"{name}.csv")
        x, y = table.iloc[:, :-1], table.iloc[:, -1]
        model = f"poly:{truth['polynomial_degree'] or 1}"
        terms = bc.fit(x, y, "ml", model, "constant").coefficients()
        errors = terms.sd * np.sqrt(len(y) / (len(y) - len(terms)))
        noise = bc.fit(x, y, "evidence", model, "constant").predict(x[:1]).noise_sd.item()
        print(
            f"{name:<8} ml coefficients {digits(terms.estimate, truth['coefficients']):.1f} digits, "
            f"standard errors {digits(errors, truth['standard_errors']):.1f} digits; "
            f"evidence noise sd over certified {noise / truth['residual_sd']:.4f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
