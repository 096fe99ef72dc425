"""How far each method's error bars are from the reference's, inside the data and beyond it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.predictor import Predictor
from ..models.prediction import Prediction

_PROBES = 100
# How far past the data "beyond" reaches, as a share of an input's range.
REACH = 0.25


def agreement(fits: Mapping[str, Fit], reference: Fit) -> pd.DataFrame:
    """By (region, method): the geometric mean of each sd over the reference's, and the mean
    largest gap between the two predictive CDFs (the Kolmogorov distance)."""
    table = {}
    for region, inputs in probes(reference.data).items():
        truth = Predictor(reference).prediction(inputs)
        for name, fit in fits.items():
            table[region, name] = against(Predictor(fit).prediction(inputs), truth)
    return pd.DataFrame.from_dict(table, orient="index").rename_axis(["region", "method"])


def against(own: Prediction, truth: Prediction) -> dict[str, float]:
    return {
        "function_sd_ratio": ratio(own.function_sd, truth.function_sd),
        "noise_sd_ratio": ratio(own.noise_sd, truth.noise_sd),
        "total_sd_ratio": ratio(own.total_sd, truth.total_sd),
        "distance": 0.0 if own is truth else float(distance(own, truth).mean()),
    }


def probes(data: Dataset, count: int = _PROBES) -> dict[str, Array]:
    """Training rows, and the same rows with one input in turn moved past an end of its range."""
    inside = data.inputs[np.argsort(data.inputs[:, 0], kind="stable")[spaced(len(data), count)]]
    low, high = data.inputs.min(axis=0), data.inputs.max(axis=0)
    movable = [j for j, values in enumerate(data.inputs.T) if len(np.unique(values)) > 2]
    if not movable:
        return {"inside": inside}
    beyond = inside.copy()
    for index, row in enumerate(beyond):
        j = movable[index // 2 % len(movable)]
        step = (high[j] - low[j]) * REACH * (index + 1) / len(beyond)
        row[j] = high[j] + step if index % 2 else low[j] - step
    return {"inside": inside, "beyond": beyond}


def distance(first: Prediction, second: Prediction) -> Array:
    """At each point, the most that any probability P(target < t) differs between the two."""
    steps = np.linspace(-2.5, 2.5, 21)
    cuts = (each.mean + step * each.total_sd for each in (first, second) for step in steps)
    return np.max([np.abs(first.cdf(cut) - second.cdf(cut)) for cut in cuts], axis=0)


def ratio(own: Array, truth: Array) -> float:
    """As a geometric mean."""
    return float(np.exp(np.mean(np.log(np.maximum(own, 1e-300) / np.maximum(truth, 1e-300)))))
