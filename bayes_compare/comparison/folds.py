"""Which rows are held out together."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, generator
from ..data.dataset import MIN_ROWS, Dataset
from ..errors import InputError, require_count

DEFAULT_FOLDS = 5
# So many independent rows measure a coverage of 95% to about a point.
_ENOUGH_HELD_OUT = 400


def default_held_out_rows(data: Dataset, seed: int, costly: bool, process: bool) -> list[Array]:
    """Five folds, or only the first of them if that has rows enough or a fit is `costly`. A Gaussian process
    costs the cube of its rows, so it gets no more of the five than it takes to hold out rows enough."""
    folds = five_folds(data, seed)
    needed = int(np.ceil(DEFAULT_FOLDS * _ENOUGH_HELD_OUT / len(data)))
    if costly:
        return folds[:1]
    return folds[:needed] if data.structure is None and (process or needed == 1) else folds


def five_folds(data: Dataset, seed: int) -> list[Array]:
    """Or as many as there are groups."""
    return held_out_rows(data, min(DEFAULT_FOLDS, _parts(data)), seed)


def held_out_rows(data: Dataset, folds: Any, seed: int) -> list[Array]:
    """A mask for each fold. `folds` is their number, or a label for each row of the table. By
    number, groups are held out whole, and a series without groups in stretches of time."""
    if np.ndim(folds) == 0:
        require_count("folds", folds, 0)
        if folds == 1:
            raise InputError("folds must be 0, to hold nothing out, or at least 2.")
        if folds > _parts(data):
            noun = (
                "rows" if data.structure is None else "times" if data.groups is None else "groups"
            )
            raise InputError(f"There are more folds ({folds}) than {noun} ({_parts(data)}).")
        if folds == 0:
            return []
        if data.structure and data.groups is None:
            labels = data.structure.stretches(folds)
        else:
            labels = generator(seed, "folds").permutation(_parts(data)) % folds
            labels = labels[data.structure.clusters()] if data.structure else labels
    elif np.shape(folds) == (data.table_rows,):
        labels = pd.factorize(np.asarray(folds, object)[data.rows], sort=True)[0]
        if (labels < 0).any():
            raise InputError(
                f"folds has no label for row {data.rows[labels < 0][0]}, counting from 0."
            )
    else:
        raise InputError(f"folds has {len(folds):,} labels for {data.table_rows:,} rows.")
    masks = [labels == label for label in np.unique(labels)]
    for mask in masks:
        if np.sum(~mask) < MIN_ROWS:
            raise InputError(
                f"Too few rows: a fold would train on {np.sum(~mask)}, and an error bar needs "
                f"{MIN_ROWS}. Use more folds, or 0 to hold nothing out."
            )
        if np.ptp(data.target[~mask]) == 0:
            raise InputError(
                f"The target {data.schema.target!r} is constant but for {mask.sum()} row(s) or "
                "fewer, so one fold has nothing to learn from. Use 0 folds to hold nothing out."
            )
    return masks


def _parts(data: Dataset) -> int:
    """How many parts there are that cannot be divided between folds."""
    if data.structure is None:
        return len(data)
    labels: Any = data.structure.times if data.groups is None else data.groups
    return len(np.unique(labels))
