"""A fit's model, written out as a PyMC user would write it."""

import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..models.curves.equation import EquationCurve, with_limits
from ..models.isolation import isolated_model
from ..models.model import Model
from ..models.prediction import systematic
from .fitted import Fitted, Part
from .predictor import modelled
from .pymc_priors import named_weights, noise_scale, observe, wide_sd
from .pymc_process import add_process
from .transformed import predictor_of


def pymc_model(fit: Fitted) -> pm.Model:
    """A basis's weights and a constant noise precision are in the target's units, about its mean.
    A network's weights and a noise curve's are in scaled units. Errors of the inputs are propagated
    with the slopes of the fitted curve."""
    name, fit = "log_y" if fit.data.log_target else "y", modelled(fit)
    model, data = fit.parts[0].model, fit.data
    if fit.model == "stack" or "average" in (fit.model, fit.noise):
        blend = "A stack" if fit.model == "stack" else "An average"
        raise InputError(
            f"{blend} of models is not one PyMC model. Fit one, as with model={model.name!r}."
        )
    if data.structure:
        raise InputError(
            "A fit with group= or time= cannot be written out as a PyMC model. For its posterior's draws, "
            'use method="hmc" and to_datatree().'
        )
    if model.latent and data.input_sd is not None:
        warnings.warn(
            "This PyMC model takes the inputs as they were measured, so its slopes are flattened by their "
            'errors. For draws that are corrected, use method="hmc" and to_datatree().',
            stacklevel=3,
        )
    known = predictor_of(fit).known_variance(data.inputs, data.target_sd)
    with isolated_model() as built:
        built.add_coord("row", data.rows)
        if model.mean.nonparametric:
            add_process(model, data, known, name)
        elif isinstance(model.mean, EquationCurve):
            _add_equation(model, model.mean, data, known, name)
        else:
            _add_curve(fit.parts[0], data, known, name)
    return built


def _add_curve(part: Part, data: Dataset, known: Array | float, name: str) -> None:
    model, posterior = part.model, part.posterior
    shift, scale = data.scaling.target_shift, data.scaling.target_scale
    members = posterior.weights[systematic(posterior.shares, 20)]
    unit, wide = scale if model.mean.linear else 1.0, wide_sd(np.abs(members).max(axis=0), data)
    weights = named_weights(model.weight_prior, "", unit, wide) / unit
    features = pm.Data("features", model.mean.features(data.x))
    function = shift + scale * model.mean.forward(pt, weights, features)
    function = pm.Deterministic("function", function, dims="row")
    if model.likelihood.single_output:
        observe(model.likelihood, data, function, noise_scale(model, data, known), name)
    else:
        observe(model.likelihood, data, model.mean.outputs(pt, weights, features), None, name)


def _add_equation(
    model: Model, curve: EquationCurve, data: Dataset, known: Array | float, name: str
) -> None:
    """A variable for each parameter, in the user's units. One whose name the model itself uses gets
    an underscore."""
    sd, parameters = noise_scale(model, data, known), []
    taken = {*pm.modelcontext(None).named_vars, name, "function", "features", "row"}
    for n, label in enumerate(curve.labels):
        own = label.replace("/", "_") + "_" * (label in taken)
        if not curve.free[n]:
            parameters.append(pt.constant(curve.best[n], dtype="float64"))
            continue
        flat = wide_sd(abs(curve.best[n] / curve.unit[n]), data) * curve.unit[n]
        spread = curve.prior_sd[n] if np.isfinite(curve.prior_sd[n]) else flat
        ends = {"lower": curve.lower[n], "upper": curve.upper[n]}
        bounds = {side: end for side, end in ends.items() if np.isfinite(end)}
        # A start at a bound would be infinite once the sampler has transformed it.
        inside = min(1e-6 * curve.unit[n], (curve.upper[n] - curve.lower[n]) / 4)
        start = np.clip(curve.best[n], curve.lower[n] + inside, curve.upper[n] - inside)
        kind = pm.TruncatedNormal if bounds else pm.Normal
        parameters.append(kind(own, curve.centre[n], spread, initval=start, **bounds))
    features = pm.Data("features", curve.features(data.x))
    values = with_limits(pt, curve.function, pt.stack(parameters), features)
    observe(model.likelihood, data, pm.Deterministic("function", values, dims="row"), sd, name)
