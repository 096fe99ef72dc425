"""Make a Dataset for each target, with the columns that the model calls for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..data.dataset import Dataset
from ..data.prepare import group_as_input, prepare_each
from ..data.reading.cells import Cells
from ..data.structure import Stated
from ..data.table import Table, matching
from ..data.text import listed
from ..errors import InputError
from ..models.formulas import Formula
from ..models.formulas.syntax import tokens
from .recipe import Recipe


def datasets_for(
    recipe: Recipe,
    table: Table,
    targets: Sequence[Cells],
    names: Sequence[str] | None = None,
    asked: bool = False,
    categories: Sequence[str] = (),
    *,
    structure: Stated | None = None,
    **options: Any,
) -> tuple[Recipe, list[Dataset]]:
    """The recipe comes back with any function written out as text. `names` are the columns that
    may be inputs, and the other arguments are those of `prepare_each`."""
    if len(targets) > 1:
        recipe = replace(recipe, joint=True)
    likelihood, formula = recipe.distribution, recipe.formula
    groupings = (
        tuple(dict.fromkeys(each.columns for each in formula.random_terms)) if formula else ()
    )
    single_rows = likelihood.discrete and not likelihood.shape_parameter
    structure = replace(structure or Stated(), groupings=groupings, single_rows=single_rows)
    noise = recipe.noise_terms.columns(table.names) if recipe.noise_terms else None
    categories = (*categories, *(noise.categories if noise else ()))
    if formula is None:
        return recipe, prepare_each(
            table, targets, names, asked, categories, structure=structure, **options
        )

    names = _offered(formula, table, targets, names, options)
    group = matching(structure.group, names) if isinstance(structure.group, str) else None
    formula = formula.written_for(
        [
            each
            for each in names
            if each != group
            and not (noise and each in noise.inputs and Cells(table, each).kind == "category")
        ]
    )
    if (used := formula.columns(names)) is not None:
        if group in used.inputs:
            raise group_as_input(str(group))
        names, asked, categories = (
            (used | noise if noise else used).inputs,
            True,
            (*categories, *used.categories),
        )
    datasets = prepare_each(
        table, targets, names, asked, categories, stated=True, structure=structure, **options
    )
    return replace(recipe, formula=formula), datasets


def _offered(
    formula: Formula,
    table: Table,
    targets: Sequence[Cells],
    names: Sequence[str] | None,
    options: Mapping[str, Any],
) -> list[str]:
    """The columns that a formula may use. One that is hidden, or that gives the rows' trials, weights or
    errors, is used only if it is named, which a full stop among terms does not do."""
    named, stated = [each.name for each in targets if each.table.named], formula.left.target
    if stated and (targets[1:] or (named and not matching(stated, named))):
        raise InputError(
            f"The model's left side is {stated}, but the target is "
            f"{listed(each.name for each in targets)}. Correct one, or leave the left side out."
        )
    errors = options.get("input_sd")
    given = [
        *map(options.get, ("trials", "weights", "target_sd")),
        *(errors.values() if isinstance(errors, Mapping) else ()),
    ]
    beside = {matching(each, table.names) for each in given if isinstance(each, str)}
    words = set(tokens(str(formula).replace("`", " ")))
    return [
        each
        for each in (table.names if names is None else names)
        if each not in named
        and (each not in beside or each in words or f"`{each}`" in str(formula))
        and (each in str(formula) or not Cells(table, each).hidden)
    ]
