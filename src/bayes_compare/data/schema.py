"""Which columns a fit uses, so that new rows are read exactly as the training rows were."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, unknown


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    target: str

    @property
    def names(self) -> list[str]:
        """One name for each column of the encoded inputs."""
        return [column.name for column in self.columns]

    def span(self, column: int, low: float, high: float) -> str:
        """A range of one encoded input, in words."""
        ends = dict.fromkeys(f"{end:.6g}" for end in (low, high))
        return f"{self.names[column]} is {' to '.join(ends)}"

    def encode(self, x: Any) -> Array:
        """(rows, columns) numbers. Tables are matched by name and arrays by position."""
        frame = as_frame(x, self.names)
        for name in self.names:
            if name not in frame:
                raise unknown("column", name, frame.columns)
        return np.column_stack([numbers(frame[name]) for name in self.names])


def as_frame(x: Any, names: list[str] | None = None) -> pd.DataFrame:
    if isinstance(x, pd.Series) and x.name is not None and names is None:
        x = x.to_frame()
    if isinstance(x, pd.DataFrame):
        return x.rename(columns=str)
    values = np.atleast_1d(x)
    if values.ndim > 2:
        raise InputError(f"The inputs must be a vector or a table, not of shape {values.shape}.")
    values = values[:, None] if values.ndim == 1 else values
    count = values.shape[1]
    if names is not None and len(names) != count:
        raise InputError(f"The fit has {len(names)} input column(s), but {count} were given.")
    default = ["x"] if count == 1 else [f"x{index + 1}" for index in range(count)]
    return pd.DataFrame(values, columns=names or default)


def as_target(y: Any) -> pd.Series:
    frame = as_frame(y)
    if frame.shape[1] != 1:
        raise InputError(f"The target must be one column, not {frame.shape[1]}.")
    named = isinstance(y, pd.DataFrame) or getattr(y, "name", None) is not None
    return frame.iloc[:, 0] if named else frame.iloc[:, 0].rename("y")


def numbers(column: pd.Series) -> Array:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad):
        raise InputError(
            f"Column {column.name!r} holds {column.iloc[bad[0]]!r} in row {bad[0] + 1}, "
            "which is not a finite number."
        )
    return values
