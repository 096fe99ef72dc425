"""Notice a peak that is too narrow for the curve, before its rows are taken for outliers or for a series."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from ..arrays import Array
from ..findings import Finding
from ..inference.peaks import FAR, Run, far_run
from .lack_of_fit import does_not_fit
from .subject import Subject

# A run of more than this share of the rows is a bend, which the test of lack of fit is for.
_NARROW = 0.05
# At least so many rows on each side show the noise that a peak must stand out from.
_BESIDE = 25
# Where neighbours have a higher correlation than this, noise has such runs of its own.
_SERIAL = 0.45


@dataclass(frozen=True)
class Peak:
    """Or a dip, as a Gaussian bump along the only input."""

    centre: float
    sd: float


def missed_peak(subject: Subject) -> Peak | None:
    if (
        subject.data.x.shape[1] != 1
        or subject.model.likelihood.own_scatter
        or subject.data.structure
    ):
        return None
    found = subject.residuals
    x, errors = found.data.inputs[:, 0], found.whitened * found.sds
    if not (run := far_run(x, errors)) or run.stop - run.start > _NARROW * len(x):
        return None
    x, errors, length = x[run.order], errors[run.order], run.stop - run.start
    apart = np.abs(np.arange(len(x)) - (run.start + run.stop) / 2)
    near = apart < length + max(_BESIDE, 2 * length)
    beside = errors[near & (apart > length)]
    beside -= np.median(beside)
    height = np.sort(np.abs(errors[run.start : run.stop + 1]))[-3]
    if height < FAR * beside.std() or beside[1:] @ beside[:-1] > _SERIAL * (beside @ beside):
        return None
    return _fitted(x[near], errors[near], run)


def _fitted(x: Array, errors: Array, run: Run) -> Peak:
    def residuals(at: Array) -> Array:
        bump = np.exp(-((((x - run.centre) / run.half_width - at[0]) / at[1]) ** 2) / 2)
        design = np.column_stack([np.ones(len(x)), bump])
        return (errors - design @ np.linalg.lstsq(design, errors)[0]) / errors.std()

    shift, width = least_squares(residuals, [0.0, 0.8], bounds=([-1, 0.3], [1, 3])).x
    return Peak(float(run.centre + shift * run.half_width), float(width * run.half_width))


def narrow_peak(subject: Subject) -> Iterator[Finding]:
    objected = any(each.severity == "objection" for each in subject.found)
    if objected or not (peak := subject.once(missed_peak)):
        return
    yield does_not_fit(
        subject,
        "the rows have a narrow peak or dip where "
        f"{subject.data.where(0, peak.centre - 2 * peak.sd, peak.centre + 2 * peak.sd)}. The curve misses "
        "it, and its error bars there leave that out. Write an equation that has it, as in "
        "y = a + b*x + h*exp(-((x - m)/w)^2/2).",
    )
