"""Pose the problem that a recipe states on a set of rows: its scales, its centres and its size.

What the recipe leaves open of the likelihood and the dependence is at its simplest here.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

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
from ..models.curves.process import CHEAP_ROWS
from ..models.likelihoods.student import Student
from ..models.model import Model
from ..models.noise import CONSTANT
from .combinations import latent_reason, require_workable
from .group_terms import group_terms
from .problem import NOISE_HELD, Choice, Problem
from .recipe import Recipe
from .scales import Scales, Tried, about_known_errors_on_logs, require_positive
from .search import Candidate, Search
from .shortlist import Shortlist, aliased_findings, on_link_scale, shortlist_for
from .stated_noise import stated_noise

# An average keeps the likeliest models up to this much probability, or this many.
_AVERAGED_MASS = 0.99
_AVERAGED_MOST = 10
# A lead on a sample, in nats, that the rest of the rows will not overturn.
_CLEAR = 3 * STRONG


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


@dataclass(eq=False)
class Memory:
    """The fits of a Gaussian process that one posing leaves for the next, on the same rows.

    scales: by likelihood, for those that have a link; and under None for the others.
    searches: under Gaussian noise on independent rows, by the scales that they were made on.
    """

    scales: dict[str | None, Tried] = field(default_factory=dict)
    searches: dict[Transform | None, Search] = field(default_factory=dict)


def pose(
    data: Dataset,
    recipe: Recipe,
    label: str,
    test_noise: bool,
    thorough: bool,
    memory: Memory | None = None,
) -> Posed:
    """The arguments are those of `set_up`. If `thorough`, scales that it may not choose are weighed too."""
    findings = require_posable(data, recipe)
    chosen, about_inputs = _on_best_scales(
        data, recipe, label, test_noise, thorough, memory or Memory()
    )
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
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, thorough: bool, memory: Memory
) -> tuple[_Selection, list[Finding]]:
    """The model `auto` takes the logarithms that the evidence favours. Any other is only told of them."""
    link = recipe.likelihood if recipe.distribution.own_scatter else None
    scales = Scales(on_link_scale(data, recipe), recipe, label, memory.scales.setdefault(link, {}))
    log_target = recipe.transform == "log"
    chooses = recipe.model == "auto" and recipe.curve == "gp"

    def on(log_target: bool, recipe: Recipe = recipe) -> _Selection:
        transform = scales.best(log_target) if chooses else Transform(log_target)
        return _select(transformed(data, transform), recipe, label, test_noise, memory)

    if chooses and _sample_favours_logarithm(scales):
        return on(True), []
    chosen = on(log_target)
    problem = chosen.problem
    if scales.target_may_be_logged and (chooses or thorough) and not has_fault(problem.checks):
        lead = 0.0
        if chooses and _is_undecided_on_sample(scales, problem):
            logged = on(True)
            # As with few rows, the logarithm must win without the help of a noise curve.
            steady = replace(logged.problem, choice=logged.problem.steady or logged.problem.choice)
            if _scaled_evidence(steady) > _scaled_evidence(problem) + STRONG:
                return logged, []
        elif not problem.model.latent:
            lead = scales.lead_of_log(problem.model, problem.varying_log_odds)
        else:
            with suppress(InputError):  # An equation may have no logarithm.
                logged = on(True, replace(recipe, transform="log", noise="constant"))
                lead = _scaled_evidence(logged.problem) - _scaled_evidence(problem)
        if lead > STRONG and chooses:
            return on(True), []
        chosen = replace(chosen, problem=replace(problem, log_scale_odds=lead))
    return chosen, scales.about_inputs(scales.best(log_target)) if thorough and not chooses else []


def _sample_favours_logarithm(scales: Scales) -> bool:
    """For many rows: whether a few of them show that a search on the target's own scale would be wasted."""
    data, recipe = scales.data, scales.recipe
    if len(data) <= CHEAP_ROWS or not scales.target_may_be_logged or latent_reason(data, recipe):
        return False
    if scales.process_lead < _CLEAR:
        return False
    sample = transformed(scales.process_sample, scales.best(False))
    own = _select(sample, recipe, scales.label, False, Memory()).problem
    gain = 0.0 if own.model.constant_noise else own.varying_log_odds or 0.0
    return scales.process_lead - gain > _CLEAR


def _is_undecided_on_sample(scales: Scales, problem: Problem) -> bool:
    """For many rows: whether the logarithm leads on a few of them, so that all must decide."""
    return len(scales.data) > CHEAP_ROWS and not problem.model.latent and scales.process_lead > 0


def transformed(data: Dataset, transform: Transform) -> Dataset:
    return data if transform == Transform() else replace(data, transform=transform)


def _scaled_evidence(problem: Problem) -> float:
    """For the user's targets, with each flat prior in scaled units, as it is on any scale."""
    data, flat = problem.data, len(problem.model.weight_prior.flat)
    jacobian = (data.transform or Transform()).log_jacobian(data.target[data.measured])
    return (
        problem.choice.ranked[0].log_evidence + jacobian - flat * np.log(data.scaling.target_scale)
    )


def _select(
    given: Dataset, recipe: Recipe, label: str, test_noise: bool, memory: Memory
) -> _Selection:
    """Search for the model on the scales that these rows have."""
    likelihood, latent = recipe.distribution, bool(latent_reason(given, recipe))
    grouped = group_terms(shortlist_for(given.modelled, recipe, label), recipe, label)
    shortlist = grouped.shortlist
    data, means = shortlist.data, shortlist.means
    search = Search(
        data, shortlist.prior, recipe.seed, label, likelihood, grouped.terms if latent else None
    )
    if recipe.curve == "gp" and not latent:
        if recipe.likelihood == Student.kind and given.transform in memory.searches:
            search = memory.searches[given.transform].under_student
        elif likelihood.conjugate:
            memory.searches[given.transform] = search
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
