"""The one problem that all methods solve on a set of rows, and its solution by a method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import generator
from ..checks.parameters import SKEWED
from ..checks.registry import check_fit
from ..checks.subject import FitSubject
from ..data.dataset import Dataset
from ..data.transform import Transform
from ..errors import InputError
from ..findings import Finding, caution, fault, use
from ..fits.fit import Fit
from ..fits.fitted import Part, Ranked
from ..fits.profiles import ProfileEnds
from ..methods.contract import Method, require_support
from ..models.model import Model
from .recipe import Recipe
from .remedies import Options

# Diagnostics that are log densities of the targets.
_DENSITIES = ("log_evidence", "log_best_fit")
_EVIDENCE = ("log_evidence", "log_occam_factor")
# The code of the finding that the noise was held constant against the evidence.
NOISE_HELD = "noise-held-constant"
# That of the finding that a method got the model as it was stated, and not what the rows call for.
TOO_SIMPLE = "model-too-simple"


@dataclass(frozen=True, eq=False)
class Choice:
    """The models that a search chose, their shares of the predictions, and all that it ranked."""

    models: tuple[Model, ...]
    shares: tuple[float, ...]
    ranked: tuple[Ranked, ...]


@dataclass(frozen=True, eq=False)
class Problem:
    """label: names the rows.
    steady: the choice among models with constant noise, if the search preferred a noise curve.
    varying_log_odds, unshrunk, profiles: as for a Fit.
    checks: the findings about the model, which every fit shares.
    log_scale_odds: ln of the odds for the target's logarithm, if that was weighed and is not modelled.
    uncured: sets up the problem as the user stated it, if the rows called for more than that.
    """

    data: Dataset
    recipe: Recipe
    label: str
    choice: Choice
    steady: Choice | None
    varying_log_odds: float | None
    checks: tuple[Finding, ...]
    log_scale_odds: float = 0.0
    unshrunk: Part | None = None
    profiles: tuple[ProfileEnds, ...] = ()
    uncured: "Callable[[], Problem] | None" = None

    @property
    def model(self) -> Model:
        """The most probable of those chosen."""
        return self.choice.models[0]

    def generator(self, *names: str) -> np.random.Generator:
        """Random numbers that depend only on the seed, on these rows' label and on the names."""
        return generator(self.recipe.seed, self.label, *names)

    def require(self, method: Method) -> None:
        """Raise InputError if the method can fit neither these models nor those that the user stated."""
        if self.uncured and not self._suits(method):
            self.uncured().require(method)
        else:
            self._require_own(method)

    def solve(self, method: Method) -> Fit:
        """A method that cannot fit what the rows call for gets the model that the user stated."""
        if self.uncured and not self._suits(method):
            message = (
                f"The rows call for a model that the method {method.name} cannot fit, so it has taken "
                "the simpler one. Its error bars can be far too narrow."
            )
            limited = fault(TOO_SIMPLE, message, use(method="evidence"))
            return self.uncured().solve(method).with_findings([limited])
        self._require_own(method)
        choice, rng = self._choice_for(method), self.generator(method.name)
        return self.finished(
            method.fit_average(choice.models, choice.shares, self.data.modelled, rng), method
        )

    def _require_own(self, method: Method) -> None:
        for model in self._choice_for(method).models:
            require_support(method, model, self.data)

    def _suits(self, method: Method) -> bool:
        try:
            self._require_own(method)
        except InputError:
            return False
        return self._choice_for(method).models[0].constant_noise or not method.constant_noise_only

    def finished(self, fit: Fit, method: Method) -> Fit:
        """Add the findings of the checks, and the ranking of the models. The fit is to the modelled rows,
        and comes back with the user's."""
        choice, transform = self._choice_for(method), self.data.transform or Transform()
        jacobian = transform.log_jacobian(self.data.target[self.data.measured])
        diagnostics = {
            name: value + jacobian if name in _DENSITIES else value
            for name, value in fit.diagnostics.items()
            if name not in _EVIDENCE or _has_evidence(fit.parts[0].model)
        }
        # A formula's noise curves share its flat prior, so their differences have a meaning.
        unranked = self.model.mean.stated and not _has_evidence(self.model)
        offset = -choice.ranked[0].log_evidence if unranked else jacobian
        fit = replace(fit, profiles=self._profiles_for(fit, method))
        options = Options(self.recipe, self.data, choice.models[0])
        return replace(
            fit,
            data=self.data,
            diagnostics=diagnostics,
            checks=tuple(
                options.with_offered_remedies(each, method) for each in self._findings(fit, method)
            ),
            method=method.name,
            unshrunk=self.unshrunk if fit.parts[0].model.latent else None,
            ranked=tuple(
                replace(each, log_evidence=each.log_evidence + offset) for each in choice.ranked
            ),
            varying_log_odds=self.varying_log_odds,
        )

    def _profiles_for(self, fit: Fit, method: Method) -> tuple[ProfileEnds, ...]:
        if method.quotes_profiles:
            return self.profiles
        if fit.parts[0].posterior.axes is not None:
            return ()
        return tuple(each.open_ends() for each in self.profiles if each.is_open)

    def _choice_for(self, method: Method) -> Choice:
        return self.steady if self.steady and method.constant_noise_only else self.choice

    def _findings(self, fit: Fit, method: Method) -> list[Finding]:
        """The faults of the model come before the method's, which they may have caused."""
        gamma = self.choice.ranked[0].effective_parameters
        own = check_fit(FitSubject(fit, self.data, method, gamma, self.log_scale_odds, self.checks))
        if self._choice_for(method) is not self.choice:
            message = (
                f"The method {method.name} can fit only constant noise, and the data favour noise "
                "that varies. Its error bars are too narrow at some inputs and too wide at others."
            )
            own.insert(0, caution(NOISE_HELD, message, use(method="evidence")))
        shared = [each for each in self.checks if each.code != SKEWED]
        faults = [each for each in (*shared, *own) if each.severity == "fault"]
        return [
            *faults,
            *fit.checks,
            *(each for each in (*own, *shared) if each.severity != "fault"),
        ]


def _has_evidence(model: Model) -> bool:
    """Each weight with a flat prior adds an arbitrary constant to the log evidence, so a useless term can
    raise it. Only a flat intercept is allowed, which is the same in every model."""
    return set(model.weight_prior.flat) <= {model.mean.intercept}
