"""Set up the one problem that all methods solve on a set of rows, and solve it by a method.

Everything chosen from data is chosen here, from these rows alone: scales, centres and size.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..arrays import generator
from ..data.dataset import Dataset
from ..data.transform import Transform
from ..errors import InputError
from ..fits.fit import Fit, Ranked
from ..inference.method import Method, fit_models, require_support
from ..models.curves import FAMILIES
from ..models.likelihoods import parse_likelihood
from ..models.model import Model
from ..models.noise import CONSTANT, noise_candidates
from ..models.specs import Spec, candidates
from .cautions import (
    about_forced_noise,
    about_known_errors,
    about_model,
    about_negative,
    about_spread,
    model_faults,
)
from .flat_search import FlatSearch
from .formula_search import formula_search
from .lack_of_fit import lack_of_fit
from .noise_checks import noise_faults
from .process_search import ProcessSearch
from .recipe import Recipe
from .scales import STRONG, Scales, about_known_errors_on_logs, about_target, require_positive
from .selection import Search
from .sparse_rows import about_few_rows, about_gap, about_rare_levels

# An average keeps the likeliest models up to this much probability, or this many.
_AVERAGED_MASS = 0.99
_AVERAGED_MOST = 10
# Diagnostics that are log densities of the targets.
_DENSITIES = ("log_evidence", "log_best_fit")
_SYMMETRIC = (
    'This method\'s symmetric intervals mislead here. {} Use --methods hmc (method="hmc"), which '
    "follows that shape."
)


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    models: tuple[Model, ...]
    shares: tuple[float, ...]
    ranked: tuple[Ranked, ...]
    varying_log_odds: float | None
    warnings: tuple[str, ...]
    seed: int
    label: str
    # Why no method can be trusted here.
    faults: tuple[str, ...] = ()
    # The warning that the curve does not fit, if a Gaussian process shows that.
    lack_of_fit: str = ""
    # Why a symmetric interval misleads for an equation's parameters, if it does.
    asymmetry: str = ""
    # ln of the odds for the target's logarithm, if that was weighed and is not what is modelled.
    log_scale_odds: float = 0.0

    @property
    def log_advice(self) -> str:
        """The advice to take the target's logarithm, if the evidence for it is strong."""
        strong = self.log_scale_odds > STRONG
        return about_target(self.data.schema.target, self.log_scale_odds) if strong else ""

    def require(self, method: Method) -> None:
        """Raise InputError if the method cannot fit these models."""
        for model in self.models:
            require_support(method, model)

    def solve(self, method: Method) -> Fit:
        self.require(method)
        rng = generator(self.seed, self.label, method.name)
        return self.with_common_checks(
            fit_models(method, self.models, self.shares, self.data.modelled, rng), method
        )

    def with_common_checks(self, fit: Fit, method: Method) -> Fit:
        """Add the warnings that apply to every method, and the ranking of the models. The fit is
        to the modelled rows, and comes back with the user's."""
        faults = (*self.faults, *noise_faults(fit))
        scatter = about_known_errors(fit, self.ranked[0].effective_parameters)
        transform, symmetric = (
            self.data.transform or Transform(),
            fit.parts[0].posterior.axes is not None,
        )
        jacobian = transform.log_jacobian(self.data.target)
        densities = {
            name: fit.diagnostics[name] + jacobian for name in _DENSITIES if name in fit.diagnostics
        }
        return replace(
            fit,
            data=self.data,
            diagnostics={**fit.diagnostics, **densities},
            warnings=(
                *faults,
                *filter(None, [self.log_advice]),
                *fit.warnings,
                *filter(None, [self.lack_of_fit]),
                *about_few_rows(self.data),
                *about_gap(fit),
                *about_rare_levels(self.data, method),
                *about_spread(fit),
                *scatter,
                *self.warnings,
                *[_SYMMETRIC.format(self.asymmetry)] * bool(symmetric and self.asymmetry),
                *([] if transform.log_target else about_negative(fit, self.log_scale_odds)),
            ),
            trusted=fit.trusted and not faults,
            method=method.name,
            ranked=tuple(
                replace(each, log_evidence=each.log_evidence + jacobian) for each in self.ranked
            ),
            varying_log_odds=self.varying_log_odds,
        )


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
    if log_target := recipe.transform == "log":
        require_positive(data)
    scales, chooses = Scales(data, recipe, label), recipe.model == "auto" and recipe.curve == "gp"
    advises = not chooses and test_curve and label == "all"

    def on(transform: Transform) -> Problem:
        given = data if transform == Transform() else replace(data, transform=transform)
        found = _on_scale(given.modelled, recipe, label, test_noise, test_curve)
        same = found.data is given.modelled
        return replace(found, data=given if same else given.with_scaling(found.data.scaling))

    problem = on(scales.best(log_target) if chooses else Transform(log_target))
    if scales.target_may_be_logged and (chooses or advises) and not problem.faults:
        lead = scales.lead_of_log(problem.models[0], problem.varying_log_odds)
        if lead > STRONG and chooses:
            return on(scales.best(True))
        problem = replace(problem, log_scale_odds=lead)
    if log_target:
        problem = replace(problem, faults=(*problem.faults, *about_known_errors_on_logs(data)))
    if advises:
        advice = scales.about_inputs(scales.best(log_target))
        problem = replace(problem, warnings=(*advice, *problem.warnings))
    return problem


def _on_scale(
    data: Dataset, recipe: Recipe, label: str, test_noise: bool, test_curve: bool
) -> Problem:
    """For rows that are already on the scales that they are modelled on."""
    if recipe.model == "stack" and parse_likelihood(recipe.likelihood).single_output:
        from .stack import stacked  # It sets up its two parts through this function.

        return stacked(data, replace(recipe, transform="none"), label, test_noise)
    search, means = _search(data, recipe, label)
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
    models = tuple(map(search.finished, ranking[:count]))
    likelihood, tested = (
        parse_likelihood(recipe.likelihood),
        test_curve and label == "all" and not search.faults,
    )
    return Problem(
        data,
        models,
        tuple(shares[:count] / shares[:count].sum()),
        tuple(each.entry for each in ranking),
        log_odds,
        (
            *about_model(models[0], data),
            *search.warnings,
            *about_forced_noise(log_odds if forced else None),
        ),
        recipe.seed,
        label,
        (*search.faults, *model_faults(models[0], data)),
        lack_of_fit(models[0], data, likelihood, recipe.seed) if tested else "",
        search.asymmetry,
    )


def _search(data: Dataset, recipe: Recipe, label: str) -> tuple[Search, list[Spec]]:
    """The kind of search that the recipe calls for, and the curves for it to rank."""
    if recipe.formula:
        stated = formula_search(data, recipe, label)
        return stated, stated.means
    means = candidates(recipe.curve, *data.x.shape)
    process = FAMILIES[means[0].family].own_size is not None
    kind = FlatSearch if recipe.prior.flat_weights else ProcessSearch if process else Search
    return kind(data, recipe.prior, recipe.seed, label, parse_likelihood(recipe.likelihood)), means
