"""What it costs to ignore groups, a series, counts, a detection limit or the errors of an input."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from bayes_compare.arrays import Array, generator
from bayes_compare.comparison.attempt import attempt
from bayes_compare.data.prepare import paired
from bayes_compare.data.structure import Stated
from bayes_compare.data.text import listed, number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.methods import resolve
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Block, Figure, Image, Table, Text
from bayes_compare.report.drawing import colours, image, new_axes
from bayes_compare.selection.datasets import datasets_for
from bayes_compare.selection.problem import Problem
from bayes_compare.selection.recipe import Recipe
from bayes_compare.selection.setup import set_up
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import share_between

from .claims import annotated
from .means import means

# Short chains are enough to place the ends of one interval.
_METHODS = {
    "evidence": "evidence",
    "map": "map",
    "bootstrap": "bootstrap",
    "hmc": "hmc:chains=2:draws=300:retry=false",
}
_IGNORED = "ignored"
_SETS, _SAMPLED_SETS = 200, 100
_LOW, _HIGH = 92, 98
_SLOPE, _LIMIT, _INPUT_SD = 0.5, 1.0, 0.5

Rows = tuple[pd.DataFrame, Any]


def grouped(rng: np.random.Generator, groups: int, size: int, spread: float = 1.0) -> Rows:
    site = np.arange(groups).repeat(size)
    x = rng.uniform(0, 4, groups)[site]
    y = _SLOPE * x + spread * rng.normal(size=groups)[site] + rng.normal(size=len(x))
    return pd.DataFrame({"x": x, "site": 101 + site}), y


def series(rng: np.random.Generator, correlation: float) -> Rows:
    x, fresh = np.linspace(0, 4, 100), rng.normal(size=100)
    fresh[1:] *= np.sqrt(1 - correlation**2)
    return pd.DataFrame({"x": x}), _SLOPE * x + lfilter([1], [1, -correlation], fresh)


def counts(rng: np.random.Generator, size: float | None = None) -> Rows:
    x = rng.uniform(0, 4, 60)
    rates = np.exp(_SLOPE * x) * (rng.gamma(size, 1 / size, len(x)) if size else 1)
    return pd.DataFrame({"x": x}), rng.poisson(rates)


def censored(rng: np.random.Generator) -> Rows:
    x = rng.uniform(0, 4, 100)
    y = rng.normal(_SLOPE * x, 0.5)
    return pd.DataFrame({"x": x}), np.where(y < _LIMIT, f"<{_LIMIT}", y.astype(str))


def noisy_input(rng: np.random.Generator) -> Rows:
    x = rng.normal(2, 1, 100)
    return pd.DataFrame({"x": rng.normal(x, _INPUT_SD)}), rng.normal(_SLOPE * x, 0.2)


def _above_limit(x: pd.DataFrame, y: Array) -> Rows:
    kept = ~np.char.startswith(y, "<")
    return x[kept], y[kept].astype(float)


@dataclass(frozen=True, eq=False)
class Experiment:
    """stated, ignored: the options of a fit that allows for it, and of one that does not.
    notice: words that a warning must have, if the rows alone can show the fault.
    """

    description: str
    sample: Callable[[np.random.Generator], Rows]
    stated: Mapping[str, Any] | None
    notice: str = ""
    ignored: Mapping[str, Any] = field(default_factory=dict)
    without: Callable[[pd.DataFrame, Any], Rows] | None = None


_GROUP, _TIME = {"group": "site"}, {"time": "x"}
_SITES = "sites of {} rows, each with one x and an offset of sd {}, and noise of sd 1"
_SERIES = "100 evenly spaced rows, with {} noise of sd 1"
EXPERIMENTS = {
    "8 groups": Experiment(
        "8 " + _SITES.format(10, 1), partial(grouped, groups=8, size=10), _GROUP, "--group"
    ),
    "30 groups": Experiment(
        "30 " + _SITES.format(4, 1), partial(grouped, groups=30, size=4), _GROUP, "--group"
    ),
    "series, ρ = 0.5": Experiment(
        _SERIES.format("AR(1)"), partial(series, correlation=0.5), _TIME, "--time"
    ),
    "series, ρ = 0.8": Experiment(
        _SERIES.format("AR(1)"), partial(series, correlation=0.8), _TIME, "--time"
    ),
    "Poisson counts": Experiment(
        "60 counts with means from 1 to 7. Ignoring that is to fit the same curve with Gaussian noise",
        counts,
        {"likelihood": "poisson"},
        "looks like counts",
        {"model": "exp(a + slope*x)", "noise": "constant"},
    ),
    "overdispersed counts": Experiment(
        "The same, from a negative binomial of size 2. Ignoring that is to fit them as Poisson counts",
        partial(counts, size=2.0),
        {"likelihood": "negative-binomial"},
        "overdispersed",
        {"likelihood": "poisson"},
    ),
    "detection limit": Experiment(
        "100 rows with noise of sd 0.5, half of them below a limit. Ignoring that is to drop those",
        censored,
        {},
        without=_above_limit,
    ),
    "noisy input": Experiment(
        "100 rows with noise of sd 0.2, whose x has an sd of 1 and is measured with an error of sd 0.5",
        noisy_input,
        {"input_sd": _INPUT_SD},
    ),
    "independent sites": Experiment(
        "15 " + _SITES.format(6, 0), partial(grouped, groups=15, size=6, spread=0.0), None
    ),
    "independent series": Experiment(
        _SERIES.format("independent"), partial(series, correlation=0.0), None
    ),
}


def study(quick: bool) -> Study:
    """A quick run leaves out hmc."""
    return Study(
        "Rows that are not independent, or not plain measurements",
        "How often does a 95% interval hold the true slope when groups, a series, counts, a detection "
        "limit or the errors of an input are ignored, and when they are modelled?",
        [
            Task(
                measure,
                (
                    name,
                    replicate,
                    list(_METHODS)[: 3 if quick or replicate >= _SAMPLED_SETS else 4],
                ),
            )
            for replicate in range(3 if quick else _SETS)
            for name in EXPERIMENTS
        ],
        conclude,
    )


def _problem(x: pd.DataFrame, y: Any, seed: int, options: Mapping[str, Any]) -> Problem:
    given = {"model": "~ x", "noise": "auto", "likelihood": "gaussian", **options}
    recipe = Recipe(given["model"], given["noise"], Prior(), seed, given["likelihood"], "none")
    structure = Stated(given.get("group"), time=given.get("time"))
    recipe, (data,) = datasets_for(
        recipe, *paired(x, y), input_sd=given.get("input_sd"), structure=structure
    )
    return set_up(data, recipe)


def measure(name: str, replicate: int, methods: Sequence[str]) -> Tables:
    experiment = EXPERIMENTS[name]
    x, y = experiment.sample(generator(0, "dependent rows", name, replicate))
    kept = experiment.without(x, y) if experiment.without else (x, y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        problems = {"a line": _problem(*kept, replicate, experiment.ignored)}
        if not experiment.ignored and (experiment.notice or experiment.stated is None):
            problems["the default model"] = _problem(x, y, replicate, {"model": "auto"})
        runs = {_IGNORED: ("evidence", problems["a line"])}
        if experiment.stated is not None:
            stated = _problem(x, y, replicate, experiment.stated)
            runs |= {each: (_METHODS[each], stated) for each in methods}
    fits = []
    for label, (method, problem) in runs.items():
        made = attempt(resolve(method), problem, _slope)
        status = "failed" if made.error else "untrusted" if made.doubt else "trusted"
        fits.append({"method": label, "status": status, **(made.scores or {})})
    where, noticed = {"experiment": name, "replicate": replicate}, []
    for model, problem in (
        problems.items() if experiment.notice or experiment.stated is None else ()
    ):
        told = [each.text for each in problem.checks]
        named = any((experiment.notice or "--") in each for each in told)
        noticed.append({"model": model, "named": 100.0 * named, **where})
    return {"fits": pd.DataFrame(fits).assign(**where)} | (
        {"notices": pd.DataFrame(noticed)} if noticed else {}
    )


def _slope(fit: Fit) -> dict[str, float]:
    row = fit.coefficients().filter(["x", "slope"], axis=0).iloc[0]
    return {name: float(row[name]) for name in ("estimate", "lower", "upper")}


def conclude(tables: Tables) -> Conclusion:
    fits = tables["fits"]
    held = (fits.lower <= _SLOPE) & (fits.upper >= _SLOPE)
    fits = fits.assign(held=100.0 * held, width=fits.upper - fits.lower)
    found = means(fits, ["experiment", "method"], ["held", "estimate", "width"])
    noticed = means(tables["notices"], ["experiment", "model"], ["named"])
    modelled = fits[fits.method != _IGNORED]
    claims = [
        Claim(
            f"{name}: the slope's interval by {method} holds the truth {_LOW}% to {_HIGH}% of the time",
            "95%",
            f"{_shown(each.mean(), each.sem())}%",
            share_between(each, _LOW / 100, _HIGH / 100),
        )
        for rows in (modelled.assign(experiment="all experiments together"), modelled)
        for (name, method), each in rows.groupby(["experiment", "method"], sort=False).held
    ]
    for (name, model), named in (
        tables["notices"].groupby(["experiment", "model"], sort=False).named
    ):
        sound = EXPERIMENTS[name].stated is None
        claims.append(
            Claim(
                f"{name}: with {model} and nothing stated, the run "
                + (
                    "objects at most 5% of the time"
                    if sound
                    else "names the fault at least 90% of the time"
                ),
                "never" if sound else "always",
                f"{_shown(named.mean(), named.sem())}%",
                share_between(named, high=0.05) if sound else share_between(named, 0.9),
            )
        )
    return Conclusion(
        _answer(found, noticed),
        annotated(
            claims,
            None,
            {
                "^8 groups: with the default": (
                    "With so few groups, a flexible curve can pass through each one's offset."
                )
            },
        ),
        {
            "Coverage": _coverage(found, fits),
            "Noticing it unasked": [_notices(noticed)],
            "The experiments": _description(),
        },
    )


def _shown(value: float, error: float) -> str:
    return f"{value:.1f}" + (f" ± {error:.1f}" if error > 0 else "")


def _span(values: pd.Series) -> str:
    return f"{values.min():.0f}% to {values.max():.0f}%"


def _faulty(table: pd.DataFrame) -> pd.DataFrame:
    names = table.index.get_level_values("experiment")
    return table[[EXPERIMENTS[each].stated is not None for each in names]]


def _answer(found: pd.DataFrame, noticed: pd.DataFrame) -> list[str]:
    held = _faulty(found).held
    ignored = held.xs(_IGNORED, level="method")
    spans = (
        f"{_span(each)} for {method}"
        for method, each in held.drop(_IGNORED, level="method").groupby("method", sort=False)
    )
    named, alarms = _faulty(noticed).named, noticed.named.drop(_faulty(noticed).index)
    return [
        f"When they are ignored, the interval holds the true slope {_span(ignored)} of the time. The "
        f"worst case is “{ignored.idxmin()}”. "
        f"When they are modelled, it holds {listed(spans)}.",
        f"Left unstated, groups, series and counts are named in {_span(named)} of the data sets. "
        f"Independent rows draw an objection in {_span(alarms)}. No test can see dropped rows or the "
        "errors of an input, so those must be stated.",
    ]


def _coverage(found: pd.DataFrame, fits: pd.DataFrame) -> list[Block]:
    found, methods = _faulty(found), list(found.index.unique("method"))
    names = list(found.index.unique("experiment"))

    def table(cell: Callable[[pd.Series], str], caption: str, **rest: Any) -> Table:
        rows = [[name, *(cell(found.loc[name, each]) for each in methods)] for name in names]
        return Table(["experiment", *methods], rows, caption, **rest)

    held = found.held.unstack().loc[names, methods].to_numpy()
    sets = fits.groupby("method", sort=False).replicate.nunique()
    return [
        Figure(
            [_panel(found, names, methods)],
            f"A mark should lie in the grey band, from {_LOW}% to {_HIGH}%. Bars are one standard error. "
            "“Ignored” is the method evidence with nothing stated.",
        ),
        table(
            lambda row: _shown(row.held, row.held_se),
            "The per cent of 95% intervals that hold the true slope. The data sets in a cell number "
            f"{listed(f'{count} for {name}' for name, count in sets.items())}. Marked figures are outside "
            f"{_LOW} to {_HIGH}. Of all the fits, {(fits.status == 'failed').sum()} failed, "
            "and count as misses.",
            flagged=frozenset(
                (int(i), int(j) + 1) for i, j in np.argwhere((held < _LOW) | (held > _HIGH))
            ),
        ),
        table(
            lambda row: f"{row.estimate:.2f}; {number(row.width, 2)}",
            f"The mean estimate of a slope of {_SLOPE}, and then the mean width of its interval. Ignoring "
            "groups or a series leaves the estimate right and the interval too narrow. Dropping rows, or "
            "ignoring an input's errors, moves the estimate itself.",
        ),
    ]


def _panel(found: pd.DataFrame, names: list[str], methods: list[str]) -> Image:
    axes = new_axes("95% intervals that hold the slope, %", "")
    palette = colours(methods[1:]) | {_IGNORED: INK}
    for n, method in enumerate(methods):
        own, heights = (
            found.xs(method, level="method").loc[names],
            np.arange(len(names)) + 0.15 * (n - 2),
        )
        marker = "x" if method == _IGNORED else "o"
        axes.errorbar(
            own.held,
            heights,
            xerr=own.held_se,
            fmt=marker,
            color=palette[method],
            ms=3.5,
            lw=0.8,
            label=method,
        )
    axes.axvspan(_LOW, _HIGH, color="0.92", zorder=0)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(-2, 102), ylim=(len(names) - 0.4, -0.6))
    axes.legend(loc="upper left", fontsize=8)
    return image(axes, "Coverage of the slope in each experiment, ignored and by each method")


def _notices(noticed: pd.DataFrame) -> Table:
    models = list(noticed.index.unique("model"))
    return Table(
        ["experiment", *models],
        [
            [
                name,
                *(
                    _shown(*noticed.loc[name, each]) if (name, each) in noticed.index else "–"
                    for each in models
                ),
            ]
            for name in noticed.index.unique("experiment")
        ],
        "The per cent of data sets in which a fit with nothing stated names the fault and the option for "
        "it. For independent rows it is the per cent with any objection, from all the checks together.",
    )


def _description() -> list[Block]:
    rows = [[name, f"{each.description}."] for name, each in EXPERIMENTS.items()]
    return [
        Table(
            ["experiment", "rows"],
            rows,
            f"The curve is a line of slope {_SLOPE} in x, or for counts its exponential.",
            prose=True,
        ),
        Text(
            f"Every fit has the terms “~ x”. The sampler is {_METHODS['hmc']}, and the other "
            "methods have their defaults."
        ),
    ]
