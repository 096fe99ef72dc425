"""The user's equation as a curve. Its weights are its parameters, shifted and scaled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Array
from ..bounds import Bounded
from ..formulas.evaluation import limited
from ..formulas.parametric import Parametric
from ..formulas.syntax import Expression, parse
from ..prior import SMALLEST_RATE, Hyperprior
from ..weight_prior import Block, Normal, WeightPrior
from .base import Curve, Outputs, Tangent
from .raw_inputs import indicators, raw_inputs

if TYPE_CHECKING:
    from ..pymc_scope import Scope

# Times this, any parameter of use is a whole number in double precision.
_PAST_FRACTIONS = 2.0**500
# An equation for a probability can reach 0 or 1, as at a dose of zero.
_LINKS = {"": "mean", "log": "log(mean)", "logit": "log(max(mean, 1e-12)/max(1 - mean, 1e-12))"}


@dataclass(frozen=True, eq=False)
class EquationCurve(Curve):
    """Parameter j is centre_j + unit_j w. Arrays without a comment have an entry for each parameter.

    text, link: the right side, and the link that the curve is of it: `log`, `logit` or none.
    definitions: pairs of a parameter that has terms, and the text that takes its place.
    logged: whether it is the logarithm of the parameter that its label names.
    sources: for each name in the expression, the encoded inputs that it reads, as [start, stop].
    prior_sd: of a normal prior about `centre`, or infinite for a flat one.
    best: the least-squares solution, from which every search starts.
    free: whether it has a weight. If the rows cannot tell some parameters apart, enough of them are
        held at `centre` to determine the rest, and none of them is `estimable`.
    """

    text: str
    link: str
    definitions: list[list[str]]
    logged: Array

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
        expression = defined(self.text, self.definitions)
        widths = tuple(
            stop - start + bool(name.by)
            for name, (start, stop) in zip(expression.names, self.sources, strict=True)
        )
        return Parametric(parse(_LINKS[self.link]).substituted({"mean": expression}), widths)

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
        pairs = zip(self.labels, self.logged, strict=True)
        shown = [unlogged(label) if logged else label for label, logged in pairs]
        return shown, self.expansion / self.target_scale

    def coefficient_offsets(self, count: int, target_shift: float) -> Array:
        return self.centre

    def shown(self, coefficients: Array) -> tuple[Array, Array]:
        values = np.where(self.logged, np.exp(np.minimum(coefficients, 700.0)), coefficients)
        return values, np.where(self.logged, values, 1.0)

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

    # Parameters that vary by group. Each one's shift is in its `shift_unit`.

    def places_of(self, parameter: str) -> range:
        """Its positions: one, or one for each level of the category by which it differs."""
        return next(at for name, at in self.function.places.items() if name.text == parameter)

    def shift_unit(self, parameter: str) -> float:
        """The change in it that moves the curve by about the target's spread."""
        return self._shift_units[parameter]

    @cached_property
    def _shift_units(self) -> dict[str, float]:
        return {
            name.text: float(np.sum(self.unit[at] ** -2.0) ** -0.5)
            for name, at in self.function.places.items()
        }

    def varied(self, weights: Array, features: Array, shifts: Mapping[str, Array]) -> Array:
        """The curve with these shifts of some parameters at each row."""
        value = self.function.value(np, self._shifted(self.parameters(weights), shifts), features)
        return (value - self.target_shift) / self.target_scale

    def varied_tangent(
        self, weights: Array, features: Array, shifts: Mapping[str, Array]
    ) -> Tangent:
        value, jacobian = self.function.jacobian(
            self._shifted(self.parameters(weights), shifts), features
        )
        jacobian /= self.target_scale
        slopes = {
            name: jacobian[:, self.places_of(name)].sum(axis=1) * self.shift_unit(name)
            for name in shifts
        }
        values = (value - self.target_shift) / self.target_scale
        return Tangent(
            values - sum(slopes[name] * shifts[name] for name in shifts),
            jacobian @ self.expansion,
            slopes,
        )

    def mean_square_change(
        self, weights: Array, x: Array, parameter: str, loadings: Array
    ) -> Array:
        """By (member, row), when the parameter is shifted by loadings · standard normals. It takes the curve
        √3 sds to either side, as the Gauss-Hermite rule of three nodes does."""
        features, parameters = self.features(x), self.parameters(weights).T[:, :, None]
        reach = np.sqrt(3 * (loadings**2).sum(axis=-1))
        middle = self.function.value(np, parameters, features)
        shifted = (self._shifted(parameters, {parameter: each}) for each in (reach, -reach))
        changes = np.array([self.function.value(np, each, features) - middle for each in shifted])
        # At the edge of the equation's domain, one side stands for both.
        changes = np.where(np.isfinite(changes), changes, changes[::-1])
        return np.minimum(np.nan_to_num(changes / self.target_scale) ** 2, 1e100).sum(axis=0) / 6

    def _shifted(
        self, parameters: Any, shifts: Mapping[str, Any], number: Any = float
    ) -> list[Any]:
        found = list(parameters)
        for name, shift in shifts.items():
            for n in self.places_of(name):
                found[n] = found[n] + number(self.shift_unit(name)) * shift
        return found

    def add_outputs(self, scope: "Scope", prior: WeightPrior, features: Any) -> Outputs:
        return self.add_varied_outputs(scope, features, {})

    def add_varied_outputs(
        self, scope: "Scope", features: Any, shifts: Mapping[str, Any]
    ) -> Outputs:
        """A variable for each parameter, in the user's units."""
        parameters = [scope.numbers(each) for each in self.best]
        for weight, n in enumerate(np.flatnonzero(self.free)):
            bounded = Bounded(self.lower[n], self.upper[n], self.centre[n], self.unit[n])
            parameters[n] = scope.add_parameter(self.labels[n], weight, bounded, self.prior_sd[n])
        shifted = self._shifted(parameters, shifts, scope.numbers)
        values = _with_own_derivatives(scope.xp, self.function, shifted, features)
        scaled = (values - scope.numbers(self.target_shift)) / scope.numbers(self.target_scale)
        return Outputs(scaled, scaled)


def defined(text: str, definitions: Sequence[Sequence[str]]) -> Expression:
    """An equation's right side, with each definition in place of its parameter."""
    return parse(text).substituted({name: parse(own, limited=False) for name, own in definitions})


def unlogged(label: str) -> str:
    """`K[a]` for `log(K)[a]`."""
    return "".join(label.removeprefix("log(").split(")", 1))


def _with_own_derivatives(
    pt: Any, function: Parametric, parameters: list[Any], features: Any
) -> Any:
    """The value in PyTensor, with our own derivatives in place of those that it would take. They
    differ where a step is not finite, as at a dose of zero."""
    # The same numbers, through which no gradient passes. PyMC removes `disconnected_grad` from a likelihood.
    held = [pt.floor(each * _PAST_FRACTIONS) / _PAST_FRACTIONS for each in parameters]
    value, columns = function.derivatives(pt, held, features)
    return value + sum(
        limited(pt, each) * (parameters[n] - held[n]) for n, each in enumerate(columns)
    )
