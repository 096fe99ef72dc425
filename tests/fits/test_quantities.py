"""Expressions, slopes, areas, read-backs and bands, each against a closed form or plain draws."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import curve_fit

import bayes_compare as bc
from helpers import decay, line, surface, wave

NUMBERS = ["estimate", "sd", "lower", "upper"]


def numbers(table, row=0):
    return table[NUMBERS].to_numpy(float)[row]


@pytest.mark.parametrize("model", ["y ~ x", "a + b*x"])
def test_on_a_line_the_slope_and_the_area_are_contrasts_of_least_squares(model):
    x, y = line(12)
    fit, plain = bc.fit(x, y, model=model), sm.OLS(y, sm.add_constant(x)).fit()
    for table, contrast in ((fit.slope([3.0]), [0, 1]), (fit.area(8, 2), [-6, -30])):
        test = plain.t_test(contrast)
        np.testing.assert_allclose(
            numbers(table)[[0, 2, 3]], [*test.effect, *test.conf_int()[0]], rtol=2e-4
        )
    assert fit.area(2, 20).note.item() == "outside the training range"


def test_an_expression_follows_the_delta_method_and_says_when_it_bends():
    x, y = decay()
    fit = bc.fit(x, y, model="c + a*exp(-k*t)")
    (_, a, k), covariance = curve_fit(lambda t, c, a, k: c + a * np.exp(-k * t), x.t, y, [5, 3, 1])
    gradient = np.array([0, 1 / k, -a / k**2])
    reach = stats.t.ppf(0.95, 17) * np.sqrt(gradient @ covariance @ gradient)
    table = fit.derive(["a/k", "k", "exp(40*k)/a", "log(-k)", "exp(-40*k)"], 0.9)
    np.testing.assert_allclose(numbers(table)[[0, 3]], [a / k, a / k + reach], rtol=1e-3)
    np.testing.assert_allclose(numbers(table, 1), numbers(fit.coefficients(0.9), 2))
    assert [note.split(",")[0][:22] for note in table.note] == [
        "",
        "",
        "the symmetric interval",
        "it is not finite at th",
        "",
    ]
    np.testing.assert_allclose(numbers(table, 4)[[3, 2]], np.exp(-40 * numbers(table, 1)[2:]))
    with pytest.raises(bc.InputError, match="no parameter 'K'"):
        fit.derive("1/K")


def test_an_ensemble_gives_an_expression_its_own_skew():
    fit = bc.fit(*decay(noise=0.3), "bootstrap", "c + a*exp(-k*t)")
    draws = fit.to_datatree(draws=5000)["posterior"]["coefficient"].sel(term="k").values
    estimate, _, lower, upper = numbers(fit.derive("exp(3*k)"))
    assert upper - estimate > 1.3 * (estimate - lower)
    np.testing.assert_allclose(
        [estimate, upper], np.quantile(np.exp(3 * draws), [0.5, 0.975]), rtol=0.1
    )


@pytest.mark.parametrize(
    ("method", "model"),
    [("evidence", "gp"), ("bootstrap", "gp"), ("exact", "rbf:6"), ("evidence:restarts=2", "mlp:3")],
)
def test_slopes_and_areas_of_any_curve_agree_with_its_covariance(method, model):
    fit = bc.fit(*wave(40), method, model, "constant")
    grid = np.linspace(-1, 2, 61)
    simpson = np.r_[1, np.resize([4, 2], 59), 1] * 0.05 / 3
    for table, points, weights in (
        (fit.slope([0.5]), [0.49, 0.51], np.array([-50, 50])),
        (fit.area(-1, 2), grid, simpson),
    ):
        expected = weights @ fit.predict(points)["mean"].values
        sd = np.sqrt(weights @ fit.covariance(points) @ weights)
        np.testing.assert_allclose(numbers(table)[:2], [expected, sd], rtol=0.01)


def test_with_several_inputs_it_asks_which_and_where():
    x, y = surface(40)
    fit = bc.fit(x, y, model="~ a*b")
    terms = fit.coefficients().estimate
    found = fit.slope(pd.DataFrame({"a": [10, np.nan], "b": 0.5}, ["p", "q"]).dropna(), input="b")
    assert found.estimate.p == pytest.approx(terms.b + 10 * terms["a:b"])
    assert fit.derive("b + 10*`a:b`").sd.item() == pytest.approx(found.sd.p)
    back = fit.invert(55, input="b", at={"a": 10}).estimate.item()
    assert fit.predict({"a": [10], "b": [back]})["mean"].item() == pytest.approx(55)
    with pytest.raises(bc.InputError, match="Say which input"):
        fit.area(0, 1)
    with pytest.raises(bc.InputError, match="Say where to hold a"):
        fit.area(0, 1, input="b")


@pytest.mark.parametrize("replicates", [1, 3, math.inf])
def test_a_read_back_on_a_line_is_the_inversion_interval(replicates):
    x, y = line(10, noise=2.0)
    plain = sm.OLS(y, sm.add_constant(x)).fit()
    (a, b), v, t2 = plain.params, plain.cov_params(), stats.t.ppf(0.95, 8) ** 2
    # (y − a − b x)² = t² (s²/m + var(a + b x)), as a quadratic in x.
    quadratic = [
        b**2 - t2 * v[1, 1],
        -2 * (b * (9 - a) + t2 * v[0, 1]),
        (9 - a) ** 2 - t2 * (v[0, 0] + plain.scale / replicates),
    ]
    found = numbers(bc.fit(x, y, model="y ~ x").invert(9, replicates, 0.9))
    np.testing.assert_allclose(
        found[[0, 2, 3]], [(9 - a) / b, *np.sort(np.roots(quadratic))], rtol=1e-3
    )


def test_a_read_back_says_when_there_is_none_or_several():
    x = np.linspace(0.5, 8, 16)
    noise = 0.1 * np.random.default_rng(0).standard_normal(16)
    fit = bc.fit(x, 10 * x / (2 + x) + noise, model="michaelis-menten")
    # The equation reaches 15 beyond its pole, at a negative concentration.
    table = fit.invert([5, 15, 8.6, 9.7])
    assert table.note[5] == "" and table.lower[5] < 2 < table.upper[5]
    assert np.isnan(table.estimate[15]) and table.note[15].startswith(
        "no solution: the curve stays below"
    )
    assert table.note[8.6].startswith("outside the training range")
    assert table.upper[9.7] == np.inf and table.lower[9.7] > 8
    both = bc.fit(x, (x - 4) ** 2 + noise, model="~ x + I(x^2)").invert(4)
    np.testing.assert_allclose(both.estimate, [2, 6], atol=0.05)
    assert list(both.note) == ["solution 1 of 2", "solution 2 of 2"]
    for wrong in ({"y": "high"}, {"y": np.nan}, {"y": 5, "replicates": 0}):
        with pytest.raises(bc.InputError):
            fit.invert(**wrong)


def test_a_narrow_peak_and_a_long_tail_are_not_missed_and_a_pole_has_no_area():
    x = np.linspace(0, 1000, 2000)
    y = 10 * np.exp(-((x - 437) ** 2) / 2) + 0.1 * np.random.default_rng(0).standard_normal(2000)
    fit = bc.fit(x, y, model=bc.Equation("h*exp(-((x - c)/w)^2/2)", start=[9, 436, 2]))
    np.testing.assert_allclose(
        numbers(fit.area(0, 1000)), numbers(fit.derive("h*w*sqrt(2*pi)")), rtol=1e-3
    )
    np.testing.assert_allclose(fit.invert(10 * np.exp(-0.5)).estimate, [436, 438], atol=0.05)
    x, y = decay()
    fit = bc.fit(x, y - 5, model="a*exp(-k*t)")
    np.testing.assert_allclose(numbers(fit.area(0, 1e6)), numbers(fit.derive("a/k")), rtol=1e-3)
    across = bc.fit(x + 1, y, model="c + a/t").area(-1, 2.1)
    assert np.isnan(across.estimate.item()) and "not finite" in across.note.item()


def test_a_read_back_takes_the_readings_own_error():
    x = np.repeat([1, 2, 5, 10, 20, 50, 100.0], 5)
    y = x * (1 + 0.03 * np.random.default_rng(5).standard_normal(35))
    fit = bc.fit(x, y, model="a + b*x", target_sd=0.03 * x)
    assert "--target-sd" in fit.invert(95).note.item()
    assert fit.invert(95, target_sd=3).sd.item() == pytest.approx(3.05, rel=0.05)
    assert fit.invert(2, target_sd=0.06).sd.item() < 0.1


def test_along_a_date_the_ends_and_the_answer_are_dates():
    days = pd.Series(pd.date_range("2024-01-01", periods=30), name="day")
    fit = bc.fit(days, np.arange(30) + 0.1 * np.cos(5 * np.arange(30)), model="~ day")
    assert fit.area("2024-01-01", "2024-01-11").estimate.item() == pytest.approx(50, abs=0.5)
    assert abs(fit.invert(14).estimate.item() - pd.Timestamp("2024-01-15")) < pd.Timedelta("3h")


def test_the_simultaneous_band_of_a_line_is_that_of_working_and_hotelling():
    x, y = line(15)
    # Over a long stretch the band must hold the line in every direction.
    far = np.array([-1e3, *np.linspace(-25, 35, 61), 1e3])
    fit = bc.fit(x, y, model="y ~ x")
    point, whole = fit.predict(far), fit.predict(far, simultaneous=True)
    ratio = (whole.function_upper - whole["mean"]) / (point.function_upper - point["mean"])
    expected = np.sqrt(2 * stats.f.ppf(0.95, 2, 13)) / stats.t.ppf(0.975, 13)
    np.testing.assert_allclose(ratio, expected, rtol=0.04)
    np.testing.assert_array_equal(whole.upper, point.upper)


def test_the_simultaneous_band_holds_whole_curves_of_a_process():
    fit, grid = bc.fit(*wave(40), model="gp"), np.linspace(-2.9, 2.8, 80)
    draws = fit.to_datatree(grid, seed=5)["posterior"]["function"].values.reshape(-1, 80)
    held = [
        ((band.function_lower.values < draws) & (draws < band.function_upper.values))
        .all(axis=1)
        .mean()
        for band in (fit.predict(grid), fit.predict(grid, simultaneous=True))
    ]
    assert held[0] < 0.75 and held[1] == pytest.approx(0.95, abs=0.025)
