"""Check a comparison, choose its folds and its model, and then run it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.notes import shareable
from ..errors import InputError, require_count, require_fraction
from ..external import External
from ..external.running import require_scorable
from ..methods import Method, own_methods
from ..models.formulas import Equation
from ..selection.combinations import require_workable
from ..selection.recipe import Recipe, scored_on, with_correlation
from ..selection.scales import require_positive
from ..workers import Pool
from .folds import default_held_out_rows, held_out_rows
from .journal import Journal
from .progress import progress_bar
from .record import JointRecord, Settings
from .schedule import Schedule, set_up_each, step_count
from .sensitivity import require_hyperprior
from .sharing import Sharing, import_sampler

_RECORDED = ("model", "noise", "prior", "seed", "likelihood", "transform", "dependence")


def run(
    datasets: Sequence[Dataset],
    tests: Sequence[Dataset] | None,
    recipe: Recipe,
    entered: Sequence[Method | External],
    *,
    folds: Any,
    level: float,
    jobs: int | None,
    progress: bool | None,
    journal: Journal,
    **others: Any,
) -> JointRecord:
    """There is a data set, and a test set if any, for each target. `others` are `Settings`."""
    require_fraction("level", level)
    require_count("jobs", 1 if jobs is None else jobs, 1)
    names, methods = [method.name for method in entered], own_methods(entered)
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one method, and each only once, not {names}.")
    if tests is not None and folds is not None:
        raise InputError("Give either folds or a test set, not both.")
    for data in datasets:
        require_workable(data, recipe)
        for method in methods:
            method.require_data(data)
    recipe = with_correlation(recipe, others["correlation"])
    for data in tests or ():
        if recipe.distribution.own_scatter:
            require_workable(data, recipe)
    for data in (*datasets, *(tests or ())):
        if recipe.transform == "log":
            require_positive(data)
        recipe = scored_on(recipe, data.target)
    masks = [] if tests else _masks(datasets, recipe, methods, folds)
    fewest_rows = len(datasets[0]) - max(map(np.sum, masks), default=0)
    _require_external(
        entered, [*datasets, *(tests or ())], bool(masks or tests), level, fewest_rows
    )
    for method in methods:
        method.require_rows(fewest_rows, level)
    settings = Settings(
        **{name: getattr(recipe, name) for name in _RECORDED},
        scale=datasets[0].scaled,
        level=level,
        folds=len(masks),
        equation=recipe.formula.arguments_in_full()
        if isinstance(recipe.formula, Equation)
        else None,
        **others,
    )
    if settings.sensitivity:
        require_hyperprior(recipe)
    datasets = list(map(_shareable, datasets))
    tests = tests and list(map(_shareable, tests))
    sharing = Sharing.of(jobs, datasets, recipe, entered, len(masks))
    with progress_bar(progress) as update, Pool(sharing.workers) as pool:
        if sharing.workers and any(each.compiles for each in methods):
            pool.prepare(0, import_sampler)
        update(0, step_count(masks, entered), "choosing the model")
        whole = set_up_each(datasets, recipe, "all")
        pairs = zip(whole, datasets, strict=True)
        found = [own.data for own, data in pairs if own.data.structure is not data.structure]
        # There may be fewer groups than the folds that were asked for, and then each is a fold.
        for wanted in (folds, None) if masks and found else ():
            with suppress(InputError):
                masks = _masks(found, recipe, methods, wanted)
                break
        settings = replace(settings, folds=len(masks))
        work = Schedule(
            whole,
            datasets,
            tests,
            masks,
            recipe,
            entered,
            settings,
            update,
            pool,
            sharing.local,
            journal,
        )
        return work.record()


def _shareable(data: Dataset) -> Dataset:
    """The caller has shown the whole notes. Those of a record are saved."""
    notes = tuple(map(shareable, data.notes))
    return data if notes == data.notes else replace(data, notes=notes)


def _require_external(
    entered: Sequence[Method | External],
    datasets: Sequence[Dataset],
    scored: bool,
    level: float,
    fewest_rows: int,
) -> None:
    external = [each for each in entered if isinstance(each, External)]
    if len(external) == len(entered):
        raise InputError(
            "External methods are compared with at least one of this package's own. Add one, as in "
            'methods=["evidence", bc.External(...)].'
        )
    if external and not scored:
        raise InputError(
            f"The external method {external[0].name} can only be scored on held-out rows. Give folds=5, "
            "or a test set."
        )
    for method, data in product(external, datasets):
        require_scorable(method, data, level, fewest_rows)


def _masks(
    datasets: Sequence[Dataset], recipe: Recipe, methods: Sequence[Method], folds: Any
) -> list[Array]:
    """They are the same for every target, but each target must have something to learn from."""
    costly = recipe.multimodal and any(each.slow_on_networks for each in methods)
    masks = [
        default_held_out_rows(data, recipe.seed, costly, recipe.curve == "gp")
        if folds is None
        else held_out_rows(data, folds, recipe.seed)
        for data in datasets
    ]
    return masks[0]
