"""The sds and correlations that make up the scatter about the curve, in the user's units."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..models.dependence import Dependence
from .fitted import Fitted, Part

SERIAL_CORRELATION = "serial correlation"


def has_components(fit: Fitted) -> bool:
    model = fit.parts[0].model
    overdispersed = model.likelihood.counts and model.likelihood.shape_parameter
    return bool(overdispersed or (model.dependence and model.dependence.size))


def component_table(fit: Fitted, level: float) -> pd.DataFrame:
    """What `Fit.variance_components` returns."""
    if not has_components(fit):
        raise InputError(
            "Only a fit with group=, time= or the negative-binomial likelihood has variance components. "
            "For the noise sd, see `predict`."
        )
    draws = pd.concat([pd.DataFrame(_components(part, fit.data.modelled)) for part in fit.parts])
    mass = np.concatenate([part.share * part.posterior.shares for part in fit.parts])
    tail = (1 - level) / 2
    ends = np.quantile(draws, [0.5, tail, 1 - tail], axis=0, weights=mass, method="inverted_cdf")
    if len(draws) == 1:
        ends[1:] = np.nan
    return pd.DataFrame(ends.T, draws.columns.rename("component"), ["estimate", "lower", "upper"])


def _components(part: Part, data: Dataset) -> dict[str, Array]:
    model, posterior, scale = part.model, part.posterior, data.scaling.target_scale
    dependence, values, found = model.dependence, posterior.dependence, {}
    assert dependence is not None
    if model.constant_noise and model.has_noise:
        log_precision = model.noise.values(posterior.noise_weights, data.x[:1])[:, 0]
        found[model.likelihood.scale_name] = scale * np.exp(-log_precision / 2)
    if posterior.shape is not None and (parameter := model.likelihood.shape_parameter):
        found[parameter.name.replace("_", " ")] = posterior.shape
    if values is not None and dependence.grouped:
        found |= _between_groups(dependence, values, data)
    if values is not None and dependence.serial:
        found[SERIAL_CORRELATION] = np.exp(dependence.log_correlation(values))
        if dependence.nugget:
            found["white share"] = np.asarray(dependence.white_share(values))
    return found


def _between_groups(dependence: Dependence, values: Array, data: Dataset) -> dict[str, Array]:
    """The intercept is where the inputs are zero, and each slope is for one of its input's units."""
    scaling, slopes = data.scaling, list(dependence.slopes)
    change = np.diag(np.append(1.0, 1 / scaling.input_scale[slopes]))
    change[0, 1:] = -(scaling.input_shift / scaling.input_scale)[slopes]
    roots = scaling.target_scale * change @ dependence.group_root(values)
    sds = np.linalg.norm(roots, axis=2)
    names = ["intercept", *(data.schema.names[n] for n in slopes)]
    found = {f"group sd[{name}]": sd for name, sd in zip(names, sds.T, strict=True)}
    for i, j in combinations(range(len(names)), 2):
        product = (roots[:, i] * roots[:, j]).sum(axis=1)
        found[f"group correlation[{names[i]}, {names[j]}]"] = product / sds[:, i] / sds[:, j]
    return found
