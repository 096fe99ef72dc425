"""Set up the one problem that all methods solve on a set of rows.

Everything chosen from data is chosen here, from these rows alone.
"""

from dataclasses import replace
from functools import partial

from ..arrays import generator
from ..checks.outliers import OUTLIERS
from ..checks.parameters import profile_ends
from ..checks.registry import check_model
from ..checks.scale import favoured_logarithm
from ..checks.sparse_rows import about_few_rows
from ..data.dataset import Dataset
from ..data.transform import Transform
from ..findings import gravest_first
from ..fits.fitted import Part
from ..inference.solvers.base import LaplaceOptions
from ..inference.solvers.choice import solver_for
from ..models.input_errors import corrects
from ..models.model import Model
from ..models.shared.dependence import Dependence
from .cures import cured
from .posing import Memory, Posed, pose, require_posable, transformed
from .problem import Problem
from .recipe import Recipe
from .scales import Scales
from .smearing import with_smearing
from .stack import SetUp, stacked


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
    if notes := [each for each in about_few_rows(data) if each not in data.notes]:
        data = replace(data, notes=(*data.notes, *notes))
    thorough = test_curve and label == "all"
    as_stated = partial(_as_stated, test_noise=test_noise, thorough=thorough)
    if recipe.model == "stack" and recipe.distribution.single_output:
        return _stack(data, recipe, label, as_stated)

    posing = partial(pose, label=label, test_noise=test_noise, thorough=thorough, memory=Memory())
    plain = posing(data, recipe)
    best = cured(plain, posing)
    problem = _checked(best, thorough)
    if best is plain:
        return problem
    return replace(problem, recipe=recipe, uncured=partial(as_stated, data, recipe, label))


def _as_stated(
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, thorough: bool
) -> Problem:
    """With none of the cures."""
    thorough = thorough and label == "all"
    return _checked(pose(data, recipe, label, test_noise, thorough), thorough)


def _checked(posed: Posed, thorough: bool) -> Problem:
    """The problem with its findings, and with all that its fits share."""
    subject, rows = posed.subject, posed.subject.data
    problem = replace(
        posed.problem,
        data=with_smearing(posed.problem.data, subject),
        checks=check_model(subject, thorough),
    )
    if len(problem.choice.models) > 1:
        return problem
    if corrects(problem.model, rows) and not problem.model.latent:
        corrected = replace(problem.model, dependence=Dependence(), start=None)
        problem = replace(problem, choice=replace(problem.choice, models=(corrected,)))
    if posed.runner_up:
        other, share = posed.runner_up
        choice = replace(problem.choice, models=(problem.model, other), shares=(1 - share, share))
        problem = replace(problem, choice=choice)
    if problem.label != "all":
        return problem
    return replace(
        problem,
        unshrunk=_unshrunk(problem.model, rows, subject.seed),
        profiles=profile_ends(subject),
    )


def _stack(data: Dataset, recipe: Recipe, label: str, parts: SetUp) -> Problem:
    """Its parts are given rows that are already on the stated scale, so the scales are checked here."""
    findings, log_target = require_posable(data, recipe), recipe.transform == "log"
    given = transformed(data, Transform(log_target))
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
