"""How far each method's error bars are from the reference's, inside the data and beyond it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..arrays import Array
from ..fits.fit import Fit
from ..fits.fitted import is_stated
from ..fits.slices import least_inputs
from ..fits.transformed import predictor_of
from ..models.distribution import Distribution

_PROBES = 100
# How far past the data "beyond" reaches, as a share of an input's range.
REACH = 0.25
_NARROWER = 0.5

# By region, and then by method.
Probed = dict[str, dict[str, Distribution]]
Grid = tuple[list[Array], Array]


def at_probes(fits: Mapping[str, Fit]) -> Probed:
    """Each fit's prediction in each region."""
    return {
        region: {name: predictor_of(fit).prediction(inputs) for name, fit in fits.items()}
        for region, inputs in probes(next(iter(fits.values()))).items()
    }


def agreement(probed: Probed, standard: str) -> pd.DataFrame:
    """By (region, method), against the method `standard`: the geometric mean of each sd's ratio, the
    mean largest gap between the two predictive CDFs (the Kolmogorov distance), and the ratios of the
    function sds that one input in ten falls below and one in ten exceeds."""
    table = {}
    for region, found in probed.items():
        truth = found[standard]
        grid = cdf_on_grid(truth)
        for name, own in found.items():
            if name != standard:
                ratios = own.function_sd / np.maximum(truth.function_sd, 1e-300)
                low, high = np.quantile(ratios, [0.1, 0.9])
                table[region, name] = against(own, truth, grid) | {
                    "low_function_sd_ratio": low,
                    "high_function_sd_ratio": high,
                }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis(["region", "method"])


def against(own: Distribution, truth: Distribution, grid: Grid | None = None) -> dict[str, float]:
    return {
        "function_sd_ratio": ratio(own.function_sd, truth.function_sd),
        "noise_sd_ratio": ratio(own.noise_sd, truth.noise_sd),
        "total_sd_ratio": ratio(own.total_sd, truth.total_sd),
        "distance": 0.0 if own is truth else float(distance(own, truth, grid).mean()),
    }


def probes(fit: Fit, count: int = _PROBES) -> dict[str, Array]:
    """`inside` has training rows, and the same rows with one input in turn moved evenly over its
    range, since methods can agree at the rows and not between them. `beyond` has them with one input
    in turn moved past an end."""
    data, floors = fit.data, least_inputs(fit)
    rows = data.inputs[data.along_first_input(count)]
    low, high = data.inputs.min(axis=0), data.inputs.max(axis=0)
    movable = [j for j, values in enumerate(data.inputs.T) if len(np.unique(values)) > 2]
    if not movable:
        return {"inside": rows}
    between = rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]
    for index, row in enumerate(between):
        j = movable[index % len(movable)]
        row[j] = low[j] + (high[j] - low[j]) * (index + 0.5) / count
    beyond = rows.copy()
    for index, row in enumerate(beyond):
        j = movable[index // 2 % len(movable)]
        step = (high[j] - low[j]) * REACH * (index + 1) / len(beyond)
        row[j] = (
            high[j] + step if index % 2 or floors[j] == low[j] else max(low[j] - step, floors[j])
        )
    found = {"inside": np.vstack([rows, between]), "beyond": beyond}
    if is_stated(fit):
        found = {
            name: each[np.isfinite(predictor_of(fit).moments(each)["mean"])]
            for name, each in found.items()
        }
    return {name: each for name, each in found.items() if len(each)}


def cdf_on_grid(found: Distribution) -> Grid:
    """Targets across the distribution at each point, and the probability below each."""
    cuts = [found.mean + step * found.total_sd for step in np.linspace(-2.5, 2.5, 21)]
    return cuts, np.array([found.cdf(cut) for cut in cuts])


def distance(own: Distribution, truth: Distribution, grid: Grid | None = None) -> Array:
    """At each point, the most that any probability P(target < t) differs between the two. `grid` is the
    truth's, which is fine enough for both unless the other is much narrower."""
    pairs = [(own, grid or cdf_on_grid(truth))]
    if (own.total_sd < _NARROWER * truth.total_sd).any():
        pairs.append((truth, cdf_on_grid(own)))
    gaps = [
        np.abs(other.cdf(cut) - below)
        for other, at in pairs
        for cut, below in zip(*at, strict=True)
    ]
    return np.max(gaps, axis=0)


def ratio(own: Array, truth: Array) -> float:
    """As a geometric mean."""
    return float(np.exp(np.mean(np.log(np.maximum(own, 1e-300) / np.maximum(truth, 1e-300)))))
