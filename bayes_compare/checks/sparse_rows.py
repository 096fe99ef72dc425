"""Warnings of where the rows are too few: in all, along an input, or at a level of a category."""

from collections.abc import Iterator

import numpy as np

from ..arrays import spaced
from ..data.dataset import Dataset
from ..data.text import counted, listed
from ..findings import Finding, caution, use
from ..fits.fitted import integrates_kernel, is_stated
from .subject import FitSubject

_FEW_ROWS = 10
# A level with fewer rows than this is missing from over 1% of resamples.
_FEW_AT_LEVEL = 5


def about_few_rows(data: Dataset) -> list[str]:
    """A note, since nothing was found wrong. Even the exact posterior is only as good as assumptions that
    so few rows cannot test."""
    if len(data) >= _FEW_ROWS:
        return []
    shapes = "the curve or of the noise" if data.schema.columns else "the noise"
    return [
        f"{len(data)} rows are too few to test the shape of {shapes}. The error bars "
        "rest on those assumptions and on the prior, whatever the method."
    ]


def gap(subject: FitSubject) -> list[Finding]:
    """Held-out rows lie where the others do, so no score shows an error bar to be wrong in a gap. An
    equation or terms are the user's own word on the shape there."""
    fit = subject.fit
    if is_stated(fit) or not (where := _gap(fit.data)):
        return []
    if integrates_kernel(fit):
        message = (
            f"There are no rows where {where}. The error bars there assume that the curve is as smooth as it "
            "is elsewhere, which no held-out row tests."
        )
        return [caution("gap", message)]
    model = fit.parts[0].model
    remedy = use("The method evidence with {} allows for other shapes.", model="gp")
    if model.mean.nonparametric:
        remedy = use(
            "This fit holds the length scales; {} includes the uncertainty about them.",
            method="evidence",
        )
    message = (
        f"There are no rows where {where}. Error bars there rest on the model alone, can be far too narrow, "
        "and are not tested by held-out rows."
    )
    return [caution("gap", message, remedy)]


def _gap(data: Dataset) -> str:
    """With one input besides any categories, a stretch without rows that is too wide to be chance,
    or that is most of the range, as it can be between a few doses."""
    numeric = [n for n, column in enumerate(data.schema.columns) if not column.levels]
    if len(numeric) != 1:
        return ""
    values = np.unique(data.schema.values(data.inputs, numeric[0]))
    if len(values) < 3:
        return ""
    widths = np.diff(values) / np.ptp(values)
    second, widest = np.partition(widths, -2)[-2:]
    # Doses that double leave a last gap of just twice the one before it.
    if widest < max(0.2, 10 / len(values)) and widest < max(0.5, 2.2 * second):
        return ""
    return data.schema.columns[numeric[0]].span(*values[np.argmax(widths) :][:2])


def rare_levels(subject: FitSubject) -> list[Finding]:
    """A level is rare if it has one or two rows, or a few and far less than an even share. A method
    that resamples rows needs more, because a resample can miss them all."""
    data = subject.data
    resamples = subject.method.resamples_rows and data.structure is None
    rare = sorted(
        (count, name)
        for name, count, even in _small_levels(data)
        if resamples or count < max(3, even / 3)
    )
    if not rare:
        return []
    names = [f"{name} ({counted(count, 'row')})" for count, name in rare[:3]]
    if len(rare) > 3:
        names.append(f"at {counted(len(rare) - 3, 'more level')}")
    effect = "Error bars there rest largely on the prior and on the other levels' noise."
    if resamples:
        lost = (1 - rare[0][0] / len(data)) ** len(data)
        effect = (
            f"About {lost:.0%} of the resamples lose {'the first' if rare[1:] else 'that'} level "
            "altogether, and the rest repeat the same few rows, so their spread is no error bar for it."
        )
    message = (
        f"There are very few rows where {listed(names)}. {effect} If you can, merge a rare level "
        "with a similar one."
    )
    remedies = [use(method="evidence")] if resamples else []
    return [caution("rare-level", message, *remedies)]


def _small_levels(data: Dataset) -> Iterator[tuple[str, int, float]]:
    """Each in words, with its rows and those of an even share. An input with two values counts as a
    category."""
    schema, some = data.schema, np.sort(data.inputs[spaced(len(data), 12)], axis=0)
    # A few rows rule out most numeric inputs, and spare a pass over all the rows.
    changes = np.count_nonzero(np.diff(some, axis=0), axis=0)
    for n, (column, place) in enumerate(zip(schema.columns, schema.places, strict=True)):
        if column.levels or changes[place.start] < 2:
            values, counts = np.unique(schema.values(data.inputs, n), return_counts=True)
            if column.levels or len(values) == 2:
                for at in np.flatnonzero(counts < _FEW_AT_LEVEL):
                    name = column.span(values[at], values[at])
                    yield name, int(counts[at]), len(data) / len(values)
