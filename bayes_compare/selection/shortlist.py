"""The mean curves that a recipe leaves open: one that the user wrote, or some specs to rank."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..data.limits import MAX_CELLS, MAX_WEIGHTS
from ..data.text import first_five
from ..errors import InputError
from ..findings import Finding, caution, has_fault
from ..models.curves import FAMILIES
from ..models.curves.base import Curve
from ..models.formulas.equation import Equation
from ..models.formulas.terms import Terms
from ..models.model import Model
from ..models.prior import Prior
from ..models.rank import NullSpace
from ..models.specs import Spec, candidates, inducing_rows
from .combinations import latent_reason
from .equation_shortlist import Solutions
from .recipe import Recipe
from .terms_setup import stated_curve, terms_curve

# For an equation, noise curves are ranked only if a score test of the residuals' sizes gives a p-value
# below this.
_HINT_OF_VARYING = 0.2
_OR_SHRINK = "or leave out --prior flat (prior=Prior.flat())."


@dataclass(frozen=True, eq=False)
class Placed(Spec):
    """A spec that stands for one curve, which is already placed."""

    curve: Curve | None = None

    def place(self, x: Array, rng: np.random.Generator) -> Curve:
        assert self.curve is not None
        return self.curve

    # Two that hold different curves are different specs.
    __eq__, __hash__ = object.__eq__, object.__hash__


@dataclass(frozen=True, eq=False)
class Shortlist:
    """data: the rows, with the scaling that the curves were placed for.
    prior: under which the curves are ranked.
    flat: whether the chosen curve then gets a flat prior in its place. A flat prior has no normalising
        constant, so the evidence cannot compare bases under it.
    noise_screen: noise curves are ranked only if the residuals' sizes give a p-value below this.
    solutions: of the equation, if the curve is one.
    """

    data: Dataset
    means: list[Spec]
    prior: Prior
    findings: list[Finding] = field(default_factory=list)
    flat: bool = False
    noise_screen: float = np.inf
    solutions: Solutions | None = None


def shortlist_for(data: Dataset, recipe: Recipe, label: str) -> Shortlist:
    """For rows that are already on the scales that they are modelled on. `label` names them."""
    placing = on_link_scale(data, recipe)
    if isinstance(recipe.formula, Terms):
        found = _of_terms(recipe.formula, placing, recipe)
    elif isinstance(recipe.formula, Equation):
        found = _of_equation(Solutions.of(recipe.formula, data, placing, recipe, label), recipe)
    else:
        found = _of_specs(placing, recipe, label)
    same = found.data.scaling is data.scaling
    return replace(found, data=data if same else data.with_scaling(found.data.scaling))


def on_link_scale(data: Dataset, recipe: Recipe) -> Dataset:
    """Rows on which to place a curve by least squares. Under a link they are on its scale, unscaled."""
    likelihood = recipe.distribution
    if not likelihood.own_scatter:
        return data
    scaling = replace(data.scaling, target_shift=0.0, target_scale=1.0)
    return replace(data, target=likelihood.at(data).linked(data.target)).with_scaling(scaling)


def _of_terms(terms: Terms, data: Dataset, recipe: Recipe) -> Shortlist:
    curve, findings = terms_curve(terms, data), []
    if curve.intercept is None:
        # Nothing in the curve could make up for a shift of the target.
        data = data.with_scaling(replace(data.scaling, target_shift=0.0))
    if curve.size >= len(data) + bool(recipe.prior.noise_precision):
        raise InputError(
            f"The terms have {len(curve.labels):,} coefficients for the {len(data):,} rows that "
            "they are fitted to, and an error bar needs more rows than coefficients. Use fewer "
            "terms, or if these rows are a fold, hold none out with --folds 0 (folds=0)."
        )
    if names := curve.aliased_terms(data.schema.names):
        message = (
            f"In these rows, {first_five(names)} is constant or is what other terms add up to, so the fit "
            "leaves it out. Its error bars hold only at inputs where that is still so. Remove a term that "
            "repeats others, or an interaction whose levels never meet."
        )
        findings.append(caution("aliased-terms", message))
    whole = stated_curve(terms, curve, data)
    if whole.size > MAX_WEIGHTS or whole.size * len(data) > MAX_CELLS:
        raise InputError(
            f"With its smooths the model has {whole.size:,} weights for {len(data):,} rows. The limits are "
            f"{MAX_WEIGHTS:,} weights and a product of {MAX_CELLS:,}. Use fewer smooths, or fewer levels."
        )
    prior = replace(recipe.prior, flat_weights=not terms.has_smooths)
    return Shortlist(data, [Placed(recipe.model, whole.size, True, whole)], prior, findings)


def _of_equation(solutions: Solutions, recipe: Recipe) -> Shortlist:
    solved = solutions.with_terms(solutions.equation)
    return Shortlist(
        solutions.linked,
        [Placed(recipe.model, solved.curve.size, True, solved.curve)],
        replace(recipe.prior, flat_weights=False),
        solved.findings,
        noise_screen=0.0 if has_fault(solved.findings) else _HINT_OF_VARYING,
        solutions=solutions,
    )


def _of_specs(data: Dataset, recipe: Recipe, label: str) -> Shortlist:
    means, prior = candidates(recipe.curve, *data.x.shape), recipe.prior
    family = FAMILIES[means[0].family]
    if prior.flat_weights:
        if family.own_size or family.multimodal:
            raise InputError(
                "A Gaussian process, a network and their stack cannot be fitted without a prior on "
                "their weights. For a flat prior, type --model linear, poly:2 or basis "
                f'(model="linear"), {_OR_SHRINK}'
            )
        reasons = [_why_improper(each, data, recipe, label) for each in means]
        if all(reasons):
            raise InputError(reasons[0])
        usable = [each for each, reason in zip(means, reasons, strict=True) if not reason]
        return Shortlist(data, usable, replace(prior, flat_weights=False), flat=True)
    if family.own_size and prior.shared_intercept:
        raise InputError(
            "A Gaussian process has a flat intercept. For shared_intercept, set the model to basis."
        )
    if family.own_size and means[0].bare and latent_reason(data, recipe):
        means = [replace(means[0], size=inducing_rows(*data.x.shape))]
    return Shortlist(data, means, prior)


def _why_improper(mean: Spec, data: Dataset, recipe: Recipe, label: str) -> str:
    """Why the posterior of this curve would be improper under a flat prior, if it would."""
    curve, rows = mean.place(data.x, generator(recipe.seed, label, "centres")), len(data)
    if not curve.linear:
        return f"A flat prior needs a basis. Type --model linear or basis, {_OR_SHRINK}"
    rank = curve.size - NullSpace.of(curve, data.x).nullity
    if rank >= rows and (curve.size > rows or not recipe.prior.noise_precision):
        held_out = "" if label == "all" else "hold out no rows with --folds 0 (folds=0), "
        return (
            f"A flat prior needs more rows than weights, and {mean} has {curve.size:,} weights "
            f"for the {rows:,} rows that it is fitted to. Choose a smaller --model (model=) or "
            f"fewer --inputs, {held_out}{_OR_SHRINK}"
        )
    if rank < curve.size and rank < curve.without_aliased(data.x).size:
        return (
            f"These inputs determine only {rank} of the {curve.size} weights of {mean}, and a "
            f'flat prior cannot settle the rest. Type --model basis (model="basis"), {_OR_SHRINK}'
        )
    return ""


def aliased_findings(model: Model, data: Dataset) -> list[Finding]:
    """For a basis that had to leave out terms when it was given a flat prior."""
    if not (names := model.mean.aliased_terms(data.schema.names)):
        return []
    message = (
        f"In these rows, other terms add up to {first_five(names)}, which the fit leaves out. Its "
        "error bars hold only at inputs where that is still so. Drop an input that repeats others "
        "with --ignore, or lower the degree of --model (model=)."
    )
    return [caution("aliased-terms", message)]
