"""For an equation or terms the curve is given, so only the noise is searched for."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, generator, spaced
from ..data.dataset import Dataset
from ..data.text import first_five
from ..errors import InputError
from ..models.curves import Curve
from ..models.formulas import Equation, Terms
from ..models.likelihoods import Likelihood, parse_likelihood
from ..models.noise import CONSTANT
from ..models.specs import Spec
from .equation_setup import about_lookalikes, unsolved_curve, written_out
from .equation_solution import solve
from .parameter_checks import check_parameters
from .recipe import Recipe
from .score_test import lack_of_fit_p_value
from .selection import Candidate, Search
from .terms_setup import terms_curve

# Noise curves are ranked only if a score test of the residuals' sizes gives a p-value below this.
_HINT_OF_VARYING = 0.2


@dataclass(frozen=True, eq=False)
class Stated(Spec):
    """A spec that stands for one curve, which is already placed."""

    curve: Curve | None = None

    def place(self, x: Array, rng: np.random.Generator) -> Curve:
        assert self.curve is not None
        return self.curve


class FormulaSearch(Search):
    """`means` holds the one curve."""

    means: list[Spec]

    def _like(self, data: Dataset, likelihood: Likelihood) -> Search:
        """The curve holds the scaling of all the rows, so a sample of them must keep it."""
        same = data.with_scaling(self.data.scaling)
        return Search(same, self.stated, self.seed, self.label, likelihood)


class TermsSearch(FormulaSearch):
    def __init__(self, terms: Terms, data: Dataset, recipe: Recipe, label: str) -> None:
        curve = terms_curve(terms, data)
        if curve.intercept is None:
            # Nothing in the curve could make up for a shift of the target.
            data = data.with_scaling(replace(data.scaling, target_shift=0.0))
        prior = replace(recipe.prior, flat_weights=True)
        super().__init__(data, prior, recipe.seed, label, parse_likelihood(recipe.likelihood))
        self.means = [Stated(recipe.model, curve.size, True, curve)]
        if curve.size >= len(data) + bool(prior.noise_precision):
            raise InputError(
                f"The terms have {len(curve.labels):,} coefficients for the {len(data):,} rows that "
                "they are fitted to, and an error bar needs more rows than coefficients. Use fewer "
                "terms, or if these rows are a fold, hold none out with --folds 0 (folds=0)."
            )
        if names := [curve.labels[each] for each in curve.aliased]:
            self.warnings.append(
                f"In these rows, {first_five(names)} is constant or is what other terms add up "
                "to, so the fit leaves it out. Its error bars hold only at inputs where that is still "
                "so. Remove a term that repeats others, or an interaction whose levels never meet."
            )


class EquationSearch(FormulaSearch):
    def __init__(self, equation: Equation, data: Dataset, recipe: Recipe, label: str) -> None:
        prior = replace(recipe.prior, flat_weights=False)
        super().__init__(data, prior, recipe.seed, label, parse_likelihood(recipe.likelihood))
        equation = written_out(equation, data.schema)
        both_sides = recipe.transform == "log" and not equation.left.log
        curve, starts = unsolved_curve(equation, data, both_sides)
        solved = solve(curve, starts, data, generator(recipe.seed, label, "starts"))
        self.curve, self.faults = solved.curve, solved.faults
        self.means = [Stated(recipe.model, self.curve.size, True, self.curve)]
        self.warnings += solved.warnings
        # A mistyped column is then the likeliest cause, and is said first.
        (self.faults or self.warnings)[:0] = about_lookalikes(curve, data.schema)

    def choose(
        self, means: list[Spec], noises: list[Spec], test_noise: bool
    ) -> tuple[list[Candidate], float | None]:
        optional = CONSTANT in noises and (test_noise or len(noises) > 1)
        if optional and (self.faults or not self._hint_of_varying()):
            noises, test_noise = [CONSTANT], False
        ranking, log_odds = super().choose(means, noises, test_noise)
        if self.label == "all" and not self.faults:
            beta, mode = ranking[0].beta, self.trained[ranking[0].model.name]
            assert beta is not None
            checked = check_parameters(
                self.curve, self.data, beta, self.curve.parameters(mode.point.weights)
            )
            self.asymmetry, self.faults = checked.asymmetry, list(checked.faults)
            self.warnings += checked.warnings
        return ranking, log_odds

    def _hint_of_varying(self) -> bool:
        rows = spaced(len(self.data), 2000)
        x, weights = self.data.x[rows], self.curve.weights(self.curve.best)
        sizes = np.abs(self.data.y[rows] - self.curve.values(weights[None], x)[0])
        if sizes.max() < 1e-10 * np.abs(self.data.y).max():
            return False
        return lack_of_fit_p_value(x, sizes, np.ones((len(x), 1))) < _HINT_OF_VARYING


def formula_search(data: Dataset, recipe: Recipe, label: str) -> FormulaSearch:
    if isinstance(recipe.formula, Terms):
        return TermsSearch(recipe.formula, data, recipe, label)
    assert isinstance(recipe.formula, Equation)
    return EquationSearch(recipe.formula, data, recipe, label)
