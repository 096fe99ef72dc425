"""Pose the problem that a recipe states on a set of rows: its scales, its centres and its size.

What the recipe leaves open of the likelihood and the dependence is at its simplest here.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..arrays import generator
from ..checks.subject import STRONG, Subject
from ..data.dataset import Dataset
from ..data.transform import Transform
from ..errors import InputError
from ..findings import Finding, caution, has_fault
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..models.curves import FAMILIES
from ..models.model import Model
from ..models.noise import CONSTANT
from .combinations import latent_reason, require_workable
from .group_terms import group_terms
from .problem import NOISE_HELD, Choice, Problem
from .recipe import Recipe
from .scales import Scales, about_known_errors_on_logs, require_positive
from .search import Candidate, Search
from .shortlist import Shortlist, aliased_findings, on_link_scale, shortlist_for
from .stated_noise import stated_noise

# An average keeps the likeliest models up to this much probability, or this many.
_AVERAGED_MASS = 0.99
_AVERAGED_MOST = 10


@dataclass(frozen=True, eq=False)
class _Selection:
    """What a search found on one scale. `problem` has only the search's own findings."""

    problem: Problem
    optimum: Optimum | None
    searched: bool


@dataclass(frozen=True, eq=False)
class Posed:
    """A problem before its checks, and what they are given.

    data: the rows as they were given, on the user's own scales.
    runner_up: a model that the rows do not rule out, and its share of the predictions.
    """

    data: Dataset
    problem: Problem
    subject: Subject
    runner_up: tuple[Model, float] | None = None

    @property
    def recipe(self) -> Recipe:
        return self.problem.recipe

    @property
    def log_evidence(self) -> float:
        """It can be compared between scales."""
        return _scaled_evidence(self.problem)


def pose(data: Dataset, recipe: Recipe, label: str, test_noise: bool, thorough: bool) -> Posed:
    """The arguments are those of `set_up`. If `thorough`, scales that it may not choose are weighed too."""
    findings = require_posable(data, recipe)
    chosen, about_inputs = _on_best_scales(data, recipe, label, test_noise, thorough)
    problem = chosen.problem
    subject = Subject(
        problem.model,
        problem.data.modelled,
        chosen.optimum,
        recipe.formula,
        chosen.searched,
        problem.log_scale_odds,
        recipe.seed,
        [*problem.checks, *about_inputs, *findings],
    )
    return Posed(data, problem, subject)


def require_posable(data: Dataset, recipe: Recipe) -> list[Finding]:
    """Raise InputError for rows that cannot be fitted so. What is only doubtful comes back as findings."""
    data.require_fittable()
    require_workable(data, recipe)
    if recipe.transform != "log":
        return []
    require_positive(data)
    return about_known_errors_on_logs(data)


def _on_best_scales(
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, thorough: bool
) -> tuple[_Selection, list[Finding]]:
    """The model `auto` takes the logarithms that the evidence favours. Any other is only told of them."""
    scales = Scales(on_link_scale(data, recipe), recipe, label)
    log_target = recipe.transform == "log"
    chooses = recipe.model == "auto" and recipe.curve == "gp"

    def on(log_target: bool, recipe: Recipe = recipe) -> _Selection:
        transform = scales.best(log_target) if chooses else Transform(log_target)
        return _select(transformed(data, transform), recipe, label, test_noise)

    chosen = on(log_target)
    problem = chosen.problem
    if scales.target_may_be_logged and (chooses or thorough) and not has_fault(problem.checks):
        lead = 0.0
        if not problem.model.latent:
            lead = scales.lead_of_log(problem.model, problem.varying_log_odds)
        else:
            with suppress(InputError):  # An equation may have no logarithm.
                logged = on(True, replace(recipe, transform="log", noise="constant")).problem
                lead = _scaled_evidence(logged) - _scaled_evidence(problem)
        if lead > STRONG and chooses:
            return on(True), []
        chosen = replace(chosen, problem=replace(problem, log_scale_odds=lead))
    return chosen, scales.about_inputs(scales.best(log_target)) if thorough and not chooses else []


def transformed(data: Dataset, transform: Transform) -> Dataset:
    return data if transform == Transform() else replace(data, transform=transform)


def _scaled_evidence(problem: Problem) -> float:
    """For the user's targets, with each flat prior in scaled units, as it is on any scale."""
    data, flat = problem.data, len(problem.model.weight_prior.flat)
    jacobian = (data.transform or Transform()).log_jacobian(data.target[data.measured])
    return (
        problem.choice.ranked[0].log_evidence + jacobian - flat * np.log(data.scaling.target_scale)
    )


def _select(given: Dataset, recipe: Recipe, label: str, test_noise: bool) -> _Selection:
    """Search for the model on the scales that these rows have."""
    likelihood, latent = recipe.distribution, bool(latent_reason(given, recipe))
    grouped = group_terms(shortlist_for(given.modelled, recipe, label), recipe, label)
    shortlist = grouped.shortlist
    data, means = shortlist.data, shortlist.means
    search = Search(
        data, shortlist.prior, recipe.seed, label, likelihood, grouped.terms if latent else None
    )
    noises = (
        [stated_noise(recipe, search, means)]
        if recipe.states_noise
        else search.noise_curves(recipe.noise)
    )
    forced = test_noise and noises == [CONSTANT]
    if likelihood.single_output:
        ranking, log_odds = search.choose(means, noises, forced, shortlist.noise_screen)
    elif len(means) == 1 and not FAMILIES[means[0].family].own_size:
        ranking, log_odds = [search.unranked(means[0], recipe.likelihood)], None
    else:
        raise InputError(
            f"A {likelihood} needs a model with a size, such as mlp:8, not {recipe.model!r}."
        )

    choice, optimum = _choice(ranking, recipe, shortlist), ranking[0].optimum
    steady = [each for each in ranking if each.steady]
    findings = shortlist.findings + search.findings
    if shortlist.flat:
        findings += aliased_findings(choice.models[0], data)
        if latent:  # A weight that rests on its prior shows only once that is flat.
            optimum = solver_for(choice.models[0], data).optimise(generator(recipe.seed))
            choice = replace(choice, models=(optimum.model, *choice.models[1:]))
    if forced and log_odds is not None and log_odds >= STRONG:
        message = (
            "The noise was held constant, but the data say that it varies. The error bars are too narrow at "
            "some inputs and too wide at others."
        )
        findings.append(caution(NOISE_HELD, message))
    rows = replace(given, notes=(*given.notes, grouped.note)) if grouped.note else given
    problem = Problem(
        rows if data is rows.modelled else rows.with_scaling(data.scaling),
        recipe,
        label,
        choice,
        _choice(steady, recipe, shortlist)
        if steady and not all(each.constant_noise for each in choice.models)
        else None,
        log_odds,
        tuple(findings),
    )
    return _Selection(problem, optimum, len(means) > 1)


def _choice(ranking: list[Candidate], recipe: Recipe, shortlist: Shortlist) -> Choice:
    """The best model, or for an average the likeliest."""
    shares = softmax([each.score for each in ranking])
    enough = int(np.searchsorted(np.cumsum(shares), _AVERAGED_MASS)) + 1
    count = min(enough, _AVERAGED_MOST) if recipe.model == "average" else 1
    models = [each.model for each in ranking[:count]]
    if shortlist.flat:
        models = [each.without_shrinkage(shortlist.data) for each in models]
    return Choice(
        tuple(models),
        tuple(shares[:count] / shares[:count].sum()),
        tuple(each.entry for each in ranking),
    )
