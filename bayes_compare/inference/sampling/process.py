"""Sample the hyperparameters of a Gaussian process, with its function integrated out.

The density and its gradient are written out in NumPy, so there is nothing to compile.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Op

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fit import Fit, Part
from ...models.model import Model
from ..process.integration import importance_draws, peak_diagnostics, theta_at
from ..process.peak import find_peak
from .chains import Options, run_chains
from .target import Data, Target

# A process costs a factorisation to predict with, so each chain keeps only this many kernels. With
# few rows the kernels differ far more, and it keeps twice as many.
_KERNELS_A_CHAIN, _FEW_ROWS = 12, 30


def sample(
    method: Options, model: Model, data: Dataset, rng: np.random.Generator, importing: float
) -> Fit:
    peak = find_peak(model, data)
    hyperposterior, free = peak.hyperposterior, peak.hyperposterior.free
    mean, factor = importance_draws(peak, rng).moments()
    centre, axes = theta_at(peak, mean), np.zeros((len(free), len(mean)))
    axes[free] = peak.factor @ factor

    def density(position: Array) -> tuple[float, Array]:
        theta = centre + axes @ position
        if not np.isfinite(value := hyperposterior.log_density(theta)):
            return -np.inf, np.zeros(len(position))
        return value, hyperposterior.gradient(theta) @ axes

    def read(positions: Array, stats: dict[str, Array]) -> list[tuple[Fit, Array]]:
        """Every draw gives its noise. Each stretch of a chain shares the kernel of its middle."""
        thetas, parts = centre + positions @ axes.T, []
        kernels = _KERNELS_A_CHAIN * (2 if len(data) <= _FEW_ROWS else 1)
        for chain in np.split(thetas, method.chains):
            for stretch in np.array_split(chain, min(kernels, len(chain))):
                own, one = peak.given(stretch[len(stretch) // 2])
                assert one.weight_precisions is not None
                posterior = replace(
                    one,
                    weights=one.weights.repeat(len(stretch), axis=0),
                    noise_weights=stretch[:, hyperposterior.alpha + 1 :],
                    weight_precisions=one.weight_precisions.repeat(len(stretch), axis=0),
                )
                parts.append(Part(len(stretch) / len(thetas), own, posterior))
        fit = Fit(data, tuple(parts), diagnostics=peak_diagnostics(peak), sample_stats=stats)
        return [(fit, thetas)]

    def first(rng: np.random.Generator) -> Array:
        return rng.uniform(-1.5, 1.5, len(mean))

    target = Target(_potential, len(mean), {}, None, (density,), first, True, density=density)
    return run_chains(method, target, read, True, rng, importing)[0]


class _ValueAndGradient(Op):
    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, density: Any) -> None:
        self.density = density

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = map(np.asarray, self.density(inputs[0]))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1]]

    # Its name before PyTensor 3.
    L_op = pullback  # type: ignore[assignment]


def _potential(position: Any, data: Data, density: Any) -> None:
    """The density in a PyMC model, for PyMC's own samplers."""
    pm.Potential("hyperparameters", _ValueAndGradient(density).make_node(position).outputs[0])
