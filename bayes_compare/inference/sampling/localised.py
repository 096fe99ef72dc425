"""A large basis under a noise curve, sampled along axes that each belong to a few rows.

Where the curve nearly passes through rows, its doubt there follows their noise. Weights along fixed
axes would then hold the noise still, and chains would creep. So the weights are w = mode + A z, where
A whitens their Gaussian at the peak of the hyperparameters. It is turned so that the whitened design Z
is triangular, which ties each z_j to one neighbourhood. The mean and sd of z_j then follow α and the
noise of that neighbourhood, as they would if the Hessian stayed diagonal. That is only a change of
variables, so the posterior is the model's own.

With r the whitened errors at the mode, δ the change in ln β and ρ the factor on α, the density is

    ½ Σ (δ_i − exp(δ_i) (r_i − (Zz)_i)²) + ½ k ln ρ − ½ ρ (α |mode|² + 2 rᵀZz + |z|² − |Zz|²)

Z is held in single precision, which halves the time. That moves the curve by about 1e-6 of its sd.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.model import Model
from ..objective import Objective
from ..starts import held_mode
from .compiled import basis
from .compiled.head import head_arrays
from .head import Head
from .target import Target


def suits(model: Model) -> bool:
    plain = model.plain and model.ridge and len(model.weight_prior.groups) == 1
    return plain and model.noise.linear and not model.constant_noise


def localised(model: Model, data: Dataset, rng: np.random.Generator) -> Target:
    objective = Objective(model, data)
    found = held_mode(objective, rng)
    head, mean = Head.at(objective, found), found.mean
    hyper, noise, columns = head_arrays(head.values)
    turn, triangle, order = qr(mean.whitened.T, pivoting=True)
    design = triangle.T
    columns, errors = columns[:, order], -(mean.residuals * np.sqrt(mean.beta))[order]
    # The offset has no part in a change of ln β.
    columns[-1], features, squares = 0.0, columns[:-1], design**2
    leverage, pull = np.minimum(squares.sum(axis=0), 1.0), errors @ design
    growth = features @ squares / np.maximum(leverage, 1e-300)
    axes = np.vstack([leverage, pull, growth, features * errors @ design - growth * pull])
    centre = np.linalg.solve(head.noise_axes, found.point.noise_weights)
    governed = model.weight_prior.members[0]
    prior = np.array([governed.sum(), found.point.alphas[0] * governed @ mean.weights**2])
    mapping = [np.ascontiguousarray(each) for each in (hyper, noise, centre, axes)]
    padded = np.pad(design.astype(np.float32), [(0, 0), (0, -len(leverage) % basis.BLOCK)])
    rows = np.ascontiguousarray(columns), np.ascontiguousarray(padded), errors, prior

    def read(positions: Array, _: np.random.Generator) -> tuple[Posterior, Array]:
        steps = np.array([basis.steps(each, *mapping) for each in positions])
        alphas, noise_weights = head.read(positions)
        weights = mean.weights + steps @ (mean.factor @ turn).T
        posterior = Posterior(weights, noise_weights, weight_precisions=alphas[:, :1])
        return posterior, alphas.max(axis=1)

    def first(rng: np.random.Generator) -> Array:
        return np.append(head.start(found.point, rng), rng.uniform(-2, 2, len(leverage)))

    target = Target.written_out(
        lambda position: basis.density(position, *mapping, *rows), head.size + len(leverage)
    )
    return replace(target, read=read, first=first, precisions_only=False, shares_cores=True)
