"""Whether the conclusions rest on the hyperprior: refit under a narrower and a wider one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..inference.threads import one_thread
from ..methods import Method
from ..selection.recipe import Recipe
from ..selection.setup import set_up
from .agreement import probes, ratio
from .attempt import attempt
from .record import Shift

# Shape and rate are both multiplied, which keeps the Gamma's mean and divides its variance.
FACTORS = {"narrower": 10.0, "wider": 0.1}


def require_hyperprior(recipe: Recipe) -> None:
    prior = recipe.prior
    if (
        not (prior.weight_shape and prior.weight_rate)
        or prior.weight_precision
        or prior.flat_weights
        or recipe.formula
        or not recipe.distribution.single_output
    ):
        raise InputError(
            "A sensitivity check varies the Gamma prior on α, so it needs one: not a fixed α, an "
            "improper or flat prior, an equation, terms or a mixture."
        )


def shifts(
    data: Dataset, recipe: Recipe, methods: Sequence[Method], fits: Mapping[str, Fit]
) -> Iterator[Shift]:
    """The model is chosen afresh too, on all rows."""
    if not fits:
        return
    points = probes(next(iter(fits.values())))
    inside, beyond = points["inside"], points.get("beyond", points["inside"])
    for name, factor in FACTORS.items():
        gammas = {
            each: getattr(recipe.prior, each) * factor
            for each in ("weight_shape", "weight_rate", "noise_shape", "noise_rate")
        }
        with one_thread():
            problem = set_up(data, replace(recipe, prior=replace(recipe.prior, **gammas)))
        for method in (each for each in methods if each.name in fits):
            made = attempt(method, problem)
            if made.fit is None:
                yield Shift(name, method.name, "", "", np.nan, np.nan, np.nan, np.nan, made.error)
                continue
            (old, new), far = (
                [predictor_of(each).moments(at) for each in (fits[method.name], made.fit)]
                for at in (inside, beyond)
            )
            yield Shift(
                name,
                method.name,
                made.fit.model,
                made.fit.noise,
                ratio(new["noise_sd"], old["noise_sd"]),
                ratio(new["function_sd"], old["function_sd"]),
                ratio(far[1]["function_sd"], far[0]["function_sd"]),
                float(np.sqrt(np.mean(((new["mean"] - old["mean"]) / old["total_sd"]) ** 2))),
            )
