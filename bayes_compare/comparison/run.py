"""Fit every method to all rows and to each training fold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import product
from platform import python_version
from typing import Any

import numpy as np

from .. import __version__
from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..data.notes import shareable
from ..data.structure import Structure
from ..errors import InputError, require_count, require_fraction
from ..external import External
from ..external.running import require_scorable
from ..inference.threads import one_thread
from ..methods import Method, own_methods
from ..models.correlation import Correlation
from ..models.formulas import Equation
from ..models.specs import SEARCHES
from ..selection.combinations import require_workable
from ..selection.multi_target import correlation_for
from ..selection.problem import Problem
from ..selection.recipe import Recipe, scored_on, with_correlation
from ..selection.scales import require_positive
from ..selection.setup import set_up
from ..workers import DIED, in_workers
from .attempt import Attempt, reference
from .folds import default_held_out_rows, held_out_rows
from .forecast import forecast
from .network_check import network_gain
from .progress import progress_bar
from .record import JointRecord, Record, Settings
from .scores import mean_and_error, require_defined
from .sensitivity import require_hyperprior, shifts
from .trials import Tally, Trial, trial

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "pymc", "nutpie", "arviz-stats", "arviz-plots")
_RECORDED = ("model", "noise", "prior", "seed", "likelihood", "transform", "dependence")

# All the rows or one training fold: for each target, its problem and any rows to score on.
Split = tuple[list[Problem], Sequence[Dataset] | None]


def run(
    datasets: Sequence[Dataset],
    tests: Sequence[Dataset] | None,
    recipe: Recipe,
    entered: Sequence[Method | External],
    *,
    folds: Any,
    level: float,
    jobs: int,
    progress: bool | None,
    **others: Any,
) -> JointRecord:
    """There is a data set, and a test set if any, for each target. `others` are `Settings`."""
    require_fraction("level", level)
    require_count("jobs", jobs, 1)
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
    notice = forecast(datasets[0], recipe, list(methods) * len(datasets), len(masks), jobs)
    datasets = list(map(_shareable, datasets))
    tests = tests and list(map(_shareable, tests))
    with progress_bar(progress, notice) as update:
        update(0, _steps(masks, entered), "choosing the model")
        whole = _set_up(datasets, recipe, "all")
        pairs = zip(whole, datasets, strict=True)
        found = [own.data for own, data in pairs if own.data.structure is not data.structure]
        # There may be fewer groups than the folds that were asked for, and then each is a fold.
        for wanted in (folds, None) if masks and found else ():
            with suppress(InputError):
                masks = _masks(found, recipe, methods, wanted)
                break
        settings = replace(settings, folds=len(masks))
        return _Run(whole, datasets, tests, masks, recipe, entered, settings, update, jobs).record()


def _steps(masks: Sequence[Array], entered: Sequence[Method | External]) -> int:
    return (len(masks) + 1) * (len(entered) + 1)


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
        default_held_out_rows(data, recipe.seed, costly)
        if folds is None
        else held_out_rows(data, folds, recipe.seed)
        for data in datasets
    ]
    return masks[0]


class _Run:
    """`whole` are the problems on all rows. Any groups or series that they have found are held out as stated
    ones are, but each fold must find its own."""

    def __init__(
        self,
        whole: list[Problem],
        datasets: Sequence[Dataset],
        tests: Sequence[Dataset] | None,
        masks: Sequence[Array],
        recipe: Recipe,
        entered: Sequence[Method | External],
        settings: Settings,
        update: Callable[[int, int, str], None],
        jobs: int,
    ) -> None:
        self.whole, self.jobs = whole, jobs
        self.datasets, self.tests, self.masks, self.entered = datasets, tests, masks, entered
        self.methods, self.recipe, self.settings = own_methods(entered), recipe, settings
        steps = _steps(masks, entered)
        done = iter(range(1, steps + 1))
        self.begin = lambda doing: update(next(done), steps, doing)
        self.scored = self._scored()
        self.tallies = {each.name: [Tally(each, rows) for rows in self.scored] for each in entered}
        self.fold_models: list[list[str]] = [[] for _ in datasets]
        self.correlations: dict[str, Correlation] = {}
        self.gains: dict[str, list[Array]] = {}

    def record(self) -> JointRecord:
        whole = self.whole
        for problem, method in product(whole, self.methods):
            problem.require(method)
        for problem, test in zip(whole, self.tests or (), strict=False):
            if (curve := problem.model.mean).stated:
                x = problem.data.scaling.inputs(test.inputs)
                require_defined(curve, curve.values(curve.initial(generator(0))[None], x)[0], test)
        kind = correlation_for(self.settings.correlation, whole, self.methods)
        # Each fold copies most of the rows, so only as many are made as the workers can use.
        for first in range(0, len(self.masks) + 1, self.jobs):
            numbers = range(max(first, 1), min(first + self.jobs, len(self.masks) + 1))
            all_rows = [] if first else [(whole, self.tests)]
            self._try([*all_rows, *self._folds(numbers)], kind)
        self.begin("comparing")
        return JointRecord(
            tuple(self._target(*each) for each in enumerate(whole)),
            self.correlations,
            {name: mean_and_error(np.concatenate(each)) for name, each in self.gains.items()},
        )

    def _folds(self, numbers: range) -> Iterator[Split]:
        tasks = {
            f"choosing the model, fold {n}": partial(
                _set_up,
                [each.subset(~self.masks[n - 1]) for each in self.datasets],
                self.recipe,
                f"fold {n}",
            )
            for n in numbers
        }
        for n, problems in zip(numbers, self._results(tasks), strict=True):
            if problems is None:
                raise InputError(
                    f"{DIED}, while choosing the model for fold {n}. Try --jobs 1 (jobs=1)."
                )
            for chosen, each in zip(self.fold_models, problems, strict=True):
                scale = ", on a log scale" * each.data.log_target
                chosen.append(
                    f"{each.choice.ranked[0].model}, {each.choice.ranked[0].noise} noise{scale}"
                )
            yield problems, [each.subset(self.masks[n - 1]) for each in self.datasets]

    def _try(self, splits: list[Split], kind: str) -> None:
        tasks = {
            f"{method.name}, {split[0][0].label.replace('all', 'all rows')}": partial(
                trial, method, *split, kind, self.settings.level
            )
            for method, split in product(self.entered, splits)
        }
        results = self._results(tasks)
        for (method, (problems, _)), found in zip(
            product(self.entered, splits), results, strict=True
        ):
            found = found or Trial([Attempt(error=f"{DIED}.")] * len(problems))
            for tally, made in zip(self.tallies[method.name], found.attempts, strict=True):
                tally.add(made)
            if found.correlation and problems[0].label == "all":
                self.correlations[method.name] = found.correlation
            if found.gains is not None and method.name in self.correlations:
                self.gains.setdefault(method.name, []).append(found.gains)

    def _results(self, tasks: dict[str, Any]) -> Iterator[Any]:
        """In order, while the progress bar shows the name of the one awaited. A task that kills its
        worker gives None."""
        if self.jobs == 1:
            ending: Iterator[tuple[str, Any]] = ((name, task()) for name, task in tasks.items())
        else:
            ending = in_workers(tasks, self.jobs)
        ended: dict[str, Any] = {}
        for name in tasks:
            self.begin(name)
            while name not in ended:
                ended.update([next(ending)])
            yield ended.pop(name)
        yield from ending  # Nothing is left, but joblib must see its generator end.

    def _scored(self) -> Sequence[Dataset | None]:
        if not self.masks:
            return self.tests or [None] * len(self.datasets)
        held = np.any(self.masks, axis=0)
        fitted = (each.data for each in self.whole)
        found = (
            data if own.structure is data.structure else replace(data, structure=own.structure)
            for data, own in zip(self.datasets, fitted, strict=True)
        )
        return [data if held.all() else data.subset(held) for data in found]

    def _target(self, n: int, whole: Problem) -> Record:
        outcomes, recipe = tuple(each[n].outcome() for each in self.tallies.values()), self.recipe
        # A fit to several targets at once is not comparable with a refit to one.
        alone = {each.name: each.fit for each in outcomes if each.fit and not each.fit.joint}
        stated = self.datasets[n].structure
        with one_thread():
            gain = network_gain(whole, recipe) if recipe.curve in (*SEARCHES, "gp") else None
        return Record(
            whole.data,
            self.scored[n],
            self.settings,
            outcomes,
            reference(whole, [each.fit for each in outcomes]),
            tuple(self.fold_models[n]),
            {"bayes-compare": __version__, "python": python_version()}
            | {name: version(name) for name in _LIBRARIES},
            gain,
            tuple(shifts(self.datasets[n], recipe, self.methods, alone))
            if self.settings.sensitivity
            else (),
            recipe.basis_reason,
            whole.checks,
            None if whole.data.structure is stated else stated or Structure(),
        )


# One BLAS thread, in workers and out of them, so that sums are ordered alike for any `jobs`.
def _set_up(datasets: Sequence[Dataset], recipe: Recipe, label: str) -> list[Problem]:
    with one_thread():
        return [set_up(data, recipe, label, test_noise=label == "all") for data in datasets]
