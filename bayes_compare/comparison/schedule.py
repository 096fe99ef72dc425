"""Fit every method to all rows and to each training fold, with the first answer first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import product
from platform import python_version
from typing import Any

import numpy as np

from .. import __version__
from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..data.structure import Structure
from ..data.text import listed
from ..errors import InputError
from ..external import External
from ..inference.threads import one_thread
from ..methods import Method, own_methods
from ..models.correlation import Correlation
from ..models.specs import SEARCHES
from ..selection.multi_target import correlation_for
from ..selection.problem import Problem
from ..selection.recipe import Recipe
from ..selection.setup import set_up
from ..workers import DIED, in_workers
from .attempt import Attempt, reference
from .journal import Journal
from .network_check import network_gain
from .record import JointRecord, Record, Settings
from .scores import mean_and_error, require_defined
from .sensitivity import shifts
from .trials import Tally, Trial, trial

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "pymc", "nutpie", "arviz-stats", "arviz-plots")
_ALL_ROWS = "all rows"


@dataclass(frozen=True, eq=False)
class _Split:
    """All the rows or one training fold: for each target, its problem and any rows to score on. A fold that
    an earlier run finished has neither."""

    name: str
    problems: list[Problem]
    unseen: Sequence[Dataset] | None


def step_count(masks: Sequence[Array], entered: Sequence[Method | External]) -> int:
    return (len(masks) + 1) * (len(entered) + 1)


# One BLAS thread, in workers and out of them, so that sums are ordered alike for any `jobs`.
def set_up_each(datasets: Sequence[Dataset], recipe: Recipe, label: str) -> list[Problem]:
    with one_thread():
        return [set_up(data, recipe, label, test_noise=label == "all") for data in datasets]


class Schedule:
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
        journal: Journal,
    ) -> None:
        self.whole, self.jobs, self.journal = whole, jobs, journal
        self.datasets, self.tests, self.masks, self.entered = datasets, tests, masks, entered
        self.methods, self.recipe, self.settings = own_methods(entered), recipe, settings
        steps = step_count(masks, entered)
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

        all_rows = _Split(_ALL_ROWS, whole, self.tests)
        first = min(self.methods, key=lambda each: each.name != "evidence")
        self._try([(first, all_rows)], kind)
        waiting = [(each, all_rows) for each in self.entered if each is not first]
        if waiting or self.masks:
            self.journal.answered(self._so_far)
        # Each fold copies most of the rows, so only as many are made as the workers can use.
        for start in range(0, len(self.masks) + 1, self.jobs):
            folds = self._folds(range(max(start, 1), min(start + self.jobs, len(self.masks) + 1)))
            self._try([*waiting, *product(self.entered, folds)], kind)
            waiting = []
        self.begin("comparing")
        return JointRecord(
            tuple(self._finished(n) for n in range(len(whole))),
            self.correlations,
            {name: mean_and_error(np.concatenate(each)) for name, each in self.gains.items()},
        )

    def _folds(self, numbers: range) -> list[_Split]:
        """The model is not chosen again in a fold whose trials have all been kept."""
        steps = {n: f"choosing the model, fold {n}" for n in numbers}
        kept = {
            n: self._has_finished(f"fold {n}") and self.journal.recall(steps[n]) for n in numbers
        }
        tasks = {
            steps[n]: partial(
                set_up_each,
                [each.subset(~self.masks[n - 1]) for each in self.datasets],
                self.recipe,
                f"fold {n}",
            )
            for n in numbers
            if not kept[n]
        }
        made, splits = dict(zip(tasks, self._results(tasks), strict=True)), []
        for n in numbers:
            if earlier := kept[n]:
                self.begin(steps[n])
                models, split = earlier["models"], _Split(f"fold {n}", [], None)
            elif (problems := made[steps[n]]) is None:
                raise InputError(
                    f"{DIED}, while choosing the model for fold {n}. Try --jobs 1 (jobs=1)."
                )
            else:
                unseen = [each.subset(self.masks[n - 1]) for each in self.datasets]
                models, split = (
                    list(map(_described, problems)),
                    _Split(f"fold {n}", problems, unseen),
                )
                self.journal.keep(steps[n], {"models": models})
            for chosen, model in zip(self.fold_models, models, strict=True):
                chosen.append(model)
            splits.append(split)
        return splits

    def _has_finished(self, split: str) -> bool:
        return all(self.journal.recall(f"{each.name}, {split}") for each in self.entered)

    def _try(self, pairs: Sequence[tuple[Method | External, _Split]], kind: str) -> None:
        """`kind` is that of the targets' correlation."""
        steps = {f"{method.name}, {split.name}": (method, split) for method, split in pairs}
        kept = {step: self.journal.recall(step) for step in steps}
        tasks = {
            step: partial(trial, method, split.problems, split.unseen, kind, self.settings.level)
            for step, (method, split) in steps.items()
            if not kept[step]
        }
        results = self._results(tasks)
        for step, (method, split) in steps.items():
            if earlier := kept[step]:
                self.begin(f"{step}, from an earlier run")
                found = Trial.recalled(earlier, split.problems)
            elif found := next(results):
                self.journal.keep(step, found.as_kept())
            else:
                found = Trial([Attempt(error=f"{DIED}.")] * len(self.whole))
            self._add(method.name, found, split)
        next(results, None)  # Nothing is left, but joblib must see its generator end.

    def _add(self, method: str, found: Trial, split: _Split) -> None:
        for tally, made in zip(self.tallies[method], found.attempts, strict=True):
            tally.add(made)
        if found.correlation and split.name == _ALL_ROWS:
            self.correlations[method] = found.correlation
        if found.gains is not None and method in self.correlations:
            self.gains.setdefault(method, []).append(found.gains)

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
        yield from ending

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

    def _so_far(self) -> JointRecord:
        """With what is missing in words."""
        done = {name: len(tallies[-1].attempts) for name, tallies in self.tallies.items()}
        missing = []
        if unfitted := [name for name, count in done.items() if not count]:
            missing.append(f"the fit by {listed(unfitted)}")
        if unscored := [
            name for name, count in done.items() if self.masks and count <= len(self.masks)
        ]:
            missing.append(f"the held-out scores of {listed(unscored)}")
        records = (self._target(n) for n in range(len(self.whole)))
        left = tuple(missing or ["the comparison of the methods"])
        return JointRecord(tuple(replace(each, missing=left) for each in records), {}, {})

    def _target(self, n: int) -> Record:
        """The record of one target, with the methods that have been fitted."""
        whole, stated = self.whole[n], self.datasets[n].structure
        tallies = [each[n] for each in self.tallies.values() if each[n].attempts]
        return Record(
            whole.data,
            self.scored[n],
            self.settings,
            tuple(each.outcome(complete=len(each.attempts) > len(self.masks)) for each in tallies),
            None,
            tuple(self.fold_models[n]),
            {"bayes-compare": __version__, "python": python_version()}
            | {name: version(name) for name in _LIBRARIES},
            basis_reason=self.recipe.basis_reason,
            checks=whole.checks,
            stated_structure=None if whole.data.structure is stated else stated or Structure(),
        )

    def _finished(self, n: int) -> Record:
        """With the comparisons that take further fits."""
        record, whole, recipe = self._target(n), self.whole[n], self.recipe
        # A fit to several targets at once is not comparable with a refit to one.
        alone = {name: fit for name, fit in record.fits.items() if not fit.joint}
        with one_thread():
            gain = network_gain(whole, recipe) if recipe.curve in (*SEARCHES, "gp") else None
        moved = (
            shifts(self.datasets[n], recipe, self.methods, alone)
            if self.settings.sensitivity
            else ()
        )
        return replace(
            record,
            reference=reference(whole, list(record.fits.values())),
            network_gain=gain,
            shifts=tuple(moved),
        )


def _described(problem: Problem) -> str:
    best, scale = problem.choice.ranked[0], ", on a log scale" * problem.data.log_target
    return f"{best.model}, {best.noise} noise{scale}"
