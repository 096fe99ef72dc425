"""A prediction on the scale of a link, put on a grid at each point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from .log_prediction import LogPrediction
from .prediction import Prediction

# In sds of the prediction. The end nodes take in the tails.
_EDGES = np.linspace(-5.25, 5.25, 31)
STEP = _EDGES[1] - _EDGES[0]
# Rounding to a node adds a twelfth of the step's square to the variance, which these make up for.
NODES = np.append(_EDGES - STEP / 2, _EDGES[-1] + STEP / 2)[:, None] / np.sqrt(1 + STEP**2 / 12)
# The probabilities below the three nodes of the Gauss-Hermite rule.
SHAPE_LEVELS = (0.0416, 0.5, 0.9584)
_BLUR = 0.4 * STEP**2
# With this shape, a gamma variable is its mean to any digit that matters.
_LARGEST_SHAPE = 1e8
_LOG_BOUND = 35.0


def node_masses(linked: Prediction) -> tuple[Array, Array, Array]:
    """The mass by (node, point), and each point's centre and sd, in which `NODES` are measured."""
    centre, sd = linked.mean, np.maximum(linked.total_sd, 1e-9)
    below = np.array([linked.cdf(centre + each * sd) for each in _EDGES])
    return np.diff(below, axis=0, prepend=0.0, append=1.0).clip(0), centre, sd


@dataclass(frozen=True, eq=False)
class GammaMixture:
    """A gamma variable, given the distribution of the logarithm of its mean. Every node is a gamma
    distribution. It is blurred by a little dispersion of its own, so that a sharp one shows no lumps, and the
    grid is narrowed to make up for that.

    shapes: the posterior's quantiles of the shape at `SHAPE_LEVELS`, or None for a shape without end.
    conformity: as for a `Prediction`, in units of the target's own total sd.
    """

    logs: Prediction
    shapes: Array | None
    conformity: Array | None = None

    @cached_property
    def _rate(self) -> LogPrediction:
        return LogPrediction(self.logs, True)

    @property
    def mean(self) -> Array:
        return self._rate.mean

    @property
    def function_sd(self) -> Array:
        return self._rate.function_sd

    @cached_property
    def noise_sd(self) -> Array:
        mass, excess = self._dispersions
        shared = self._rate.noise_sd**2
        return np.sqrt(self._counting_variance + shared + (self.mean**2 + shared) * (mass @ excess))

    @cached_property
    def total_sd(self) -> Array:
        return np.hypot(self.function_sd, self.noise_sd)

    @property
    def group_share(self) -> Array | None:
        share = self.logs.group_share
        return None if share is None else share * (self._rate.noise_sd / self.noise_sd) ** 2

    def without_noise(self) -> LogPrediction:
        return self._rate.without_noise()

    @cached_property
    def _dispersions(self) -> tuple[Array, Array]:
        """The mass of each shape, and one over it."""
        if self.shapes is None:
            return np.ones(1), np.zeros(1)
        return np.array([1, 4, 1]) / 6, 1 / self.shapes

    @cached_property
    def _mixture(self) -> tuple[Array, Array, Array]:
        """Each gamma distribution's mass, shape and mean, by (dispersion, node, point)."""
        mass, centre, sd = node_masses(self.logs)
        blur = np.clip(_BLUR * sd**2 - self._own_blur, 0, 0.1)
        logs = np.clip(centre + blur / 2 + NODES * np.sqrt(sd**2 - blur), -_LOG_BOUND, _LOG_BOUND)
        shares, excess = (each[:, None, None] for each in self._dispersions)
        shape = 1 / np.maximum(excess + blur * (1 + excess), 1 / _LARGEST_SHAPE)
        return shares * mass, shape, np.exp(logs)[None]

    @property
    def _counting_variance(self) -> Array | float:
        return 0.0

    @property
    def _own_blur(self) -> float:
        """How much of the blur that the grid needs is there already."""
        return 0.0
