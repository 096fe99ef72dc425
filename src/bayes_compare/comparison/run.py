"""Fit every method to all rows and to each training fold."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from itertools import product
from platform import python_version
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .. import __version__
from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError, require_count, require_fraction
from ..methods import HMC, Conformal, Method
from ..models.correlation import Correlation
from ..models.specs import SEARCHES
from ..prediction import require_conformal_rows
from ..problem import Problem, Recipe, set_up
from ..progress import progress_bar
from ..threads import one_thread
from ..together import correlation_for
from .attempt import reference
from .folds import default_held_out_rows, held_out_rows
from .forecast import forecast
from .record import JointRecord, Record, Settings
from .scores import mean_and_error
from .scout import network_gain
from .sensitivity import require_hyperprior, shifts
from .trials import Tally, trial

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "pymc", "nutpie", "arviz-stats", "arviz-plots")


def run(
    datasets: Sequence[Dataset],
    tests: Sequence[Dataset] | None,
    recipe: Recipe,
    methods: Sequence[Method],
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
    names = [method.name for method in methods]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one method, and each only once, not {names}.")
    if tests is not None and folds is not None:
        raise InputError("Give either folds or a test set, not both.")
    masks = [] if tests else _masks(datasets, recipe, methods, folds)
    if any(isinstance(method, Conformal) for method in methods):
        require_conformal_rows(len(datasets[0]) - max(map(np.sum, masks), default=0), level)
    settings = Settings(
        **vars(recipe), scale=datasets[0].scaled, level=level, folds=len(masks), **others
    )
    if settings.sensitivity:
        require_hyperprior(recipe)
    notice = forecast(datasets[0], recipe, list(methods) * len(datasets), len(masks), jobs)
    with (
        progress_bar(progress, notice) as update,
        Parallel(jobs, return_as="generator") as parallel,
    ):
        return _Run(datasets, tests, masks, recipe, methods, settings, update).record(parallel)


def _masks(
    datasets: Sequence[Dataset], recipe: Recipe, methods: Sequence[Method], folds: Any
) -> list[Array]:
    """They are the same for every target, but each target must have something to learn from."""
    costly = recipe.has_network and any(isinstance(each, HMC) for each in methods)
    masks = [
        default_held_out_rows(data, recipe.seed, costly)
        if folds is None
        else held_out_rows(data, folds, recipe.seed)
        for data in datasets
    ]
    return masks[0]


class _Run:
    """A split is all the rows or one training fold, and has a problem for each target."""

    def __init__(
        self,
        datasets: Sequence[Dataset],
        tests: Sequence[Dataset] | None,
        masks: Sequence[Array],
        recipe: Recipe,
        methods: Sequence[Method],
        settings: Settings,
        update: Callable[[int, int, str], None],
    ) -> None:
        self.datasets, self.tests, self.masks, self.methods = datasets, tests, masks, methods
        self.recipe, self.settings = recipe.suited_to(methods), settings
        steps = (len(masks) + 1) * (len(methods) + 1)
        done = iter(range(steps + 1))
        self.begin = lambda doing: update(next(done), steps, doing)

    def record(self, parallel: Parallel) -> JointRecord:
        self.begin("choosing the model")
        whole = _set_up(self.datasets, self.recipe, "all")
        for problem, method in product(whole, self.methods):
            problem.require(method)
        kind = correlation_for(self.settings.correlation, whole, self.methods)
        splits, scored = [whole, *self._folds(parallel)], self._scored()
        unseen = [
            self.tests,
            *([each.subset(mask) for each in self.datasets] for mask in self.masks),
        ]
        tasks = [
            (each, *split) for each in self.methods for split in zip(splits, unseen, strict=True)
        ]
        results = parallel(delayed(trial)(*task, kind, self.settings.level) for task in tasks)
        tallies = {each.name: [Tally(each, rows) for rows in scored] for each in self.methods}
        correlations: dict[str, Correlation] = {}
        gains: dict[str, list[Array]] = {}
        for method, problems, _ in tasks:
            self.begin(f"{method.name}, {'all rows' if problems is whole else problems[0].label}")
            found = next(results)
            for tally, made in zip(tallies[method.name], found.attempts, strict=True):
                tally.add(made)
            if found.correlation and problems is whole:
                correlations[method.name] = found.correlation
            if found.gains is not None and method.name in correlations:
                gains.setdefault(method.name, []).append(found.gains)
        next(results, None)  # joblib warns of a generator that is not run to its end.
        self.begin("comparing")
        by_target = zip(
            zip(*splits, strict=True), scored, zip(*tallies.values(), strict=True), strict=True
        )
        return JointRecord(
            tuple(self._target(*each) for each in by_target),
            correlations,
            {name: mean_and_error(np.concatenate(each)) for name, each in gains.items()},
        )

    def _folds(self, parallel: Parallel) -> Iterator[list[Problem]]:
        results = parallel(
            delayed(_set_up)(
                [each.subset(~mask) for each in self.datasets], self.recipe, f"fold {n}"
            )
            for n, mask in enumerate(self.masks, start=1)
        )
        for _ in self.masks:
            self.begin("choosing the model in each fold")
            yield next(results)
        next(results, None)

    def _scored(self) -> Sequence[Dataset | None]:
        if not self.masks:
            return self.tests or [None] * len(self.datasets)
        held = np.any(self.masks, axis=0)
        return [data if held.all() else data.subset(held) for data in self.datasets]

    def _target(
        self, problems: Sequence[Problem], scored: Dataset | None, tallies: Sequence[Tally]
    ) -> Record:
        (whole, *folds), recipe = problems, self.recipe
        outcomes = tuple(each.outcome() for each in tallies)
        # A fit to several targets at once is not comparable with a refit to one.
        alone = {each.name: each.fit for each in outcomes if each.fit and not each.fit.joint}
        with one_thread():
            gain = network_gain(whole, recipe) if recipe.model in SEARCHES else None
        return Record(
            whole.data,
            scored,
            self.settings,
            outcomes,
            reference(whole, [each.fit for each in outcomes]),
            tuple(f"{each.ranked[0].model}, {each.ranked[0].noise} noise" for each in folds),
            {"bayes-compare": __version__, "python": python_version()}
            | {name: version(name) for name in _LIBRARIES},
            gain,
            tuple(shifts(whole.data, recipe, self.methods, alone))
            if self.settings.sensitivity
            else (),
        )


# One BLAS thread, in workers and out of them, so that sums are ordered alike for any `jobs`.
def _set_up(datasets: Sequence[Dataset], recipe: Recipe, label: str) -> list[Problem]:
    with one_thread():
        return [set_up(data, recipe, label, test_noise=label == "all") for data in datasets]
