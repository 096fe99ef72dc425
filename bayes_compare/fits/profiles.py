"""The profile-likelihood intervals of one parameter of an equation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class ProfileEnds:
    """parameter: its position among the equation's, on whose fitted scale the ends are.
    levels: rising from zero, where both ends are the estimate. An end that the rows do not set is infinite,
        and one that is left to the method is NaN.
    """

    parameter: int
    levels: Array
    lower: Array
    upper: Array

    def at(self, level: float) -> tuple[float, float]:
        """Between the levels, and beyond the last, the ends are linear in the normal quantile. One that is
        infinite at the next level is taken to be so already."""
        known, wanted = ndtri((1 + self.levels) / 2), ndtri((1 + level) / 2)
        n = int(np.clip(known.searchsorted(wanted - 1e-12), 1, len(known) - 1))
        share = (wanted - known[n - 1]) / (known[n] - known[n - 1])
        lower, upper = (
            float(ends[n] if np.isinf(ends[n]) else ends[n - 1] + share * (ends[n] - ends[n - 1]))
            for ends in (self.lower, self.upper)
        )
        return lower, upper

    def open_ends(self) -> "ProfileEnds":
        """For a method with draws of its own: only the infinite ends, with NaN for the rest. Draws stop
        where the search or the sampler gave up, which is no limit of the rows'."""
        lower, upper = (np.where(np.isinf(each), each, np.nan) for each in (self.lower, self.upper))
        return replace(self, lower=lower, upper=upper)

    @property
    def is_open(self) -> bool:
        """Whether the rows leave an end unset at some level."""
        return bool(np.isinf([self.lower, self.upper]).any())
