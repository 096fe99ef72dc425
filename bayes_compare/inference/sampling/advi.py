"""PyMC's automatic differentiation variational inference (Kucukelbir et al. 2017), and a check of it.

ADVI's steps have one size for all variables, and it stops after a set number of them. So it runs in
coordinates z, with the model's unconstrained variables at centre + axes · z, where the posterior is
roughly standard normal. The axes are diagonal for a mean-field Gaussian, so that the family is the same.
"""

import math
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor
from arviz_stats.base import array_stats
from pytensor.gradient import disconnected_grad

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...models.isolation import isolated_model
from ...models.model import Model
from ..diagnostics import with_kernel_checked
from ..solvers.choice import solver_for
from ..solvers.confinement import with_confinement_checked
from .density import Density, Whitened, sampled_model
from .ops import LogDensity, LogDensityOp
from .target import Target

# Adam's learning rate falls from the first to the second over the first half of the steps. The result is
# the mean of the parameters over the second half.
_RATES = (0.03, 0.003)

# No axis is longer than this, in units of each variable's sd with the others held.
_WIDEST = 30.0

# In z. A wide start would throw a network's weights out of their curved valleys, and be slow to narrow.
_FIRST_SD = 0.1

_CHECKED_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Approximation:
    """fit: has draws from it as its members.
    pareto_k: the shape of the tail of the ratios of the posterior's density to the approximation's.
    drift: how far the end of any 95% interval in z moved between the last two quarters of the steps, in sds.
    """

    fit: Fit
    pareto_k: float
    drift: float


def approximate(
    model: Model, data: Dataset, full_rank: bool, steps: int, draws: int, rng: np.random.Generator
) -> Approximation:
    """A free kernel comes with its function integrated out. Shared errors come in the solver's coordinates,
    since no Gaussian fits their funnel."""
    optimum = solver_for(model, data).for_sampling(rng, True)
    collapsed = optimum.collapsed(True) if len(optimum.model.mean.hyperparameters) else None
    with sampled_model() as built:
        target = Target(optimum, collapsed, standardise=model.latent)
        target.add_likelihood()
        density = Density(built, [target])
        whitened = Whitened.about(
            density, density.start([optimum]), ~density.standard, full_rank, _WIDEST
        )
        size = len(whitened.centre)
        with isolated_model():
            mean, factor, drift = _optimised(whitened, size, full_rank, steps, rng)
        normals = rng.standard_normal((max(draws, _CHECKED_DRAWS), size))
        z = mean + normals @ factor.T
        ratios = np.array([whitened(each)[0] for each in z]) + (normals**2).sum(axis=1) / 2
        fit = target.fit(target.unknowns(whitened.positions(z[:draws])), _chains(draws), rng)
    fit = with_kernel_checked(with_confinement_checked(fit, target.held))
    fit = fit.with_diagnostics({"compile_seconds": density.compile_seconds})
    return Approximation(fit, pareto_k(ratios), drift)


def _chains(draws: int) -> int:
    """As how many chains the draws count, which decides how many kernels a Gaussian process keeps."""
    return math.gcd(draws, 4)


def pareto_k(log_ratios: Array) -> float:
    """Above 0.7, the posterior has much probability where the approximation has next to none (Yao et al.
    2018). It is infinite if the density is not finite at some draw."""
    if not np.isfinite(log_ratios).all():
        return np.inf
    # ArviZ takes the reciprocals of the ratios, as leave-one-out has them.
    return float(array_stats.psislw(-log_ratios)[1])


def _optimised(
    density: LogDensity, size: int, full_rank: bool, steps: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """In the open model, which is empty: the mean, a factor of the covariance, and the drift."""
    z = pm.Flat("z", shape=size)
    value, gradient = LogDensityOp(density).make_node(disconnected_grad(z)).outputs
    pm.Potential("logp", value + (gradient * (z - disconnected_grad(z))).sum())
    inference = (pm.FullRankADVI if full_rank else pm.ADVI)(random_seed=int(rng.integers(2**30)))
    group, rate, half = inference.approx.groups[0], pytensor.shared(_RATES[0]), steps // 2
    # Its own loop would swallow Ctrl-C. Without a score, every step would reuse the first one's random draw.
    step = inference.objective.step_function(obj_optimizer=pm.adam(learning_rate=rate), score=True)
    parameters = group.params_dict
    first = np.ones(size) if "rho" in parameters else np.eye(size)[np.tril_indices(size)]
    parameters["rho" if "rho" in parameters else "L_tril"].set_value(
        first * np.log(np.expm1(_FIRST_SD))
    )
    for each in np.geomspace(*_RATES, half):
        rate.set_value(each)
        step()
    quarters = [dict.fromkeys(parameters, 0.0) for _ in range(2)]
    for sums in quarters:
        for _ in range(half // 2):
            step()
            for name, parameter in parameters.items():
                sums[name] += parameter.get_value(borrow=True) / (half // 2)
    moments = pm.compile([], [group.mean, group.cov], mode="FAST_COMPILE")

    def mean_of(chosen: list[dict[str, float]]) -> tuple[Array, Array]:
        for name, parameter in parameters.items():
            parameter.set_value(np.mean([each[name] for each in chosen], axis=0))
        return moments()

    (early, before), (late, after), (mean, covariance) = map(
        mean_of, (quarters[:1], quarters[1:], quarters)
    )
    if not np.isfinite(covariance).all() or not np.isfinite(mean).all():
        raise FloatingPointError("a step of ADVI was not finite")
    sds = [np.sqrt(np.diag(each)) for each in (before, after, covariance)]
    moved = (np.abs(late - early) + 2 * np.abs(sds[1] - sds[0])) / sds[2]
    return mean, np.linalg.cholesky(covariance), float(moved.max())
