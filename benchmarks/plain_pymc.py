"""The PyMC models that a user would write, with this package's default priors.

python benchmarks/plain_pymc.py TABLE.csv    # fits 30 Gaussian bases to the columns x and y
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm


def bumps(x: np.ndarray, at: np.ndarray, count: int = 30) -> np.ndarray:
    centres, width = np.linspace(x.min(), x.max(), count), np.ptp(x) / count
    return np.exp(-((at[:, None] - centres) ** 2) / 2 / width**2)


def observe(mean: Any, y: np.ndarray) -> None:
    """An intercept and a log noise sd, both with flat priors."""
    pm.Normal("y", pm.Flat("intercept") + mean, pm.math.exp(pm.Flat("log_sd")), observed=y)


def centred_basis(x: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        weights = pm.Normal("w", 0, tau=pm.Gamma("alpha", 0.1, 0.01), shape=30)
        observe(pm.math.dot(bumps(x, x), weights), y)
    return model


def non_centred_network(x: np.ndarray, y: np.ndarray, units: int) -> pm.Model:
    with pm.Model() as model:
        alphas = pm.Gamma("alpha", 0.1, 0.01, shape=(3, 1))
        weights = pm.Normal("z", shape=(3, units)) / pm.math.sqrt(alphas)
        observe(pm.math.dot(pm.math.tanh(weights[1] + x[:, None] * weights[2]), weights[0]), y)
    return model


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    x, y = table.x.to_numpy(), table.y.to_numpy()
    with centred_basis(x, (y - y.mean()) / y.std()):
        trace = pm.sample(
            nuts_sampler="nutpie", chains=4, cores=1, random_seed=0, progressbar=False
        )
    print(float(np.exp(trace["posterior"]["log_sd"]).mean()) * y.std())
