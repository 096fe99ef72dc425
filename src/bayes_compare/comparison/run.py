"""Fit every method to all rows and to each training fold."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from importlib.metadata import version
from itertools import product
from platform import python_version

import numpy as np
import xarray as xr
from joblib import Parallel, delayed

from .. import __version__
from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from ..fits import Fit
from ..joint import correlation_for, fits_correlation, solve_together
from ..methods import Conformal, Method
from ..models.correlation import Correlation
from ..models.specs import SEARCHES
from ..prediction import require_conformal_rows
from ..problem import Problem, Recipe, set_up
from ..threads import one_thread
from .attempt import Attempt, attempt, attempted, reference
from .record import JointRecord, Outcome, Record, Settings
from .scores import mean_and_error, score
from .scout import network_gain
from .sensitivity import require_hyperprior, shifts

# Called with the steps done, the steps in all, and what is under way.
Progress = Callable[[int, int, str], None]

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "pymc", "nutpie", "arviz-stats", "arviz-plots")


def run(
    datasets: Sequence[Dataset],
    tests: Sequence[Dataset] | None,
    masks: Sequence[Array],
    methods: Sequence[Method],
    settings: Settings,
    jobs: int,
    progress: Progress,
) -> JointRecord:
    """There is a data set, and a test set if any, for each target."""
    names = [method.name for method in methods]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one method, and each only once, not {names}.")
    recipe = Recipe(
        settings.model, settings.noise, settings.prior, settings.seed, settings.likelihood
    ).suited_to(methods)
    if any(isinstance(method, Conformal) for method in methods):
        require_conformal_rows(
            len(datasets[0]) - max((int(mask.sum()) for mask in masks), default=0), settings.level
        )
    if settings.sensitivity:
        require_hyperprior(recipe)
    steps = (len(masks) + 1) * (len(methods) + 1)
    progress(0, steps, "choosing the model")
    splits = [_set_up(datasets, recipe, "all")]
    for problem, method in product(splits[0], methods):
        problem.require(method)
    correlation = correlation_for(settings.correlation, splits[0], methods)
    with Parallel(jobs, return_as="generator") as parallel:
        for problems in parallel(
            delayed(_set_up)([each.subset(~mask) for each in datasets], recipe, f"fold {number}")
            for number, mask in enumerate(masks, start=1)
        ):
            splits.append(problems)
            progress(len(splits), steps, "choosing the model in each fold")
        unseen = [tests, *([each.subset(mask) for each in datasets] for mask in masks)]
        tasks = [(m, *split) for m in methods for split in zip(splits, unseen, strict=True)]
        trials: dict[str, list[_Trial]] = {name: [] for name in names}
        results = parallel(delayed(_trial)(*task, correlation, settings.level) for task in tasks)
        for done, (method, problems, _) in enumerate(tasks, start=len(splits)):
            rows = "all rows" if problems[0].label == "all" else problems[0].label
            progress(done, steps, f"{method.name}, {rows}")
            trials[method.name].append(next(results))
        next(results, None)
    progress(steps, steps, "comparing")
    records = []
    for n, data in enumerate(datasets):
        problem, *folds = (each[n] for each in splits)
        outcomes = tuple(
            _outcome(method, [each.attempts[n] for each in trials[method.name]])
            for method in methods
        )
        scored = tests[n] if tests else None
        if masks:
            scored = data if (held := np.any(masks, axis=0)).all() else data.subset(held)
        # A fit to several targets at once is not comparable with a refit to one.
        alone = {each.name: each.fit for each in outcomes if each.fit and not each.fit.joint}
        with one_thread():
            gain = network_gain(problem, recipe) if recipe.model in SEARCHES else None
        records.append(
            Record(
                data,
                scored,
                settings,
                outcomes,
                reference(problem, [each.fit for each in outcomes]),
                tuple(f"{each.ranked[0].model}, {each.ranked[0].noise} noise" for each in folds),
                {"bayes-compare": __version__, "python": python_version()}
                | {name: version(name) for name in _LIBRARIES},
                gain,
                tuple(shifts(data, recipe, methods, alone)) if settings.sensitivity else (),
            )
        )
    found = {name: each for name, each in trials.items() if each[0].correlation}
    gains = {
        name: [trial.gains for trial in each if trial.gains is not None]
        for name, each in found.items()
    }
    return JointRecord(
        tuple(records),
        {name: each[0].correlation for name, each in found.items() if each[0].correlation},
        {name: mean_and_error(np.concatenate(each)) for name, each in gains.items() if each},
    )


@dataclass(frozen=True, eq=False)
class _Trial:
    """One method on one split: an attempt for each target, and what joins them."""

    attempts: list[Attempt]
    correlation: Correlation | None = None
    gains: Array | None = None


# One BLAS thread, in workers and out of them, so that sums are ordered alike for any `jobs`.
def _set_up(datasets: Sequence[Dataset], recipe: Recipe, label: str) -> list[Problem]:
    with one_thread():
        return [set_up(data, recipe, label, test_noise=label == "all") for data in datasets]


def _trial(
    method: Method,
    problems: list[Problem],
    unseen: Sequence[Dataset] | None,
    correlation: str,
    level: float,
) -> _Trial:
    """Only the fits to all rows are kept."""
    together, made = cache(partial(solve_together, problems, method, correlation)), []
    joined = correlation != "none" and fits_correlation(method)
    for n, problem in enumerate(problems):
        scorer = None if unseen is None else partial(score, rows=unseen[n], level=level)
        if not joined:
            made.append(attempt(method, problem, scorer))
        elif n and made[0].error:
            made.append(made[0])
        else:
            own = attempted(
                partial(lambda name: together().fits[name], problem.data.schema.target), scorer
            )
            made.append(replace(own, seconds=made[0].seconds) if n else own)
    attempts = made if problems[0].label == "all" else [replace(each, fit=None) for each in made]
    if not joined or any(each.error for each in made):
        return _Trial(attempts)
    gains = None if unseen is None else together().correlation_gain(*_shared_rows(unseen))
    return _Trial(attempts, together().noise_correlation, gains)


def _shared_rows(datasets: Sequence[Dataset]) -> tuple[Array, Array]:
    """The inputs and the targets of the rows that every target has."""
    rows = reduce(np.intersect1d, [each.rows for each in datasets])
    kept = [each.subset(np.isin(each.rows, rows)) for each in datasets]
    return kept[0].inputs, np.column_stack([each.target for each in kept])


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
        _loo(whole.fit) if whole.fit and whole.fit.allows_loo else {},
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
