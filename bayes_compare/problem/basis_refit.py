"""Under the model `auto`, a Gaussian process has no coefficients, so a basis answers for it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..inference.threads import one_thread
from ..methods import resolve
from .setup import Recipe, set_up


def with_basis_refit(fit: Fit, recipe: Recipe, methods: Sequence[str]) -> Fit:
    """`methods` names all that ran beside the fit's own. Nothing is fitted until it is asked for."""
    if recipe.model != "auto" or not fit.parts[0].model.mean.nonparametric:
        return fit
    return replace(fit, basis_refit=partial(_refit, fit.data, recipe, fit.method, tuple(methods)))


def _refit(data: Dataset, recipe: Recipe, method: str, methods: Sequence[str]) -> Fit:
    suited = replace(recipe, model="basis").suited_to(list(map(resolve, methods)))
    with one_thread():
        return set_up(data, suited).solve(resolve(method))
