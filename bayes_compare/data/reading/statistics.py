"""Which statistics of a block of rows another row agrees with, and how unlikely that is for data."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Array

# Quantiles of longer blocks are not tried, since they cost a sort.
_MOST_SORTED = 50_000
# So many steps along a grid are no surprise.
_MOST_AHEAD = 13
# About −log₁₀ of the share of summary rows that give each statistic.
_RARITY = {
    "sum": 0.0,
    "mean": 0.0,
    "sd": 0.5,
    "count": 1.0,
    "median": 1.0,
    "minimum": 1.0,
    "maximum": 1.0,
    "standard error": 1.0,
    "variance": 1.5,
    "range": 1.5,
    "coefficient of variation": 1.5,
}


class _Moments(NamedTuple):
    """`squares` is the sum of squared deviations from the mean."""

    size: int = 0
    total: float = 0.0
    squares: float = 0.0
    low: float = np.inf
    high: float = -np.inf

    def including(self, values: Array) -> "_Moments":
        if not len(values := _present(values)):
            return self
        size, total = self.size + len(values), values.sum()
        deviations = values - total / len(values)
        apart = total / len(values) - self.total / max(self.size, 1)
        return _Moments(
            size,
            self.total + total,
            self.squares + deviations @ deviations + apart**2 * self.size * len(values) / size,
            min(self.low, values.min()),
            max(self.high, values.max()),
        )


def _present(values: Array) -> Array:
    return values[~np.isnan(values)]


class _Column:
    """`start` is a column with the first of these values, whose moments are not computed again."""

    def __init__(self, values: Array, start: "_Column | None") -> None:
        self.values: Array = values
        earlier, count = (start.moments, len(start.values)) if start else (_Moments(), 0)
        self.moments: _Moments = earlier.including(values[count:])

    @cached_property
    def sample(self) -> Array:
        sample = _present(self.values[:: self.moments.size // 1000 + 1])
        return sample if len(sample) else _present(self.values)

    @cached_property
    def step(self) -> float:
        """The unit of the last digit that the values have."""
        return _step(self.sample[-50:])

    @cached_property
    def statistics(self) -> list[tuple[str, float, float]]:
        """Each one's name, its value, and its sd if each value has an error of sd 1."""
        n, total, squares, low, high = self.moments
        mean, root, sd = total / n, np.sqrt(n), np.sqrt(squares / (n - 1))
        found = [
            ("sum", total, root),
            ("mean", mean, 1 / root),
            ("sd", sd, 1 / root),
            ("sd", sd * np.sqrt(1 - 1 / n), 1 / root),
            ("standard error", sd / root, 1 / n),
            ("variance", sd**2, 2 * sd / root),
            ("minimum", low, 0.0),
            ("maximum", high, 0.0),
            ("range", high - low, 1.0),
            ("count", n, 0.0),
        ]
        if mean > 0:
            ratio, error = sd / mean, 1 / (mean * root)
            found += [("coefficient of variation", each * ratio, each * error) for each in (1, 100)]
        if n <= _MOST_SORTED:
            ordered = np.sort(_present(self.values))
            found.append(("median", (ordered[n // 2] + ordered[(n - 1) // 2]) / 2, 0.5))
        return found

    def tells(self, value: float) -> bool:
        """Whether there is anything to compare it with. A subtotal may repeat its group's number."""
        return self.moments.size > 1 and not self.moments.low == value == self.moments.high

    def sums_to(self, value: float) -> bool:
        return abs(self.moments.total - value) < self.step / 2

    def agreeing(self, value: float, marked: bool) -> dict[str, float]:
        """The statistics that round to the value, each with the half-width of that agreement.

        A marked row may show fewer digits than the data, which may have been rounded since.
        """
        own = _step(np.array([value]))
        half = (own if marked else min(own, self.step)) / 2
        found = {}
        for name, expected, error in self.statistics:
            slack = half + marked * error * self.step + 1e-12 * abs(expected)
            if abs(value - expected) <= slack:
                found[name] = slack
        return found

    def chance(self, value: float, slack: float, marked: bool) -> float:
        """That a further row of data comes this near to the value."""
        steps, sample = np.diff(self.values[-3:]), self.sample
        even = np.ptp(steps) <= 2 * self.step
        ahead = steps[-1] * np.arange((2 if marked else _MOST_AHEAD) if even else 1)
        if (np.abs(self.values[-1] + ahead - value) <= slack + self.step * (ahead != 0) / 2).any():
            return 1.0  # It repeats the row before it, or goes on in even steps.
        if value * self.values[-2] and np.isclose(
            value * self.values[-2], self.values[-1] ** 2, 1e-3, 0
        ):
            return 1.0  # It goes on by one factor, as dilutions do.
        centre, scale = sample.mean(), max(float(sample.std()), self.step)
        # Cauchy tails, so that a value far from the rest is no proof by itself.
        density = 1 / (np.pi * scale * (1 + ((value - centre) / scale) ** 2))
        ties = max(int(np.count_nonzero(np.abs(sample - value) <= slack)) - 1, 0) / len(sample)
        # Data seldom have a digit more than every row before them, and a mean often has.
        digits = 0.1 if _step(np.array([value])) < self.step / 2 else 1.0
        return min(max(2 * slack * density, ties, 1e-20), 1.0) * digits


class Block:
    """Rows of data, as columns with NaN for what is not a number. `start` is a block of the first
    of these rows, if one has been made."""

    def __init__(self, columns: Sequence[Array], start: "Block | None" = None) -> None:
        self._values, self._start = columns, start
        self._columns: dict[int, _Column] = {}

    def best(self, row: Sequence[float], marked: bool, used: Container[str]) -> tuple[str, float]:
        """The statistic that a row gives, or "", and −log₁₀ of the probability that data would.

        A third of its cells may be something else, or half if it is a marked row of exact sums. A row
        of sums may also have means among them.

        marked: the row stands out by more than its numbers.
        used: statistics that other rows give.
        """
        filled = [n for n, value in enumerate(row) if np.isfinite(value)]
        agreeing: dict[int, dict[str, float]] = {}
        for n in filled:
            if self._column(n).tells(row[n]):
                agreeing[n] = self._column(n).agreeing(row[n], marked)
                if sum(not each for each in agreeing.values()) > len(filled) // (3 - marked):
                    return "", 0.0
        found = {}
        for name in (each for each in _RARITY if each not in used):
            slacks = {n: each[name] for n, each in agreeing.items() if name in each}
            if exact := len(slacks):
                means = {n: each["mean"] for n, each in agreeing.items() if "mean" in each}
                slacks = dict(sorted((means | slacks).items())) if name == "sum" else slacks
                # Each of 1, 2, 4, 8 is nearly the sum of those before it, so that is not enough.
                whole = (
                    marked
                    and name == "sum"
                    and all(self._column(n).sums_to(row[n]) for n in slacks)
                )
                if len(agreeing) - len(slacks) <= len(agreeing) // (2 if whole else 3):
                    found[name] = (
                        self._evidence(row, slacks, marked) - _RARITY[name] - len(agreeing) + exact
                    )
        return max(found.items(), key=lambda each: each[1], default=("", 0.0))

    def _evidence(self, row: Sequence[float], slacks: dict[int, float], marked: bool) -> float:
        """A row that is average in x is near the average of a y that follows x, so each column counts
        only for the spread that the earlier ones leave to it."""
        every = len(self._values[0]) // 1000 + 1
        sample = np.column_stack([self._values[n][::every] for n in slacks])
        sample = sample[~np.isnan(sample).any(axis=1)]
        left = np.append(1.0, np.full(len(slacks) - 1, 0.1))
        if known := min(len(sample) - 2, len(slacks)) * (len(sample) > 3):
            centred = (sample - sample.mean(axis=0))[:, :known]
            residual = np.abs(np.diag(np.linalg.qr(centred, mode="r")))
            left[:known] = residual / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        chances = [self._column(n).chance(row[n], slack, marked) for n, slack in slacks.items()]
        return float(-np.log10(np.minimum(chances / np.maximum(left, 1e-9), 1)).sum())

    def _column(self, n: int) -> _Column:
        if n not in self._columns:
            self._columns[n] = _Column(
                self._values[n], self._start._column(n) if self._start else None
            )
        return self._columns[n]


def _step(values: Array) -> float:
    """The unit of the last decimal that any of the values has, and at most 1."""
    size = np.abs(values).max()
    for places in range(16 - int(np.log10(size)) if size > 1e-200 else 0):
        if np.abs(np.round(values, places) - values).max() <= 1e-14 * size:
            return 10.0**-places
    return 1e-14 * size if size > 1e-200 else 1.0
