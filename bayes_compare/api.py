"""The functions that users call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .arrays import generator
from .comparison.request import Request
from .comparison.rivals import run_rivals
from .data.bundled import BUNDLED
from .data.dataset import MIN_ROWS
from .data.new_rows import scored_rows
from .data.prepare import in_order, paired, prepare, without_summaries
from .data.reading.cells import Cells
from .data.structure import Stated
from .data.table import Table, as_table
from .errors import InputError, require_count, unknown, warn_about_fit, warn_of
from .external import External
from .inference.threads import one_thread
from .methods import resolve, resolve_all
from .model_comparison import ModelComparison
from .models.formulas import Equation, formula_of
from .models.prior import Prior
from .models.specs import candidates
from .options import DEFAULT_METHODS, require_valid
from .result import as_result
from .selection.combinations import require_workable
from .selection.datasets import datasets_for
from .selection.multi_target import correlation_for, solve_together
from .selection.recipe import Recipe, with_correlation
from .selection.setup import set_up
from .storage import results as storage

ModelChoice = str | Equation | Callable[..., Any]


def fit(
    x: Any,
    y: Any = None,
    method: Any = "evidence",
    model: ModelChoice = "auto",
    noise: str = "auto",
    seed: int = 0,
    *,
    prior: Prior | None = None,
    scale: bool = True,
    likelihood: str = "auto",
    target_sd: Any = None,
    input_sd: Mapping[str, Any] | float | None = None,
    trials: Any = None,
    weights: Any = None,
    correlation: str = "auto",
    transform: str = "auto",
    group: Any = None,
    group_slopes: str | Sequence[str] | None = None,
    time: Any = None,
    time_model: str = "auto",
    dependence: str = "auto",
    summary_rows: str | None = None,
) -> Any:
    """Fit one method, and return a Fit; or a JointFit if `y` has several columns.

    `x` is a vector, an array with a column per input, or a DataFrame. `y` has a value for each row, or names
    a column of `x`. It can be left out if the model names that column. A value such as "<2.0" or ">90" is
    censored, and is fitted as a bound. An option that has a value for each row can also name a column.

    model: a spec such as `gp` or `poly:2`; an equation, as text, a function or an `Equation`; or terms
        such as `y ~ dose*site + s(age) + (1|batch)`.
    noise: `auto`, a curve's spec, `power` of the mean, or terms such as `~ site`. `constant` states the
        textbook model: unless others are stated, the likelihood is then Gaussian and the rows independent.
    scale: standardise the inputs and the target. Results are in the user's units either way.
    likelihood: `gaussian`, `student` or `mixture:M`; `poisson` or `negative-binomial` for counts;
        `binomial` for successes; or `gamma`. `auto` is Gaussian unless the rows call for another.
    trials: how many each row's successes are out of. By default one.
    weights: each row's relative precision, such as the number of readings that it is the mean of.
    target_sd: each row's known measurement error. Any extra scatter is inferred.
    input_sd: the known error of each input, by name, as one number or one for each row; or one number
        for all. On independent rows, a line, terms and an equation are corrected for it.
    correlation: of several targets' noise: `none`, `constant` or `varying`. `auto` is constant if the
        method can fit it.
    transform: `log` models the target's logarithm, and `none` never does. Under the model `auto`, `auto`
        takes it if the evidence is strong, and likewise that of an input that spans decades.
    group: the column of `x` that says which rows belong together, such as a site or a subject; or a label
        for each row. Each group gets an offset of its own, or under an equation its own value of the
        parameters that the evidence favours. `inputs` groups the rows whose inputs are equal.
    group_slopes: the inputs whose slopes differ by group too.
    time: the column that orders a series, or a time for each row, or `row` for the rows' own order. The
        noise is then correlated, less so as the gap in time grows, and within each group if there are any.
    time_model: `auto` adds white noise to the series if the evidence favours that. `ar1` has none, and
        its groups are separate series with no offsets, as in R's gls.
    dependence: `auto` fits any groups or series that the residuals show, and `none` only warns of them.
    summary_rows: `keep` or `skip` the rows of a DataFrame that look like totals or means. By default one is
        skipped if its label says so and its target agrees.

    The fit's `notes` say what was chosen for it. Each of its warnings is also raised as a `FitWarning`.
    """
    require_valid(
        noise=noise,
        likelihood=likelihood,
        correlation=correlation,
        transform=transform,
        group_slopes=group_slopes,
        time_model=time_model,
        dependence=dependence,
        summary_rows=summary_rows,
    )
    chosen = resolve(method)
    recipe = Recipe(
        model,
        noise,
        prior or Prior(),
        seed,
        likelihood,
        transform,
        dependence,
        target_in_model=y is None,
    )
    structure = Stated(group, group_slopes, time, time_model)
    recipe, datasets = datasets_for(
        recipe,
        *without_summaries(*_with_targets(x, y, recipe), summary_rows),
        scaled=scale,
        target_sd=target_sd,
        input_sd=input_sd,
        trials=trials,
        weights=weights,
        structure=structure,
    )
    for data in datasets:
        require_workable(data, recipe)
        chosen.require_data(data)
    warn_of(datasets[0].notes)
    recipe = with_correlation(recipe, correlation)
    with one_thread(len(datasets[0]) < 20_000):
        problems = [set_up(data, recipe) for data in datasets]
        found = solve_together(problems, chosen, correlation_for(correlation, problems, [chosen]))
    result = found if len(found.fits) > 1 else next(iter(found.fits.values()))
    warn_about_fit(result.warnings, result.trusted)
    return result


def compare(
    x: Any,
    y: Any = None,
    *,
    model: ModelChoice = "auto",
    noise: str = "auto",
    methods: Any = DEFAULT_METHODS,
    folds: Any = None,
    test: Any = None,
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    prior: Prior | None = None,
    scale: bool = True,
    progress: bool | None = None,
    likelihood: str = "auto",
    target_sd: Any = None,
    input_sd: Mapping[str, Any] | float | None = None,
    trials: Any = None,
    weights: Any = None,
    correlation: str = "auto",
    sensitivity: bool = False,
    transform: str = "auto",
    group: Any = None,
    group_slopes: str | Sequence[str] | None = None,
    time: Any = None,
    time_model: str = "auto",
    dependence: str = "auto",
    summary_rows: str | None = None,
) -> Any:
    """Fit several methods to one problem, and score them on identical held-out rows. Returns a
    Comparison; or a JointComparison if `y` has several columns. See `fit` for the model's options.

    methods: names, objects such as `HMC(draws=1000)`, and other libraries' models as `External`.
    folds: their number, with 0 to hold nothing out, or a fold label for each row. By default 5. Only one
        fifth is held out from 2,000 independent rows on, or when hmc runs on a network; and for a Gaussian
        process, as many fifths as make 400 rows. Groups are held out whole, and a series in blocks.
    test: (x, y), (x, y, target_sd), or a DataFrame that has the target too, to score on instead of folds.
    jobs: worker processes. By default a long run has one for each core, as far as the memory allows.
    progress: show a bar. By default, only in a terminal or a notebook.
    sensitivity: also refit under a narrower and a wider hyperprior.
    """
    request = _request(**locals())
    warn_of(request.notes)
    return as_result(request.run())


def compare_models(
    x: Any,
    y: Any = None,
    *,
    models: Sequence[ModelChoice],
    methods: Any = "evidence",
    **options: Any,
) -> ModelComparison:
    """Fit rival models to the same rows, and score them on the same folds and by AICc.

    models: each as for `fit`.
    methods: the first scores the models. Any others are run on the preferred model alone.
    options: any others of `compare`.
    """
    if isinstance(models, str) or not isinstance(models, Sequence):
        raise InputError('models must be a list, as in models=["y ~ x", "y ~ x + z"].')
    requests = []
    for model in models:
        arguments = signature(compare).bind(x, y, model=model, methods=methods, **options)
        arguments.apply_defaults()
        requests.append(_request(**arguments.arguments))
    result = ModelComparison(run_rivals(requests))
    warn_of(list(dict.fromkeys(note for each in requests for note in each.notes)))
    return result


def _request(
    x: Any,
    y: Any,
    *,
    model: ModelChoice,
    noise: str,
    methods: Any,
    folds: Any,
    test: Any,
    level: float,
    seed: int,
    jobs: int | None,
    prior: Prior | None,
    scale: bool,
    progress: bool | None,
    likelihood: str,
    target_sd: Any,
    input_sd: Mapping[str, Any] | float | None,
    trials: Any,
    weights: Any,
    correlation: str,
    sensitivity: bool,
    transform: str,
    group: Any,
    group_slopes: str | Sequence[str] | None,
    time: Any,
    time_model: str,
    dependence: str,
    summary_rows: str | None,
) -> Request:
    """From the arguments of `compare`."""
    require_valid(
        noise=noise,
        likelihood=likelihood,
        correlation=correlation,
        transform=transform,
        group_slopes=group_slopes,
        time_model=time_model,
        dependence=dependence,
        summary_rows=summary_rows,
    )
    stated = Recipe(
        model,
        noise,
        prior or Prior(),
        seed,
        likelihood,
        transform,
        dependence,
        target_in_model=y is None,
    )
    table, targets = without_summaries(*_with_targets(x, y, stated), summary_rows)
    if isinstance(folds, pd.Series):
        table.require_same_index(as_table(folds), "folds")
    structure = Stated(group, group_slopes, time, time_model)
    recipe, datasets = datasets_for(
        stated,
        table,
        targets,
        scaled=scale,
        target_sd=target_sd,
        input_sd=input_sd,
        trials=trials,
        weights=weights,
        structure=structure,
    )
    chosen, tests = resolve_all(methods), None
    if isinstance(test, pd.DataFrame) and (y is None or isinstance(y, str)):
        tests = [scored_rows(as_table(test), None, data) for data in datasets]
    elif test is not None:
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise InputError("test must be a pair: (inputs, target).")
        table, targets = paired(test[0], test[1], len(datasets))
        targets = in_order(targets, [data.schema.target for data in datasets])
        tests = [
            scored_rows(table, each, data, *test[2:])
            for each, data in zip(targets, datasets, strict=True)
        ]
    shown: dict[str, Any] = {
        "model": model if isinstance(model, str) else recipe.formula,
        "noise": noise,
        "methods": [each if isinstance(each, External) else each.name for each in chosen],
        "level": level,
        "seed": seed,
    }
    changed: dict[str, tuple[Any, Any]] = {
        "likelihood": (likelihood, "auto"),
        "dependence": (dependence, "auto"),
        "transform": (transform, "auto"),
        "input_sd": (_shown_errors(input_sd), None),
        "correlation": (correlation, "auto"),
        "sensitivity": (sensitivity, False),
        "scale": (scale, True),
        "group_slopes": (structure.slope_names, []),
        "time_model": (time_model, "auto"),
        "summary_rows": (summary_rows, None),
    }
    shown |= {name: value for name, (value, default) in changed.items() if value != default}
    arguments = [f"{name}={value!r}" for name, value in shown.items()] + (
        [f"prior=bc.{prior!r}"] if prior else []
    )
    by_row = {
        "folds": folds,
        "test": test,
        "target_sd": target_sd,
        "trials": trials,
        "weights": weights,
        "group": group,
        "time": time,
    }
    for name, value in by_row.items():
        arguments += [] if value is None else [f"{name}={_typed(name, value)}"]
    data = "table" if y is None else f"table, {y!r}" if isinstance(y, str) else "x, y"
    options = {
        "level": level,
        "jobs": jobs,
        "progress": progress,
        "command": f"bc.compare({data}, {', '.join(arguments)})",
        "correlation": correlation,
        "sensitivity": sensitivity,
    }
    return Request(datasets, tests, recipe, chosen, folds, options)


def _with_targets(x: Any, y: Any, recipe: Recipe) -> tuple[Table, list[Cells]]:
    """The inputs and the targets, which are a column of the table if `y` or the model names one."""
    name = recipe.formula.left.target if y is None and recipe.formula else y
    if y is None and not name:
        raise InputError(
            'Give the target as y, or name its column: in y, or in a model such as "y ~ x".'
        )
    if not isinstance(name, str):
        return paired(x, y)
    table = as_table(x)
    name = table.find(name)
    return replace(table, frame=table.frame.drop(columns=name)), [
        Cells(replace(table, frame=table.frame[[name]]), name)
    ]


def _typed(name: str, value: Any) -> str:
    """An option's value in the command that is saved. Values for each row have its name in their place."""
    return repr(value) if isinstance(value, str) else str(value) if np.isscalar(value) else name


def _shown_errors(input_sd: Any) -> Any:
    if not isinstance(input_sd, Mapping):
        return input_sd
    return {name: sd if np.isscalar(sd) else f"{name}_sd" for name, sd in input_sd.items()}


def load(path: str | Path) -> Any:
    """A saved Comparison or JointComparison, from its folder or from its results.nc."""
    return as_result(storage.read(Path(path)))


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
    table = as_table(x)
    if len(table) < MIN_ROWS:
        raise InputError(
            f"Prior samples need at least {MIN_ROWS} rows, on which to place the bases."
        )
    data = prepare(table, np.arange(len(table)), scale)
    if formula_of(model):
        raise InputError("An equation or terms have flat priors, which cannot be drawn from.")
    spec, *others = candidates(model, len(data), data.x.shape[1])
    if others or spec.bare:
        raise InputError(f"Prior samples need a model with a size, such as rbf:12, not {model!r}.")
    curve, rng = spec.place(data.x, generator(seed, "all", "centres")), generator(seed, "prior")
    values = curve.values(rng.normal(0, weight_precision**-0.5, (draws, curve.size)), data.x)
    if noise_precision:
        values += rng.normal(0, noise_precision**-0.5, values.shape)
    return xr.DataArray(values, {"draw": np.arange(draws), "row": data.rows}, name="prior")
