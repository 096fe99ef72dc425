"""Any curve that starts with an intercept, as the curve for the log precision of the noise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Array, spaced
from ...data.dataset import Dataset
from ..weight_prior import FLAT, Block, Normal, Shared
from .base import Curve

# The prior sd of the weight of a stated term. Over one sd of that term, the noise sd may well change
# fivefold.
_STATED_SD = 3.0


@dataclass(frozen=True, eq=False)
class NoiseCurve(Curve):
    """A curve that keeps its edge value outside a box around the bulk of the rows, so that the noise
    can neither overflow nor vanish out there.

    `offset` is the prior mean of ln β. With it a basis is normalised (C.11), which gives ln β the
    prior Normal(offset, 1/α_u) at every input (C.12).

    `centre` is taken from a basis's features, so that its intercept is the mean of ln β over the rows.
    """

    curve: Curve
    low: Array
    high: Array
    offset: float | None = None
    centre: Array | None = None

    kind = "noise curve"

    @property
    def linear(self) -> bool:
        return self.curve.linear

    @property
    def multimodal(self) -> bool:
        return self.curve.multimodal

    @property
    def stated(self) -> bool:  # type: ignore[override]
        return self.curve.stated

    def coefficients(
        self, names: list[str], shift: Array, scale: Array
    ) -> tuple[list[str], Array] | None:
        """Only those after the intercept have a meaning, and only for stated terms."""
        return self.curve.coefficients(names, shift, scale)

    def coefficient_offsets(self, count: int, target_shift: float) -> Array:
        return self.curve.coefficient_offsets(count, target_shift)

    def state(self) -> dict[str, Any]:
        fields = ("curve", "low", "high", "offset", "centre")
        return {name: getattr(self, name) for name in fields}

    def centred(self, x: Array) -> "NoiseCurve":
        """A prior on the intercept is then one on the level of the noise, and on nothing else."""
        if self.offset is not None or not self.linear or self.size == 1:
            return self
        means = self.features(x[spaced(len(x), 10_000)]).mean(axis=0)
        return replace(self, centre=np.append(0.0, means[1:]))

    def features(self, x: Array) -> Array:
        return self._normalised(self.curve.features(np.clip(x, self.low, self.high)))

    def features_of(self, rows: Dataset) -> Array:
        return (
            self._normalised(self.curve.features_of(rows)) if self.stated else self.features(rows.x)
        )

    def features_near(self, x: Array, means: Array) -> Array:
        return self._normalised(self.curve.features_near(np.clip(x, self.low, self.high), means))

    def _normalised(self, features: Array) -> Array:
        if self.centre is not None:
            return features - self.centre
        if self.offset is None or not self.linear:
            return features
        return features / np.linalg.norm(features, axis=1, keepdims=True)

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        return self.curve.forward(xp, weights, features) + (self.offset or 0.0)

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        return self.curve.jacobian_at(weights, features)

    def blocks(self, grouping: str) -> list[Block]:
        """Rows say too little about the noise for an input to be left free to switch off, or for a term that
        the user stated to have a flat prior."""
        if self.curve.stated:
            own = self.curve.blocks("single")
            return [
                replace(each, prior=Normal(_STATED_SD)) if each.prior == FLAT else each
                for each in own
            ]
        return [
            replace(each, prior=replace(each.prior, rate_factor=1.0))
            if isinstance(each.prior, Shared)
            else each
            for each in self.curve.blocks("single" if self.linear else grouping)
        ]

    def constant(self, value: float) -> Array:
        return self.curve.constant(value - (self.offset or 0.0))
