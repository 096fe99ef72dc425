"""The functions that users call."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .arrays import generator
from .comparison import storage
from .comparison.folds import default_held_out_rows, held_out_rows
from .comparison.forecast import forecast
from .comparison.record import Settings
from .comparison.run import run
from .data.bundled import BUNDLED
from .data.dataset import Dataset
from .data.new_rows import scored_rows
from .data.prepare import paired, prepare
from .errors import InputError, require_count, require_fraction, unknown, warn_of
from .fits import Fit
from .methods import HMC, Method, resolve
from .models.prior import Prior
from .models.specs import candidates
from .problem import Recipe, set_up
from .progress import progress_bar
from .result import RESULTS, Comparison
from .threads import one_thread

DEFAULT_METHODS = ("evidence", "map", "bootstrap", "hmc")


def fit(
    x: Any,
    y: Any,
    method: str | Method = "evidence",
    model: str = "auto",
    noise: str = "auto",
    seed: int = 0,
    *,
    prior: Prior | None = None,
    scale: bool = True,
) -> Fit:
    """Fit one method. `x` is a vector, an array with a column per input, or a DataFrame.

    scale: standardise the inputs and the target. Results are in the user's units either way.
    """
    chosen, recipe = resolve(method), Recipe(model, noise, prior or Prior(), seed)
    data, suited = prepare(x, y, scale), recipe.suited_to([chosen])
    warn_of(data.notes)
    with one_thread(len(data) < 20_000):
        return set_up(data, suited, test_noise=suited != recipe).solve(chosen)


def compare(
    x: Any,
    y: Any,
    *,
    model: str = "auto",
    noise: str = "auto",
    methods: str | Sequence[str | Method] = DEFAULT_METHODS,
    folds: Any = None,
    test: tuple[Any, Any] | None = None,
    level: float = 0.95,
    seed: int = 0,
    jobs: int = 1,
    prior: Prior | None = None,
    scale: bool = True,
    progress: bool | None = None,
) -> Comparison:
    """Fit several methods to one problem, and score them on identical held-out rows.

    folds: their number, with 0 to hold nothing out, or a fold label for each row. By default 5,
        or a single held-out fifth when hmc runs on a network.
    test: (x, y) to score on instead of folds.
    progress: show a bar. By default, only in a terminal or a notebook.
    """
    data, chosen = prepare(x, y, scale), resolve_all(methods)
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test must be a pair: (inputs, target).")
    shown = {"model": model, "noise": noise, "methods": [each.name for each in chosen]}
    arguments = [f"{name}={value!r}" for name, value in shown.items()]
    if test is not None:
        arguments.append("test=test")
    elif folds is not None:
        arguments.append("folds=folds" if np.ndim(folds) else f"folds={folds}")
    arguments += [f"level={level}", f"seed={seed}"]
    arguments += ([f"prior=bc.{prior!r}"] if prior else []) + ([] if scale else ["scale=False"])
    held = None if test is None else scored_rows(*paired(*test), data)
    warn_of(data.notes + (held.notes if held else ()))
    return compare_data(
        data,
        held,
        Recipe(model, noise, prior or Prior(), seed),
        chosen,
        folds=folds,
        level=level,
        jobs=jobs,
        progress=progress,
        command=f"bc.compare(x, y, {', '.join(arguments)})",
    )


def resolve_all(methods: str | Method | Sequence[str | Method]) -> list[Method]:
    if isinstance(methods, str):
        methods = [each for each in methods.split(",") if each.strip()]
    return [resolve(each) for each in ([methods] if isinstance(methods, Method) else methods)]


def compare_data(
    data: Dataset,
    test: Dataset | None,
    recipe: Recipe,
    methods: Sequence[Method],
    *,
    folds: Any,
    level: float,
    jobs: int,
    progress: bool | None,
    command: str,
    credit: str = "",
) -> Comparison:
    """What `compare` and the command line share, once the rows are read."""
    require_fraction("level", level)
    require_count("jobs", jobs, 1)
    if test is not None and folds is not None:
        raise InputError("Give either folds or a test set, not both.")
    if test is not None:
        masks = []
    elif folds is None:
        samples = any(isinstance(each, HMC) for each in methods)
        masks = default_held_out_rows(data, recipe.seed, samples and recipe.has_network)
    else:
        masks = held_out_rows(data, folds, recipe.seed)
    settings = Settings(
        recipe.model,
        recipe.noise,
        recipe.prior,
        data.scaled,
        recipe.seed,
        level,
        len(masks),
        command,
        credit,
    )
    with progress_bar(progress, forecast(data, recipe, methods, len(masks), jobs)) as update:
        return _comparison(run(data, test, masks, methods, settings, jobs, update))


def load(path: str | Path) -> Comparison:
    """A saved comparison, from its folder or from its results.nc."""
    path = Path(path)
    return _comparison(storage.read(path / RESULTS if path.is_dir() else path))


def dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The inputs and target of a bundled data set: `motorcycle` or `olympic-marathon`."""
    if name not in BUNDLED:
        raise unknown("bundled data set", name, BUNDLED)
    inputs = pd.read_csv(BUNDLED[name].path)
    return inputs, inputs.pop(BUNDLED[name].target)


def sample_prior(
    x: Any,
    model: str,
    *,
    weight_precision: float = 1.0,
    noise_precision: float | None = None,
    draws: int = 10,
    seed: int = 0,
    scale: bool = True,
) -> xr.DataArray:
    """Curves at `x` drawn from the prior at a given α, by (`draw`, `row`), before any target.

    The intercept is drawn like every other weight. With `noise_precision`, noise is added.
    """
    require_count("draws", draws, 1)
    Prior(weight_precision=weight_precision, noise_precision=noise_precision)
    data = prepare(x, np.arange(len(x)), scale)
    spec, *others = candidates(model, len(data), data.x.shape[1])
    if others:
        raise InputError(f"Prior samples need a model with a size, such as rbf:12, not {model!r}.")
    curve, rng = spec.place(data.x, generator(seed, "all", "centres")), generator(seed, "prior")
    values = curve.values(rng.normal(0, weight_precision**-0.5, (draws, curve.size)), data.x)
    if noise_precision:
        values += rng.normal(0, noise_precision**-0.5, values.shape)
    return xr.DataArray(values, {"draw": np.arange(draws), "row": data.rows}, name="prior")


def _comparison(record: Any) -> Comparison:
    return Comparison(**{field.name: getattr(record, field.name) for field in fields(record)})
