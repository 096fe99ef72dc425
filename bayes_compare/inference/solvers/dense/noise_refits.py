"""A noise curve refitted to many resamples of the same errors."""

import numpy as np

from ....arrays import Array, blocks
from .objective import LOG_PRECISION_BOUND, Errors, Objective

_HALVINGS = 30
# In nats, as for one fit.
_TOLERANCE = 1e-9


def refitted_noise(
    objective: Objective,
    errors: Errors,
    precisions: Array,
    start: Array,
    counts: Array,
    most: int = 50,
) -> Array:
    """The weights that `fit_noise` gives for each row of `counts`, in at most so many steps from one
    start or from one each. On a few rows nearly all its time is Python's, so the resamples of a basis
    take their Newton steps together."""
    model, level, size = objective.model, objective.model.level_prior, len(precisions)
    starts = np.broadcast_to(start, (len(counts), size))
    if not model.noise.linear or model.likelihood.known_errors or level.fixed:
        pairs = zip(counts, starts, strict=True)
        return np.array(
            [objective.fit_noise(errors.weighted(n), precisions, u, most) for n, u in pairs]
        )
    features, shape = objective.noise_features, max(level.shape, 0.0)

    def beta(u: Array) -> Array:
        logs = model.noise.values_at(u, features)
        return np.exp(np.clip(logs, -LOG_PRECISION_BOUND, LOG_PRECISION_BOUND))

    def rate_term(u: Array) -> Array:
        return level.rate * np.exp(np.minimum(u[:, 0], 700.0))

    def costs(u: Array, times: Array) -> Array:
        prior = (
            u**2 @ precisions / 2 - shape * np.maximum(u[:, 0], -LOG_PRECISION_BOUND) + rate_term(u)
        )
        return (errors.costs(beta(u)) * times).sum(axis=1) + prior

    def descended(found: Array, times: Array) -> Array:
        values, active = costs(found, times), np.arange(len(times))
        for _ in range(most):
            u, own = found[active], times[active]
            slope, curvature = errors.derivatives(beta(u))
            gradient = (slope * own) @ features + precisions * u
            hessian = (features.T * (curvature * own)[:, None]) @ features + np.diag(precisions)
            gradient[:, 0] += rate_term(u) - shape
            hessian[:, 0, 0] += rate_term(u) + 1e-6
            # One wild row can make it singular in double precision.
            hessian *= 1 + 1e-13 * np.eye(size)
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
    return np.vstack([descended(starts[at].copy(), counts[at]) for at in pieces])
