"""What a fit's own rows say of their groups' effects, and of where each series stood at its end.

At each component's hyperparameters, the model is a linear mixed model. If its curve is not linear or its rows
are not Gaussian, it is replaced by the one that stands in for it near a typical component's mode.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import softmax

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.curves.base import Tangent
from ..models.likelihoods.observed import Observed
from ..models.shared.covariance import Covariance
from ..models.shared.layout import Layout, Membership
from .fitted import Part

# Each component costs a pass over the rows. There are at most and at least so many, and between those as
# many as make this product with the rows.
_MOST_COMPONENTS, _FEWEST_COMPONENTS, _WORK = 128, 16, 2e6
# The inverse sinh of the shifts of a group's offset at which quadrature takes its density, in sds.
_NODES = np.linspace(-6, 6, 241)


@dataclass(frozen=True, eq=False)
class Wanted:
    """Some quantities that are linear in the curve's weights, the effects and the series' last values.

    values, jacobian: what each is at the `Conditioned.weights` with no effects, and its slope in the weights.
    designs: for each term, the sparse matrix that takes its effects to them.
    last: given a component's position, the same for each series' last value, in units of its sd.
    """

    values: Array
    jacobian: Array
    designs: Sequence[Any]
    last: Callable[[int], Any] | None = None


class Conditioned:
    """A part of a fit, with few enough components, on some of its rows in their structure's order."""

    def __init__(self, part: Part, rows: Dataset) -> None:
        self.model, self.rows = part.model, rows
        assert self.model.dependence is not None
        self.dependence, self.layout = self.model.dependence, Layout(self.model.dependence, rows)
        count = np.clip(_WORK / len(rows), _FEWEST_COMPONENTS, _MOST_COMPONENTS)
        self.posterior = part.posterior.thinned(max(round(count * part.share), 2))
        assert self.posterior.dependence is not None
        self.values: Array = self.posterior.dependence
        known = self.dependence.weights
        # Those about which the curve is linearised.
        self.weights = self.posterior.weights.mean(axis=0) if known is None else known
        shifts = self.layout.shifts(self.layout.effects_at_modes())
        self._tangent = self.tangent(rows.x, shifts)

    def tangent(self, x: Array, shifts: dict[str, Array]) -> Tangent:
        """At scaled inputs, where the groups' most probable effects make these shifts of the parameters."""
        curve = self.model.mean
        features = curve.features(x)
        if self.dependence.varies_parameters:
            return curve.equation.varied_tangent(self.weights, features, shifts)
        return Tangent(
            curve.forward(np, self.weights, features), curve.jacobian_at(self.weights, features), {}
        )

    def moments(self, wanted: Wanted) -> tuple[Array, Array]:
        """The means and the variances, by (component, quantity)."""
        means, variances = np.array(list(self._by_component(wanted))).transpose(1, 0, 2)
        return means, variances

    def _by_component(self, wanted: Wanted) -> Iterator[tuple[Array, Array]]:
        posterior, (values, jacobian, slopes) = self.posterior, self._tangent
        target, whites, serials = self._working()
        designs = None
        for n, weights in enumerate(posterior.weights):
            axes = np.empty((len(weights), 0)) if posterior.axes is None else posterior.axes
            axes = axes if posterior.spread is None else axes * posterior.spread[n]
            moved = np.column_stack([weights - self.weights, axes])
            left = -jacobian @ moved
            left[:, 0] += target - values
            covariance = Covariance(self.layout, self.values[n], whites[n], serials[n], slopes)
            designs = designs or [
                hstack([wanted.designs[each] for each in layer.terms], "csr")
                for layer in covariance.layers
            ]
            shared, doubt = _shared_errors(
                covariance, left, designs, wanted.last and wanted.last(n)
            )
            # A change in the weights is partly made up for by the shared errors.
            changes = wanted.jacobian @ moved + shared
            yield wanted.values + changes[:, 0], doubt + (changes[:, 1:] ** 2).sum(axis=1)

    def _working(self) -> tuple[Array, Array, Array]:
        """The target of a Gaussian regression, and by (component, row) its white and serial variances."""
        model, posterior, rows, (function, _, slopes) = (
            self.model,
            self.posterior,
            self.rows,
            self._tangent,
        )
        noise = np.exp(
            -model.noise.values_at(posterior.noise_weights, model.noise.features_of(rows))
        )
        noise /= 1.0 if rows.weights is None else rows.weights
        shares = posterior.white_shares(model)
        whites, serials = (
            shares * noise + model.known_variance(self.weights, rows),
            (1 - shares) * noise,
        )
        observed = Observed.of(model.likelihood, rows)
        if observed.gaussian:
            return rows.y, whites, serials
        variance, serial, values = (
            np.median(each, axis=0) for each in (whites, serials, self.values)
        )
        shape = None if posterior.shape is None else np.median(posterior.shape)
        fitted = observed.likelihood.first_guess(rows.y, lambda: function)
        unit = observed.unit(variance)
        for _ in range(50):
            target, white = observed.working(fitted, variance, shape)
            covariance = Covariance(self.layout, values, white, serial, slopes)
            step = (
                target - white * covariance.solve((target - function)[:, None])[:, 0] - fitted
            ) / np.sqrt(unit)
            if np.abs(step).max() < 1e-4:
                break
            fitted = fitted + np.sqrt(unit) * step.clip(-2, 2)
        offsets = (
            len(self.layout.terms) == 1
            and not slopes
            and self.dependence.terms[0].design.intercept == 0
        )
        if (model.likelihood.heavy_tailed or model.likelihood.coarse) and offsets:
            derivatives = partial(observed.derivatives, variance=variance, shape=shape)
            target, white = _moment_matched(
                self.layout.terms[0],
                lambda f: derivatives(f).log_density,
                fitted,
                target,
                white,
                covariance.roots[0][0, 0],
            )
        return target, np.broadcast_to(white, whites.shape), serials


def _shared_errors(
    covariance: Covariance, residuals: Array, designs: Sequence[Any], last: Any
) -> tuple[Array, Array]:
    """The means of some sums of the shared errors, for each column of residuals, and their variances.

    Given the layers outside it, each layer's effects are independent of the errors in the inner ones' means.
    So the variance is a sum over layers, once each design has lost what the inner layers make up for.
    """
    solved, rows = covariance.solve(residuals), len(residuals)
    effects, count = covariance.effects(solved)[0], (designs[0] if designs else last).shape[0]
    means, variances = np.zeros((count, residuals.shape[1])), np.zeros(count)
    # Pairs of sparse matrices. One times the other's transpose takes residuals to an inner layer's means.
    inner = []
    if last is not None:
        starts, across = covariance.layout.series_starts, covariance.noise.with_last_values()
        gains = covariance.noise.solve(across[:, None])[:, 0]
        means += last @ np.add.reduceat(across[:, None] * solved, starts)
        variances += last**2 @ np.maximum(1 - np.add.reduceat(across * gains, starts), 0)
        inner.append((last, csr_array((gains, np.arange(rows), np.append(starts, rows))).T))
    for layer, design in zip(covariance.layers, designs, strict=True):
        means += design @ effects[layer.places.ravel()]
        for left, right in inner:
            design = design - left @ (right.T @ layer.design)
        variances += layer.variances(design)
        if layer is not covariance.layers[-1]:
            inner.append((layer.times_covariance(design), layer.solved_design))
    return means, variances


def _moment_matched(
    groups: Membership,
    log_densities: Callable[[Array], Array],
    mode: Array,
    target: Array,
    white: Array,
    offset_sd: float,
) -> tuple[Array, Array]:
    """A working target and variances that give each group's offset its posterior mean and variance, by
    quadrature. Under heavy tails, or with rows of 0 and 1, a small group's offset is far from the Gaussian at
    its mode."""
    starts, members = groups.starts, groups.members
    assert starts is not None
    scores = (target - mode) / white
    at_mode = np.add.reduceat(1 / white, starts)
    shifts = np.sinh(_NODES)[:, None] / np.sqrt(at_mode + offset_sd**-2)
    logs = np.array(
        [np.add.reduceat(log_densities(mode + each[members]), starts) for each in shifts]
    )
    # At the mode, the prior's gradient cancels the rows'.
    logs -= shifts * np.add.reduceat(scores, starts) + (shifts / offset_sd) ** 2 / 2
    mass = softmax(logs + np.log(np.cosh(_NODES))[:, None], axis=0)
    mean = np.sum(mass * shifts, axis=0)
    variance = np.sum(mass * (shifts - mean) ** 2, axis=0)
    precision = np.maximum(1 / variance - offset_sd**-2, 1e-3 * np.minimum(at_mode, offset_sd**-2))
    white = white * (at_mode / precision)[members]
    moved = mean * (precision + offset_sd**-2) / precision
    return mode + scores * white + moved[members], white
