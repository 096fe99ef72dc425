"""What a method returns: a weighted set of components in weight space.

A component is a plain member (a bootstrap replicate, a draw from a sampler) or a Gaussian. A
Gaussian reaches predictions through the linearisation (1.54), which is exact for a basis.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ..arrays import Array
from ..errors import InputError
from ..models import student
from ..models.branches import Branches
from ..models.model import Model
from .prediction import Prediction, systematic

_NOISE_NODES = 24
# The most components that are each spread into a t.
_T_COMPONENTS = 250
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
    dof: (components,), for Student's t noise.
    weight_precisions: (components, number of precisions), the α of each, if the method keeps them.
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
    weight_precisions: Array | None = None

    def __post_init__(self) -> None:
        # One memory order, so that a fit and its saved copy round alike.
        for name, value in vars(self).items():
            if value is not None and name != "plug_in":
                object.__setattr__(self, name, np.ascontiguousarray(value, float))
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

    @property
    def shares(self) -> Array:
        count = len(self.weights)
        return np.full(count, 1 / count) if self.mass is None else self.mass / self.mass.sum()

    @property
    def width(self) -> int:
        """Roughly how many numbers a prediction needs for each point."""
        nodes = 1 if self.noise_axes is None or self.plug_in else _NOISE_NODES
        count = len(self.weights) * nodes
        if self.dof is not None:
            count = max(count, min(count, _T_COMPONENTS) * len(student.SCALE_MASS))
        return count + self.weights.shape[1]

    def predict(self, model: Model, x: Array) -> Prediction:
        mass, means = self.shares, self._centred(model.mean.values(self.weights, x))
        variances = np.zeros_like(means)
        if self.axes is not None:
            variances += self._variances(model.mean.jacobian(self.weights[0], x) @ self.axes)
        if isinstance(model.mean, Branches):
            return self._branching(model.mean, x, means, variances)
        log_precision = model.noise.values(self.noise_weights, x)
        if self.noise_axes is not None and not self.plug_in:
            # ln β is Gaussian at each point: integrate over it by Gauss-Hermite quadrature.
            nodes, node_mass = hermegauss(_NOISE_NODES)
            sd = np.linalg.norm(self._noise_reach(model, x), axis=1)
            log_precision = np.concatenate([log_precision + node * sd for node in nodes])
            mass = np.outer(node_mass / node_mass.sum(), mass).ravel()
            means, variances = (np.tile(each, (_NOISE_NODES, 1)) for each in (means, variances))
        found = Prediction(mass, means, variances, _variance(log_precision))
        return found if self.dof is None else _heavy_tailed(found, np.resize(self.dof, len(mass)))

    def factor(self, model: Model, x: Array) -> tuple[Array, Array]:
        """The function's mean at x, and a matrix F such that its covariance is FFᵀ."""
        roots = np.sqrt(self.shares)[:, None]
        if model.mean.linear:
            # However many components there are, this needs no more columns than weights.
            weights, design = self._centred(self.weights), model.mean.features(x)
            centre = self.shares @ weights
            root: Any = np.linalg.qr((weights - centre) * roots, "r")
            mean, columns = design @ centre, [design @ root.T]
        else:
            means = self._centred(model.mean.values(self.weights, x))
            mean = self.shares @ means
            columns = [((means - mean) * roots).T]
        if self.axes is not None:
            spread = 1.0 if self.spread is None else np.sqrt(self.shares @ self.spread**2)
            columns.append(model.mean.jacobian(self.weights[0], x) @ self.axes * spread)
        return mean, np.hstack(columns)

    def project(self, matrix: Array) -> Prediction:
        """The distribution of matrix · w."""
        means = self._centred(self.weights @ matrix.T)
        variances = 0.0 if self.axes is None else self._variances(matrix @ self.axes)
        return Prediction(
            self.shares, means, np.zeros_like(means) + variances, np.zeros_like(means)
        )

    def draw(
        self, model: Model, x: Array, matrix: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Joint draws of the function at x, the noise sd at x, and matrix · w.

        Components are visited in order, so a sampler's chains come back as they were.
        """
        chosen = systematic(self.shares, count)
        values = np.hstack([model.mean.values(self.weights, x), self.weights @ matrix.T])
        values = self._centred(values)[chosen]
        if self.axes is not None:
            steps = rng.standard_normal((count, self.axes.shape[1]))
            steps *= 1.0 if self.spread is None else self.spread[chosen]
            reach = np.vstack([model.mean.jacobian(self.weights[0], x), matrix]) @ self.axes
            values += steps @ reach.T
        log_precision = model.noise.values(self.noise_weights, x)[chosen]
        if self.noise_axes is not None:
            steps = rng.standard_normal((count, self.noise_axes.shape[1]))
            log_precision += steps @ self._noise_reach(model, x).T
        variances = _variance(log_precision)
        if self.dof is not None:
            variances *= (self.dof / (self.dof - 2))[chosen, None]
        if isinstance(model.mean, Branches):
            features = model.mean.features(x)
            variances = np.array([model.mean.variance(each, features) for each in self.weights])[
                chosen
            ]
        return values[:, : len(x)], np.sqrt(variances), values[:, len(x) :]

    def _branching(self, curve: Branches, x: Array, means: Array, variances: Array) -> Prediction:
        features = curve.features(x)
        each_member = zip(*(curve.branches(each, features) for each in self.weights), strict=True)
        centres, noise, shares = (np.hstack(each).T for each in each_member)
        mass, means, variances = (
            each.repeat(curve.count, axis=0) for each in (self.shares, means, variances)
        )
        if self.axes is not None:
            # A branch is widened by the doubt about its own centre. Doubt about which branch a row
            # takes widens none: it only moves variance from the noise to the function.
            slopes = curve.centre_slopes(self.weights[0], features)
            own = np.array([self._variances(each @ self.axes) for each in slopes])
            variances = np.minimum(variances, (shares * (own + (centres - means) ** 2)).sum(axis=0))
            noise = noise + own - variances
        return Prediction(
            mass / curve.count, means, variances, noise, shares * curve.count, centres - means
        )

    def _centred(self, values: Array) -> Array:
        return values if self.centre is None else values + (self.centre - self.shares) @ values

    def _variances(self, reach: Array) -> Array:
        return (reach**2).sum(axis=1) if self.spread is None else self.spread**2 @ (reach**2).T

    def _noise_reach(self, model: Model, x: Array) -> Array:
        return model.noise.jacobian(self.noise_weights[0], x) @ self.noise_axes


def _heavy_tailed(found: Prediction, dof: Array) -> Prediction:
    mass, means, variances, noise = (
        found.mass,
        found.means,
        found.function_variances,
        found.noise_variances,
    )
    if len(mass) > _T_COMPONENTS:
        # A sample of them, moved to keep the mean and the two variances of them all.
        kept, whole = systematic(mass, _T_COMPONENTS), mass @ (noise * (dof / (dof - 2))[:, None])
        mass, dof, variances = np.full(len(kept), 1 / len(kept)), dof[kept], variances[kept]
        apart, noise = means[kept] - means[kept].mean(axis=0), noise[kept]
        means = found.mean + apart * np.sqrt(found.mass @ (means - found.mean) ** 2) / np.maximum(
            apart.std(axis=0), 1e-300
        )
    else:
        whole = None
    factors, count = student.variance_factors(dof), len(student.SCALE_MASS)
    noise = factors[:, :, None] * noise
    if whole is not None:
        # The far tail decides the variance, and all but nothing else.
        rest = np.einsum("s,c,scp->p", student.SCALE_MASS[1:], mass, noise[1:])
        noise[0] = np.maximum((whole - rest) / student.SCALE_MASS[0], noise[1])
    means, variances = (np.tile(each, (count, 1)) for each in (means, variances))
    return Prediction(
        np.outer(student.SCALE_MASS, mass).ravel(), means, variances, noise.reshape(means.shape)
    )


def _variance(log_precision: Array) -> Array:
    return np.exp(-np.clip(log_precision, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND))
