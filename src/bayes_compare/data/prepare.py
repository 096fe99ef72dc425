"""Turn what the user gave into a Dataset."""

from typing import Any

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .schema import Column, Schema, as_frame, as_target, numbers


def prepare(x: Any, y: Any, scaled: bool = True) -> Dataset:
    schema = Schema(tuple(map(Column, as_frame(x).columns)), str(as_target(y).name))
    data = prepare_like(schema, x, y, scaled)
    data.require_fittable()
    return data


def prepare_like(schema: Schema, x: Any, y: Any, scaled: bool = True) -> Dataset:
    """Rows read with the columns of an earlier table."""
    inputs, target = schema.encode(x), numbers(as_target(y))
    if len(inputs) != len(target):
        raise InputError(f"The inputs have {len(inputs)} rows, but the target has {len(target)}.")
    return Dataset(schema, inputs, target, np.arange(len(target)), len(target), scaled)
