"""The problem that every method solves. Its definition as a density is in pymc_model.py."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from .curves import Curve
from .curves.polynomial import Polynomial
from .curves.process import CHEAP_ROWS
from .likelihoods import Likelihood
from .likelihoods.gaussian import Gaussian
from .precisions import Precisions
from .prior import Hyperprior, Prior
from .shared.dependence import Dependence
from .spectrum import Spectrum
from .weight_prior import FLAT, WeightPrior

# ln β in a model in which it plays no part.
NO_NOISE = 70.0


def least_information(rows: int) -> float:
    """A combination of a process's basis is kept if the rows' precision is this share of the prior's. One
    that is left out keeps its prior, so its sd is overstated by at most half of that share."""
    return 1e-3 if rows <= CHEAP_ROWS else 0.1


@dataclass(frozen=True, eq=False)
class Point:
    """A value for each of a model's unknowns.

    weights, noise_weights: w and u. alphas, noise_alphas: the precisions of each.
    shape: the likelihood's own parameter, if it has one.
    dependence, input_errors: the parameters of a `Dependence` and of `InputErrors`.
    modes: for the nested solver, a row for each local optimum of its hyperparameters, highest first.
    row_weights: for the kernel solver, those that a likelihood with heavy tails gave the rows.
    """

    weights: Array
    noise_weights: Array
    alphas: Array
    noise_alphas: Array
    shape: float | None = None
    modes: Array | None = None
    dependence: Array = field(default_factory=lambda: np.empty(0))
    input_errors: Array = field(default_factory=lambda: np.empty(0))
    row_weights: Array | None = None

    def weights_rows(self, count: int) -> bool:
        """Whether it has the weights that heavy tails give so many rows."""
        return (
            self.shape is not None
            and self.row_weights is not None
            and len(self.row_weights) == count
        )


@dataclass(frozen=True, eq=False)
class Model:
    """target ~ likelihood(mean(x; w), β(x)) with ln β(x) = noise(x; u), all in scaled units.

    start: the hyperparameters at which a search for this model ended, to start the next one from.
    dependence: of the rows, if this is a `latent` Gaussian model.
    """

    name: str
    mean: Curve
    noise_name: str
    noise: Curve
    prior: Prior
    likelihood: Likelihood = field(default_factory=Gaussian)
    start: Point | None = None
    dependence: Dependence | None = None

    @property
    def latent(self) -> bool:
        """Whether the rows are tied to the curve through values that were not seen: groups' effects,
        a series' noise, a count's mean, a censored target or a true input. The solver for those, in
        solvers/nested, also takes smooths, weights and stated noise terms."""
        return self.dependence is not None

    def is_costly(self, rows: int) -> bool:
        """Whether it is a Gaussian process on so many independent rows that its fits take short cuts."""
        return self.mean.nonparametric and not self.latent and rows > CHEAP_ROWS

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

    def known_variance(self, weights: Array, data: Dataset) -> Array | float:
        """What the user's own errors add to each row's noise variance, at one vector of weights."""
        sd = 0.0 if data.y_sd is None else data.y_sd
        return self.likelihood.known_variance(
            self.mean, weights[None], data.x, sd**2, data.input_ratios
        )

    def with_constant_noise(self) -> "Model":
        prior = replace(self.prior, noise_level=None)
        return replace(self, noise_name="constant", noise=Polynomial(0, 0), prior=prior, start=None)

    def without_shrinkage(self, data: Dataset) -> "Model":
        """With a flat prior on the weights, and none for the terms that others add up to. The user's own
        terms have one already, and their smooths would mean nothing with one."""
        if not self.weight_prior.groups or self.mean.stated:
            return self
        prior = replace(
            self.prior,
            flat_weights=True,
            weight_precision=None,
            shared_intercept=False,
            groups="auto",
        )
        return replace(self, mean=self.mean.without_aliased(data.x), prior=prior, start=None)

    def on_basis(self, data: Dataset) -> "Model":
        """For a method that works on weights: with any kernel held where the search left it."""
        if not len(self.mean.hyperparameters) or self.start is None:
            return self
        log_beta = self.noise.values(self.start.noise_weights[None], data.x)[0]
        variance = np.exp(-np.clip(log_beta, -80, 80)) + (
            0.0 if data.y_sd is None else data.y_sd**2
        )

        def make() -> Model:
            return replace(
                self, mean=self.mean.on_basis(data.x, 1 / variance, least_information(len(data)))
            )

        return data.remembered("basis", self, make)

    @property
    def hyperparameters(self) -> dict[str, bool]:
        """The kinds of hyperparameter that it has, and whether the user fixed each."""
        fixed = {}
        if self.mean.nonparametric:
            fixed["kernel"] = False
        if self.weight_prior.groups:
            fixed["weight precision"] = bool(self.weight_prior.hyperprior.fixed)
        if self.has_noise:
            fixed["noise"] = bool(self.level_prior.fixed)
        if self.likelihood.shape_parameter:
            fixed["shape"] = False
        if self.dependence and self.dependence.size:
            fixed["dependence"] = False
        return fixed

    @property
    def has_noise(self) -> bool:
        """Whether β plays any part. For counts it is the precision of a series, if there is one."""
        serial = self.dependence is not None and self.dependence.serial is not None
        return self.likelihood.single_output and (serial or not self.likelihood.own_scatter)

    def spectrum(self, data: Dataset) -> Spectrum:
        """The decomposition of a mean curve that is linear in its weights."""
        return self.precisions(data).spectrum

    def precisions(self, data: Dataset) -> Precisions:
        """The posterior of α and β for such a curve, as if it had one α and constant noise."""

        def make() -> Precisions:
            spectrum = Spectrum.of_curve(self.mean, data.x, data.y, self.weight_prior.flat)
            return Precisions(spectrum, self.prior.weights, self.mean.level_prior(self.prior.noise))

        return data.remembered("precisions", (self.mean, self.prior), make)
