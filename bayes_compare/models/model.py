"""The problem that every method solves, and its log joint density."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from .curves import Curve
from .curves.polynomial import Polynomial
from .dependence import Dependence
from .likelihoods import Likelihood
from .likelihoods.gaussian import Gaussian
from .precisions import Precisions
from .prior import Hyperprior, Prior
from .spectrum import Spectrum
from .weight_prior import FLAT, WeightPrior


@dataclass(frozen=True, eq=False)
class Point:
    """A value for each of a model's unknowns: w, u, each one's precisions α, and any parameter of
    the likelihood's shape. For a latent Gaussian model, `modes` has a row for each peak of its
    hyperparameters, highest first."""

    weights: Array
    noise_weights: Array
    alphas: Array
    noise_alphas: Array
    shape: float | None = None
    modes: Array | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """target ~ likelihood(mean(x; w), β(x)) with ln β(x) = noise(x; u), all in scaled units.

    peak: the hyperparameters at which a search for this model ended, to start the next one from.
    dependence: of the rows, if this is a `latent` Gaussian model.
    """

    name: str
    mean: Curve
    noise_name: str
    noise: Curve
    prior: Prior
    likelihood: Likelihood = field(default_factory=Gaussian)
    peak: Point | None = None
    dependence: Dependence | None = None

    @property
    def latent(self) -> bool:
        """Whether the rows are tied to the curve through values that were not seen: groups' effects,
        a series' noise, a count's mean, a censored target or a true input. See inference/latent."""
        return self.dependence is not None

    @property
    def grouped(self) -> bool:
        return self.dependence is not None and self.dependence.grouped

    @property
    def plain(self) -> bool:
        """Independent Gaussian rows of precision β, and nothing more."""
        return self.likelihood.conjugate and not self.latent

    @property
    def constant_noise(self) -> bool:
        return self.noise.size == 1 and self.likelihood.single_output

    @property
    def multimodal(self) -> bool:
        return self.mean.multimodal or self.noise.multimodal

    @property
    def ridge(self) -> bool:
        """A linear curve with one α, whose fit for a given noise is a ridge regression."""
        prior = self.weight_prior
        return self.mean.linear and len(prior.groups) <= 1 and not prior.known.any()

    @property
    def one_noise_level(self) -> bool:
        """The noise is one β with a Gamma prior."""
        return self.constant_noise and len(self.noise_prior.flat) == 1

    @property
    def conjugate(self) -> bool:
        """Ridge regression under Gaussian noise of one level: `spectrum` then solves it all."""
        return self.plain and self.ridge and self.one_noise_level

    @property
    def least_squares(self) -> bool:
        """The user's own curve with flat priors, under Gaussian noise of one level."""
        plain = self.plain and self.one_noise_level
        return self.mean.stated and plain and not self.weight_prior.known.any()

    @cached_property
    def weight_prior(self) -> WeightPrior:
        prior = self.prior
        blocks = self.mean.blocks(prior.groups)
        if prior.flat_weights:
            blocks = [replace(each, prior=FLAT) for each in blocks]
        found = WeightPrior(blocks, prior.weights, prior.shared_intercept)
        if prior.groups == "input" and all(each.input is None for each in found.groups):
            raise InputError("A precision for each input needs the model linear or mlp.")
        return found

    @cached_property
    def noise_prior(self) -> WeightPrior:
        prior = self.prior
        shared = bool(prior.noise_level) or (prior.shared_intercept and not self.constant_noise)
        return WeightPrior(self.noise.blocks(prior.groups), prior.noise_weights, shared)

    @cached_property
    def level_prior(self) -> Hyperprior:
        """The prior on exp(u_0), which is β when the noise is constant; none if u_0 has an α."""
        if 0 not in self.noise_prior.flat:
            return Hyperprior(0.0, 0.0, None)
        return self.mean.level_prior(self.likelihood.level_prior(self.prior.noise))

    def log_prior(self, point: Point) -> float:
        """The density of w, u, and the logarithm of each free precision and of the shape's excess."""
        total = self.weight_prior.log_density(point.alphas, point.weights)
        if not self.level_prior.fixed:
            total += self.noise_prior.log_density(point.noise_alphas, point.noise_weights)
            total += self.level_prior.log_density(np.exp(point.noise_weights[0]))
        if (parameter := self.likelihood.shape_parameter) and point.shape is not None:
            total += parameter.log_prior(np, np.log(point.shape - parameter.lower))
        return float(total)

    def log_joint(self, point: Point, data: Dataset) -> float:
        """ln p(scaled targets, point). Every faster density in the package is tested against this."""
        outputs = self.mean.outputs(np, point.weights, self.mean.features(data.x))
        variance = np.exp(-self.noise.values(point.noise_weights[None], data.x)[0])
        log_precision = -np.log(variance + self.known_variance(point.weights, data))
        densities = self.likelihood.log_density(np, data.y, outputs, log_precision, point.shape)
        return float(densities.sum() + self.log_prior(point))

    def known_variance(self, weights: Array, data: Dataset) -> Array | float:
        """What the user's own errors add to each row's noise variance, at one vector of weights."""
        sd = 0.0 if data.y_sd is None else data.y_sd
        return self.likelihood.known_variance(self.mean, weights[None], data.x, sd**2)

    def with_constant_noise(self) -> "Model":
        prior = replace(self.prior, noise_level=None)
        return replace(self, noise_name="constant", noise=Polynomial(0, 0), prior=prior, peak=None)

    def spectrum(self, data: Dataset) -> Spectrum:
        """The decomposition of a mean curve that is linear in its weights."""
        return self.precisions(data).spectrum

    def precisions(self, data: Dataset) -> Precisions:
        """The posterior of α and β for such a curve, as if it had one α and constant noise."""

        def make() -> Precisions:
            spectrum = Spectrum.of_curve(self.mean, data.x, data.y, self.weight_prior.flat)
            return Precisions(spectrum, self.prior.weights, self.mean.level_prior(self.prior.noise))

        return data.remembered((self.mean, self.prior), make)
