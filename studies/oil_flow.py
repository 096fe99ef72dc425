"""The thesis's experiment 2: does modelling varying noise improve a fit to pipeline data?"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from bayes_compare.arrays import generator
from bayes_compare.comparison.attempt import attempt
from bayes_compare.comparison.scores import mean_and_error, score
from bayes_compare.data.dataset import Dataset
from bayes_compare.data.new_rows import scored_rows
from bayes_compare.data.prepare import prepare_table
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading, as_table
from bayes_compare.data.text import listed, with_error
from bayes_compare.errors import InputError
from bayes_compare.methods import resolve
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Figure, Table, Text
from bayes_compare.selection.recipe import Recipe
from bayes_compare.selection.setup import set_up
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import mean_between

from .claims import annotated, near_on_average, on_average
from .pipeline import simulate

_TARGET = "oil_fraction"
# The public files do not say which of their two fractions is the oil's.
_OTHER = "water_fraction"
_SIMULATED = (
    "The data are from our own simulator, whose photon count sets the size of its scores. So the thesis's "
    "log densities, 2.755 with constant noise and 2.87 with varying noise, are tested only under --data."
)
_SOURCES = {
    "^Test log density": "Thesis, experiment 2: its test log densities",
    "log density": "Thesis, experiment 2: varying noise raises the test log density",
    "": "Thesis, experiment 2: varying noise lowers the squared error",
}
_CONSTANT, _THESIS, _OURS = (
    "constant noise",
    "varying, cheap re-estimation",
    "varying, full re-estimation",
)
_METHODS = {
    _CONSTANT: "evidence:plug_in",
    _THESIS: "evidence:reestimate=cheap:plug_in",
    _OURS: "evidence",
}


def study(quick: bool, folder: Path | None = None) -> Study:
    """On a folder's data, replicates differ only in the rows that become centres."""
    given = None if folder is None else _read(folder)
    return Study(
        "Oil flow in a pipeline",
        "Photon noise on twelve gamma-ray measurements makes the noise in the fraction of oil "
        "depend on them. "
        "Does modelling that predict better? (Thesis, section 4.11.2.)",
        [
            Task(measure, (rows, n, 20 if quick else 100))
            for n in range(2 if quick else 5)
            for rows in given or [_simulated(n)]
        ],
        partial(conclude, real=bool(given)),
    )


def _read(folder: Path) -> list[tuple[Dataset, Dataset]]:
    """The training and test rows for the fraction of oil, and for that of water if they have it."""
    train, test = (
        read_table(folder / name, [_TARGET], Reading()) for name in ("train.csv", "test.csv")
    )
    if not (beams := [name for name in train.names if name.lower().startswith("beam")]):
        raise InputError(f"{train.source} has no inputs: their names must start with beam.")
    targets = [_TARGET, *[_OTHER] * (_OTHER in train.names and _OTHER in test.names)]
    datasets = (prepare_table(train, each, beams) for each in targets)
    return [(data, scored_rows(test, None, data)) for data in datasets]


def _simulated(replicate: int) -> tuple[Dataset, Dataset]:
    rng = generator(0, "pipeline", replicate)
    data = prepare_table(as_table(simulate(rng, 1000)), _TARGET)
    return data, scored_rows(as_table(simulate(rng, 1000)), None, data)


def measure(rows: tuple[Dataset, Dataset], replicate: int, bases: int) -> Tables:
    (data, test), found, shown = rows, [], []
    for name, method in _METHODS.items():
        recipe = Recipe(
            f"rbf:{bases}", "constant" if name == _CONSTANT else f"rbf:{bases}", Prior(), replicate
        )
        made = attempt(resolve(method), set_up(data, recipe), partial(score, rows=test, level=0.95))
        if made.error:
            raise InputError(f"The fit with {name} failed: {made.error}")
        scores = made.scores.to_dataframe()
        means = scores[["log_density", "squared_error", "coverage"]].mean()
        assert made.fit is not None
        means["effective_parameters"] = made.fit.diagnostics["effective_parameters"]
        found.append({"model": name, "replicate": replicate, **means, "doubt": made.reason})
        shown.append(scores[["observed", "mean", "noise_sd"]][:300].assign(model=name))
    return {
        "scores": pd.DataFrame(found).assign(target=data.schema.target),
        **({} if replicate or data.schema.target != _TARGET else {"predictions": pd.concat(shown)}),
    }


def _claims(scores: pd.DataFrame, real: bool) -> Iterator[Claim]:
    for target, rows in scores.groupby("target", sort=False) if real else ():
        density = rows.pivot_table("log_density", "replicate", "model")
        yield near_on_average(
            f"Test log density of {target} with constant noise", 2.755, density[_CONSTANT], 0.1
        )
        yield near_on_average(
            f"Test log density of {target} with varying noise, by the thesis's method",
            2.87,
            density[_THESIS],
            0.1,
        )
    for name in (_THESIS, _OURS):
        gain, ratio = _changes(scores, name)
        yield on_average(
            f"{name}: the log density is higher than with constant noise", "0.115", gain, 0
        )
        yield on_average(
            f"{name}: the squared error is multiplied by less than 1", "0.85", ratio, high=1
        )


def _changes(scores: pd.DataFrame, model: str) -> tuple[pd.Series, pd.Series]:
    """By replicate, against constant noise: the gain in log density, and the ratio of squared errors."""
    oil = scores[scores.target == _TARGET]
    density, error = (
        oil.pivot_table(name, "replicate", "model") for name in ("log_density", "squared_error")
    )
    return density[model] - density[_CONSTANT], error[model] / error[_CONSTANT]


def _reasons(scores: pd.DataFrame) -> dict[str, str]:
    """The two ways of re-estimating share their rows, bases and prior, so only that can part them."""
    oil = scores[scores.target == _TARGET]
    kept = oil.groupby("model").effective_parameters.mean()
    collapsed = oil[oil.model == _THESIS].doubt.str.contains("collapsed")
    if not collapsed.any():
        return {}
    return {
        _THESIS: f"Cheap re-estimation counts every weight as determined, and so overestimates α. Its fit "
        f"collapsed in {collapsed.sum()} of {len(collapsed)} replicates. It keeps "
        f"{kept[_THESIS]:.0f} effective weights of the curve on average, where full re-estimation of the "
        f"same model keeps {kept[_OURS]:.0f}."
    }


def _mean(values: pd.Series) -> str:
    return with_error(*mean_and_error(values.to_numpy()))


def _answer(scores: pd.DataFrame, real: bool) -> list[str]:
    (gain, ratio), (cheap, _) = _changes(scores, _OURS), _changes(scores, _THESIS)
    lead = {True: "Yes, in log density. ", False: "No. ", None: ""}[mean_between(gain, 0)]
    answer = (
        f"{lead}Varying noise changes the test log density by {_mean(gain)} "
        "a row, and multiplies the squared "
        f"error by {_mean(ratio)}. By the thesis's cheaper method, the log density changes by {_mean(cheap)}."
    )
    if not real:
        return [answer, _SIMULATED]
    means = scores.pivot_table("log_density", "target", "model", sort=False)
    found = (
        f"{row[_CONSTANT]:.2f} and {row[_OURS]:.2f} for {name}" for name, row in means.iterrows()
    )
    return [
        answer,
        "The data are from the given train.csv and test.csv. With constant and with varying noise the log "
        f"densities are {listed(found)}, where the thesis has 2.755 and 2.87.",
    ]


def conclude(tables: Tables, real: bool) -> Conclusion:
    scores = tables["scores"]
    table = Table(
        ["model", "target", "log density", "RMSE", "95% coverage", "not trusted"],
        [
            [
                str(name),
                str(target),
                _mean(each.log_density),
                _mean(each.squared_error**0.5),
                f"{each.coverage.mean():.1%}",
                str((each.doubt != "").sum()),
            ]
            for (target, name), each in scores.groupby(["target", "model"], sort=False)
        ],
        f"On the test rows, over {scores.replicate.nunique()} replicates. The thesis re-estimates the "
        "precisions the cheap way."
        + " The replicates share their rows, and differ only in which become centres."
        * real,
    )
    rows = tables["predictions"]
    points = [
        finished(
            lines(each, "observed", "mean", title=str(name), marker="."),
            xlabel="true fraction of oil",
            ylabel="predicted",
            ylim=(-0.1, 1.1),
        )
        for name, each in rows.groupby("model", sort=False)
    ]
    points.append(
        finished(
            lines(rows, "observed", "noise_sd", "model", marker=".", log="y"),
            xlabel="true fraction of oil",
            ylabel="noise sd",
        )
    )
    return Conclusion(
        _answer(scores, real),
        annotated(_claims(scores, real), _SOURCES, _reasons(scores)),
        {
            "Scores": [
                table,
                *(Text(each, warning=True) for each in scores.doubt.unique()[:3] if each),
            ],
            "Predictions": [
                Figure(
                    points,
                    "After figure 4.10, for 300 test rows. The last panel shows how much the "
                    "fitted noise varies.",
                )
            ],
        },
    )
