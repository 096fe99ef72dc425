"""Where the search for a mode starts. A network has many modes, and `rng` decides which."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..models.model import Model
from .descent import Descent
from .mode import NETWORK_TOLERANCE, Point, Solution, solve
from .objective import Curves
from .reweighted import reweighted

_WARM_UP_STEPS = 20


def find_mode(
    model: Model, data: Dataset, rng: np.random.Generator, tolerance: float = 1e-4
) -> Solution:
    """The evidence solution."""
    curves = Curves(model, data)
    if model.mean.linear:
        return settle(curves, _linear_start(model, data), tolerance)
    if model.constant_noise:
        return settle(curves, _warmed_up(curves, rng))
    # A noise curve set free too early explains away what the network has yet to learn.
    first = Curves(model.with_constant_noise(), data)
    return settle(curves, with_noise_of(model, settle(first, _warmed_up(first, rng), passes=20)))


def settle(
    curves: Curves, start: Point, tolerance: float = 1e-4, passes: int | None = None
) -> Solution:
    if curves.model.plain:
        return solve(curves, start, tolerance=tolerance, passes=passes)
    return reweighted(
        curves, start, tolerance=tolerance if curves.mean.linear else NETWORK_TOLERANCE
    )


def with_noise_of(model: Model, steady: Solution) -> Point:
    """A solution with constant noise, as a start for this model's noise curve."""
    level = model.noise.level(float(steady.point.noise_weights[0]))
    return replace(steady.point, noise_weights=level, noise_alphas=model.noise_groups.starting(1.0))


def _linear_start(model: Model, data: Dataset) -> Point:
    """The solution with one α and constant noise."""
    spectrum = model.spectrum(data)
    alpha, beta = model.precisions(data).peak
    weights = spectrum.axes @ spectrum.mode(alpha, beta)
    level = model.noise.level(float(np.log(beta)))
    return Point(weights, level, model.groups.starting(alpha), model.noise_groups.starting(1.0))


def _warmed_up(curves: Curves, rng: np.random.Generator) -> Point:
    """Trained a little under a weak prior. Re-estimating α from random weights would switch off
    units before they had found anything to do."""
    model = curves.model
    beta = model.prior.noise_precision or 20 / curves.y.var()
    alphas = model.groups.starting(1.0)
    start = Descent(model.mean.initial(rng), damping=0.1)
    trained = curves.fit_mean(
        start, np.full(len(curves.y), beta), model.groups.precisions(alphas), _WARM_UP_STEPS
    )
    return Point(
        trained.point, model.noise.level(np.log(beta)), alphas, model.noise_groups.starting(1.0)
    )
