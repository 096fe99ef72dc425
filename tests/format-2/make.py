"""Write the files of this folder that are missing: `python tests/format-2/make.py`.

Each NAME.nc is a saved comparison, and NAME.csv holds what it predicted before it was saved.
A file that exists is never rewritten, because it stands for the files that users have.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_compare as bc

FOLDER = Path(__file__).parent
rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.uniform(1, 7, 30)})
Y = pd.Series(10 + 3 * np.sin(X.dose) + 0.4 * rng.standard_normal(30), name="response")
OTHER = Y / 2 + 0.3 * rng.standard_normal(30)
NEW = pd.DataFrame({"dose": [0.5, 3.0, 6.5], "site": ["north", "south", "north"]})


class Chains:
    """Has a sampler's statistics, in a far smaller file than hmc would give."""

    name = "chains"

    def fit(self, model, data, rng):
        weights = 0.1 * rng.standard_normal((16, model.mean.size))
        posterior = bc.Posterior(weights, 0.1 * rng.standard_normal((16, model.noise.size)))
        statistics = {"diverging": np.arange(16).reshape(2, 8) == 3}
        return replace(bc.Fit.of(model, data, posterior), sample_stats=statistics)


CASES = {
    "basis": {
        "x": X.assign(site=["north", "south"] * 15),
        "model": "rbf:4",
        "noise": "tanh:2",
        "methods": ["evidence", "conformal:folds=2", "bootstrap:replicates=20", Chains()],
        "folds": 2,
        "level": 0.8,
    },
    "network": {"model": "mlp:2", "methods": "ml", "test": (X[:5], Y[:5]), "folds": None},
    "student": {"model": "sigmoid:3", "likelihood": "student", "sensitivity": True},
    "known": {"target_sd": np.linspace(0.1, 0.5, 30), "input_sd": 0.1, "scale": False},
    "mixture": {"noise": "auto", "likelihood": "mixture:2", "model": "linear", "methods": "ml"},
    "process": {"model": "gp", "noise": "gp:3", "methods": "evidence:plug_in=true,ml"},
    "equation": {
        "x": X.assign(site=["north", "south"] * 15),
        "model": bc.Equation("c[site] + a*sin(w*dose)", bounds={"w": (0, 2)}, priors={"a": (3, 1)}),
        "methods": "evidence,bootstrap:replicates=20",
        "transform": "log",
    },
    "terms": {"x": X.assign(site=["north", "south"] * 15), "model": "~ log(dose)*site - 1"},
    "decades": {"x": 10 ** (X - 4), "model": "auto", "methods": "evidence:plug_in=true"},
    "joint": {"y": pd.DataFrame({"response": Y, "other": OTHER}), "methods": "ml", "folds": 2},
    "groups": {
        "x": X.assign(site=["north", "south", "east", "west", "hill", "shore"] * 5),
        "y": Y.astype(str).where(Y > 8, "<8"),
        "group": "site",
        "group_slopes": "dose",
        "methods": "ml,bootstrap:replicates=20",
    },
    "series": {"y": Y.round(), "likelihood": "poisson", "time": "row", "methods": "ml", "folds": 2},
    "counts": {"y": (Y**2 / 9).round(), "likelihood": "negative-binomial", "model": "linear"},
    "external": {
        "methods": [
            "exact",
            bc.External(lambda x, y, new: {"mean": y.mean(), "sd": y.std()}, "level"),
        ],
        "folds": 2,
    },
    "parts": {"model": "mlp:2", "methods": "evidence:restarts=3"},
    "unstated": {"y": Y + np.arange(30) / 5, "methods": "evidence:plug_in=true"},
}
DEFAULTS = {
    "x": X,
    "y": Y,
    "model": "poly:3",
    "noise": "constant",
    "methods": "evidence",
    "folds": 0,
}

for name, options in CASES.items():
    if not (FOLDER / f"{name}.nc").exists():
        result = bc.compare(**DEFAULTS | options)
        pd.concat(
            fit.predict(NEW, 0.8).to_dataframe().assign(method=method)
            for method, fit in result.fits.items()
        ).drop(columns=["extrapolated", "note"], errors="ignore").to_csv(FOLDER / f"{name}.csv")
        with tempfile.TemporaryDirectory() as scratch:
            result.save(scratch)
            shutil.copy(Path(scratch, "results.nc"), FOLDER / f"{name}.nc")
