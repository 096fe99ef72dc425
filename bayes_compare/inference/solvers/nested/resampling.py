"""The bootstrap for a latent Gaussian model. Each replicate estimates θ again.

The outermost groups are resampled whole, and independent rows one by one. A single series has no parts that
are independent, and nor have crossed groups. There each replicate is simulated from the fit, with new effects
and resampled innovations. Its error is then divided by its own standard errors, as in the bootstrap-t
(Davison and Hinkley 1997, sections 2.4, 3.8 and 8.2).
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
# For each entry of θ, the points that a replicate's searches may try. Most need a hundredth of that.
_MOST_POINTS = 2000


def bootstrap(modes: Modes, replicates: int, rng: np.random.Generator) -> Fit:
    nested, best, structure = modes.nested, modes.best, modes.data.structure
    simulated = structure is not None and (structure.crossed or not structure.groupings)
    samples = (
        _simulated(nested, best, replicates, rng)
        if simulated
        else _new_clusters(nested, replicates, rng)
    )
    found = []
    for rows in samples:
        own = Nested(
            nested.model, rows, best.setting.at.alphas, nested, _new_prior_means(best, rng)
        )
        if own.errors.present:
            own.errors.settle(best.setting.curve, best.weights, best.setting.at.input_errors)
        theta = _likeliest(own, modes)
        if theta is not None and (refit := own.attempt(theta)) is not None:
            found.append((theta, own.mean_weights(refit), refit.factor))
    if len(found) < replicates / 2:
        raise FloatingPointError("most of the resamples do not determine the model")
    thetas, weights, factors = map(np.array, zip(*found, strict=True))
    errors, findings = weights - np.median(weights, axis=0), []
    if simulated:
        # A replicate is to the fit as the fit is to the truth, so its errors are reflected.
        errors, thetas = -_studentised(errors, factors, best.factor), -thetas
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


def _likeliest(replicate: Nested, original: Modes) -> Array | None:
    """A replicate's θ, or None if the search does not settle, as when the curve fits its rows exactly."""
    most = _MOST_POINTS * (len(original.theta) + 1)

    def log_density(theta: Array) -> float:
        return replicate.log_density(theta) if replicate.points_tried < most else -np.inf

    found = maximise(log_density, original.theta, original.factors[0], _TOLERANCE)
    return found.point if replicate.points_tried < most else None


def _new_prior_means(best: Conditional, rng: np.random.Generator) -> Array:
    """A prior that the user stated is a measurement too, so each replicate draws its mean afresh (Oliver,
    He and Reynolds 1996). Otherwise all would agree on a parameter, or on part of a smooth, that rests on its
    prior."""
    precisions = best.setting.precisions * best.setting.curve.stated
    means, stated = np.zeros(len(precisions)), precisions > 0
    means[stated] = rng.normal(0, precisions[stated] ** -0.5)
    return means


def _studentised(errors: Array, factors: Array, factor: Array) -> Array:
    """Each replicate's error, taken from the covariance that its own fit gave to that of the original. The
    map is the symmetric one where the original's is the identity, so a contrast within groups and one between
    them each get their own t distribution."""
    inverse = np.linalg.inv(factor)
    vectors, sds, _ = np.linalg.svd(inverse @ factors)
    along = np.einsum("rij,ri->rj", vectors, errors @ inverse.T) / sds
    return np.einsum("rij,rj->ri", vectors, along) @ factor.T


def _starts(nested: Nested) -> Array:
    """The first row of each part that is resampled whole."""
    groups = nested.data.groups
    return (
        np.arange(len(nested.y))
        if groups is None
        else np.flatnonzero(np.append(True, np.diff(groups) != 0))
    )


def _clusters(nested: Nested, best: Conditional) -> tuple[int, float]:
    """How many there are, and how many the curve leaves to spare: it uses up each one's leverage."""
    starts, solved = _starts(nested), best.covariance.solve(np.ones((len(nested.y), 1)))
    gradients = np.add.reduceat(solved * (best.jacobian @ best.factor), starts)
    leverage = (gradients**2).sum(axis=1) / np.add.reduceat(solved[:, 0], starts)
    return len(starts), max(len(starts) - float(leverage.sum()), 2.0)


def _new_clusters(nested: Nested, replicates: int, rng: np.random.Generator) -> Iterator[Dataset]:
    """A group that is drawn twice counts as two groups, and so does each within it."""
    data, starts = nested.data, _starts(nested)
    for counts in resample_counts(len(starts), replicates, rng):
        drawn = np.arange(len(starts)).repeat(counts)
        sizes = np.diff(starts, append=len(data))[drawn]
        found = data.subset(
            np.repeat(starts[drawn] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        )
        if found.structure:
            copies = np.arange(len(drawn)).repeat(sizes)
            own = (
                np.unique(copies * data.table_rows + each.codes, return_inverse=True)[1]
                for each in found.structure.groupings
            )
            found = replace(found, structure=found.structure.with_codes(np.column_stack(list(own))))
        yield found.with_scaling(data.scaling)


def _simulated(
    nested: Nested, best: Conditional, replicates: int, rng: np.random.Generator
) -> Iterator[Dataset]:
    """The groups' effects are drawn from their fitted distribution. So is a series under rows that are not
    Gaussian, which hide its innovations."""
    data, covariance, setting = nested.data, best.covariance, best.setting
    pool = covariance.innovations(best.residuals[:, None])[:, 0]
    pool = (pool - pool.mean()) / pool.std()
    for _ in range(replicates):
        effects = covariance.drawn_effects(rng.standard_normal(nested.layout.size))
        if nested.dependence.varies_parameters:
            function = nested.function(setting, best.weights, effects)
        else:
            function = (
                nested.function(setting, best.weights) + covariance.at_rows(effects[:, None])[:, 0]
            )
        if nested.gaussian:
            first, second = rng.choice(pool, (2, len(data)))
            y, sides = (
                function + covariance.noise.series(first) + np.sqrt(covariance.white) * second,
                None,
            )
        else:
            function = function + covariance.noise.series(rng.standard_normal(len(data)))
            new = nested.observed.simulate(function, setting.variance, setting.at.shape, rng)
            y, sides = new.y, new.sides
        target = data.scaling.target_shift + data.scaling.target_scale * y
        yield replace(data, target=target, censoring=sides).with_scaling(data.scaling)
