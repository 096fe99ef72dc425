"""The flattening that errors of an input cause, and its correction."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import slow, told

INPUT_SD, NOISE_SD = 0.5, 0.4


def blurred(rows=400, curve=lambda x: 1 + 2 * x):
    rng = np.random.default_rng(0)
    true = rng.normal(3, 1, rows)
    return rng.normal(true, INPUT_SD), rng.normal(curve(true), NOISE_SD)


def deming(x, y, ratio):
    """The slope, when the target's error variance is this multiple of the input's."""
    (xx, xy), (_, yy) = np.cov(x, y)
    return (yy - ratio * xx + np.sqrt((yy - ratio * xx) ** 2 + 4 * ratio * xy**2)) / (2 * xy)


@pytest.mark.parametrize(
    ("method", "model"),
    [
        *product(["evidence", "map", "bootstrap", "ml"], ["linear", "~ x", "a + b*x"]),
        slow("hmc", "~ x"),
    ],
)
def test_the_slope_is_demings(method, model):
    x, y = blurred()
    fit = bc.fit(x, y, method, model, "constant", input_sd=INPUT_SD)
    slope, expected = fit.slope([3.0]).iloc[0], deming(x, y, (NOISE_SD / INPUT_SD) ** 2)
    assert slope.estimate == pytest.approx(expected, abs=slope.sd)
    assert slope.lower < 2 < slope.upper
    assert slope.lower > 1.1 * np.polyfit(x, y, 1)[0]
    assert "flatten" not in told(fit)


def test_an_exact_input_that_is_correlated_with_a_noisy_one_gets_no_effect():
    rng = np.random.default_rng(0)
    true, exact = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 1000).T
    x, y = pd.DataFrame({"a": rng.normal(true, INPUT_SD), "b": exact}), rng.normal(2 * true, 0.4)
    plain, found = (
        bc.fit(x, y, model="~ a + b", input_sd=each).coefficients() for each in (None, {"a": 0.5})
    )
    assert plain.lower["b"] > 0.3
    np.testing.assert_array_less(abs(found.estimate - [0, 2, 0]), 2.5 * found.sd)


def test_an_equation_that_bends_is_corrected():
    x, y = blurred(2000, lambda x: 2 * np.exp(0.4 * x))
    plain, found = (
        bc.fit(x, y, model="a*exp(k*x)", noise="constant", input_sd=each).coefficients()
        for each in (None, INPUT_SD)
    )
    assert plain.upper["k"] < 0.35
    np.testing.assert_array_less(
        abs(found.estimate[["a", "k"]] - [2, 0.4]), 3 * found.sd[["a", "k"]]
    )


@pytest.mark.parametrize("model", ["gp", "poly:2"])
def test_a_curve_that_is_not_corrected_says_by_how_much(model):
    x, y = blurred(150)
    warnings = told(bc.fit(x, y, model=model, noise="constant", input_sd=INPUT_SD))
    share = float(re.search(r"too shallow by about (\d+)%", warnings)[1])
    assert share == pytest.approx(100 * INPUT_SD**2 / x.var(ddof=1), abs=1)
    assert "--model linear" in warnings


def test_an_error_as_large_as_the_inputs_spread_is_not_trusted():
    fit = bc.fit(*blurred(), model="linear", input_sd=1.1)
    assert not fit.trusted
    assert "next to nothing" in told(fit)
