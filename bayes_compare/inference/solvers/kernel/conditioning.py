"""The posterior of a Gaussian process's function, given its hyperparameters."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from ....arrays import Array, blocks, spaced
from ....data.dataset import Dataset
from ....fits.posterior import Posterior
from ....models.curves.process import GaussianProcess
from ....models.linalg import inverse_factor
from ....models.model import Model

# Inducing rows for each effective parameter, and a number of them that is cheap in any case.
_PER_PARAMETER, _ENOUGH_CENTRES = 3, 300


def process_of(model: Model) -> GaussianProcess:
    """The mean curve of a model that this solver was chosen for."""
    return cast(GaussianProcess, model.mean)


def with_centres(
    curve: GaussianProcess, x: Array, noise: Array, effective_parameters: float
) -> GaussianProcess:
    """On all the rows, or else on inducing rows: as many as it takes to leave out far less variance
    than the rows, with these noise variances, leave in the posterior. There are at most a few for each
    effective parameter, since the rows say next to nothing of what more would add."""
    curve = replace(curve, centres=x, nugget=None, projection=None, absorbed=0.0)
    if len(x) <= curve.most_centres:
        return curve
    most = min(curve.most_centres, max(int(_PER_PARAMETER * effective_parameters), _ENOUGH_CENTRES))
    some = spaced(len(x), max(2000, 2 * most))
    pool = x[np.unique([*some, *x.argmin(axis=0), *x.argmax(axis=0)])]
    tolerance = 0.01 * np.quantile(noise, 0.05) / len(x) / curve.signal_variance
    return replace(curve, centres=curve.kernel.inducing_rows(pool, most, tolerance))


def conditioned(
    model: Model, data: Dataset, logs: Array, alpha: float, target: Array, noise: Array
) -> tuple[Model, Posterior]:
    """The model with this kernel, and one Gaussian over its weights, given each row's target and
    noise variance. The noise weights are left at zero."""
    curve = process_of(model)
    curve = replace(
        curve,
        kernel=curve.kernel.at(logs),
        signal_variance=1 / alpha,
        projection=None,
        absorbed=0.0,
    )
    if len(data) <= curve.most_centres:
        curve = replace(curve, centres=data.x, nugget=alpha * noise)
        weights, axes = _on_all_rows(curve, target)
    else:
        curve = replace(curve, nugget=None)
        weights, axes = _on_inducing_rows(curve, data.x, target, noise)
    posterior = Posterior(
        weights[None],
        np.zeros((1, model.noise.size)),
        axes=axes,
        weight_precisions=np.array([[alpha]]),
    )
    return replace(model, mean=curve, start=None), posterior


def at_own_rows(
    model: Model, posterior: Posterior, rows: Dataset, noise: Array
) -> tuple[Array, Array]:
    """The function and the leverage at rows that this result of `conditioned` has seen.

    A prediction gives what inducing rows leave out its prior. At such a row that part is known better: it
    takes its share of the row's residual. Without that the leverage could pass one.
    """
    curve = process_of(model)
    if curve.nugget is not None:
        mean, variance = posterior.moments(curve, rows.x)
        return mean, variance / noise
    mean, variance, omitted = np.empty((3, len(rows)))
    for at in blocks(len(rows), curve.size, least=curve.size):
        features = curve.features(rows.x[at])
        mean[at] = features @ posterior.weights[0]
        variance[at] = ((features @ posterior.axes) ** 2).sum(axis=1)
        omitted[at] = curve.signal_variance * curve.omitted_variance(rows.x[at], features)
    share = omitted / (omitted + noise)
    return mean + share * (rows.y - mean), share + (1 - share) ** 2 * variance / noise


def _on_all_rows(curve: GaussianProcess, target: Array) -> tuple[Array, Array]:
    """The nugget has taken care of all the doubt but that about the intercept."""
    whitened, ones = target @ curve.whitening, curve.whitening.sum(axis=0)
    direction = np.append(1.0, -ones)
    weights = np.append(0.0, whitened) + direction * (ones @ whitened) / (ones @ ones)
    return weights, direction[:, None] * np.sqrt(curve.signal_variance / (ones @ ones))


def _on_inducing_rows(
    curve: GaussianProcess, x: Array, target: Array, noise: Array
) -> tuple[Array, Array]:
    """What the basis leaves out at each row counts as noise there (Snelson and Ghahramani 2006)."""
    gram: Any = 0.0
    for at in blocks(len(x), curve.size, least=curve.size):
        features = curve.features(x[at])
        variance = noise[at] + curve.signal_variance * curve.omitted_variance(x[at], features)
        rows = np.column_stack([features, target[at]]) / np.sqrt(variance)[:, None]
        gram = gram + rows.T @ rows
    prior = np.append(0.0, np.full(curve.size - 1, 1 / curve.signal_variance))
    # The floor keeps the sum definite when the noise is all but zero.
    hessian = gram[:-1, :-1] + np.diag(prior + 1e-13 * gram.diagonal()[:-1])
    axes = inverse_factor(hessian)
    return axes @ (gram[-1, :-1] @ axes), axes
