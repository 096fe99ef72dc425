"""Warnings that do not depend on which method was used."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtr

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..data.text import number
from ..fits.fit import Fit
from ..fits.fitted import holds_kernel, is_stated
from ..fits.transformed import predictor_of
from ..models.model import Model
from .scales import LOG_ADVICE

# A robust or a weighted fit does not minimise the squared errors, so on pure noise it can be a little worse.
_WORSE_THAN_CONSTANT = 1.2


def about_model(model: Model, data: Dataset) -> list[str]:
    rows, found = len(data), []
    parametric = not model.mean.nonparametric
    rank = model.spectrum(data).rank if model.mean.linear and parametric else model.mean.size
    if parametric and rank >= rows and not model.prior.noise_precision:
        found.append(
            f"With {model.mean.size} weights for {rows} rows the curve can pass through every "
            "row, so the data cannot rule out zero noise. The split between noise and function "
            "rests on the prior."
        )
    elif (_fits_exactly(model, data) and not model_faults(model, data)) or (
        not parametric and _on_a_plane(data)
    ):
        found.append("The model fits the data exactly. The error bars measure only rounding error.")
    if _collinear(data.x[: 3 * data.x.shape[1]]) and _collinear(data.x):
        found.append(
            "Some inputs are constant or exact combinations of others. Predictions at rows like "
            "these are sound, but the data cannot tell those inputs' effects apart."
        )
    if (repeats := _repeats(data)) > rows / 10:
        found.append(
            f"{repeats:,} of {rows:,} rows repeat another row exactly. If they are copies and not fresh "
            "measurements, the function sd is too small and held-out scores are too good."
        )
    if (bound := _pile(data.target)) is not None:
        found.append(
            f"{np.sum(data.target == bound):,} of {rows:,} rows have exactly the target's extreme value, "
            f"{bound:g}. If that is a floor or a ceiling, the model does not know of it, and error bars "
            f"near it are wrong. If it is a limit of detection, write those cells as "
            f"{'<' if bound == data.target.min() else '>'}{bound:g}."
        )
    if not model.constant_noise and rows < 4 * model.noise.size:
        found.append(
            f"{rows} rows are few for a noise curve with {model.noise.size} weights. Where it dips, "
            "that may be luck, and the error bars there would be too narrow."
        )
    return found


def model_faults(model: Model, data: Dataset) -> list[str]:
    if not _fits_exactly(model, data) or model.spectrum(data).rank < len(data) - _repeats(data):
        return []
    return [
        "The curve passes through every distinct row, and takes their copies as proof that there is "
        "no noise. Remove the copies."
    ]


def prediction_faults(fit: Fit) -> list[str]:
    """A fault if, in the user's units and at its own rows, it predicts worse than a constant does."""
    if fit.data.censoring is not None:
        return []  # The rows that were measured are a selection, which a constant fits too well.
    if fit.parts[0].model.grouped:
        return []  # The curve is that of all groups, which a constant beats if one has most of the rows.
    data = fit.data.subset(spaced(len(fit.data), 2000))
    # A fit rightly ignores a row with a large known error, and so does this constant.
    weights = None if data.target_sd is None else 1 / (data.target_sd**2 + data.target.var())
    mean = predictor_of(fit).moments(data.inputs, data.target_sd)["mean"]
    error, spread = (
        np.sqrt(np.average((data.target - each) ** 2, weights=weights))
        for each in (mean, np.average(data.target, weights=weights))
    )
    if not error > _WORSE_THAN_CONSTANT * spread:
        return []
    return [
        f"It predicts {data.schema.target} worse than a constant does: its errors have a root mean square "
        f'of {number(error)}, and the target an sd of {number(spread)}. Use --model gp (model="gp").'
    ]


def _fits_exactly(model: Model, data: Dataset) -> bool:
    """Although it has fewer weights than there are rows."""
    if not model.mean.linear or model.mean.nonparametric:
        return False
    spectrum = model.spectrum(data)
    return spectrum.rank < len(data) and spectrum.leftover < 1e-20 * len(data) * data.y.var()


def _on_a_plane(data: Dataset) -> bool:
    """Whether a Gaussian process's linear trend leaves it nothing to fit."""
    rows = spaced(len(data), 200 + 2 * data.x.shape[1])
    design, y = np.column_stack([np.ones(len(rows)), data.x[rows]]), data.y[rows]
    weights, _, rank, _ = np.linalg.lstsq(design, y)
    exact = np.mean((y - design @ weights) ** 2) < 1e-20 * y.var()
    return bool(exact and rank < len(np.unique(design, axis=0)))


def _pile(target: Array) -> float | None:
    """The least or the greatest value, if far more rows have it than any value between."""
    ends = target.min(), target.max()
    count, bound = max((np.count_nonzero(target == each), float(each)) for each in ends)
    if count < max(5, len(target) / 20):
        return None
    between = np.unique(target, return_counts=True)[1][1:-1]
    return bound if count > 4 * between.max(initial=0) else None


def _collinear(x: Array) -> bool:
    return bool(
        len(x) > x.shape[1] > np.linalg.matrix_rank(np.cov(x.T), rtol=1e-12, hermitian=True)
    )


def about_spread(fit: Fit) -> list[str]:
    """An unpenalised or resampled curve can swing wildly between the rows. A Gaussian process that
    carries the doubt about its length scales is wide only where it should be."""
    inputs, process = fit.data.inputs, fit.parts[0].model.mean.nonparametric
    if (
        inputs.shape[1] > 1
        or fit.data.schema.columns[0].levels
        or integrates_kernel(fit)
        or is_stated(fit)
    ):
        return []
    grid = np.linspace(inputs.min(), inputs.max(), 25)[:, None]
    widest = predictor_of(fit).moments(grid)["function_sd"].max()
    if widest < 2 * fit.data.target.std():
        return []
    return [
        f"Between the rows the curve is all but undetermined: its sd reaches {widest:.2g}. Use "
        f"{'' if process else 'a smaller model, or '}a scale on which the input is evenly spread, "
        "such as its logarithm."
    ]


def about_negative(fit: Fit, log_scale_odds: float) -> list[str]:
    """A warning if every target is above zero, and the 95% interval at a training row is not.

    Where the evidence is against a log scale, the rows may just happen to lie above zero. It then
    takes a fit that expects several of them not to. `predict` marks each such interval in any case.
    """
    data = fit.data
    if data.target.min() <= 0 or fit.parts[0].model.likelihood.counts:
        return []
    if data.censoring is not None and data.censoring.min() < 0:
        return []  # Nothing says that those values are above zero.
    some = data.subset(np.append(spaced(len(data), 100), np.argmin(data.target)))
    found = predictor_of(replace(fit, conformity=None)).prediction(some.inputs, some.target_sd)
    below, advice = found.cdf(0 * some.target), f"use {LOG_ADVICE}"
    if log_scale_odds < 0:
        advice = f"read such a limit as zero: the evidence is against {LOG_ADVICE}"
    if not below.max() > 0.025 or (log_scale_odds < 0 and len(data) * below[:-1].mean() < 3):
        return []
    return [
        f"Every value of {data.schema.target} is above zero, but its 95% interval goes below zero, as in "
        f"{some.describe(np.argsort(below)[-1:])}. If it cannot be negative, {advice}."
    ]


def integrates_kernel(fit: Fit) -> bool:
    """Whether it mixes Gaussian processes of several length scales."""
    return sum(part.model.mean.nonparametric for part in fit.parts) > 1 and not holds_kernel(fit)


def about_known_errors(fit: Fit, effective_parameters: float) -> list[str]:
    """Extra scatter is inferred, but nothing can make stated errors smaller."""
    if fit.data.target_sd is None:
        return []
    data = fit.data.subset(spaced(len(fit.data), 1000))
    at = predictor_of(fit).moments(data.inputs, data.target_sd)
    squares = np.sum(((data.target - at["mean"]) / at["noise_sd"]) ** 2)
    spare = len(data) * (1 - effective_parameters / len(fit.data))
    if spare < 1 or squares > spare / 2 or chdtr(spare, squares) > 1e-3:
        return []
    return [
        f"The rows scatter only {np.sqrt(squares / spare):.2g} times as much as their stated errors. "
        "Either those are too large, or the rows share them. Resampling sees only the scatter, so the "
        "bootstrap's function sd leaves them out."
    ]


def _repeats(data: Dataset) -> int:
    """Rows equal to an earlier one."""
    if len(np.unique(data.y)) == len(data):
        return 0
    return len(data) - len(data.distinct_rows())


def about_forced_noise(log_odds: float | None) -> list[str]:
    if log_odds is None or log_odds < 3:
        return []
    return [
        "The noise was held constant, but the data say that it varies. The error bars are too "
        "narrow at some inputs and too wide at others."
    ]
