"""What a method returns: a weighted set of components in weight space.

A component is a plain member (a bootstrap replicate, a draw from a sampler) or a Gaussian. A
Gaussian reaches predictions through the curve's linearisation at its own mean (1.54), which is
exact for a basis.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ..arrays import Array, blocks
from ..errors import InputError
from ..models.curves import Curve
from ..models.likelihoods import Likelihood
from ..models.likelihoods.base import Members
from ..models.likelihoods.gaussian import Gaussian
from ..models.likelihoods.student import Student
from ..models.model import Model
from ..models.prediction import Prediction, systematic
from .noise_scale import NoiseScale

_NOISE_NODES = 24
# Keeps a noise variance finite and above zero in double precision.
_LOG_PRECISION_BOUND = 300.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """Components over the mean curve's weights w and the noise curve's weights u, in scaled units.

    weights: (components, size of w).
    noise_weights: (components, size of u). With constant noise, the one column is ln β.
    mass: (components,), equal if not given.
    axes, spread: (size of w, r) and (components, r). Component c is then Gaussian,
        w = weights[c] + axes · (spread[c] * ε). `spread` is one if not given.
    noise_axes: (size of u, q), likewise u = noise_weights[c] + noise_axes · ε.
    plug_in: predict with `noise_weights` alone, and use `noise_axes` only to show how well the
        noise is known.
    centre: (components,). Shift all components so that their mean is this blend of them.
    shape: (components,), the likelihood's shape parameter. `dof` gives it for Student's t.
    weight_precisions: (components, groups of w), the α that each component was found at.
    noise_dof: the rows' worth of information that measured a constant noise. The noise variance and
        the weights' covariance are then mixed over one factor, which makes a Gaussian a Student's t.
    noise_share: with `noise_dof`, the share of a row's variance that is not known errors.
    inflation: a factor on the variance that the weights give the function.
    dependence: (components, parameters of the model's `Dependence`).
    cell_widths: in ln α and in ln β, if the components are the nodes of a grid. Draws of α and β are
        then spread within their cells.
    """

    weights: Array
    noise_weights: Array
    _: KW_ONLY
    mass: Array | None = None
    axes: Array | None = None
    spread: Array | None = None
    noise_axes: Array | None = None
    plug_in: bool = False
    centre: Array | None = None
    dof: Array | None = None
    shape: Array | None = None
    weight_precisions: Array | None = None
    noise_dof: float | None = None
    noise_share: float = 1.0
    inflation: float = 1.0
    dependence: Array | None = None
    cell_widths: Array | None = None

    def __post_init__(self) -> None:
        # One memory order, so that a fit and its saved copy round alike.
        for name, value in vars(self).items():
            if value is not None and name not in (
                "plug_in",
                "noise_dof",
                "noise_share",
                "inflation",
            ):
                object.__setattr__(self, name, np.ascontiguousarray(value, float))
        if self.dof is not None:
            object.__setattr__(self, "shape", self.dof)
        members, size = len(self.weights), self.weights.shape[-1]
        if self.axes is not None and self.axes.shape[:-1] != (size,):
            raise InputError(
                f"axes must be one matrix for all members, with {size} rows, not {self.axes.shape}."
            )
        for name, each in (("mass", self.mass), ("dof", self.dof)):
            if each is not None and (each.shape != (members,) or (each < 0).any()):
                raise InputError(
                    f"{name} must be a number of zero or more for each of {members} members."
                )
        positive = self.inflation, self.noise_share, 1 if self.noise_dof is None else self.noise_dof
        if not all(0 < each < np.inf for each in positive) or self.noise_share > 1:
            raise InputError(
                "noise_dof and inflation must be above zero, and noise_share between zero and one."
            )

    @property
    def shares(self) -> Array:
        count = len(self.weights)
        return np.full(count, 1 / count) if self.mass is None else self.mass / self.mass.sum()

    @property
    def weight_sds(self) -> Array:
        """About how well each weight is known."""
        variances = self.shares @ (self.weights - self.shares @ self.weights) ** 2
        if self.axes is not None:
            spread = 1.0 if self.spread is None else self.shares @ self.spread**2
            variances += (self.axes**2 * spread).sum(axis=1)
        return np.sqrt(variances) + 1e-150

    def thinned(self, most: int) -> "Posterior":
        """With at most so many components, spread evenly over the probability."""
        chosen, times = np.unique(systematic(self.shares, most), return_counts=True)
        names = ("weights", "noise_weights", "spread", "shape", "weight_precisions", "dependence")
        kept = {name: each[chosen] for name in names if (each := getattr(self, name)) is not None}
        # Moved to keep the mean of them all.
        kept["weights"] += self.shares @ self.weights - times @ kept["weights"] / most
        return replace(self, **kept, mass=times * 1.0)

    def width(self, model: Model) -> int:
        """Roughly how many numbers a prediction needs for each point."""
        nodes = 1 if self.noise_axes is None or self.plug_in else _NOISE_NODES
        nodes *= len(self._scales[0])
        return self.likelihood(model).width(len(self.weights) * nodes) + self.weights.shape[1]

    def predict(self, model: Model, x: Array) -> Prediction:
        """The distribution of a new target at scaled inputs, without any known errors."""
        return self.under_likelihood(model, x, self.predict_gaussian(model, x))

    def under_likelihood(self, model: Model, x: Array, gaussian: Prediction) -> Prediction:
        """The distribution of a new target, given what it would be if the noise were Gaussian."""
        return self.likelihood(model).predictive(self._members(model.mean, x), gaussian)

    def predict_gaussian(self, model: Model, x: Array) -> Prediction:
        """As `predict`, but as if the noise were Gaussian with the variance 1 / β."""
        mass = self.shares
        means, variances, omitted = self._components(model.mean, x)
        log_precision = model.noise.values(self.noise_weights, x)
        if self.noise_axes is not None and not self.plug_in:
            # ln β is Gaussian at each point: integrate over it by Gauss-Hermite quadrature.
            nodes, node_mass = hermegauss(_NOISE_NODES)
            sd = np.linalg.norm(self._noise_sensitivities(model, x), axis=2)
            log_precision = np.concatenate([log_precision + node * sd for node in nodes])
            mass = np.outer(node_mass / node_mass.sum(), mass).ravel()
            means, variances, omitted = (
                np.tile(each, (_NOISE_NODES, 1)) for each in (means, variances, omitted)
            )
        noise = self._noise(model, log_precision, omitted)
        gaussian = self._scaled(Prediction(mass, means, variances, noise), omitted)
        if self.dependence is None:
            return gaussian
        noise, shape = gaussian.noise_variances, gaussian.means.shape
        between = np.resize(
            np.broadcast_to(self.group_variances(model, x), (len(self.weights), len(x))), shape
        )
        serial = noise * np.resize(1 - self.white_shares(model), (len(noise), 1))
        return replace(
            gaussian,
            noise_variances=noise + between,
            group_variances=between if model.grouped else None,
            shared_variances=between + serial,
        )

    def white_shares(self, model: Model) -> Array:
        """(components, 1): the share of 1 / β that is independent from row to row."""
        shares = np.ones((len(self.weights), 1))
        if model.dependence is not None and self.dependence is not None:
            shares[:, 0] = model.dependence.white_share(self.dependence)
        return shares

    def group_variances(self, model: Model, x: Array) -> Array:
        """By (component, row): the variance of a new group's curve about the population's."""
        if model.dependence is None or self.dependence is None:
            return np.zeros((len(self.weights), 1))
        return model.dependence.group_variances(self.dependence, model.mean, self.weights, x)

    def moments(self, curve: Curve, x: Array) -> tuple[Array, Array]:
        """The function's mean and variance at scaled inputs."""
        found = []
        for at in blocks(len(x), curve.size + len(self.weights)):
            means, variances, omitted = self._components(curve, x[at])
            mean = self.shares @ means
            variances = self._widening * (variances + (means - mean) ** 2) + omitted
            found.append([mean, self.shares @ variances])
        mean, variance = np.hstack(found)
        return mean, variance

    def signal_variances(self, curve: Curve) -> Array:
        """Each component's scale for what the curve's basis leaves out."""
        return np.broadcast_to(curve.omitted_scale(self.weight_precisions), len(self.weights))

    def factor(self, model: Model, x: Array) -> tuple[Array, Array]:
        """The function's mean at x, and a matrix F such that FFᵀ is the covariance that the
        weights give it."""
        curve, scales = model.mean, np.sqrt(self.shares)[:, None]
        spread = scales * (1.0 if self.spread is None else self.spread)
        if curve.linear:
            # However many components there are, this needs no more columns than weights.
            weights, design = self._centred(self.weights), curve.features(x)
            centre = self.shares @ weights
            triangle: Any = np.linalg.qr((weights - centre) * scales, "r")
            mean, columns = design @ centre, [design @ triangle.T]
            spread = np.linalg.norm(spread, axis=0, keepdims=True)
        else:
            means = self._centred(curve.values(self.weights, x))
            mean = self.shares @ means
            columns = [((means - mean) * scales).T]
        if self.axes is not None:
            columns += [
                curve.jacobian(weights, x) @ self.axes * each
                for weights, each in zip(self.weights, spread, strict=False)
            ]
        return mean, np.hstack(columns) * np.sqrt(self._widening)

    def distribution(
        self,
        values: Array,
        jacobian: Callable[[Array], Array],
        linear: bool = False,
        omitted: Array | float = 0.0,
        about_median: bool = False,
    ) -> Prediction:
        """The distribution of any quantities, from their `values` by (component, quantity) and a
        function that gives their Jacobian at a component's weights.

        omitted: the variance that they have from what a process's basis leaves out.
        about_median: widen members about their median, which a few wild ones cannot move.
        """
        means = self._centred(values)
        variances = 0.0 if self.axes is None else self._propagate(linear, jacobian)
        found = Prediction(self.shares, means, 0 * means + variances, 0 * means)
        members = about_median and self.axes is None
        return self._scaled(found, omitted, found.quantile(0.5) if members else None)

    def draw(
        self, model: Model, x: Array, matrix: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Joint draws of the function at x, the noise sd at x, and matrix · w.

        Components are visited in order, so a sampler's chains come back as they were.
        """
        chosen = systematic(self.shares, count)
        features = model.mean.features(x)
        values = np.hstack([model.mean.values_at(self.weights, features), self.weights @ matrix.T])
        values = self._centred(values)
        mean, values = self.shares @ values, values[chosen]
        moved = self.within_cells(self.noise_weights[:, :1], 1, chosen, rng)
        if self.axes is not None:
            steps = rng.standard_normal((count, self.axes.shape[1])) * np.exp(-moved / 2)
            steps *= 1.0 if self.spread is None else self.spread[chosen]
            tangents = 0 * chosen if model.mean.linear else chosen
            for n in np.unique(tangents):
                jacobian = np.vstack([model.mean.jacobian_at(self.weights[n], features), matrix])
                values[tangents == n] += steps[tangents == n] @ (jacobian @ self.axes).T
        whole = noise_factors = np.ones(count)
        if self.noise_dof is not None:
            whole, noise_factors = NoiseScale(self.noise_dof, self.noise_share).draw(count, rng)
        values += (np.sqrt(self.inflation * whole)[:, None] - 1) * (values - mean)
        signal = self.signal_variances(model.mean)
        omitted = model.mean.scaled_omitted_variance(signal, x, features)
        drawn = model.mean.draw_omitted(x, features, count, rng)
        values[:, : len(x)] += np.sqrt(signal)[chosen, None] * drawn
        log_precision = model.noise.values(self.noise_weights, x)[chosen] + moved
        if self.noise_axes is not None:
            steps = rng.standard_normal((count, self.noise_axes.shape[1]))
            tangents = 0 * chosen if model.noise.linear else chosen
            for n, sensitivity in enumerate(self._noise_sensitivities(model, x)):
                log_precision[tangents == n] += steps[tangents == n] @ sensitivity.T
        noise = self._noise(model, log_precision, omitted) * noise_factors[:, None]
        members = self._members(model.mean, x)
        white = noise * self.white_shares(model)[chosen]
        variances = self.likelihood(model).noise_variances(members, white, chosen) + (noise - white)
        return values[:, : len(x)], np.sqrt(variances), values[:, len(x) :]

    def within_cells(self, logs: Array, axis: int, chosen: Array, rng: np.random.Generator) -> Any:
        """What to add to the `chosen` components' ln α (axis 0) or ln β (axis 1), so that they fill
        the grid's cells evenly and keep the mean and the variance of all the nodes' `logs`."""
        if self.cell_widths is None or not (width := self.cell_widths[axis]):
            return 0.0
        apart = logs - self.shares @ logs
        variance = self.shares @ apart**2
        spread = apart[chosen] + width * rng.uniform(-0.5, 0.5, apart[chosen].shape)
        return spread * np.sqrt(variance / (variance + width**2 / 12)) - apart[chosen]

    def likelihood(self, model: Model) -> Likelihood:
        """The model's, unless a user's method gave it a `dof` that it lacks, or withheld its shape."""
        likelihood = model.likelihood
        if self.shape is None:
            return Gaussian() if likelihood.shape_parameter else likelihood
        return (
            likelihood if likelihood.shape_parameter or not likelihood.single_output else Student()
        )

    @cached_property
    def _scales(self) -> tuple[Array, Array, Array]:
        """The mass of each node of the noise's scale, and its factors on the weights' covariance and
        on the noise variance. Plain members have a Monte Carlo error, so a rough rule will do."""
        if self.noise_dof is None:
            return np.ones(1), np.full(1, self.inflation), np.ones(1)
        mass, whole, noise = NoiseScale(self.noise_dof, self.noise_share).nodes(self.axes is None)
        return mass, self.inflation * whole, noise

    @property
    def _widening(self) -> float:
        """The mean factor on the weights' covariance."""
        return float(self._scales[0] @ self._scales[1])

    def _scaled(
        self, found: Prediction, omitted: Array | float, centre: Array | None = None
    ) -> Prediction:
        """A copy of the components for each node. What a process's basis leaves out is the prior's,
        and is added as it is."""
        if self.noise_dof is None and self.inflation == 1:
            return replace(found, function_variances=found.function_variances + omitted)
        mass, function, noise = self._scales
        centre = found.mean if centre is None else centre
        apart = found.means - centre
        return Prediction(
            np.outer(mass, found.mass).ravel(),
            np.concatenate([centre + np.sqrt(each) * apart for each in function]),
            np.concatenate([each * found.function_variances + omitted for each in function]),
            np.concatenate([each * found.noise_variances for each in noise]),
        )

    def _components(self, curve: Curve, x: Array) -> tuple[Array, Array, Array]:
        """By (component, row): the function's mean, the variance that the weights give it, and the
        variance that a process's basis leaves out."""
        features = curve.features(x)
        means = self._centred(curve.values_at(self.weights, features))
        variances = np.zeros_like(means)
        if self.axes is not None:
            variances += self._propagate(
                curve.linear, partial(curve.jacobian_at, features=features)
            )
        omitted = curve.scaled_omitted_variance(self.signal_variances(curve), x, features)
        return means, variances, omitted

    def _noise(self, model: Model, log_precision: Array, omitted: Array) -> Array:
        """1 / β, less what it took in of a process's omitted part, which is function variance. That
        part is given by (component, row)."""
        variances, curve = _variance(log_precision), model.mean
        if not curve.absorbed or model.level_prior.fixed:
            return variances
        # A noise curve took in only what is omitted nearby, which is least where the noise is least.
        local = np.inf if model.constant_noise else omitted[0] / self.signal_variances(curve)[0]
        absorbed = np.minimum(curve.absorbed, local) * (self.shares @ self.signal_variances(curve))
        # A harmonic form, which is the difference to first order and stays above zero.
        return variances**2 / (variances + absorbed)

    def _members(self, curve: Curve, x: Array) -> Members:
        propagate = None if self.axes is None else partial(self._propagate, curve.linear)
        return Members(curve, x, self.weights, self.shape, propagate)

    def _propagate(self, linear: bool, jacobian: Callable[[Array], Array]) -> Array:
        """The variance by (component, row) of what has this Jacobian at given weights. Where all
        components agree there is one row."""
        assert self.axes is not None
        spread = np.ones((1, self.axes.shape[1])) if self.spread is None else self.spread
        if linear:
            return spread**2 @ ((jacobian(self.weights[0]) @ self.axes) ** 2).T
        pairs = zip(
            self.weights, np.resize(spread, (len(self.weights), spread.shape[1])), strict=True
        )
        return np.array([(jacobian(w) @ self.axes) ** 2 @ each**2 for w, each in pairs])

    def _centred(self, values: Array) -> Array:
        return values if self.centre is None else values + (self.centre - self.shares) @ values

    def _noise_sensitivities(self, model: Model, x: Array) -> Array:
        """How ln β moves along each of `noise_axes`, by (component, row, axis). For a basis, one
        component stands for all."""
        weights = self.noise_weights[: 1 if model.noise.linear else None]
        return np.array([model.noise.jacobian(each, x) @ self.noise_axes for each in weights])


def _variance(log_precision: Array) -> Array:
    return np.exp(-np.clip(log_precision, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND))
