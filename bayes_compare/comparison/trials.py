"""One method on one split of the rows, and its outcome gathered over all the splits."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import xarray as xr

from ..arrays import Array
from ..data.dataset import Dataset
from ..external import External
from ..findings import Finding, with_code
from ..fits.export import allows_loo
from ..fits.fit import Fit
from ..fits.joint import correlation_gain
from ..methods import Method
from ..methods.contract import declared_treatment
from ..models.correlation import Correlation
from ..selection.multi_target import solve_together
from ..selection.problem import TOO_SIMPLE, Problem
from .attempt import Attempt, attempt, attempted, external_attempt
from .record import Outcome
from .scores import mean_and_error, score


@dataclass(frozen=True, eq=False)
class Trial:
    """An attempt for each target, and what joins them."""

    attempts: list[Attempt]
    correlation: Correlation | None = None
    gains: Array | None = None

    def as_kept(self) -> dict[str, Any]:
        """For a journal. The fits are without their rows, which a run that resumes has anyway."""
        attempts = (
            replace(each, fit=each.fit and _without_rows(each.fit)) for each in self.attempts
        )
        return vars(self) | {"attempts": list(map(vars, attempts))}

    @classmethod
    def recalled(cls, kept: Mapping[str, Any], problems: Sequence[Problem]) -> "Trial":
        """The inverse of `as_kept`. Only a trial on all rows has fits, and needs its `problems`."""
        attempts = [Attempt(**each) for each in kept["attempts"]]
        for n, made in enumerate(attempts):
            if made.fit and made.fit.data is None:
                attempts[n] = replace(made, fit=replace(made.fit, data=problems[n].data))
        return cls(attempts, kept["correlation"], kept["gains"])


def _without_rows(fit: Fit) -> Fit:
    """Unless it is of a simpler model than the problem's, and so has rows of its own."""
    no_rows: Any = None
    return fit if with_code(fit.checks, TOO_SIMPLE) else replace(fit, data=no_rows)


def trial(
    method: Method | External,
    problems: list[Problem],
    unseen: Sequence[Dataset] | None,
    correlation: str,
    level: float,
) -> Trial:
    """Only the fits to all rows are kept."""
    if isinstance(method, External):
        return _external_trial(method, problems, unseen, level)
    if problems[0].label != "all":
        method = method.for_scoring()
    together, made = cache(partial(solve_together, problems, method, correlation)), []
    joined = correlation != "none" and method.fits_correlation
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
        return Trial(attempts)
    gains = None if unseen is None else correlation_gain(together(), *_shared_rows(unseen))
    return Trial(attempts, together().noise_correlation, gains)


def _external_trial(
    method: External, problems: list[Problem], unseen: Sequence[Dataset] | None, level: float
) -> Trial:
    """Its model is not kept, so it is fitted only where there are rows to score."""
    if unseen is None:
        return Trial([Attempt()] * len(problems))
    counts = problems[0].model.likelihood.discrete
    return Trial(
        [
            external_attempt(method, each.data, rows, level, counts, each.generator(method.name))
            for each, rows in zip(problems, unseen, strict=True)
        ]
    )


def _shared_rows(datasets: Sequence[Dataset]) -> tuple[Array, Array]:
    """The inputs and the targets of the rows that every target has."""
    rows = reduce(np.intersect1d, [each.rows for each in datasets])
    kept = [each.subset(np.isin(each.rows, rows)) for each in datasets]
    return kept[0].inputs, np.column_stack([each.target for each in kept])


class Tally:
    """One method's attempts on one target: that on all rows as number 0, and each fold's by its number.

    Scores go straight to their place among the `scored` rows, so that they are held only once.
    """

    def __init__(self, method: Method | External, scored: Dataset | None) -> None:
        self.method, self.rows = method, np.empty(0) if scored is None else scored.rows
        self.attempts: dict[int, Attempt] = {}
        self.scores: dict[str, Array] = {}
        self.structure = scored.structure if scored else None

    def add(self, split: int, made: Attempt) -> None:
        self.attempts[split] = replace(made, scores=None)
        if made.scores is not None:
            at = np.searchsorted(self.rows, made.scores["row"].values)
            for name, values in made.scores.items():
                self.scores.setdefault(name, np.empty(len(self.rows)))[at] = values

    def outcome(self, complete: bool = True) -> Outcome:
        """Unless it is `complete`, some folds are still to come, and it has no scores."""
        whole, *folds = (self.attempts[split] for split in sorted(self.attempts))
        errors = Counter(each.error for each in folds if each.error)
        error = whole.error or "; ".join(
            f"In {n} of {len(folds)} folds: {e}" for e, n in errors.items()
        )
        checks = list(whole.fit.checks if whole.fit else filter(None, [whole.doubt]))
        external = isinstance(self.method, External)
        if doubts := [each.doubt for each in folds if each.doubt]:
            message = (
                f"{len(doubts)} of the {len(folds)} fits behind the held-out scores could not be "
                f"trusted. The first said: {doubts[0].message}"
            )
            # An external method has no fit to all rows, so its folds decide whether it is trusted.
            checks.append(
                Finding(
                    "untrusted-folds",
                    "fault" if external else "caution",
                    message,
                    doubts[0].remedies,
                )
            )
        # Scores on some of the folds could not be paired with the other methods' scores.
        scores = (
            {}
            if error or not complete
            else {name: ("row", each) for name, each in self.scores.items()}
        )
        if scores and self.structure:
            scores["cluster"] = ("row", self.structure.clusters())
        # A user's method may mean something else by the diagnostic `compile_seconds`.
        compiling = whole.compile_seconds if 0 <= whole.compile_seconds <= whole.seconds else 0.0
        total, treatment = sum(each.seconds for each in (whole, *folds)), {}
        if whole.fit and isinstance(self.method, Method):
            treatment = declared_treatment(
                self.method, whole.fit.parts[0].model, whole.fit.data.modelled
            )
        return Outcome(
            self.method.name,
            self.method.explanation,
            whole.fit,
            xr.Dataset(scores, {"row": self.rows}) if scores else None,
            tuple(checks),
            error,
            total / max(len(folds), 1) if external else whole.seconds - compiling,
            total,
            len(doubts),
            _loo(whole.fit) if complete and whole.fit and allows_loo(whole.fit) else {},
            external,
            treatment,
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
