"""Noise that is correlated in time."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from statsmodels.tsa.arima.model import ARIMA

import bayes_compare as bc
from bayes_compare.comparison.folds import held_out_rows
from helpers import autoregression, series, slow, told

AR1 = {"model": "~ day", "noise": "constant", "time": "day", "time_model": "ar1"}


def test_ml_matches_statsmodels():
    x, y = series()
    fit, peer = (
        bc.fit(x, y, "ml", **AR1),
        ARIMA(y, x, order=(1, 0, 0)).fit(method="innovations_mle"),
    )
    found, (*line, rho, fresh) = fit.variance_components().estimate, peer.params
    np.testing.assert_allclose(fit.coefficients().estimate, line, rtol=2e-3)
    np.testing.assert_allclose(found, [np.sqrt(fresh / (1 - rho**2)), rho], rtol=2e-3)


def test_uneven_times_within_groups_match_a_dense_likelihood():
    rng, unit = np.random.default_rng(0), np.arange(4).repeat(15)
    day = rng.uniform(0, 30, 60)
    design, gaps = np.column_stack([np.ones(60), day]), np.abs(day[:, None] - day)

    def covariance(sd, scale):
        return sd**2 * np.exp(-gaps / scale) * (unit[:, None] == unit)

    y = rng.multivariate_normal(design @ [1, 0.1], covariance(1, 4))
    best = optimize.minimize(
        lambda at: (
            -stats.multivariate_normal.logpdf(y, design @ at[:2], covariance(*np.exp(at[2:])))
        ),
        [1, 0.1, 0, 1],
    ).x
    fit = bc.fit(pd.DataFrame({"day": day}), y, "ml", group=unit, **AR1)
    np.testing.assert_allclose(fit.coefficients().estimate, best[:2], rtol=2e-3)
    gap = np.median([np.diff(np.sort(day[unit == each])) for each in range(4)])
    expected = [np.exp(best[2]), np.exp(-gap / np.exp(best[3]))]
    np.testing.assert_allclose(fit.variance_components().estimate, expected, rtol=2e-3)


@pytest.mark.parametrize("method", ["evidence", slow("hmc")])
def test_the_doubt_about_the_correlation_is_in_the_interval(method):
    """The exact posterior of the slope is a mixture of t distributions over a grid of ρ."""
    (x, y), rows = series(40, seed=3), 40
    design, parts = np.column_stack([np.ones(rows), x.day]), []
    for rho in np.linspace(0.0025, 0.9975, 200):
        inverse = np.linalg.inv(rho ** np.abs(np.subtract.outer(range(rows), range(rows))))
        doubt = np.linalg.inv(design.T @ inverse @ design)
        weights = doubt @ design.T @ inverse @ y
        squares = (y - design @ weights) @ inverse @ (y - design @ weights)
        mass = np.sqrt(np.linalg.det(inverse) * np.linalg.det(doubt) / squares ** (rows - 2))
        prior = 1 / (1 + ((rows - 1) * np.log(rho)) ** -2)
        parts.append((mass * prior, weights[1], np.sqrt(doubt[1, 1] * squares / (rows - 2))))
    mass, centres, scales = np.transpose(parts)
    ends = [
        optimize.brentq(
            lambda at, p=p: mass @ stats.t.cdf(at, rows - 2, centres, scales) / mass.sum() - p,
            -1,
            1,
        )
        for p in (0.025, 0.975)
    ]
    row, plain = (bc.fit(x, y, each, **AR1).coefficients().loc["day"] for each in (method, "ml"))
    assert row.upper - row.lower == pytest.approx(ends[1] - ends[0], rel=0.1)
    assert row.upper - row.lower > 1.2 * (plain.upper - plain.lower)


def test_dates_numbers_and_the_row_order_give_the_same_fit():
    x, y = series()
    dates = pd.Series(pd.date_range("2020-01-01", periods=len(x), freq="7D"))
    first, *others = (
        bc.fit(x, y, "ml", **AR1 | {"time": each}).coefficients().sd
        for each in ("day", dates, "row")
    )
    np.testing.assert_allclose(others, [first, first], rtol=1e-5)


def test_white_noise_on_top_of_a_series_is_found():
    rng, day = np.random.default_rng(0), np.arange(600.0)
    y = autoregression(rng, 600, 0.9) + rng.normal(size=600)
    found = bc.fit(day, y, model="~ x", noise="constant", time="x").variance_components()
    for name, true in (("serial correlation", 0.9), ("white share", 0.5), ("noise sd", 2**0.5)):
        assert found.lower[name] < true < found.upper[name]


def test_the_bootstrap_keeps_the_dependence():
    x, y = series(300, 0.8)
    sd = bc.fit(x, y, "bootstrap", **AR1).coefficients().sd["day"]
    independent = stats.linregress(x.day, y).stderr
    assert sd / independent == pytest.approx(np.sqrt(1.8 / 0.2), rel=0.3)


def test_folds_are_blocks_of_time_in_any_order_of_the_rows():
    (x, y), order = series(), np.random.default_rng(0).permutation(100)
    data = bc.fit(x.iloc[order], y[order], "ml", **AR1).data
    for n, mask in enumerate(held_out_rows(data, 5, seed=0)):
        assert sorted(data.structure.times[mask]) == list(range(20 * n, 20 * n + 20))


def test_a_random_walk_warns():
    y = np.random.default_rng(0).normal(size=100).cumsum()
    assert "random walk" in told(bc.fit(series()[0], y, **AR1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": ["early", "late"] * 50}, "must be numbers or dates.*--time row"),
        ({"time": np.ones(100)}, "never changes"),
        ({"time": np.arange(100) // 2}, "would have to be equal"),
        ({"time": None}, "needs --time"),
        ({"time_model": "ar2"}, "ar1"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(*series(), **AR1 | options)
