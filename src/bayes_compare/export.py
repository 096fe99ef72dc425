"""Draws laid out as the DataTree that ArviZ reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from .arrays import Array
from .data.dataset import Dataset
from .data.schema import Schema


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint draws in the user's units: (draws, rows), and (draws, terms) for coefficients."""

    function: Array
    noise_sd: Array
    constant_noise: bool
    terms: list[str]
    coefficients: Array


def datatree(
    draws: Draws,
    noise: Array,
    shape: tuple[int, ...],
    schema: Schema,
    inputs: Array,
    observed: Dataset | None,
    likelihood: bool,
    sample_stats: Mapping[str, Array],
) -> xr.DataTree:
    """`likelihood` adds the group that LOO needs. It is valid only for the true posterior: on an
    approximation that is too narrow, LOO scores too well and its own diagnostic stays clean."""
    labels = {
        "chain": np.arange(shape[0]),
        "draw": np.arange(shape[1]),
        "row": np.arange(len(inputs)) if observed is None else observed.rows,
        "term": draws.terms,
        "input": schema.names,
    }

    def by_draw(values: Array, *dims: str) -> tuple[tuple[str, ...], Array]:
        return ("chain", "draw", *dims), values.reshape(*shape, *values.shape[1:])

    noise_sd = draws.noise_sd
    new_targets = draws.function + noise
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
    if draws.terms:
        groups["posterior"]["coefficient"] = by_draw(draws.coefficients, "term")
    if sample_stats:
        groups["sample_stats"] = {
            name: by_draw(each.ravel()) for name, each in sample_stats.items()
        }
    if observed is not None:
        groups["observed_data"] = {"y": ("row", observed.target)}
        if likelihood:
            z = (observed.target - draws.function) / noise_sd
            log_likelihood = -(z**2 + np.log(2 * np.pi)) / 2 - np.log(noise_sd)
            groups["log_likelihood"] = {"y": by_draw(log_likelihood, "row")}
    datasets = {name: xr.Dataset(variables) for name, variables in groups.items()}
    return xr.DataTree.from_dict(
        {
            name: each.assign_coords({dim: labels[str(dim)] for dim in each.dims})
            for name, each in datasets.items()
        }
    )
