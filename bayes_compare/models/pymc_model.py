"""The PyMC model of anything that the package fits. Importing this module imports PyMC.

It is the definition of a `Model`: `hmc` and `variational` sample it, `Fit.to_pymc` returns it, and every
faster formula is tested against it. Each term and the likelihood add their own variables.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..data.dataset import Dataset
from .curves.base import Outputs
from .input_errors import InputErrors
from .likelihoods.observed import Observed
from .model import Model, Point
from .pymc_scope import Scope, markov_chain
from .shared.dependence import Dependence, suffix
from .shared.layout import Layout
from .shared.serial_noise import time_gaps

# Keeps a draw from the prior finite.
_LOG_PRECISION_BOUND = 80.0
# A series' white noise is at least this share of its variance, where known errors are all there is of it.
_LEAST_WHITE = 1e-10


class Definition:
    """Adds a model's hyperparameters to the open PyMC model. `observe` then adds the rest.

    near, weight_sds: a point near the posterior's centre, and about how well its weights are known. They
        size the normals that stand in for flat priors, and give the slopes for errors of the inputs.
    known: what the user's errors add to the variance of each independent row, in scaled units.
    tensor: how numbers enter the graph. Shared variables can be swapped after compiling, but PyMC's
        predictive sampling takes them to have changed, and would redraw the weights from their prior.
    """

    def __init__(
        self,
        model: Model,
        data: Dataset,
        near: Point,
        weight_sds: Array,
        known: Array | float,
        tensor: Callable[[Array], Any] = pt.as_tensor,
    ) -> None:
        self.model, self.data, self.near = model, data.in_order, near
        self.dependence = model.dependence or Dependence()
        likelihood, data = model.likelihood.at(self.data), self.data
        self.likelihood = likelihood
        spread = likelihood.link.spread(data.y)
        independent = Observed.of(likelihood, data).gaussian and not self.dependence.size
        log_beta = float(near.noise_weights[0])
        self.scope = scope = Scope(
            data, near.weights, weight_sds, log_beta, spread, independent, tensor
        )
        scope.add_coordinate("row", data.rows)

        model.mean.add_hyperparameters(scope, model.weight_prior)
        noise = self._add_noise() if model.has_noise else None
        self.dependence.add_hyperparameters(scope)
        self.shape = None
        if own := likelihood.shape_parameter:
            self.shape = scope.add_shape(own.name, own.lower, own.gamma_shape, own.gamma_rate)

        # The variances of the white and of the serial noise, or None.
        self.white, self.serial = noise, None
        if series := self.dependence.serial:
            self.white, self.serial = series.split_noise(scope, self._values(-1), noise)
        self.errors = (
            InputErrors(model, data) if model.latent and data.input_sd is not None else None
        )
        if self.errors:
            self._add_input_errors(self.errors)

        if model.latent:
            known = 0.0 if data.y_sd is None else data.y_sd**2
        if likelihood.known_errors:
            self._add_white(scope.numbers(known + np.zeros(len(data))))

    def observe(self, name: str = "y") -> None:
        """Add the curve, the rows' shared errors, and the target under this name."""
        model, scope, data = self.model, self.scope, self.data
        shifts = self._add_group_effects() if self.dependence.varies_parameters else {}
        curve = self.add_curve(shifts)
        if curve.covariance is not None:
            covariance = self._in_units(1.0) ** 2 * curve.covariance
            covariance += pt.eye(len(data)) * self._noise_scale() ** 2
            mean = self._as_target(curve.function)
            pm.MvNormal(name, mean, covariance, observed=data.target, dims="row")
            return
        function = pm.Deterministic("function", self._as_target(curve.function), dims="row")
        if not model.likelihood.single_output:
            self._add_target(name, curve.outputs, None)
            return
        self.add_dependence_prior(curve.omitted)
        if self.dependence.grouped and not shifts:
            function += self._in_units(self._add_group_effects()[""])
        if noise := self.dependence.serial:
            gaps = time_gaps(data)
            sd = self._in_units(pt.sqrt(self.serial)) * pt.ones_like(function)
            if self.white is None and not model.likelihood.own_scatter:
                transitions = noise.transitions(scope, self._values(-1), gaps)
                observed = scope.numbers(data.target)
                markov_chain(name, function, sd, *transitions, observed=observed, dims="row")
                return
            # Rows at one time share one value of the series.
            later = gaps > 0
            series = scope.add_series(
                *noise.transitions(scope, self._values(-1), gaps[later]), later.sum()
            )
            function += sd * series[scope.indices(np.cumsum(later) - 1)]
        self._add_target(
            name, function, None if model.likelihood.own_scatter else self._noise_scale()
        )

    def add_curve(self, shifts: Mapping[str, Any] | None = None) -> Outputs:
        """Add the mean curve's weights. `shifts` has what groups add to an equation's parameters."""
        curve, scope = self.model.mean, self.scope
        if self.errors and self.errors.size:
            features = self.errors.symbolic_features(scope, curve, self._input_errors(self.errors))
            found = curve.add_outputs(scope, self.model.weight_prior, features)
            return found._replace(function=found.function + scope.numbers(self.errors.offset))
        features = scope.numbers(curve.features(self.data.x))
        if shifts:
            return curve.equation.add_varied_outputs(scope, features, shifts)
        return curve.add_outputs(scope, self.model.weight_prior, features)

    def add_dependence_prior(self, omitted: Any) -> None:
        """Count what a basis leaves out as white noise, and add the part of the prior on the dependence
        that follows the noise. On a held basis with independent rows, β takes in what is left out."""
        model, scope, data = self.model, self.scope, self.data
        absorbed = model.mean.holds_hyperparameters and not model.latent
        if omitted is not None and not absorbed and not model.likelihood.own_scatter:
            self._add_white(omitted)
        if not self.dependence.size:
            return
        variance = sum(pt.mean(each) for each in (self.white, self.serial) if each is not None)
        variance += self.likelihood.own_variance(data.y, self.shape, scope.numbers)
        self.dependence.add_prior_factor(scope, variance)

    def _add_group_effects(self) -> dict[str, Any]:
        """By parameter, what the groups add to it at each row. What they add to the curve has no name."""
        scope, layout = self.scope, Layout(self.dependence, self.data)
        found: dict[str, Any] = {}
        assert self.data.structure is not None
        for n, (term, own) in enumerate(zip(self.dependence.terms, layout.terms, strict=True)):
            levels = self.data.structure.groupings[term.grouping].levels
            effects = term.add_effects(
                scope, self._values(n), [levels[each] for each in own.codes], suffix(n)
            )
            shift = (effects[scope.indices(own.members)] * scope.numbers(own.design)).sum(axis=1)
            found[term.parameter] = (
                found[term.parameter] + shift if term.parameter in found else shift
            )
        return found

    def _values(self, term: int) -> Any:
        """The hyperparameters of one term of the dependence."""
        return self.scope.values("dependence")[self.dependence.places[term]]

    def _add_noise(self) -> Any:
        """1 / β in scaled units: one number if the noise is constant, and otherwise one for each row."""
        model, scope, data = self.model, self.scope, self.data
        flat_level = 0 in model.noise_prior.flat
        if flat_level:
            sd_name = "extra_sd" if model.likelihood.known_errors else "noise_sd"
            unit = data.scaling.target_scale
            scope.add_precision(
                "noise_precision", "noise_weights", model.level_prior, unit, sd_name
            )
        scope.add_precisions(model.noise_prior, "noise_", 1.0)
        weights = scope.add_weights(model.noise_prior, "noise_", 1.0, int(flat_level))
        if model.one_noise_level:
            logs = weights[0]
        else:
            logs = model.noise.forward(pt, weights, scope.numbers(model.noise.features_of(data)))
        variance = pt.exp(-pt.clip(logs, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND))
        return variance if data.weights is None else variance / scope.numbers(data.weights)

    def _add_input_errors(self, errors: InputErrors) -> None:
        errors.settle(self.model.mean, self.near.weights, self._input_errors(errors))
        errors.add_hyperparameters(self.scope)
        self._add_white(errors.symbolic_variance(self.scope))

    def _input_errors(self, errors: InputErrors) -> Array:
        return self.near.input_errors if len(self.near.input_errors) else errors.start

    def _add_white(self, variance: Any) -> None:
        if self.white is None:
            self.white = 0.0 if self.serial is None else _LEAST_WHITE * self.serial
        self.white = self.white + variance

    def _noise_scale(self) -> Any:
        sd = self._in_units(pt.sqrt(self.white))
        return pm.Deterministic("noise_scale", sd, dims="row" if sd.ndim else None)

    def _add_target(self, name: str, outputs: Any, sd: Any) -> None:
        scope, data, likelihood = (
            self.scope,
            self.data,
            self.model.likelihood.at(self.data, self.scope.indices),
        )
        units = scope.numbers(data.scaling.target_shift), scope.numbers(data.scaling.target_scale)
        observed = (scope.indices if likelihood.discrete else scope.numbers)(data.target)
        if data.censoring is None:
            options = {"name": name, "observed": observed, "dims": "row"}
            likelihood.observe(pm, outputs, sd, self.shape, units, **options)
            return
        with pm.Model(model=None):
            uncensored = likelihood.observe(pm, outputs, sd, self.shape, units, name="uncensored")
        limits = [np.where(data.censoring == side, data.target, side * np.inf) for side in (-1, 1)]
        pm.Censored(name, uncensored, *map(scope.numbers, limits), observed=observed, dims="row")

    def _in_units(self, scaled: Any) -> Any:
        return self.scope.numbers(self.data.scaling.target_scale) * scaled

    def _as_target(self, scaled: Any) -> Any:
        return self.scope.numbers(self.data.scaling.target_shift) + self._in_units(scaled)
