"""The working regression of a model whose rows share errors, at one value of its hyperparameters."""

from dataclasses import dataclass
from functools import cached_property

from ...arrays import Array
from ...data.dataset import Dataset
from ...models.curves.base import Curve
from ...models.shared.covariance import Covariance


@dataclass(frozen=True, eq=False)
class Values:
    """θ taken apart, with whatever is held filled in. `kernel` is empty if it is held."""

    kernel: Array
    alphas: Array
    noise_weights: Array
    dependence: Array
    shape: float | None
    input_errors: Array


@dataclass(frozen=True, eq=False)
class Setting:
    """What θ decides. `variance` and `serial` are each row's white and serial noise variance."""

    at: Values
    curve: Curve
    features: Array
    precisions: Array
    variance: Array
    serial: Array
    log_prior: float


@dataclass(frozen=True, eq=False)
class Conditional:
    """A Gaussian on the weights, with the covariance factor factorᵀ.

    target, covariance, jacobian: the working regression.
    solved: V⁻¹ times its residuals. shared: the groups' and the series' part of those residuals.
    gain: twice what the last step was to add to the log posterior.
    data: the rows, in order of group and time.
    by_quadrature: whether the weights, their factor and the likelihood have the groups' effects
    integrated out
        by quadrature. The working regression is still that of the joint mode.
    """

    data: Dataset
    setting: Setting
    weights: Array
    factor: Array
    log_likelihood: float
    target: Array
    covariance: Covariance
    jacobian: Array
    solved: Array
    shared: Array
    gain: float
    by_quadrature: bool = False

    @property
    def log_density(self) -> float:
        """ln p(targets, θ)."""
        return self.log_likelihood + self.setting.log_prior

    @property
    def fitted(self) -> Array:
        """The curve plus the shared errors."""
        return self.target - self.covariance.white * self.solved

    @property
    def residuals(self) -> Array:
        """The working target less the curve."""
        return self.shared + self.covariance.white * self.solved

    @cached_property
    def effects(self) -> tuple[Array, Array]:
        """The groups' effects b, and Σ⁻¹b."""
        effects, scores = self.covariance.effects(self.solved[:, None])
        return effects[:, 0], scores[:, 0]

    @property
    def effective_parameters(self) -> float:
        return float(len(self.weights) - self.setting.precisions @ (self.factor**2).sum(axis=1))
