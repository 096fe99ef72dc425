"""Fit an external method to some rows, and predict others."""

import inspect

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from . import estimators, frames
from .method import OFFERED, External, is_model, required_arguments
from .outputs import Output, read_output


def require_scorable(method: External, data: Dataset, level: float, training_rows: int) -> None:
    """Raise InputError, before any work, if it cannot be scored on rows like these, of which it may get
    as few as `training_rows`."""
    try:
        if data.censoring is not None:
            raise InputError("It would take each censored value for a measurement. Leave it out.")
        if data.trials is not None and np.ptp(data.trials):
            raise InputError("It would not know how many trials each row has. Leave it out.")
        if estimators.is_estimator(method.estimator):
            estimators.require_level(method.estimator, level)
            estimators.calibration_rows(method.estimator, training_rows)
    except InputError as error:
        raise InputError(f"For the external method {method.name}: {error}") from None


def predict(
    method: External, train: Dataset, new: Dataset, level: float, rng: np.random.Generator
) -> tuple[Output, str]:
    """At the inputs of `new`, whose targets it never sees; and any reason not to trust that."""
    given, y, seed = method.estimator, frames.target(train), int(rng.integers(2**31))
    if estimators.is_estimator(given):
        x, at = frames.numbers(train), frames.numbers(new)
        return read_output(
            estimators.fit_and_predict(given, x, y, at, level, seed), len(new), level
        ), ""
    x, at = frames.columns(train, new)
    if required_arguments(given) == 3:
        named = inspect.signature(given).parameters
        offered = {
            key: each for key, each in zip(OFFERED, (level, seed), strict=True) if key in named
        }
        return read_output(given(x, y, at, **offered), len(new), level), ""
    from . import bayesian  # Importing PyMC takes seconds.

    model = (
        bayesian.with_rows(given, x, y) if is_model(given, "pymc") else given(x.copy(), y.copy())
    )
    if not (is_model(model, "pymc") or is_model(model, "bambi")):
        raise InputError(
            f"A function of (x, y) must return a PyMC or a Bambi model, not a {type(model).__name__}."
        )
    return bayesian.sample_and_predict(
        model, x, y, at, level, {"random_seed": seed, **method.sampling}
    )
