"""How long a run will take, from each method's count of its work and the speed of this machine."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..data.dataset import Dataset
from ..inference.cost import NOISE_CURVE_STEPS, TRAINING_STEPS, Workload, step_cost
from ..inference.threads import cores, one_thread
from ..methods import Method
from ..models.curves import FAMILIES
from ..models.noise import CONSTANT, noise_candidates
from ..models.specs import candidates
from ..selection.combinations import latent_reason
from ..selection.recipe import Recipe

_WORTH_SAYING = 90.0


def forecast(
    data: Dataset, recipe: Recipe, methods: Sequence[Method], folds: int, jobs: int
) -> str:
    """A sentence for a long run, and nothing for a short one."""
    if recipe.formula or latent_reason(data, recipe):
        return ""
    total = seconds(data, recipe, methods) * (1 + 0.8 * folds) / min(jobs, folds + 1)
    if total < _WORTH_SAYING:
        return ""
    length = f"{total / 60:.0f} minutes" if total < 7200 else f"{total / 3600:.0f} hours"
    notice = f"This may take about {length}. Fewer methods or folds, or a smaller model, would be quicker."
    if (workers := min(cores(), folds + 1)) > jobs:
        notice += f" So would --jobs {workers} (jobs={workers}), which gives the same numbers."
    return notice


def seconds(data: Dataset, recipe: Recipe, methods: Sequence[Method]) -> float:
    """On all rows, supposing that a search ends at its largest model."""
    rows, inputs = data.inputs.shape
    specs = candidates(recipe.model, rows, inputs)
    varying = sum(each != CONSTANT for each in noise_candidates(recipe.noise, rows, inputs))
    largest = max(specs, key=lambda spec: spec.weights(inputs))
    multimodal = FAMILIES[specs[0].family].multimodal
    work = Workload(
        rows, largest.weights(inputs), largest.size, multimodal, bool(varying), recipe.multimodal
    )
    total = sum(step_cost(rows, spec.weights(inputs)) for spec in specs)
    total = total * (TRAINING_STEPS if multimodal else 2) + varying * NOISE_CURVE_STEPS * work.step
    total += sum(each.cost(work) for each in methods)
    return total * _product_seconds()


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
