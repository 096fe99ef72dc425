"""Dependence that the user did not state, and does not let the fit choose, is noticed.
Independent rows are left alone."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import bayes_compare as bc
from bayes_compare.arrays import generator
from bayes_compare.checks.residual_tests import ResidualTests
from helpers import autoregression, fan, series, sites, told

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

unchosen = partial(bc.fit, dependence="none")


def factor(fit):
    return float(re.search(r"about ([\d.]+) times too narrow", told(fit))[1])


def plots(groups=20, size=5, spread=1.0, seed=0):
    """Each plot has one dose. The rows are shuffled."""
    rng = np.random.default_rng(seed)
    plot = rng.permutation(np.arange(groups).repeat(size))
    dose = rng.uniform(0, 4, groups)[plot]
    y = dose + spread * rng.normal(size=groups)[plot] + rng.normal(0, 0.5, len(plot))
    return pd.DataFrame({"dose": dose, "plot": 101 + plot}), y


def test_the_p_values_are_uniform_for_independent_rows():
    rng, found = np.random.default_rng(0), []
    design, groups = np.vander(np.linspace(-1, 1, 40), 4), np.arange(40) // 5
    for values in rng.standard_normal((600, 40)):
        left = ResidualTests(values, design)
        tests = left.serial(np.arange(40), np.ones(39, bool)), left.clustered(groups)
        found.append([each.p_value for each in tests])
    assert (stats.kstest(found, "uniform").statistic < 0.07).all()
    assert (np.mean(np.array(found) < 0.02, axis=0) < 0.03).all()


def test_the_test_of_groups_is_the_analysis_of_variance():
    groups = np.arange(60) // 6
    values = (
        np.tile([-1, -0.5, 0, 0, 0.5, 1], 10) + np.random.default_rng(0).normal(0, 0.4, 10)[groups]
    )
    found = ResidualTests(values, np.ones((60, 1))).clustered(groups)
    assert found.p_value == pytest.approx(stats.f_oneway(*values.reshape(10, 6)).pvalue)


@pytest.mark.parametrize("model", ["~ day", "linear", "auto"])
def test_a_series_is_named_with_its_cost(model):
    fit = unchosen(*series(200, 0.7), model=model)
    assert '--time day (time="day")' in told(fit)
    assert factor(fit) == pytest.approx(np.sqrt(1.7 / 0.3), rel=0.35)


def test_along_an_input_a_wrong_curve_is_offered_too():
    x = np.linspace(0, 6, 60)
    warnings = told(unchosen(x, np.random.default_rng(0).normal(np.sin(x), 0.2), model="linear"))
    assert "--model gp" in warnings
    assert "--time x" in warnings


def test_in_the_rows_order_both_options_are_offered():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 150)
    warnings = told(unchosen(x, x + autoregression(rng, 150, 0.7), model="linear"))
    assert "--time row" in warnings
    assert "--group" in warnings


@pytest.mark.parametrize("model", ["~ dose", "linear", "auto"])
@pytest.mark.parametrize("kind", [int, str])
def test_a_column_of_groups_is_named_whether_or_not_it_is_an_input(model, kind):
    x, y = plots()
    x["plot"] = x["plot"] if kind is int else "p" + x["plot"].astype(str)
    fit = unchosen(x, y, model=model)
    if kind is str and model != "~ dose":
        # As a category it has a coefficient for each plot, which leaves independent residuals.
        assert "not independent" not in told(fit)
    else:
        assert '--group plot (group="plot")' in told(fit)


def test_the_factor_is_the_ratio_of_the_error_bars():
    x, y = plots(40)
    plain, grouped = (
        unchosen(x, y, "evidence", "~ dose", "constant", group=each) for each in (None, "plot")
    )
    ratio = grouped.coefficients().sd["dose"] / plain.coefficients().sd["dose"]
    assert factor(plain) == pytest.approx(ratio, rel=0.1)
    assert grouped.warnings == ()


def test_repeated_inputs_are_groups_when_no_column_names_them():
    x, y = plots()
    assert "--group inputs" in told(unchosen(x[["dose"]], y, model="linear"))
    named, alike = (
        unchosen(x[["dose"]], y, "ml", "linear", group=each) for each in (x["plot"], "inputs")
    )
    np.testing.assert_allclose(named.coefficients().sd, alike.coefficients().sd, rtol=1e-4)


def test_a_series_inside_stated_groups_is_named():
    rng, day = np.random.default_rng(0), np.tile(np.arange(30.0), 8)
    y = np.concatenate([rng.normal() + autoregression(rng, 30, 0.7) for _ in range(8)])
    fit = unchosen(pd.DataFrame({"day": day}), y, model="~ day", group=np.arange(8).repeat(30))
    assert "--time day" in told(fit)


def test_it_changes_the_verdict_and_the_advice_clears_it():
    x, y = sites(20)
    before, after = (
        bc.compare(x, y, model="~ x", methods="evidence", group=each, dependence="none").findings()[
            0
        ]
        for each in (None, "site")
    )
    assert before.startswith("Allow for rows that are not independent")
    assert after.startswith("Use the error bars of evidence")


def test_independent_rows_are_seldom_flagged():
    tables = [plots(spread=0, seed=n) for n in range(40)] + [series(80, 0, n) for n in range(40)]
    fits = [unchosen(x, y, model=f"~ {x.columns[0]}") for x, y in tables]
    for seed in range(20):
        x, y = fan(100, seed)
        fits.append(unchosen(np.sort(x), y[x.argsort()], model="a*sin(x)", noise="constant"))
    assert sum("too narrow" in told(each) and "--" in told(each) for each in fits[:80]) <= 4
    assert sum("not independent" in told(each) for each in fits[80:]) <= 1


def test_a_series_under_a_noise_curve_is_weighed_without_rounding_below_zero():
    x = pd.DataFrame({"x": np.linspace(0, 4, 100)})
    fresh = generator(0, "dependent rows", "series, ρ = 0.8", 149).normal(size=100)
    fresh[1:] *= np.sqrt(1 - 0.8**2)
    y = 0.5 * x.x.to_numpy() + signal.lfilter([1], [1, -0.8], fresh)
    assert "--time x" in told(unchosen(x, y, model="~ x", seed=149, transform="none"))
