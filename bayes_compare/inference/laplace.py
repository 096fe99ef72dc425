"""Laplace approximations: a Gaussian on a mode, or a committee of them on a network's modes."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import require_count
from ..fits.averaging import mixed
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..models.likelihoods import Likelihood
from ..models.model import Model, Point
from ..models.spectrum import Spectrum
from .cost import Workload
from .method import Builtin
from .mode import Mode
from .objective import Objective
from .objectives import objective_for
from .process.peak import Peak, find_peak
from .starts import evidence_mode

INDEFINITE = (
    "The exact Hessian was not positive definite at the mode, so the error bars use the outer "
    "product instead."
)
FLATTENED = (
    "The Hessian with the precisions integrated out was not positive definite, so the error bars "
    "use the one at fixed precisions."
)
# A Hessian this much flatter than the outer product is singular for any practical purpose.
_FLATTEST = 1e-3


@dataclass(frozen=True, kw_only=True)
class Laplace(Builtin):
    """restarts: how many modes of a network to find, from random starts (4.57).
    committee: weight them all `equal`ly, or keep the half with the higher `evidence`. A network's
        evidence is too rough to serve as a weight (section 1.6.3).
    hessian: the error bars' Hessian: the `outer` product, or `exact`.
    plug_in: treat the noise as known, as the thesis does in (1.55) and (4.60). By default the doubt
        about it widens the bars.
    """

    restarts: int = 5
    committee: Literal["equal", "evidence"] = "equal"
    hessian: Literal["outer", "exact"] = "outer"
    plug_in: bool = False

    conjugate_options = ("hessian", "reestimate")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("restarts", self.restarts, 1, 100)

    def accepts(self, likelihood: Likelihood) -> bool:
        return likelihood.single_output

    def cost(self, work: Workload) -> float:
        return work.mode * (self.restarts if work.multimodal else 1)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        if model.mean.nonparametric:
            return self._process(find_peak(model, data), rng)
        return self._on_weights(model, data, rng)

    def _on_weights(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        if model.conjugate:
            return self._closed_form(model, data)
        objective, ranked = objective_for(model, data), []
        for start in rng.spawn(self.restarts if model.mean.multimodal else 1):
            mode = evidence_mode(model, data, start)
            ranked.append((mode.log_evidence(model), self._from_mode(objective, mode)))
        fits = [fit for _, fit in sorted(ranked, key=lambda pair: -pair[0])]
        if self.committee == "evidence":
            fits = fits[: (len(fits) + 1) // 2]
        return fits[0] if len(fits) == 1 else mixed(fits, [1 / len(fits)] * len(fits), "modes")

    def _process(self, peak: Peak, rng: np.random.Generator) -> Fit:
        """The fit of a Gaussian process, given its most probable hyperparameters."""
        raise NotImplementedError

    def _closed_form(self, model: Model, data: Dataset) -> Fit:
        """The fit of a conjugate model, which `_from_mode` would give more slowly."""
        raise NotImplementedError

    def _from_mode(self, objective: Objective, evidence: Mode) -> Fit:
        """The fit that starts from one evidence solution."""
        raise NotImplementedError


def gaussian_at(
    model: Model, point: Point, axes: Array, noise_axes: Array, **rest: Any
) -> Posterior:
    """One Gaussian component, with these factors of the covariances of w and of u."""
    return Posterior(
        point.weights[None],
        point.noise_weights[None],
        axes=axes,
        noise_axes=None if model.level_prior.fixed else noise_axes,
        shape=None if point.shape is None else np.array([point.shape]),
        weight_precisions=point.alphas[None],
        **rest,
    )


def with_noise_doubt(
    posterior: Posterior, model: Model, determined: Array, dof: float, share: float = 1.0
) -> Posterior:
    """Mixed over the posterior of a constant noise, which `dof` rows' worth of information measured.

    determined: the γ of each direction in weight space. A larger noise would leave them less well
        determined, and so more rows to refute it. The upper tail decides the error bars, so the
        degrees of freedom are counted two sds up in ln(1/β). A flat prior leaves them as they are.
    """
    if model.level_prior.fixed:
        return posterior
    dof += 2 * model.level_prior.shape
    larger = np.exp(2 * np.sqrt(2 / max(dof, 1.0)))
    dof += np.sum(determined - determined / (determined + larger * (1 - determined)))
    return replace(
        posterior, noise_axes=None, noise_dof=float(max(dof, 1.0)), noise_share=float(share)
    )


def determined_directions(spectrum: Spectrum, alpha: float, beta: float) -> Array:
    """The terms of γ (1.58)."""
    return beta * spectrum.singular**2 / spectrum.curvature(alpha, beta)


def noise_information(objective: Objective, mode: Mode, point: Point) -> tuple[Array, float, float]:
    """The last three arguments of `with_noise_doubt`, for this mode with the point's noise. Unequal
    known errors are matched by two moments (Satterthwaite 1946)."""
    model, known = objective.model, objective.known_variance(point.weights)
    spare = np.maximum(1 - mode.mean.leverage, 1e-9)
    shares = objective.beta(point.noise_weights, known) / objective.beta(point.noise_weights)
    share = spare @ shares**2 / (spare @ shares)
    efficiency = (
        1.0 if model.likelihood.normal else 2 * model.likelihood.information(point.shape)[1]
    )
    stated = 2 * model.noise_prior.precisions(point.noise_alphas)[0] / share**2
    factor, precisions = mode.mean.factor, model.weight_prior.precisions(point.alphas)
    determined = np.clip(1 - np.linalg.eigvalsh((factor.T * precisions) @ factor), 0, 1)
    return determined, float(efficiency * spare @ shares / share + stated), float(min(share, 1.0))


def exact_factor(objective: Objective, mode: Mode) -> Array | None:
    """A factor of the covariance of w by the exact Hessian, or None if that is not definite."""
    values, vectors = np.linalg.eigh(_whitened_hessian(objective, mode))
    return mode.mean.factor @ (vectors / np.sqrt(values)) if values[0] > _FLATTEST else None


def integrated_factors(objective: Objective, mode: Mode, exact: bool) -> tuple[Array, Array, bool]:
    """The rows for w and for u of a factor of the inverse Hessian with each α integrated out, and
    whether that Hessian is definite. If not, these are the factors at fixed α, each by itself."""
    model, mean, point, factor = objective.model, mode.mean, mode.point, mode.noise_factor
    # In coordinates where the blocks at fixed α are the identity, however ill-conditioned they were.
    whitening, size = block_diag(mean.factor, factor), len(mean.weights)
    hessian = np.eye(len(whitening))
    noise_flattening = model.noise_prior.flattening(point.noise_weights)
    if exact:
        hessian[:size, :size] = _whitened_hessian(objective, mode)
    if model.likelihood.conjugate:
        # Here the observed curvature in u is known, and so is its coupling with w.
        jacobian = mode.marginal.jacobian @ factor
        hessian[size:, size:] = (jacobian.T * (mean.beta * mean.residuals**2)) @ jacobian / 2
        hessian[size:, size:] += (
            factor.T * model.noise_prior.precisions(point.noise_alphas) @ factor
        )
        hessian[size:, :size] = factor.T @ mode.marginal.coupling * (not model.level_prior.fixed)
    flattening = whitening.T @ block_diag(
        model.weight_prior.flattening(point.weights), noise_flattening * model.likelihood.conjugate
    )
    values, vectors = np.linalg.eigh(hessian - flattening @ flattening.T, "L")
    if definite := bool(values[0] > _FLATTEST):
        whitening = whitening @ (vectors / np.sqrt(values)) @ vectors.T
    return whitening[:size], whitening[size:], definite


def _whitened_hessian(objective: Objective, mode: Mode) -> Array:
    """The exact Hessian in w, in coordinates where the outer product is the identity."""
    mean = mode.mean
    term = objective.mean.second_order_term(
        mean.weights, objective.mean_features, mean.beta * mean.residuals
    )
    return np.eye(len(term)) + mean.factor.T @ term @ mean.factor
