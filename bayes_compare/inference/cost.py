"""What a method needs to know of a problem to say how long it will take.

Costs are counts of multiplications. They are typical ones, good to a factor of about three.
"""

from dataclasses import dataclass

# Steps to train a network once, and to settle a noise curve.
TRAINING_STEPS, NOISE_CURVE_STEPS = 300, 60


@dataclass(frozen=True)
class Workload:
    """`size` is the number in the mean curve's spec, such as a network's hidden units.
    `multimodal` is of that curve, and `either_multimodal` of it or the noise curve."""

    rows: int
    weights: int
    size: int
    multimodal: bool
    varying_noise: bool
    either_multimodal: bool

    @property
    def step(self) -> float:
        return step_cost(self.rows, self.weights)

    @property
    def mode(self) -> float:
        """The cost of finding one mode."""
        return self.step * (
            TRAINING_STEPS * self.multimodal + NOISE_CURVE_STEPS * self.varying_noise + 1
        )


def step_cost(rows: int, weights: int) -> float:
    """The cost of one Jacobian and its outer product."""
    return 3e6 + (rows + weights / 3) * weights * (weights + 150)
