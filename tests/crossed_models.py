"""Every kind of curve, with every likelihood, on every kind of rows. Each has one table."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayes_compare as bc
from helpers import autoregression

CURVES = {"basis": "poly:2", "terms": "~ x", "equation": "a*exp(b*x)", "process": "gp:6"}
LIKELIHOODS = ("gaussian", "student", "poisson", "negative-binomial", "binomial", "gamma")
ROWS = {
    "independent": {},
    "groups": {"group": "site"},
    "slopes": {"group": "site", "group_slopes": "x"},
    "series": {"time": "day"},
    "censored": {},
    "censored series": {"time": "day"},
}
LIMIT, TRIALS = 12.0, 100
NEW = pd.DataFrame({"x": [1.0, 2.0, 3.0], "day": 35.0, "n": TRIALS})


def truth(x):
    return 10 * np.exp(0.3 * x)


class Case(NamedTuple):
    curve: str
    likelihood: str
    rows: str

    def __str__(self):
        return "-".join(self).replace(" ", "_")

    @property
    def own_scatter(self):
        return self.likelihood in LIKELIHOODS[2:]

    @property
    def options(self):
        stated = {"model": CURVES[self.curve], "likelihood": self.likelihood, "noise": "constant"}
        return stated | ROWS[self.rows] | ({"trials": "n"} if self.likelihood == "binomial" else {})

    def table(self):
        """48 rows in 8 sites, on days that are not evenly spaced."""
        rng, site = np.random.default_rng(0), np.arange(8).repeat(6)
        x = pd.DataFrame({"x": rng.uniform(0, 4, 48)})
        shared = np.zeros(48)
        if "group" in self.options:
            x["site"] = [f"s{each}" for each in site]
            shared = rng.normal(size=8)[site]
        if "time" in self.options:
            x["day"] = np.cumsum(rng.choice([1.0, 1.0, 2.5], 48))
            shared = autoregression(rng, 48, 0.7)
        if self.own_scatter:
            mean = truth(x.x) * np.exp(0.25 * shared)
            if self.likelihood == "binomial":
                return x.assign(n=TRIALS), rng.binomial(TRIALS, mean / TRIALS)
            if self.likelihood == "gamma":
                return x, rng.gamma(30, mean / 30)
            spread = rng.gamma(10, 0.1, 48) if self.likelihood != "poisson" else 1
            return x, rng.poisson(mean * spread)
        noise = rng.standard_t(4, 48) if self.likelihood == "student" else rng.normal(size=48)
        y = (truth(x.x) + 1.5 * shared + noise).to_numpy()
        return x, np.where(y < LIMIT, f"<{LIMIT}", y.astype(str)) if "censored" in self.rows else y


_ALL = [Case(*each) for each in product(CURVES, LIKELIHOODS, ROWS)]
CASES = [each for each in _ALL if not (each.own_scatter and "censored" in each.rows)]
# Each pair of a likelihood and rows, with the curves taking turns.
PAIRS = [
    each
    for each in CASES
    if (LIKELIHOODS.index(each.likelihood) + [*ROWS].index(each.rows)) % 4
    == [*CURVES].index(each.curve)
]


@cache
def fitted(case, method="evidence"):
    return bc.fit(*case.table(), method, **case.options)
