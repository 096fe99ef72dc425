"""How long a run will take, from counts of the work in it and the speed of this machine.

The unit is a step: one Jacobian and its outer product. The counts are typical ones, so the result
is a guide to within a factor of about three.
"""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..data.dataset import Dataset
from ..inference.laplace import Laplace
from ..inference.sampling.chains import TUNE
from ..inference.threads import one_thread
from ..methods import HMC, Bootstrap, Method
from ..models.noise import CONSTANT, noise_candidates
from ..models.specs import candidates
from ..problem.setup import Recipe

_WORTH_SAYING = 90.0
# Steps to train a network once, and to settle a noise curve.
_TRAINING = 300
_NOISE_CURVE = 60
# Leapfrog steps in a typical trajectory.
_LEAPFROGS = {False: 15, True: 120}


def forecast(
    data: Dataset, recipe: Recipe, methods: Sequence[Method], folds: int, jobs: int
) -> str:
    """A sentence for a long run, and nothing for a short one."""
    total = seconds(data, recipe, methods) * (1 + 0.8 * folds) / min(jobs, folds + 1)
    if total < _WORTH_SAYING:
        return ""
    length = f"{total / 60:.0f} minutes" if total < 7200 else f"{total / 3600:.0f} hours"
    return f"This may take about {length}. Fewer methods or folds, or a smaller model, would be quicker."


def seconds(data: Dataset, recipe: Recipe, methods: Sequence[Method]) -> float:
    """On all rows, supposing that a search ends at its largest model."""
    rows, inputs = data.inputs.shape
    specs = candidates(recipe.model, rows, inputs)
    varying = len(
        [each for each in noise_candidates(recipe.noise, rows, inputs) if each != CONSTANT]
    )
    network, largest = specs[0].family == "mlp", max(specs, key=lambda spec: spec.weights(inputs))
    step = _step(rows, largest.weights(inputs))
    total = sum(_step(rows, spec.weights(inputs)) for spec in specs) * (_TRAINING if network else 2)
    total += varying * _NOISE_CURVE * step
    mode = step * (_TRAINING * network + _NOISE_CURVE * bool(varying) + 1)
    for method in methods:
        if isinstance(method, HMC) and (network or varying):
            width = largest.size + 1 if network else 1
            gradient = _step(rows, width) + rows * largest.weights(inputs) * 30 * _product_seconds()
            leapfrogs = (
                method.chains
                * ((method.tune or TUNE) + method.draws)
                * _LEAPFROGS[recipe.has_network]
            )
            total += leapfrogs * gradient
        elif isinstance(method, Bootstrap):
            refits = method.replicates or (30 if network else 200)
            total += refits * step * (1 + bool(varying)) * (_TRAINING / 4 if network else 0.5)
        else:
            total += mode * (method.restarts if network and isinstance(method, Laplace) else 1)
    return total


def _step(rows: int, weights: int) -> float:
    return (3e6 + (rows + weights / 3) * weights * (weights + 150)) * _product_seconds()


@cache
def _product_seconds() -> float:
    """For one multiplication inside an outer product."""
    matrix, times = np.ones((1000, 150)), []
    with one_thread():
        for _ in range(3):
            started = time.perf_counter()
            matrix.T @ matrix
            times.append(time.perf_counter() - started)
    return min(times) / (1000 * 150**2)
