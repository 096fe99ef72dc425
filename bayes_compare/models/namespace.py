"""What NumPy and PyTensor keep in different places, for code that is written once for both."""

from typing import Any

import numpy as np
import scipy.special


def special(xp: Any) -> Any:
    """The module that has `gammaln`, `logsumexp` and `erf` for this array namespace."""
    return scipy.special if xp is np else xp
