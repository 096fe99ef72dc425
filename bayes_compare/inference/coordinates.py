"""Changes of variables that let a sampler move freely. None changes the posterior.

Weights and the precision α of their prior form a funnel: where α is large, they must be small. So a
sampler moves standard normals z, and the weights follow from z and from the hyperparameters.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..models.model import Model, Point
from ..models.variables import Unknowns
from ..models.weight_prior import WeightPrior

# Takes the gradient of a log density by the unknowns to that by the coordinates, in place, and adds the
# gradient of the log Jacobian.
PullBack = Callable[[Unknowns], None]


class Coordinates:
    """standardises: the slots that it makes about standard normal, so that a sampler starts them at zero."""

    standardises: tuple[str, ...] = ()

    def apply(self, at: Unknowns) -> tuple[float, PullBack]:
        """Replace the coordinates by the unknowns. Returns the log Jacobian, up to a constant."""
        raise NotImplementedError

    def start(self, at: Unknowns) -> None:
        """Replace the unknowns at the optimum by their coordinates."""
        for slot in self.standardises:
            at[slot] = np.zeros_like(at[slot])


@dataclass(frozen=True, eq=False)
class NoiseResponse:
    """How the rows' information about each axis follows the noise weights u. With d = u − centre, its
    logarithm grows by growth · d, and the rows' gradient along the axis by shift · d beside that."""

    centre: Array
    growth: Array
    shift: Array

    @classmethod
    def of(cls, centre: Array, jacobian: Array, design: Array, residuals: Array) -> "NoiseResponse":
        """Given the Jacobian of each row's ln β, and the whitened design and residuals."""
        squares = design**2
        growth = squares.T @ jacobian / np.maximum(squares.sum(axis=0), 1e-300)[:, None]
        shift = design.T @ (jacobian * residuals[:, None]) - growth * (residuals @ design)[:, None]
        return cls(centre, growth, shift)


class Conditioned(Coordinates):
    """Weights along fixed axes, each about its mean and in units of its sd given the hyperparameters.

    The weights are centre + axes · s. Along axis j the posterior has about the precision c_j, which is the
    rows' plus the prior's, and the gradient g_j at the centre. So s_j = g_j / c_j + z_j / √c_j. For a
    linear curve with one α and constant noise, along the axes of its spectrum, z is exactly standard normal.

    axes: whiten the posterior at these `alphas`.
    """

    def __init__(
        self,
        slot: str,
        prior: WeightPrior,
        alphas: Array,
        centre: Array,
        axes: Array,
        noise: NoiseResponse | None = None,
    ) -> None:
        self.standardises, self.slot = (slot,), slot
        self.centre, self.axes, self.noise = centre, axes, noise
        # By (axis, group of weights), for each unit of its α.
        self.prior_precision = (prior.members @ axes**2).T
        self.prior_gradient = (prior.members * centre @ axes).T
        self.known_precision = prior.known @ axes**2
        self.known_gradient = prior.known * centre @ axes
        # At the optimum the rows' gradient cancels the prior's.
        self.row_precision = np.maximum(1 - self.prior_precision @ alphas - self.known_precision, 0)
        self.row_gradient = self.prior_gradient @ alphas + self.known_gradient

    def apply(self, at: Unknowns) -> tuple[float, PullBack]:
        alpha_slot = self.slot.replace("weights", "alphas")
        z, alphas, noise = at[self.slot], np.exp(at[alpha_slot]), self.noise
        factor: Array | float = 1.0
        row_gradient = self.row_gradient
        if noise:
            moved = at["noise_weights"] - noise.centre
            factor = np.exp(noise.growth @ moved)
            row_gradient = factor * (row_gradient + noise.shift @ moved)
        row_precision = factor * self.row_precision
        precision = row_precision + self.prior_precision @ alphas + self.known_precision
        mean = (row_gradient - self.prior_gradient @ alphas - self.known_gradient) / precision
        sd = precision**-0.5
        at[self.slot] = self.centre + self.axes @ (mean + sd * z)

        def pull_back(gradient: Unknowns) -> None:
            by_step = gradient[self.slot] @ self.axes
            by_gradient = by_step / precision
            by_precision = -(by_step * (2 * mean + sd * z) + 1) / (2 * precision)
            gradient[self.slot] = by_step * sd
            gradient[alpha_slot] += alphas * (
                by_precision @ self.prior_precision - by_gradient @ self.prior_gradient
            )
            if noise:
                by_growth = by_precision * row_precision + by_gradient * row_gradient
                gradient["noise_weights"] += (
                    by_growth @ noise.growth + by_gradient * factor @ noise.shift
                )

        return float(np.log(sd).sum()), pull_back


class PartlyCentred(Coordinates):
    """For a curve with many modes, where no axes suit them all: weight j is z_j / √(α_j + λ_j).

    The constant λ_j is large where the rows pin the weights down and small elsewhere, so each group of
    weights is centred or not as suits it (Papaspiliopoulos, Roberts and Sköld 2007).

    determined: each group's γ. rows: their total precision, which is λ for a weight in no group.
    skipped: how many leading weights are not in the slot.
    """

    def __init__(
        self,
        slot: str,
        prior: WeightPrior,
        alphas: Array,
        determined: Array,
        rows: float,
        skipped: int = 0,
    ) -> None:
        self.slot, self.alpha_slot = slot, slot.replace("weights", "alphas")
        share = np.clip(determined / prior.counts, 0, 0.9)
        stiffness = prior.precisions(alphas * share / (1 - share)) + rows * ~prior.members.any(
            axis=0
        )
        self.members, self.stiffness = prior.members[:, skipped:], stiffness[skipped:]

    def apply(self, at: Unknowns) -> tuple[float, PullBack]:
        alphas = np.exp(at[self.alpha_slot])
        sd = (alphas @ self.members + self.stiffness) ** -0.5
        weights = at[self.slot] = at[self.slot] * sd

        def pull_back(gradient: Unknowns) -> None:
            by_weight = gradient[self.slot]
            gradient[self.alpha_slot] -= (
                alphas * (self.members @ (sd * sd * (by_weight * weights + 1))) / 2
            )
            gradient[self.slot] = by_weight * sd

        return float(np.log(sd).sum()), pull_back

    def start(self, at: Unknowns) -> None:
        at[self.slot] = at[self.slot] * np.sqrt(
            np.exp(at[self.alpha_slot]) @ self.members + self.stiffness
        )


def spectral_axes(factor: Array, precisions: Array) -> Array:
    """Given a factor of a posterior's covariance, another along whose columns the prior is diagonal too."""
    return factor @ np.linalg.eigh((factor.T * precisions) @ factor)[1]


def noise_curve_coordinates(
    model: Model, point: Point, factor: Array, rows: int
) -> list[Coordinates]:
    """For the noise weights, given a factor of their covariance at this point."""
    prior, alphas = model.noise_prior, point.noise_alphas
    if not prior.groups:
        return []
    if model.noise.multimodal:
        return [
            PartlyCentred(
                "noise_weights", prior, alphas, prior.determined(alphas, factor), rows / 2
            )
        ]
    axes = spectral_axes(factor, prior.precisions(alphas))
    return [Conditioned("noise_weights", prior, alphas, point.noise_weights, axes)]
