"""Many penalised refits of the mean curve, to resampled rows or residuals."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.spectrum import Spectrum
from .descent import Descent
from .objective import Curves
from .penalty import penalised_fit, penalty_ratio

_STEPS = 60


class Ridge:
    """Refits of a linear curve with one penalty, in closed form.

    Works in coordinates where the fit to all rows has the identity as its Hessian. A resample's
    Hessian is then near the identity, and safe to form however ill-conditioned the design is."""

    def __init__(self, curves: Curves) -> None:
        self.curves = curves
        self.weigh(np.ones(len(curves.y)))

    def weigh(self, beta: Array) -> None:
        """Set each row's noise precision."""
        curves, weighting = self.curves, beta / beta.mean()
        model, root = curves.model, np.sqrt(weighting)
        spectrum = Spectrum.of_design(
            curves.mean_features, curves.y, weighting, not model.groups.flat
        )
        design, y = curves.mean_features * root[:, None], curves.y * root
        # Tuned once on the original rows: duplicates in a resample would reward overfitting.
        ratio = penalty_ratio(model, design, y, spectrum)
        self.diagnostics = {
            "penalty": ratio,
            "effective_parameters": float(spectrum.effective_parameters(ratio, 1.0)),
        }
        curvature = spectrum.curvature(ratio, 1.0)
        # Directions that the penalty pins to zero, to six digits, need no solving.
        live = spectrum.singular**2 > 1e-12 * curvature
        self.axes = (spectrum.axes / np.sqrt(curvature))[:, live]
        self.penalty = (ratio * spectrum.penalised / curvature)[live]
        self.design, self.y = design @ self.axes, y

    def pairs(self, counts: Array) -> Array:
        """Weights for each row of `counts`, which says how often each row of data was drawn."""
        # The floor settles a direction that a resample misses and the penalty barely holds.
        penalty = np.diag(np.maximum(self.penalty, 1e-13))
        members = np.empty((len(counts), len(penalty)))
        for member, drawn in zip(members, counts, strict=True):
            seen = np.flatnonzero(drawn)
            root = np.sqrt(drawn[seen], dtype=float)
            design = self.design[seen] * root[:, None]
            member[:] = np.linalg.solve(design.T @ design + penalty, (self.y[seen] * root) @ design)
        return members @ self.axes.T

    def residuals(self, replicates: int, wild: bool, rng: np.random.Generator) -> Array:
        """Weights fitted to the curve plus resampled residuals."""
        fitted = self.design @ (self.y @ self.design)
        noise = _resampled(self.y - fitted, (self.design**2).sum(axis=1), replicates, wild, rng)
        return np.array([(fitted + each) @ self.design for each in noise]) @ self.axes.T


class Retrain:
    """Refits by the mode finder, for a network or a model with several precisions."""

    def __init__(self, curves: Curves, data: Dataset, rng: np.random.Generator) -> None:
        self.curves, self.rng, self.members = curves, rng, np.empty(0)
        self.whole, alphas = penalised_fit(curves.model, data, rng)
        self.precisions = curves.model.groups.precisions(alphas)
        self.diagnostics = {"effective_parameters": float(self.whole.leverage.sum())}

    def weigh(self, beta: Array) -> None:
        start = self.curves.fit_mean(
            Descent(self.whole.weights, 1e-3), beta, self.precisions, _STEPS
        )
        self.whole = self.curves.local(start.point, beta, self.precisions)

    def pairs(self, counts: Array) -> Array:
        # Each member starts afresh, or from itself. A start from the fit to all rows would
        # remember the rows that the member is later judged on.
        starts: list[Any] = list(self.members) or [None] * len(counts)
        self.members = np.array(
            [
                self._train(self.curves, each * self.whole.beta, start)
                for each, start in zip(counts, starts, strict=True)
            ]
        )
        return self.members

    def residuals(self, replicates: int, wild: bool, rng: np.random.Generator) -> Array:
        whole, root, members = self.whole, np.sqrt(self.whole.beta), []
        for noise in _resampled(-whole.residuals * root, whole.leverage, replicates, wild, rng):
            curves = copy(self.curves)
            curves.y = self.curves.y + whole.residuals + noise / root
            members.append(self._train(curves, whole.beta, None))
        return np.array(members)

    def _train(self, curves: Curves, beta: Array, start: Array | None) -> Array:
        search = Descent(curves.mean.initial(self.rng) if start is None else start, 0.1)
        if start is None:
            # Let units find something to do before the full penalty can switch them off.
            search = curves.fit_mean(
                search, beta, np.minimum(self.precisions, beta.mean() / 20), _STEPS // 4
            )
        return curves.fit_mean(search, beta, self.precisions, _STEPS).point


def _resampled(
    residuals: Array, leverage: Array, replicates: int, wild: bool, rng: np.random.Generator
) -> Iterator[Array]:
    # A residual is smaller than the noise by √(1 − leverage) (Davison and Hinkley 1997).
    errors = residuals / np.sqrt(np.maximum(1 - leverage, 1e-12))
    for _ in range(replicates):
        yield (
            errors * rng.choice([-1.0, 1.0], len(errors))
            if wild
            else rng.choice(errors - errors.mean(), len(errors))
        )
