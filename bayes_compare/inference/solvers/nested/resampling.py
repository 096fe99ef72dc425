"""The bootstrap for a latent Gaussian model. Each replicate estimates θ again.

Groups are resampled whole, and independent rows one by one. A single series has no parts that are
independent, so its innovations are resampled and passed through the fitted correlation. Each such
replicate's error is then divided by its own standard error, as in the bootstrap-t (Davison and Hinkley
1997, sections 2.4 and 8.2).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from ....arrays import Array
from ....data.dataset import Dataset
from ....findings import caution, use
from ....fits.fit import Fit
from ....fits.fitted import Part
from ...optimise import maximise
from ...resample import few_units, resample_counts
from ..regression import Conditional
from .conditional import Nested
from .modes import Modes
from .results import fit_of, posterior_of

# In nats. A replicate's θ need not be found more closely than a fifth of its sd.
_TOLERANCE = 0.02


def bootstrap(modes: Modes, replicates: int, rng: np.random.Generator) -> Fit:
    nested, best = modes.nested, modes.best
    series = nested.dependence.serial and nested.data.groups is None
    found = []
    for rows in (
        _new_series(nested, best, replicates, rng)
        if series
        else _new_clusters(nested, replicates, rng)
    ):
        prior_means = _new_prior_means(nested, rng)
        own = Nested(nested.model, rows, best.setting.at.alphas, nested, prior_means)
        if own.errors.present:
            own.errors.settle(best.setting.curve, best.weights, best.setting.at.input_errors)
        theta = maximise(own.log_density, modes.theta, modes.factors[0], _TOLERANCE).point
        if (refit := own.attempt(theta)) is not None:
            found.append((theta, own.mean_weights(refit), _typical_sd(refit)))
    if len(found) < replicates / 2:
        raise FloatingPointError("most of the resamples do not determine the model")
    thetas, weights, sds = map(np.array, zip(*found, strict=True))
    errors, findings = weights - np.median(weights, axis=0), []
    if series:
        errors *= -_typical_sd(best) / sds[:, None]
    else:
        clusters, spare = _clusters(nested, best)
        squares = chdtri(spare, rng.permutation(np.arange(len(errors)) + 0.5) / len(errors))
        errors *= np.sqrt(clusters / squares)[:, None]
        findings += few_units(clusters, "rows" if nested.data.groups is None else "groups")
    if len(found) < 0.95 * replicates:
        message = (
            f"{replicates - len(found)} of the {replicates} resamples do not determine the model and are "
            "left out, so the error bars may be too narrow."
        )
        findings.append(caution("resamples-failed", message, use(method="evidence")))
    if nested.model.mean.linear:
        errors -= errors.mean(axis=0)
    thetas += modes.theta - np.median(thetas, axis=0)
    posterior = posterior_of(nested, thetas, nested.mean_weights(best) + errors)
    return fit_of(modes, [Part(1.0, modes.model, posterior)], findings)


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
    gradients = np.add.reduceat(solved * (best.jacobian @ best.factor), starts)
    leverage = (gradients**2).sum(axis=1) / np.add.reduceat(solved[:, 0], starts)
    return len(starts), max(len(starts) - float(leverage.sum()), 2.0)


def _new_clusters(nested: Nested, replicates: int, rng: np.random.Generator) -> Iterator[Dataset]:
    """A group that is drawn twice counts as two groups."""
    data, starts = nested.data, _starts(nested)
    for counts in resample_counts(len(starts), replicates, rng):
        drawn = np.arange(len(starts)).repeat(counts)
        sizes = np.diff(starts, append=len(data))[drawn]
        found = data.subset(
            np.repeat(starts[drawn] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        )
        if found.structure:
            groups = np.arange(len(drawn)).repeat(sizes)
            found = replace(found, structure=replace(found.structure, groups=groups))
        yield found.with_scaling(data.scaling)


def _new_series(
    nested: Nested, best: Conditional, replicates: int, rng: np.random.Generator
) -> Iterator[Dataset]:
    """Rows that are not Gaussian hide their series' innovations, so they are simulated from the model."""
    data = nested.data
    covariance = best.covariance
    scaling = nested.data.scaling
    setting = best.setting
    function, sides = nested.function(setting, best.weights), None
    pool = covariance.innovations(best.residuals[:, None])[:, 0]
    for _ in range(replicates):
        if nested.gaussian:
            first, second = rng.choice((pool - pool.mean()) / pool.std(), (2, len(data)))
            y = function + covariance.shared_errors(first) + np.sqrt(covariance.white) * second
        else:
            shared = covariance.shared_errors(rng.standard_normal(len(data)))
            new = nested.observed.simulate(
                function + shared, setting.variance, setting.at.shape, rng
            )
            y, sides = new.y, new.sides
        target = scaling.target_shift + scaling.target_scale * y
        yield replace(data, target=target, censoring=sides).with_scaling(scaling)
