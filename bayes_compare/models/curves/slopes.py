"""An intercept and some of the inputs, as the design of group effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from ..weight_prior import Block
from .base import Curve, basis_blocks


@dataclass(frozen=True)
class Slopes(Curve):
    """`inputs` are positions among the encoded inputs."""

    inputs: tuple[int, ...] = ()

    kind = "slopes"

    def blocks(self, grouping: str) -> list[Block]:
        return basis_blocks(len(self.inputs))

    def features(self, x: Array) -> Array:
        return np.column_stack([np.ones(len(x)), x[:, list(self.inputs)]])

    @property
    def plain_inputs(self) -> tuple[int, ...]:
        return self.inputs

    def state(self) -> dict[str, Any]:
        return {"inputs": self.inputs}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Slopes":
        return cls(tuple(state["inputs"]))

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        used = list(self.inputs)
        expansion = np.diag(np.append(1.0, 1 / scale[used]))
        expansion[0, 1:] = -(shift / scale)[used]
        return ["intercept", *(names[n] for n in used)], expansion
