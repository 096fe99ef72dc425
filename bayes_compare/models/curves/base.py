"""What a curve is: a function of the inputs, with named blocks of weights that each have a prior.

A model has one curve for the mean and one for the log precision of the noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ..prior import Hyperprior
from ..weight_prior import Block, Intercept, Shared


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


class Curve:
    """The contract, with the defaults of a basis: y(x; w) = wᵀφ(x) (3.1).

    A basis needs `kind`, `blocks`, `features` and `state`. Any other curve sets `linear` to False,
    and also needs `forward`, `jacobian_at` and `initial`.
    """

    # The name that it is saved under, which must never change.
    kind: ClassVar[str]
    # Whether the user wrote it out, and so vouches for its shape and has named its parameters.
    stated: ClassVar[bool] = False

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

    def initial(self, rng: np.random.Generator) -> Array:
        """Weights from which to search for a mode."""
        return np.zeros(self.size)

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

    @property
    def log_symmetries(self) -> float:
        """ln of the number of modes that give the same function."""
        return 0.0

    def shape_only(self) -> "Curve":
        """A hashable curve with the same `forward` and `basis`. Equal ones share compiled code."""
        return self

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

    def unaliased(self) -> "Curve":
        """With a weight for every term, even one that the rows left undetermined."""
        return self


def basis_blocks(count: int) -> list[Block]:
    """An intercept, and then `count` weights that share one precision."""
    return [Block("intercept", 1, Intercept()), Block("weights", count, Shared())]
