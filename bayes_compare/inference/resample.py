"""The bootstrap's resamples, and what is said of them, for any solver."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..findings import Finding, caution, use

# With fewer units than this to draw from, a resample is a poor stand-in for a new sample.
_FEW_UNITS = 15


@dataclass(frozen=True)
class Resampling:
    """The options of the method `bootstrap`, which documents them."""

    replicates: int
    scheme: str
    combine: str
    plain: bool


def resample_counts(units: int, replicates: int, rng: np.random.Generator) -> Array:
    """(replicates, units): how often each resample draws each row, or each group."""
    draws = (rng.integers(units, size=units) for _ in range(replicates))
    return np.array([np.bincount(each, minlength=units).astype(np.uint8) for each in draws])


def few_units(count: int, noun: str) -> list[Finding]:
    """A finding if so many rows, or groups, are too few to resample."""
    if count >= _FEW_UNITS:
        return []
    message = (
        f"{count} {noun} are too few to stand in for the population, so the bootstrap's intervals are "
        "rough, even with its small-sample correction."
    )
    return [caution("few-to-resample", message, use(method="evidence"))]
