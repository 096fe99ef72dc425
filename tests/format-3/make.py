"""Write the files of this folder that are missing: `python tests/format-3/make.py`.

Each NAME.nc is a saved comparison. NAME.csv holds what it predicted before it was saved, and NAME.json
its findings. A file that exists is never rewritten, because it stands for the files that users have.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_compare as bc

FOLDER = Path(__file__).parent
rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.uniform(1, 7, 30)})
Y = pd.Series(10 + 3 * np.sin(X.dose) + 0.4 * rng.standard_normal(30), name="response")
NEW = pd.DataFrame({"dose": [0.5, 3.0, 6.5], "site": ["north", "south", "north"]})

GROUPS = X.assign(
    site=["north", "south", "east", "west", "hill", "shore"] * 5, batch=np.arange(30) // 6
)

CASES = {
    "remedies": {"model": "linear", "methods": "evidence,ml", "folds": 2},
    "student-groups": {
        "x": GROUPS.drop(columns="batch"),
        "group": "site",
        "likelihood": "student",
        "methods": "map",
    },
    "censored-series": {"y": Y.astype(str).where(Y > 8, "<8"), "time": "row", "methods": "ml"},
    "crossed-smooth": {
        "x": GROUPS,
        "model": "~ s(dose) + offset(dose/2) + (1|site) + (1|batch)",
        "methods": "ml",
    },
    "varying-parameter": {
        "x": GROUPS,
        "model": "a + b*sin(dose); log(b) ~ (1|site)",
        "noise": "power",
        "weights": np.arange(30) % 3 + 1,
        "methods": "ml",
    },
    "binomial": {
        "y": Y.round(),
        "model": "~ sin(dose)",
        "likelihood": "binomial",
        "trials": 20,
        "methods": "evidence",
    },
    "gamma": {"model": "~ sin(dose)", "likelihood": "gamma", "methods": "map"},
    "errors-by-row": {
        "model": "~ dose",
        "input_sd": {"dose": np.linspace(0.05, 0.3, 30)},
        "methods": "ml",
    },
    "profile": {
        "y": (5 * X.dose / (4 + X.dose) + Y - 10 - 3 * np.sin(X.dose)),
        "model": "a*dose/(k + dose)",
        "methods": "evidence",
    },
    "proportion": {
        "y": (1 / (1 + np.exp(4 - X.dose)) + rng.normal(0, 0.05, 30)).clip(0, 1).rename("share"),
        "model": "expit(a + b*dose)",
        "noise": "proportion",
        "methods": "ml",
    },
    "found-groups": {
        "x": GROUPS,
        "y": Y + np.resize([3, -2, 0, 5, -4, 1], 30) + np.repeat([0, 4, -3, 2, -5], 6),
        "model": "~ sin(dose)",
        "noise": "auto",
        "methods": "evidence",
    },
}
DEFAULTS = {"x": X, "y": Y, "model": "poly:3", "noise": "constant", "folds": 0}


def write(name, result):
    pd.concat(
        fit.predict(NEW, 0.8).to_dataframe().assign(method=method)
        for method, fit in result.fits.items()
    ).drop(columns=["extrapolated", "note"], errors="ignore").to_csv(FOLDER / f"{name}.csv")
    checks = {
        method: [[each.code, each.severity, [*map(dict, each.remedies)]] for each in fit.checks]
        for method, fit in result.fits.items()
    }
    (FOLDER / f"{name}.json").write_text(json.dumps(checks) + "\n")
    with tempfile.TemporaryDirectory() as scratch:
        result.save(scratch)
        shutil.copy(Path(scratch, "results.nc"), FOLDER / f"{name}.nc")


for name, options in CASES.items():
    if not (FOLDER / f"{name}.nc").exists():
        write(name, bc.compare(**DEFAULTS | options))

if not (FOLDER / "simulated-rivals.nc").exists():
    models = ["~ sin(dose)", "a + b*dose"]
    rivals = bc.compare_models(X, Y, models=models, noise="constant", folds=2)
    result = rivals.comparisons[rivals.best]
    result.simulate(4, jobs=1)
    write("simulated-rivals", result)
