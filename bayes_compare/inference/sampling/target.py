"""What the PyMC models of `hmc` share.

Each has one free vector, `position`, in which the posterior is close to a standard normal. The
evidence solution or a quadrature sets that change of variables, which leaves the posterior as it is.
All numbers enter as `pm.Data`, so one compilation serves every fold and every size of basis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array
from ...fits.posterior import Posterior
from ...models.isolation import isolated_model
from ...models.prior import Hyperprior
from ...models.spectrum import Spectrum

Data = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Target:
    """`build(position, data, *layout)` adds the density; each layout is compiled separately.
    `read` turns sampled positions into a posterior, and gives the largest α in each draw, if
    the positions make one posterior.

    precisions_only: all else is then drawn exactly, so the position itself shows how the chains mix.
    exact: the posterior by quadrature, where there is one, to check the draws against.
    density: the log density and its gradient, if they need no compiling.
    """

    build: Callable[..., None]
    size: int
    data: Data
    read: Callable[[Array, np.random.Generator], tuple[Posterior, Array]] | None
    layout: tuple[Any, ...] = ()
    first: Callable[[np.random.Generator], Array] | None = None
    precisions_only: bool = False
    exact: Posterior | None = None
    density: Callable[[Array], tuple[Any, Array]] | None = None

    @property
    def values(self) -> Data:
        # One memory order and type, because the compiled code is specific to them.
        arrays = {name: np.ascontiguousarray(each, float) for name, each in self.data.items()}
        return arrays | {"size": np.array(self.size)}

    def model(self) -> pm.Model:
        with isolated_model(check_bounds=False) as model:
            data = {name: pm.Data(name, each) for name, each in self.values.items()}
            self.build(pm.Flat("position", shape=(data["size"],)), data, *self.layout)
        return model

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


def add_hyperprior(position: Any, data: Data) -> Any:
    """The log precisions. A fixed one has no scale, and its position is a spare normal."""
    logs = log_precisions(position, data)
    gamma = data["shape"] * logs - data["rate"] * pt.exp(logs)
    pm.Potential("hyperprior", pt.sum(pt.switch(data["scale"] > 0, gamma, -(position**2) / 2)))
    return logs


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


def add_likelihood(residuals: Any, log_beta: Any) -> None:
    pm.Potential("likelihood", pt.sum(log_beta - pt.exp(log_beta) * residuals**2) / 2)
