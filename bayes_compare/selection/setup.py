"""Set up the one problem that all methods solve on a set of rows.

Everything chosen from data is chosen here, from these rows alone: scales, centres and size.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from ..arrays import generator
from ..checks.outliers import OUTLIERS
from ..checks.registry import check_model
from ..checks.scale import favoured_logarithm
from ..checks.subject import STRONG, Subject
from ..data.dataset import Dataset
from ..data.transform import Transform
from ..errors import InputError
from ..findings import Finding, caution, gravest_first, has_fault
from ..fits.fitted import Part
from ..inference.solvers.base import LaplaceOptions, Optimum
from ..inference.solvers.choice import solver_for
from ..models.curves import FAMILIES
from ..models.input_errors import corrects
from ..models.likelihoods import parse_likelihood
from ..models.model import Model
from ..models.noise import CONSTANT
from ..models.shared.dependence import Dependence
from .combinations import latent_reason, require_workable
from .group_terms import group_terms
from .problem import NOISE_HELD, Choice, Problem
from .recipe import Recipe
from .scales import Scales, about_known_errors_on_logs, require_positive
from .search import Candidate, Search
from .shortlist import Shortlist, aliased_findings, on_link_scale, shortlist_for
from .stack import SetUp, stacked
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


def set_up(
    data: Dataset,
    recipe: Recipe,
    label: str = "all",
    test_noise: bool = False,
    test_curve: bool = True,
) -> Problem:
    """`label` names these rows, and with the seed it decides every random choice on them.

    test_noise: if the noise is held constant, still find out whether the data say that it varies.
    test_curve: make the costly checks. That is done only under the label `all`, since a fold's
        warnings are not shown.
    """
    data = replace(data, transform=None) if data.transform else data
    data.require_fittable()
    require_workable(data, recipe)
    findings = []
    if recipe.transform == "log":
        require_positive(data)
        findings += about_known_errors_on_logs(data)
    if recipe.model == "stack" and parse_likelihood(recipe.likelihood).single_output:
        parts = partial(set_up, test_noise=test_noise, test_curve=test_curve)
        return _stack(data, recipe, label, parts, findings)

    thorough = test_curve and label == "all"
    chosen, about_inputs = _on_best_scales(data, recipe, label, test_noise, thorough)
    problem = chosen.problem
    rows, found = problem.data.modelled, [*problem.checks, *about_inputs, *findings]
    subject = Subject(
        problem.model,
        rows,
        chosen.optimum,
        recipe.formula,
        chosen.searched,
        problem.log_scale_odds,
        recipe.seed,
        found,
    )
    problem = replace(problem, checks=check_model(subject, thorough))
    if len(problem.choice.models) > 1:
        return problem
    if corrects(problem.model, rows) and not problem.model.latent:
        corrected = replace(problem.model, dependence=Dependence(), start=None)
        problem = replace(problem, choice=replace(problem.choice, models=(corrected,)))
    return (
        replace(problem, unshrunk=_unshrunk(problem.model, rows, recipe.seed))
        if thorough
        else problem
    )


def _stack(
    data: Dataset, recipe: Recipe, label: str, parts: SetUp, findings: list[Finding]
) -> Problem:
    """Its parts are given rows that are already on the stated scale, so the scales are checked here."""
    log_target = recipe.transform == "log"
    given = _transformed(data, Transform(log_target))
    problem = stacked(given.modelled, replace(recipe, transform="none"), label, parts)
    checks, lead = [*problem.checks, *findings], 0.0
    if label == "all":
        scales = Scales(data, recipe, label)
        checks += scales.about_inputs(scales.best(log_target))
        if scales.target_may_be_logged:
            lead = scales.lead_of_log(problem.model, problem.varying_log_odds)
    if objections := list(favoured_logarithm(data.schema.target, lead)):
        checks = objections + [each for each in checks if each.code != OUTLIERS]
    return replace(
        problem, data=given, recipe=recipe, checks=gravest_first(checks), log_scale_odds=lead
    )


def _on_best_scales(
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, thorough: bool
) -> tuple[_Selection, list[Finding]]:
    """The model `auto` takes the logarithms that the evidence favours. Any other is only told of them."""
    scales = Scales(on_link_scale(data, recipe), recipe, label)
    log_target = recipe.transform == "log"
    chooses = recipe.model == "auto" and recipe.curve == "gp"

    def on(log_target: bool, recipe: Recipe = recipe) -> _Selection:
        transform = scales.best(log_target) if chooses else Transform(log_target)
        return _select(_transformed(data, transform), recipe, label, test_noise)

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


def _transformed(data: Dataset, transform: Transform) -> Dataset:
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
    likelihood, latent = parse_likelihood(recipe.likelihood), bool(latent_reason(given, recipe))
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


def _unshrunk(model: Model, data: Dataset, seed: int) -> Part | None:
    """For a latent Gaussian model whose coefficients are shrunk: its posterior under a flat prior, if the
    rows are enough for that."""
    if (
        not (model.latent and model.weight_prior.groups)
        or model.mean.stated
        or model.mean.size > min(data.measured.sum() - 3, 100)
    ):
        return None
    if not model.mean.coefficients(
        data.schema.names, data.scaling.input_shift, data.scaling.input_scale
    ):
        return None
    rng = generator(seed, "unshrunk")
    optimum = solver_for(model.without_shrinkage(data), data).optimise(rng)
    return optimum.integrated(LaplaceOptions(), rng).parts[0]
