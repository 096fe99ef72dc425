"""Sample the hyperparameters of a Gaussian process, with its function integrated out."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...models.model import Model
from ..process.integration import importance_draws, peak_diagnostics, theta_at
from ..process.marginal import Hyperposterior
from ..process.peak import find_peak
from .chains import Options, run_chains
from .compiled.process import process_density
from .target import Density, Target

# A process costs a factorisation to predict with, so each chain keeps only this many kernels. With
# few rows the kernels differ far more, and it keeps twice as many.
_KERNELS_A_CHAIN, _FEW_ROWS = 12, 30
# With fewer rows, a gradient takes less time than it does to pass Python's lock between chains.
_WORTH_THREADS = 30
# The length scale of an input that hardly matters has a long tail and a steep wall, where long steps diverge.
_SEVERAL_INPUTS = (200, 0.9)


def sample(
    method: Options, model: Model, data: Dataset, rng: np.random.Generator, importing: float
) -> Fit:
    peak = find_peak(model, data)
    hyperposterior = peak.hyperposterior
    axes = np.zeros((len(peak.theta), len(peak.factor)))
    axes[hyperposterior.free] = peak.factor
    mean, factor = importance_draws(peak, rng).moments()
    centre, axes = theta_at(peak, mean), axes @ factor
    target = Target.written_out(density_along(hyperposterior, centre, axes), len(mean))
    target = replace(target, shares_cores=model.noise.linear and len(data) >= _WORTH_THREADS)
    if data.x.shape[1] > 1:
        target = replace(target, tuning=_SEVERAL_INPUTS)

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

    return run_chains(method, target, read, True, rng, importing)[0]


def density_along(target: Hyperposterior, centre: Array, axes: Array) -> Density:
    """At θ = centre + axes · position."""
    if target.model.noise.linear:
        return process_density(target, centre, axes)

    def density(position: Array) -> tuple[float, Array]:
        theta = centre + axes @ position
        if not np.isfinite(value := target.log_density(theta)):
            return -np.inf, np.zeros(len(position))
        return value, target.gradient(theta) @ axes

    return density
