"""Which inputs matter to a fit."""

import numpy as np

from ..arrays import Array, spaced
from ..fits.fit import Fit
from ..fits.predictor import Predictor


def relevance(fit: Fit) -> Array:
    """For each input, the root mean square change in the fitted mean when its values are shuffled
    among the rows, over √2: for a straight line, |slope| times the input's sd."""
    schema, inputs = fit.data.schema, fit.data.inputs[spaced(len(fit.data), 300)]
    order = np.random.default_rng(0).permutation(len(inputs))
    base, changes = Predictor(fit).moments(inputs)["mean"], []
    for column in range(len(schema.columns)):
        shuffled = schema.with_values(inputs, column, schema.values(inputs, column)[order])
        changes.append(np.sqrt(np.mean((Predictor(fit).moments(shuffled)["mean"] - base) ** 2) / 2))
    return np.array(changes)
