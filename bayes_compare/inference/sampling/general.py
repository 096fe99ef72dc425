"""The PyMC model for any pair of curves: the posterior of w, u and every α.

The position holds the log precisions, then the noise curve's weights, then the mean's. A curve
is sampled in one of four ways:

spectral   A linear curve with one α, along the axes of its own weighted regression.
direct     Weight j is position_j / √(α_j + λ_j). The constant λ_j is large where the data pin the
           weights down and small elsewhere, so each group is centred or non-centred as suits it.
bounded    An equation, along the axes of its Gaussian once its bounds are transformed away.
collapsed  The mean's outer weights, on which it is linear, are integrated out and drawn exactly
           afterwards. Any inner weights are direct. This removes the funnel between the noise
           and the curve, and in a network the ridges between its two layers.

If the likelihood has a shape parameter, the logarithm of its excess comes last. Known errors add to the noise
variance; those of the inputs are propagated with the slopes of the evidence solution.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.curves import Curve
from ...models.curves.equation import EquationCurve
from ...models.likelihoods import Likelihood
from ...models.linalg import covariance_factor
from ...models.model import Model
from ...models.prior import Hyperprior
from ...models.spectrum import Spectrum
from ...models.weight_prior import WeightPrior
from ..mode import Mode
from ..objective import Objective
from ..objectives import objective_for
from ..starts import evidence_mode
from .equation import Bounded, bounded_data
from .parameterisation import Parameterisation, with_gradient_of
from .target import (
    Data,
    Target,
    add_hyperprior,
    log_precisions,
    precision_data,
    spectrum_data,
)


def general(model: Model, data: Dataset, collapse: bool, rng: np.random.Generator) -> Target:
    objective = objective_for(model, data)
    found = evidence_mode(model, data, rng)
    point, groups, noise_groups = found.point, model.weight_prior, model.noise_prior
    # A spare entry keeps the vector of precisions from ever being empty.
    hyperpriors = [*groups.hyperpriors, *noise_groups.hyperpriors, Hyperprior(0.0, 0.0, 1.0)]
    values = precision_data(
        hyperpriors,
        np.concatenate([point.alphas, point.noise_alphas, [1.0]]),
        np.concatenate([found.determined, found.noise_determined, [1.0]]),
    )
    count, skipped = len(hyperpriors), model.mean.outer if collapse else 0
    mean = Parameterisation("mean ", not collapse and model.ridge, _nonlinear(model.mean))
    if isinstance(model.mean, EquationCurve):
        mean = Bounded("mean ", False, None, model.mean.function)
    noise = Parameterisation("noise ", model.noise.linear, _nonlinear(model.noise))
    mean_data, axes = _mean_data(
        objective, found, mean.spectral, _members(groups, 0, count), skipped
    )
    noise_data, noise_axes = _noise_data(
        objective, found, _members(noise_groups, len(point.alphas), count)
    )
    values |= {f"mean {name}": each for name, each in mean_data.items()}
    values |= {f"noise {name}": each for name, each in noise_data.items()}
    ends, parameter = [count, count + model.noise.size], model.likelihood.shape_parameter
    size = ends[1] + model.mean.size - skipped
    known = objective.known_variance(point.weights) + np.zeros(len(data))
    if model.likelihood.known_errors:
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
                    _draw_outer(objective, w, objective.beta(u, known), precisions, rng),
                    w,
                )
            weights.append(axes @ w)
            noise_weights.append(u)
        alphas = np.exp(log_precisions(positions[:, :count], values))
        posterior = Posterior(
            np.array(weights),
            np.array(noise_weights),
            shape=parameter.value(np, positions[:, -1]) if parameter else None,
            weight_precisions=alphas[:, : len(point.alphas)],
        )
        return posterior, alphas.max(axis=1)

    def first(rng: np.random.Generator) -> Array:
        """Each chain of a network starts from a mode of its own."""
        at = evidence_mode(model, data, rng).point if model.multimodal else point
        logs = np.log(np.concatenate([at.alphas, at.noise_alphas, [1.0]]))
        pieces = [
            (logs - values["centre"]) / np.maximum(values["scale"], 1e-9)
            + rng.uniform(-1, 1, count)
        ]
        logs = log_precisions(pieces[0], values)
        pieces.append(noise.start(at.noise_weights, logs, noise_data, rng))
        pieces.append(mean.start(at.weights[skipped:], logs, mean_data, rng))
        shape = [np.log(at.shape - parameter.lower)] if parameter and at.shape else []
        return np.concatenate([*pieces, shape])

    layout = (mean, noise, collapse, model.likelihood, model.likelihood.known_errors)
    return Target(_density, size + bool(parameter), values, read, layout, first)


def add_noise(position: Any, data: Data, noise: Parameterisation) -> tuple[Any, Any, Any]:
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


def add_mean(position: Any, logs: Any, own: Data, mean: Parameterisation) -> Any:
    """Adds the prior of the sampled weights, and returns them."""
    weights, prior = mean.weights(pt, position, logs, own)
    pm.Potential("weights", prior)
    return weights


def _density(
    position: Any,
    data: Data,
    mean: Parameterisation,
    noise: Parameterisation,
    collapse: bool,
    likelihood: Likelihood,
    known: bool,
) -> None:
    own, (logs, log_beta, rest), shape = mean.own(data), add_noise(position, data, noise), None
    if known:
        log_beta = -pt.log(pt.exp(-log_beta) + data["known"])
    if parameter := likelihood.shape_parameter:
        pm.Potential("shape_prior", parameter.log_prior(pt, rest[-1]))
        shape, rest = parameter.value(pt, rest[-1]), rest[:-1]
    if not collapse:
        function = mean.values(add_mean(rest, logs, own, mean), own)
        densities = likelihood.log_density(pt, -own["errors"], function, log_beta, shape)
        pm.Potential("likelihood", pt.sum(densities))
        return
    design = own["features"]
    if mean.nonlinear:
        w = add_mean(rest, logs, own, mean)
        design = mean.nonlinear.basis(pt, w, design)
    # The prior is more rows of the same weighted least-squares problem.
    log_alpha = pt.dot(logs, own["outer members"])
    parts = [
        (design, own["errors"], pt.exp(log_beta)),
        (
            own["prior rows"],
            own["prior errors"],
            pt.exp(log_alpha) * own["outer governed"] + own["outer known"],
        ),
    ]
    pm.Potential("evidence", (pt.sum(log_beta) + pt.sum(log_alpha)) / 2 + _integrated(parts))


def _integrated(parts: list[tuple[Any, Any, Any]]) -> Any:
    """ln ∫ exp(−½ Σ β_i (φ_iᵀw − t_i)²) dw = −(misfit + ln |A|) / 2, over parts of (φ, t, β).

    Its gradients are known: −β_i (r_i w + A⁻¹φ_i) by φ_i, and −(r_i² + φ_iᵀA⁻¹φ_i) / 2 by β_i, where w
    is the mode and r_i the residual. They are attached to it, because differentiating through the
    factorisation would cost several times as much.
    """
    weighted = [rows.T * beta for rows, _, beta in parts]
    hessian, projection = (
        sum(pt.dot(each, part[n]) for each, part in zip(weighted, parts, strict=True))
        for n in (0, 1)
    )
    factor = pt.linalg.cholesky(hessian, on_error="nan")
    inverse = pt.linalg.solve_triangular(
        factor, pt.eye(parts[0][0].shape[1]), lower=True, check_finite=False
    )
    covariance = pt.dot(inverse.T, inverse)
    mode, value, tangent = pt.dot(covariance, projection), -pt.sum(pt.log(pt.diagonal(factor))), 0.0
    # With little noise the gradients magnify any error in the mode, so it is refined once.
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
    return with_gradient_of(value, tangent)


def _nonlinear(curve: Curve) -> Curve | None:
    """Only its kind matters here, so that all folds and sizes share one compilation."""
    return None if curve.linear else curve.shape_only()


def _inputs(curve: Curve, features: Array) -> Data:
    return {"columns": features.T} if curve.linear else {"features": features}


def _members(groups: WeightPrior, before: int, count: int) -> Array:
    """(all precisions, weights): one where the precision governs the weight."""
    return np.pad(groups.members, [(before, count - before - len(groups.members)), (0, 0)])


def _direct_data(
    groups: WeightPrior, members: Array, alphas: Array, determined: Array, rows: float
) -> Data:
    share = np.clip(determined / groups.counts, 0, 0.9)
    stiffness = groups.precisions(alphas * share / (1 - share)) + rows * ~members.any(axis=0)
    return {
        "members": members,
        "governed": members.sum(axis=0),
        "known": groups.known,
        "stiffness": stiffness,
    }


def _mean_data(
    objective: Objective, found: Mode, spectral: bool, members: Array, skipped: int
) -> tuple[Data, Array]:
    """Also the matrix that takes what was sampled to the weights."""
    model, mean = objective.model, found.mean
    values: Data = {"errors": -objective.y}
    axes = np.eye(model.mean.size)
    if isinstance(model.mean, EquationCurve):
        known = model.weight_prior.known
        return values | bounded_data(model.mean, found, objective.mean_features, known), axes
    if spectral:
        spectrum = Spectrum.of_design(
            mean.jacobian, objective.y, mean.beta, model.weight_prior.flat
        )
        values |= spectrum_data(spectrum) | {"group": members.any(axis=1)}
        return values | {"columns": spectrum.axes.T @ mean.jacobian.T}, spectrum.axes
    direct = _direct_data(
        model.weight_prior, members, found.point.alphas, found.determined, mean.beta.sum()
    )
    values |= {name: each[..., skipped:] for name, each in direct.items()}
    if skipped:
        values |= {
            "outer members": members[:, :skipped],
            "outer governed": direct["governed"][:skipped],
            "outer known": direct["known"][:skipped],
        }
        values |= {"prior rows": np.eye(skipped), "prior errors": np.zeros(skipped)}
    if skipped and model.mean.linear:
        # About the mode and whitened, so that an ill-conditioned basis loses no digits.
        values |= {"features": mean.jacobian @ mean.factor, "prior rows": mean.factor}
        values |= {"errors": mean.residuals, "prior errors": mean.weights}
    else:
        values |= _inputs(model.mean, objective.mean_features)
    return values, axes


def _noise_data(objective: Objective, found: Mode, members: Array) -> tuple[Data, Array]:
    model, mean, point, jacobian = objective.model, found.mean, found.point, found.marginal.jacobian
    level, features, axes = model.level_prior, objective.noise_features, np.eye(model.noise.size)
    if model.noise.linear:
        spare = np.maximum(1 - mean.leverage, 1e-3)
        working = jacobian @ point.noise_weights + 1 - mean.beta * mean.residuals**2 / spare
        if model.likelihood.known_errors:
            # The mode can lie at no extra scatter, so centre on the least that the rows could show.
            total = 1 / mean.beta
            share = np.clip(1 / objective.beta(point.noise_weights) / total, len(total) ** -0.5, 1)
            working, spare = -np.log(share * total), spare * share**2
        spectrum = Spectrum.of_design(jacobian, working, spare / 2, model.noise_prior.flat)
        values = spectrum_data(spectrum) | {"group": members.any(axis=1)}
        features, axes = jacobian @ spectrum.axes, spectrum.axes
    else:
        values = _direct_data(
            model.noise_prior,
            members,
            point.noise_alphas,
            found.noise_determined,
            len(jacobian) / 2,
        )
    offset = model.noise.forward(np, np.zeros(model.noise.size), objective.noise_features)
    values |= _inputs(model.noise, 0 * features if level.fixed else features) | {
        "intercept": axes[0],
        "offset": offset,
        "level": [level.shape, level.rate, 0],
    }
    if level.fixed:
        # The position is then a spare normal that moves nothing.
        values |= {
            "offset": np.full(len(offset), np.log(level.fixed)),
            "level": [0, 0, 1],
            "intercept": [0],
        }
    return values, axes


def _draw_outer(
    objective: Objective, inner: Array, beta: Array, precisions: Array, rng: np.random.Generator
) -> Array:
    design = objective.model.mean.basis(np, inner, objective.mean_features)
    factor = covariance_factor(design * np.sqrt(beta)[:, None], precisions)
    return factor @ ((beta * objective.y) @ design @ factor + rng.standard_normal(len(factor)))
