"""Set up the problem for groups, a series, counts or censored targets."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from . import latent_checks as checks
from .cautions import about_forced_noise
from .count_checks import about_counts, about_dispersion, may_be_counts
from .dependence_checks import objections
from .latent_search import LatentSearch
from .problem import Problem
from .recipe import Recipe


def latent_problem(
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, test_curve: bool
) -> Problem:
    """For rows that are already on the scales that they are modelled on. See `set_up`."""
    search = LatentSearch(data, recipe, label)
    solution, forced = search.choose(test_noise), test_noise and recipe.noise == "constant"
    problem = Problem(
        search.data,
        (solution.model,),
        (1.0,),
        search.ranked,
        search.varying_log_odds,
        (*search.inner.warnings, *about_forced_noise(search.varying_log_odds if forced else None)),
        recipe.seed,
        label,
        (*search.inner.faults, *checks.latent_faults(solution)),
    )
    if not test_curve or label != "all" or problem.faults:
        return problem
    slopes, warnings = checks.missing_slopes(solution), checks.latent_warnings(solution)
    found, best = list(slopes), solution.best
    if solution.model.likelihood.counts:
        overdispersed, narrow = about_dispersion(solution)
        found, warnings = found + overdispersed, warnings + narrow
    elif may_be_counts(rows := solution.nested.data) and not solution.nested.dependence.serial:
        scaling = rows.scaling
        sds = scaling.target_scale * np.sqrt(best.covariance.white)
        found += about_counts(rows, scaling.target_shift + scaling.target_scale * best.fitted, sds)
    flexible = len(search.means) > 1 or solution.model.mean.nonparametric
    misfit, suspicion = checks.latent_lack_of_fit(solution), None
    # Slopes that differ by group would look like a series too.
    if not slopes:
        suspicion = checks.latent_suspicion(solution, flexible, bool(misfit))
    dependent, misfit = objections(suspicion, solution.model, data, misfit)
    parameters = checks.latent_parameters(solution)
    return replace(
        problem,
        warnings=(*problem.warnings, *warnings, *parameters.warnings),
        faults=parameters.faults,
        lack_of_fit=misfit,
        asymmetry=parameters.asymmetry,
        objections=(*dependent, *found),
    )
