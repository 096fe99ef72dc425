"""A cheap test of whether a basis leaves a pattern in its residuals.

Add features Z to the curve, with weights of small variance. The score for that variance is a weighted
sum of the squares of Zᵀr, where r are the residuals (Lin 1997). Nothing is refitted. The covariance
of Zᵀr is the sandwich estimate, so varying noise and outliers do not pass for a pattern.

The features are cosines of an input's rank, weighted like the spectrum of a Matérn kernel; and, one by
one, the squares and the products of the inputs.
"""

import numpy as np
from scipy.special import chdtrc

from ..arrays import Array
from ..models.linalg import column_space

# Only this many inputs get cosines and products: those that move the curve most.
_MAIN_INPUTS = 6
_COSINES = 32
# The spectra fall off past these frequencies, in half waves over the rows.
_CUTOFFS = np.array([2.0, 10.0])
# In robust sds. Larger residuals are cut back, or a few outliers would hide any pattern.
_CLIP = 4.0


def lack_of_fit_p_value(x: Array, y: Array, design: Array) -> float:
    """For the least-squares fit of y on `design`, so that no prior plays a part. It is the least of
    several tests' p-values, with Bonferroni's correction."""
    whitened = column_space(design)
    spare = np.maximum(1 - np.einsum("ij,ij->i", whitened, whitened), 1e-6)

    def unexplained(values: Array) -> Array:
        return values - whitened @ (whitened.T @ values)

    residuals = unexplained(unexplained(y))
    if spare.sum() < 4 or residuals.std() < 1e-9 * y.std():
        return 1.0
    bound = _CLIP * 1.48 * np.median(np.abs(residuals))
    residuals += unexplained(np.clip(residuals, -bound, bound) - residuals)
    # The ranks of a constant fit's rounding errors follow the residuals, and would pass for a pattern.
    fitted = y - residuals
    middle = np.median(fitted)
    fitted[np.abs(fitted - middle) < 1e-12 * np.abs(y).max()] = middle
    cosines, spectra, products = _features(x, fitted)
    features = unexplained(np.hstack([cosines, products]))
    # rootᵀroot is the covariance of the scores.
    root, count = features * (residuals / np.sqrt(spare))[:, None], cosines.shape[1]
    squares = (residuals @ features) ** 2
    # The floor silences a feature that the basis already spans.
    variances = np.einsum("ij,ij->j", root, root) + 1e-8 * (residuals @ residuals) + 1e-100
    covariance = root[:, :count].T @ root[:, :count]
    np.fill_diagonal(covariance, variances[:count])
    # Each weighted sum is taken to be a scaled χ² with its mean and variance (Satterthwaite 1946).
    mean = spectra @ variances[:count]
    scale = ((spectra @ covariance**2) * spectra).sum(axis=1) / mean
    families = (
        chdtrc(mean / scale, spectra @ squares[:count] / scale),
        chdtrc(1, squares[count:] / variances[count:]),
    )
    return float(min(1.0, *(2 * len(each) * each.min() for each in families)))


def bends(x: Array, fitted: Array, sample: Array) -> list[Array]:
    """Sets of features to test together: for each of the main inputs, a few slow cosines of its rank and
    then more; and with several inputs, their squares and products. `sample` holds some of the rows."""
    z = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-100)
    main = z[
        :,
        np.argsort(-np.abs((fitted[sample] - fitted.mean()) @ z[sample]), kind="stable")[
            :_MAIN_INPUTS
        ],
    ]
    found = [_cosines(each, count) for each in main.T for count in (3, 8)]
    first, second = np.triu_indices(main.shape[1])
    return [*found, main[:, first] * main[:, second]]


def _features(x: Array, fitted: Array) -> tuple[Array, Array, Array]:
    """The cosines, a row of weights on them for each test, and the squares and products."""
    z = x - x.mean(axis=0)
    z /= np.sqrt(np.einsum("ij,ij->j", z, z) / len(z)) + 1e-100
    main = z[:, np.argsort(-np.abs(fitted @ z), kind="stable")[:_MAIN_INPUTS]]
    axes = [*main.T, fitted] if x.shape[1] > 1 else [*main.T]
    frequencies = np.arange(1, max(_COSINES // len(axes), 6) + 1)
    spectra = (1 + (frequencies / _CUTOFFS[:, None]) ** 2) ** -2.0
    first, second = np.nonzero(np.tri(main.shape[1], k=-1).T)
    return (
        np.hstack([_cosines(each, len(frequencies)) for each in axes]),
        np.kron(np.eye(len(axes)), spectra) if axes[1:] else spectra,
        np.hstack([z**2, main[:, first] * main[:, second]]),
    )


def _cosines(values: Array, count: int) -> Array:
    """cos(kπu) for k from 1 to `count`, where u is each value's mid-rank as a share of the rows."""
    ordered = np.sort(values)
    ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2 / len(values)
    return np.cos(np.outer(np.pi * ranks, np.arange(1, count + 1)))
