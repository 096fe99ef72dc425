"""The covariance of dependent rows about the curve: their noise, and a layer for each term of groups.

    V = N + Σ_k Z_k Σ_k Z_kᵀ

For a term of an equation's parameter, each row of Z is multiplied by the curve's slope in that parameter.
"""

from collections.abc import Mapping

import numpy as np

from ...arrays import Array
from .layers import CrossedLayer, Layer, NestedLayer
from .layout import Layout
from .noise_covariance import SeriesNoise, WhiteNoise


class Covariance:
    """V at one value of the hyperparameters.

    white, serial: each row's noise variance of either kind.
    slopes: by parameter that varies, the curve's slope in it at each row.
    layers: innermost first.
    """

    def __init__(
        self,
        layout: Layout,
        values: Array,
        white: Array,
        serial: Array,
        slopes: Mapping[str, Array] | None = None,
    ) -> None:
        self.layout, self.white, dependence = layout, white, layout.dependence
        self.noise: WhiteNoise = WhiteNoise(white)
        if dependence.serial:
            self.noise = SeriesNoise(
                white, layout.gaps * dependence.log_correlation(values), serial
            )
        self.designs = [
            own.design * slopes[term.parameter][:, None] if slopes else own.design
            for term, own in zip(dependence.terms, layout.terms, strict=True)
        ]
        self.roots = dependence.roots(values)
        self.layers: list[Layer] = []
        self._whole: Layer | WhiteNoise = self.noise
        for n in layout.nested:
            self._add(NestedLayer(self._whole, n, layout.terms[n], self.designs[n], self.roots[n]))
        if crossed := layout.crossed:
            groups = [layout.terms[n] for n in crossed]
            designs, roots = ([each[n] for n in crossed] for each in (self.designs, self.roots))
            self._add(CrossedLayer(self._whole, crossed, groups, designs, roots))

    @property
    def log_det(self) -> float:
        return self._whole.log_det

    @property
    def precisions(self) -> Array:
        """The diagonal of V⁻¹: one over each row's variance, given all the others."""
        return self._whole.precisions

    def solve(self, matrix: Array) -> Array:
        """V⁻¹ times a matrix with a row for each row."""
        return self._whole.solve(matrix)

    def effects(self, solved: Array) -> tuple[Array, Array]:
        """Given V⁻¹ times each column of residuals: the expected effects, and Σ⁻¹ times those. Both have a
        row for each effect."""
        effects, scores = np.empty((2, self.layout.size, solved.shape[1]))
        for layer in self.layers:
            scores[layer.places] = sums = layer.sums(solved)
            effects[layer.places] = layer.root_times(layer.root_times(sums, transposed=True))
        return effects, scores

    def at_rows(self, effects: Array) -> Array:
        """Z times each column of effects."""
        none = np.zeros((self.layout.rows, effects.shape[1]))
        return sum((each.at_rows(effects[each.places]) for each in self.layers), none)

    def drawn_effects(self, normals: Array) -> Array:
        """Effects from their prior, given a standard normal for each."""
        effects = np.empty(self.layout.size)
        for layer in self.layers:
            effects[layer.places] = layer.root_times(normals[layer.places][..., None])[..., 0]
        return effects

    def innovations(self, matrix: Array) -> Array:
        """What is left of each row once its groups' effects and the earlier rows of its series have
        predicted it, in units of its sd. Where the model holds, these are all but independent."""
        for layer in reversed(self.layers):
            matrix = matrix - layer.at_rows(layer.expected(matrix))
        return self.noise.innovations(matrix)

    def _add(self, layer: Layer) -> None:
        self.layers.append(layer)
        self._whole = layer
