"""The most probable hyperparameters of a latent Gaussian model, and the Laplace approximation there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from ....arrays import Array
from ....data.dataset import Dataset
from ....errors import InputError
from ....models.model import Model, Point, least_information
from ...optimise import Maximum, laplace_factor, maximise
from ..regression import Conditional
from .conditional import Nested

# A maximum this many nats below the highest is left out.
_NEGLIGIBLE = 6.0
_FIRST_ROWS = 700


@dataclass(frozen=True, eq=False)
class Modes:
    """`data` has the rows as they were given, and `maxima` the maxima, highest first."""

    nested: Nested
    data: Dataset
    maxima: Sequence[Maximum]

    @property
    def theta(self) -> Array:
        return self.maxima[0].point

    @cached_property
    def factors(self) -> list[Array]:
        """Of the covariance about each maximum."""
        return [laplace_factor(self.nested.log_density, each) for each in self.maxima]

    @cached_property
    def best(self) -> Conditional:
        found = self.nested.attempt(self.theta)
        assert found is not None
        return found

    @cached_property
    def log_evidence(self) -> float:
        """For the target in the user's units."""
        volumes = [np.log(np.sqrt(2 * np.pi) * each.diagonal()).sum() for each in self.factors]
        total = logsumexp(np.add(volumes, [each.value for each in self.maxima]))
        measured = self.data.measured.sum() - len(self.nested.model.weight_prior.flat)
        return float(total - measured * np.log(self.data.scaling.target_scale))

    @property
    def point(self) -> Point:
        at, modes = self.best.setting.at, np.array([each.point for each in self.maxima])
        prior = self.nested.model.noise_prior
        noise_alphas = prior.estimate(prior.counts, at.noise_weights)
        own = at.noise_weights, at.alphas, noise_alphas, at.shape
        return Point(self.best.weights, *own, modes, at.dependence, at.input_errors)

    @cached_property
    def model(self) -> Model:
        """With the maximum's kernel, and the maxima for the next search to start from."""
        nested, best = self.nested, self.best
        model = replace(nested.model, mean=best.setting.curve, start=self.point)
        if not nested.dependence.varies_parameters:
            return model
        return replace(
            model, dependence=nested.layout.with_modes(best.weights, nested.effects(best))
        )

    def holding(self, alphas: bool) -> "Modes":
        """For a method that works on weights: with any kernel held, and with `alphas` the weights'
        precisions too."""
        model, at, places = self.model, self.best.setting.at, self.nested.hyperparameters.places
        kept = np.ones(len(self.theta), bool)
        kept[places["kernel"]], kept[places["alphas"]] = False, not alphas
        if kept.all():
            return self
        if model.mean.nonparametric:
            curve = model.mean.with_signal_variance(1 / at.alphas[0])
            curve = curve.on_basis(
                self.nested.data.x,
                self.best.covariance.precisions,
                least_information(len(self.nested.data)),
            )
            model = replace(model, mean=curve.with_signal_variance(curve.signal_variance))
        nested = Nested(model, self.data, at.alphas if alphas else None)
        return climbed(nested, self.data, [self.theta[kept]])


def find_modes(model: Model, data: Dataset) -> Modes:
    """From `model.start` if it has one. Otherwise a process starts twice, since a short length scale
    and shared errors are rival explanations, each with its maximum."""
    nested = Nested(model, data)
    if model.start is not None and model.start.modes is not None:
        return climbed(nested, data, list(model.start.modes))
    if _is_long_series(model, data):
        first = find_modes(model, nested.data.scaled_subset(np.arange(_FIRST_ROWS)))
        return climbed(nested, data, [each.point for each in first.maxima])
    start, variance = nested.hyperparameters.start, nested.residual_variance()
    starts = [start(variance)]
    if model.mean.nonparametric:
        starts.append(start(variance / 4, 0.15, 2.0))
    return climbed(nested, data, starts)


def _is_long_series(model: Model, data: Dataset) -> bool:
    """Whether a search is better begun on its first stretch, where steps are cheap. That shows how the noise
    carries over from row to row as well as the whole does."""
    serial = model.dependence is not None and model.dependence.serial is not None
    plain = not model.grouped and data.input_sd is None and data.censoring is None
    return serial and plain and model.mean.nonparametric and len(data) > 3 * _FIRST_ROWS


def climbed(nested: Nested, data: Dataset, starts: Sequence[Array]) -> Modes:
    maxima = sorted((maximise(nested.log_density, each) for each in starts), key=lambda s: -s.value)
    if not np.isfinite(maxima[0].value):
        raise InputError(
            f"The model {nested.model.name} cannot be fitted to these rows: they do not determine it, "
            "or it is not finite at them. Use a simpler --model (model=)."
        )
    kept = maxima[:1]
    for each in maxima[1:]:
        apart = all(np.abs(each.point - other.point).max() > 0.5 for other in kept)
        if apart and each.value > maxima[0].value - _NEGLIGIBLE:
            kept.append(each)
    for _ in range(3 if nested.errors.present else 0):
        found = Modes(nested, data, kept).best
        nested.errors.settle(found.setting.curve, found.weights, found.setting.at.input_errors)
        kept = [maximise(nested.log_density, kept[0].point)]
    return Modes(nested, data, kept)
