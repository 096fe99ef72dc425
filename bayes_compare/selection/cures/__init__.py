"""Choose from the rows what the user left open: the likelihood, the dependence and the form of the noise.

Each cure looks at the residuals of the problem so far, which is cheap, and proposes a change only where
they call for one. Only then is the changed problem fitted.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ...data.dataset import Dataset
from ...errors import InputError
from ...findings import has_fault
from ..posing import Posed
from ..recipe import Recipe
from . import curves, dependence, likelihoods, noise
from .contract import Cure

# Each sees the residuals that those before it have left. Rows can depend on each other in several ways,
# and outliers or uneven noise can hide one of those.
CURES: list[Cure] = [
    likelihoods.binary,
    likelihoods.counts,
    curves.cycle,
    curves.peak,
    *[dependence.dependent_rows] * 3,
    likelihoods.gamma,
    likelihoods.positive,
    noise.uneven_noise,
    likelihoods.heavy_tails,
    dependence.dependent_rows,
]


def cured(posed: Posed, pose: Callable[[Dataset, Recipe], Posed]) -> Posed:
    """The problem after every cure that works, with a note on each; or the same one, if none does."""
    if posed.recipe.correlated or posed.subject.optimum is None:
        return posed
    tried: set[tuple[Cure, Posed]] = set()
    for cure in CURES:
        # A cure that is listed again would only propose the same for a problem that has not changed.
        if (cure, posed) in tried or has_fault(posed.subject.found):
            continue
        tried.add((cure, posed))
        if not (proposal := cure(posed)):
            continue
        # The rows may not determine it, or another option may not go with it.
        with suppress(InputError):
            data = replace(proposal.data, notes=(*proposal.data.notes, proposal.note))
            rival = pose(data, proposal.recipe)
            if not has_fault(rival.subject.found) and proposal.holds(rival):
                posed = replace(rival, runner_up=proposal.runner_up)
    return posed
