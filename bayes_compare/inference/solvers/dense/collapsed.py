"""The marginal likelihood of Gaussian rows, with the weights on which the curve is linear integrated out.

With φ the basis, w the mode of those weights, A their Hessian and r the residuals, it is
−(Σ β r² + Σ α w² + ln |A| − Σ ln β − Σ ln α) / 2. This removes the funnel between the noise and the curve,
and in a network the ridges between its two layers.
"""

import numpy as np

from ....arrays import Array
from ....fits.fitted import Part
from ....fits.posterior import Posterior
from ....models.linalg import covariance_factor
from ....models.variables import Unknowns
from ..base import Collapsed
from .objective import Objective


class DenseCollapsed(Collapsed):
    """`known` is what the user's errors add to each row's variance."""

    inputs = ("alphas", "noise_weights", "weights")
    tuning = (300, 0.85)

    def __init__(self, objective: Objective, known: Array | float) -> None:
        self.objective, self.known, self.outer = objective, known, objective.mean.outer
        prior = objective.model.weight_prior
        self._members, self._fixed = prior.members[:, : self.outer], prior.known[: self.outer]
        self._counts = self._members.sum(axis=1)

    def log_likelihood(self, at: Unknowns) -> tuple[float, Unknowns]:
        objective, alphas, inner = self.objective, np.exp(at["alphas"]), at["weights"]
        beta = objective.beta(at["noise_weights"], self.known)
        precisions = alphas @ self._members + self._fixed
        basis, factor, mode = self._regression(inner, beta, precisions)
        residuals, whitened = basis @ mode - objective.y, basis @ factor
        misfits, leverage = beta * residuals**2, beta * np.vecdot(whitened, whitened)
        value = np.sum(np.log(beta) - misfits) + self._counts @ at["alphas"] - precisions @ mode**2

        by_log_beta = (1 - misfits - leverage) * (1 - beta * self.known) / 2
        gradient = {
            "alphas": (
                self._counts - alphas * (self._members @ (mode**2 + np.vecdot(factor, factor)))
            )
            / 2,
            "noise_weights": by_log_beta @ objective.noise_jacobian(at["noise_weights"]),
            "weights": inner,
        }
        if len(inner):
            by_basis = -beta[:, None] * (residuals[:, None] * mode + whitened @ factor.T)
            gradient["weights"] = objective.mean.basis_gradient(
                inner, objective.mean_features, basis, by_basis
            )
        return value / 2 + np.log(np.abs(factor.diagonal())).sum(), gradient

    def parts(self, draws: Unknowns, chains: int, rng: np.random.Generator) -> tuple[Part, ...]:
        """The outer weights are drawn exactly."""
        alphas, weights = np.exp(draws["alphas"]), []
        for own, noise_weights, inner in zip(
            alphas, draws["noise_weights"], draws["weights"], strict=True
        ):
            beta = self.objective.beta(noise_weights, self.known)
            _, factor, mode = self._regression(inner, beta, own @ self._members + self._fixed)
            weights.append(np.append(mode + factor @ rng.standard_normal(self.outer), inner))
        posterior = Posterior(np.array(weights), draws["noise_weights"], weight_precisions=alphas)
        return (Part(1.0, self.objective.model, posterior),)

    def _regression(
        self, inner: Array, beta: Array, precisions: Array
    ) -> tuple[Array, Array, Array]:
        """The basis, a factor of the outer weights' covariance, and their mode."""
        objective = self.objective
        basis = objective.mean.basis(np, inner, objective.mean_features)
        factor = covariance_factor(basis * np.sqrt(beta)[:, None], precisions)
        mode = factor @ ((beta * objective.y) @ basis @ factor)
        # With little noise the gradients magnify any error in the mode, so it is refined once.
        left = (beta * (basis @ mode - objective.y)) @ basis + precisions * mode
        return basis, factor, mode - factor @ (left @ factor)
