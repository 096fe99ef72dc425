"""The bootstrap for a latent Gaussian model. Each replicate estimates θ again.

Groups are resampled whole, and independent rows one by one. A single series has no parts that are
independent, so its innovations are resampled and passed through the fitted correlation. Each such
replicate's error is then divided by its own standard error, as in the bootstrap-t (Davison and Hinkley
1997, sections 2.4 and 8.2).
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...fits.fitted import Part
from .ascent import ascend
from .nested import Conditional, Nested
from .results import fit_of, posterior_of
from .solution import Solution

# In nats. A replicate's θ need not be found more closely than a fifth of its sd.
_TOLERANCE = 0.02
_FEW_CLUSTERS = 15


def bootstrap(solution: Solution, replicates: int, rng: np.random.Generator) -> Fit:
    nested, best = solution.nested, solution.best
    series = nested.dependence.serial and nested.data.groups is None
    covariance, found = solution.factors[0] @ solution.factors[0].T, []
    for _ in range(replicates):
        rows = _new_series(nested, best, rng) if series else _new_clusters(nested, rng)
        prior_means = _new_prior_means(nested, rng)
        own = Nested(nested.model, rows, best.setting.at.alphas, nested, prior_means)
        if own.errors.present:
            own.errors.settle(best.setting.curve, best.weights, best.setting.at.input_errors)
        theta = ascend(own.log_density, solution.theta, covariance, _TOLERANCE).point
        if (refit := own.attempt(theta)) is not None:
            found.append((theta, own.mean_weights(refit), _typical_sd(refit)))
    if len(found) < replicates / 2:
        raise FloatingPointError("most of the resamples do not determine the model")
    thetas, weights, sds = map(np.array, zip(*found, strict=True))
    errors, warnings = weights - np.median(weights, axis=0), []
    if series:
        errors *= -_typical_sd(best) / sds[:, None]
    else:
        clusters, spare = _clusters(nested, best)
        squares = chdtri(spare, rng.permutation(np.arange(len(errors)) + 0.5) / len(errors))
        errors *= np.sqrt(clusters / squares)[:, None]
        if clusters < _FEW_CLUSTERS:
            warnings.append(
                f"{clusters} {'rows' if nested.data.groups is None else 'groups'} are too few to stand in "
                "for the population, so the bootstrap's intervals are rough, even with its small-sample "
                "correction. "
                'Use --methods evidence (method="evidence").'
            )
    if len(found) < 0.95 * replicates:
        warnings.append(
            f"{replicates - len(found)} of the {replicates} resamples do not determine the model and are "
            "left out, so the error bars may be too narrow. "
            'Use --methods evidence (method="evidence").'
        )
    if nested.model.mean.linear:
        errors -= errors.mean(axis=0)
    thetas += solution.theta - np.median(thetas, axis=0)
    posterior = posterior_of(nested, thetas, nested.mean_weights(best) + errors)
    return fit_of(solution, [Part(1.0, solution.model, posterior)], warnings)


def _new_prior_means(nested: Nested, rng: np.random.Generator) -> Array:
    """A prior that the user stated is a measurement too, so each replicate draws its mean afresh (Oliver,
    He and Reynolds 1996). Otherwise all would agree on a parameter that rests on its prior."""
    precisions = nested.model.weight_prior.known
    means, stated = np.zeros(len(precisions)), precisions > 0
    means[stated] = rng.normal(0, precisions[stated] ** -0.5)
    return means


def _typical_sd(found: Conditional) -> float:
    return float(np.linalg.norm(found.jacobian @ found.factor))


def _starts(nested: Nested) -> Array:
    """The first row of each part that is resampled whole."""
    return np.arange(len(nested.y)) if nested.data.groups is None else nested.layout.starts


def _clusters(nested: Nested, best: Conditional) -> tuple[int, float]:
    """How many there are, and how many the curve leaves to spare: it uses up each one's leverage."""
    starts, solved = _starts(nested), best.covariance.solve(np.ones((len(nested.y), 1)))
    pulls = np.add.reduceat(solved * (best.jacobian @ best.factor), starts)
    leverage = (pulls**2).sum(axis=1) / np.add.reduceat(solved[:, 0], starts)
    return len(starts), max(len(starts) - float(leverage.sum()), 2.0)


def _new_clusters(nested: Nested, rng: np.random.Generator) -> Dataset:
    """A group that is drawn twice counts as two groups."""
    data, starts = nested.data, _starts(nested)
    drawn = rng.integers(len(starts), size=len(starts))
    sizes = np.diff(starts, append=len(data))[drawn]
    rows = np.repeat(starts[drawn] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    found = data.subset(rows)
    if found.structure:
        found = replace(
            found, structure=replace(found.structure, groups=np.arange(len(drawn)).repeat(sizes))
        )
    return found.with_scaling(data.scaling)


def _new_series(nested: Nested, best: Conditional, rng: np.random.Generator) -> Dataset:
    """Counts hide their series' innovations, which are then taken to be Gaussian."""
    data, covariance, scaling = nested.data, best.covariance, nested.data.scaling
    function, size = nested.function(best.setting, best.weights), best.setting.at.shape
    if nested.model.likelihood.counts:
        means = np.exp(function + covariance.shared_errors(rng.standard_normal(len(data))))
        y = rng.poisson(means * (rng.gamma(size, 1 / size, len(data)) if size else 1.0)) * 1.0
    else:
        pool = covariance.innovations((data.y - function)[:, None])[:, 0]
        first, second = rng.choice((pool - pool.mean()) / pool.std(), (2, len(data)))
        y = function + covariance.shared_errors(first) + np.sqrt(covariance.white) * second
    return replace(data, target=scaling.target_shift + scaling.target_scale * y).with_scaling(
        scaling
    )
