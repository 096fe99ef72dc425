"""The collapsed density of sampling/conjugate.py."""

import numpy as np

from ....arrays import Array
from ..target import Compiled, Data, Density
from .arithmetic import entry


def conjugate_density(values: Data) -> Density:
    """From the values of that density's PyMC model."""
    arrays = (values["map"], values["spectrum"], np.append(values["constants"], values["totals"]))
    pieces, spectrum, constants = (np.array(each, float, order="C") for each in arrays)
    return Compiled(_density, pieces, spectrum, constants)


@entry
def _density(
    pieces: Array, spectrum: Array, constants: Array, position: Array
) -> tuple[float, Array]:
    scale, free, alpha_shape, alpha_rate, beta_shape, beta_rate, rows, misfit = constants
    score, offset, low, high = position[0], position[1], 0, pieces.shape[1] - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if pieces[0, middle] < score else (low, middle - 1)
    log_ratio = pieces[1, low] + pieces[3, low] * (score - pieces[0, low])
    log_beta = pieces[2, low] + pieces[4, low] * (score - pieces[0, low]) + scale * offset
    ratio, value = np.exp(log_ratio), pieces[5, low] + alpha_shape * log_ratio
    for n in range(spectrum.shape[1]):
        penalty = ratio * spectrum[2, n]
        misfit += spectrum[1, n] * penalty / (spectrum[0, n] + penalty)
        value += (spectrum[2, n] * log_ratio - np.log(spectrum[0, n] + penalty)) / 2
    shape = alpha_shape + beta_shape + rows / 2
    pull = np.exp(log_beta) * (alpha_rate * ratio + beta_rate + misfit / 2)
    value += (
        shape * log_beta - pull - ((free == 0) * score * score + (free < 2) * offset * offset) / 2
    )
    gradient = np.empty(2)
    gradient[0], gradient[1] = -score, scale * (shape - pull) - (free < 2) * offset
    return value, gradient
