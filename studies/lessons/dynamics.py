"""Two small samplers on a Gaussian posterior, for drawing.

The library's samplers keep only the end of each trajectory. These keep every step.
"""

from dataclasses import dataclass

import numpy as np

from bayes_compare.arrays import Array


@dataclass(frozen=True, eq=False)
class Move:
    """`path` is (points, weights), from the current state to the proposal."""

    path: Array
    accepted: bool

    @property
    def end(self) -> Array:
        return self.path[-1 if self.accepted else 0]


@dataclass(frozen=True, eq=False)
class Bowl:
    """U(w) = ½ (w − mean)ᵀ precision (w − mean): minus the log posterior."""

    mean: Array
    precision: Array

    def energy(self, weights: Array) -> float:
        return float((weights - self.mean) @ self.gradient(weights)) / 2

    def gradient(self, weights: Array) -> Array:
        return self.precision @ (weights - self.mean)

    def leapfrog(
        self, start: Array, momentum: Array, step: float, steps: int
    ) -> tuple[Array, Array]:
        """The path, and the change in total energy along it."""
        path, energies = [start], [self.energy(start) + momentum @ momentum / 2]
        for _ in range(steps):
            momentum = momentum - step / 2 * self.gradient(path[-1])
            path.append(path[-1] + step * momentum)
            momentum = momentum - step / 2 * self.gradient(path[-1])
            energies.append(self.energy(path[-1]) + momentum @ momentum / 2)
        return np.array(path), np.array(energies) - energies[0]

    def hybrid(self, count: int, step: float, steps: int, rng: np.random.Generator) -> list[Move]:
        moves, state = [], self.mean
        for _ in range(count):
            # A fixed length could match a period of the motion, and return to its start each time.
            size = step * rng.uniform(0.8, 1.2)
            path, errors = self.leapfrog(state, rng.standard_normal(len(state)), size, steps)
            moves.append(Move(path, rng.exponential() > errors[-1]))
            state = moves[-1].end
        return moves

    def walk(self, count: int, step: float, rng: np.random.Generator) -> list[Move]:
        moves, state = [], self.mean
        for _ in range(count):
            proposal = state + step * rng.standard_normal(len(state))
            rise = self.energy(proposal) - self.energy(state)
            path = np.array([state, proposal])
            moves.append(Move(path, rng.exponential() > rise))
            state = moves[-1].end
        return moves
