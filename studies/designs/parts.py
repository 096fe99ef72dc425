"""What several designs share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from bayes_compare import Design, Fit, Quantity, Simulation
from bayes_compare.arrays import Array

# The textbook model: independent Gaussian noise of one size, on the target's own scale.
TEXTBOOK = {"noise": "constant", "likelihood": "gaussian", "transform": "none"}
STUDENT = TEXTBOOK | {"likelihood": "student"}
# The logarithm of the noise is linear in the inputs.
LOG_LINEAR = TEXTBOOK | {"noise": "linear"}

_TEST_ROWS = 100


def autoregression(rng: np.random.Generator, rows: int, correlation: float) -> Array:
    """A stationary AR(1) series with a variance of one."""
    innovations = rng.standard_normal(rows)
    innovations[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], innovations)


def curve(inputs: pd.DataFrame, truth: Any, name: str = "curve") -> Quantity:
    """The band for the true curve, at each row of `inputs`."""

    def band(fit: Fit, level: float) -> dict[str, Any]:
        found = fit.predict(inputs, level)
        return {"lower": found.function_lower, "upper": found.function_upper}

    return Quantity(name, truth, band)


def new_measurements(inputs: pd.DataFrame, draw: Callable[[np.random.Generator], Any]) -> Quantity:
    """The prediction interval, at each row of `inputs`."""
    return Quantity("new measurements", draw, lambda fit, level: fit.predict(inputs, level))


def of_simulation(
    simulation: Simulation, rows: int, oracle: dict[str, str], model: str = "auto"
) -> Design:
    """The band and the prediction interval on a simulated problem, at fixed inputs that are drawn
    where that problem is judged."""
    inputs, _, truth, noise_sd = simulation.sample(np.random.default_rng(0), _TEST_ROWS, test=True)
    return Design(
        description=f"{simulation.description}; {rows} rows",
        simulate=partial(_sample, simulation, rows),
        model=model,
        quantities=[
            curve(_named(inputs), truth),
            new_measurements(
                _named(inputs), lambda rng: truth + noise_sd * simulation.errors(rng, _TEST_ROWS)
            ),
        ],
        oracle=oracle,
    )


def _sample(simulation: Simulation, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    inputs, target, *_ = simulation.sample(rng, rows)
    return _named(inputs).assign(y=target)


def _named(inputs: Array) -> pd.DataFrame:
    return pd.DataFrame(inputs, columns=[f"x{n + 1}" for n in range(inputs.shape[1])])
