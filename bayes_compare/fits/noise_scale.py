"""The doubt about a constant noise level, as factors on the function variance and the noise variance.

With ν rows' worth of information left to measure the noise, β over its estimate is
Gamma(ν/2, ν/2). Mixing a Gaussian over that gives Student's t with ν degrees of freedom.

Beside known errors, the estimated noise is only a share ρ of a row's variance. A factor t on it is
a factor T = 1 − ρ + ρt on the whole, and so on the function variance. Under a prior that is flat in
the extra sd, ln t has the density T^(−ν/2) exp(−q / 2T) √(t / T), where q puts the peak at t = 1.
With ρ = 1 this is the Gamma distribution again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh_tridiagonal

from ..arrays import Array

# Nodes that give the t interval to a few parts in 10,000, by the least ν that each count serves.
_NODES = ((2000, 1), (100, 2), (30, 3), (15, 4), (9, 6), (5, 9), (3, 14), (0, 28))
# With ν ≤ 2 the mean of t is infinite. This bound on ln t keeps it finite, and the intervals as they are.
_LARGEST = np.log(1e6)


@dataclass(frozen=True)
class NoiseScale:
    """dof: ν, which counts as one if it is less. share: ρ."""

    dof: float
    share: float = 1.0

    def nodes(self, rough: bool = False) -> tuple[Array, Array, Array]:
        """A Gauss rule in ln t: each node's mass, T and t. A `rough` one gives two digits."""
        dof = max(self.dof, 1.0) * (10 if rough else 1)
        count = next(count for least, count in _NODES if dof >= least)
        logs, mass = self._grid
        if count == 1:
            factors, mass = np.array([mass @ np.exp(logs)]), np.ones(1)
        else:
            logs, mass = _gauss_rule(logs, mass, count)
            factors = np.exp(logs)
        return mass, self._whole(factors), factors

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws of T and t."""
        logs, mass = self._grid
        factors = np.exp(np.interp(rng.random(count), np.cumsum(mass) - mass / 2, logs))
        return self._whole(factors), factors

    def _whole(self, factors: Array) -> Array:
        return 1 - self.share + self.share * factors

    @cached_property
    def _grid(self) -> tuple[Array, Array]:
        """Fine steps in ln t, and the probability of each."""
        dof, share = max(self.dof, 1.0), self.share
        logs = min(np.sqrt(2 / dof) / share, 1.0) * np.linspace(-30, 30, 601)
        whole, misfit = self._whole(np.exp(logs)), max(dof - (1 - share) / share, 0.0)
        density = (logs - (dof + 1) * np.log(whole) - misfit / whole) / 2
        mass = np.exp(density - density.max())
        kept = mass > 1e-14
        return np.minimum(logs[kept], _LARGEST), mass[kept] / mass[kept].sum()


def _gauss_rule(points: Array, mass: Array, count: int) -> tuple[Array, Array]:
    """Nodes and masses with the first 2 × count moments of these (Golub and Welsch 1969)."""
    centres, norms = np.empty(count), np.zeros(count + 1)
    previous, current = np.zeros_like(mass), np.sqrt(mass)
    for n in range(count):
        centres[n] = points @ current**2
        following = (points - centres[n]) * current - norms[n] * previous
        norms[n + 1] = np.linalg.norm(following)
        previous, current = current, following / norms[n + 1]
    nodes, vectors = eigh_tridiagonal(centres, norms[1:-1])
    return nodes, vectors[0] ** 2
