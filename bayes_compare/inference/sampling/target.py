"""The posterior that a sampler draws from: a model's PyMC definition, in coordinates that suit a sampler.

A position holds a coordinate for each unknown that is free. The solver's `Coordinates` take those to the
unknowns, a line takes these to PyMC's transformed variables, and PyMC gives the log density there.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from ...arrays import Array
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...fits.posterior import Posterior
from ...models.pymc_model import Definition
from ...models.pymc_scope import Variable
from ...models.variables import SLOTS, Unknowns, unknowns_at
from ..coordinates import Coordinates
from ..diagnostics import shape_diagnostics
from ..solvers.base import Collapsed, Optimum
from ..solvers.confinement import confined
from ..solvers.quadrature import improper_posterior
from .ops import LogDensityOp


class Target:
    """One target's part of the open PyMC model. `add_likelihood` completes it, if the target stands alone.

    optimum: sets the coordinates. held: its model, with any limits that keep the posterior proper.
    collapsed: the marginal likelihood that takes the place of some weights, if any does.
    standardise: whether to use the solver's coordinates, or the model's own variables.
    """

    def __init__(
        self, optimum: Optimum, collapsed: Collapsed | None, standardise: bool = True
    ) -> None:
        self.optimum, self.collapsed, self.held = optimum, collapsed, confined(optimum)
        self.skipped = collapsed.outer if collapsed else 0
        sds = (
            np.ones(0)
            if len(optimum.model.mean.hyperparameters)
            else optimum.gaussian.posterior.weight_sds
        )
        self.definition = Definition(
            self.held, optimum.data, optimum.point, sds, optimum.known_variance(), pytensor.shared
        )
        self.coordinates: list[Coordinates] = []
        if standardise:
            self.coordinates = [
                *optimum.noise_coordinates(),
                *optimum.weight_coordinates(self.skipped),
            ]

    @property
    def variables(self) -> list[Variable]:
        """Slot by slot, in the order of the position."""
        return sorted(self.definition.scope.variables, key=lambda each: SLOTS.index(each.slot))

    def add_likelihood(self) -> None:
        """The plain one, or the priors of the weights that are left and the marginal likelihood."""
        definition, collapsed, model = self.definition, self.collapsed, self.held
        if collapsed is None:
            definition.observe()
            return
        scope, omitted = definition.scope, None
        if self.skipped < model.mean.size:
            model.mean.add_weights(scope, model.weight_prior, self.skipped)
        if definition.dependence.size:
            omitted = model.mean.symbolic_omitted_variance(scope)
        definition.add_dependence_prior(omitted)
        vector = pt.concatenate([scope.values(slot) for slot in collapsed.inputs])
        pm.Potential("marginal_likelihood", LogDensityOp(self._marginal).value(vector))

    def _marginal(self, vector: Array) -> tuple[float, Array]:
        assert self.collapsed is not None
        try:
            value, gradient = self.collapsed.log_likelihood(
                {slot: vector[at] for slot, at in self._inputs}
            )
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(len(vector))
        return value, np.concatenate([gradient[slot] for slot, _ in self._inputs])

    @cached_property
    def _inputs(self) -> list[tuple[str, slice]]:
        assert self.collapsed is not None
        return _places({slot: len(self._at_optimum[slot]) for slot in self.collapsed.inputs})

    @cached_property
    def places(self) -> list[tuple[str, slice]]:
        """Where each slot that is free lies in the position."""
        sizes = dict.fromkeys((each.slot for each in self.variables), 0)
        for each in self.variables:
            sizes[each.slot] += each.size
        return _places(sizes)

    @cached_property
    def _at_optimum(self) -> Unknowns:
        return self._unknowns_at(self.optimum)

    @cached_property
    def _line(self) -> tuple[Array, Array]:
        """The offset and the slope of each transformed variable."""
        ones = [np.ones(each.size) for each in self.variables]
        pairs = list(zip(self.variables, ones, strict=True))
        offset = np.concatenate([each.offset * one for each, one in pairs])
        return offset, np.concatenate([each.slope * one for each, one in pairs])

    def _unknowns_at(self, optimum: Optimum) -> Unknowns:
        """With zero for the rows' shared errors."""
        at = {slot: np.zeros(0) for slot in SLOTS}
        at |= {slot: np.zeros(place.stop - place.start) for slot, place in self.places}
        at |= unknowns_at(optimum.point, optimum.model)
        return at | {"weights": at["weights"][self.skipped :]}

    def start(self, optimum: Optimum) -> Array:
        """The position of an optimum of this model."""
        at = self._unknowns_at(optimum)
        for each in reversed(self.coordinates):
            each.start(at)
        return np.concatenate([at[slot] for slot, _ in self.places])

    @property
    def standard(self) -> Array:
        """Whether each coordinate is about standard normal, whatever the others are."""
        slots = {slot for each in self.coordinates for slot in each.standardises} - {
            "noise_weights"
        }
        return np.concatenate(
            [np.full(at.stop - at.start, slot in slots) for slot, at in self.places]
        )

    def transformed(self, position: Array) -> tuple[Array, float, Callable[[Array], Array]]:
        """PyMC's transformed variables, the log Jacobian, and a function that takes the gradient of a
        log density by the first to that of the sum by the position."""
        at = self._at_optimum | {slot: position[place] for slot, place in self.places}
        steps = [each.apply(at) for each in self.coordinates]
        offset, slope = self._line

        def pull_back(by_variables: Array) -> Array:
            by_unknowns = by_variables * slope
            if not steps:
                return by_unknowns
            gradient = {slot: np.zeros(len(each)) for slot, each in at.items()}
            gradient |= {slot: by_unknowns[place] for slot, place in self.places}
            for _, step in reversed(steps):
                step(gradient)
            return np.concatenate([gradient[slot] for slot, _ in self.places])

        unknowns = np.concatenate([at[slot] for slot, _ in self.places])
        return offset + slope * unknowns, sum(log_jacobian for log_jacobian, _ in steps), pull_back

    def unknowns(self, positions: Array) -> Unknowns:
        """With a row for each position."""
        transformed = np.array([self.transformed(each)[0] for each in positions])
        values = (transformed - self._line[0]) / self._line[1]
        ends = np.cumsum([each.size for each in self.variables])
        for each, end in zip(self.variables, ends, strict=True):
            if each.bounded:
                values[:, end - 1] = each.bounded.weights(transformed[:, end - 1])
        held = {slot: np.tile(each, (len(values), 1)) for slot, each in self._at_optimum.items()}
        return held | {slot: values[:, place] for slot, place in self.places}

    def fit(self, draws: Unknowns, chains: int, rng: np.random.Generator, **fields: Any) -> Fit:
        """With a component for each draw. `fields` are those of a Fit."""
        optimum, model, alphas = self.optimum, self.optimum.model, np.exp(draws["alphas"])
        parameter = model.likelihood.shape_parameter
        shape = parameter.value(np, draws["shape"][:, 0]) if parameter else None
        if self.collapsed:
            parts = self.collapsed.parts(draws, chains, rng)
        else:
            posterior = Posterior(
                draws["weights"],
                draws["noise_weights"],
                shape=shape,
                weight_precisions=alphas if alphas.size else None,
                dependence=draws["dependence"] if draws["dependence"].size else None,
            )
            parts = (Part(1.0, model, posterior),)
        largest = np.exp(np.hstack([draws["alphas"], draws["noise_alphas"]]).max(axis=1, initial=0))
        findings = improper_posterior(largest, np.full(len(largest), 1 / len(largest)))
        diagnostics = optimum.diagnostics() | shape_diagnostics(model, shape)
        return Fit(optimum.data, parts, tuple(findings), diagnostics, **fields)


def _places(sizes: Mapping[str, int]) -> list[tuple[str, slice]]:
    ends = np.cumsum(list(sizes.values()), dtype=int).tolist()
    return [
        (slot, slice(end - size, end))
        for (slot, size), end in zip(sizes.items(), ends, strict=True)
    ]
