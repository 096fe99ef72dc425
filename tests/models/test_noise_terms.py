"""Weights, stated noise terms and an input's error for each row."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.optimize import minimize

import bayes_compare as bc
from helpers import designed, slow

MEANS, _ = designed("terms-weights")


@pytest.mark.parametrize(
    ("method", "tolerance"), [("evidence", 0.02), ("map", 0.03), slow("hmc", 0.15)]
)
def test_weights_give_weighted_least_squares(method, tolerance):
    fit = bc.fit(MEANS, method=method, model="y ~ x", noise="constant", weights="n")
    expected, found = smf.wls("y ~ x", MEANS, weights=MEANS.n).fit(), fit.coefficients()
    np.testing.assert_array_less(
        abs(found[["lower", "upper"]].values - expected.conf_int().values).T / expected.bse.values,
        2 * tolerance,
    )
    new = pd.DataFrame({"x": 5.0, "n": [1, 50]})
    variances = expected.get_prediction(new).se_mean ** 2 + expected.scale / new.n
    found = fit.predict(new)
    np.testing.assert_allclose(
        found.upper - found.lower, 2 * stats.t.isf(0.025, 22) * np.sqrt(variances), rtol=tolerance
    )


def test_weights_are_relative_and_are_no_input():
    by_name = bc.fit(MEANS, "y", "ml", "linear", "constant", weights="n")
    by_value = bc.fit(MEANS[["x"]], MEANS.y, "ml", "linear", "constant", weights=1e6 * MEANS.n)
    assert list(by_name.coefficients().index) == ["intercept", "x"]
    np.testing.assert_allclose(
        *(each.predict({"x": [2.0]}).total_sd for each in (by_name, by_value)), rtol=1e-4
    )


@pytest.mark.parametrize(("method", "tolerance"), [("evidence", 0.012), slow("hmc", 0.02)])
def test_noise_by_level_gives_the_behrens_fisher_interval(method, tolerance):
    table, options = designed("terms-noise-by-level")
    row = bc.fit(table, method=method, **options).coefficients().loc["diet=B"]
    first, second = (
        stats.t(len(y) - 1, y.mean(), stats.sem(y)).rvs(200_000, random_state=len(y))
        for _, y in table.groupby("diet").y
    )
    below = [np.mean(second - first < end) for end in (row.lower, row.upper)]
    np.testing.assert_allclose(below, [0.025, 0.975], atol=tolerance)


@pytest.mark.parametrize("power", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("model", ["y ~ x", "y = a*x^b"])
def test_the_power_of_the_mean_is_found(power, model):
    x = np.geomspace(1, 100, 200)
    sds = 0.1 * (2 * x) ** power
    fit = bc.fit(
        {"x": x, "y": np.random.default_rng(0).normal(2 * x, sds)}, model=model, noise="power"
    )
    assert fit.variance_components().estimate["noise power"] == pytest.approx(power, abs=0.12)
    np.testing.assert_allclose(fit.predict(x[::20]).noise_sd, sds[::20], rtol=0.3)


def test_an_error_for_each_row_gives_yorks_line():
    table = designed("unstated-york")[0]
    fit = bc.fit(table, model="y ~ x", input_sd={"x": "sx"}, target_sd="sy")

    def cost(at):
        return (
            np.sum(
                (table.y - at[0] - at[1] * table.x) ** 2 / (table.sy**2 + at[1] ** 2 * table.sx**2)
            )
            / 2
        )

    york, row = minimize(cost, [1, 2]), fit.coefficients().loc["x"]
    weights = 1 / (table.sy**2 + york.x[1] ** 2 * table.sx**2)
    error = np.sum(weights * (table.x - np.average(table.x, weights=weights)) ** 2) ** -0.5
    assert row.estimate == pytest.approx(york.x[1], abs=0.3 * error)
    # It allows for some extra scatter too.
    assert error < row.sd < 1.7 * error
    precise, rough = fit.predict({"x": [5, 5], "sx": [0.05, 1.5], "sy": [0.1, 0.1]}).noise_sd.values
    assert np.sqrt(rough**2 - precise**2) == pytest.approx(2 * 1.5, rel=0.03)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": np.arange(24)}, "A weight must be above zero"),
        ({"weights": [1, 2]}, "one for each of the 24 rows"),
        ({"weights": "m"}, "no column 'm'"),
        ({"weights": "n", "model": "mlp:2"}, "cannot be fitted with weights"),
        ({"noise": "~ site"}, "no column 'site'"),
        ({"noise": "~ 0 + n"}, "keep their intercept"),
        ({"noise": "~ (1|n)"}, "there can be no"),
        ({"noise": "power", "transform": "log"}, "in proportion to the mean already"),
        ({"input_sd": {"x": -MEANS.n}}, "an sd cannot be"),
    ],
)
def test_bad_input_gets_its_own_message(options, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(MEANS.assign(y=abs(MEANS.y)), "y", **{"model": "~ x"} | options)


def test_with_groups_the_noise_follows_each_groups_own_mean():
    rng, (group, t) = np.random.default_rng(0), np.divmod(np.arange(200), 10)
    means = 10 * np.exp(-0.3 * np.exp(rng.normal(0, 0.4, 20))[group] * t)
    table = pd.DataFrame({"t": t, "group": group, "y": rng.normal(means, 0.1 * means)})
    fit = bc.fit(table, method="ml", model="y = A*exp(-k*t); log(k) ~ (1|group)", noise="power")

    def cost(at):
        return -stats.norm.logpdf(table.y, means, np.exp(at[0]) * means ** at[1]).sum()

    # By maximum likelihood, with the true means known.
    level, power = minimize(cost, [-2, 1]).x
    assert fit.variance_components().estimate["noise power"] == pytest.approx(power, abs=0.06)
    np.testing.assert_allclose(fit.predict(table).noise_sd, np.exp(level) * means**power, rtol=0.25)
