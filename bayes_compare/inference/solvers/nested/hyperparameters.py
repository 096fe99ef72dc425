"""The hyperparameters of a latent Gaussian model as one vector θ without bounds, and their prior."""

import numpy as np
from scipy.special import gammaln

from ....arrays import Array
from ....data.dataset import Dataset
from ....models.input_errors import InputErrors
from ....models.model import NO_NOISE, Model
from ....models.variables import Unknowns
from ....models.weight_prior import WeightPrior
from ..regression import Values


class Hyperparameters:
    """`alphas`, if given, are held. So is the kernel of a process on a basis."""

    def __init__(
        self, model: Model, data: Dataset, errors: InputErrors, alphas: Array | None = None
    ) -> None:
        assert model.dependence is not None
        self.model, self.dependence, self.errors = model, model.dependence, errors
        prior, self._y = model.weight_prior, data.y
        self.alphas = prior.starting(1.0) if prior.hyperprior.fixed else alphas
        level = model.level_prior.fixed if model.has_noise else np.exp(NO_NOISE)
        self.noise_weights = None if level is None else model.noise.constant(np.log(level))
        self.kernel_prior = model.mean.hyperparameter_prior()
        sizes = {
            "kernel": len(self.kernel_prior[0]),
            "alphas": len(prior.groups) * (self.alphas is None),
            "noise_weights": model.noise.size * (self.noise_weights is None),
            "dependence": self.dependence.size,
            "shape": int(model.likelihood.shape_parameter is not None),
            "input_errors": errors.size,
        }
        ends = np.cumsum(list(sizes.values()))
        self.places = {
            name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)
        }
        self.size = int(ends[-1])
        self.spread = model.likelihood.link.spread(data.y)
        self._error_shares, self._likelihood = (
            self.dependence.error_shares(data),
            model.likelihood.at(data),
        )
        self._constant = _normaliser(model.noise_prior)
        self._constant -= np.log(2 * np.pi * self.kernel_prior[1] ** 2).sum() / 2

    def values(self, theta: Array) -> Values:
        logs, alphas, noise, dependence, shape, errors = (theta[at] for at in self.places.values())
        if self.noise_weights is not None:
            noise = self.noise_weights
        elif self.dependence.serial:
            # θ holds the precision of the innovations, which does not move with ρ.
            noise = noise.copy()
            noise[0] += np.log(self.dependence.innovation_share(dependence))
        parameter = self.model.likelihood.shape_parameter
        return Values(
            logs,
            np.exp(alphas) if self.alphas is None else self.alphas,
            noise,
            dependence,
            parameter.value(np, shape[0]) if parameter else None,
            errors,
        )

    def theta_of(self, at: Unknowns) -> Array:
        """The inverse of `values`, from a sampler's unknowns."""
        noise = at["noise_weights"].copy()
        if self.dependence.serial:
            noise[0] -= np.log(self.dependence.innovation_share(at["dependence"]))
        theta, given = np.empty(self.size), at | {"noise_weights": noise}
        for slot, place in self.places.items():
            if place.stop > place.start:
                theta[place] = given[slot]
        return theta

    def start(self, variance: float, correlation: float = 0.4, shorter: float = 0.0) -> Array:
        """From the variance of the residuals, and guesses at ρ and at how far the length scales lie
        below their prior's median."""
        theta, places, model = np.zeros(self.size), self.places, self.model
        theta[places["kernel"]] = self.kernel_prior[0]
        theta[places["kernel"]][:-1] -= shorter
        theta[places["alphas"]] = -2 * np.log(self.spread)
        if self.noise_weights is None:
            theta[places["noise_weights"]] = model.noise.constant(np.log(2 / variance))
        theta[places["dependence"]] = self.dependence.start(np.sqrt(variance / 2), correlation)
        if parameter := model.likelihood.shape_parameter:
            theta[places["shape"]] = np.log(parameter.start - parameter.lower)
        theta[places["input_errors"]] = self.errors.start
        return theta

    def log_prior(self, at: Values, noise_variance: float) -> float:
        """The density of θ. `noise_variance` is that of a typical row."""
        model, total = self.model, self._constant + self.errors.log_density(at.input_errors)
        if len(at.kernel):
            total -= np.sum(((at.kernel - self.kernel_prior[0]) / self.kernel_prior[1]) ** 2) / 2
        if self.alphas is None:
            pairs = zip(model.weight_prior.hyperpriors, at.alphas, strict=True)
            total += sum(prior.log_density(alpha) for prior, alpha in pairs)
        if self.noise_weights is None:
            total += model.level_prior.log_density(np.exp(at.noise_weights[0]))
            if not model.one_noise_level:
                total += model.noise_prior.log_marginal(at.noise_weights)
        if (parameter := model.likelihood.shape_parameter) and at.shape:
            total += parameter.log_prior(np, np.log(at.shape - parameter.lower))
        if self.dependence.size:
            variance = noise_variance + self._likelihood.own_variance(self._y, at.shape)
            total += self.dependence.log_prior(
                at.dependence, variance, self._error_shares, self.spread
            )
        return float(total)


def _normaliser(prior: WeightPrior) -> float:
    """What `log_marginal` leaves out. Without it, noise curves could not be compared."""
    total = -prior.counts.sum() * np.log(2 * np.pi) / 2
    total += np.log(prior.known[prior.known > 0] / (2 * np.pi)).sum() / 2
    for each, count in zip(prior.hyperpriors, prior.counts, strict=True):
        if each.fixed:
            total += count * np.log(each.fixed) / 2
        else:
            total += gammaln(each.shape + count / 2) + each.log_density(1.0) + each.rate
    return float(total)
