"""Designs whose user states at most the curve, although the noise or the search needs more."""

from functools import partial

import numpy as np
import pandas as pd

from bayes_compare import Design, Equation, Quantity
from bayes_compare.arrays import Array

from .parts import STUDENT, TEXTBOOK, autoregression, curve

# A time in seconds since 1970, whose square has more digits than a float.
_EPOCH = 1_750_000_000
_PEAK_AT = pd.DataFrame({"x": [0.618, 0.62, 0.622]})


def _calibration_line(rng: np.random.Generator) -> pd.DataFrame:
    x = np.repeat([1.0, 3, 10, 25, 50], 3)
    return pd.DataFrame({"x": x, "y": (0.4 + 2 * x) * rng.normal(1, 0.06, len(x))})


def _unequal_variances(rng: np.random.Generator) -> pd.DataFrame:
    treated = np.arange(25) >= 20
    y = rng.normal(3 * treated, np.where(treated, 5, 1))
    return pd.DataFrame({"diet": np.where(treated, "B", "A"), "y": y})


def _waiting_times(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.uniform(0, 1, 500)
    return pd.DataFrame({"x": x, "y": rng.exponential(10 * np.exp(x))})


def _peaked(x: Array) -> Array:
    return x + np.exp(-(((x - 0.62) / 0.002) ** 2) / 2)


def _sharp_peak(rng: np.random.Generator) -> pd.DataFrame:
    x = np.linspace(0, 1, 1000)
    return pd.DataFrame({"x": x, "y": rng.normal(_peaked(x), 0.1)})


def _wild(rng: np.random.Generator, rows: int, count: int, size: float) -> Array:
    """Zero but for `count` rows, which are moved up or down by about `size`."""
    moves = rng.choice([-size, size], rows) * rng.uniform(0.7, 1.3, rows)
    return np.where(rng.permutation(rows) < count, moves, 0)


def _outliers(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.uniform(0, 10, 60)
    return pd.DataFrame({"x": x, "y": rng.normal(5 + 2 * x, 0.8) + _wild(rng, 60, 4, 8)})


def _outliers_in_groups(rng: np.random.Generator) -> pd.DataFrame:
    subject = np.arange(12).repeat(6)
    dose = np.tile([0.0, 1, 2, 4, 6, 8], 12)
    level = rng.normal(140, 8, 12)[subject]
    y = rng.normal(level - 1.4 * dose, 2) + _wild(rng, 72, 3, 30)
    return pd.DataFrame({"subject": [f"s{each}" for each in subject], "dose": dose, "y": y})


def _cycle(rng: np.random.Generator) -> pd.DataFrame:
    t = np.linspace(0, 30, 180)
    return pd.DataFrame({"t": t, "y": rng.normal(1 + np.sin(3 * t + 0.5), 0.2)})


def _clock_time(rng: np.random.Generator) -> pd.DataFrame:
    minutes = np.arange(60) / 6
    y = rng.normal(3 + 0.3 * minutes - 0.02 * minutes**2, 0.1)
    return pd.DataFrame({"t": _EPOCH + 60 * minutes, "y": y})


def _sites(count: int, size: int, rng: np.random.Generator) -> pd.DataFrame:
    site = np.arange(count).repeat(size)
    x = rng.uniform(0, 4, count)[site]
    y = rng.normal(0.5 * x + rng.standard_normal(count)[site], 1)
    return pd.DataFrame({"x": x, "site": [f"s{each}" for each in site], "y": y})


def _series(correlation: float, rng: np.random.Generator) -> pd.DataFrame:
    day = np.arange(100.0)
    return pd.DataFrame({"day": day, "y": 0.02 * day + autoregression(rng, 100, correlation)})


def _counts(size: float | None, rng: np.random.Generator) -> pd.DataFrame:
    """Poisson, or negative binomial of this size."""
    x = rng.uniform(0, 4, 60)
    spread = rng.gamma(size, 1 / size, 60) if size else 1
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(0.5 + 0.6 * x) * spread)})


DESIGNS = {
    "unstated-calibration": Design(
        description="0.4 + 2x at five levels from 1 to 50, three rows each, with noise of 6% of it",
        simulate=_calibration_line,
        model="y ~ x",
        quantities=[Quantity("slope", 2, lambda fit, level: fit.slope([10.0], level))],
        oracle=TEXTBOOK | {"model": "y = a + b*x", "transform": "log"},
    ),
    "unstated-welch": Design(
        description="Five rows with noise of sd 5, against twenty with noise of sd 1",
        simulate=_unequal_variances,
        model="y ~ diet",
        quantities=[Quantity("diet=B", 3)],
        oracle=TEXTBOOK | {"noise": "~ diet"},
    ),
    "unstated-waiting-times": Design(
        description="500 exponential waiting times with the mean 10 exp(x), for x from 0 to 1",
        simulate=_waiting_times,
        quantities=[
            Quantity("area", 10 * np.expm1(1), lambda fit, level: fit.area(0, 1, level)),
            curve(pd.DataFrame({"x": [0.1, 0.5, 0.9]}), 10 * np.exp([0.1, 0.5, 0.9])),
        ],
        oracle={"likelihood": "gamma"},
    ),
    "unstated-sharp-peak": Design(
        description="A line of 1,000 rows, with a peak of 10 noise sds that is about five rows wide",
        simulate=_sharp_peak,
        quantities=[curve(_PEAK_AT, _peaked(_PEAK_AT.x.to_numpy()), "curve at the peak")],
    ),
    "unstated-outliers": Design(
        description="5 + 2x with noise of sd 0.8, and 4 of 60 rows moved by about 10 sds",
        simulate=_outliers,
        model="y ~ x",
        quantities=[Quantity("x", 2)],
        oracle=STUDENT,
    ),
    "unstated-outliers-in-groups": Design(
        description="12 subjects at six doses with noise of sd 2, and three rows moved by about 15 sds",
        simulate=_outliers_in_groups,
        model="y ~ dose",
        options={"group": "subject"},
        quantities=[Quantity("dose", -1.4)],
        oracle=STUDENT,
    ),
    "unstated-cycle": Design(
        description="14 cycles of a sine in 180 evenly spaced rows, which its aliases fit as well",
        simulate=_cycle,
        model="y = A*sin(w*t + phi) + c",
        quantities=[Quantity("abs(w)", 3)],
        oracle=TEXTBOOK | {"model": Equation("y = A*sin(w*t + phi) + c", bounds={"w": (0, 6)})},
    ),
    "unstated-unix-time": Design(
        description="A parabola over ten minutes, with the time in seconds since 1970; 60 rows",
        simulate=_clock_time,
        model="y ~ t + I(t^2)",
        quantities=[Quantity("I(t^2)", -0.02 / 60**2)],
        oracle=TEXTBOOK,
    ),
    **{
        f"unstated-groups-{count}": Design(
            description=f"{count} sites of {size} rows, each with one x and an offset as large as the noise",
            simulate=partial(_sites, count, size),
            model="y ~ x",
            quantities=[Quantity("x", 0.5)],
            oracle=TEXTBOOK | {"group": "site"},
        )
        for count, size in ((8, 10), (30, 4))
    },
    **{
        f"unstated-series-{strength}": Design(
            description=f"A trend over 100 days, with AR(1) noise whose correlation is {correlation}",
            simulate=partial(_series, correlation),
            model="y ~ day",
            quantities=[Quantity("day", 0.02)],
            oracle=TEXTBOOK | {"time": "day", "time_model": "ar1"},
        )
        for strength, correlation in (("weak", 0.5), ("strong", 0.8))
    },
    "unstated-counts": Design(
        description="60 Poisson counts with means from 2 to 18",
        simulate=partial(_counts, None),
        model="y = exp(a + b*x)",
        quantities=[Quantity("b", 0.6)],
        oracle={"likelihood": "poisson"},
    ),
    "unstated-overdispersion": Design(
        description="60 negative binomial counts of size 2, with means from 2 to 18",
        simulate=partial(_counts, 2.0),
        model="y = exp(a + b*x)",
        quantities=[Quantity("b", 0.6)],
        oracle={"likelihood": "negative-binomial"},
    ),
}
