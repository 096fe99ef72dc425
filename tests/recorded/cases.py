"""Methods × curves × likelihoods, whose predictions by the first release are in predictions.csv.

Running this file writes that table to standard output, for the installed release.
"""

import csv
import sys
import warnings
from dataclasses import dataclass, replace

import numpy as np

import bayes_compare as bc

COLUMNS = ("mean", "function_sd", "noise_sd", "lower", "upper")
ROWS = 60
# The first release, which has no flat prior, knows the search for a basis as `auto`.
SEARCH = "basis" if hasattr(bc.Prior, "flat") else "auto"
CURVES = {
    "linear": {"model": "linear"},
    "poly": {"model": "poly:4"},
    "rbf": {"model": "rbf:6"},
    "sigmoid": {"model": "sigmoid:5"},
    "relevance": {"model": "linear", "prior": bc.Prior(groups="input")},
    "shared-intercept": {"model": "tanh:5", "prior": bc.Prior(shared_intercept=True)},
    "network": {"model": "mlp:3"},
    "auto": {"model": SEARCH, "noise": "auto"},
    "average": {"model": "average"},
}
LIKELIHOODS = {
    "gaussian": {},
    "varying": {"noise": "rbf:3"},
    "student": {"likelihood": "student"},
    "student-varying": {"likelihood": "student", "noise": "linear"},
    "target-sd": {"target_sd": np.linspace(0.05, 0.3, ROWS)},
    "input-sd": {"input_sd": 0.1},
    "mixture": {"likelihood": "mixture:2", "noise": "auto"},
}
METHODS = ("evidence", "map", "bootstrap:replicates=20", "ml", "exact", "conformal:folds=3", "hmc")
OPTIONS = (
    "evidence:reestimate=cheap",
    "evidence:plug_in",
    "evidence:hessian=exact",
    "map:hessian=exact",
    "bootstrap:replicates=20:resampling=wild",
    "bootstrap:replicates=20:resampling=residual:combine=balancing",
    "ml:penalty=on",
    "ml:penalty=off",
    "ml:noise_fit=two-stage",
)


@dataclass(frozen=True)
class Case:
    method: str
    curve: str
    likelihood: str

    def __str__(self):
        return f"{self.method} {self.curve} {self.likelihood}"

    def predict(self, nudge=0.0, chosen=None, **prior):
        """By (column, row), at inputs inside the data and one just beyond it. `nudge` changes the
        noise by that share, to show how much of a result is rounding. `chosen` overrides options."""
        rng = np.random.default_rng(7)
        x = rng.uniform(-3, 3, (ROWS, 2 if self.curve == "relevance" else 1))
        noise = rng.standard_t(5, ROWS) * 0.25 * np.exp(0.2 * x[:, 0])
        options = {"noise": "constant"} | CURVES[self.curve] | LIKELIHOODS[self.likelihood]
        options |= chosen or {}
        if prior:
            options["prior"] = replace(options.get("prior", bc.Prior()), **prior)
        fit = bc.fit(
            x, np.sin(x[:, 0]) + 0.3 * x[:, 0] + noise * (1 + nudge), self.method, **options
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", bc.DataWarning)
            found = fit.predict(np.outer([-2.0, 0.3, 3.2], np.ones(x.shape[1])))
        return np.array([found[name].values for name in COLUMNS])


def cases():
    for method in (*METHODS[:-1], *OPTIONS, "hmc"):
        curves = CURVES if method in METHODS[:5] else ("rbf", "network")
        for curve in curves:
            for likelihood in LIKELIHOODS:
                searched = curve in ("auto", "average") and likelihood not in (
                    "gaussian",
                    "student",
                )
                slow = method == "hmc" and curve == "network" and likelihood != "gaussian"
                if not (searched or slow):
                    yield Case(method, curve, likelihood)


if __name__ == "__main__":
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(
        ["method", "curve", "likelihood", *(f"{c}_{n}" for c in COLUMNS for n in range(3))]
    )
    for case in cases():
        try:
            numbers = [f"{value:.7g}" for value in case.predict().ravel()]
        except bc.InputError:
            continue
        table.writerow([case.method, case.curve, case.likelihood, *numbers])
        sys.stdout.flush()
