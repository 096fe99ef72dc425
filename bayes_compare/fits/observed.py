"""What a prediction says of observed targets, which may be counts, or limits in place of values."""

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.distribution import Distribution
from ..models.whole_numbers import WholeNumbers


def probability_span(
    prediction: Distribution, rows: Dataset, at: Array | slice
) -> tuple[Array, Array]:
    """The probability of a smaller target than each of these rows may have had, and of one no larger.
    They differ for a count and for a censored value."""
    y = rows.target[at]
    upper = prediction.cdf(y)
    if isinstance(prediction, WholeNumbers):
        return prediction.cdf(y - 1), upper
    if rows.censoring is None:
        return upper, upper
    return np.where(rows.censoring[at] < 0, 0.0, upper), np.where(
        rows.censoring[at] > 0, 1.0, upper
    )


def log_likelihood(prediction: Distribution, rows: Dataset, at: Array | slice) -> Array:
    found = prediction.log_density(rows.target[at])
    if rows.censoring is None:
        return found
    lower, upper = probability_span(prediction, rows, at)
    return np.where(rows.censoring[at] == 0, found, np.log(np.maximum(upper - lower, 1e-16)))


def covered_share(lower: Array, upper: Array, level: float) -> Array:
    """How much of each span of probability lies in the central `level`. That is the coverage of the
    randomised PIT, without its randomness (Czado, Gneiting and Held 2009)."""
    ends = (1 - level) / 2, (1 + level) / 2
    inside, width = np.clip(upper, *ends) - np.clip(lower, *ends), upper - lower
    return np.where(
        width > 1e-12, inside / np.maximum(width, 1e-12), np.abs(upper - 0.5) <= level / 2
    )
