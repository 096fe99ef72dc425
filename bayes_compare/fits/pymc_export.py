"""A fit's model and rows as a PyMC model for the user. Importing this module imports PyMC."""

from dataclasses import replace

import numpy as np
import pymc as pm

from ..errors import InputError
from ..models.isolation import isolated_model
from ..models.model import Point
from ..models.pymc_model import Definition
from .fitted import Fitted
from .predictor import modelled
from .transformed import predictor_of


def pymc_model(fit: Fitted) -> pm.Model:
    """What `Fit.to_pymc` returns."""
    name, fit = "log_y" if fit.data.log_target else "y", modelled(fit)
    model, posterior, data = fit.parts[0].model, fit.parts[0].posterior, fit.data
    if fit.model == "stack" or "average" in (fit.model, fit.noise):
        blend = "A stack" if fit.model == "stack" else "An average"
        raise InputError(
            f"{blend} of models is not one PyMC model. Fit one, as with model={model.name!r}."
        )
    # A network's members may lie in different modes, so their mean is no network that fits.
    weights = posterior.weights[0] if model.multimodal else posterior.shares @ posterior.weights
    near = Point(weights, posterior.shares @ posterior.noise_weights, np.empty(0), np.empty(0))
    known = predictor_of(fit).known_variance(data.inputs, data.target_sd, data.input_ratios)
    known = known / data.scaling.target_scale**2
    with isolated_model() as built:
        free = replace(model, mean=model.mean.freed())
        Definition(free, data, near, posterior.weight_sds, known).observe(name)
    return built
