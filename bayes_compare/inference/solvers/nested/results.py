"""Make a Fit of what was found for a latent Gaussian model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....arrays import Array
from ....findings import Finding, caution, use
from ....fits.fit import Fit
from ....fits.fitted import Part
from ....fits.posterior import Posterior
from ...diagnostics import DRIFTING, point_diagnostics
from ...integrate import Draws
from .conditional import Nested
from .modes import Modes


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


def plugged_in(modes: Modes) -> Part:
    """The Gaussian at the maximum, as if θ were known."""
    nested, best = modes.nested, modes.best
    weights = nested.mean_weights(best)[None]
    return Part(
        1.0, modes.model, posterior_of(nested, modes.theta[None], weights, axes=best.factor)
    )


def as_if_known(modes: Modes) -> list[Finding]:
    """For a fit at the maximum alone, if the rows leave a variance in real doubt."""
    places, sds = modes.nested.hyperparameters.places, np.linalg.norm(modes.factors[0], axis=1)
    slots = ("dependence", "input_errors", "noise_weights")
    if max(sds[places[each]].max(initial=0) for each in slots) < 0.2:
        return []
    message = (
        "It takes the variances and correlations as known, and the rows leave them uncertain. So its "
        "intervals are too narrow."
    )
    return [caution("variances-plugged-in", message, use(method="evidence"))]


def diagnostics_of(modes: Modes) -> dict[str, float]:
    model, data = modes.model, modes.data
    diagnostics = point_diagnostics(model, data, replace(modes.point, noise_alphas=np.empty(0)))
    if model.likelihood.own_scatter:
        diagnostics.pop("noise_precision", None)
    diagnostics["effective_parameters"] = modes.best.effective_parameters
    return diagnostics | model.mean.diagnostics(data)


def maximum_diagnostics(modes: Modes) -> dict[str, float]:
    """Where no weight has a prior: the log likelihood at θ and its best weights, for the target in the user's
    units, and the number of parameters."""
    best, data = modes.best, modes.data
    volume = np.log(np.sqrt(2 * np.pi) * best.factor.diagonal()).sum()
    units = data.measured.sum() * np.log(data.scaling.target_scale)
    return {
        "log_best_fit": float(best.log_likelihood - volume - units),
        "parameters": float(len(best.weights) + len(modes.theta)),
    }


def fit_of(
    modes: Modes,
    parts: Sequence[Part],
    findings: Sequence[Finding] = (),
    draws: Draws | None = None,
) -> Fit:
    """With the diagnostics of the maximum, and of any importance draws."""
    diagnostics, found = diagnostics_of(modes), list(findings)
    if not modes.maxima[0].converged:
        found.append(DRIFTING)
    if draws is not None and len(modes.theta):
        diagnostics["importance_draws"] = draws.effective
        found += draws.findings()
    return Fit(modes.data, tuple(parts), tuple(found), diagnostics)
