"""The prior that all methods share."""

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy.special import gammaln

from ..arrays import Array
from ..errors import InputError
from ..options import parse_options, require_choices

# A precision past 1 / this is below what double precision resolves in a target of unit size.
SMALLEST_RATE = 1e-26


@dataclass(frozen=True)
class Hyperprior:
    """Gamma(shape, rate) on one precision, unless that precision is `fixed`."""

    shape: float
    rate: float
    fixed: float | None
    # The log density given to an improper prior, which has none of its own.
    improper_constant: float = 0.0

    def log_density(self, precision: Array | float) -> Any:
        """The density of ln(precision)."""
        if self.fixed is not None:
            return 0.0
        constant = (
            self.shape * np.log(self.rate) - gammaln(self.shape)
            if self.shape > 0
            else self.improper_constant
        )
        return self.shape * np.log(precision) - self.rate * precision + constant

    def estimate(self, count: Array | float, squares: Array | float) -> Any:
        """The most probable precision of `count` values with this sum of squares (1.56), (1.59)."""
        if self.fixed is not None:
            return self.fixed
        return (count + 2 * self.shape) / (squares + 2 * self.rate)

    def flattening(self, count: Array | float, squares: Array | float) -> Any:
        """The c in the term −c wwᵀ that integrating out the precision adds to a Hessian (1.47)."""
        if self.fixed is not None:
            return 0.0 * squares
        return (count / 2 + self.shape) / (squares / 2 + self.rate) ** 2

    def flat_in_sd(self) -> "Hyperprior":
        """In place of the prior 1/β, one that is flat in the sd. A stated shape is kept."""
        return replace(self, shape=self.shape or -0.5)

    def log_width(self, count: float) -> float:
        """ln of the width of the peak in ln(precision) when `count` values measure it."""
        if self.fixed is not None:
            return 0.0
        return float(np.log(2 * np.pi / max(count / 2 + self.shape, 1e-2)) / 2)


@dataclass(frozen=True, kw_only=True)
class Prior:
    """Weights ~ Normal(0, 1/α) and noise ~ Normal(0, 1/β), with Gamma priors on α and β.

    weight_precision, noise_precision: fix α or β, in 1 / (the target's units)².
    noise_weight_precision: fix α_u, the precision of the weights of ln β(x) when the noise varies.
        Otherwise it has the same Gamma prior as α.
    noise_level: the noise sd that you expect. ln β(x) then has the prior Normal(−2 ln noise_level,
        1/α_u) at every input (appendix C.1). Fix α_u too, to say how sure you are.
    groups: one α for all weights, one for each layer of a network, or one for each input as well
        (automatic relevance determination). `auto` is `input` for a network and otherwise `single`.
    shared_intercept: give the intercept the same prior as the other weights, as the sources do.
        By default its prior is flat, so that the mean level is never known for free.
    weight_shape, weight_rate, noise_shape, noise_rate: the Gamma priors, in the units that the
        model works in: the target's standard deviation, unless scaling is off. The default keeps
        the weights from being declared exactly zero, and puts no floor under the noise. The
        precision of one input among several to a network has a thousandth of `weight_rate`.
    flat_weights: every weight of the mean curve has a flat prior, as `Prior.flat()` sets.
    """

    weight_precision: float | None = None
    noise_precision: float | None = None
    noise_weight_precision: float | None = None
    noise_level: float | None = None
    groups: Literal["auto", "single", "layer", "input"] = "auto"
    shared_intercept: bool = False
    weight_shape: float = 0.1
    weight_rate: float = 0.01
    noise_shape: float = 0.0
    noise_rate: float = 0.0
    flat_weights: bool = False

    def __post_init__(self) -> None:
        require_choices("prior", self)
        for field in fields(self):
            value, optional = getattr(self, field.name), field.default is None
            if isinstance(field.default, bool | str) or (optional and value is None):
                continue
            if (
                not isinstance(value, Real)
                or not 0 <= float(value) < np.inf
                or optional > bool(value)
            ):
                least = "above zero" if optional else "of zero or more"
                raise InputError(f"{field.name} must be a finite number {least}, not {value!r}.")
            object.__setattr__(self, field.name, float(value))
        if self.noise_level and self.noise_precision:
            raise InputError(
                "Give noise_level, a guess, or noise_precision, a known value; not both."
            )
        if self.flat_weights and (
            self.weight_precision or self.shared_intercept or self.groups in ("layer", "input")
        ):
            raise InputError(
                "A flat prior gives the weights no precision, so leave out weight_precision, "
                "shared_intercept and groups, or leave out flat."
            )

    @classmethod
    def improper(cls, **options: Any) -> "Prior":
        """The scale-free priors 1/α and 1/β, (1.45) and (1.46)."""
        return cls(**{"weight_shape": 0.0, "weight_rate": 0.0, **options})

    @classmethod
    def flat(cls, **options: Any) -> "Prior":
        """No shrinkage: a flat prior on every weight of the mean curve. With constant Gaussian noise
        the posterior intervals are the t intervals of ordinary least squares."""
        return cls(**{"flat_weights": True, **options})

    @property
    def is_about_weights(self) -> bool:
        """Whether it says something that only makes sense for the weights of a basis."""
        stated = self.flat_weights or self.shared_intercept or self.weight_precision
        return bool(stated or not self.weight_shape)

    @property
    def weights(self) -> Hyperprior:
        """The prior on α. Under a flat prior α governs no weight, so it is held at one."""
        return (
            Hyperprior(0.0, 0.0, 1.0) if self.flat_weights else self._gamma(self.weight_precision)
        )

    def _gamma(self, fixed: float | None) -> Hyperprior:
        rate = max(self.weight_rate, SMALLEST_RATE)
        # Models differ in how many α they have, so 1/α counts as uniform over the numerical range.
        constant = -np.log(-2 * np.log(SMALLEST_RATE))
        return Hyperprior(self.weight_shape, rate, fixed, constant)

    @property
    def noise_weights(self) -> Hyperprior:
        return self._gamma(self.noise_weight_precision)

    @property
    def noise(self) -> Hyperprior:
        rate = max(self.noise_rate, SMALLEST_RATE)
        return Hyperprior(self.noise_shape, rate, self.noise_precision)

    def scaled(self, target_scale: float) -> "Prior":
        """The same prior for the target divided by `target_scale`."""
        weight, noise = self.weight_precision, self.noise_precision
        return replace(
            self,
            weight_precision=weight and weight * target_scale**2,
            noise_level=self.noise_level and self.noise_level / target_scale,
            noise_precision=noise and noise * target_scale**2,
        )


def parse_prior(text: str) -> Prior:
    """From settings such as `flat` or `improper,shared_intercept,weight_precision=1`."""
    settings = [each.strip().lower() for each in text.split(",") if each.strip()]
    settings = ["flat_weights" if each == "flat" else each for each in settings]
    options = parse_options("prior", (each for each in settings if each != "improper"), Prior)
    return Prior.improper(**options) if "improper" in settings else Prior(**options)
