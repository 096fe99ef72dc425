"""What a solver is: one way to find the weights' posterior at given hyperparameters, and what follows.

A method says what is to be optimised, integrated or resampled. The solver knows how that is done for the
structure of its model, and `solver_for` is the one place where it is chosen.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...findings import Finding
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...models.model import Model, Point
from ...models.variables import Unknowns
from ..coordinates import Coordinates
from ..resample import Resampling
from .regression import Conditional

# A row counts as this much left to the noise, however closely the curve passes through it.
LEAST_SPARE = 0.05


@dataclass(frozen=True)
class LaplaceOptions:
    """Those of `evidence` and `map`, which document them."""

    plug_in: bool = False
    exact_hessian: bool = False
    cheap_reestimation: bool = False


@dataclass(frozen=True, eq=False)
class Residuals:
    """Some rows' residuals about an optimum, in scaled units.

    whitened: less what other rows predict of each, and over its sd. If the model holds, they are
        independent and alike, but for what the curve took from them.
    design: the directions that the curve took from them, whitened likewise.
    studentised: each row's error if it had been left out, over the sd of that error.
    fitted: the curve plus the rows' shared errors. sds: of the noise.
    """

    data: Dataset
    whitened: Array
    design: Array
    studentised: Array
    fitted: Array
    sds: Array


class Collapsed:
    """A model with its first `outer` weights, and the rows' shared errors, integrated out.

    inputs: the slots that its likelihood depends on.
    tuning: the tuning steps and the acceptance rate that suit a sampler of what is left.
    """

    outer: int
    inputs: tuple[str, ...] = ("alphas", "noise_weights")
    tuning: tuple[int, float] = (200, 0.8)

    def log_likelihood(self, at: Unknowns) -> tuple[float, Unknowns]:
        """The log marginal likelihood up to a constant, and its gradient by each of `inputs`."""
        raise NotImplementedError

    def parts(self, draws: Unknowns, chains: int, rng: np.random.Generator) -> tuple[Part, ...]:
        """The posterior, given draws of what is left, chain after chain."""
        raise NotImplementedError


class Optimum:
    """A model's most probable hyperparameters on some rows, and the Gaussian on its weights there."""

    data: Dataset

    @property
    def model(self) -> Model:
        """With any kernel at its optimum, and a `start` if that saves the next search any work."""
        raise NotImplementedError

    @property
    def point(self) -> Point:
        raise NotImplementedError

    @property
    def log_evidence(self) -> float:
        """(1.49), for the target in the user's units."""
        raise NotImplementedError

    @property
    def effective_parameters(self) -> float:
        """γ (1.58)."""
        raise NotImplementedError

    @property
    def weight_count(self) -> int:
        return self.model.mean.size

    @property
    def gaussian(self) -> Part:
        """The posterior of the weights, as if the hyperparameters were known."""
        raise NotImplementedError

    @property
    def row_precision(self) -> Array:
        """Each row's in the working regression, given all the other rows' errors."""
        raise NotImplementedError

    @property
    def conditional(self) -> Conditional | None:
        """The working regression with its covariance, if the solver has one that is not diagonal."""
        return None

    def known_variance(self) -> Array | float:
        """What the user's errors add to each row's variance, with the slopes that it has here."""
        return self.model.known_variance(self.point.weights, self.data)

    def as_independent(self) -> tuple[Dataset, Array]:
        """Independent Gaussian rows, and their precisions, that say about as much of the weights."""
        return self.data, self.row_precision

    def residuals(self, rows: Array) -> Residuals:
        """At these positions among its rows."""
        data = self.data.scaled_subset(rows)
        model = self.gaussian.model
        posterior = self.gaussian.posterior
        variance = np.exp(-model.noise.values(posterior.noise_weights, data.x)[0].clip(-200, 200))
        variance += model.known_variance(posterior.weights[0], data)
        fitted, leverage = self.fitted_at(data, variance)
        sds, design = np.sqrt(variance), np.ones((len(rows), 1))
        if model.mean.has_tangent:
            design = model.mean.jacobian(posterior.weights[0], data.x)
        whitened = (data.y - fitted) / sds
        studentised = whitened / np.sqrt(np.maximum(1 - leverage, LEAST_SPARE))
        return Residuals(data, whitened, design / sds[:, None], studentised, fitted, sds)

    def fitted_at(self, rows: Dataset, noise: Array) -> tuple[Array, Array]:
        """The curve and the leverage at some of its own rows, which have these noise variances."""
        fitted, variance = self.gaussian.posterior.moments(self.gaussian.model.mean, rows.x)
        return fitted, variance / noise

    def findings(self) -> list[Finding]:
        """What the solver's own approximations leave in doubt, whatever the method."""
        return []

    def diagnostics(self) -> dict[str, float]:
        """Numbers that a fit by a sampler reports too, since its draws do not show them."""
        return {}

    def integrated(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        """The Gaussian on the weights, mixed over the hyperparameters that its solver `integrates`."""
        raise NotImplementedError

    def marginal_mode(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        """A Gaussian at the mode of the weights, once the hyperparameters are integrated out."""
        raise NotImplementedError

    def collapsed(self, insist: bool) -> Collapsed | None:
        """Its marginal likelihood, if it has one that is quicker to sample than the weights themselves.
        With `insist`, if it has one at all."""
        return None

    def noise_coordinates(self) -> list[Coordinates]:
        """Changes of variables for a sampler, in which the noise weights are about standard normal."""
        return []

    def weight_coordinates(self, skipped: int) -> list[Coordinates]:
        """The same for the weights but the first `skipped`, and for the rows' shared errors."""
        raise NotImplementedError


class Solver:
    """A model on its rows.

    integrates: the kinds of hyperparameter whose doubt `Optimum.integrated` carries.
    reestimates: those that each of its resamples estimates afresh.
    """

    integrates: ClassVar[tuple[str, ...]] = ("noise",)
    reestimates: ClassVar[tuple[str, ...]] = ()

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.data = model, data

    def optimise(self, rng: np.random.Generator) -> Optimum:
        """From `model.start` if it has one. With many modes, `rng` decides which is found."""
        raise NotImplementedError

    def rank(self, rng: np.random.Generator, like: Optimum | None = None) -> Optimum:
        """As `optimise`, but only well enough to compare evidence. `like` is an optimum of the same mean
        curve under other noise, from which it may start."""
        return self.optimise(rng)

    def for_sampling(self, rng: np.random.Generator, collapse: bool) -> Optimum:
        """An optimum about which a sampler can work. It holds any kernel that would cost too much to
        sample, as every kernel does unless the sampler may `collapse` the weights."""
        return self.optimise(rng)

    def for_chains(self, chains: int, rng: np.random.Generator) -> list[tuple[int, Optimum]]:
        """Optima as `for_sampling` gives, each with its number of these chains. There are several where
        the chains hold different draws of a kernel."""
        return [(chains, self.for_sampling(rng, True))]

    def maximise_likelihood(self, penalty: str, two_stage: bool, rng: np.random.Generator) -> Fit:
        """The fit of the method `ml`, which documents the options."""
        raise NotImplementedError

    def resample(self, options: Resampling, rng: np.random.Generator) -> Fit:
        """An ensemble of refits to resampled rows."""
        raise NotImplementedError
