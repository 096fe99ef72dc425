"""Which inputs matter to a fit."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Array, spaced
from .fitted import Fitted
from .predictor import fitted_scale, modelled
from .transformed import predictor_of

_known: WeakKeyDictionary[Fitted, dict[str, Array]] = WeakKeyDictionary()


def relevance(fit: Fitted) -> Array:
    """For each input, the root mean square change in the fitted mean when its values are shuffled
    among the rows, over √2: for a straight line, |slope| times the input's sd."""
    return _changes(fit)["mean"]


def noise_relevance(fit: Fitted) -> Array:
    """The same for the logarithm of the noise sd, on the scale that the target was modelled on."""
    if fit.noise == "constant":
        return np.zeros(len(fit.data.schema.columns))
    return _changes(modelled(fit) if fitted_scale(fit) else fit)["log_noise_sd"]


def _changes(fit: Fitted) -> dict[str, Array]:
    """Both measures, which the answer, the findings and each figure all ask for."""
    if fit not in _known:
        before, *after = _shuffled(fit)
        changes = (np.reshape(after, (-1, *before.shape)) - before).swapaxes(0, 1)
        sizes = np.sqrt(np.mean(changes**2, axis=2) / 2)
        _known[fit] = dict(zip(("mean", "log_noise_sd"), sizes, strict=True))
    return _known[fit]


def _shuffled(fit: Fitted) -> Iterator[Array]:
    """The mean and ln of the noise sd at some of the rows: as they are, and with each input shuffled."""
    schema, inputs = fit.data.schema, fit.data.inputs[spaced(len(fit.data), 300)]
    order, predictor = np.random.default_rng(0).permutation(len(inputs)), predictor_of(fit)
    tables = (
        schema.with_values(inputs, column, schema.values(inputs, column)[order])
        for column in range(len(schema.columns))
    )
    for found in map(predictor.moments, (inputs, *tables)):
        yield np.array([found["mean"], np.log(np.maximum(found["noise_sd"], 1e-300))])
