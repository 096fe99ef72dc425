"""Fit every method to all rows and to each training fold."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from platform import python_version

import numpy as np
import xarray as xr
from joblib import Parallel, delayed

from .. import __version__
from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..fits import Fit
from ..methods import Method
from ..models.specs import SEARCHES
from ..problem import Problem, Recipe, set_up
from ..threads import one_thread
from .attempt import Attempt, attempt, reference
from .record import Outcome, Record, Settings
from .scores import mean_and_error, score
from .scout import network_gain

# Called with the steps done, the steps in all, and what is under way.
Progress = Callable[[int, int, str], None]

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "pymc", "nutpie", "arviz-stats", "arviz-plots")


def run(
    data: Dataset,
    test: Dataset | None,
    masks: Sequence[Array],
    methods: Sequence[Method],
    settings: Settings,
    jobs: int,
    progress: Progress,
) -> Record:
    names = [method.name for method in methods]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one method, and each only once, not {names}.")
    recipe = Recipe(settings.model, settings.noise, settings.prior, settings.seed).suited_to(
        methods
    )
    steps = (len(masks) + 1) * (len(methods) + 1)
    progress(0, steps, "choosing the model")
    problems = [_set_up(data, recipe, "all")]
    for method in methods:
        problems[0].require(method)
    with Parallel(jobs, return_as="generator") as parallel:
        for problem in parallel(
            delayed(_set_up)(data.subset(~mask), recipe, f"fold {number}")
            for number, mask in enumerate(masks, start=1)
        ):
            problems.append(problem)
            progress(len(problems), steps, "choosing the model in each fold")
        unseen = [test, *(data.subset(mask) for mask in masks)]
        tasks = [(m, *split) for m in methods for split in zip(problems, unseen, strict=True)]
        attempts: dict[str, list[Attempt]] = {name: [] for name in names}
        results = parallel(delayed(_attempt)(*task, settings.level) for task in tasks)
        for done, (method, problem, _) in enumerate(tasks, start=len(problems)):
            rows = "all rows" if problem.label == "all" else problem.label
            progress(done, steps, f"{method.name}, {rows}")
            attempts[method.name].append(next(results))
        next(results, None)
    progress(steps, steps, "comparing")
    with one_thread():
        gain = network_gain(problems[0], recipe) if recipe.model in SEARCHES else None
    if masks:
        held = np.any(masks, axis=0)
        test = data if held.all() else data.subset(held)
    outcomes = tuple(_outcome(method, attempts[method.name]) for method in methods)
    return Record(
        data,
        test,
        settings,
        outcomes,
        reference(problems[0], [each.fit for each in outcomes]),
        tuple(f"{each.ranked[0].model}, {each.ranked[0].noise} noise" for each in problems[1:]),
        {"bayes-compare": __version__, "python": python_version()}
        | {name: version(name) for name in _LIBRARIES},
        gain,
    )


# One BLAS thread, in workers and out of them, so that sums are ordered alike for any `jobs`.
def _set_up(data: Dataset, recipe: Recipe, label: str) -> Problem:
    with one_thread():
        return set_up(data, recipe, label, test_noise=label == "all")


def _attempt(method: Method, problem: Problem, unseen: Dataset | None, level: float) -> Attempt:
    """Only the fit to all rows is kept."""
    made = attempt(
        method, problem, None if unseen is None else partial(score, rows=unseen, level=level)
    )
    return made if problem.label == "all" else replace(made, fit=None)


def _outcome(method: Method, attempts: list[Attempt]) -> Outcome:
    whole, *folds = attempts
    errors = Counter(each.error for each in folds if each.error)
    error = whole.error or "; ".join(
        f"In {n} of {len(folds)} folds: {e}" for e, n in errors.items()
    )
    notes = list(whole.fit.warnings) if whole.fit else []
    if doubts := [each.doubt for each in folds if each.doubt]:
        notes.append(
            f"{len(doubts)} of the {len(folds)} fits behind the held-out scores could not be "
            f"trusted. The first said: {doubts[0]}"
        )
    # Scores on some of the folds could not be paired with the other methods' scores.
    scores = [] if error else [each.scores for each in attempts if each.scores is not None]
    return Outcome(
        method.name,
        getattr(method, "explanation", ""),
        whole.fit,
        xr.concat(scores, "row").sortby("row") if scores else None,
        tuple(notes),
        error,
        whole.seconds - whole.compile_seconds,
        sum(each.seconds for each in attempts),
        len(doubts),
        _loo(whole.fit) if whole.fit and whole.fit.fidelity != "approximate" else {},
    )


def _loo(fit: Fit) -> dict[str, float]:
    """PSIS leave-one-out, as a cross-check on the folds."""
    import arviz_stats

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A high Pareto k is counted below.
        try:
            result = arviz_stats.loo(fit.to_datatree(), pointwise=True)
        except ValueError:  # ArviZ cannot fit a tail to identical weights, as on noise-free data.
            return {}
    mean, error = mean_and_error(result.elpd_i.values)
    unreliable = float((~(result.pareto_k.values <= 0.7)).sum())
    rows = float(result.elpd_i.size)
    return {
        "log_density": mean,
        "log_density_se": error,
        "unreliable_rows": unreliable,
        "rows": rows,
    }
