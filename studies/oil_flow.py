"""The thesis's experiment 2: does modelling varying noise improve a fit to pipeline data?"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_compare.arrays import generator
from bayes_compare.comparison.attempt import attempt
from bayes_compare.comparison.scores import mean_and_error, score
from bayes_compare.data.dataset import Dataset
from bayes_compare.data.new_rows import scored_rows
from bayes_compare.data.prepare import prepare_table
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading, as_table
from bayes_compare.data.text import with_error
from bayes_compare.errors import InputError
from bayes_compare.methods import resolve
from bayes_compare.models.prior import Prior
from bayes_compare.problem.recipe import Recipe
from bayes_compare.problem.setup import set_up
from bayes_compare.report.blocks import Figure, Table, Text
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task

from .claims import near
from .pipeline import simulate

_TARGET = "oil_fraction"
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
    origin = (
        "the given train.csv and test.csv"
        if given
        else "our own simulator, so its figures need not match the thesis's"
    )
    return Study(
        "Oil flow in a pipeline",
        "Photon noise on twelve gamma-ray measurements makes the noise in the fraction of oil "
        "depend on them. "
        "Does modelling that predict better? (Thesis, section 4.11.2.)",
        [
            Task(measure, (given or _simulated(n), n, 20 if quick else 100))
            for n in range(2 if quick else 5)
        ],
        partial(conclude, origin=origin),
    )


def _read(folder: Path) -> tuple[Dataset, Dataset]:
    train, test = (
        read_table(folder / name, [_TARGET], Reading()) for name in ("train.csv", "test.csv")
    )
    if not (beams := [name for name in train.names if name.lower().startswith("beam")]):
        raise InputError(f"{train.source} has no inputs: their names must start with beam.")
    data = prepare_table(train, _TARGET, beams)
    return data, scored_rows(test, None, data)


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
        found.append({"model": name, "replicate": replicate, **means, "doubt": made.doubt})
        shown.append(scores[["observed", "mean", "noise_sd"]][:300].assign(model=name))
    return {
        "scores": pd.DataFrame(found),
        **({} if replicate else {"predictions": pd.concat(shown)}),
    }


def conclude(tables: Tables, origin: str) -> Conclusion:
    scores = tables["scores"]
    density, error = (
        scores.pivot_table(name, "replicate", "model") for name in ("log_density", "squared_error")
    )
    gains = {name: mean_and_error(density[name] - density[_CONSTANT]) for name in (_THESIS, _OURS)}
    ratios = {name: mean_and_error(error[name] / error[_CONSTANT]) for name in (_THESIS, _OURS)}
    claims = [
        near("Test log density with constant noise", 2.755, density[_CONSTANT].mean(), 0.1),
        near(
            "Test log density with varying noise, by the thesis's method",
            2.87,
            density[_THESIS].mean(),
            0.1,
        ),
    ]
    for name in gains:
        (gain, spread), (ratio, doubt) = gains[name], ratios[name]
        claims += [
            Claim(
                f"{name}: the log density gains two errors or more",
                "0.115",
                with_error(gain, spread),
                gain > 2 * spread,
            ),
            Claim(
                f"{name}: the squared error falls by two errors or more",
                "× 0.85",
                f"× {with_error(ratio, doubt)}",
                ratio < 1 - 2 * doubt,
            ),
        ]
    table = Table(
        ["model", "log density", "RMSE", "95% coverage", "doubted"],
        [
            [
                str(name),
                with_error(*mean_and_error(each.log_density)),
                with_error(*mean_and_error(np.sqrt(each.squared_error))),
                f"{each.coverage.mean():.1%}",
                str((each.doubt != "").sum()),
            ]
            for name, each in scores.groupby("model", sort=False)
        ],
        f"On the test rows, over {len(density)} replicates. The thesis re-estimates the "
        f"precisions the cheap way.",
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
        [
            f"Varying noise changes the test log density by {with_error(*gains[_OURS])} a row, "
            f"and multiplies the squared error by "
            f"{with_error(*ratios[_OURS])}. By the thesis's cheaper method, the change is "
            f"{with_error(*gains[_THESIS])}.",
            f"The data are from {origin}.",
        ],
        claims,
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
