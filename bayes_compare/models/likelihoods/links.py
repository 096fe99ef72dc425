"""How the curve's value gives the target's mean."""

from typing import ClassVar

from scipy.special import expit

from ...arrays import Array
from ..log_prediction import bounded_exp


class Link:
    """The identity."""

    name: ClassVar[str] = ""
    # What the curve is of, with the target's name to be filled in.
    scale: ClassVar[str] = "{}"

    def inverse(self, values: Array) -> Array:
        return values

    def spread(self, y: Array) -> float:
        """How far the curve can be expected to move, which scales the priors of hyperparameters."""
        return float(y.std())

    def unit(self, variance: Array) -> Array | float:
        """The variance against which a move of the curve is small or large, given the noise's."""
        return variance


class _Unitless(Link):
    def spread(self, y: Array) -> float:
        return 1.0

    def unit(self, variance: Array) -> float:
        return 1.0


class LogLink(_Unitless):
    name = "log"
    scale = "the natural logarithm of the mean of {}"

    def inverse(self, values: Array) -> Array:
        return bounded_exp(values)


class LogitLink(_Unitless):
    name = "logit"
    scale = "the log odds of {}"

    def inverse(self, values: Array) -> Array:
        return expit(values)
