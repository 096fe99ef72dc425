"""What a curve is: a function of the inputs, with named blocks of weights that each have a prior.

A model has one curve for the mean and one for the log precision of the noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ...arrays import Array, generator
from ...data.dataset import Dataset
from ..prior import Hyperprior
from ..rank import NullSpace
from ..weight_prior import Block, Intercept, Shared, WeightPrior

if TYPE_CHECKING:
    from ..pymc_scope import Scope


@dataclass(frozen=True)
class Family:
    """Curves that users name by a spec such as `rbf:12`.

    place: makes the curve of a given size for the scaled training inputs.
    weights: how many it has, from its size and the number of inputs.
    sizes_for_one, sizes_for_many: the sizes that a search tries, with one input and with several.
    searched: whether `auto` and `average` try it.
    multimodal: as for its curves, and known before any is placed.
    own_size: for a nonparametric curve, which no search sizes: its size for a number of rows.
    """

    usage: str
    description: str
    place: Callable[[int, Array, np.random.Generator], "Curve"]
    weights: Callable[[int, int], int] = lambda size, inputs: size + 1
    sizes_for_one: tuple[int, ...] = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100)
    sizes_for_many: tuple[int, ...] = (5, 10, 20, 40, 80, 150, 300)
    smallest: int = 1
    # A search leaves half the rows to measure the noise. A network uses about half its weights.
    rows_per_weight: int = 2
    searched: bool = False
    multimodal: bool = False
    own_size: Callable[[int], int] | None = None


class Outputs(NamedTuple):
    """A curve at the rows in a PyMC model, in scaled units.

    function: its value. outputs: what the likelihood takes, which is mostly the same.
    omitted: the variance that its basis leaves out of each row.
    covariance: if it was integrated out, its prior covariance about `function`.
    """

    function: Any
    outputs: Any
    omitted: Any = None
    covariance: Any = None


class Tangent(NamedTuple):
    """A curve near some weights and some shifts of its parameters, to first order.

    values: at those weights, and with no shifts. slopes: by parameter, the derivative by its shift.
    """

    values: Array
    jacobian: Array
    slopes: dict[str, Array]


class Curve:
    """The contract, with the defaults of a basis: y(x; w) = wᵀφ(x) (3.1).

    A basis needs `kind`, `blocks`, `features` and `state`. Any other curve sets `linear` to False,
    and also needs `forward`, `jacobian_at` and `initial`.
    """

    # The name that it is saved under, which must never change.
    kind: ClassVar[str]
    # Whether the user wrote it out, and so vouches for its shape and has named its parameters.
    stated: ClassVar[bool] = False
    # For a nonparametric curve: the scale of what its basis leaves out, where no α is at hand, and how
    # much of that a fit takes for noise.
    signal_variance: float = 1.0
    absorbed: float = 0.0
    # About the share of the scatter around its `first_guess` that is noise.
    unexplained: ClassVar[float] = 1.0

    @classmethod
    def families(cls) -> list[Family]:
        """The specs by which users can ask for it."""
        return []

    @property
    def linear(self) -> bool:
        """Whether it is linear in its weights."""
        return True

    @property
    def multimodal(self) -> bool:
        """Whether its posterior has many modes, so that a fit depends on its random start."""
        return False

    @property
    def nonparametric(self) -> bool:
        """Whether its weights stand for part of a Gaussian process, which has no end of them."""
        return False

    @property
    def has_process(self) -> bool:
        """Whether it is a Gaussian process, or has one among its terms."""
        return self.nonparametric

    @property
    def has_tangent(self) -> bool:
        """Whether its tangent at its `initial` weights spans the curves that fit the rows well, as for
        a basis or a solved equation."""
        return self.stated or (self.linear and not self.nonparametric)

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """The prior on β, given the user's."""
        return stated

    def blocks(self, grouping: str) -> list[Block]:
        """Its weights in order, for one of the groupings that `Prior.groups` names."""
        raise NotImplementedError

    def features(self, x: Array) -> Array:
        """What `forward` needs of the scaled inputs. For a basis, the design matrix (3.4)."""
        raise NotImplementedError

    def features_of(self, rows: Dataset) -> Array:
        """Its features at some of the rows that it was placed on, of which it may know more than their
        inputs."""
        return self.features(rows.x)

    def features_near(self, x: Array, means: Array) -> Array:
        """For a noise curve, its features at rows whose groups are known to have these means."""
        return self.features(x)

    def state(self) -> dict[str, Any]:
        """What to save: numbers, text, arrays and other curves."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Curve":
        """The inverse of `state`. A class whose fields are renamed translates the saved names here."""
        return cls(**state)

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        """The value at each row, in the array namespace `xp` (NumPy or PyTensor)."""
        return xp.dot(features, weights)

    def outputs(self, xp: Any, weights: Any, features: Any) -> Any:
        """What the likelihood takes at each row. That is the value, unless it asks for several."""
        return self.forward(xp, weights, features)

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        """(rows, size): the derivative of each row's value by each weight."""
        return features

    def tangent(self, weights: Array, features: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The values, and a function that gives the Jacobian with each row times a factor."""
        return (
            self.forward(np, weights, features),
            lambda factors: self.jacobian_at(weights, features) * factors[:, None],
        )

    def second_order_term(self, weights: Array, features: Array, cotangent: Array) -> Array:
        """Σ cotangent_i ∇∇y_i, which the Gauss-Newton Hessian leaves out; by central differences."""
        columns = [
            cotangent
            @ (
                self.jacobian_at(weights + step, features)
                - self.jacobian_at(weights - step, features)
            )
            for step in 1e-5 * np.eye(self.size)
        ]
        return np.array(columns) / 2e-5

    def vector_jacobian_product(self, weights: Array, features: Array, cotangent: Array) -> Array:
        """Σ cotangent_i ∇y_i."""
        return cotangent @ self.jacobian_at(weights, features)

    def hessian_product(
        self, weights: Array, features: Array, cotangent: Array, beta: Array, vector: Array
    ) -> Array:
        """`vector_jacobian_product` differentiated along a vector, where cotangent = β (y − t)."""
        jacobian = self.jacobian_at(weights, features)
        second_order = self.second_order_term(weights, features, cotangent)
        return (beta * (jacobian @ vector)) @ jacobian + second_order @ vector

    def initial(self, rng: np.random.Generator) -> Array:
        """Weights from which to search for a mode."""
        return np.zeros(self.size)

    def first_guess(self, x: Array, target: Array, flat: Any) -> Array:
        """Weights that come near a target on the curve's scale. Those at `flat` are not shrunk."""
        weights = self.initial(generator(0))
        if not self.linear:
            return weights
        ridge = np.diag(0.1 * ~np.isin(np.arange(self.size), flat))
        design = np.vstack([self.jacobian(weights, x), ridge])
        return np.linalg.lstsq(design, np.append(target, np.zeros(self.size)))[0]

    @cached_property
    def size(self) -> int:
        """The number of weights."""
        return sum(block.size for block in self.blocks("single"))

    @cached_property
    def intercept(self) -> int | None:
        """The position of the weight that adds a constant, if there is one."""
        blocks = self.blocks("single")
        starts = np.cumsum([0, *(block.size for block in blocks)])
        found = [n for n, block in enumerate(blocks) if isinstance(block.prior, Intercept)]
        return int(starts[found[0]]) if found else None

    @property
    def outer(self) -> int:
        """The curve is linear in this many leading weights, which a sampler can integrate out."""
        return self.size if self.linear else 0

    def basis(self, xp: Any, inner: Any, features: Any) -> Any:
        """(rows, outer): what the outer weights multiply, given the remaining `inner` weights."""
        return features

    def basis_gradient(self, inner: Array, features: Array, basis: Array, by_basis: Array) -> Array:
        """The gradient of anything by the `inner` weights, given its gradient by that basis."""
        return np.zeros(len(inner))

    @property
    def log_symmetries(self) -> float:
        """ln of the number of modes that give the same function."""
        return 0.0

    def constant(self, value: float) -> Array:
        """Weights that give about this value everywhere."""
        return value * (np.arange(self.size) == self.intercept)

    def values(self, weights: Array, x: Array) -> Array:
        """(members, rows) at scaled inputs, from weights of shape (members, size)."""
        return self.values_at(weights, self.features(x))

    def values_at(self, weights: Array, features: Array) -> Array:
        if self.linear:
            return self.forward(np, weights.T, features).T
        return np.array([self.forward(np, each, features) for each in weights])

    def jacobian(self, weights: Array, x: Array) -> Array:
        """(rows, size) at scaled inputs, for one vector of weights."""
        return self.jacobian_at(weights, self.features(x))

    def coefficients(
        self, names: list[str], shift: Array, scale: Array
    ) -> tuple[list[str], Array] | None:
        """Named terms in the user's inputs, and the matrix that takes weights to them."""
        return None

    def coefficient_offsets(self, count: int, target_shift: float) -> Array:
        """The value of each of its `count` terms when all the weights are zero."""
        return target_shift * (np.arange(count) == self.intercept)

    def shown(self, coefficients: Array) -> tuple[Array, Array | float]:
        """Its coefficients as the user sees them, along the last axis, and the slope of each. They
        differ only for one that is fitted by its logarithm."""
        return coefficients, 1.0

    def unaliased(self) -> "Curve":
        """With a weight for every term, even one that the rows left undetermined."""
        return self

    def without_aliased(self, x: Array) -> "Curve":
        """Without the terms that others add up to at these inputs, if it has terms that can go."""
        return self

    def aliased_terms(self, names: list[str]) -> list[str]:
        """The names of the terms that it leaves out, given those of the inputs."""
        return []

    def estimable_terms(self, x: Array, matrix: Array) -> Array:
        """Whether these inputs determine each coefficient, given the matrix of `coefficients`."""
        return NullSpace.of(self, x).estimable(matrix)

    @property
    def has_true_inputs(self) -> bool:
        """Whether its coefficients have a meaning for inputs that were measured without error."""
        return self.stated

    @property
    def plain_inputs(self) -> tuple[int, ...] | None:
        """If its features are an intercept and some of the encoded inputs, the positions of those."""
        return None

    # Bounds.

    @property
    def limits(self) -> Array | None:
        """(2, weights): the least and the greatest value of each weight, if any is bounded."""
        return None

    def within_bounds(self, coefficients: Array) -> Array:
        """The nearest values that its coefficients can have, with those along the last axis."""
        return coefficients

    @property
    def equation(self) -> Any:
        """The user's equation, whose parameters can be profiled; or None."""
        return None

    # Hyperparameters of its own, beyond the precisions of its weights.

    @property
    def hyperparameters(self) -> Array:
        """The values of those that are free, on a scale without bounds."""
        return np.empty(0)

    def hyperparameter_prior(self) -> tuple[Array, Array]:
        """The means and the sds of their normal prior."""
        return np.empty(0), np.empty(0)

    def at(self, hyperparameters: Array) -> "Curve":
        """The curve with these values of them."""
        return self

    @property
    def holds_hyperparameters(self) -> bool:
        """Whether it has some that are not free, because its basis was made for their present values."""
        return False

    def on_basis(self, x: Array, row_precision: Array, least: float) -> "Curve":
        """With its hyperparameters held, and only the weights for which these rows' precision is at
        least `least` times the prior's."""
        return self

    def freed(self) -> "Curve":
        """The inverse of `on_basis`."""
        return self

    def with_signal_variance(self, variance: float) -> "Curve":
        """With this scale for what its basis leaves out, and none of that taken for noise."""
        return self

    def diagnostics(self, data: Dataset) -> dict[str, float]:
        """Its hyperparameters by name, in the user's units."""
        return {}

    @property
    def length_scales(self) -> Array:
        """If it has them: along each scaled input, the distance over which it can change."""
        return np.empty(0)

    # What the basis of a nonparametric curve leaves out, for weights of unit prior variance.

    def omitted_variance(self, x: Array, features: Array) -> Array:
        return np.zeros(len(x))

    def omitted_covariance(self, x: Array, other: Array) -> Array:
        return np.zeros((len(x), len(other)))

    def omitted_scale(self, precisions: Array | None) -> Array | float:
        """The variance that takes the place of that unit, given any α by (component, group)."""
        return 0.0

    def scaled_omitted_variance(self, signal_variances: Array, x: Array, features: Array) -> Array:
        """By (component, row), given each component's 1 / α. One column stands for all rows if it is zero."""
        return np.zeros((len(signal_variances), 1))

    def omitted_variance_of_sums(self, x: Array, features: Array, matrix: Array) -> Array:
        """That of each row of `matrix` times the curve at x."""
        return np.zeros(len(matrix))

    def draw_omitted(
        self, x: Array, features: Array, count: int, rng: np.random.Generator
    ) -> Array | float:
        """(count, rows): joint draws of it."""
        return 0.0

    def conditioning_variance(self) -> Array | None:
        """The noise variance of each training row, if its basis was conditioned on those."""
        return None

    # Its part of the PyMC model.

    def add_hyperparameters(self, scope: "Scope", prior: WeightPrior) -> None:
        """Add the priors of its precisions, and of any hyperparameters of its own."""
        scope.add_precisions(prior, "", self._unit(scope))

    def add_weights(self, scope: "Scope", prior: WeightPrior, skipped: int = 0) -> Any:
        """Add the priors of its weights but the first `skipped`, and return those in scaled units."""
        return scope.add_weights(prior, "", self._unit(scope), skipped)

    def add_outputs(self, scope: "Scope", prior: WeightPrior, features: Any) -> "Outputs":
        """Add the priors of its weights, and return what it gives at the rows."""
        weights = self.add_weights(scope, prior)
        function = self.forward(scope.xp, weights, features)
        outputs = self.outputs(scope.xp, weights, features)
        return Outputs(function, outputs, self.symbolic_omitted_variance(scope))

    def symbolic_omitted_variance(self, scope: "Scope") -> Any:
        """What its basis leaves out of each row at the model's α, or None if that is nothing."""
        if not self.holds_hyperparameters:
            return None
        omitted = self.omitted_variance(scope.data.x, self.features(scope.data.x))
        return scope.numbers(omitted) * scope.xp.exp(-scope.values("alphas")[0])

    def _unit(self, scope: "Scope") -> float:
        """A basis's weights are in the target's units, and any other's in scaled ones."""
        return scope.data.scaling.target_scale if self.linear else 1.0


def basis_blocks(count: int) -> list[Block]:
    """An intercept, and then `count` weights that share one precision."""
    return [Block("intercept", 1, Intercept()), Block("weights", count, Shared())]
