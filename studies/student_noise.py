"""Whether Student's t noise protects the curve from gross outliers."""

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import generator
from bayes_compare.data.text import number
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import every, mean_between

from .means import shown

_METHODS = ("evidence", "map", "bootstrap", "hmc", "ml")
_SETTINGS = {
    "Gaussian, clean": ("gaussian", 0),
    "Gaussian, outliers": ("gaussian", 1),
    "t, clean": ("student", 0),
    "t, outliers": ("student", 1),
}


def study(quick: bool) -> Study:
    return Study(
        "Outliers and Student's t",
        "When 5 of 100 rows are 10 to 30 sds out, does t noise keep the curve as good as on clean data?",
        [Task(measure, (n,)) for n in range(2 if quick else 20)],
        conclude,
    )


def measure(replicate: int) -> Tables:
    rng, grid, rows = generator(0, "student", replicate), np.linspace(-3, 3, 40), []
    x = rng.uniform(-3, 3, 100)
    y, gross = rng.normal(np.sin(x), 0.2), np.zeros(100)
    gross[:5] = rng.choice([-1, 1], 5) * rng.uniform(2, 6, 5)
    for setting, (likelihood, dirty) in _SETTINGS.items():
        for method in _METHODS:
            fitted = fit(
                x, y + dirty * gross, method, "rbf:8", "constant", replicate, likelihood=likelihood
            )
            found = predictor_of(fitted).moments(grid[:, None])
            errors = found["mean"] - np.sin(grid)
            scores = {
                "error": np.sqrt(np.mean(errors**2)),
                "covered": np.mean(np.abs(errors) < 1.96 * found["function_sd"]),
            }
            rows.append(
                {
                    "method": method,
                    "setting": setting,
                    "replicate": replicate,
                    **scores,
                    "doubted": float(not fitted.trusted),
                }
            )
    return {"scores": pd.DataFrame(rows)}


def conclude(tables: Tables) -> Conclusion:
    errors = tables["scores"].pivot_table("error", "method", "setting", sort=False)
    ratios = errors.div(errors["Gaussian, clean"], axis=0)
    paired = tables["scores"].pivot_table("error", ["method", "replicate"], "setting")
    excess = paired["t, outliers"] - 1.5 * paired["Gaussian, clean"]
    lead = {True: "Nearly. ", False: "No. ", None: ""}[
        every(mean_between(excess[name], high=0) for name in errors.index)
    ]
    labels = {
        "error": "error of the mean",
        "covered": "true curve within 1.96 sd",
        "doubted": "not trusted",
    }
    spans = {
        name: f"{number(each.min(), 2)} to {number(each.max(), 2)}" for name, each in ratios.items()
    }
    return Conclusion(
        [
            f"{lead}Against a Gaussian fit to clean data, outliers multiply the error by "
            f"{spans['Gaussian, outliers']} under Gaussian noise, "
            f"and by {spans['t, outliers']} under t noise. On clean data the t multiplies it by "
            f"{spans['t, clean']}."
        ],
        [
            Claim(
                f"{name}: with outliers, the t's mean error is at most 1.5 times the clean one",
                "at most 1.5",
                number(ratio),
                mean_between(excess[name], high=0),
            )
            for name, ratio in ratios["t, outliers"].items()
        ],
        {
            "Errors": shown(
                tables["scores"],
                ["method", "setting"],
                labels,
                "The root mean square error of the mean against sin x. Only one setting should stand out.",
            )
        },
    )
