"""New targets from a truth, at a design's own inputs, groups and times."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...fits.predictor import Predictor, modelled
from ...models.input_errors import corrects
from ...models.shared.dependence import Dependence
from ...models.shared.layout import Layout
from ...models.shared.noise_covariance import SeriesNoise

# The draws of the fitted noise to which heavy-tailed residuals are matched.
_MATCHED = 2000


def simulated(truth: Fit, residuals: Array | None, rng: np.random.Generator) -> Dataset:
    """The truth's rows with new targets. Every group gets new effects, and a series new noise.

    residuals: to resample in place of the fitted noise, as `residual_pool` gives them.
    """
    rows, model, posterior = truth.data, truth.parts[0].model, truth.parts[0].posterior
    order = rows.structure.order if rows.structure else np.arange(len(rows))
    ordered, dependence = rows.modelled.scaled_subset(order), model.dependence or Dependence()
    layout = Layout(dependence, ordered)
    values = np.empty(0) if posterior.dependence is None else posterior.dependence[0]
    function = _with_group_effects(truth, layout, values, ordered.x, rng)

    features = model.noise.features_near(ordered.x, function)
    noise = np.exp(-model.noise.values_at(posterior.noise_weights, features)[0])
    noise /= 1.0 if ordered.weights is None else ordered.weights
    white = dependence.white_share(values) * noise
    if dependence.serial:
        series = SeriesNoise(white, layout.gaps * dependence.log_correlation(values), noise - white)
        sources = (
            rng.standard_normal(len(rows))
            if residuals is None
            else rng.choice(residuals, len(rows))
        )
        function = function + series.series(sources)
    if corrects(model, ordered):
        white = white + (0.0 if ordered.y_sd is None else ordered.y_sd**2)
    else:
        white = white + model.known_variance(posterior.weights[0], ordered)

    y = np.empty(len(rows))
    y[order] = _scattered(truth, ordered, function, white, residuals, rng)
    target = rows.scaling.target_shift + rows.scaling.target_scale * y
    found = replace(rows, target=np.exp(target) if rows.log_target else target, transform=None)
    if rows.log_target and rows.target_sd is not None:
        found = replace(found, target_sd=rows.target_sd * found.target / rows.target)
    return _with_input_errors(found, rng) if corrects(model, ordered) else found


def _with_group_effects(
    truth: Fit, layout: Layout, values: Array, x: Array, rng: np.random.Generator
) -> Array:
    curve, weights = truth.parts[0].model.mean, truth.parts[0].posterior.weights
    effects = np.empty(layout.size)
    for term, root in zip(layout.terms, layout.dependence.roots(values), strict=True):
        effects[term.places] = rng.standard_normal(term.places.shape) @ root.T
    shifts = layout.shifts(effects)
    if layout.dependence.varies_parameters:
        return curve.equation.varied(weights[0], curve.features(x), shifts)
    return curve.values(weights, x)[0] + shifts.get("", 0.0)


def _scattered(
    truth: Fit,
    ordered: Dataset,
    function: Array,
    variance: Array,
    residuals: Array | None,
    rng: np.random.Generator,
) -> Array:
    """Targets about the function, in scaled units."""
    posterior = truth.parts[0].posterior
    likelihood = posterior.likelihood(truth.parts[0].model).at(ordered)
    shape = None if posterior.shape is None else posterior.shape[0]
    if residuals is None:
        return likelihood.simulate(function, variance, shape, rng)
    scale = 1.0
    if likelihood.heavy_tailed:
        fitted = likelihood.simulate(np.zeros(_MATCHED), np.ones(_MATCHED), shape, rng)
        scale = np.median(np.abs(fitted)) / np.median(np.abs(residuals))
    return function + scale * np.sqrt(variance) * rng.choice(residuals, len(ordered))


def _with_input_errors(rows: Dataset, rng: np.random.Generator) -> Dataset:
    """The rows' inputs were the true ones, and are now measured with their stated errors."""
    sds = np.array([column.sd for column in rows.schema.columns for _ in column.names])
    ratios = 1.0 if rows.input_ratios is None else rows.input_ratios
    return replace(rows, inputs=rows.inputs + sds * ratios * rng.standard_normal(rows.inputs.shape))


def censored(rows: Dataset, like: Dataset, rng: np.random.Generator) -> Dataset:
    """With each target that lies beyond its row's limit given as that limit. The limits are those of the
    user's own rows, which another design draws at random."""
    if like.censoring is None:
        return rows
    target, sides = rows.target.copy(), np.zeros(len(rows), like.censoring.dtype)
    for side in np.unique(like.censoring[like.censoring != 0]):
        limits = _limits(side * like.target, like.censoring == side, rng)
        if not np.array_equal(rows.rows, like.rows):
            limits = rng.choice(limits, len(rows))
        beyond = side * target > limits
        target[beyond], sides[beyond] = side * limits[beyond], side
    return replace(rows, target=target, censoring=sides if sides.any() else None)


def _limits(values: Array, at_limit: Array, rng: np.random.Generator) -> Array:
    """Each row's upper limit. A row that was measured gets one of those that lie above it, or none."""
    seen = np.sort(values[at_limit])
    first = seen.searchsorted(values)
    drawn = first + (rng.random(len(values)) * (len(seen) - first)).astype(int)
    return np.where(at_limit, values, np.append(seen, np.inf)[drawn])


def residual_pool(fit: Fit) -> Array | None:
    """The fit's standardised residuals, less what groups and series explain. None for counts, proportions,
    gamma variables and censored values, whose residuals cannot be moved from row to row."""
    model, posterior = fit.parts[0].model, fit.parts[0].posterior
    if model.likelihood.own_scatter or fit.data.censoring is not None:
        return None
    rows = fit.data.modelled.in_order
    found = Predictor(modelled(fit)).moments(
        rows.inputs, rows.target_sd, replace(rows.particulars, times=None)
    )
    pool = (rows.target - found["mean"]) / found["noise_sd"]
    if (dependence := model.dependence) and dependence.serial and posterior.dependence is not None:
        values = np.median(posterior.dependence, axis=0)
        logs = Layout(dependence, rows).gaps * dependence.log_correlation(values)
        white = np.full(len(rows), dependence.white_share(values))
        pool = SeriesNoise(white, logs, 1 - white).innovations(pool[:, None])[:, 0]
    pool -= np.median(pool) if model.likelihood.heavy_tailed else pool.mean()
    return pool / pool.std() if np.median(np.abs(pool)) > 0 else None


def smearing(truth: Fit, residuals: Array | None) -> float:
    """On a log scale, what these residuals add to the logarithm of the mean, beyond half their variance."""
    if residuals is None or not truth.parts[0].model.likelihood.normal:
        return 0.0
    rows = truth.data.modelled
    sd = np.median(Predictor(modelled(truth)).moments(rows.inputs[:200])["noise_sd"])
    return float(np.log(np.mean(np.exp(sd * residuals))) - sd**2 / 2)
