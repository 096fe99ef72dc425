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

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.curves.equation import EquationCurve
from ...models.curves.network import Network
from ...models.likelihoods import Likelihood
from ...models.linalg import covariance_factor
from ...models.model import Model
from ...models.spectrum import Spectrum
from ..mode import Mode
from ..objective import Objective
from ..objectives import objective_for
from ..starts import evidence_mode
from .compiled.network import network_density
from .equation import Bounded, bounded_data
from .head import Head
from .parameterisation import Parameterisation, curve_data, direct_data, members_of, nonlinear
from .potentials import add_hyperprior, with_gradient_of
from .target import WORTH_THREADS, Data, Target, spectrum_data


def general(model: Model, data: Dataset, collapse: bool, rng: np.random.Generator) -> Target:
    objective = objective_for(model, data)
    found = evidence_mode(model, data, rng)
    head, groups = Head.at(objective, found), model.weight_prior
    skipped = model.mean.outer if collapse else 0
    mean = Parameterisation("mean ", not collapse and model.ridge, nonlinear(model.mean))
    if isinstance(model.mean, EquationCurve):
        mean = Bounded("mean ", False, None, model.mean.function)
    mean_data, axes = _mean_data(
        objective, found, mean.spectral, members_of(groups, 0, head.count), skipped
    )
    values = head.values | {f"mean {name}": each for name, each in mean_data.items()}
    size, parameter = head.size + model.mean.size - skipped, model.likelihood.shape_parameter
    known = objective.known_variance(found.point.weights) + np.zeros(len(data))
    if model.likelihood.known_errors:
        values["known"] = known

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        (alphas, noise_weights), weights = head.read(positions), []
        own = alphas[:, : len(groups.groups)]
        for n, position in enumerate(positions):
            w = mean.weights(np, position[head.size : size], head.logs(position), mean_data)[0]
            if collapse:
                beta, precisions = (
                    objective.beta(noise_weights[n], known),
                    groups.precisions(own[n]),
                )
                w = np.append(_draw_outer(objective, w, beta, precisions[:skipped], rng), w)
            weights.append(w)
        shape = parameter.value(np, positions[:, -1]) if parameter else None
        posterior = Posterior(weights @ axes.T, noise_weights, shape=shape, weight_precisions=own)
        return posterior, alphas.max(axis=1)

    def first(rng: np.random.Generator) -> Array:
        """Each chain of a network starts from a mode of its own."""
        at = evidence_mode(model, data, rng).point if model.multimodal else found.point
        begun = head.start(at, rng)
        steps = mean.start(at.weights[skipped:], head.logs(begun), mean_data, rng)
        shape = [np.log(at.shape - parameter.lower)] if parameter and at.shape else []
        return np.concatenate([begun, steps, shape])

    layout = (mean, head.noise, collapse, model.likelihood, model.likelihood.known_errors)
    target = Target(_density, size + bool(parameter), values, read, layout, first)
    if collapse and type(model.mean) is Network and model.noise.linear:
        shared = len(data) * model.mean.size > WORTH_THREADS
        return replace(target, density=network_density(values), shares_cores=shared)
    return target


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
    direct = direct_data(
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
        values |= curve_data(model.mean, objective.mean_features)
    return values, axes


def _draw_outer(
    objective: Objective, inner: Array, beta: Array, precisions: Array, rng: np.random.Generator
) -> Array:
    design = objective.model.mean.basis(np, inner, objective.mean_features)
    factor = covariance_factor(design * np.sqrt(beta)[:, None], precisions)
    return factor @ ((beta * objective.y) @ design @ factor + rng.standard_normal(len(factor)))
