"""A noise curve refitted to many resamples of the same errors."""

import numpy as np

from ..arrays import Array, blocks
from .objective import LOG_PRECISION_BOUND, Errors, Objective

_STEPS, _HALVINGS = 50, 30
# In nats, as for one fit.
_TOLERANCE = 1e-9


def refitted_noise(
    objective: Objective, errors: Errors, precisions: Array, start: Array, counts: Array
) -> Array:
    """The weights that `fit_noise` gives for each row of `counts`. On a few rows nearly all its time
    is Python's, so the resamples of a basis take their Newton steps together."""
    model = objective.model
    level = model.level_prior
    if not model.noise.linear or model.likelihood.known_errors or level.fixed:
        return np.array(
            [objective.fit_noise(errors.weighted(n), precisions, start) for n in counts]
        )
    features, shape, size = objective.noise_features, max(level.shape, 0.0), len(start)

    def beta(u: Array) -> Array:
        logs = model.noise.values_at(u, features)
        return np.exp(np.clip(logs, -LOG_PRECISION_BOUND, LOG_PRECISION_BOUND))

    def pull(u: Array) -> Array:
        return level.rate * np.exp(np.minimum(u[:, 0], 700.0))

    def costs(u: Array, times: Array) -> Array:
        prior = u**2 @ precisions / 2 - shape * np.maximum(u[:, 0], -LOG_PRECISION_BOUND) + pull(u)
        return (errors.costs(beta(u)) * times).sum(axis=1) + prior

    def descended(times: Array) -> Array:
        found, active = np.tile(start, (len(times), 1)), np.arange(len(times))
        values = costs(found, times)
        for _ in range(_STEPS):
            u, own = found[active], times[active]
            slope, curvature = errors.derivatives(beta(u))
            gradient = (slope * own) @ features + precisions * u
            hessian = (features.T * (curvature * own)[:, None]) @ features + np.diag(precisions)
            gradient[:, 0] += pull(u) - shape
            hessian[:, 0, 0] += pull(u) + 1e-6
            steps = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
            going = -np.vecdot(gradient, steps) / 2 >= _TOLERANCE
            found[active[~going]] += steps[~going]
            trying, active, steps = active[going], active[going], steps[going]
            for _ in range(_HALVINGS):
                if not len(trying):
                    break
                reached = costs(found[trying] + steps, times[trying])
                lower = reached < values[trying]
                found[trying[lower]] += steps[lower]
                values[trying[lower]] = reached[lower]
                trying, steps = trying[~lower], steps[~lower] / 2
            if not len(active := np.setdiff1d(active, trying)):
                break
        return found

    pieces = blocks(len(counts), 8 * size * len(features))
    return np.vstack([descended(counts[at]) for at in pieces])
