"""Sample the full posterior of a latent Gaussian model.

For a linear curve and Gaussian rows the position is θ, and the weights are drawn exactly afterwards.
Otherwise it also has standard normals that the working regression at θ turns into the weights, and into
the shared errors if those cannot be integrated out (Murray and Adams 2010). That is only a change of
variables: the density is the true one. Its slopes in θ are differences, which a trajectory's acceptance
corrects for.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from ...arrays import Array
from ...fits.fit import Fit
from ...fits.fitted import Part
from ...models.covariance import Covariance
from ...models.curves.equation import EquationCurve
from ...models.model import Model
from ..equations.confinement import about_confinement
from ..latent.ascent import slopes
from ..latent.integration import importance_draws, thetas_at
from ..latent.nested import Setting, weight_limits
from ..latent.results import fit_of, posterior_of
from ..latent.solution import Solution
from .chains import Options, run_chains
from .convergence import monitored_values
from .target import Target

# An equation's parameters are held within this many of their sds (see equations/confinement.py).
_REACH = 25.0
# A parameter bends away from a bound over this share of its sd.
_BEND = 0.3


def sample(method: Options, solution: Solution, rng: np.random.Generator, importing: float) -> Fit:
    joint = Joint(solution, rng)

    def read(positions: Array, stats: dict[str, Array]) -> list[tuple[Fit, Array]]:
        thetas = joint.thetas(positions)
        weights = np.array([joint.weights(each, rng) for each in positions])
        part = Part(1.0, solution.model, posterior_of(solution.nested, thetas, weights))
        fit = replace(fit_of(solution, [part]), sample_stats=stats)
        return [
            (fit, thetas if joint.collapsed else np.hstack([thetas, monitored_values(fit, rng)]))
        ]

    (fit,) = run_chains(
        method, Target.written_out(joint.density, joint.size), read, True, rng, importing
    )
    return about_confinement(fit, joint.held)


class Joint:
    def __init__(self, solution: Solution, rng: np.random.Generator) -> None:
        self.nested, self.best, self.count = solution.nested, solution.best, len(solution.theta)
        mean, factor = importance_draws(solution, rng).moments()
        self.centre, self.axes = thetas_at(solution, mean), solution.factors[0] @ factor
        nested, self.fitted = self.nested, solution.best.fitted
        self.collapsed = nested.exact and self.count > 0
        self.shares_errors = not nested.gaussian and nested.dependence.size > 0
        self.ends = self.count + len(self.best.weights) * (not self.collapsed)
        self.size = self.ends + (len(nested.y) + nested.layout.sources) * self.shares_errors
        self.sds = np.linalg.norm(self.best.factor, axis=1)
        self.held = self._confined(solution.model)
        self.limits = weight_limits(self.held.mean)
        self._latest: tuple[
            bytes | None, tuple[Setting, Array, Covariance, Array, Array] | None
        ] = None, None

    def thetas(self, positions: Array) -> Array:
        return self.centre + positions[..., : self.count] @ self.axes.T

    def weights(self, position: Array, rng: np.random.Generator) -> Array:
        with np.errstate(all="ignore"):
            *_, mean, factor = self._regression(self.thetas(position))
        steps = (
            rng.standard_normal(len(mean)) if self.collapsed else position[self.count : self.ends]
        )
        return self._bounded(mean + factor @ steps)[0]

    def density(self, position: Array) -> tuple[float, Array]:
        """The log density and its gradient."""
        head, rest = position[: self.count], position[self.count :]
        value, gradient = self._at(head, rest, True)
        if not np.isfinite(value):
            return -np.inf, np.zeros(len(position))
        by_theta = slopes(lambda moved: self._at(moved, rest, False)[0], head, value, 1e-4)
        return value, np.append(by_theta, gradient)

    def _at(self, head: Array, rest: Array, gradient: bool) -> tuple[float, Array]:
        theta = self.thetas(head)
        if self.collapsed:
            return self.nested.log_density(theta), rest
        try:
            with np.errstate(all="ignore"):
                return self._uncollapsed(theta, rest, gradient)
        except np.linalg.LinAlgError:
            return -np.inf, rest

    def _uncollapsed(self, theta: Array, rest: Array, gradient: bool) -> tuple[float, Array]:
        setting, target, covariance, mean, factor = self._regression(theta)
        steps, sources = rest[: len(mean)], rest[len(mean) :]
        weights, stretch, bend = self._bounded(mean + factor @ steps)
        cost, pull = self.nested.penalty(setting, weights)
        function = self.nested.function(setting, weights)
        value, by_function, by_source = self._rows(setting, target, covariance, function, sources)
        value += setting.log_prior - cost / 2 + np.log(factor.diagonal() * stretch).sum()
        if not gradient:
            return value, rest
        by_weight = by_function @ setting.curve.jacobian_at(weights, setting.features) - pull
        return value, np.append((by_weight * stretch + bend) @ factor, by_source)

    def _rows(
        self,
        setting: Setting,
        target: Array,
        covariance: Covariance,
        function: Array,
        sources: Array,
    ) -> tuple[float, Array, Array]:
        """The log density of the rows and of any sources, and its gradient by the curve and by those."""
        if not (self.nested.gaussian or self.shares_errors):
            found = self.nested.expansion(setting, function)
            return float(found.log_density.sum()), found.score, sources
        left, white = target - function, covariance.white
        solved = covariance.solve(left[:, None])[:, 0]
        value = -(left @ solved + covariance.log_det) / 2
        if self.nested.gaussian:
            return value, solved, sources
        # A draw from the prior, moved by what it leaves of the working target, is one from the
        # working posterior. The true likelihood then replaces the working one.
        noise = np.sqrt(white) * sources[: len(white)]
        unexplained = left - noise - covariance.shared_errors(sources[len(white) :])
        gap = noise + white * covariance.solve(unexplained[:, None])[:, 0]
        found = self.nested.expansion(setting, target - gap)
        value += (
            found.log_density.sum()
            + (np.sum(gap**2 / white + np.log(white)) - sources @ sources) / 2
        )
        excess = found.score - gap / white
        passed = covariance.solve((white * excess)[:, None])[:, 0]
        by_source = np.append(np.sqrt(white) * (passed - excess), covariance.by_source(passed))
        return value, solved + passed, by_source - sources

    def _regression(self, theta: Array) -> tuple[Setting, Array, Covariance, Array, Array]:
        """One Newton step from the peak: its target and covariance, and the weights' Gaussian."""
        if self._latest[0] != theta.tobytes() or self._latest[1] is None:
            setting = self.nested.setting(theta)
            working = self.nested.working(setting, self.fitted)
            found = self.nested.step(setting, self.best.weights, *working)
            self._latest = theta.tobytes(), (setting, *working, found.weights, found.factor)
        assert self._latest[1] is not None
        return self._latest[1]

    def _bounded(self, free: Array) -> tuple[Array, Array | float, Array | float]:
        """Weights within the limits, the slope of that smooth map, and the slope of its logarithm."""
        if self.limits is None:
            return free, 1.0, 0.0
        scale = np.minimum(_BEND * self.sds, np.ptp(self.limits, axis=0))
        past = (free - self.limits) / scale
        rises, soft = expit(past), np.logaddexp(0.0, past)
        weights = self.limits[0] + scale * (soft[0] - soft[1])
        stretch = rises[0] * expit(-past[1]) * -np.expm1(past[1] - past[0])
        return weights, stretch, (1 - rises[0] - rises[1]) / scale

    def _confined(self, model: Model) -> Model:
        if not isinstance(curve := model.mean, EquationCurve):
            return model
        best, reach = curve.parameters(self.best.weights), _REACH * curve.expansion @ self.sds
        lower, upper = np.maximum(curve.lower, best - reach), np.minimum(curve.upper, best + reach)
        free = curve.free
        lower, upper = np.where(free, lower, curve.lower), np.where(free, upper, curve.upper)
        return replace(model, mean=replace(curve, lower=lower, upper=upper, best=best))
