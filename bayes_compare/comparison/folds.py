"""Which rows are held out together."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, generator
from ..data.dataset import MIN_ROWS, Dataset
from ..errors import InputError, require_count

DEFAULT_FOLDS = 5


def default_held_out_rows(data: Dataset, seed: int, costly: bool) -> list[Array]:
    """Five folds, or only the first of them when a fit is costly."""
    return held_out_rows(data, min(DEFAULT_FOLDS, len(data)), seed)[: 1 if costly else None]


def held_out_rows(data: Dataset, folds: Any, seed: int) -> list[Array]:
    """A mask for each fold. `folds` is their number, or a label for each row of the table."""
    if np.ndim(folds) == 0:
        require_count("folds", folds, 0)
        if folds == 1:
            raise InputError("folds must be 0, to hold nothing out, or at least 2.")
        if folds > len(data):
            raise InputError(f"There are more folds ({folds}) than rows ({len(data)}).")
        if folds == 0:
            return []
        labels = generator(seed, "folds").permutation(len(data)) % folds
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
