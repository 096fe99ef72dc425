"""Whether the target, or an input that spans decades, is better modelled by its logarithm.

Fits on different scales are compared by the density that each gives the user's own targets, which takes
the Jacobian of the logarithm (Box and Cox 1964). Only strong evidence changes a scale.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, generator
from ..checks.subject import STRONG
from ..data.dataset import Dataset
from ..data.text import listed
from ..data.transform import Transform, log_threshold
from ..errors import InputError
from ..findings import Finding, caution, fault, use
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..models.likelihoods.gaussian import Gaussian
from ..models.model import Model
from ..models.noise import CONSTANT
from ..models.placing import place_model
from ..models.prior import Prior
from ..models.specs import candidates
from .recipe import Recipe

# The rows on which a Gaussian process, or least squares, compares the scales.
_PROCESS_ROWS, _LEAST_SQUARES_ROWS = 300, 2000
# Over a smaller ratio of the largest to the smallest value, a logarithm is all but a straight line.
_TARGET_RATIO = 3.0
# Ratings and small counts have too few values for a density to tell.
_FEWEST_VALUES = 10

# The evidence and the optimum of a Gaussian process on each of some scales.
Tried = dict[Transform, tuple[float, Optimum | None]]


def require_positive(data: Dataset) -> None:
    if len(bad := np.flatnonzero(data.target <= 0)):
        raise InputError(
            f"The logarithm of {data.schema.target} needs every value above zero, and it is "
            f"{data.target[bad[0]]:g} in {data.describe(bad)}. Leave out such rows, or use --transform "
            'none (transform="none") and no log on the left side.'
        )


def about_known_errors_on_logs(data: Dataset) -> list[Finding]:
    """Each known error is divided by its own row's target, so a row that came out high by chance gets
    more weight. That matters once errors of a set size are a good part of the values."""
    if data.target_sd is None or np.ptp(relative := data.target_sd / data.target) < 0.15:
        return []
    message = (
        f"The known errors reach {relative.max():.0%} of {data.schema.target}, which is too large to carry "
        "over to its logarithm. The curve is then biased upwards, and its error bars are too narrow."
    )
    cure = use("Fit the target itself, with {} and no log on the left side.", transform="none")
    return [fault("known-errors-on-log-scale", message, cure)]


@dataclass(frozen=True, eq=False)
class Scales:
    """The evidence about the scales, on one set of rows."""

    data: Dataset
    recipe: Recipe
    label: str
    _tried: Tried = field(default_factory=dict)

    @cached_property
    def target_may_be_logged(self) -> bool:
        data, recipe, prior = self.data, self.recipe, self.recipe.prior
        stated = prior.noise_precision or prior.noise_level or data.target_sd is not None
        return bool(
            recipe.transform == "auto"
            and recipe.may_log
            and not recipe.joint
            and 0 < _TARGET_RATIO * data.target.min() < data.target.max()
            and not (
                stated or recipe.states_noise or (recipe.formula and recipe.formula.has_offsets)
            )
            and data.input_sd is None
            and recipe.distribution.conjugate
            and len(np.unique(data.target[:1000])) >= _FEWEST_VALUES
        )

    def best(self, log_target: bool) -> Transform:
        """For the target on this scale, with the logarithms of any inputs that the evidence favours."""
        plain = Transform(log_target, chosen=log_target and self.recipe.transform == "auto")
        if not any(self._thresholds):
            return plain
        logged = replace(plain, thresholds=self._thresholds)
        return logged if self._evidence(logged) > self._evidence(plain) + STRONG else plain

    def lead_of_log(self, model: Model, varying_log_odds: float | None) -> float:
        """ln of the odds for the target's logarithm with constant noise, over this model of the target
        itself. `varying_log_odds` is what that model gains if its noise varies."""
        if not model.mean.has_tangent:
            lead, rows = self.process_lead, _PROCESS_ROWS
        else:
            lead, rows = self._least_squares_lead(model), _LEAST_SQUARES_ROWS
        gain = 0.0 if model.constant_noise else max(varying_log_odds or 0.0, 0.0)
        return lead - gain * min(rows / len(self.data), 1.0)

    def about_inputs(self, transform: Transform) -> list[Finding]:
        """The advice for a named model, which takes no logarithm by itself."""
        if not (names := transform.logged_inputs(self.data.schema.names)):
            return []
        message = (
            f"The input {listed(names)} spans decades, and the evidence strongly favours its "
            "logarithm. Write that into terms or an equation."
        )
        return [caution("log-input", message, use("Or use {}, which takes it.", model="auto"))]

    @cached_property
    def _thresholds(self) -> tuple[float, ...]:
        data, recipe = self.data, self.recipe
        if (
            recipe.transform == "none"
            or recipe.formula
            or data.input_sd is not None
            or recipe.joint
        ):
            return ()
        # Most inputs have a negative value among their first few.
        possible = data.inputs[:50].min(axis=0) >= 0
        return tuple(
            log_threshold(data.inputs[:, n]) if each else 0.0 for n, each in enumerate(possible)
        )

    def _sample(self, count: int) -> Dataset:
        if len(self.data) <= count:
            return self.data
        rows = generator(self.recipe.seed, self.label, "scales").choice(
            len(self.data), count, False
        )
        return self.data.subset(np.sort(rows))

    @cached_property
    def process_sample(self) -> Dataset:
        """The rows on which a Gaussian process compares the scales."""
        return self._sample(_PROCESS_ROWS)

    @cached_property
    def process_lead(self) -> float:
        """ln of the odds for the target's logarithm on those rows, with constant noise on both scales."""
        logged, plain = self.best(True), self.best(False)
        found, start = self._evidence(logged), self._tried[logged][1]
        # One climb from the logarithm's optimum is quick. If that wins, a full search could only win by more.
        if plain not in self._tried and (lead := found - self._process(plain, start)[0]) < -STRONG:
            return lead
        return found - self._evidence(plain)

    def _evidence(self, transform: Transform) -> float:
        if transform not in self._tried:
            self._tried[transform] = self._process(transform)
        return self._tried[transform][0]

    def _process(
        self, scales: Transform, start: Optimum | None = None
    ) -> tuple[float, Optimum | None]:
        """The evidence and the optimum of a Gaussian process with constant noise. Its flat priors are in
        scaled units on any scale."""
        sample = replace(self.process_sample, scaled=True, transform=scales)
        data = sample.modelled
        if not np.ptp(data.target) > 0:
            return 0.0, None
        (spec,) = candidates("gp", *data.x.shape)
        model = place_model(
            spec, CONSTANT, Prior(), Gaussian().for_rows(data), data, self.recipe.seed, self.label
        )
        optimum = solver_for(model, data).rank(generator(self.recipe.seed), start)
        jacobian = scales.log_jacobian(sample.target) - np.log(data.scaling.target_scale)
        return optimum.log_evidence + jacobian, optimum

    def _least_squares_lead(self, model: Model) -> float:
        """The same curve has the same number of weights on both scales. An equation keeps its meaning,
        so both its sides take the logarithm, and it is refitted to first order."""
        sample, scaling, curve = self._sample(_LEAST_SQUARES_ROWS), self.data.scaling, model.mean
        x, y, weights = scaling.inputs(sample.inputs), sample.target, curve.initial(generator(0))
        design, errors, log_errors = curve.jacobian(weights, x), y, np.log(y)
        log_design = design
        if curve.linear and curve.intercept is None:
            return (
                0.0  # Without an intercept, a change of unit would change the fit to the logarithm.
            )
        if not curve.linear:
            fitted = curve.values(weights[None], x)[0] * scaling.target_scale + scaling.target_shift
            if not fitted.min() > 0:
                return -np.inf
            errors = y - fitted
            log_errors = np.log(y / fitted)
            log_design = design / fitted[:, None]
        if (spare := len(y) - curve.size) < _FEWEST_VALUES / 2:
            return 0.0
        ratio = _residual_norm(design, errors) / _residual_norm(log_design, log_errors)
        return float(spare * (np.log(ratio) - np.log(y).mean()))


def _residual_norm(design: Array, target: Array) -> float:
    design = design / (np.linalg.norm(design, axis=0) + 1e-300)
    left = np.linalg.norm(target - design @ np.linalg.lstsq(design, target)[0])
    return max(float(left), 1e-12 * float(np.linalg.norm(target)), 1e-150)
