"""Simulate the standard curve of the manual's tutorial, and write it as CSV to standard output."""

import numpy as np
import pandas as pd

TRUTH = {"first": 0.08, "last": 2.6, "ec50": 25.0, "hill": 1.2}
NOISE_SD = 0.04


def curve(conc: np.ndarray, first: float, last: float, ec50: float, hill: float) -> np.ndarray:
    """The four-parameter logistic, in a form that is finite at zero."""
    return last + (first - last) / (1 + (conc / ec50) ** hill)


def simulate() -> pd.DataFrame:
    """A blank and seven twofold dilutions, each in three wells."""
    conc = np.repeat([0, *100 / 2.0 ** np.arange(6, -1, -1)], 3)
    noise = np.random.default_rng(0).normal(0, NOISE_SD, len(conc))
    return pd.DataFrame({"conc": conc, "absorbance": (curve(conc, **TRUTH) + noise).round(3)})


if __name__ == "__main__":
    print(simulate().to_csv(index=False), end="")
