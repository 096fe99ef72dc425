"""Errors that the user already knows, of the target and of the inputs."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import norm

import bayes_compare as bc
from bayes_compare.report.scatter import scatter_rows
from helpers import slow, wave

METHODS = ["evidence", "map", "bootstrap:replicates=1000", slow("hmc"), "ml"]


def measured(scatter, rows=300):
    rng = np.random.default_rng(0)
    x, sd = rng.uniform(0, 10, rows), np.exp(rng.uniform(-2, 1, rows))
    return x, rng.normal(1 + 2 * x, np.hypot(sd, scatter)), sd


def test_without_extra_scatter_ml_is_weighted_least_squares():
    x, y, sd = measured(0)
    # Stated a little too large, so that the best extra scatter is none.
    estimate, covariance = np.polyfit(x, y, 1, w=1 / (1.3 * sd), cov="unscaled")
    found = bc.fit(x, y, "ml", "linear", target_sd=1.3 * sd).coefficients()[::-1]
    np.testing.assert_allclose(found.estimate, estimate, rtol=1e-6)
    np.testing.assert_allclose(found.sd, np.sqrt(np.diag(covariance)), rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_extra_scatter_is_inferred_and_each_row_keeps_its_own_error(method):
    x, y, sd = measured(0.5)
    fit = bc.fit(x, y, method, "linear", target_sd=sd)
    (slope, _), covariance = np.polyfit(x, y, 1, w=1 / np.hypot(sd, 0.5), cov="unscaled")
    found = fit.coefficients().loc["x"]
    assert found.estimate == pytest.approx(slope, abs=0.3 * found.sd)
    assert found.sd == pytest.approx(np.sqrt(covariance[0, 0]), rel=0.15)
    bare, wide, typical = fit.predict([5, 5, 5], target_sd=[0, 3, np.nan]).noise_sd.values ** 2
    best = minimize(
        lambda p: -norm(p[0] + p[1] * x, np.hypot(sd, p[2])).logpdf(y).sum(), [1, 2, 0.5]
    )
    assert bare == pytest.approx(best.x[2] ** 2, rel=0.1)
    assert (wide - bare, typical - bare) == pytest.approx((9, np.mean(sd**2)))


@pytest.mark.slow
def test_hmc_matches_quadrature_when_there_may_be_no_extra_scatter():
    x, y, sd = measured(0, 20)
    y, scatter = y - 2 * x, np.linspace(0.001, 3, 2000)[:, None]
    precisions = 1 / (sd**2 + scatter**2)
    means = (precisions @ y / precisions.sum(axis=1))[:, None]
    mass = softmax(
        norm(means, precisions**-0.5).logpdf(y).sum(axis=1) - np.log(precisions.sum(axis=1)) / 2
    )
    fit = bc.fit(x, y, "hmc:draws=2000", "poly:0", target_sd=sd)
    assert fit.trusted
    assert fit.predict([0], target_sd=0).noise_sd ** 2 == pytest.approx(
        mass @ scatter[:, 0] ** 2, rel=0.15
    )


@pytest.mark.parametrize("method", METHODS)
def test_an_input_error_widens_the_bars_where_the_curve_is_steep(method):
    rng, new = np.random.default_rng(0), np.array([0.0, 1.0, 2.0])
    x = rng.uniform(-2, 2, 500)
    y = rng.normal(rng.normal(x, 0.1) ** 2, 0.1)
    found = bc.fit(100 * x, y, method, "poly:2", input_sd={"x": 10}).predict(100 * new)
    np.testing.assert_allclose(found.noise_sd, np.hypot(0.1, 2 * new * 0.1), rtol=0.15)


def test_on_the_command_line(cli):
    x, y, sd = measured(0.5, 100)
    pd.DataFrame({"x": x, "y": y, "error": sd}).to_csv("t.csv", index=False)
    words = (
        "run",
        "t.csv",
        "--target",
        "y",
        "--methods",
        "evidence",
        "--model",
        "linear",
        "--out",
        "o",
    )
    assert cli(*words, "--target-sd", "error", "--input-sd", "x=0.1").exit_code == 0
    result = bc.load("o")
    assert any("The errors that you gave explain" in each for each in result.findings())
    assert result._record.data.schema.names == ["x"]
    assert np.corrcoef(result.held_out["evidence"].noise_sd, sd)[0, 1] > 0.98
    table = pd.read_csv(io.StringIO(cli("predict", "o", "-", input="x,error\n5,0\n5,3\n").stdout))
    assert np.diff(table.noise_sd**2) == pytest.approx(9)
    assert "typical value" in cli("predict", "o", "-", input="x\n5\n").stderr
    for option, message in [
        ("z=1", "no numeric input 'z'"),
        ("x=-1", "zero or more"),
        ("x=a", "no column 'a'"),
        ("a", "takes a number"),
    ]:
        assert message in cli(*words, "--input-sd", option).stderr
    with pytest.raises(bc.InputError, match="negative in row 0"):
        bc.fit(x, y, target_sd=sd * np.sign(np.arange(100) - 0.5))


@pytest.mark.parametrize("model", ["gp", "basis"])
def test_input_errors_that_swamp_the_scatter_leave_every_evidence_finite(model):
    assert np.isfinite(bc.fit(*wave(30), model=model, input_sd=1).ranking().log_evidence).all()


def test_several_targets_take_each_new_rows_own_error():
    rng = np.random.default_rng(0)
    x, sd = rng.uniform(0, 1, 60), rng.uniform(0.1, 1, 60)
    y = {"a": rng.normal(x, sd), "b": rng.normal(-x, sd)}
    options = {"model": "linear", "noise": "constant", "target_sd": sd}
    joint, apart = bc.fit(x, y, **options), [bc.fit(x, each, **options) for each in y.values()]
    found = joint.predict(x, target_sd=sd).total_sd.sel(target="b")
    np.testing.assert_allclose(found, apart[1].predict(x, target_sd=sd).total_sd)
    expected = sum(
        fit.log_density(x, each, target_sd=sd) for fit, each in zip(apart, y.values(), strict=True)
    )
    np.testing.assert_allclose(joint.log_density(x, y, target_sd=sd), expected)


def test_the_reports_residuals_are_in_each_rows_own_error():
    rng = np.random.default_rng(0)
    x, sd = rng.normal(size=(200, 2)), np.geomspace(0.5, 10, 200)
    result = bc.compare(
        x, rng.normal(x[:, 0], sd), model="linear", methods="ml", folds=0, target_sd=sd
    )
    found = scatter_rows(result._record)["ml"]["total_sd"]
    np.testing.assert_allclose(found, sd, rtol=0.25)


@pytest.mark.parametrize("noise", ["constant", "linear", "rbf:3"])
@pytest.mark.parametrize("method", ["evidence", "map", "ml", "bootstrap:replicates=20"])
def test_the_extra_scatter_stays_small_when_known_errors_explain_everything(method, noise):
    sd = np.resize([0.1, 5], 30)
    for rng in map(np.random.default_rng, range(6)):
        x = rng.uniform(0, 10, 30)
        y = 1 + 2 * x + sd * rng.standard_normal(30)
        fit = bc.fit(x, y, method, "linear", noise, target_sd=sd)
        assert fit.predict([5], target_sd=[5]).total_sd.item() == pytest.approx(5, rel=0.1)
