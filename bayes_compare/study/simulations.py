"""Problems whose truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array

Sampler = Callable[[np.random.Generator, int], Any]


def _uniform(rng: np.random.Generator, rows: int) -> Array:
    return rng.uniform(-3, 3, rows)


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """target = function(x) + noise_sd(x) × error.

    inputs: draws that many rows, as a vector or as an array with a column per input. By default
        one input, uniform from −3 to 3.
    test_inputs: likewise, for where the error bars are judged. By default, as for training.
    errors: draws that many errors of mean 0 and variance 1. By default, Gaussian.
    """

    function: Callable[[Any], Any]
    noise_sd: float | Callable[[Any], Any]
    inputs: Sampler = _uniform
    test_inputs: Sampler | None = None
    errors: Sampler = np.random.Generator.standard_normal
    description: str = ""

    def sample(
        self, rng: np.random.Generator, rows: int, test: bool = False
    ) -> tuple[Array, Array, Array, Array]:
        """Inputs, targets, and the true function and noise sd there."""
        x = np.asarray(((test and self.test_inputs) or self.inputs)(rng, rows), float)
        truth = np.reshape(self.function(x), rows)
        sd = np.ravel(self.noise_sd(x) if callable(self.noise_sd) else self.noise_sd) * np.ones(
            rows
        )
        return x.reshape(rows, -1), truth + sd * self.errors(rng, rows), truth, sd


def _either_side(low: float, high: float) -> Sampler:
    return lambda rng, rows: rng.uniform(low, high, rows) * rng.choice([-1, 1], rows)


def _contaminated(rng: np.random.Generator, rows: int) -> Array:
    return rng.standard_normal(rows) * np.where(rng.random(rows) < 0.05, 10, 1) / np.sqrt(5.95)


def _friedman(x: Array) -> Array:
    a, b, c, d, e = x.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


SIMULATIONS = {
    "smooth": Simulation(
        function=np.sin, noise_sd=0.3, description="sin x from −3 to 3, with noise of sd 0.3"
    ),
    "gap": Simulation(
        function=np.sin,
        noise_sd=0.3,
        inputs=_either_side(1.2, 3),
        test_inputs=_either_side(0, 1.2),
        description="sin x with no rows from −1.2 to 1.2, judged in that gap",
    ),
    "extrapolation": Simulation(
        function=np.sin,
        noise_sd=0.3,
        test_inputs=_either_side(3, 4.5),
        description="sin x from −3 to 3, judged up to 1.5 beyond either end",
    ),
    "varying-noise": Simulation(
        function=np.sin,
        noise_sd=lambda x: 0.2 * np.exp(x / 2),
        description="sin x with noise that grows twenty-fold from left to right",
    ),
    "outliers": Simulation(
        function=np.sin,
        noise_sd=0.2 * np.sqrt(5.95),
        errors=_contaminated,
        description="sin x with noise of sd 0.2, which is ten times larger in one row of 20",
    ),
    "jump": Simulation(
        function=lambda x: np.sign(x - 0.5) + 0.2 * x,
        noise_sd=0.3,
        description="A sloping line that jumps by 2, with noise of sd 0.3",
    ),
    "irrelevant-inputs": Simulation(
        function=lambda x: np.sin(x[:, 0]) + 0.3 * x[:, 1],
        noise_sd=0.3,
        inputs=lambda rng, rows: rng.uniform(-3, 3, (rows, 6)),
        description="sin x₁ + 0.3 x₂ among six inputs, with noise of sd 0.3",
    ),
    "friedman": Simulation(
        function=_friedman,
        noise_sd=1.0,
        inputs=lambda rng, rows: rng.uniform(0, 1, (rows, 8)),
        description="Friedman's (1991) first function of five among eight inputs, with noise of sd 1",
    ),
    "saturating": Simulation(
        function=lambda x: x / (1 + x),
        noise_sd=0.05,
        inputs=lambda rng, rows: rng.uniform(0, 10, rows),
        description="x / (1 + x) from 0 to 10, with noise of sd 0.05",
    ),
    "narrow-peak": Simulation(
        function=lambda x: 2 * np.exp(-((x / 0.3) ** 2) / 2),
        noise_sd=0.3,
        description="A Gaussian peak of height 2 and sd 0.3, from −3 to 3, with noise of sd 0.3",
    ),
}
