"""Choose a latent Gaussian model by its evidence: the curve, then any nugget, then the noise."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from ..arrays import Array, generator, spaced
from ..data.dataset import Dataset
from ..fits.fitted import Part, Ranked
from ..inference.latent.estimation import without_shrinkage
from ..inference.latent.integration import importance_draws, integrated_parts
from ..inference.latent.solution import Solution, solve
from ..models.curves.polynomial import Polynomial
from ..models.dependence import Dependence
from ..models.likelihoods import parse_likelihood
from ..models.model import Model
from ..models.noise import CONSTANT, noise_candidates
from ..models.specs import Spec
from .flat_search import FlatSearch
from .recipe import Recipe
from .score_test import lack_of_fit_p_value
from .searches import search_for

# A family stops growing once a size is this many nats behind its best, and the next one too.
_PAST_PEAK = 4.0
# Noise curves are ranked only if a score test of the residuals' sizes gives a p-value below this.
_HINT_OF_VARYING = 0.02
# The most work in one evaluation of a process, as rows × inducing rows².
_PROCESS_WORK = 1e8


def stand_in(data: Dataset, recipe: Recipe) -> Dataset:
    """Rows on which to place a curve by least squares. For counts they have the logarithms, unscaled."""
    if not parse_likelihood(recipe.likelihood).counts:
        return data
    scaling = replace(data.scaling, target_shift=0.0, target_scale=1.0)
    return replace(data, target=np.log(data.target + 0.5)).with_scaling(scaling)


def inducing_rows(rows: int, inputs: int) -> int:
    """How many a process has, unless the user says."""
    return int(min(rows, np.clip(np.sqrt(_PROCESS_WORK / rows), 50, min(25 + 35 * inputs, 250))))


class LatentSearch:
    """`solutions` has every model that was tried, best first, with ln of its prior probability."""

    def __init__(self, data: Dataset, recipe: Recipe, label: str) -> None:
        likelihood, self.recipe = parse_likelihood(recipe.likelihood), recipe
        placing = (
            replace(recipe, likelihood="gaussian", transform="log") if likelihood.counts else recipe
        )
        self.inner, means = search_for(stand_in(data, recipe), placing, label)
        scaling = self.inner.data.scaling
        self.data = data if scaling is data.scaling else data.with_scaling(scaling)
        self.dependence, self.means = Dependence.of(self.data), self.inner.usable(means)
        if likelihood.counts:
            self.inner.likelihood, self.dependence = (
                likelihood,
                replace(self.dependence, nugget=False),
            )
        if means[0].family == "gp" and means[0].bare:
            self.means = [replace(means[0], size=inducing_rows(*data.x.shape))]
        self.solutions: list[tuple[Solution, float]] = []
        self.varying_log_odds: float | None = None

    def choose(self, test_noise: bool) -> Solution:
        """With `test_noise`, the odds that the noise varies are found even if it is held constant."""
        noises = self._noises(self.recipe.noise)
        mean, best = self._best_curve(noises[0])
        structure, counts = self.data.structure, self.inner.likelihood.counts
        optional = structure and structure.time_model == "auto" and not self.dependence.nugget
        if self.dependence.serial and optional and not counts:
            simple, self.dependence = self.dependence, replace(self.dependence, nugget=True)
            if (rival := self._solved(mean, noises[0])).log_evidence > best.log_evidence:
                self.solutions = [
                    (rival if each is best else each, 0.0) for each, _ in self.solutions
                ]
                best = rival
            else:
                self.dependence = simple
        curves = (self._noises("auto") if test_noise and noises == [CONSTANT] else noises)[1:]
        if curves and (noises[0] != CONSTANT or self._hint_of_varying(best)):
            tried = [(self._solved(mean, each), -np.log(len(curves))) for each in curves]
            if noises[0] == CONSTANT:
                odds = np.logaddexp.reduce([each.log_evidence + prior for each, prior in tried])
                self.varying_log_odds = float(odds - best.log_evidence)
            self.solutions += tried * (len(noises) > 1)
        self.solutions.sort(key=lambda pair: -pair[0].log_evidence - pair[1])
        best = self.solutions[0][0]
        if isinstance(self.inner, FlatSearch):
            self.inner.warn_of_aliased(flat := without_shrinkage(best.model, self.data))
            best = best if flat is best.model else solve(flat, self.data)
        return best

    @property
    def ranked(self) -> tuple[Ranked, ...]:
        return tuple(
            Ranked(
                each.model.name,
                each.model.noise_name,
                each.model.mean.size,
                each.best.effective_parameters,
                each.log_evidence,
                float(prior),
            )
            for each, prior in self.solutions
        )

    def _noises(self, text: str) -> list[Spec]:
        """Constant noise comes first, if it is on offer. Each curve costs far more, so few are."""
        if self.inner.likelihood.counts or self.recipe.prior.noise_precision:
            return [CONSTANT]
        found = noise_candidates(text, *self.data.x.shape)
        if self.inner.likelihood.known_errors and CONSTANT in found:
            return [CONSTANT]
        return [each for each in found if each.size in (0, 1, 5)] if len(found) > 3 else found

    def _solved(self, mean: Spec, noise: Spec) -> Solution:
        model = replace(self.inner.place(mean, noise), dependence=self.dependence)
        if isinstance(self.inner, FlatSearch) and len(self.means) == 1:
            model = without_shrinkage(model, self.data)
        return solve(model, self.data)

    def _best_curve(self, noise: Spec) -> tuple[Spec, Solution]:
        tried: dict[Spec, Solution] = {}
        for _, family in groupby(self.means, lambda spec: spec.family):
            scores: list[float] = []
            for mean in family:
                tried[mean] = self._solved(mean, noise)
                scores.append(tried[mean].log_evidence)
                if len(scores) > 3 and max(scores[-2:]) < max(scores) - _PAST_PEAK:
                    break
        self.solutions = [(each, 0.0) for each in tried.values()]
        return max(tried.items(), key=lambda pair: pair[1].log_evidence)

    def _hint_of_varying(self, solution: Solution) -> bool:
        data = solution.nested.data
        rows = np.flatnonzero(data.measured)
        rows = rows[spaced(len(rows), 2000)]
        sizes = np.abs(innovations(solution)[0][rows])
        return lack_of_fit_p_value(data.x[rows], sizes, np.ones((len(rows), 1))) < _HINT_OF_VARYING


def innovations(solution: Solution) -> tuple[Array, Array]:
    """The working regression's residuals and its Jacobian, less what the dependence predicts of each
    row. They are in the order of `solution.nested.data`."""
    best = solution.best
    left = best.target - solution.nested.function(best.setting, best.weights)
    found = best.covariance.innovations(np.column_stack([left, best.jacobian]))
    return found[:, 0], found[:, 1:]


def unshrunk_part(model: Model, data: Dataset, seed: int) -> Part | None:
    """For a polynomial whose coefficients are shrunk: its posterior under a flat prior, if the rows
    are enough for that."""
    shrunk = model.latent and isinstance(model.mean, Polynomial) and model.weight_prior.groups
    if not shrunk or model.mean.size > min(data.measured.sum() - 3, 100):
        return None
    solution = solve(without_shrinkage(model, data), data)
    return integrated_parts(solution, importance_draws(solution, generator(seed, "unshrunk")))[0]
