"""What another library's model can predict, and the scores that each kind of prediction allows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.text import listed, percent
from ..errors import InputError

_FEWEST_DRAWS = 20
# Quantiles give a CRPS if no two neighbours, and neither end, leave more probability between them.
_WIDEST_GAP = 0.0501
_KINDS = (
    "a dictionary with mean and sd, with lower and upper, with quantiles by their probabilities, or with "
    "draws; or a frozen distribution of scipy.stats"
)


@dataclass(frozen=True, eq=False)
class Output:
    """At each new row. This base is an interval and no more: what it cannot give is NaN.

    mean: or the median, if only quantiles were given.
    """

    mean: Array
    sd: Array
    lower: Array
    upper: Array

    def log_density(self, y: Array, counts: bool) -> Array:
        """For `counts`, the logarithm of a probability."""
        return np.full(len(y), np.nan)

    def crps(self, y: Array) -> Array:
        return np.full(len(y), np.nan)

    def probability_span(self, y: Array, counts: bool) -> tuple[Array, Array]:
        """The probability of a smaller target than y, and of one no larger."""
        return np.full(len(y), np.nan), np.full(len(y), np.nan)


@dataclass(frozen=True, eq=False)
class Quantiles(Output):
    quantiles: Mapping[float, Array]

    def crps(self, y: Array) -> Array:
        """Twice the pinball loss, integrated over the probability (Gneiting and Ranjan 2011)."""
        points = np.array([0.0, *sorted(self.quantiles), 1.0])
        if np.diff(points).max() > _WIDEST_GAP:
            return super().crps(y)
        weights = points[2:] - points[:-2]
        losses = (_pinball(self.quantiles[p], p, y) for p in points[1:-1])
        return np.asarray(sum(w * loss for w, loss in zip(weights, losses, strict=True)))


@dataclass(frozen=True, eq=False)
class Parametric(Output):
    distribution: Any

    def log_density(self, y: Array, counts: bool) -> Array:
        if hasattr(self.distribution, "logpmf"):
            return self.distribution.logpmf(y) if counts else super().log_density(y, counts)
        if not counts:
            return self.distribution.logpdf(y)
        below, within = self.probability_span(y, counts)
        return np.log(np.maximum(within - below, 1e-16))

    def crps(self, y: Array) -> Array:
        """As for quantiles, by a Gauss-Legendre rule."""
        nodes, weights = np.polynomial.legendre.leggauss(200)
        losses = (_pinball(self.distribution.ppf(p), p, y) for p in (nodes + 1) / 2)
        return np.asarray(sum(w * loss for w, loss in zip(weights, losses, strict=True)))

    def probability_span(self, y: Array, counts: bool) -> tuple[Array, Array]:
        half = 0.5 * counts
        return self.distribution.cdf(y - half), self.distribution.cdf(y + half)


@dataclass(frozen=True, eq=False)
class Sampled(Output):
    """`draws` is (draws, rows). They give no density, unless their model supplies `density`."""

    draws: Array
    density: Callable[[Array], Array] | None = None

    def log_density(self, y: Array, counts: bool) -> Array:
        return self.density(y) if self.density else super().log_density(y, counts)

    def crps(self, y: Array) -> Array:
        """E|X − y| − E|X − X'| / 2, over distinct pairs, so that few draws do not bias it."""
        count = len(self.draws)
        ranks = 2 * np.arange(count) - count + 1
        apart = ranks @ np.sort(self.draws - self.mean, axis=0) / (count * (count - 1))
        return np.abs(self.draws - y).mean(axis=0) - apart

    def probability_span(self, y: Array, counts: bool) -> tuple[Array, Array]:
        half = 0.5 * counts
        return (self.draws < y - half).mean(axis=0), (self.draws <= y + half).mean(axis=0)


def _pinball(quantile: Array, probability: float, y: Array) -> Array:
    return ((y < quantile) - probability) * (quantile - y)


def tails(level: float) -> tuple[float, float]:
    """The probabilities below the ends of the central interval."""
    return round((1 - level) / 2, 12), round((1 + level) / 2, 12)


def read_output(given: Any, rows: int, level: float) -> Output:
    """From whatever a user's model returned for so many new rows."""
    if hasattr(given, "ppf"):
        return _parametric(given, rows, level)
    keys = set(given) if isinstance(given, Mapping) else None
    if keys == {"mean", "sd"}:
        from scipy.stats import norm  # Importing it takes half a second.

        mean, sd = (_values(given[name], name, rows) for name in ("mean", "sd"))
        if not sd.min() > 0:
            raise InputError(f"Every sd must be above zero, and one is {sd.min():g}.")
        return _parametric(norm(mean, sd), rows, level)
    if keys == {"draws"}:
        return from_draws(given["draws"], rows, level)
    if keys and keys - {"mean"} in ({"lower", "upper"}, {"quantiles"}):
        return _without_density(given, rows, level)
    found = f"the keys {listed(map(repr, given))}" if keys else f"a {type(given).__name__}"
    raise InputError(f"It returned {found}. Return {_KINDS}.")


def from_draws(
    given: Any, rows: int, level: float, density: Callable[[Array], Array] | None = None
) -> Sampled:
    draws = np.asarray(given, float)
    least = max(_FEWEST_DRAWS, int(np.ceil(2 / (1 - level) - 1 - 1e-9)))
    if draws.ndim != 2 or draws.shape[1] != rows or len(draws) < least:
        raise InputError(
            f"Draws must have a row for each of at least {least} draws, and a column for each of the "
            f"{rows} new rows, and not the shape {draws.shape}."
        )
    if not np.isfinite(draws).all():
        raise InputError("Some of its draws are not finite.")
    # These quantiles enclose a further draw with the stated probability, however few there are.
    lower, upper = np.quantile(draws, tails(level), axis=0, method="weibull")
    return Sampled(draws.mean(axis=0), draws.std(axis=0, ddof=1), lower, upper, draws, density)


def _parametric(distribution: Any, rows: int, level: float) -> Parametric:
    lower, upper = (_values(distribution.ppf(p), "interval", rows) for p in tails(level))
    moments = (np.broadcast_to(each, rows) for each in (distribution.mean(), distribution.std()))
    mean, sd = (np.where(np.isfinite(each), each, np.nan) for each in moments)
    return Parametric(mean, sd, lower, upper, distribution)


def _without_density(given: Mapping[str, Any], rows: int, level: float) -> Output:
    unknown = np.full(rows, np.nan)
    mean = _values(given["mean"], "mean", rows) if "mean" in given else None
    if "quantiles" not in given:
        lower, upper = (_values(given[name], name, rows) for name in ("lower", "upper"))
        if (lower > upper).any():
            raise InputError(f"In {np.sum(lower > upper)} of {rows} rows, lower is above upper.")
        return Output(unknown if mean is None else mean, unknown, lower, upper)
    stated = given["quantiles"]
    if not isinstance(stated, Mapping) or not all(0 < p < 1 for p in stated):
        raise InputError(
            "quantiles must be a dictionary from a probability, such as 0.025, to values."
        )
    points = sorted(stated)
    # Quantiles that were fitted one by one can cross. Sorting them only helps (Chernozhukov et al. 2010).
    values = np.sort([_values(stated[p], f"quantile {p:g}", rows) for p in points], axis=0)
    quantiles = {round(float(p), 12): each for p, each in zip(points, values, strict=True)}
    low, high = tails(level)
    if not {low, high} <= set(quantiles):
        raise InputError(f"A {percent(level)} interval needs the quantiles {low:g} and {high:g}.")
    centre = quantiles.get(0.5, unknown) if mean is None else mean
    return Quantiles(centre, unknown, quantiles[low], quantiles[high], quantiles)


def _values(given: Any, name: str, rows: int) -> Array:
    """One number stands for every row."""
    values = np.asarray(given, float)
    if values.shape not in ((), (rows,), (rows, 1)):
        raise InputError(
            f"Its {name} must have a number for each of {rows} new rows, and not the shape {values.shape}."
        )
    if not np.isfinite(values).all():
        raise InputError(f"Its {name} is not finite in some rows.")
    return values.ravel() + np.zeros(rows)
