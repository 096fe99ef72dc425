"""The periodogram of values at any times (Lomb 1976; Scargle 1982)."""

import numpy as np

from ..arrays import Array, blocks

# Frequencies are tried at so many to each cycle over the span, and no more than so many in all.
_OVERSAMPLING, _MOST = 4, 4000


def frequencies_for(times: Array) -> Array:
    """In cycles a unit: from one cycle over the span, to just under one in two typical gaps. For evenly
    spaced times, any higher frequency is an alias of one of these."""
    distinct = np.unique(times)
    span, gap = np.ptp(distinct), np.median(np.diff(distinct))
    last = min(int(_OVERSAMPLING * span / gap / 2), _MOST)
    return np.arange(_OVERSAMPLING, max(last, _OVERSAMPLING + 1)) / _OVERSAMPLING / span


def periodogram(times: Array, values: Array, frequencies: Array) -> Array:
    """The power at each frequency, of values about zero."""
    from scipy.signal import lombscargle  # Importing it takes half a second.

    angular, times = 2 * np.pi * frequencies, times - times.min()
    pieces = blocks(len(angular), len(times))
    return np.concatenate([np.atleast_1d(lombscargle(times, values, angular[at])) for at in pieces])
