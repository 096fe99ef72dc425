"""The PyMC model for any pair of curves: the posterior of w, u and every α.

The position holds the log precisions, then the noise curve's weights, then the mean's. A curve
is sampled in one of three ways:

spectral   A linear curve with one α, along the axes of its own weighted regression.
direct     Weight j is position_j / √(α_j + λ_j). The constant λ_j is large where the data pin the
           weights down and small elsewhere, so each group is centred or non-centred as suits it.
collapsed  The mean's outer weights, on which it is linear, are integrated out and drawn exactly
           afterwards. Any inner weights are direct. This removes the funnel between the noise
           and the curve, and in a network the ridges between its two layers.

With Student's t noise, the last entry of the position is ln(ν − 2). Known errors add to the noise
variance; those of the inputs are propagated with the slopes of the evidence solution.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models import student
from ...models.curves import Curve
from ...models.groups import Groups
from ...models.linalg import inverse_root
from ...models.model import Model
from ...models.prior import Hyperprior
from ...models.spectrum import Spectrum
from ..mode import Solution
from ..objective import Curves
from ..starts import find_mode
from .target import (
    Data,
    Target,
    add_hyperprior,
    add_likelihood,
    along_spectrum,
    log_precisions,
    precision_data,
    spectrum_data,
)


@dataclass(frozen=True)
class Way:
    """How one curve is sampled. `network` is None for a basis, whose size is then only data."""

    prefix: str
    spectral: bool
    network: Curve | None

    def own(self, data: Data) -> Data:
        return {
            name.removeprefix(self.prefix): data[name]
            for name in data
            if name.startswith(self.prefix)
        }

    def weights(self, xp: Any, position: Any, logs: Any, data: Data) -> tuple[Any, Any]:
        """The sampled weights, and their log prior with the Jacobian."""
        if self.spectral:
            return along_spectrum(xp, position, xp.sum(data["group"] * logs), 1.0, data)
        log_alpha = xp.dot(logs, data["members"])
        alpha = xp.exp(log_alpha) * data["governed"]
        weights = position / xp.sqrt(alpha + data["stiffness"])
        return weights, xp.sum(
            log_alpha - alpha * weights**2 - xp.log(alpha + data["stiffness"])
        ) / 2

    def values(self, weights: Any, data: Data) -> Any:
        if self.network:
            return self.network.forward(pt, weights, data["features"])
        # A basis is held as (weights, rows), which halves the cost of a product. Compiled code would
        # copy its transpose: the value of the first product needs none, nor the gradient of the second.
        columns = data["columns"]
        return _with_slopes_of(pt.dot(weights, columns), pt.dot(columns.T, weights))


def general(model: Model, data: Dataset, collapse: bool, rng: np.random.Generator) -> Target:
    curves = Curves(model, data)
    found = find_mode(model, data, rng)
    point, groups, noise_groups = found.point, model.groups, model.noise_groups
    # A spare entry keeps the vector of precisions from ever being empty.
    hyperpriors = [*groups.hyperpriors, *noise_groups.hyperpriors, Hyperprior(0.0, 0.0, 1.0)]
    values = precision_data(
        hyperpriors,
        np.concatenate([point.alphas, point.noise_alphas, [1.0]]),
        np.concatenate([found.determined, found.noise_determined, [1.0]]),
    )
    count, skipped = len(hyperpriors), model.mean.outer if collapse else 0
    mean = Way("mean ", not collapse and model.ridge, _network(model.mean))
    noise = Way("noise ", model.noise.linear, _network(model.noise))
    mean_data, axes = _mean_data(curves, found, mean.spectral, _members(groups, 0, count), skipped)
    noise_data, noise_axes = _noise_data(
        curves, found, _members(noise_groups, len(point.alphas), count)
    )
    values |= {f"mean {name}": each for name, each in mean_data.items()}
    values |= {f"noise {name}": each for name, each in noise_data.items()}
    ends, heavy = [count, count + model.noise.size], model.likelihood == "student"
    size = ends[1] + model.mean.size - skipped
    known = curves.known_variance(point.weights) + np.zeros(len(data))
    if model.kind == "known":
        values["known"] = known

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        weights, noise_weights = [], []
        for position in positions:
            head, noise_steps, steps = np.split(position[:size], ends)
            logs = log_precisions(head, values)
            u = noise_axes @ noise.weights(np, noise_steps, logs, noise_data)[0]
            u = point.noise_weights if model.level_prior.fixed else u
            w = mean.weights(np, steps, logs, mean_data)[0]
            if collapse:
                precisions = groups.precisions(np.exp(logs[: len(point.alphas)]))[:skipped]
                w = np.append(
                    _draw_outer(
                        curves, w, curves.beta(u) / (1 + known * curves.beta(u)), precisions, rng
                    ),
                    w,
                )
            weights.append(axes @ w)
            noise_weights.append(u)
        largest = np.exp(log_precisions(positions[:, :count], values).max(axis=1))
        dof = 2 + np.exp(positions[:, -1]) if heavy else None
        return Posterior(np.array(weights), np.array(noise_weights), dof=dof), largest

    def first(rng: np.random.Generator) -> Array:
        """Each chain of a network starts from a mode of its own."""
        at = point if model.linear else find_mode(model, data, rng).point
        logs = np.log(np.concatenate([at.alphas, at.noise_alphas, [1.0]]))
        pieces = [
            (logs - values["centre"]) / np.maximum(values["scale"], 1e-9)
            + rng.uniform(-1, 1, count)
        ]
        logs = log_precisions(pieces[0], values)
        for way, own, weights in (
            (noise, noise_data, at.noise_weights),
            (mean, mean_data, at.weights[skipped:]),
        ):
            if way.spectral:
                pieces.append(rng.uniform(-2, 2, len(weights)))
            else:
                pieces.append(weights / way.weights(np, np.ones(len(weights)), logs, own)[0])
        return np.concatenate([*pieces, [np.log(at.dof - 2)] if heavy else []])

    return Target(_density, size + heavy, values, read, (mean, noise, collapse, model.kind), first)


def add_noise(position: Any, data: Data, noise: Way) -> tuple[Any, Any, Any]:
    """Adds the priors of the precisions and of the noise curve. Returns the log precisions, ln β at
    each row, and the rest of the position."""
    noise_own = noise.own(data)
    count = data["centre"].shape[0]
    end = count + noise_own["intercept"].shape[0]
    logs = add_hyperprior(position[:count], data)
    u, prior = noise.weights(pt, position[count:end], logs, noise_own)
    level, (shape, rate, spare) = (
        pt.sum(noise_own["intercept"] * u),
        (noise_own["level"][n] for n in range(3)),
    )
    pm.Potential(
        "noise_weights",
        prior + shape * level - rate * pt.exp(level) - spare * position[count] ** 2 / 2,
    )
    return logs, noise.values(u, noise_own) + noise_own["offset"], position[end:]


def add_mean(position: Any, logs: Any, own: Data, mean: Way) -> Any:
    """Adds the prior of the sampled weights, and returns them."""
    weights, prior = mean.weights(pt, position, logs, own)
    pm.Potential("weights", prior)
    return weights


def _density(position: Any, data: Data, mean: Way, noise: Way, collapse: bool, kind: str) -> None:
    own, (logs, log_beta, rest) = mean.own(data), add_noise(position, data, noise)
    if kind == "known":
        log_beta = -pt.log(pt.exp(-log_beta) + data["known"])
    if kind == "student":
        residuals = mean.values(add_mean(rest[:-1], logs, own, mean), own) + own["errors"]
        noise_model = pm.StudentT.dist(nu=2 + pt.exp(rest[-1]), lam=pt.exp(log_beta))
        pm.Potential(
            "likelihood", pt.sum(pm.logp(noise_model, residuals)) + student.log_prior(pt, rest[-1])
        )
        return
    if not collapse:
        add_likelihood(mean.values(add_mean(rest, logs, own, mean), own) + own["errors"], log_beta)
        return
    design = own["features"]
    if mean.network:
        w = add_mean(rest, logs, own, mean)
        design = mean.network.basis(pt, w, design)
    # The prior is more rows of the same weighted least-squares problem.
    log_alpha = pt.dot(logs, own["outer members"])
    parts = [
        (design, own["errors"], pt.exp(log_beta)),
        (own["prior rows"], own["prior errors"], pt.exp(log_alpha) * own["outer governed"]),
    ]
    pm.Potential("evidence", (pt.sum(log_beta) + pt.sum(log_alpha)) / 2 + _integrated(parts))


def _integrated(parts: list[tuple[Any, Any, Any]]) -> Any:
    """ln ∫ exp(−½ Σ β_i (φ_iᵀw − t_i)²) dw = −(misfit + ln |A|) / 2, over parts of (φ, t, β).

    Its slopes are known: −β_i (r_i w + A⁻¹φ_i) by φ_i, and −(r_i² + φ_iᵀA⁻¹φ_i) / 2 by β_i, where w
    is the mode and r_i the residual. They are attached to it, because differentiating through the
    factorisation would cost several times as much.
    """
    weighted = [rows.T * beta for rows, _, beta in parts]
    hessian, pull = (
        sum(pt.dot(each, part[n]) for each, part in zip(weighted, parts, strict=True))
        for n in (0, 1)
    )
    factor = pt.linalg.cholesky(hessian, on_error="nan")
    inverse = pt.linalg.solve_triangular(
        factor, pt.eye(parts[0][0].shape[1]), lower=True, check_finite=False
    )
    covariance = pt.dot(inverse.T, inverse)
    mode, value, tangent = pt.dot(covariance, pull), -pt.sum(pt.log(pt.diagonal(factor))), 0.0
    # With little noise the slopes magnify any error in the mode, so it is refined once.
    left = sum(pt.dot(beta * (pt.dot(rows, mode) - targets), rows) for rows, targets, beta in parts)
    mode -= pt.dot(covariance, left)
    for rows, targets, beta in parts:
        residuals, spread = pt.dot(rows, mode) - targets, pt.dot(rows, covariance)
        value -= pt.sum(beta * residuals**2) / 2
        by_rows = beta[:, None] * (residuals[:, None] * mode + spread)
        by_beta = (residuals**2 + pt.sum(spread * rows, axis=1)) / 2
        tangent -= pt.sum(disconnected_grad(by_rows) * rows) + pt.sum(
            disconnected_grad(by_beta) * beta
        )
    return _with_slopes_of(value, tangent)


def _with_slopes_of(value: Any, other: Any) -> Any:
    return disconnected_grad(value) + (other - disconnected_grad(other))


def _network(curve: Curve) -> Curve | None:
    """Only its kind matters here, so that all folds and sizes share one compilation."""
    return None if curve.linear else curve.shape_only()


def _inputs(curve: Curve, features: Array) -> Data:
    return {"columns": features.T} if curve.linear else {"features": features}


def _members(groups: Groups, before: int, count: int) -> Array:
    """(all precisions, weights): one where the precision governs the weight."""
    return np.pad(groups.members, [(before, count - before - len(groups.members)), (0, 0)])


def _direct_data(
    groups: Groups, members: Array, alphas: Array, determined: Array, rows: float
) -> Data:
    share = np.clip(determined / groups.counts, 0, 0.9)
    stiffness = groups.precisions(alphas * share / (1 - share)) + rows * ~members.any(axis=0)
    return {"members": members, "governed": members.sum(axis=0), "stiffness": stiffness}


def _mean_data(
    curves: Curves, found: Solution, spectral: bool, members: Array, skipped: int
) -> tuple[Data, Array]:
    """Also the matrix that takes what was sampled to the weights."""
    model, mean = curves.model, found.mean
    values: Data = {"errors": -curves.y}
    axes = np.eye(model.mean.size)
    if spectral:
        spectrum = Spectrum.of_design(mean.jacobian, curves.y, mean.beta, not model.groups.flat)
        values |= spectrum_data(spectrum) | {"group": members.any(axis=1)}
        return values | {"columns": spectrum.axes.T @ mean.jacobian.T}, spectrum.axes
    direct = _direct_data(
        model.groups, members, found.point.alphas, found.determined, mean.beta.sum()
    )
    values |= {name: each[..., skipped:] for name, each in direct.items()}
    if skipped:
        values |= {
            "outer members": members[:, :skipped],
            "outer governed": direct["governed"][:skipped],
        }
        values |= {"prior rows": np.eye(skipped), "prior errors": np.zeros(skipped)}
    if skipped and model.mean.linear:
        # About the mode and whitened, so that an ill-conditioned basis loses no digits.
        values |= {"features": mean.jacobian @ mean.root, "prior rows": mean.root}
        values |= {"errors": mean.residuals, "prior errors": mean.weights}
    else:
        values |= _inputs(model.mean, curves.mean_features)
    return values, axes


def _noise_data(curves: Curves, found: Solution, members: Array) -> tuple[Data, Array]:
    model, mean, point, slopes = curves.model, found.mean, found.point, found.marginal.slopes
    level, features, axes = model.level_prior, curves.noise_features, np.eye(model.noise.size)
    if model.noise.linear:
        spare = np.maximum(1 - mean.leverage, 1e-3)
        working = slopes @ point.noise_weights + 1 - mean.beta * mean.residuals**2 / spare
        if model.kind == "known":
            # The mode can lie at no extra scatter, so centre on the least that the rows could show.
            total = 1 / mean.beta
            share = np.clip(1 / curves.beta(point.noise_weights) / total, len(total) ** -0.5, 1)
            working, spare = -np.log(share * total), spare * share**2
        spectrum = Spectrum.of_design(slopes, working, spare / 2, not model.noise_groups.flat)
        values = spectrum_data(spectrum) | {"group": members.any(axis=1)}
        features, axes = slopes @ spectrum.axes, spectrum.axes
    else:
        values = _direct_data(
            model.noise_groups, members, point.noise_alphas, found.noise_determined, len(slopes) / 2
        )
    offset = model.noise.forward(np, np.zeros(model.noise.size), curves.noise_features)
    values |= _inputs(model.noise, 0 * features if level.fixed else features) | {
        "intercept": axes[0],
        "offset": offset,
        "level": [level.shape, level.rate, 0],
    }
    if model.kind == "known" and not level.fixed:
        # Known errors can explain all the scatter, so 1/β would be improper. This prior is flat in
        # the extra sd.
        values["level"] = np.array([level.shape or -0.5, level.rate, 0])
    if level.fixed:
        # The position is then a spare normal that moves nothing.
        values |= {
            "offset": np.log(mean.beta),
            "level": [0, 0, 1],
            "intercept": [0],
        }
    return values, axes


def _draw_outer(
    curves: Curves, inner: Array, beta: Array, precisions: Array, rng: np.random.Generator
) -> Array:
    design = curves.model.mean.basis(np, inner, curves.mean_features)
    root = inverse_root(design * np.sqrt(beta)[:, None], precisions)
    return root @ ((beta * curves.y) @ design @ root + rng.standard_normal(len(root)))
