"""Set up the one problem that all methods solve on a set of rows.

Everything chosen from data is chosen here, from these rows alone: scales, centres and size.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ..data.dataset import Dataset
from ..data.transform import Transform
from ..errors import InputError
from ..inference.latent.input_errors import corrects
from ..models.dependence import Dependence
from ..models.likelihoods import parse_likelihood
from ..models.noise import CONSTANT, noise_candidates
from .cautions import (
    about_forced_noise,
    about_model,
    model_faults,
)
from .combinations import latent_reason, require_workable
from .count_checks import about_zero_errors
from .input_checks import input_faults
from .lack_of_fit import lack_of_fit
from .latent_search import stand_in, unshrunk_part
from .latent_setup import latent_problem
from .objection import Objection
from .plain_checks import plain_objections
from .problem import Problem
from .process_search import ProcessSearch
from .recipe import Recipe
from .scales import STRONG, Scales, about_known_errors_on_logs, require_positive
from .searches import search_for

# An average keeps the likeliest models up to this much probability, or this many.
_AVERAGED_MASS = 0.99
_AVERAGED_MOST = 10


def set_up(
    data: Dataset,
    recipe: Recipe,
    label: str = "all",
    test_noise: bool = False,
    test_curve: bool = True,
) -> Problem:
    """`label` names these rows, and with the seed it decides every random choice on them.

    test_noise: if the noise is held constant, still find out whether the data say that it varies.
    test_curve: test it for lack of fit. That is done only under the label `all`, since a fold's
        warnings are not shown.
    """
    data = replace(data, transform=None) if data.transform else data
    data.require_fittable()
    require_workable(data, recipe)
    latent = bool(latent_reason(data, recipe))
    if log_target := recipe.transform == "log":
        require_positive(data)
    scales = Scales(stand_in(data, recipe), recipe, label)
    chooses = recipe.model == "auto" and recipe.curve == "gp"
    advises = not chooses and test_curve and label == "all"

    def on(transform: Transform, recipe: Recipe = recipe, tested: bool = test_curve) -> Problem:
        given = data if transform == Transform() else replace(data, transform=transform)
        found = (latent_problem if latent else _on_scale)(
            given.modelled, recipe, label, test_noise, tested
        )
        same = found.data is given.modelled
        return replace(found, data=given if same else given.with_scaling(found.data.scaling))

    problem = on(scales.best(log_target) if chooses else Transform(log_target))
    if scales.target_may_be_logged and (chooses or advises) and not problem.faults:
        lead = 0.0 if latent else scales.lead_of_log(problem.models[0], problem.varying_log_odds)
        if latent:
            # An equation may have no logarithm.
            with suppress(InputError):
                steady = replace(recipe, transform="log", noise="constant")
                logged = on(scales.best(True) if chooses else Transform(True), steady, False)
                lead = _scaled_evidence(logged) - _scaled_evidence(problem)
        if lead > STRONG and chooses:
            return on(scales.best(True))
        problem = replace(problem, log_scale_odds=lead)
    if log_target:
        problem = replace(problem, faults=(*problem.faults, *about_known_errors_on_logs(data)))
    if advises:
        advice = scales.about_inputs(scales.best(log_target))
        problem = replace(problem, warnings=(*advice, *problem.warnings))
    if test_curve and label == "all":
        objections = (*about_zero_errors(data), *problem.objections)
        unshrunk = unshrunk_part(problem.models[0], problem.data.modelled, recipe.seed)
        problem = replace(problem, objections=objections, unshrunk=unshrunk)
    return replace(problem, faults=(*input_faults(problem.data.modelled), *problem.faults))


def _scaled_evidence(problem: Problem) -> float:
    """For the user's targets, with each flat prior in scaled units, as it is on any scale."""
    data, flat = problem.data, len(problem.models[0].weight_prior.flat)
    jacobian = (data.transform or Transform()).log_jacobian(data.target[data.measured])
    return problem.ranked[0].log_evidence + jacobian - flat * np.log(data.scaling.target_scale)


def _on_scale(
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, test_curve: bool
) -> Problem:
    """For rows that are already on the scales that they are modelled on."""
    if recipe.model == "stack" and parse_likelihood(recipe.likelihood).single_output:
        from .stack import stacked  # It sets up its two parts through this function.

        return stacked(data, replace(recipe, transform="none"), label, test_noise)
    search, means = search_for(data, recipe, label)
    data, noises = search.data, noise_candidates(recipe.noise, *data.x.shape)
    if search.likelihood.known_errors:
        noises, test_noise = [CONSTANT] if CONSTANT in noises else noises, False
    if recipe.prior.noise_precision:
        if CONSTANT not in noises:
            raise InputError(
                "noise_precision fixes one noise level, so the noise cannot also vary."
            )
        noises, test_noise = [CONSTANT], False
    forced = test_noise and noises == [CONSTANT]
    if search.likelihood.single_output:
        ranking, log_odds = search.choose(means, noises, forced)
    elif len(means) == 1 and not isinstance(search, ProcessSearch):
        ranking, log_odds = [search.unranked(means[0], recipe.likelihood)], None
    else:
        raise InputError(
            f"A {search.likelihood} needs a model with a size, such as mlp:8, not {recipe.model!r}."
        )
    shares = softmax([each.score for each in ranking])
    enough = int(np.searchsorted(np.cumsum(shares), _AVERAGED_MASS)) + 1
    count = min(enough, _AVERAGED_MOST) if recipe.model == "average" else 1
    if isinstance(search, ProcessSearch) and not recipe.needs_basis and data.input_sd is None:
        models = tuple(map(search.tuned, ranking[:count]))
    else:
        models = tuple(map(search.finished, ranking[:count]))
    likelihood, tested = (
        parse_likelihood(recipe.likelihood),
        test_curve and label == "all" and not search.faults,
    )
    misfit = lack_of_fit(models[0], data, likelihood, recipe.seed) if tested else ""
    objections: tuple[Objection, ...] = ()
    if tested:
        objections, misfit = plain_objections(search, ranking[0], len(means) > 1, misfit)
    warnings, faults = about_model(models[0], data), model_faults(models[0], data)
    if len(models) == 1 and corrects(models[0], data):
        models = (replace(models[0], dependence=Dependence(), peak=None),)
    return Problem(
        data,
        models,
        tuple(shares[:count] / shares[:count].sum()),
        tuple(each.entry for each in ranking),
        log_odds,
        (
            *warnings,
            *search.warnings,
            *about_forced_noise(log_odds if forced else None),
        ),
        recipe.seed,
        label,
        (*search.faults, *faults),
        misfit,
        search.asymmetry,
        objections=objections,
    )
