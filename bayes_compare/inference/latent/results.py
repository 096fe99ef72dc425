"""Make a Fit of what a method found for a latent Gaussian model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Array
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...fits.posterior import Posterior
from ..checks import DRIFTING, point_diagnostics
from ..importance import Draws
from ..process.integration import kernel_diagnostics
from .nested import Nested
from .solution import Solution

_FEWEST_DRAWS = 15


def posterior_of(nested: Nested, thetas: Array, weights: Array, **rest: Any) -> Posterior:
    """With a component for each θ and its weights. `rest` are arguments of a Posterior."""
    values = [nested.hyperparameters.values(each) for each in thetas]
    return Posterior(
        weights,
        np.array([each.noise_weights for each in values]),
        shape=None if values[0].shape is None else np.array([each.shape for each in values]),
        weight_precisions=np.array([each.alphas for each in values])
        if len(values[0].alphas)
        else None,
        dependence=np.array([each.dependence for each in values])
        if nested.dependence.size
        else None,
        **rest,
    )


def plugged_in(solution: Solution) -> Part:
    """The Gaussian at the peak, as if θ were known."""
    nested, best = solution.nested, solution.best
    weights = nested.mean_weights(best)[None]
    return Part(
        1.0, solution.model, posterior_of(nested, solution.theta[None], weights, axes=best.factor)
    )


def as_if_known(solution: Solution) -> list[str]:
    """The warning for a fit at the peak alone, if the rows leave a variance in real doubt."""
    places = solution.nested.hyperparameters.places
    sds = np.linalg.norm(solution.factors[0], axis=1)
    if max(sds[places[each]].max(initial=0) for each in ("dependence", "errors", "noise")) < 0.2:
        return []
    return [
        "It takes the variances and correlations as known, and the rows leave them in doubt. So its "
        'intervals are too narrow. Use --methods evidence (method="evidence").'
    ]


def fit_of(
    solution: Solution,
    parts: Sequence[Part],
    warnings: Sequence[str] = (),
    draws: Draws | None = None,
) -> Fit:
    """With the diagnostics of the peak, and of any importance draws."""
    model, data = solution.model, solution.data
    diagnostics = point_diagnostics(model, data, solution.point)
    if model.likelihood.counts:
        diagnostics.pop("noise_precision", None)
    if model.mean.nonparametric:
        diagnostics |= kernel_diagnostics(model, data)
    diagnostics["effective_parameters"] = solution.best.effective_parameters
    found = [*warnings, *[DRIFTING] * (not solution.summits[0].converged)]
    if draws is not None and len(solution.theta):
        diagnostics["importance_draws"] = draws.effective
        if draws.effective < _FEWEST_DRAWS:
            found.append(
                f"The doubt about the hyperparameters rests on only {draws.effective:.0f} effective "
                'draws, so the error bars are rough. Compare with --methods hmc (method="hmc").'
            )
    return Fit(data, tuple(parts), tuple(found), diagnostics=diagnostics)
