"""Fit every method to all rows and to each training fold, with the first answer first."""

from collections.abc import Callable, Collection, Mapping, Sequence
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
from ..workers import DIED, Pool
from .attempt import Attempt, reference
from .journal import Journal
from .network_check import network_gain
from .record import JointRecord, Record, Settings
from .scores import mean_and_error, require_defined
from .sensitivity import shifts
from .steps import Step, Steps
from .trials import Tally, Trial, trial

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "pymc", "nutpie", "arviz-stats", "arviz-plots")


@dataclass(frozen=True, eq=False)
class _Split:
    """All the rows, which have the number 0, or one training fold: for each target, its problem and any rows
    to score on. A fold that an earlier run finished has neither."""

    number: int
    problems: list[Problem]
    unseen: Sequence[Dataset] | None


def _step_name(doing: str, split: int) -> str:
    return f"{doing}, fold {split}" if split else f"{doing}, all rows"


def step_count(masks: Sequence[Array], entered: Sequence[Method | External]) -> int:
    return (len(masks) + 1) * (len(entered) + 1)


# One BLAS thread, in workers and out of them, so that sums are ordered alike for any `jobs`.
def set_up_each(datasets: Sequence[Dataset], recipe: Recipe, label: str) -> list[Problem]:
    with one_thread():
        return [set_up(data, recipe, label, test_noise=label == "all") for data in datasets]


def _set_up_fold(
    datasets: Sequence[Dataset], held: Array, recipe: Recipe, number: int
) -> list[Problem]:
    return set_up_each([each.subset(~held) for each in datasets], recipe, f"fold {number}")


def _network_gains(whole: Sequence[Problem], recipe: Recipe) -> list[tuple[float, float] | None]:
    with one_thread():
        flexible = recipe.curve in (*SEARCHES, "gp")
        return [network_gain(each, recipe) if flexible else None for each in whole]


class Schedule:
    """`whole` are the problems on all rows. Any groups or series that they have found are held out as stated
    ones are, but each fold must find its own. The methods that are `local` stay in this process."""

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
        pool: Pool,
        local: Collection[str],
        journal: Journal,
    ) -> None:
        self.whole, self.local, self.journal = whole, local, journal
        self.datasets, self.tests, self.masks, self.entered = datasets, tests, masks, entered
        self.methods, self.recipe, self.settings = own_methods(entered), recipe, settings
        count = step_count(masks, entered)
        done = iter(range(1, count + 1))
        self.tell = lambda doing: update(next(done), count, doing)
        self.steps = Steps(pool, self.tell)
        self.scored = self._scored()
        self.tallies = {each.name: [Tally(each, rows) for rows in self.scored] for each in entered}
        self.fold_models: dict[int, list[str]] = {}
        self.correlations: dict[str, Correlation] = {}
        self.gains: dict[tuple[str, int], Array] = {}
        self.network_gains: list[tuple[float, float] | None] = [None] * len(whole)

    def record(self) -> JointRecord:
        self._require_solvable()
        self._correlation = correlation_for(self.settings.correlation, self.whole, self.methods)
        all_rows = _Split(0, self.whole, self.tests)
        first = min(self.methods, key=lambda each: each.name != "evidence")
        for method in self.entered:
            if method is not first:
                self._plan_trial(method, all_rows, self.steps.add)
        for number in range(1, len(self.masks) + 1):
            self._plan_fold(number)
        work = partial(_network_gains, self.whole, self.recipe)
        self.steps.add(Step("comparing", work, self._add_network_gains))
        # This process keeps one core, to give the first answer.
        self.steps.hand_out(spare=1)
        self._plan_trial(first, all_rows, self.steps.run_here)
        if self.entered[1:] or self.masks:
            self.journal.answered(self._so_far)
        self.steps.finish()

        names = [each.name for each in self.entered if each.name in self.correlations]
        gains = {
            name: [self.gains[key] for key in sorted(self.gains) if key[0] == name]
            for name in names
        }
        return JointRecord(
            tuple(self._finished(n) for n in range(len(self.whole))),
            {name: self.correlations[name] for name in names},
            {name: mean_and_error(np.concatenate(each)) for name, each in gains.items() if each},
        )

    def _require_solvable(self) -> None:
        for problem, method in product(self.whole, self.methods):
            problem.require(method)
        for problem, test in zip(self.whole, self.tests or (), strict=False):
            if (curve := problem.model.mean).stated:
                x = problem.data.scaling.inputs(test.inputs)
                require_defined(curve, curve.values(curve.initial(generator(0))[None], x)[0], test)

    def _plan_fold(self, number: int) -> None:
        """The model is not chosen again in a fold whose trials have all been kept."""
        name, held = _step_name("choosing the model", number), self.masks[number - 1]

        def plan_trials(problems: list[Problem] | None) -> None:
            if problems is None:
                raise InputError(
                    f"{DIED}, while choosing the model for fold {number}. Try --jobs 1 (jobs=1)."
                )
            self.fold_models[number] = list(map(_described, problems))
            self.journal.keep(name, {"models": self.fold_models[number]})
            split = _Split(number, problems, [each.subset(held) for each in self.datasets])
            for method in self.entered:
                self._plan_trial(method, split, self.steps.add)

        earlier = self.journal.recall(name)
        kept = [
            earlier and self.journal.recall(_step_name(each.name, number)) for each in self.entered
        ]
        if not (earlier and all(kept)):
            work = partial(_set_up_fold, self.datasets, held, self.recipe, number)
            self.steps.add(Step(name, work, plan_trials))
            return
        self.tell(name)
        self.fold_models[number] = earlier["models"]
        for method, own in zip(self.entered, kept, strict=True):
            self._recall(method.name, _Split(number, [], None), own or {})

    def _plan_trial(
        self, method: Method | External, split: _Split, plan: Callable[[Step], None]
    ) -> None:
        """Unless an earlier run has kept it."""
        name = _step_name(method.name, split.number)
        if kept := self.journal.recall(name):
            self._recall(method.name, split, kept)
            return

        def add(found: Trial | None) -> None:
            if found:
                self.journal.keep(name, found.as_kept())
            lost = Trial([Attempt(error=f"{DIED}.")] * len(self.whole))
            self._add(method.name, split.number, found or lost)

        work = partial(
            trial, method, split.problems, split.unseen, self._correlation, self.settings.level
        )
        compiles = isinstance(method, Method) and method.compiles
        plan(Step(name, work, add, compiles, method.name in self.local))

    def _add_network_gains(self, found: list[tuple[float, float] | None] | None) -> None:
        self.network_gains = found or self.network_gains

    def _recall(self, method: str, split: _Split, kept: Mapping[str, Any]) -> None:
        self.tell(f"{_step_name(method, split.number)}, from an earlier run")
        self._add(method, split.number, Trial.recalled(kept, split.problems))

    def _add(self, method: str, split: int, found: Trial) -> None:
        for tally, made in zip(self.tallies[method], found.attempts, strict=True):
            tally.add(split, made)
        if found.correlation and not split:
            self.correlations[method] = found.correlation
        if found.gains is not None:
            self.gains[method, split] = found.gains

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
        done = {name: tallies[-1].attempts for name, tallies in self.tallies.items()}
        missing = []
        if unfitted := [name for name, splits in done.items() if 0 not in splits]:
            missing.append(f"the fit by {listed(unfitted)}")
        if unscored := [
            name for name, splits in done.items() if self.masks and len(splits) <= len(self.masks)
        ]:
            missing.append(f"the held-out scores of {listed(unscored)}")
        records = (self._target(n) for n in range(len(self.whole)))
        left = tuple(missing or ["the comparison of the methods"])
        return JointRecord(tuple(replace(each, missing=left) for each in records), {}, {})

    def _target(self, n: int) -> Record:
        """The record of one target, with the methods that have been fitted."""
        whole, stated = self.whole[n], self.datasets[n].structure
        tallies = [each[n] for each in self.tallies.values() if 0 in each[n].attempts]
        return Record(
            whole.data,
            self.scored[n],
            self.settings,
            tuple(each.outcome(complete=len(each.attempts) > len(self.masks)) for each in tallies),
            None,
            tuple(self.fold_models[fold][n] for fold in sorted(self.fold_models)),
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
        moved = (
            shifts(self.datasets[n], recipe, self.methods, alone)
            if self.settings.sensitivity
            else ()
        )
        return replace(
            record,
            reference=reference(whole, list(record.fits.values())),
            network_gain=self.network_gains[n],
            shifts=tuple(moved),
        )


def _described(problem: Problem) -> str:
    best, scale = problem.choice.ranked[0], ", on a log scale" * problem.data.log_target
    return f"{best.model}, {best.noise} noise{scale}"
