"""The distribution of successes out of some trials, given that of the log odds.

The curve is the expected number of successes, averaged over any groups and series. For one trial that is
the probability.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import betainc, expit, gammaln, log_expit, logit, logsumexp

from ..arrays import Array
from .linked_grid import NODES, STEP, node_masses
from .prediction import Prediction
from .whole_numbers import WholeNumbers

_NORMALS, _SHARES = hermegauss(20)
_SHARES = _SHARES / _SHARES.sum()
# Keeps the log odds finite.
_LEAST = 1e-15


def probability_moments(log_odds: Array, variance: Array) -> tuple[Array, Array]:
    """The mean and the variance of the probability, where the log odds scatter with this variance."""
    centre, sd = expit(log_odds), np.sqrt(variance)
    shift, square = np.zeros((2, *centre.shape))
    for normal, share in (
        zip(_NORMALS, _SHARES, strict=True) if np.max(sd, initial=0) > 1e-9 else ()
    ):
        apart = expit(log_odds + normal * sd) - centre
        shift += share * apart
        square += share * apart**2
    return np.clip(centre + shift, _LEAST, 1 - _LEAST), np.maximum(square - shift**2, 0)


@dataclass(frozen=True, eq=False)
class ExpectedSuccesses:
    """The curve alone. `log_odds` is the distribution of the logit of its probability, and `mean` is
    the curve at the mean of that."""

    log_odds: Prediction
    trials: Array

    @cached_property
    def mean(self) -> Array:
        return self.bounded(self.log_odds.mean)

    @cached_property
    def function_sd(self) -> Array:
        own = self.log_odds
        return self.trials * np.sqrt(probability_moments(own.mean, own.function_sd**2)[1])

    @property
    def total_sd(self) -> Array:
        return self.function_sd

    def quantile(self, probability: float) -> Array:
        return self.bounded(self.log_odds.quantile(probability))

    def interval(self, level: float) -> tuple[Array, Array]:
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def covers(self, y: Array, level: float) -> Array:
        return self.log_odds.covers(self.unbounded(y), level)

    def unbounded(self, values: Array) -> Array:
        """Numbers of successes, on a scale without bounds."""
        return logit(np.clip(values / self.trials, _LEAST, 1 - _LEAST))

    def bounded(self, values: Array) -> Array:
        """The inverse of `unbounded`."""
        return self.trials * expit(values)


@dataclass(frozen=True, eq=False)
class BinomialPrediction(WholeNumbers):
    """Every node of a grid over the log odds is a binomial distribution. So many trials that their own
    scatter falls between the nodes are taken to be normal on the scale of the log odds."""

    log_odds: Prediction
    trials: Array
    conformity: Array | None = None

    @cached_property
    def _curve(self) -> ExpectedSuccesses:
        own = self.log_odds
        means, spread = probability_moments(own.means, own.noise_variances)
        slopes = 1 - spread / (means * (1 - means))
        averaged = replace(
            own.without_noise(),
            means=logit(means),
            function_variances=own.function_variances * slopes**2,
        )
        return ExpectedSuccesses(averaged, self.trials)

    @property
    def greatest(self) -> Array:
        return self.trials

    @cached_property
    def mean(self) -> Array:
        curve = self._curve.log_odds
        return self.trials * probability_moments(curve.mean, curve.function_sd**2)[0]

    @property
    def function_sd(self) -> Array:
        return self._curve.function_sd

    @cached_property
    def _shared_variance(self) -> Array:
        """Of the probability, from groups and a series."""
        return probability_moments(self.log_odds.mean, self.log_odds.noise_sd**2)[1]

    @cached_property
    def noise_sd(self) -> Array:
        binomial = np.maximum(
            self.mean - (self.mean**2 + self.function_sd**2) / self.trials, 1e-300
        )
        return np.sqrt(binomial + self.trials * (self.trials - 1) * self._shared_variance)

    @cached_property
    def total_sd(self) -> Array:
        return np.hypot(self.function_sd, self.noise_sd)

    @property
    def group_share(self) -> Array | None:
        if (share := self.log_odds.group_share) is None:
            return None
        return np.minimum(share * self.trials**2 * self._shared_variance / self.noise_sd**2, 1.0)

    def without_noise(self) -> ExpectedSuccesses:
        return self._curve

    def log_density(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        (mass, nodes), trials = self._grid, self.trials
        whole = np.clip(np.round(y), 0, trials)
        ways = gammaln(trials + 1) - gammaln(whole + 1) - gammaln(trials - whole + 1)
        found = ways + logsumexp(whole * nodes + trials * log_expit(-nodes), b=mass, axis=0)
        variance = 1 / (whole + 0.5) + 1 / (trials - whole + 0.5)
        if (sharp := self._between_nodes(variance)).any():
            at = logit((whole + 0.5) / (trials + 1))
            found = np.where(
                sharp, self._blurred(variance).log_density(at) + np.log(variance), found
            )
        return np.where(y == whole, found, -np.inf)

    def cdf(self, y: Array, points: Array | slice = slice(None)) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean[points], np.nan)
        mass, nodes = (each[:, points] for each in self._grid)
        trials = self.trials[points]
        whole = np.clip(np.floor(y), 0, trials - 1)
        found = (mass * betainc(trials - whole, whole + 1, expit(-nodes))).sum(axis=0)
        variance, at = np.ones(len(self.trials)), np.zeros(len(self.trials))
        variance[points], at[points] = (
            1 / (whole + 1) + 1 / (trials - whole),
            logit((whole + 1) / (trials + 1)),
        )
        if (sharp := self._between_nodes(variance)[points]).any():
            found = np.where(sharp, self._blurred(variance).cdf(at)[points], found)
        return np.where(y >= trials, 1.0, np.clip(found, 0.0, 1.0)) * (y >= 0)

    @cached_property
    def _grid(self) -> tuple[Array, Array]:
        """The mass and the log odds, by (node, point)."""
        mass, centre, sd = node_masses(self.log_odds)
        return mass, centre + NODES * sd

    def _between_nodes(self, variance: Array) -> Array:
        """Whether a scatter of this variance, on the scale of the log odds, is too narrow for the grid."""
        return (np.sqrt(variance) < STEP * self.log_odds.total_sd / 1.5) & (variance < 0.2)

    def _blurred(self, variance: Array) -> Prediction:
        return replace(self.log_odds, noise_variances=self.log_odds.noise_variances + variance)
