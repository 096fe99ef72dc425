"""Under the model `auto`, a Gaussian process has no coefficients, so a basis answers for it."""

from dataclasses import replace
from functools import partial

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..inference.threads import one_thread
from ..methods import resolve
from .recipe import Recipe
from .setup import set_up


def with_basis_refit(fit: Fit, recipe: Recipe) -> Fit:
    """Nothing is fitted until it is asked for."""
    if recipe.model != "auto" or not fit.parts[0].model.mean.nonparametric:
        return fit
    return replace(fit, basis_refit=partial(_refit, fit.data, recipe, fit.method))


def _refit(data: Dataset, recipe: Recipe, name: str) -> Fit:
    try:
        method = resolve(name)
    except InputError:
        raise InputError(
            f"A Gaussian process has no coefficients. For those of {name}, fit again with "
            'model="linear" or "basis".'
        ) from None
    suited = replace(recipe, model="basis").suited_to([method])
    with one_thread():
        return set_up(data, suited).solve(method)
