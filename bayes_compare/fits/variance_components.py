"""The sds and correlations that make up the scatter about the curve, in the user's units."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..models.curves.base import Curve
from ..models.model import Model
from ..models.noise import OF_MEAN
from ..models.shared.dependence import Dependence
from ..models.shared.group_effects import GroupEffects
from .fitted import Fitted, Part

SERIAL_CORRELATION = "serial correlation"


def has_components(fit: Fitted) -> bool:
    model = fit.parts[0].model
    dispersed = model.likelihood.own_scatter and model.likelihood.shape_parameter
    extra = fit.data.target_sd is not None and model.constant_noise and not fit.data.schema.columns
    return bool(
        dispersed or extra or model.noise.stated or (model.dependence and model.dependence.size)
    )


def component_table(fit: Fitted, level: float) -> pd.DataFrame:
    """What `Fit.variance_components` returns."""
    if not has_components(fit):
        raise InputError(
            "Only a fit with groups, a series, stated noise terms, or the negative-binomial or gamma "
            "likelihood has variance components. For the noise sd, see `predict`."
        )
    # Constant noise, where it is averaged with a form, has none of that form's parameters.
    parts = [part for part in fit.parts if fit.noise in ("average", part.model.noise_name)]
    draws = pd.concat([pd.DataFrame(_components(part, fit.data.modelled)) for part in parts])
    mass = np.concatenate([part.share * part.posterior.shares for part in parts])
    tail = (1 - level) / 2
    ends = np.quantile(draws, [0.5, tail, 1 - tail], axis=0, weights=mass, method="inverted_cdf")
    if len(draws) == 1:
        ends[1:] = np.nan
    return pd.DataFrame(ends.T, draws.columns.rename("component"), ["estimate", "lower", "upper"])


def _components(part: Part, data: Dataset) -> dict[str, Array]:
    model, posterior, scale = part.model, part.posterior, data.scaling.target_scale
    dependence, values, found = model.dependence or Dependence(), posterior.dependence, {}
    if model.constant_noise and model.has_noise:
        log_precision = model.noise.values(posterior.noise_weights, data.x[:1])[:, 0]
        name = (
            "extra sd"
            if data.target_sd is not None and not dependence.size
            else model.likelihood.scale_name
        )
        found[name] = scale * np.exp(-log_precision / 2)
    if model.noise.stated:
        found |= _of_noise_terms(model, posterior.noise_weights, data)
    if posterior.shape is not None and (parameter := model.likelihood.shape_parameter):
        found[parameter.name.replace("_", " ")] = posterior.shape
    if values is None:
        return found
    several = len({each.grouping for each in dependence.terms}) > 1
    for term, root in zip(dependence.terms, dependence.roots(values), strict=True):
        assert data.structure is not None
        names, change = effects_in_units(term, model.mean, data)
        found |= _between_groups(
            data.structure.groupings[term.grouping].name if several else "group",
            names,
            change @ root,
        )
    if dependence.serial:
        found[SERIAL_CORRELATION] = np.exp(dependence.log_correlation(values))
        if dependence.serial.nugget:
            found["white share"] = np.asarray(dependence.white_share(values))
    return found


def effects_in_units(term: GroupEffects, curve: Curve, data: Dataset) -> tuple[list[str], Array]:
    """The names of a term's effects, and the matrix that takes them to the user's units. An intercept is then
    where the inputs are zero, and each slope is for one of its input's units."""
    found = term.design.coefficients(
        data.schema.names, data.scaling.input_shift, data.scaling.input_scale
    )
    assert found is not None
    if not term.parameter:
        return found[0], data.scaling.target_scale * found[1]
    names = [
        term.parameter if each == "intercept" else f"{term.parameter}:{each}" for each in found[0]
    ]
    return names, curve.equation.shift_unit(term.parameter) * found[1]


def _between_groups(grouping: str, names: list[str], roots: Array) -> dict[str, Array]:
    sds = np.linalg.norm(roots, axis=2)
    found = {f"{grouping} sd[{name}]": sd for name, sd in zip(names, sds.T, strict=True)}
    for i, j in combinations(range(len(names)), 2):
        product = (roots[:, i] * roots[:, j]).sum(axis=1)
        found[f"{grouping} correlation[{names[i]}, {names[j]}]"] = product / sds[:, i] / sds[:, j]
    return found


def _of_noise_terms(model: Model, weights: Array, data: Dataset) -> dict[str, Array]:
    """The power of the mean, or the factor by which one unit of each term multiplies the noise sd."""
    found = model.noise.coefficients(
        data.schema.names, data.scaling.input_shift, data.scaling.input_scale
    )
    assert found is not None
    (_, *names), offsets = found[0], model.noise.coefficient_offsets(len(found[0]), 0.0)
    logs = -(weights @ found[1].T + offsets)[:, 1:] / 2
    if model.noise_name in OF_MEAN:
        return {"noise power": logs[:, 0]}
    return {
        f"noise sd ratio[{name}]": np.exp(each) for name, each in zip(names, logs.T, strict=True)
    }
