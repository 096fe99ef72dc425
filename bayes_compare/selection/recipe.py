"""The user's choices, before they meet any rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.transform import TRANSFORMS
from ..errors import InputError, require_count, unknown
from ..models.curves import FAMILIES
from ..models.formulas import Formula, Terms, formula_of
from ..models.likelihoods import Likelihood, parse_likelihood
from ..models.noise import OF_MEAN
from ..models.prior import Prior

_MULTI_OUTPUT_MODEL = "mlp:8"
DEPENDENCES = ("auto", "none")


@dataclass(frozen=True)
class Recipe:
    """model: a spec, or anything that `formula_of` takes. It is kept as text, beside its `formula`.
    dependence: `auto` looks for groups and series that nobody stated, and fits them.
    ruled_out: the likelihoods that `auto` must not choose, since some row to be scored could not occur.
    may_log: whether the transform `auto` may take the target's logarithm.
    joint: whether there are several targets, whose correlation is fitted on their own scales.
    correlated: whether the user asked for that correlation.
    target_in_model: whether only the formula says which column is the target.
    """

    model: Any
    noise: str
    prior: Prior
    seed: int
    likelihood: str = "gaussian"
    transform: str = "auto"
    dependence: str = "none"
    formula: Formula | None = None
    ruled_out: frozenset[str] = frozenset()
    may_log: bool = True
    joint: bool = False
    correlated: bool = False
    target_in_model: bool = False

    def __post_init__(self) -> None:
        require_count("seed", self.seed, 0)
        if not isinstance(self.prior, Prior):
            raise InputError(f"prior must be a bayes_compare.Prior, not {self.prior!r}.")
        formula = self.formula or formula_of(self.model)
        for name in ("model", "noise", "likelihood", "transform", "dependence"):
            text = str(getattr(self, name)).strip()
            object.__setattr__(
                self, name, text if name == "noise" and "~" in text else text.lower()
            )
        self.noise_terms  # noqa: B018  Raises for a syntax error.
        if self.transform not in TRANSFORMS:
            raise unknown("transform", self.transform, TRANSFORMS)
        if self.dependence not in DEPENDENCES:
            raise unknown("dependence", self.dependence, DEPENDENCES)
        if formula:
            self._adopt(formula)
        if not (likelihood := self.distribution).single_output:
            if self.noise != "auto" or self.prior != Prior():
                raise InputError(
                    f"A {likelihood} has its own noise and prior, so leave both as they are."
                )
            if formula:
                raise InputError(
                    f"A {likelihood} has a curve for each branch, so it cannot take an equation or "
                    'terms. For outliers, use --likelihood student (likelihood="student").'
                )
            if self.model in ("auto", "mlp"):
                object.__setattr__(self, "model", _MULTI_OUTPUT_MODEL)

    def _adopt(self, formula: Formula) -> None:
        if (
            self.prior.weight_precision
            or self.prior.shared_intercept
            or self.prior.groups != "auto"
        ):
            raise InputError(
                "The parameters of an equation or of terms are not shrunk, so leave out "
                "weight_precision, shared_intercept and groups. An equation takes a prior for each "
                "parameter, as in --priors k=0.5+-0.1 (bc.Equation(..., priors={'k': (0.5, 0.1)}))."
            )
        if formula.left.log and self.transform == "none":
            raise InputError("The left side takes a logarithm, so the transform cannot be none.")
        object.__setattr__(self, "formula", formula)
        object.__setattr__(self, "model", str(formula))
        if formula.left.log:
            object.__setattr__(self, "transform", "log")

    @property
    def distribution(self) -> Likelihood:
        """The likelihood. Under `auto` it is Gaussian until the rows call for another."""
        return parse_likelihood("gaussian" if self.likelihood == "auto" else self.likelihood)

    @property
    def is_textbook(self) -> bool:
        """Whether one level of noise was stated, which leaves nothing else about the noise to choose."""
        return self.noise == "constant" or bool(self.prior.noise_precision)

    @property
    def chooses_likelihood(self) -> bool:
        return self.likelihood == "auto" and not self.is_textbook

    @property
    def chooses_dependence(self) -> bool:
        return self.dependence == "auto" and not self.is_textbook

    @property
    def noise_terms(self) -> Terms | None:
        """The terms for the logarithm of the noise sd, if the user wrote any."""
        if "~" not in self.noise:
            return None
        terms = Terms(self.noise)
        terms.require_plain("Among the terms of the noise")
        if () not in terms.expanded(["."]):
            raise InputError("The terms of the noise must keep their intercept, as in ~ site.")
        return terms

    @property
    def states_noise(self) -> bool:
        """Whether the user said what the noise depends on."""
        return self.noise in OF_MEAN or "~" in self.noise

    @property
    def curve(self) -> str:
        """The model's spec, with `auto` resolved."""
        if self.model != "auto":
            return self.model
        return "basis" if self.prior.is_about_weights else "gp"

    @property
    def multimodal(self) -> bool:
        """Whether either curve is of a family with many modes, such as a network."""
        families = (FAMILIES.get(each.partition(":")[0]) for each in (self.model, self.noise))
        return self.model == "stack" or any(each and each.multimodal for each in families)

    @property
    def basis_reason(self) -> str:
        """Why `auto` is a basis and not a Gaussian process, if it is."""
        basis = self.model == "auto" and self.prior.is_about_weights
        return "the prior is about the weights of a basis" if basis else ""


def with_correlation(recipe: Recipe, correlation: str) -> Recipe:
    """The recipe, knowing whether the user stated a correlation between the targets' noise."""
    return replace(recipe, correlated=correlation not in ("auto", "none"))


def scored_on(recipe: Recipe, targets: Array) -> Recipe:
    """The recipe for fits that are to be scored on these targets. None may choose a scale or a likelihood
    under which one of them could not occur."""
    whole = bool(targets.min() >= 0 and (targets == np.round(targets)).all())
    possible = {
        "binomial": whole and targets.max() <= 1,
        "poisson": whole,
        "gamma": targets.min() > 0,
    }
    return replace(
        recipe,
        may_log=recipe.may_log and bool(targets.min() > 0),
        ruled_out=recipe.ruled_out | {name for name, can in possible.items() if not can},
    )
