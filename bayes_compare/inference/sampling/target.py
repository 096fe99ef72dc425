"""What the densities that `hmc` samples share.

Each has one free vector, `position`, in which the posterior is close to a standard normal. The
evidence solution or a quadrature sets that change of variables, which leaves the posterior as it is.
All numbers enter a PyMC model as `pm.Data`, so one compilation serves every fold and every size of basis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...fits.posterior import Posterior
from ...models.prior import Hyperprior
from ...models.spectrum import Spectrum

Data = dict[str, Any]
# The log density and its gradient, at a position.
Density = Callable[[Array], tuple[Any, Array]]
# The tuning that is enough for a position that is all but a standard normal.
NEAR_NORMAL = (100, 0.75)
# Rows × weights. A shorter gradient takes less time than it does to pass Python's lock between chains.
WORTH_THREADS = 2000


class Compiled(partial):
    """A density in machine code, with its data. Once compiled it never raises, so needs no guard."""


@dataclass(frozen=True, eq=False)
class Target:
    """`build(position, data, *layout)` adds the density to a PyMC model; each layout is compiled separately.
    `read` turns sampled positions into a posterior, and gives the largest α in each draw, if
    the positions make one posterior.

    precisions_only: all else is then drawn exactly, so the position itself shows how the chains mix.
    tuning: the tuning steps and the acceptance rate that suit it, if not the usual ones.
    depth: the same for the most doublings of a trajectory.
    exact: the posterior by quadrature, where there is one, to check the draws against.
    density: the log density and its gradient, written out. NUTS then needs no PyMC model.
    shares_cores: that function is long and frees Python's lock, so chains can run side by side.
    """

    build: Callable[..., None] | None
    size: int
    data: Data
    read: Callable[[Array, np.random.Generator], tuple[Posterior, Array]] | None
    layout: tuple[Any, ...] = ()
    first: Callable[[np.random.Generator], Array] | None = None
    precisions_only: bool = False
    exact: Posterior | None = None
    density: Density | None = None
    shares_cores: bool = False
    tuning: tuple[int, float] | None = None
    depth: int | None = None

    @classmethod
    def written_out(cls, density: Density, size: int) -> "Target":
        """For a posterior that is close to a standard normal."""

        def first(rng: np.random.Generator) -> Array:
            return rng.uniform(-1.5, 1.5, size)

        return cls(None, size, {}, None, (), first, True, density=density, tuning=NEAR_NORMAL)

    @property
    def values(self) -> Data:
        # One memory order and type, because the compiled code is specific to them.
        arrays = {name: np.ascontiguousarray(each, float) for name, each in self.data.items()}
        return arrays | {"size": np.array(self.size)}

    def posterior(self, positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        assert self.read is not None
        return self.read(positions, rng)

    def start(self, rng: np.random.Generator) -> Array:
        """Spread wider than the posterior, so that R-hat can show chains that fail to meet."""
        return self.first(rng) if self.first else rng.uniform(-2, 2, self.size)


def precision_data(hyperpriors: Sequence[Hyperprior], peaks: Any, counts: Any) -> Data:
    """`counts` says how many values measure each precision."""
    free = np.array([each.fixed is None for each in hyperpriors])
    return {
        "centre": np.log(peaks),
        "scale": free * np.sqrt(2 / np.maximum(counts, 1.0)),
        "shape": np.array([each.shape for each in hyperpriors]),
        "rate": np.array([each.rate for each in hyperpriors]),
    }


def log_precisions(position: Any, data: Data) -> Any:
    return data["centre"] + data["scale"] * position


def spectrum_data(spectrum: Spectrum) -> Data:
    return {name: getattr(spectrum, name) for name in ("singular", "projection", "penalised")}


def along_spectrum(
    xp: Any, position: Any, log_alpha: Any, beta: Any, data: Data
) -> tuple[Any, Any]:
    """Weights along a spectrum's axes, and their log prior with the Jacobian of this map.

    Their centre and scale follow α and β, which removes the funnel between a precision and the
    weights that it governs.
    """
    alpha = xp.exp(log_alpha)
    curvature = beta * data["singular"] ** 2 + alpha * data["penalised"]
    along = beta * data["singular"] * data["projection"] / curvature + position / xp.sqrt(curvature)
    prior = data["penalised"] * (log_alpha - alpha * along**2)
    return along, xp.sum(prior - xp.log(curvature)) / 2
