"""Whether a fitted noise curve can be believed."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, spaced
from ..findings import Finding, caution, fault, use
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from .subject import Subject

# Noise under this share of the sd of rounding comes of ties, and is no measurement.
BELOW_ROUNDING = 0.1


_SIMPLER = use("Use a simpler noise curve, or {}.", noise="constant")


def rounding_sd(target: Array) -> float:
    """step / √12 if the target takes few distinct values, the nearest a step apart; or else zero."""
    values = np.unique(target)
    return float(np.diff(values).min() / np.sqrt(12)) if 1 < len(values) <= len(target) / 2 else 0.0


def few_rows_for_curve(subject: Subject) -> Iterator[Finding]:
    rows, weights = len(subject.data), subject.model.noise.size
    if not subject.model.constant_noise and rows < 4 * weights:
        yield caution(
            "few-rows-for-noise",
            f"{rows} rows are few for a noise curve with {weights} weights. Where it dips, that may be luck, "
            "and the error bars there would be too narrow.",
        )


def collapsed_noise(fit: Fit) -> list[Finding]:
    """A noise curve can dive towards zero at rows that the mean passes through (section 4.3)."""
    if all(part.model.constant_noise for part in fit.parts):
        return []
    rows = spaced(len(fit.data), 1000)
    at = predictor_of(fit).moments(fit.data.inputs[rows])
    noise, typical = at["noise_sd"], np.sqrt(np.mean(at["noise_sd"] ** 2))
    if typical > 10 * fit.data.target.std() and not fit.parts[0].model.prior.noise_level:
        message = (
            f"The noise curve is so ill-determined that its sd reaches {noise.max():.2g}, far above "
            "the spread of the target."
        )
        return [fault("noise-undetermined", message, _SIMPLER)]
    # A row says nothing about the noise if the doubt about the curve there is as large.
    spare = 1 - np.minimum(at["function_sd"] / noise, 1) ** 2
    if process := all(part.model.mean.nonparametric for part in fit.parts):
        # A process passes through its quietest rows as a matter of course, and keeps its doubt
        # between them. Only a fall far below any level that the rows measure is a collapse.
        dips = noise.min() < 0.01 * _least_measured(noise, spare)
    else:
        dips = noise.min() < 0.1 * typical and spare[noise < 3 * noise.min()].sum() < 2
        dips |= spare.mean() <= 0.15
    # Rows that share one value, as at a floor, draw the noise down without limit.
    least = max(1e-3 * typical, BELOW_ROUNDING * rounding_sd(fit.data.target))
    tied = fit.data.target[rows][noise < least]
    if not dips and len(np.unique(tied)) >= len(tied) / 2:
        return [] if process else _lucky_dip(fit, noise.min() / typical, float(spare.sum()))
    message = (
        f"The noise collapsed, to an sd as low as {noise.min():.2g}, at rows that the curve passes almost "
        "exactly through. Error bars near them are too narrow."
    )
    return [fault("noise-collapsed", message, _SIMPLER)]


def _lucky_dip(fit: Fit, depth: float, spare_rows: float) -> list[Finding]:
    """A flexible noise curve finds a run of small residuals among a few, even if nothing varies."""
    weights = max(part.model.noise.size for part in fit.parts)
    if depth > 0.25 or spare_rows >= 3 * weights:
        return []
    message = (
        f"The noise curve dips to {depth:.0%} of its typical sd, with only {spare_rows:.0f} degrees "
        f"of freedom left for its {weights} weights. That may be luck, and the error bars there too "
        "narrow."
    )
    return [
        fault("noise-dips", message, use("Use a simpler noise curve, such as {}.", noise="linear"))
    ]


def _least_measured(noise: Array, spare: Array) -> float:
    """The lowest noise sd at or below which two rows are to spare, or zero if there is none."""
    order = np.argsort(noise)
    enough = noise[order][np.cumsum(spare[order]) >= 2]
    return float(enough[0]) if len(enough) else 0.0
