"""The problem that every method solves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from .curves import Curve, Polynomial
from .groups import FLAT, Groups
from .precisions import Precisions
from .prior import Hyperprior, Prior
from .spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Model:
    """target ~ Normal(mean(x; w), 1 / β(x)) with ln β(x) = noise(x; u), all in scaled units.

    likelihood: `gaussian`; `student`, where β is the t's scale; or `mixture`, where `mean` is a
        `Branches` that gives the whole distribution.
    target_sd, input_sd: whether the rows bring their own errors, and those of the inputs. Both
        add to 1 / β.
    """

    name: str
    mean: Curve
    noise_name: str
    noise: Curve
    prior: Prior
    likelihood: str = "gaussian"
    target_sd: bool = False
    input_sd: Array | None = None

    @property
    def kind(self) -> str:
        """What a method must support: the likelihood, or `known` errors."""
        return "known" if self.target_sd or self.input_sd is not None else self.likelihood

    @property
    def plain(self) -> bool:
        return self.kind == "gaussian"

    @property
    def constant_noise(self) -> bool:
        return self.noise.size == 1 and self.likelihood != "mixture"

    @property
    def linear(self) -> bool:
        """Neither curve is a network."""
        return self.mean.linear and self.noise.linear

    @property
    def ridge(self) -> bool:
        """A linear curve with one α, whose fit for a given noise is a ridge regression."""
        return self.mean.linear and len(self.groups.members) <= 1

    @property
    def conjugate(self) -> bool:
        """A linear curve, one α, and one β with a Gamma prior: `spectrum` then solves it all."""
        return self.plain and self.ridge and self.constant_noise and self.noise_groups.flat == 1

    @cached_property
    def groups(self) -> Groups:
        labels = self.mean.labels(self.prior.groups)
        labels[0] = 0 if self.prior.shared_intercept else FLAT
        return Groups(labels, self.prior.weights, self.mean.rate_factors(self.prior.groups))

    @cached_property
    def noise_groups(self) -> Groups:
        labels = self.noise.labels("single" if self.noise.linear else self.prior.groups)
        shared = self.prior.noise_level or (self.prior.shared_intercept and not self.constant_noise)
        labels[0] = 0 if shared else FLAT
        return Groups(labels, self.prior.noise_weights)

    @property
    def level_prior(self) -> Hyperprior:
        """The prior on exp(u_0), which is β when the noise is constant; none if u_0 has an α."""
        return self.prior.noise if self.noise_groups.flat else Hyperprior(0.0, 0.0, None)

    def with_constant_noise(self) -> "Model":
        prior = replace(self.prior, noise_level=None)
        return replace(self, noise_name="constant", noise=Polynomial(0, 0), prior=prior)

    def input_variance(self, weights: Array, x: Array) -> Array | float:
        """Σ (∂y/∂x_j)² sd_j² at each row (4.62), averaged over the members in `weights`."""
        if self.input_sd is None:
            return 0.0
        steps = 1e-3 * np.diag(self.input_sd)[self.input_sd > 0]
        moves = (
            self.mean.values(weights, x + step) - self.mean.values(weights, x - step)
            for step in steps
        )
        return sum(np.mean((each / 2e-3) ** 2, axis=0) for each in moves)

    def spectrum(self, data: Dataset) -> Spectrum:
        """The decomposition of a mean curve that is linear in its weights."""
        return self.precisions(data).spectrum

    def precisions(self, data: Dataset) -> Precisions:
        """The posterior of α and β for such a curve, as if it had one α and constant noise."""

        def make() -> Precisions:
            spectrum = Spectrum.of_curve(self.mean, data.x, data.y, self.prior.shared_intercept)
            return Precisions(spectrum, self.prior)

        return data.remembered((self.mean, self.prior), make)
