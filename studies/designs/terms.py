"""Smooths, noise terms, weights, known errors and limits that the user states."""

import numpy as np
import pandas as pd

from bayes_compare import Design, Quantity

from .parts import curve

_AT = pd.DataFrame({"x": np.linspace(0.05, 0.95, 10), "z": 0.0})


def _bent(x: pd.Series) -> pd.Series:
    return np.sin(6 * x) + x


def _confounded(rng: np.random.Generator) -> pd.DataFrame:
    x = pd.Series(rng.uniform(0, 1, 80))
    z = rng.normal(_bent(x), 0.7)
    return pd.DataFrame({"x": x, "z": z, "y": rng.normal(_bent(x) + 0.5 * z, 0.3)})


def _proportional(rng: np.random.Generator) -> pd.DataFrame:
    x = np.repeat([1.0, 2, 5, 10, 20, 50], 3)
    return pd.DataFrame({"x": x, "y": (0.5 + 2 * x) * rng.normal(1, 0.08, len(x))})


def _two_diets(rng: np.random.Generator) -> pd.DataFrame:
    noisy = np.arange(25) >= 20
    return pd.DataFrame(
        {"diet": np.where(noisy, "B", "A"), "y": rng.normal(3 * noisy, 1 + 4 * noisy)}
    )


def means_of_repeats(rng: np.random.Generator) -> pd.DataFrame:
    x, repeats = rng.uniform(1, 10, 24), rng.choice([1, 2, 5, 50], 24)
    return pd.DataFrame({"x": x, "n": repeats, "y": rng.normal(2 + 0.5 * x, 2 / np.sqrt(repeats))})


def _studies(rng: np.random.Generator) -> pd.DataFrame:
    errors = rng.uniform(0.1, 0.5, 8)
    return pd.DataFrame({"se": errors, "y": rng.normal(1, np.hypot(errors, 0.3))})


def _skewed(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.uniform(0, 2, 30)
    return pd.DataFrame({"x": x, "y": rng.gamma(2, np.exp(1 + x) / 2)})


def _below_a_limit(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.uniform(0, 4, 100)
    y = rng.normal(0.5 * x, 0.5)
    return pd.DataFrame({"x": x, "y": np.where(y < 1, "<1", y.astype(str))})


DESIGNS = {
    "terms-smooth": Design(
        description="80 rows on a bent curve in x, plus a line in z, which follows that curve",
        simulate=_confounded,
        model="y ~ s(x) + z",
        quantities=[Quantity("z", 0.5), curve(_AT, _bent(_AT.x))],
    ),
    "terms-power": Design(
        description="18 rows on a line, with noise in proportion to it",
        simulate=_proportional,
        model="y ~ x",
        options={"noise": "power"},
        quantities=[Quantity("x", 2)],
    ),
    "terms-noise-by-level": Design(
        description="Five noisy rows against twenty quiet ones",
        simulate=_two_diets,
        model="y ~ diet",
        options={"noise": "~ diet"},
        quantities=[Quantity("diet=B", 3)],
    ),
    "terms-weights": Design(
        description="24 rows on a line, each the mean of 1 to 50 repeats",
        simulate=means_of_repeats,
        model="y ~ x",
        options={"weights": "n"},
        quantities=[Quantity("x", 0.5)],
    ),
    "terms-meta-analysis": Design(
        description="Eight studies with known errors, whose true effects have an sd of 0.3",
        simulate=_studies,
        model="y ~ 1",
        options={"target_sd": "se"},
        quantities=[Quantity("intercept", 1)],
    ),
    "terms-gamma": Design(
        description="30 gamma variables of shape 2, whose mean is exponential in x",
        simulate=_skewed,
        model="y ~ x",
        options={"likelihood": "gamma"},
        quantities=[Quantity("intercept", 1), Quantity("x", 1)],
    ),
    "terms-detection-limit": Design(
        description="100 rows on a line, half of which are recorded only as <1",
        simulate=_below_a_limit,
        model="y ~ x",
        quantities=[Quantity("x", 0.5)],
    ),
}
