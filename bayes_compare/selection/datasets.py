"""Make a Dataset for each target, with the columns that the model calls for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..data.dataset import Dataset
from ..data.prepare import prepare_each
from ..data.reading.cells import Cells
from ..data.table import Table, matching
from ..data.text import listed
from ..errors import InputError
from .recipe import Recipe


def datasets_for(
    recipe: Recipe,
    table: Table,
    targets: Sequence[Cells],
    names: Sequence[str] | None = None,
    asked: bool = False,
    categories: Sequence[str] = (),
    **options: Any,
) -> tuple[Recipe, list[Dataset]]:
    """The recipe comes back with any function written out as text. `names` are the columns that
    may be inputs, and the other arguments are those of `prepare_each`."""
    if len(targets) > 1:
        recipe = replace(recipe, joint=True)
    if recipe.formula is None:
        return recipe, prepare_each(table, targets, names, asked, categories, **options)
    structure = options.get("structure")
    named = [each.name for each in targets if each.table.named]
    stated = recipe.formula.left.target
    if stated and (targets[1:] or (named and not matching(stated, named))):
        raise InputError(
            f"The model's left side is {stated}, but the target is "
            f"{listed(each.name for each in targets)}. Correct one, or leave the left side out."
        )
    names = [each for each in (table.names if names is None else names) if each not in named]
    # A hidden column is used only if it is named, which a full stop among terms does not do.
    names = [each for each in names if each in str(recipe.formula) or not Cells(table, each).hidden]
    group = (
        matching(structure.group, names) if structure and isinstance(structure.group, str) else None
    )
    formula = recipe.formula.written_for([each for each in names if each != group])
    if (used := formula.columns(names)) is not None:
        names, asked, categories = used.inputs, True, (*categories, *used.categories)
    datasets = prepare_each(table, targets, names, asked, categories, stated=True, **options)
    return replace(recipe, formula=formula), datasets
