"""The hyperparameters of a latent Gaussian model as one vector θ without bounds, and their prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ...arrays import Array
from ...data.dataset import Dataset
from ...models import kernel
from ...models.curves.process import GaussianProcess
from ...models.model import Model
from ...models.weight_prior import WeightPrior
from .input_errors import InputErrors

# ln β where there is no such noise.
_SILENT = 70.0


@dataclass(frozen=True, eq=False)
class Values:
    """θ taken apart, with whatever is held filled in. `kernel` is empty if it is held."""

    kernel: Array
    alphas: Array
    noise_weights: Array
    dependence: Array
    shape: float | None
    input_errors: Array


class Hyperparameters:
    """`alphas`, if given, are held. So is the kernel of a process that has been projected."""

    def __init__(
        self, model: Model, data: Dataset, errors: InputErrors, alphas: Array | None = None
    ) -> None:
        assert model.dependence is not None
        self.model, self.dependence, self.errors = model, model.dependence, errors
        curve, prior, counts = model.mean, model.weight_prior, model.likelihood.counts
        self.alphas = prior.starting(1.0) if prior.hyperprior.fixed else alphas
        level = (
            np.exp(_SILENT) if counts and not self.dependence.serial else model.level_prior.fixed
        )
        self.noise_weights = None if level is None else model.noise.constant(np.log(level))
        tuned = isinstance(curve, GaussianProcess) and curve.projection is None
        self.kernel_prior = kernel.log_prior(data.x.shape[1]) if tuned else (np.empty(0),) * 2
        sizes = {
            "kernel": len(self.kernel_prior[0]),
            "alphas": len(prior.groups) * (self.alphas is None),
            "noise": model.noise.size * (self.noise_weights is None),
            "dependence": self.dependence.size,
            "shape": int(model.likelihood.shape_parameter is not None),
            "errors": errors.size,
        }
        ends = np.cumsum(list(sizes.values()))
        self.places = {
            name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)
        }
        self.size = int(ends[-1])
        self.spread = 1.0 if counts else float(data.y.std())
        self._group_size = len(data) / (1 if data.groups is None else len(np.unique(data.groups)))
        self._count_variance = 1 / data.y.mean() if counts else 0.0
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

    def start(self, variance: float, correlation: float = 0.4, shorter: float = 0.0) -> Array:
        """From the variance of the residuals, and guesses at ρ and at how far the length scales lie
        below their prior's median."""
        theta, places, model = np.zeros(self.size), self.places, self.model
        theta[places["kernel"]] = self.kernel_prior[0]
        theta[places["kernel"]][:-1] -= shorter
        theta[places["alphas"]] = -2 * np.log(self.spread)
        if self.noise_weights is None:
            theta[places["noise"]] = model.noise.constant(np.log(2 / variance))
        theta[places["dependence"]] = self.dependence.start(np.sqrt(variance / 2), correlation)
        if parameter := model.likelihood.shape_parameter:
            theta[places["shape"]] = np.log(parameter.start - parameter.lower)
        theta[places["errors"]] = self.errors.start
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
            if model.noise_prior.groups:
                total += model.noise_prior.log_marginal(at.noise_weights)
        if (parameter := model.likelihood.shape_parameter) and at.shape:
            total += parameter.log_prior(np, np.log(at.shape - parameter.lower))
        if self.dependence.size:
            variance = noise_variance + self._count_variance + (1 / at.shape if at.shape else 0.0)
            error = np.sqrt(variance / self._group_size)
            total += self.dependence.log_prior(at.dependence, error, self.spread)
        return float(total)


def _normaliser(prior: WeightPrior) -> float:
    """What `log_marginal` leaves out. Without it, noise curves could not be compared."""
    total = -prior.counts.sum() * np.log(2 * np.pi) / 2
    for each, count in zip(prior.hyperpriors, prior.counts, strict=True):
        if each.fixed:
            total += count * np.log(each.fixed) / 2
        else:
            total += gammaln(each.shape + count / 2) + each.log_density(1.0) + each.rate
    return float(total)
