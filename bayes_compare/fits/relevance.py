"""Which inputs matter to a fit."""

import numpy as np

from ..arrays import Array, spaced
from .fitted import Fitted
from .predictor import modelled
from .transformed import predictor_of


def relevance(fit: Fitted) -> Array:
    """For each input, the root mean square change in the fitted mean when its values are shuffled
    among the rows, over √2: for a straight line, |slope| times the input's sd."""
    return np.sqrt(np.mean(np.diff(_shuffled(fit, "mean"), axis=0)[0] ** 2, axis=1) / 2)


def noise_relevance(fit: Fitted) -> Array:
    """The same for the logarithm of the noise sd, on the scale that the target was modelled on."""
    if fit.noise == "constant":
        return np.zeros(len(fit.data.schema.columns))
    logs = np.log(np.maximum(_shuffled(modelled(fit), "noise_sd"), 1e-300))
    return np.sqrt(np.mean(np.diff(logs, axis=0)[0] ** 2, axis=1) / 2)


def _shuffled(fit: Fitted, quantity: str) -> Array:
    """(2, inputs, rows): the quantity at some of the rows, before and after each input is shuffled."""
    schema, inputs = fit.data.schema, fit.data.inputs[spaced(len(fit.data), 300)]
    order, predictor = np.random.default_rng(0).permutation(len(inputs)), predictor_of(fit)
    tables = (
        schema.with_values(inputs, column, schema.values(inputs, column)[order])
        for column in range(len(schema.columns))
    )
    after = [predictor.moments(each)[quantity] for each in tables]
    before = predictor.moments(inputs)[quantity]
    return np.array(np.broadcast_arrays(before, np.reshape(after, (-1, len(inputs)))))
