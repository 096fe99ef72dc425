"""Estimated marginal means and their contrasts, as in R's emmeans (Lenth 2016).

The curve is averaged over a reference grid on the scale that it was fitted on. A mean is then taken to the
target's units as a prediction is, so it is averaged over the groups and any log-normal noise too.
"""

from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..data.table import matching
from ..errors import InputError, unknown
from .coefficients import summary
from .combinations import as_quoted, draws_on_fitted_scale, estimable, on_fitted_scale, spread_of
from .fitted import Fitted
from .predictor import fitted_scale
from .quantities import summary_table
from .reference_grid import ReferenceGrid
from .transformed import predictor_of

_MOST_CONTRASTS = 1000


def mean_table(asked: Fitted, grid: ReferenceGrid, level: float) -> pd.DataFrame:
    """What `Fit.means` returns."""
    fit = as_quoted(asked)
    values = _summary(fit, grid, np.eye(len(grid.matrix)), bool(fitted_scale(fit)), level)
    labels = [grid.columns[-1].decode(each) for each in grid.levels[-1]]
    index = _index(grid, labels, grid.columns[-1].name)
    table = summary_table(values, index, estimable(fit, grid.inputs, grid.matrix))
    table.attrs |= {"where": grid.where, "scale": "mean"}
    return table


def contrast_table(
    asked: Fitted,
    grid: ReferenceGrid,
    against: Any,
    simultaneous: bool,
    ratios: bool,
    level: float,
) -> pd.DataFrame:
    """What `Fit.contrasts` returns. `ratios` are of the means or the odds, and need a log scale or a link."""
    fit, names = as_quoted(asked), [grid.columns[-1].exactly(each) for each in grid.levels[-1]]
    pairs, unit = _pairs(names, against), np.eye(len(names))
    families = len(grid.matrix) // len(names)
    if len(pairs) * families > _MOST_CONTRASTS:
        raise InputError(
            f"That is {len(pairs) * families:,} contrasts, and the limit is {_MOST_CONTRASTS:,}. Compare "
            "the levels with one control, by --against (against=)."
        )
    differences = np.kron(np.eye(families), [unit[b] - unit[a] for a, b in pairs])
    transformed = bool(fitted_scale(fit)) and not ratios
    values = _summary(fit, grid, differences, transformed, level)
    known = estimable(fit, grid.inputs, differences @ grid.matrix)
    if simultaneous:
        draws = np.where(known, _mean_draws(fit, grid, transformed) @ differences.T, 0.0)
        stretches = [_stretch(each, level) for each in np.split(draws, families, axis=1)]
        values[2:] = values[0] + np.repeat(stretches, len(pairs)) * (values[2:] - values[0])
    scale = "difference"
    if ratios:
        estimate, lower, upper = np.exp(np.minimum(values[[0, 2, 3]], 700.0))
        values = np.array([estimate, estimate * values[1], lower, upper])
        scale = "odds ratio" if fit.parts[0].model.likelihood.link.name == "logit" else "ratio"
    labels = [f"{names[b]} {'/' if ratios else '-'} {names[a]}" for a, b in pairs]
    table = summary_table(values, _index(grid, labels, "contrast"), known)
    table.attrs |= {"where": grid.where, "scale": scale}
    return table


def compares_by_ratio(fit: Fitted) -> bool:
    """Under a link, or with terms for a logarithm. Any other logarithm only serves to model the noise."""
    linked = bool(fit.parts[0].model.likelihood.link.name)
    return linked or (fit.data.log_target and bool(predictor_of(fit).terms()[0]))


def _summary(
    fit: Fitted, grid: ReferenceGrid, weights: Array, transformed: bool, level: float
) -> Array:
    """(4, sums) for these weighted sums of the means, which are first `transformed` to the target's units."""
    if not transformed:
        return np.array(summary(on_fitted_scale(fit, grid.inputs, weights @ grid.matrix), level))
    draws = _mean_draws(fit, grid, transformed)
    return np.array([weights @ np.median(draws, axis=0), *spread_of(draws @ weights.T, level)])


def _mean_draws(fit: Fitted, grid: ReferenceGrid, transformed: bool) -> Array:
    """By (draw, mean)."""
    draws = draws_on_fitted_scale(fit, grid.inputs)

    def averaged(values: Array) -> Array:
        return np.broadcast_to(values, draws.function.shape) @ grid.matrix.T

    means = replace(
        draws,
        function=averaged(draws.function),
        noise_sd=np.sqrt(averaged(draws.noise_sd**2)),
        group_sd=np.sqrt(averaged(draws.group_sd**2)),
    )
    return (predictor_of(fit).in_own_units(means) if transformed else means).function


def _stretch(draws: Array, level: float) -> float:
    """The factor on each interval at which they hold `level` of the draws together. For a linear model that
    is Tukey's method for all pairs, and Dunnett's against a control."""
    lower, middle, upper = np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
    varying = upper > lower
    if varying.sum() < 2:
        return 1.0
    reaches = np.where(draws > middle, upper - middle, middle - lower)[:, varying]
    worst = (np.abs(draws - middle)[:, varying] / np.maximum(reaches, 1e-300)).max(axis=1)
    return max(float(np.quantile(worst, level)), 1.0)


def _pairs(names: list[str], against: Any) -> list[tuple[int, int]]:
    """The positions of the levels that are compared. The first of a pair is taken from the second."""
    if against is None:
        return list(combinations(range(len(names)), 2))
    typed = f"{against:.15g}" if isinstance(against, float) else str(against)
    if (found := matching(typed, names)) is None:
        raise unknown("level", typed, names)
    control = names.index(found)
    return [(control, n) for n in range(len(names)) if n != control]


def _index(grid: ReferenceGrid, labels: list[Any], name: str) -> pd.Index:
    """These labels, within each combination of the levels that they are given by."""
    outer = [
        [column.decode(each) for each in levels]
        for column, levels in zip(grid.columns[:-1], grid.levels, strict=False)
    ]
    if not outer:
        return pd.Index(labels, name=name)
    names = [*(each.name for each in grid.columns[:-1]), name]
    return pd.MultiIndex.from_tuples(list(product(*outer, labels)), names=names)
