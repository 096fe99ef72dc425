"""Carry the doubt about a Gaussian process's hyperparameters into its error bars.

The fit is a mixture of processes, one for each of some draws of the hyperparameters. The draws come
from the Laplace approximation and are corrected by importance weights. Where they are cheap, there
are several rounds.
"""

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fitted import Part
from ...models.model import Model
from ...models.prediction import systematic
from ..checks import point_diagnostics
from ..importance import DOF, Draws
from .conditioning import process_of
from .peak import Peak

_DRAWS_A_ROUND = 130
_MOST_PARTS = 32


def theta_at(peak: Peak, steps: Array) -> Array:
    theta = peak.theta.copy()
    theta[peak.hyperposterior.free] += peak.factor @ steps
    return theta


def importance_draws(peak: Peak, rng: np.random.Generator) -> Draws:
    target, size = peak.hyperposterior, len(peak.factor)
    affordable = int(2.5e7 / sum(len(each) ** 2 for each in target.groups))
    # The more hyperparameters there are, the longer their covariance takes to learn.
    rounds = int(np.clip(affordable // _DRAWS_A_ROUND, 1, max(3, len(target.prior_mean))))
    pairs = int(np.clip(affordable, 12, _DRAWS_A_ROUND)) // 2
    proposals, steps = [(np.zeros(size), np.eye(size))], np.empty((0, size))
    densities: list[float] = []
    for _ in range(rounds):
        mean, factor = proposals[-1]
        half = rng.standard_normal((pairs, size)) / np.sqrt(rng.chisquare(DOF, (pairs, 1)) / DOF)
        new = mean + np.vstack([half, -half]) @ factor.T
        steps = np.vstack([steps, new])
        densities += list(target.log_densities(np.array([theta_at(peak, each) for each in new])))
        draws = Draws.weighted(steps, densities, proposals)
        proposals.append(draws.moments())
    return draws


def integrated_parts(peak: Peak, rng: np.random.Generator) -> tuple[tuple[Part, ...], float]:
    """The mixture, and the effective number of draws behind it."""
    draws, rows, centres = importance_draws(peak, rng), len(peak.data), peak.model.mean.size
    work = centres**2 * max(rows / centres, 1.0)
    count = int(np.clip(8e6 / work, 4 if work < 1e7 else 2, _MOST_PARTS))
    # In order of the signal's variance, so that those chosen spread over it.
    thetas = np.array([theta_at(peak, each) for each in draws.steps])
    order = np.argsort(thetas[:, peak.hyperposterior.alpha])
    chosen, times = np.unique(order[systematic(draws.weights[order], count)], return_counts=True)
    parts = (Part(n / count, *peak.given(thetas[at])) for at, n in zip(chosen, times, strict=True))
    return tuple(parts), draws.effective


def kernel_diagnostics(model: Model, data: Dataset) -> dict[str, float]:
    """Each input's length scale, in its own units."""
    kernel = process_of(model).kernel
    lengths = kernel.lengths * kernel.scale * data.scaling.input_scale
    named = zip(data.schema.names, lengths, strict=True)
    return {f"length_scale[{name}]": float(each) for name, each in named}


def peak_diagnostics(peak: Peak) -> dict[str, float]:
    model, data = peak.model, peak.data
    noise_gamma = peak.noise_determined.sum() + len(model.noise_prior.flat)
    return {
        **point_diagnostics(model, data, peak.point),
        **kernel_diagnostics(model, data),
        "effective_parameters": peak.effective_parameters,
        "noise_effective_parameters": float(noise_gamma),
    }
