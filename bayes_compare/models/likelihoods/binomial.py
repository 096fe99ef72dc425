"""Successes out of a number of trials. The curve is the log odds of a success."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, gammaln

from ...arrays import Array
from ...data.dataset import Dataset
from ...data.particulars import Particulars
from ..binomial_prediction import BinomialPrediction
from ..distribution import Distribution
from ..prediction import Prediction
from .base import Derivatives
from .links import LogitLink
from .scattered import Scattered, refuse_targets


@dataclass(frozen=True, eq=False)
class Binomial(Scattered):
    """A model's has one trial. `at` gives it those of some rows."""

    trials: Any = 1

    kind = "binomial"
    description = "Successes out of --trials, or a target of 0 and 1, with a logit link"
    link = LogitLink()
    discrete = coarse = True

    def at(
        self, data: Dataset | Particulars, whole_numbers: Callable[[Array], Any] = np.asarray
    ) -> "Binomial":
        return Binomial(1 if data.trials is None else whole_numbers(data.trials))

    def require_targets(self, data: Dataset) -> None:
        y, trials = data.target, self.at(data).trials
        refuse_targets(
            data,
            (y < 0) | (y != np.round(y)),
            "Successes are a whole number from 0",
            "For a proportion, give the successes as the target, and their trials with --trials (trials=).",
        )
        if data.trials is None:
            advice = "Say how many they are out of, with --trials COL (trials=)."
            refuse_targets(data, y > 1, "Without trials the target must be 0 or 1", advice)
        advice = f"Check that {data.schema.trials} counts the successes and the failures together."
        refuse_targets(data, y > trials, "There cannot be more successes than trials", advice)

    def linked(self, y: Array) -> Array:
        return np.log((y + 0.5) / (self.trials - y + 0.5))

    def edges(self, y: Array) -> Array:
        return 1 * (y == self.trials) - (y == 0)

    def in_words(self, shape: Any, trials: str) -> str:
        return f"successes out of {trials}" if trials else "a success or a failure"

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        ways = gammaln(self.trials + 1) - gammaln(y + 1) - gammaln(self.trials - y + 1)
        return ways + y * outputs - self.trials * xp.logaddexp(0.0, outputs)

    def derivatives(self, y: Array, f: Array, variance: Array, shape: Any) -> Derivatives:
        expected = self.trials * expit(f)
        return Derivatives(
            self.log_density(np, y, f, 0.0, shape), y - expected, expected * expit(-f)
        )

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.Binomial(n=self.trials, logit_p=outputs, **options)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        return self.scatter(expit(f), shape, rng)

    def scatter(self, means: Array, shape: Array, rng: np.random.Generator) -> Array:
        """The `means` are those of one trial."""
        return rng.binomial(np.asarray(self.trials, np.int64), means).astype(float)

    def own_variance(self, y: Array, shape: Any, constant: Callable[[float], Any] = float) -> Any:
        trials = np.mean(self.trials)
        share = (y.mean() + 0.5 / len(y)) / (trials + 1 / len(y))
        return constant(1 / (trials * share * (1 - share)))

    def scatter_variance(self, mean: Array, square: Array, shape: Array) -> Array:
        """Of one trial."""
        return np.maximum(mean - square, 0)

    def distribution(
        self, linked: Prediction, shapes: Array | None, trials: Array | None
    ) -> Distribution:
        own = np.ones(len(linked.mean)) if trials is None else trials
        return BinomialPrediction(replace(linked, conformity=None), own, linked.conformity)
