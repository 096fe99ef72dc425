"""The kind of search that a recipe calls for."""

from ..data.dataset import Dataset
from ..models.curves import FAMILIES
from ..models.likelihoods import parse_likelihood
from ..models.specs import Spec, candidates
from .flat_search import FlatSearch
from .formula_search import formula_search
from .process_search import ProcessSearch
from .recipe import Recipe
from .selection import Search


def search_for(data: Dataset, recipe: Recipe, label: str) -> tuple[Search, list[Spec]]:
    """Also the curves for it to rank."""
    if recipe.formula:
        stated = formula_search(data, recipe, label)
        return stated, stated.means
    means = candidates(recipe.curve, *data.x.shape)
    process = FAMILIES[means[0].family].own_size is not None
    kind = FlatSearch if recipe.prior.flat_weights else ProcessSearch if process else Search
    return kind(data, recipe.prior, recipe.seed, label, parse_likelihood(recipe.likelihood)), means
