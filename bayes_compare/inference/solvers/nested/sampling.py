"""What a sampler needs of a latent Gaussian model: its marginal likelihood where the rows are Gaussian and
the curve is linear, and otherwise coordinates for its weights and shared errors.

Slopes by the hyperparameters are finite differences. A trajectory's acceptance corrects for their error.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky_banded, lapack

from ....arrays import Array
from ....fits.fitted import Part
from ....models.model import Model
from ....models.shared.dependence import Dependence
from ....models.shared.layout import Layout
from ....models.variables import Unknowns
from ...coordinates import Coordinates, PullBack
from ...optimise import forward_differences
from ..base import Collapsed
from ..regression import Conditional
from .conditional import Nested
from .results import posterior_of

_STEP = 1e-5
_SLOTS = ("alphas", "noise_weights", "dependence", "shape", "input_errors")


def _free_slots(nested: Nested) -> list[str]:
    places = nested.hyperparameters.places
    return [slot for slot in _SLOTS if places[slot].stop > places[slot].start]


def _differences(
    function: Callable[[Unknowns], float], at: Unknowns, value: float, slot: str
) -> Array:
    return forward_differences(lambda moved: function(at | {slot: moved}), at[slot], value, _STEP)


class NestedCollapsed(Collapsed):
    inputs = _SLOTS

    def __init__(self, nested: Nested, model: Model) -> None:
        self.nested, self.model, self.outer = nested, model, model.mean.size
        self._free = _free_slots(nested)

    def log_likelihood(self, at: Unknowns) -> tuple[float, Unknowns]:
        value, gradient = self._value(at), {slot: np.zeros_like(at[slot]) for slot in self.inputs}
        if np.isfinite(value):
            gradient |= {slot: _differences(self._value, at, value, slot) for slot in self._free}
        return value, gradient

    def parts(self, draws: Unknowns, chains: int, rng: np.random.Generator) -> tuple[Part, ...]:
        """The weights are drawn exactly."""
        nested, rows = self.nested, zip(*draws.values(), strict=True)
        thetas = np.array(
            [nested.hyperparameters.theta_of(dict(zip(draws, each, strict=True))) for each in rows]
        )
        found = map(nested.conditional, thetas)
        weights = np.array(
            [each.weights + each.factor @ rng.standard_normal(self.outer) for each in found]
        )
        return (Part(1.0, self.model, posterior_of(nested, thetas, weights)),)

    def _value(self, at: Unknowns) -> float:
        found = self.nested.attempt(self.nested.hyperparameters.theta_of(at))
        return -np.inf if found is None else found.log_likelihood


class Innovations(Coordinates):
    """The level of a series' noise as that of its innovations, which the rows measure whatever ρ is."""

    def __init__(self, dependence: Dependence) -> None:
        self.dependence = dependence

    def apply(self, at: Unknowns) -> tuple[float, PullBack]:
        values, level = at["dependence"], np.arange(len(at["noise_weights"])) == 0
        shift = self._shift(values)
        at["noise_weights"] = at["noise_weights"] + shift * level

        def pull_back(gradient: Unknowns) -> None:
            by_values = forward_differences(self._shift, values, shift, 1e-7)
            gradient["dependence"] += gradient["noise_weights"][0] * by_values

        return 0.0, pull_back

    def start(self, at: Unknowns) -> None:
        level = np.arange(len(at["noise_weights"])) == 0
        at["noise_weights"] = at["noise_weights"] - self._shift(at["dependence"]) * level

    def _shift(self, values: Array) -> float:
        return float(np.log(self.dependence.innovation_share(values)))


class WorkingGaussian(Coordinates):
    """Standard normals that the working regression at the hyperparameters turns into the weights, then
    into the groups' effects given those, outermost first, and then into the series given both (Murray
    and Adams 2010). The regression is one Newton step from the optimum `best`."""

    standardises = ("weights", "group_effects", "series")

    def __init__(self, nested: Nested, best: Conditional) -> None:
        self.nested, self.near = nested, (best.weights, nested.effects(best), best.fitted)
        self._free = _free_slots(nested)

    def apply(self, at: Unknowns) -> tuple[float, PullBack]:
        given = dict(at)
        found = self._regression(given)
        mapped, log_jacobian, series = self._mapped(found, given)
        at.update(mapped)

        def pull_back(gradient: Unknowns) -> None:
            def linearised(moved: Unknowns) -> float:
                values, log_volume, _ = self._mapped(self._regression(moved), given)
                return log_volume + sum(
                    gradient[slot] @ (values[slot] - mapped[slot]) for slot in mapped
                )

            for slot in self._free:
                gradient[slot] += _differences(linearised, given, log_jacobian, slot)
            self._transposed(found, series, gradient)

        return log_jacobian, pull_back

    def _regression(self, at: Unknowns) -> Conditional:
        nested = self.nested
        setting = nested.setting(nested.hyperparameters.theta_of(at))
        return nested.step(setting, *self.near, bounded=False)

    def _mapped(self, found: Conditional, at: Unknowns) -> tuple[Unknowns, float, "_Series | None"]:
        """The unknowns, the log Jacobian, and the series' Gaussian if there is one."""
        covariance, layout, series = found.covariance, self.nested.layout, None
        move = found.factor @ at["weights"]
        mapped = {"weights": found.weights + move}
        log_jacobian = np.log(found.factor.diagonal()).sum()
        left = found.residuals - found.jacobian @ move
        if covariance.layers:
            effects = mapped["group_effects"] = np.empty(layout.size)
            for layer in reversed(covariance.layers):
                own = (
                    layer.expected(left[:, None])
                    + layer.cholesky @ at["group_effects"][layer.places][..., None]
                )
                effects[layer.places], left = own[..., 0], left - layer.at_rows(own)[:, 0]
                log_jacobian += np.log(layer.cholesky.diagonal(axis1=1, axis2=2)).sum()
        if len(at["series"]):
            series = _Series(layout, found)
            mapped["series"] = series.values(left, at["series"])
            log_jacobian += series.log_jacobian
        return mapped, float(log_jacobian), series

    def _transposed(self, found: Conditional, series: "_Series | None", gradient: Unknowns) -> None:
        """Take the gradient by the unknowns to that by the standard normals."""
        covariance, layout = found.covariance, self.nested.layout
        by_left = np.zeros(layout.rows)
        if series:
            by_left, gradient["series"] = series.transposed(gradient["series"])
        by_normals = np.empty(layout.size)
        for layer in covariance.layers:
            by_effects = gradient["group_effects"][layer.places][..., None] - layer.sums(
                by_left[:, None]
            )
            by_normals[layer.places] = (layer.cholesky.mT @ by_effects)[..., 0]
            by_left = by_left + layer.solved_at_rows(layer.covariances @ by_effects)[:, 0]
        gradient["group_effects"] = by_normals
        gradient["weights"] = (gradient["weights"] - by_left @ found.jacobian) @ found.factor


class _Series:
    """The Gaussian of a standardised series, given the working residuals. It has a value for each distinct
    time, and a tridiagonal precision LLᵀ."""

    def __init__(self, layout: Layout, found: Conditional) -> None:
        later, setting = layout.gaps > 0, found.setting
        logs = layout.gaps[later] * layout.dependence.log_correlation(setting.at.dependence)
        carried, fresh = np.exp(logs[1:]), -np.expm1(2 * logs)
        self._times, sd = np.cumsum(later) - 1, np.sqrt(setting.serial)
        self._gain = sd / np.maximum(found.covariance.white, 1e-10 * setting.serial)
        diagonal = (
            1 / fresh
            + np.append(carried**2 / fresh[1:], 0.0)
            + np.bincount(self._times, sd * self._gain)
        )
        self._band = cholesky_banded(
            [diagonal, np.append(-carried / fresh[1:], 0.0)], lower=True, check_finite=False
        )
        self.log_jacobian = -float(np.log(self._band[0]).sum())

    def values(self, residuals: Array, normals: Array) -> Array:
        return self._solve(
            self._solve(np.bincount(self._times, self._gain * residuals), "N") + normals, "T"
        )

    def transposed(self, gradient: Array) -> tuple[Array, Array]:
        """The gradient by the residuals and by the normals, given that by the values."""
        by_normals = self._solve(gradient, "N")
        return self._gain * self._solve(by_normals, "T")[self._times], by_normals

    def _solve(self, values: Array, transposed: str) -> Array:
        return lapack.dtbtrs(self._band, values[:, None], uplo="L", trans=transposed)[0][:, 0]
