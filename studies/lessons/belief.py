"""The posterior on a fixed basis at known α and β, for any number of rows.

`bc.fit` needs four rows, and places its bases on the rows that it is given. The first lessons start
from no rows and keep one basis while rows arrive, so they call the solver underneath it.
"""

from dataclasses import dataclass

import numpy as np

from bayes_compare.arrays import Array, generator
from bayes_compare.models.curves import Curve
from bayes_compare.models.specs import candidates
from bayes_compare.models.spectrum import Spectrum


def basis(model: str, x: Array) -> Curve:
    """The curve that `bc.fit` places on these inputs when scaling is off."""
    (spec,) = candidates(model, len(x), 1)
    return spec.place(x[:, None], generator(0, "centres"))


@dataclass(frozen=True, eq=False)
class Belief:
    """w = mean + root · ε, with ε standard normal."""

    curve: Curve
    mean: Array
    root: Array

    @classmethod
    def after(
        cls, curve: Curve, x: Array, y: Array, alpha: float, beta: float, seen: int | None = None
    ) -> "Belief":
        """After the first `seen` rows, or all of them. The intercept shares the prior."""
        arrived = np.arange(len(x)) < (len(x) if seen is None else seen)
        spectrum = Spectrum.of_design(curve.features(x[:, None]), y, arrived * 1.0)
        axes = spectrum.axes
        # The symmetric root, so that one ε gives a curve that moves little as a row arrives.
        root = (axes / np.sqrt(spectrum.curvature(alpha, beta))) @ axes.T
        return cls(curve, axes @ spectrum.mode(alpha, beta), root)

    @property
    def covariance(self) -> Array:
        return self.root @ self.root.T

    @property
    def sd(self) -> Array:
        return np.linalg.norm(self.root, axis=1)

    @property
    def correlation(self) -> float:
        """Between the first two weights."""
        return float(self.covariance[0, 1] / self.sd[0] / self.sd[1])

    def at(self, x: Array) -> dict[str, Array]:
        features = self.curve.features(x[:, None])
        sd = np.linalg.norm(features @ self.root, axis=1)
        return {"mean": features @ self.mean, "function_sd": sd}

    def curves(self, x: Array, count: int) -> Array:
        """(rows, count) sampled curves, from the same ε at every call."""
        steps = generator(0, "curves").standard_normal((count, len(self.mean)))
        return self.curve.values(self.mean + steps @ self.root.T, x[:, None]).T
