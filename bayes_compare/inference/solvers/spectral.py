"""The solver for a ridge regression under Gaussian noise of one level, where one decomposition of the
design serves every α and β. It gives in closed form what the dense solver gives by iteration."""

from functools import cached_property

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...findings import caution, has_fault
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...fits.posterior import Posterior
from ...models.model import Model, Point
from ...models.spectrum import Spectrum
from ...models.variables import Unknowns
from ..coordinates import Conditioned, Coordinates, NoiseResponse
from ..diagnostics import collapse, evidence_terms, with_spare_rows_checked
from .base import Collapsed, LaplaceOptions, Optimum
from .dense.laplace import gaussian_at, with_noise_doubt
from .dense.likelihood import is_penalised, with_bias_checked
from .dense.marginal_mode import checked_mode, harmless_loss, overconfidence
from .dense.penalty import penalty_ratio
from .dense.solver import DenseSolver
from .quadrature import conditional_gaussians

_MAX_STEPS = 20_000


class SpectralOptimum(Optimum):
    def __init__(self, model: Model, data: Dataset) -> None:
        self._model, self.data = model, data
        self.precisions = model.precisions(data)
        self.spectrum = self.precisions.spectrum
        self.alpha, self.beta = self.precisions.optimum

    @property
    def model(self) -> Model:
        return self._model

    @cached_property
    def point(self) -> Point:
        weights = self.spectrum.axes @ self.spectrum.mode(self.alpha, self.beta)
        alphas = np.full(len(self.model.weight_prior.groups), self.alpha)
        return Point(weights, np.log([self.beta]), alphas, np.empty(0))

    @property
    def log_evidence(self) -> float:
        measured = len(self.data) - self.spectrum.free
        scaled = self.precisions.log_model_evidence(self.alpha, self.beta)
        return scaled - measured * float(np.log(self.data.scaling.target_scale))

    @property
    def effective_parameters(self) -> float:
        return float(self.spectrum.effective_parameters(self.alpha, self.beta))

    @cached_property
    def gaussian(self) -> Part:
        # The curvature of the log evidence in ln β is (N − γ) / 2.
        noise_sd = np.sqrt(2 / max(len(self.data) - self.effective_parameters, 1.0))
        axes = self.spectrum.axes / np.sqrt(self.spectrum.curvature(self.alpha, self.beta))
        posterior = gaussian_at(self.model, self.point, axes, np.array([[noise_sd]]), plug_in=True)
        return Part(1.0, self.model, posterior)

    @property
    def row_precision(self) -> Array:
        return np.full(len(self.data), self.beta)

    def integrated(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        model, data, posterior = self.model, self.data, self.gaussian.posterior
        if not options.plug_in:
            determined = self._determined(self.alpha, self.beta)
            posterior = with_noise_doubt(posterior, model, determined, len(data) - determined.sum())
        diagnostics = self._diagnostics(self.alpha, self.beta)
        diagnostics |= evidence_terms(
            model, data, *self.spectrum.log_evidence_terms(self.alpha, self.beta)
        )
        fit = Fit.of(model, data, posterior, diagnostics=diagnostics)
        return with_spare_rows_checked(fit, not options.plug_in)

    def marginal_mode(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        model, spectrum, prior, rows = self.model, self.spectrum, self.model.prior, len(self.data)
        count, alpha, beta = int(spectrum.penalised.sum()), self.alpha, self.beta
        # Each step minimises a quadratic that lies above (1.47) and touches it, so it descends.
        for _ in range(_MAX_STEPS):
            size, misfit = spectrum.squares(alpha, beta)
            previous = alpha / beta
            alpha, beta = prior.weights.estimate(count, size), prior.noise.estimate(rows, misfit)
            if converged := abs(alpha / beta / previous - 1) < 1e-11:
                break

        mode, curvature = spectrum.mode(alpha, beta), spectrum.curvature(alpha, beta)
        # At the mode the gradients of E_w and E_D are parallel: α ∇E_w = −β ∇E_D. So the two
        # rank-one terms of the Hessian are one.
        flattening = prior.weights.flattening(count, size)
        flattening += prior.noise.flattening(rows, misfit) * (alpha / beta) ** 2
        widening, definite = _widening(mode * spectrum.penalised * np.sqrt(flattening / curvature))
        gamma = float(spectrum.effective_parameters(alpha, beta))
        if options.plug_in:
            factor = widening / np.sqrt(curvature)[:, None]
            # β given w is Gamma. Averaging its scale, 2 E_D, over the Gaussian adds Σ σ_w²(x_i).
            level = prior.noise.estimate(
                rows - 2, misfit + np.sum((spectrum.singular[:, None] * factor) ** 2)
            )
        else:
            level = prior.noise.estimate(max(rows - gamma, 1.0), misfit)
            factor = widening / np.sqrt(spectrum.curvature(alpha, level))[:, None]
        alphas = np.full_like(self.point.alphas, alpha)
        point = Point(spectrum.axes @ mode, np.log([level]), alphas, np.empty(0))
        posterior = gaussian_at(
            model, point, spectrum.axes @ factor, np.sqrt([[2 / rows]]), plug_in=True
        )
        if not options.plug_in:
            posterior = with_noise_doubt(
                posterior, model, self._determined(alpha, beta), rows - gamma
            )

        supported = self.effective_parameters
        kept = gamma - spectrum.free, supported - spectrum.free
        findings = collapse(*kept, "The mode", harmless=harmless_loss(model))
        if not has_fault(findings):
            variance = np.sum((spectrum.singular[:, None] * factor) ** 2)
            findings += overconfidence(variance, supported / self.beta, beta / self.beta)
        diagnostics = self._diagnostics(alpha, beta)
        return checked_mode(
            model, self.data, posterior, findings, converged and definite, diagnostics
        )

    def collapsed(self, insist: bool) -> Collapsed | None:
        return SpectralCollapsed(self.model, self.spectrum)

    def weight_coordinates(self, skipped: int) -> list[Coordinates]:
        if skipped:
            return []
        point, axes, size = self.point, self.gaussian.posterior.axes, self.model.mean.size
        assert axes is not None
        response = NoiseResponse(point.noise_weights, np.ones((size, 1)), np.zeros((size, 1)))
        return [
            Conditioned(
                "weights", self.model.weight_prior, point.alphas, point.weights, axes, response
            )
        ]

    def _determined(self, alpha: float, beta: float) -> Array:
        """The terms of γ (1.58)."""
        return beta * self.spectrum.singular**2 / self.spectrum.curvature(alpha, beta)

    def _diagnostics(self, alpha: float, beta: float) -> dict[str, float]:
        variance = self.data.scaling.target_scale**2
        return {
            "weight_precision": float(alpha) / variance,
            "noise_precision": float(beta) / variance,
            "effective_parameters": float(self.spectrum.effective_parameters(alpha, beta)),
        }


class SpectralCollapsed(Collapsed):
    """The evidence (1.43), in time that does not grow with the rows."""

    def __init__(self, model: Model, spectrum: Spectrum) -> None:
        self.model, self.spectrum, self.outer = model, spectrum, model.mean.size
        self._eigenvalues, self._penalised = spectrum.singular**2, spectrum.penalised.astype(float)
        self._squares = spectrum.projection**2

    def log_likelihood(self, at: Unknowns) -> tuple[float, Unknowns]:
        spectrum, log_alpha, log_beta = self.spectrum, at["alphas"].sum(), at["noise_weights"][0]
        beta, prior = np.exp(log_beta), np.exp(log_alpha) * self._penalised
        curvature = beta * self._eigenvalues + prior
        # Along each axis: the prior's share of the precision, and what the misfit and the weight cost.
        share = prior / curvature
        costs = beta * self._squares * share
        count, leftover = len(share) - spectrum.free, beta * spectrum.leftover
        value = (
            spectrum.rows * log_beta
            + count * log_alpha
            - leftover
            - np.sum(costs + np.log(curvature))
        )

        undetermined, misfit = share.sum(), costs @ share
        by_alpha = count - undetermined - (costs.sum() - misfit)
        by_beta = spectrum.rows - (len(share) - undetermined) - leftover - misfit
        gradient = {
            "alphas": np.full_like(at["alphas"], by_alpha / 2),
            "noise_weights": np.array([by_beta / 2]),
        }
        return value / 2, gradient

    def parts(self, draws: Unknowns, chains: int, rng: np.random.Generator) -> tuple[Part, ...]:
        alpha, beta = np.exp(draws["alphas"].sum(axis=1)), np.exp(draws["noise_weights"][:, 0])
        return (Part(1.0, self.model, conditional_gaussians(self.spectrum, alpha, beta)),)


class SpectralSolver(DenseSolver):
    def optimise(self, rng: np.random.Generator) -> Optimum:
        return SpectralOptimum(self.model, self.data)

    def rank(self, rng: np.random.Generator, like: Optimum | None = None) -> Optimum:
        return self.optimise(rng)

    def for_sampling(self, rng: np.random.Generator, collapse: bool) -> Optimum:
        return self.optimise(rng)

    def maximise_likelihood(self, penalty: str, two_stage: bool, rng: np.random.Generator) -> Fit:
        penalised = is_penalised(self.model, penalty) and not self.model.prior.flat_weights
        return with_bias_checked(_least_squares(self.model, self.data, penalised))


def _least_squares(model: Model, data: Dataset, penalised: bool) -> Fit:
    """It also copes with a design of low rank."""
    spectrum, rows, noise = model.spectrum(data), len(data), model.prior.noise
    ratio = (
        penalty_ratio(model, model.mean.features(data.x), data.y, spectrum) if penalised else 0.0
    )
    curvature = spectrum.curvature(ratio, 1.0)
    inverse = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
    mode = inverse * spectrum.singular * spectrum.projection
    misfit = spectrum.leftover + ((spectrum.singular * mode - spectrum.projection) ** 2).sum()
    beta = noise.fixed or rows / max(misfit, 1e-26)
    posterior = Posterior(
        weights=(spectrum.axes @ mode)[None],
        noise_weights=np.log([[beta]]),
        axes=spectrum.axes * np.sqrt(inverse / beta),
        noise_axes=None if noise.fixed else np.sqrt([[2 / rows]]),
        plug_in=True,
    )
    diagnostics = {
        "noise_precision": float(beta) / data.scaling.target_scale**2,
        "effective_parameters": float(inverse @ spectrum.singular**2),
        "penalty": ratio,
    }
    undetermined = caution(
        "undetermined-weights",
        f"The data do not determine {np.sum(curvature == 0)} combination(s) of the weights. "
        "They are set to zero and add nothing to the error bars.",
    )
    findings = [] if curvature.all() else [undetermined]
    return Fit.of(model, data, posterior, findings, diagnostics=diagnostics)


def _widening(direction: Array) -> tuple[Array, bool]:
    """The symmetric root of (I − ddᵀ)⁻¹ and True, or I and False if that is not definite."""
    identity, length = np.eye(len(direction)), direction @ direction
    if length >= 1:
        return identity, False
    root = np.sqrt(1 - length)
    return identity + np.outer(direction, direction) / (root * (1 + root)), True
