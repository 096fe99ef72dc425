"""One draw from a fit's posterior, as a fit that is sure of it.

Whatever can be asked of a fit can then be asked of the truth, by the same code.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ...arrays import Array, spaced
from ...errors import InputError
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...fits.noise_scale import NoiseScale
from ...fits.posterior import Posterior
from ...models.curves.base import Curve
from ...models.weight_prior import Block

_TRIES = 100
# What a process's basis leaves out is drawn at so many rows, and at the probes.
_MOST_ROWS = 800


@dataclass(frozen=True, eq=False)
class _WithRest(Curve):
    """A curve plus a known function of the scaled inputs: the part of a draw that no weights can hold."""

    curve: Curve
    rest: Callable[[Array], Array]

    @property
    def linear(self) -> bool:
        return False

    @property
    def nonparametric(self) -> bool:
        return self.curve.nonparametric

    def blocks(self, grouping: str) -> list[Block]:
        return self.curve.blocks(grouping)

    def features(self, x: Array) -> Array:
        return np.column_stack([self.curve.features(x), self.rest(x)])

    def values_at(self, weights: Array, features: Array) -> Array:
        return self.curve.values_at(weights, features[:, :-1]) + features[:, -1]


def drawn_truth(fit: Fit, x: Array, probes: Array, rng: np.random.Generator) -> Fit:
    """`x` and `probes` are the scaled inputs at which targets will be simulated and the curve judged."""
    support = np.unique(np.vstack([x[spaced(len(x), _MOST_ROWS)], probes]), axis=0)
    shares = np.array([part.share for part in fit.parts])
    for _ in range(_TRIES):
        part = fit.parts[rng.choice(len(shares), p=shares / shares.sum())]
        if truth := _drawn_part(part, x, support, rng):
            # Without a penalty, its coefficients are quoted as they are.
            return Fit(fit.data, (truth,), diagnostics={"penalty": 0.0})
    raise InputError(
        f"The curves that {fit.method} draws are not finite at these rows, or are far from its fit, so "
        "nothing can be simulated. Check the rows, or compare with hmc among the methods."
    )


def _drawn_part(part: Part, x: Array, support: Array, rng: np.random.Generator) -> Part | None:
    """None for a curve that the rows rule out, as a Gaussian on an equation's parameters can give."""
    model, posterior, curve = part.model, part.posterior, part.model.mean
    n = rng.choice(len(posterior.weights), p=posterior.shares)
    noise_weights, widening = _drawn_noise(posterior, n, rng)
    member, step = posterior.weights[n], np.zeros(curve.size)
    if posterior.axes is not None:
        spread = 1.0 if posterior.spread is None else posterior.spread[n]
        step = widening * posterior.axes @ (spread * rng.standard_normal(posterior.axes.shape[1]))

    drawn = curve
    if curve.multimodal:
        # A network's Gaussian holds only for its tangent.
        weights, drawn = member, _WithRest(curve, lambda at: curve.jacobian(member, at) @ step)
    else:
        centre = posterior.shares @ posterior.weights
        member = centre + widening * (member - centre)
        weights = member + step
    if curve.equation:
        weights = weights if curve.limits is None else np.clip(weights, *curve.limits)
        if not _near_tangent(curve, member, weights, x):
            return None
    if curve.nonparametric:
        variance = posterior.signal_variances(curve)[n]
        drawn = _WithRest(curve, _drawn_omitted(curve, variance, support, rng))
    sure = Posterior(
        weights[None],
        noise_weights[None],
        shape=None if posterior.shape is None else posterior.shape[[n]],
        dependence=None if posterior.dependence is None else posterior.dependence[[n]],
    )
    return Part(1.0, replace(model, mean=drawn), sure)


def _drawn_noise(posterior: Posterior, n: int, rng: np.random.Generator) -> tuple[Array, float]:
    """A draw of component n's noise weights, and the factor on the weights' sds that goes with it."""
    weights, variance = posterior.noise_weights[n].copy(), posterior.inflation
    if posterior.noise_axes is not None:
        weights += posterior.noise_axes @ rng.standard_normal(posterior.noise_axes.shape[1])
    if posterior.noise_dof is not None:
        (whole,), (noise,) = NoiseScale(posterior.noise_dof, posterior.noise_share).draw(1, rng)
        weights[0] -= np.log(noise)
        variance *= whole
    return weights, float(np.sqrt(variance))


def _near_tangent(curve: Curve, start: Array, weights: Array, x: Array) -> bool:
    """Whether an equation is finite at these weights, and within a fifth of its range of where its tangent
    at the start would put it."""
    with np.errstate(all="ignore"):
        before, after = curve.values(np.array([start, weights]), x)
        apart = after - before - curve.jacobian(start, x) @ (weights - start)
    return bool(np.sqrt(np.mean(apart**2)) <= np.ptp(before) / 5 + 1e-9)


def _drawn_omitted(
    curve: Curve, variance: float, support: Array, rng: np.random.Generator
) -> Callable[[Array], Array]:
    """What a process's basis leaves out: a draw at the support, and its conditional mean elsewhere."""
    covariance = curve.omitted_covariance(support, support)
    factor, order, rank, _ = lapack.dpstrf(covariance, tol=1e-6 * covariance.max() + 1e-12)
    if not rank:
        return lambda x: np.zeros(len(x))
    anchors = support[order[:rank] - 1]
    weights = solve_triangular(factor[:rank, :rank], rng.normal(0, np.sqrt(variance), rank))
    return lambda x: curve.omitted_covariance(x, anchors) @ weights
