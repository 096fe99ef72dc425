"""Draws laid out as the DataTree that ArviZ reads."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..arrays import Array, generator, spaced
from ..data.particulars import TYPICAL, Particulars
from ..models.log_prediction import bounded_exp
from .coefficients import estimable_terms
from .fitted import Fitted
from .transformed import predictor_of

MAX_EXPORTED_ROWS = 2000


def allows_loo(fit: Fitted) -> bool:
    """LOO is valid only for the true posterior: on an approximation that is too narrow, it scores
    too well and its own diagnostic stays clean."""
    return fit.fidelity != "approximate" and fit.parts[0].model.plain and not fit.joint


def _conditioning_sds(fit: Fitted) -> Array | None:
    """By (part, training row), the noise sd that each Gaussian process was conditioned on. Only with
    that noise is a draw of its function a draw from the joint posterior."""
    variances = [part.model.mean.conditioning_variance() for part in fit.parts]
    if any(each is None for each in variances):
        return None
    return np.sqrt(np.array(variances)) * fit.data.scaling.target_scale


def datatree(
    fit: Fitted,
    at: Array | None,
    count: int | None = None,
    seed: int = 0,
    target_sd: Array | None = None,
    particulars: Particulars = TYPICAL,
) -> xr.DataTree:
    """At encoded inputs, or else at the training rows. `count` is the draws in each chain. The function and
    its sds are those of one trial, and new targets are out of the rows' own."""
    sample_stats = fit.sample_stats if count is None else {}
    shape = next((each.shape for each in sample_stats.values()), (4, count or 500))
    observed = fit.data.subset(spaced(len(fit.data), MAX_EXPORTED_ROWS)) if at is None else None
    inputs: Any = at if observed is None else observed.inputs
    rng, total, model = generator(seed, "draws"), shape[0] * shape[1], fit.parts[0].model
    predictor = predictor_of(fit).inner
    x, target_sd = predictor_of(fit).modelled_rows(inputs, target_sd)
    target_sd = target_sd if observed is None else observed.modelled.target_sd
    drawn = predictor.draw(x, total, rng, bool(sample_stats), target_sd)
    own = particulars if observed is None else observed.particulars.unrelated
    if own.weights is not None:
        drawn = replace(drawn, noise_sd=drawn.noise_sd / np.sqrt(own.weights), constant_noise=False)
    if model.likelihood.normal or model.likelihood.own_scatter:
        noise = np.hypot(drawn.noise_sd, drawn.group_sd) * rng.standard_normal(drawn.noise_sd.shape)
    else:

        def measure(prediction: Any, _: Any) -> dict[str, Array]:
            return {"": prediction.noise_draws(total, rng).T}

        noise = predictor.evaluate(x, measure, None, own)[""].T
    draws, new_targets = predictor_of(fit).in_own_units(drawn), drawn.function + noise
    likelihood = model.likelihood.at(own)
    means = (
        bounded_exp(new_targets) if fit.data.log_target else likelihood.link.inverse(new_targets)
    )
    new_targets = likelihood.scatter(means, drawn.shape, rng)
    labels = {
        "chain": np.arange(shape[0]),
        "draw": np.arange(shape[1]),
        "row": np.arange(len(inputs)) if observed is None else observed.rows,
        "term": draws.terms,
        "input": fit.data.schema.names,
        "basis": np.arange(model.mean.size),
        "group": [each.precision for each in model.weight_prior.groups],
    }

    def by_draw(values: Array, *dims: str) -> tuple[tuple[str, ...], Array]:
        return ("chain", "draw", *dims), values.reshape(*shape, *values.shape[1:])

    noise_sd = draws.noise_sd
    groups: dict[str, dict[str, Any]] = {
        "posterior": {
            "function": by_draw(draws.function, "row"),
            "noise_sd": by_draw(noise_sd[:, 0])
            if draws.constant_noise
            else by_draw(noise_sd, "row"),
        },
        "predictions" if observed is None else "posterior_predictive": {
            "y": by_draw(new_targets, "row")
        },
        "constant_data": {"x": (("row", "input"), inputs)},
    }
    if model.grouped:
        groups["posterior"]["group_sd"] = by_draw(draws.group_sd, "row")
    if draws.terms:
        groups["posterior"]["coefficient"] = by_draw(
            np.where(estimable_terms(fit), draws.coefficients, np.nan), "term"
        )
    if draws.weights.size:
        groups["posterior"]["weight"] = by_draw(draws.weights, "basis")
    # A fixed α has no draws. Its copies differ by rounding where they come from α/β and β.
    if not np.allclose(alphas := draws.weight_precisions, alphas[0], rtol=1e-9, atol=0):
        groups["posterior"]["weight_precision"] = by_draw(alphas, "group")
    elif alphas.size:
        groups["constant_data"]["weight_precision"] = ("group", alphas[0])
    if sample_stats:
        groups["sample_stats"] = {
            name: by_draw(each.ravel()) for name, each in sample_stats.items()
        }
    if observed is not None:
        groups["observed_data"] = {"y": ("row", observed.target)}
        if allows_loo(fit):
            conditioning = _conditioning_sds(fit)
            sd = drawn.noise_sd if conditioning is None else conditioning[draws.parts]
            y = observed.modelled.target
            z = (y - drawn.function) / sd
            log_likelihood = -(z**2 + np.log(2 * np.pi)) / 2 - np.log(sd) - fit.data.log_target * y
            groups["log_likelihood"] = {"y": by_draw(log_likelihood, "row")}
    datasets = {name: xr.Dataset(variables) for name, variables in groups.items()}
    return xr.DataTree.from_dict(
        {
            name: each.assign_coords({dim: labels[str(dim)] for dim in each.dims})
            for name, each in datasets.items()
        }
    )
