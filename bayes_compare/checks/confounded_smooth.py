"""Whether a flexible curve has taken shared noise for signal.

A Gaussian process on independent rows is weighed against one with a series or with groups, by the
evidence of each.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.grouping import Grouping
from ..data.structure import Structure
from ..errors import InputError
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..models.curves.process import GaussianProcess
from ..models.likelihoods.gaussian import Gaussian
from ..models.model import Model
from ..models.noise import CONSTANT, place_noise
from ..models.prior import Prior
from ..models.shared.dependence import Dependence
from ..models.specs import inducing_rows
from .residual_tests import Outcome, group_factor, serial_factor
from .suspects import Suspect

_ROWS = 300
# ln of the odds at which the rival is named.
_CLEAR = 2.0
# ln of the odds that a column which reads as a label has beforehand.
_LABEL = 1.5
# A curve with fewer effective parameters than this is too stiff to follow noise.
_STIFF = 3.5


def taken_into_curve(
    model: Model,
    data: Dataset,
    sds: Array,
    flexibility: float,
    series: list[Suspect],
    groups: list[Suspect],
) -> tuple[Suspect, bool, Outcome] | None:
    """The suspect that explains the rows better than the curve does, and whether it is a time.
    `sds` are the rows' noise sds."""
    if flexibility < _STIFF:
        return None
    times = [each for each in series if each.timed and each.column is not None]
    rivals = [(each, True) for each in times[:1]]
    # A curve follows groups only if it spends a good part of a parameter on each.
    followed = [each for each in groups if flexibility > 0.4 * each.count >= 2]
    rivals += [(each, False) for each in followed if _can_follow(model, data, each)][:2]
    found = [(*each, weighed(model, data, sds, *each)) for each in rivals]
    clear = [each for each in found if is_clear(each[0], each[2])]
    return max(clear, key=lambda each: each[2].gain, default=None)


def is_clear(suspect: Suspect, weight: Outcome) -> bool:
    """Whether the evidence, as `weighed` gives it, is enough to name the dependence."""
    return weight.gain > _CLEAR - _LABEL * suspect.labelled


def _can_follow(model: Model, data: Dataset, suspect: Suspect) -> bool:
    """Whether the curve can change from one group to the next as if they were unrelated, by the inputs
    that are the same throughout each group."""
    if not len(lengths := model.mean.length_scales):
        return True
    z = data.x / lengths
    first = z[np.unique(suspect.values, return_index=True)[1]]
    shared = (first[suspect.values] == z).all(axis=0)
    return bool(shared.any() and np.ptp(z[:, shared], axis=0).max() > len(first) / 6)


def weighed(model: Model, data: Dataset, sds: Array, suspect: Suspect, serial: bool) -> Outcome:
    """Its `gain` is ln of the odds for the dependence. Where the noise varies, what it has above its
    least is taken as known and as independent."""
    rows = np.argsort(suspect.values, kind="stable")[:_ROWS]
    columns = tuple(replace(each, sd=0.0) for each in data.schema.columns)
    known = np.sqrt((variances := sds[rows] ** 2) - variances.min()) * data.scaling.target_scale
    some = replace(data.subset(rows), schema=replace(data.schema, columns=columns), scaled=True)
    some = replace(
        some, target_sd=known if known.any() and not model.likelihood.own_scatter else None
    )
    values = suspect.values[rows]
    if np.ptp(some.target) == 0 or len(np.unique(values)) < 5:
        return Outcome()
    rival = replace(
        some,
        structure=Structure(times=values)
        if serial
        else Structure((Grouping((), ("",) * (values.max() + 1), values),)),
    )
    if not serial and suspect.column is not None:
        schema = replace(
            some.schema, columns=columns[: suspect.column] + columns[suspect.column + 1 :]
        )
        inputs = np.delete(some.inputs, some.schema.places[suspect.column], axis=1)
        rival = replace(rival, schema=schema, inputs=inputs)
    try:
        plain, dependent = (_process(model, each) for each in (some, rival))
    except InputError:  # It would blame a model that the user never asked for.
        return Outcome()
    gain, best = dependent.log_evidence - plain.log_evidence, dependent.conditional
    dependence, at = dependent.model.dependence, dependent.point.dependence
    assert best is not None and dependence is not None
    white, shared = np.median(best.covariance.white), np.median(best.setting.serial)
    if serial:
        correlation = float(np.exp(dependence.log_correlation(at)) * shared / (shared + white))
        return Outcome(0.0, correlation, serial_factor(correlation, len(rows)), gain)
    correlation = float(1 / (1 + white * np.exp(-2 * at[0])))
    return Outcome(0.0, correlation, group_factor(correlation, np.bincount(values)), gain)


def _process(like: Model, data: Dataset) -> Optimum:
    likelihood = like.likelihood if like.likelihood.own_scatter else Gaussian()
    if likelihood.own_scatter:
        data = data.with_scaling(replace(data.scaling, target_shift=0.0, target_scale=1.0))
    rng = np.random.default_rng(0)
    model = Model(
        "gp",
        GaussianProcess.place(inducing_rows(*data.x.shape), data.x, rng),
        "constant",
        place_noise(CONSTANT, data.x, None, rng),
        Prior(),
        likelihood,
        dependence=Dependence.of(data, likelihood),
    )
    return solver_for(model, data).optimise(rng)
