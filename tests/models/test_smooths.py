"""Smooths among the terms, against SciPy's smoothing spline and known curves; and forecasts."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import minimize_scalar

import bayes_compare as bc
from helpers import autoregression, designed, sites, slow


def share_within_band(fit, rows, truth):
    found = fit.predict(rows)
    return np.mean((found.function_lower.values < truth) & (truth < found.function_upper.values))


def test_its_mean_is_a_cubic_smoothing_spline():
    x = np.linspace(0, 1, 18)
    y = np.random.default_rng(0).normal(np.sin(6 * x), 0.2)
    found = bc.fit(x, y, "evidence:plug_in", "~ s(x)", "constant").predict(x)["mean"].values

    def gap(log_penalty):
        return np.abs(make_smoothing_spline(x, y, lam=np.exp(log_penalty))(x) - found).max()

    best = minimize_scalar(gap, bounds=(-20, 0))
    assert best.fun < 2e-3
    assert min(gap(best.x - 1), gap(best.x + 1)) > 0.02


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", "ml", slow("hmc")])
def test_a_linear_effect_is_freed_of_the_curve_that_confounds_it(method):
    """It is compared with least squares that knows the curve's shape."""
    table, options = designed("terms-smooth")
    row = bc.fit(table, method=method, noise="constant", **options).coefficients().loc["z"]
    known = bc.fit(table, model="y ~ x + sin(6*x) + z", noise="constant").coefficients().loc["z"]
    assert row.estimate == pytest.approx(known.estimate, abs=0.6 * known.sd)
    assert row.sd == pytest.approx(known.sd, rel=0.3)
    assert not row.shrunk


@pytest.mark.parametrize("method", ["evidence", "bootstrap"])
def test_its_band_widens_beyond_the_rows(method):
    table = designed("terms-smooth")[0]
    fit = bc.fit(table, method=method, model="y ~ s(x) + z", noise="constant")
    at = pd.DataFrame({"x": [0.5, 1.1, 1.3, 2.0], "z": 0.0})
    assert (np.diff(np.log(fit.predict(at).function_sd)) > np.log(2)).all()
    assert share_within_band(fit, at, np.sin(6 * at.x) + at.x) == 1


def test_each_level_has_a_curve_and_a_level_of_its_own():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 1, 150), "site": np.tile([1, 2, 3], 50)})
    truth = np.choose(table.site - 1, [np.sin(7 * table.x), 4 + 2 * table.x, -3 * table.x**2])
    fit = bc.fit(table, rng.normal(truth, 0.1), model="~ s(x, by=site)", noise="constant")
    assert list(fit.coefficients().index) == ["intercept", "site=2", "site=3"]
    assert share_within_band(fit, table, truth) > 0.88
    assert np.std(fit.predict(table)["mean"] - truth) < 0.05


def test_with_dates_a_period_is_in_days_and_the_cycle_goes_on():
    days = np.arange(0, 2000, 10)
    truth = np.abs(np.sin(np.pi * days / 365.25)) ** 3 + days / 1000
    table = pd.DataFrame({"date": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    y = np.random.default_rng(0).normal(truth, 0.05)
    fit = bc.fit(table[:150], y[:150], model="~ date + s(date, period=365.25)", noise="constant")
    ahead = fit.predict(table[150:])
    assert np.abs(ahead["mean"] - truth[150:]).max() < 0.06
    assert share_within_band(fit, table[150:], truth[150:]) > 0.85


def test_a_forecast_uses_the_last_residual_and_the_band_does_not():
    t = np.arange(300.0)
    y = autoregression(np.random.default_rng(0), 300, 0.9)
    fit = bc.fit({"t": t}, y, "ml", "~ 1", "constant", time="t", time_model="ar1")
    level, (sd, correlation) = (
        fit.coefficients().estimate.item(),
        fit.variance_components().estimate,
    )
    found = fit.predict({"t": [299, 300, 304, 9000]})
    kept = np.array([0, correlation, correlation**5, 0])
    np.testing.assert_allclose(found["mean"], level + kept * (y[-1] - level), atol=1e-6)
    np.testing.assert_allclose(found.noise_sd, sd * np.sqrt(1 - kept**2), rtol=1e-6)
    np.testing.assert_allclose(found.function_upper, found.function_upper[0].item())
    assert ["forecast" in each for each in found.note.values] == [False, True, True, True]


def test_with_random_terms_a_lack_of_fit_is_cured_by_a_smooth():
    x, y = sites(size=12)
    y = y + np.sin(2 * x.x.to_numpy())
    fit = bc.fit(x, y, model="~ x + (1|site)", noise="constant")
    cure = {"model": "~ x + (1|site) + s(x)"}
    assert cure in fit.checks[0].remedies
    assert not bc.fit(x, y, noise="constant", **cure).checks


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("y ~ s(x, z)", "takes one input"),
        ("y ~ s(x, k=5)", "takes one input"),
        ("y ~ s(x, period=0)", "above zero"),
        ("y ~ s(x, by=site)", "no column 'site'"),
        ("y ~ s(kind)", "holds categories"),
        ("y ~ s(two)", "at least 3 different values"),
        ("y ~ 0 + z + s(x)", "keep their intercept"),
        ("y ~ z:s(x)", "term of its own"),
        ("y ~ s(log(z))", "not finite"),
    ],
)
def test_a_bad_smooth_gets_its_own_message(model, words):
    table = designed("terms-smooth")[0].assign(kind=["a", "b"] * 40, two=[0, 1] * 40)
    with pytest.raises(bc.InputError, match=words):
        bc.fit(table, model=model)


def test_a_series_of_one_row_is_forecast():
    x, y = sites()
    x = x.assign(t=np.arange(len(x)) % 6)[5:]
    fit = bc.fit(x, y[5:], "ml", "~ x", "constant", group="site", time="t")
    alone, with_others = (fit.predict(x[:rows].assign(t=7))["mean"][0].item() for rows in (1, 10))
    assert alone == pytest.approx(with_others)
