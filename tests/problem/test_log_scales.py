"""A target or an input on a log scale, with results in the user's own units."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.optimize import curve_fit

import bayes_compare as bc
from bayes_compare.fits.transformed import predictor_of
from helpers import wave

AT = np.array([0.5, 2.5])


def lognormal(rows=80, seed=0, sd=0.6):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, rows)
    return x, np.exp(1 + x + sd * rng.standard_normal(rows))


def dilution(seed=0):
    dose = np.repeat([0, *np.logspace(-3, 3, 7)], 4)
    noise = 2 * np.random.default_rng(seed).standard_normal(32)
    return pd.DataFrame({"dose": dose}), 100 / (1 + dose / 0.3) + noise


@pytest.fixture(scope="module")
def pair():
    """The same fit, made on a log scale and to the logarithms."""
    x, y = lognormal()
    return bc.fit(x, y, model="~ x", transform="log"), bc.fit(x, np.log(y), model="~ x")


def test_intervals_and_the_density_follow_from_those_of_the_logarithm(pair):
    fit, logs = pair
    y = np.array([3.0, 60.0])
    for name in ("lower", "upper"):
        np.testing.assert_allclose(fit.predict(AT)[name], np.exp(logs.predict(AT)[name]))
    np.testing.assert_allclose(fit.log_density(AT, y), logs.log_density(AT, np.log(y)) - np.log(y))
    assert fit.log_density([1.0, 1.0], [-1.0, 0.0]).tolist() == [-np.inf] * 2
    pd.testing.assert_frame_equal(fit.coefficients(), logs.coefficients())
    assert (fit.transform, logs.transform, fit.notes) == ("log", "none", ())
    jacobian = np.log(lognormal()[1]).sum()
    assert fit.diagnostics["log_best_fit"] == pytest.approx(
        logs.diagnostics["log_best_fit"] - jacobian
    )
    assert fit.invert(20).upper.item() == pytest.approx(logs.invert(np.log(20)).upper.item())


def test_the_curve_is_the_mean_of_new_targets_and_the_sds_are_theirs(pair):
    fit = pair[0]
    found, tree = fit.predict(AT), fit.to_datatree(AT, draws=20_000)
    new, curve = (
        each.values.reshape(-1, 2)
        for each in (tree["predictions"]["y"], tree["posterior"]["function"])
    )
    np.testing.assert_allclose(found["mean"], new.mean(axis=0), rtol=0.02)
    np.testing.assert_allclose(found.total_sd, new.std(axis=0), rtol=0.06)
    np.testing.assert_allclose(found.function_sd, curve.std(axis=0), rtol=0.03)
    np.testing.assert_allclose(found.function_upper, np.quantile(curve, 0.975, axis=0), rtol=0.01)
    # The two points are all but uncorrelated, so their covariance is judged by its Monte Carlo error.
    error = found.function_sd.prod().item() / np.sqrt(len(curve))
    np.testing.assert_allclose(fit.covariance(AT), np.cov(curve.T), rtol=0.07, atol=4 * error)
    np.testing.assert_allclose(fit.covariance(AT).diagonal(), found.function_sd**2)


def test_the_slope_and_the_area_are_those_of_that_curve(pair):
    fit = pair[0]
    b, ends = fit.coefficients().estimate.x, fit.predict(AT)["mean"].values
    np.testing.assert_allclose(fit.invert(ends, np.inf).estimate, AT, atol=0.005)
    area = fit.area(*AT).iloc[0]
    np.testing.assert_allclose(fit.slope(AT).estimate, b * ends, rtol=1e-6)
    assert area.estimate == pytest.approx(np.diff(ends).item() / b)
    assert area.lower < np.exp(1.18) * np.diff(np.exp(AT)).item() < area.upper < 1.3 * area.estimate


@pytest.mark.parametrize("y", [-2.0, 0.1, 12.0, 5000.0])
def test_the_crps_is_its_integral(y):
    fit = bc.fit(*lognormal(), "ml", "~ x", "constant", transform="log")
    found = predictor_of(fit).prediction(np.array([[1.5]]))
    cdf = stats.lognorm(found.logs.total_sd.item(), scale=np.exp(found.logs.mean.item())).cdf
    cuts = np.unique([min(y, 0), 0, 3, 30, 300, y, 6000])
    pieces = (quad(lambda t: (cdf(t) - (t > y)) ** 2, *each)[0] for each in pairwise(cuts))
    assert found.crps(np.array([y])).item() == pytest.approx(sum(pieces), rel=1e-3)


def test_an_equation_keeps_its_meaning_on_a_log_scale():
    x, y = lognormal()
    best = curve_fit(lambda x, a, k: np.log(a) + k * x, x, np.log(y))[0]
    both = bc.fit(x, y, model="y = a*exp(k*x)", transform="log").coefficients()
    left = bc.fit(x, y, model="log(y) = log(a) + k*x").coefficients()
    np.testing.assert_allclose(both.estimate, best, rtol=1e-6)
    np.testing.assert_allclose(both.upper, left.upper, rtol=1e-6)


def test_known_errors_count_as_relative_ones():
    x, y = lognormal(sd=0.05)
    fit = bc.fit(x, y, model="~ x", transform="log", target_sd=0.05 * y)
    logs = bc.fit(x, np.log(y), model="~ x", target_sd=0.05)
    np.testing.assert_allclose(fit.coefficients().sd, logs.coefficients().sd, rtol=1e-6)
    middle = np.exp(logs.predict(AT)["mean"].values)
    expected = np.exp(logs.predict(AT, target_sd=0.2).upper)
    np.testing.assert_allclose(fit.predict(AT, target_sd=0.2 * middle).upper, expected)
    assert fit.trusted
    large = bc.fit(x, y, model="~ x", transform="log", target_sd=1.0)
    assert not large.trusted and "too large to carry over" in large.warnings[0]


def test_auto_takes_the_logarithm_of_a_lognormal_target_and_says_so():
    x, y = lognormal()
    fit = bc.fit(x, y)
    found = fit.predict([1.5])
    assert fit.transform == "log" and "log scale" in fit.notes[0] and not fit.warnings
    np.testing.assert_allclose(
        [found.lower.item(), found.upper.item()], np.exp([1.32, 3.68]), rtol=0.3
    )
    plain = bc.fit(x, y, transform="none", likelihood="gaussian")
    assert plain.transform == "none" and any("goes below zero" in each for each in plain.warnings)
    assert fit.ranking().log_evidence[0] > plain.ranking().log_evidence[0] + 3


def test_auto_leaves_a_positive_target_with_additive_noise_alone():
    for seed in range(4):
        x, y = wave(50, seed, noise=0.15)
        assert bc.fit(x, y + 1.7, noise="constant").transform == "none"


def test_an_interval_below_zero_is_marked_even_where_a_log_scale_would_not_help():
    x = np.linspace(0, 10, 30)
    fit = bc.fit(
        x, np.abs(0.3 + x + 0.3 * np.random.default_rng(0).standard_normal(30)), model="~ x"
    )
    assert not fit.warnings
    with pytest.warns(bc.DataWarning, match="In 1 row, the interval goes below zero"):
        assert list(fit.predict([0, 5]).note.values == "") == [False, True]


def test_auto_takes_the_logarithm_of_an_input_that_spans_decades():
    x, y = dilution()
    fit, between = bc.fit(x, y), np.array([0.0, 0.03, 0.3, 3.0])
    found = fit.predict(between)
    assert "Modelled dose on a log scale" in fit.notes[0] and not fit.warnings
    assert (abs(found["mean"] - 100 / (1 + between / 0.3)) < 3 * found.function_sd).all()
    assert found.function_sd.max() < 4
    assert fit.invert(50).estimate.item() == pytest.approx(0.3, rel=0.25)
    assert fit.slope([0.3]).estimate.item() == pytest.approx(-100 / 1.2, rel=0.25)
    assert not bc.fit(x, 2 * x.dose.to_numpy() + np.cos(np.arange(32) ** 2)).notes


@pytest.mark.parametrize("model", ["gp", "linear", "~ x + I(x^2)", "a*exp(k*x)"])
def test_a_named_model_only_advises(model):
    fit = bc.fit(*lognormal(), model=model, noise="constant")
    assert fit.transform == "none" and "--transform log" in fit.warnings[0]


def test_a_named_model_advises_on_an_input_and_changes_the_verdict_for_a_target():
    assert any("spans decades" in each for each in bc.fit(*dilution(), model="rbf:4").warnings)
    x, y = lognormal()
    result = bc.compare(x, y, model="a*exp(k*x)", noise="constant", methods="evidence", folds=2)
    told = " ".join(result.findings())
    assert (
        told.startswith("Change the scale")
        and "student" not in told.partition("--transform log")[0]
    )


def test_scores_are_in_the_targets_units_and_survive_saving(tmp_path):
    x, y = lognormal()
    options = {"model": "linear", "noise": "constant", "methods": "evidence,exact", "folds": 2}
    result, plain = bc.compare(x, y, transform="log", **options), bc.compare(x, y, **options)
    np.testing.assert_array_equal(result.held_out["evidence"]["observed"], y)
    assert result.table().log_density.evidence > plain.table().log_density.evidence + 0.3
    assert result.table().crps.evidence < plain.table().crps.evidence
    logs = bc.fit(x, np.log(y), "exact", "linear", "constant")
    own, other = (each.to_datatree()["log_likelihood"]["y"] for each in (result.reference, logs))
    np.testing.assert_allclose(own, other - np.log(y))
    result.save(tmp_path)
    assert bc.load(tmp_path).fits["exact"].predict(AT).identical(result.fits["exact"].predict(AT))
    assert "y is modelled on a log scale." in " ".join(bc.load(tmp_path).findings())


def test_no_fold_takes_a_logarithm_that_a_held_out_row_lacks():
    x, y = lognormal(40)
    y[3] = 0.0
    result = bc.compare(x, y, noise="constant", methods="evidence", folds=2)
    assert np.isfinite(result.held_out["evidence"]["log_density"]).all()
    with pytest.raises(bc.InputError, match=r"above zero, and it is 0 in row 3"):
        bc.fit(x, y, transform="log")
    with pytest.raises(bc.InputError, match="cannot be none"):
        bc.fit(x, y, model="log(y) ~ x", transform="none")
