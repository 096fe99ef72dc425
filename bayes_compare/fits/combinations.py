"""Weighted sums of the curve's values at some inputs, with their uncertainty.

A slope, an area, a marginal mean and a contrast are all such sums. Each row of a `matrix` has the weights
of one of them, with a column for each row of the encoded `inputs`.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ..arrays import BLOCK_CELLS, Array, generator
from ..models.prediction import Prediction
from .coefficients import summary, without_shrinkage
from .fitted import Fitted, Part, is_stated
from .predictor import Draws, fitted_scale, modelled
from .transformed import predictor_of

_MOST_DRAWS, _FEWEST_DRAWS = 20_000, 2000


def combination(
    fit: Fitted, inputs: Array, matrix: Array, level: float, draws: int = _MOST_DRAWS
) -> Array:
    """(4, sums): each one's estimate, sd and interval, in the target's own units. It is NaN if it needs the
    curve where that is not finite. On a log scale or under a link, it takes at most so many `draws`."""
    if not (is_stated(fit) or fitted_scale(fit)):
        return np.array(summary(on_fitted_scale(fit, inputs, matrix), level))
    mean = predictor_of(fit).moments(inputs)["mean"]
    if (undefined := (matrix != 0) @ np.isnan(mean)).any():
        found = np.full((4, len(matrix)), np.nan)
        if not undefined.all():
            used = matrix[~undefined].any(axis=0)
            kept = matrix[~undefined][:, used]
            found[:, ~undefined] = combination(fit, inputs[used], kept, level, draws)
        return found
    if not fitted_scale(fit):
        return np.array(summary(on_fitted_scale(fit, inputs, matrix), level))
    curves = predictor_of(fit).in_own_units(draws_on_fitted_scale(fit, inputs, draws)).function
    return np.array([matrix @ mean, *spread_of(curves @ matrix.T, level)])


def on_fitted_scale(fit: Fitted, inputs: Array, matrix: Array) -> Prediction:
    """The sums' distribution, on the scale of any logarithm or link."""
    x, scaling = scaled_inputs(fit, inputs), fit.data.scaling
    parts = [_combined(part, x, matrix) for part in fit.parts]
    mixed = Prediction.mixed([part.share for part in fit.parts], parts)
    return mixed.rescaled(scaling.target_shift * matrix.sum(axis=1), scaling.target_scale)


def draws_on_fitted_scale(fit: Fitted, inputs: Array, most: int = _MOST_DRAWS) -> Draws:
    """As many joint draws at these inputs as memory allows. A fit that is a single curve needs one."""
    count = min(max(10 * BLOCK_CELLS // len(inputs), _FEWEST_DRAWS), most)
    posterior = fit.parts[0].posterior
    if len(fit.parts) == len(posterior.weights) == 1 and posterior.axes is None:
        count = 1
    predictor = predictor_of(fit)
    rows = predictor.modelled_rows(inputs, None)[0]
    return predictor.inner.draw(rows, count, generator(0, "combination"))


def spread_of(draws: Array, level: float) -> tuple[Array, Array, Array]:
    """The sd and the interval's ends for each column. The exponential of Student's t has no variance, so
    the sd is half the width of the central 68%."""
    tail = (1 - level) / 2
    low, high, lower, upper = np.quantile(draws, [ndtr(-1), ndtr(1), tail, 1 - tail], axis=0)
    return (high - low) / 2, lower, upper


def as_quoted(fit: Fitted) -> Fitted:
    """If the curve has coefficients, the fit in which they are not shrunk. Sums then agree with them."""
    if not predictor_of(fit).terms()[0]:
        return fit
    return replace(without_shrinkage(modelled(fit)) or fit, data=fit.data)


def estimable(fit: Fitted, inputs: Array, matrix: Array) -> Array:
    """Whether the rows determine each sum. Under terms they may not, as for levels that never meet."""
    curve = fit.parts[0].model.mean.unaliased()
    if curve.equation or not predictor_of(fit).terms()[0]:
        return np.ones(len(matrix), bool)
    design = np.nan_to_num(curve.jacobian(np.zeros(curve.size), scaled_inputs(fit, inputs)))
    return curve.estimable_terms(fit.data.x, matrix @ design)


def scaled_inputs(fit: Fitted, inputs: Array) -> Array:
    """As the curve takes them."""
    return fit.data.scaling.inputs(predictor_of(fit).modelled_rows(inputs, None)[0])


def _combined(part: Part, x: Array, matrix: Array) -> Prediction:
    curve, posterior = part.model.mean, part.posterior
    features = curve.features(x)
    unit = curve.omitted_variance_of_sums(x, features, matrix)
    omitted = np.outer(posterior.signal_variances(curve), unit)
    values = curve.values_at(posterior.weights, features) @ matrix.T
    return posterior.distribution(
        values, lambda weights: matrix @ curve.jacobian_at(weights, features), curve.linear, omitted
    )
