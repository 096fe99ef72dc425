"""PyMC's automatic differentiation variational inference (Kucukelbir et al. 2017), and a check of it.

ADVI's steps have one size for all variables, and it stops after a set number of them. So it runs in
coordinates z, with the model's unconstrained variables at centre + axes · z, where the posterior is
roughly standard normal. The axes are diagonal for a mean-field Gaussian, so that the family is the same.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from arviz_stats.base import array_stats
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import join_nonshared_inputs
from pytensor.gradient import disconnected_grad
from pytensor.graph.op import Op
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.variable import TensorConstant

from ..arrays import Array
from ..models.isolation import isolated_model
from .sampling.pymc_density import interpreted, lock, quiet

# Adam's learning rate falls from the first to the second over the first half of the steps. The result is
# the mean of the parameters over the second half.
_RATES = (0.03, 0.003)
# No axis is longer than this, in units of each variable's sd with the others held.
_WIDEST = 30.0
# In z. A wide start would throw a network's weights out of their curved valleys, and be slow to narrow.
_FIRST_SD = 0.1
_CHECKED_DRAWS = 4000

LogDensity = Callable[[Array], tuple[Any, Array]]


@dataclass(frozen=True, eq=False)
class Approximation:
    """draws: of each variable that has no value by row.
    pareto_k: the shape of the tail of the ratios of the posterior's density to the approximation's.
    drift: how far the end of any 95% interval in z moved between the last two quarters of the steps, in sds.
    """

    draws: dict[str, Array]
    pareto_k: float
    drift: float
    compile_seconds: float


def approximate(
    model: pm.Model,
    start: Mapping[str, Any],
    full_rank: bool,
    steps: int,
    draws: int,
    rng: np.random.Generator,
) -> Approximation:
    """`start` has values near the posterior's centre, for any of the model's variables."""
    with lock, quiet(), isolated_model():
        started = time.perf_counter()
        given = {each: start[each.name] for each in model.free_RVs if each.name in start}
        with interpreted():
            point = make_initial_point_fn(model=model, overrides=given)(0)
        named = [*model.free_RVs, *(each for each in model.deterministics if not each.ndim)]
        (logp, *values), flat = join_nonshared_inputs(
            point, [model.logp(), *model.replace_rvs_by_values(named)], model.value_vars
        )
        logp = _with_rows_as_data(logp)
        density = pm.compile([flat], [logp, pt.grad(logp, flat)])
        centre = np.concatenate([np.ravel(point[each.name]) for each in model.value_vars])
        density(centre)  # The first call may be the one that compiles.
        compiling = time.perf_counter() - started
        axes = _axes(density, centre, full_rank)

        def along(z: Array) -> tuple[Array, Array]:
            value, gradient = density(centre + axes @ z)
            return value, gradient @ axes

        mean, factor, drift = _optimised(along, len(centre), full_rank, steps, rng)
        with interpreted():
            read = pm.compile([flat], values)
        normals = rng.standard_normal((max(draws, _CHECKED_DRAWS), len(centre)))
        positions = centre + (mean + normals @ factor.T) @ axes.T
        ratios = np.array([density(each)[0] for each in positions]) + (normals**2).sum(axis=1) / 2
        columns = zip(*map(read, positions[:draws]), strict=True)
        found = {each.name: np.array(own) for each, own in zip(named, columns, strict=True)}
    return Approximation(found, pareto_k(ratios), drift, compiling)


def _with_rows_as_data(graph: Any) -> Any:
    """The rows and the priors' numbers are constants of the model, so it would be compiled afresh for every
    fit. As variables they leave its code the same."""
    own = [
        each
        for each in ancestors([graph])
        if isinstance(each, TensorConstant)
        and each.dtype == "float64"
        and (2 * each.data % 1 > 0).any()
    ]
    data: dict[Any, Any] = {
        each: pytensor.shared(np.array(each.data), shape=each.type.shape) for each in own
    }
    return graph_replace(graph, data)


class _Compiled(Op):
    """A log density and its gradient that are compiled already, so that ADVI's own graph stays small."""

    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, density: LogDensity) -> None:
        self.density = density

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = map(np.array, self.density(inputs[0]))


def pareto_k(log_ratios: Array) -> float:
    """Above 0.7, the posterior has much probability where the approximation has next to none (Yao et al.
    2018). It is infinite if the density is not finite at some draw."""
    if not np.isfinite(log_ratios).all():
        return np.inf
    # ArviZ takes the reciprocals of the ratios, as leave-one-out has them.
    return float(array_stats.psislw(-log_ratios)[1])


def _axes(density: LogDensity, centre: Array, full_rank: bool) -> Array:
    """From the curvature at the centre, by differences over about one sd of each variable."""
    height, widths, columns = density(centre)[0], 1e-3 * (np.abs(centre) + 1e-6), []
    for n, direction in enumerate(np.eye(len(centre))):
        for _ in range(30):
            ahead, behind = (density(centre + side * widths[n] * direction) for side in (1, -1))
            fall = abs(2 * height - ahead[0] - behind[0])
            if 0.25 < fall < 1.5:
                break
            widths[n] *= (
                np.clip(np.sqrt(0.7 / max(fall, 1e-6)), 0.2, 30) if np.isfinite(fall) else 0.2
            )
        columns.append(np.nan_to_num((behind[1] - ahead[1]) / 2, posinf=0.0, neginf=0.0))
    if not full_rank:
        return np.diag(widths)
    curvature = np.array(columns) * widths
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return widths[:, None] * vectors / np.sqrt(np.maximum(np.abs(values), _WIDEST**-2))


def _optimised(
    density: LogDensity, size: int, full_rank: bool, steps: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """In the open model, which is empty: the mean, a factor of the covariance, and the drift."""
    z = pm.Flat("z", shape=size)
    value, gradient = _Compiled(density).make_node(disconnected_grad(z)).outputs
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
