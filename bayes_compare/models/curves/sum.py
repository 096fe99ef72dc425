"""The sum of two curves, each keeping its own priors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Array
from ..weight_prior import Block, Intercept, Shared
from .base import Curve


@dataclass(frozen=True)
class Sum(Curve):
    """A basis plus any other curve. The basis's weights come first, and share no precision with
    the other's. If both have an intercept, the second is shrunk like its other weights."""

    first: Curve
    second: Curve

    kind = "sum"

    def __post_init__(self) -> None:
        if not self.first.linear:
            raise ValueError("The first curve of a sum must be linear in its weights.")

    @property
    def linear(self) -> bool:
        return self.second.linear

    @property
    def multimodal(self) -> bool:
        return self.second.multimodal

    def blocks(self, grouping: str) -> list[Block]:
        blocks = self.first.blocks(grouping)
        for block in self.second.blocks(grouping):
            prior = block.prior
            if isinstance(prior, Shared):
                repeated = isinstance(prior, Intercept) and self.first.intercept is not None
                kind = Shared if repeated else type(prior)
                prior = kind(f"second_{prior.precision}", prior.rate_factor, prior.input)
            blocks.append(replace(block, name=f"second_{block.name}", prior=prior))
        return blocks

    def state(self) -> dict[str, Any]:
        return {"first": self.first, "second": self.second}

    def features(self, x: Array) -> Array:
        return np.hstack([self.first.features(x), self.second.features(x)])

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        n = self.first.size
        return xp.dot(features[:, :n], weights[:n]) + self.second.forward(
            xp, weights[n:], features[:, n:]
        )

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        n = self.first.size
        return np.hstack([features[:, :n], self.second.jacobian_at(weights[n:], features[:, n:])])

    def initial(self, rng: np.random.Generator) -> Array:
        return np.append(self.first.initial(rng), self.second.initial(rng))
