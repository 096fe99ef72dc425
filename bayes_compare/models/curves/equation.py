"""The user's equation as a curve. Its weights are its parameters, shifted and scaled."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Array
from ..bounds import Bounded
from ..formulas.evaluation import limited
from ..formulas.parametric import Parametric
from ..formulas.syntax import parse
from ..prior import SMALLEST_RATE, Hyperprior
from ..weight_prior import Block, Normal, WeightPrior
from .base import Curve, Outputs
from .raw_inputs import indicators, raw_inputs

if TYPE_CHECKING:
    from ..pymc_scope import Scope

# Times this, any parameter of use is a whole number in double precision.
_PAST_FRACTIONS = 2.0**500


@dataclass(frozen=True, eq=False)
class EquationCurve(Curve):
    """Parameter j is centre_j + unit_j w. Arrays without a comment have an entry for each parameter.

    text, logged: the right side, and whether the curve is its logarithm.
    sources: for each name in the text, the encoded inputs that it reads, as [start, stop].
    prior_sd: of a normal prior about `centre`, or infinite for a flat one.
    best: the least-squares solution, from which every search starts.
    free: whether it has a weight. If the rows cannot tell some parameters apart, enough of them are
        held at `centre` to determine the rest, and none of them is `estimable`.
    """

    text: str
    logged: bool
    sources: list[list[int]]
    labels: list[str]
    lower: Array
    upper: Array
    prior_sd: Array
    centre: Array
    unit: Array
    best: Array
    free: Array
    estimable: Array
    # The data's scaling.
    input_shift: Array
    input_scale: Array
    target_shift: float
    target_scale: float

    kind = "equation"
    stated = True

    @property
    def linear(self) -> bool:
        return False

    @cached_property
    def function(self) -> Parametric:
        expression = parse(self.text)
        widths = tuple(
            stop - start + bool(name.by)
            for name, (start, stop) in zip(expression.names, self.sources, strict=True)
        )
        return Parametric(expression.then("log") if self.logged else expression, widths)

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """An equation can be exact to the data's last digit, so the floor under the noise is lower."""
        return stated if stated.rate > SMALLEST_RATE else replace(stated, rate=SMALLEST_RATE / 1000)

    def state(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def blocks(self, grouping: str) -> list[Block]:
        return [
            Block(self.labels[n], 1, Normal(self.prior_sd[n] / self.unit[n]))
            for n in np.flatnonzero(self.free)
        ]

    def features(self, x: Array) -> Array:
        inputs = raw_inputs(x, self.input_shift, self.input_scale)
        columns = [
            indicators(inputs[:, start:stop]) if name.by else inputs[:, start:stop]
            for name, (start, stop) in zip(
                self.function.expression.names, self.sources, strict=True
            )
        ]
        return np.asfortranarray(np.hstack(columns))

    @cached_property
    def expansion(self) -> Array:
        """(parameters, weights): the parameters are `centre` plus this times the weights."""
        return np.diag(self.unit)[:, self.free]

    def parameters(self, weights: Array) -> Array:
        """From weights along the last axis."""
        return np.clip(self.centre + weights @ self.expansion.T, self.lower, self.upper)

    def weights(self, parameters: Array) -> Array:
        return ((parameters - self.centre) / self.unit)[self.free]

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        """In NumPy alone. A PyMC model has `add_outputs`."""
        value = self.function.value(xp, self.parameters(weights), features)
        return (value - self.target_shift) / self.target_scale

    def values_at(self, weights: Array, features: Array) -> Array:
        values = self.function.value(np, self.parameters(weights).T[:, :, None], features)
        # An infinite value would give NaN with a warning at every later step.
        return (
            np.where(np.isfinite(values), values, np.nan) - self.target_shift
        ) / self.target_scale

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        jacobian = self.function.jacobian(self.parameters(weights), features)[1]
        return jacobian @ self.expansion / self.target_scale

    def initial(self, rng: np.random.Generator) -> Array:
        return self.weights(self.best)

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        return list(self.labels), self.expansion / self.target_scale

    def coefficient_offsets(self, count: int, target_shift: float) -> Array:
        return self.centre

    def estimable_terms(self, x: Array, matrix: Array) -> Array:
        return self.estimable

    @cached_property
    def limits(self) -> Array | None:
        limits = np.array([self.weights(self.lower), self.weights(self.upper)])
        return limits if np.isfinite(limits).any() else None

    def within_bounds(self, coefficients: Array) -> Array:
        return np.clip(coefficients, self.lower, self.upper)

    @property
    def equation(self) -> "EquationCurve":
        return self

    def add_outputs(self, scope: "Scope", prior: WeightPrior, features: Any) -> Outputs:
        """A variable for each parameter, in the user's units."""
        parameters = [scope.numbers(each) for each in self.best]
        for weight, n in enumerate(np.flatnonzero(self.free)):
            bounded = Bounded(self.lower[n], self.upper[n], self.centre[n], self.unit[n])
            parameters[n] = scope.add_parameter(self.labels[n], weight, bounded, self.prior_sd[n])
        values = _with_own_derivatives(
            scope.xp, self.function, scope.xp.stack(parameters), features
        )
        scaled = (values - scope.numbers(self.target_shift)) / scope.numbers(self.target_scale)
        return Outputs(scaled, scaled)


def _with_own_derivatives(pt: Any, function: Parametric, parameters: Any, features: Any) -> Any:
    """The value in PyTensor, with our own derivatives in place of those that it would take. They
    differ where a step is not finite, as at a dose of zero."""
    # The same numbers, through which no gradient passes. PyMC removes `disconnected_grad` from a likelihood.
    held = pt.floor(parameters * _PAST_FRACTIONS) / _PAST_FRACTIONS
    value, columns = function.derivatives(pt, held, features)
    steps = parameters - held
    return value + sum(limited(pt, each) * steps[n] for n, each in enumerate(columns))
