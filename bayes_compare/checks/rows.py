"""Checks of the rows themselves, whatever the model: collinear inputs, copies, and piles at a limit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..arrays import Array
from ..findings import Finding, caution
from ..models.noise import PROPORTION
from .subject import Subject


def collinear_inputs(subject: Subject) -> Iterator[Finding]:
    x = subject.data.x
    if x.shape[1] and _collinear(x[: 3 * x.shape[1]]) and _collinear(x):
        yield caution(
            "collinear-inputs",
            "Some inputs are constant or exact combinations of others. Predictions at rows like these are "
            "sound, but the data cannot tell those inputs' effects apart.",
        )


def copied_rows(subject: Subject) -> Iterator[Finding]:
    """Rows in different groups, or at different times, are no copies. Counts and proportions often tie by
    chance, so they are taken for copies only if no two at the same inputs differ."""
    data = subject.data
    if len(np.unique(data.y)) == len(data):
        return
    known = data.particulars
    own = (known.groups, known.times, known.trials)
    columns = [
        np.einsum("ij,j->i", data.x, np.cos(np.arange(1, data.x.shape[1] + 1))),
        *(each for each in own if each is not None),
    ]
    rows = pd.DataFrame(np.column_stack([data.y, *columns])[data.measured])
    repeats = int(rows.duplicated().sum())
    by_chance = _expects_ties(subject) and rows.iloc[:, 1:].duplicated().sum() > repeats
    if repeats > len(data) / 10 and not by_chance:
        yield caution(
            "copied-rows",
            f"{repeats:,} of {len(data):,} rows repeat another row exactly. If they are copies and not fresh "
            "measurements, the function sd is too small and held-out scores are too good.",
        )


def piled_rows(subject: Subject) -> Iterator[Finding]:
    data = subject.data
    if _expects_ties(subject) or (bound := _pile(data.target[data.measured])) is None:
        return
    sign = "<" if bound == data.target[data.measured].min() else ">"
    yield caution(
        "piled-rows",
        f"{np.sum(data.target == bound):,} of {len(data):,} rows have exactly the target's extreme value, "
        f"{bound:g}. If that is a floor or a ceiling, the model does not know of it, and error bars near it "
        f"are wrong. If it is a limit of detection, write those cells as {sign}{bound:g}.",
    )


def _expects_ties(subject: Subject) -> bool:
    return subject.model.likelihood.own_scatter or subject.model.noise_name == PROPORTION


def _pile(target: Array) -> float | None:
    """The least or the greatest value, if far more rows have it than any value between."""
    ends = target.min(), target.max()
    count, bound = max((np.count_nonzero(target == each), float(each)) for each in ends)
    if count < max(5, len(target) / 20):
        return None
    between = np.unique(target, return_counts=True)[1][1:-1]
    return bound if count > 4 * between.max(initial=0) else None


def _collinear(x: Array) -> bool:
    return bool(
        len(x) > x.shape[1] > np.linalg.matrix_rank(np.cov(x.T), rtol=1e-12, hermitian=True)
    )
