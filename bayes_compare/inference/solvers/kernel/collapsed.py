"""A Gaussian process's marginal likelihood, for a sampler of its hyperparameters."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....fits.fitted import Part
from ....fits.posterior import Posterior
from ....models.model import Model
from ....models.variables import Unknowns
from ..base import Collapsed
from .marginal import Hyperposterior

# A process costs a factorisation to predict with, so each chain keeps only this many kernels. With
# few rows the kernels differ far more, and it keeps twice as many.
_KERNELS_A_CHAIN, _FEW_ROWS = 12, 30


class KernelCollapsed(Collapsed):
    """`given` makes the posterior of the function at one θ."""

    inputs = ("kernel", "alphas", "noise_weights")

    def __init__(
        self, target: Hyperposterior, given: Callable[[Array], tuple[Model, Posterior]]
    ) -> None:
        self.target, self.given, self.outer = target, given, target.model.mean.size
        self._order = np.argsort(target.z[:, 0], kind="stable")
        self._z, self._y = target.z[self._order, 0], target.y[self._order]
        if target.z.shape[1] > 1:
            # The length scale of an input that hardly matters has a long tail and a steep wall, where
            # long steps diverge.
            self.tuning = (200, 0.9)

    def log_likelihood(self, at: Unknowns) -> tuple[float, Unknowns]:
        target, theta = self.target, np.concatenate([at[slot] for slot in self.inputs])
        value, gradient = -np.inf, np.zeros(len(theta))
        if target.z.shape[1] == 1 and target.in_bounds(theta):
            value, gradient = self._by_filter(theta)
        elif np.isfinite(value := target.log_likelihood(theta)):
            gradient = target.likelihood_gradient(theta)
        end = target.alpha + 1
        return value, {
            "kernel": gradient[: end - 1],
            "alphas": gradient[end - 1 : end],
            "noise_weights": gradient[end:],
        }

    def parts(self, draws: Unknowns, chains: int, rng: np.random.Generator) -> tuple[Part, ...]:
        """Every draw gives its noise. Each stretch of a chain shares the kernel of its middle."""
        thetas, parts = np.hstack([draws[slot] for slot in self.inputs]), []
        kernels = _KERNELS_A_CHAIN * (2 if len(self._y) <= _FEW_ROWS else 1)
        for chain in np.split(thetas, chains):
            for stretch in np.array_split(chain, min(kernels, len(chain))):
                model, one = self.given(stretch[len(stretch) // 2])
                assert one.weight_precisions is not None
                posterior = replace(
                    one,
                    weights=one.weights.repeat(len(stretch), axis=0),
                    noise_weights=stretch[:, self.target.alpha + 1 :],
                    weight_precisions=one.weight_precisions.repeat(len(stretch), axis=0),
                )
                parts.append(Part(len(stretch) / len(thetas), model, posterior))
        return tuple(parts)

    def _by_filter(self, theta: Array) -> tuple[float, Array]:
        from .compiled_filter import by_filter  # Importing Numba takes a while.

        own, noise = self.target.noise(theta)
        gradient, (a, diagonal, by_noise) = np.zeros(len(theta)), np.empty((3, len(own)))
        value = by_filter(theta, gradient, self._z, self._y, 1 / noise[self._order], a, diagonal)
        by_noise[self._order] = (a**2 - diagonal) / 2
        return value, self.target.with_noise_gradient(gradient, theta, own, by_noise)
