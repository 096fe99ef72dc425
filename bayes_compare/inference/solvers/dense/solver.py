"""The dense solver, behind the protocol."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import qr

from ....arrays import Array
from ....data.dataset import Dataset
from ....fits.fit import Fit
from ....fits.fitted import Part
from ....models.model import Model, Point
from ...coordinates import (
    Conditioned,
    Coordinates,
    NoiseResponse,
    PartlyCentred,
    noise_curve_coordinates,
    spectral_axes,
)
from ...resample import Resampling
from ..base import Collapsed, LaplaceOptions, Optimum, Solver
from ..confinement import confined, with_confinement_checked
from .collapsed import DenseCollapsed
from .ensemble import ensemble
from .laplace import evidence_fit, gaussian_at
from .likelihood import is_penalised, most_likely
from .marginal_mode import marginal_mode_fit
from .mode import EVIDENCE, PENALISED, Mode, find_mode
from .objective import Objective
from .objectives import objective_for
from .starts import constant_noise_point, evidence_mode, held_mode, with_noise_of

# Enough to rank models, since the evidence is flat at its optimum.
_RANKING = replace(EVIDENCE, tolerance=3e-3)
# Rows × weights², the work in one step of the collapsed form.
_COLLAPSE_BELOW = 1e6
# The precision of a mixture's weights at which its chains start.
_FIRST_ALPHA = 0.3


class DenseOptimum(Optimum):
    """trained: for a curve that is not linear, the mode on whose tangent this one was found."""

    def __init__(
        self, model: Model, data: Dataset, mode: Mode, trained: Mode | None = None
    ) -> None:
        self._model, self.data, self.mode, self.trained = model, data, mode, trained

    @property
    def model(self) -> Model:
        return self._model

    @cached_property
    def point(self) -> Point:
        point = self.mode.point
        return replace(point, weights=self.trained.point.weights) if self.trained else point

    @cached_property
    def log_evidence(self) -> float:
        model, measured = self.model, len(self.data) - len(self.model.weight_prior.flat)
        scaled = self.mode.log_evidence(model) + model.mean.log_symmetries
        return scaled - measured * float(np.log(self.data.scaling.target_scale))

    @cached_property
    def effective_parameters(self) -> float:
        return float(self.mode.mean.leverage.sum())

    @cached_property
    def gaussian(self) -> Part:
        posterior = gaussian_at(
            self.model, self.point, self.mode.mean.factor, self.mode.noise_factor
        )
        return Part(1.0, self.model, posterior)

    @cached_property
    def row_precision(self) -> Array:
        return self.mode.mean.beta

    def for_ranking(self) -> "DenseOptimum":
        """With only what a search reads. It keeps many optima, and a mode holds a copy of the design."""
        _ = self.log_evidence, self.effective_parameters, self.gaussian, self.row_precision
        del self.mode
        return self

    def integrated(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        return evidence_fit(self._objective, self.mode, options)

    def marginal_mode(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        return marginal_mode_fit(self._objective, self.mode, options)

    def collapsed(self, insist: bool) -> Collapsed | None:
        curve = self.model.mean
        if not self.model.likelihood.normal or not curve.outer:
            return None
        costly = curve.linear and len(self.data) * curve.size**2 >= _COLLAPSE_BELOW
        return (
            None
            if costly and not insist
            else DenseCollapsed(self._objective, self.known_variance())
        )

    def noise_coordinates(self) -> list[Coordinates]:
        return noise_curve_coordinates(
            self.model, self.point, self.mode.noise_factor, len(self.data)
        )

    def weight_coordinates(self, skipped: int) -> list[Coordinates]:
        model, point, mean = self.model, self.point, self.mode.mean
        prior = model.weight_prior
        if skipped == model.mean.size:
            return []
        if model.mean.multimodal or skipped:
            return [
                PartlyCentred(
                    "weights", prior, point.alphas, self.mode.determined, mean.beta.sum(), skipped
                )
            ]
        if model.constant_noise or not model.mean.nonparametric:
            axes = spectral_axes(mean.factor, prior.precisions(point.alphas))
        else:
            # Where the curve nearly passes through rows, its doubt there follows their noise. Along
            # spectral axes the weights would hold that noise still. These axes each belong to a few rows.
            axes = mean.factor @ qr(mean.whitened.T, pivoting=True)[0]
        response = None
        # Known errors put a limit on the rows' precision, which the response does not have.
        if not model.likelihood.known_errors:
            scale = np.sqrt(mean.beta)
            design, residuals = scale[:, None] * mean.jacobian @ axes, -scale * mean.residuals
            response = NoiseResponse.of(
                point.noise_weights, self.mode.marginal.jacobian, design, residuals
            )
        return [Conditioned("weights", prior, point.alphas, point.weights, axes, response)]

    @cached_property
    def _objective(self) -> Objective:
        return objective_for(self.model, self.data)


class DenseSolver(Solver):
    def optimise(self, rng: np.random.Generator) -> Optimum:
        return DenseOptimum(self.model, self.data, evidence_mode(self.model, self.data, rng))

    def rank(self, rng: np.random.Generator, like: Optimum | None = None) -> Optimum:
        model, data = self.model, self.data
        if model.mean.linear:
            return DenseOptimum(
                model, data, evidence_mode(model, data, rng, _RANKING)
            ).for_ranking()
        if model.least_squares:
            mode = evidence_mode(model, data, rng)
            return DenseOptimum(model, data, mode, mode)
        # Noise curves are ranked on one tangent of the trained network, or else whichever had the
        # luckier training would win.
        if (
            isinstance(like, DenseOptimum)
            and like.trained
            and like.model.likelihood is model.likelihood
        ):
            trained = like.trained
        else:
            trained = evidence_mode(model.with_constant_noise(), data, rng)
        tangent = Objective(model, data).linearised(trained.mean)
        mode = find_mode(tangent, with_noise_of(model, trained), _RANKING, passes=15)
        return DenseOptimum(model, data, mode, trained).for_ranking()

    def for_sampling(self, rng: np.random.Generator, collapse: bool) -> Optimum:
        return DenseOptimum(
            self.model, self.data, held_mode(objective_for(self.model, self.data), rng)
        )

    def maximise_likelihood(self, penalty: str, two_stage: bool, rng: np.random.Generator) -> Fit:
        objective = objective_for(self.model, self.data)
        return most_likely(objective, is_penalised(self.model, penalty), two_stage, rng)

    def resample(self, options: Resampling, rng: np.random.Generator) -> Fit:
        held = confined(self.optimise(rng)) if self.model.mean.equation else self.model
        return with_confinement_checked(ensemble(self.model, held, self.data, options, rng), held)


class ScoreSolver(DenseSolver):
    """For a likelihood that takes several outputs from its curve, such as a mixture. It has no evidence."""

    def for_sampling(self, rng: np.random.Generator, collapse: bool) -> Optimum:
        model, objective = self.model, objective_for(self.model, self.data)
        point = constant_noise_point(model, np.zeros(model.mean.size), _FIRST_ALPHA, 1.0)
        point = replace(point, weights=objective.refit(point, np.ones(len(self.data)), rng).point)
        return DenseOptimum(model, self.data, find_mode(objective, point, PENALISED, passes=1))
