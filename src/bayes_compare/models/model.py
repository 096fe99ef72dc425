"""The problem that every method solves."""

from dataclasses import dataclass

from ..data.dataset import Dataset
from .curves import Curve
from .prior import Prior
from .spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Model:
    """target ~ Normal(mean(x; w), 1 / β(x)) with ln β(x) = noise(x; u), all in scaled units."""

    name: str
    mean: Curve
    noise_name: str
    noise: Curve
    prior: Prior

    @property
    def constant_noise(self) -> bool:
        return self.noise.size == 1

    def spectrum(self, data: Dataset) -> Spectrum:
        """The decomposition of a mean curve that is linear in its weights."""
        return Spectrum.of_curve(self.mean, data.x, data.y, self.prior.shared_intercept)
