"""The most probable hyperparameters of a latent Gaussian model, and the Laplace approximation there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from ...arrays import Array
from ...data.dataset import Dataset
from ...errors import InputError
from ...models.model import Model, Point
from ..process.conditioning import process_of
from .ascent import Summit, ascend, width
from .nested import Conditional, Nested

# A peak this many nats below the highest is left out.
_NEGLIGIBLE = 6.0
# Combinations of a process's basis are kept if the rows' precision is this share of the prior's.
_PRINCIPAL = 1e-3


@dataclass(frozen=True, eq=False)
class Solution:
    """`data` has the rows as they were given, and `summits` the peaks, highest first."""

    nested: Nested
    data: Dataset
    summits: Sequence[Summit]

    @property
    def theta(self) -> Array:
        return self.summits[0].point

    @cached_property
    def factors(self) -> list[Array]:
        """Of the covariance about each peak."""
        return [width(self.nested.log_density, each) for each in self.summits]

    @cached_property
    def best(self) -> Conditional:
        found = self.nested.attempt(self.theta)
        assert found is not None
        return found

    @cached_property
    def log_evidence(self) -> float:
        """For the target in the user's units."""
        volumes = [np.log(np.sqrt(2 * np.pi) * each.diagonal()).sum() for each in self.factors]
        total = logsumexp(np.add(volumes, [each.height for each in self.summits]))
        measured = self.data.measured.sum() - len(self.nested.model.weight_prior.flat)
        return float(total - measured * np.log(self.data.scaling.target_scale))

    @property
    def point(self) -> Point:
        at, modes = self.best.setting.at, np.array([each.point for each in self.summits])
        return Point(self.best.weights, at.noise_weights, at.alphas, np.empty(0), at.shape, modes)

    @cached_property
    def model(self) -> Model:
        """With the peak's kernel, and the peaks for the next search to start from."""
        return replace(self.nested.model, mean=self.best.setting.curve, peak=self.point)

    def holding(self, alphas: bool) -> "Solution":
        """For a method that works on weights: with any kernel held, and with `alphas` the weights'
        precisions too."""
        model, at, places = self.model, self.best.setting.at, self.nested.hyperparameters.places
        kept = np.ones(len(self.theta), bool)
        kept[places["kernel"]], kept[places["alphas"]] = False, not alphas
        if kept.all():
            return self
        if model.mean.nonparametric:
            curve = replace(process_of(model), signal_variance=1 / at.alphas[0])
            curve = curve.principal(self.nested.data.x, self.best.covariance.precisions, _PRINCIPAL)
            model = replace(model, mean=replace(curve, absorbed=0.0))
        nested = Nested(model, self.data, at.alphas if alphas else None)
        return climbed(nested, self.data, [self.theta[kept]])


def solve(model: Model, data: Dataset) -> Solution:
    """From `model.peak` if it has one. Otherwise a process starts twice, since a short length scale
    and shared errors are rival explanations, each with its peak."""
    nested = Nested(model, data)
    if model.peak is not None and model.peak.modes is not None:
        return climbed(nested, data, list(model.peak.modes))
    start, variance = nested.hyperparameters.start, nested.residual_variance()
    starts = [start(variance), *[start(variance / 4, 0.15, 2.0)] * model.mean.nonparametric]
    return climbed(nested, data, starts)


def climbed(nested: Nested, data: Dataset, starts: Sequence[Array]) -> Solution:
    summits = sorted((ascend(nested.log_density, each) for each in starts), key=lambda s: -s.height)
    if not np.isfinite(summits[0].height):
        raise InputError(
            f"The model {nested.model.name} cannot be fitted to these rows: they do not determine it, "
            "or it is not finite at them. Use a simpler --model (model=)."
        )
    kept = summits[:1]
    for each in summits[1:]:
        apart = all(np.abs(each.point - other.point).max() > 0.5 for other in kept)
        kept += [each] * (apart and each.height > summits[0].height - _NEGLIGIBLE)
    for _ in range(3 if nested.errors.present else 0):
        found = Solution(nested, data, kept).best
        nested.errors.settle(found.setting.curve, found.weights, found.setting.at.input_errors)
        kept = [ascend(nested.log_density, kept[0].point)]
    return Solution(nested, data, kept)
