"""Many penalised refits of a curve that is linear in its weights."""

import numpy as np

from ..arrays import Array, blocks
from ..models.spectrum import Spectrum


class Ridge:
    """Works in coordinates where the fit to all rows has the identity as its Hessian. A resample's
    Hessian is then near the identity, and safe to form however ill-conditioned the design is."""

    def __init__(self, design: Array, y: Array, spectrum: Spectrum, ratio: float) -> None:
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
        rows, fitted = len(self.y), self.design @ (self.y @ self.design)
        leverage = (self.design**2).sum(axis=1)
        # A residual is smaller than the noise by √(1 − leverage) (Davison and Hinkley 1997).
        errors = (self.y - fitted) / np.sqrt(np.maximum(1 - leverage, 1e-12))
        members = []
        for block in blocks(replicates, rows):
            shape = (len(range(replicates)[block]), rows)
            if wild:
                noise = errors * rng.choice([-1.0, 1.0], shape)
            else:
                noise = rng.choice(errors - errors.mean(), shape)
            members.append((fitted + noise) @ self.design)
        return np.vstack(members) @ self.axes.T
