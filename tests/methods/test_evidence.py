from dataclasses import replace

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.linear_model import BayesianRidge

import bayes_compare as bc
from bayes_compare.inference.solvers.kernel.solver import KernelSolver
from helpers import function_variance, gaussian_design, line, wave

AS_PUBLISHED = {
    "noise": "constant",
    "scale": False,
    "prior": bc.Prior.improper(shared_intercept=True),
}
SIZES = [(60, 8), (8, 25)]


def marginal(design, y, alpha, beta):
    covariance = design @ design.T / alpha + np.eye(len(y)) / beta
    return multivariate_normal(cov=covariance).logpdf(y)


def repeated_wave(rows):
    """Rows in close pairs, so that the noise is identified even with more bases than rows."""
    x = np.repeat(np.linspace(-3, 3, rows // 2), 2) + np.tile([0, 0.01], rows // 2)
    return x, np.sin(x) + 0.3 * np.random.default_rng(1).standard_normal(rows)


@pytest.mark.parametrize(("rows", "bases"), SIZES)
def test_log_evidence_is_the_n_by_n_marginal_likelihood_at_its_peak(rows, bases):
    x, y = repeated_wave(rows)
    found = bc.fit(x, y, model=f"rbf:{bases}", **AS_PUBLISHED).diagnostics
    design, alpha, beta = (
        gaussian_design(x, bases),
        found["weight_precision"],
        found["noise_precision"],
    )
    assert found["log_evidence"] == pytest.approx(marginal(design, y, alpha, beta), abs=1e-8)
    assert found["log_best_fit"] + found["log_occam_factor"] == pytest.approx(found["log_evidence"])
    for a, b in [(1.01, 1), (0.99, 1), (1, 1.01), (1, 0.99)]:
        assert marginal(design, y, alpha * a, beta * b) < found["log_evidence"]


@pytest.mark.parametrize(("rows", "bases"), SIZES)
def test_matches_scikit_learn(rows, bases):
    x, y = repeated_wave(rows)
    new = np.linspace(-4, 4, 9)
    flat = {"alpha_1": 0, "alpha_2": 0, "lambda_1": 0, "lambda_2": 0}
    peer = BayesianRidge(fit_intercept=False, tol=1e-13, max_iter=100_000, **flat)
    peer.fit(gaussian_design(x, bases), y)
    mean, sd = peer.predict(gaussian_design(x, bases, new), return_std=True)
    fit = bc.fit(x, y, "evidence:plug_in", f"rbf:{bases}", **AS_PUBLISHED)
    assert fit.diagnostics["weight_precision"] == pytest.approx(peer.lambda_, rel=1e-6)
    assert fit.diagnostics["noise_precision"] == pytest.approx(peer.alpha_, rel=1e-6)
    np.testing.assert_allclose(fit.predict(new)["mean"], mean, atol=1e-6)
    if rows < bases and sklearn.__version__.startswith("1.6."):
        pytest.skip("Before 1.7, the peer's sd leaves out the directions that no row determines")
    np.testing.assert_allclose(fit.predict(new)["total_sd"], sd, rtol=1e-6)


@pytest.mark.parametrize(
    ("order", "variance", "error"),
    [
        (0, 0.286, 29.757),
        (1, 0.0749, 14.942),
        (2, 0.0427, 9.7206),
        (3, 0.0402, 10.416),
        (4, 0.0401, 11.34),
        (5, 0.0399, 11.986),
        (6, 0.0384, 12.369),
    ],
)
def test_olympic_model_errors_of_lawrence_2013(order, variance, error):
    year, pace = bc.dataset("olympic-marathon")
    prior = bc.Prior(weight_precision=1, noise_precision=1 / variance, shared_intercept=True)
    fit = bc.fit((year - 1954) / 58, pace, model=f"poly:{order}", prior=prior, scale=False)
    assert -fit.diagnostics["log_evidence"] == pytest.approx(error, abs=0.005)


def test_flat_intercept_is_the_limit_of_a_wide_prior_in_the_users_units():
    x, y = wave(30)
    y = 40 * y + 7
    fit = bc.fit(x, y, "evidence:plug_in", "rbf:6", "constant")
    alpha, beta = fit.diagnostics["weight_precision"], fit.diagnostics["noise_precision"]
    design, wide = gaussian_design(x, 6), 1e9
    covariance = wide + design[:, 1:] @ design[:, 1:].T / alpha + np.eye(30) / beta
    expected = multivariate_normal(cov=covariance).logpdf(y) + np.log(2 * np.pi * wide) / 2
    assert fit.diagnostics["log_evidence"] == pytest.approx(expected, abs=1e-4)
    posterior = np.linalg.inv(beta * design.T @ design + np.diag([0] + [alpha] * 6))
    np.testing.assert_allclose(
        fit.predict(x).function_sd ** 2, function_variance(design, posterior)
    )


@pytest.mark.parametrize("fixed", ["weight_precision", "noise_precision"])
def test_fixing_one_precision_optimises_the_other(fixed):
    x, y = wave(40)
    prior = bc.Prior.improper(shared_intercept=True, **{fixed: 3.0})
    found = bc.fit(x, y, model="rbf:6", noise="constant", scale=False, prior=prior).diagnostics
    assert found[fixed] == pytest.approx(3.0)
    peak = np.array([found["weight_precision"], found["noise_precision"]])
    for factor in (0.99, 1.01):
        moved = peak * ([1, factor] if fixed == "weight_precision" else [factor, 1])
        assert marginal(gaussian_design(x, 6), y, *moved) < found["log_evidence"]


def test_the_default_prior_puts_no_floor_under_the_noise():
    x, y = line(200, noise=1e-6)
    residual_sd = np.sqrt(np.polyfit(x, y, 1, full=True)[1][0] / 198)
    assert bc.fit(x, y, "evidence:plug_in", "linear").predict([0]).noise_sd == pytest.approx(
        residual_sd, rel=1e-3
    )


def test_an_absent_slope_is_not_declared_exactly_zero():
    x = np.tile([-1.0, 1.0], 50)
    y = np.repeat(np.random.default_rng(0).standard_normal(50), 2)
    slope = bc.fit(x, y, model="linear", noise="constant").coefficients().loc["x"]
    assert slope.estimate == pytest.approx(0, abs=1e-12)
    assert slope.sd > 0.8 * y.std() / 10


@given(st.integers(0, 1000), st.integers(5, 40), st.integers(2, 30))
def test_theorems_on_error_bars_at_the_training_inputs(seed, rows, bases):
    """The bound (3.16) and the average (3.25)."""
    x, y = wave(rows, seed)
    prior = bc.Prior(noise_precision=10.0)
    fit = bc.fit(x, y, model=f"rbf:{bases}", prior=prior)
    variance = fit.predict(x).function_sd.values ** 2
    assert variance.max() <= 0.1 * (1 + 1e-9)
    assert variance.mean() == pytest.approx(0.1 * fit.diagnostics["effective_parameters"] / rows)


@pytest.mark.parametrize("method", ["evidence", "evidence:plug_in", "map"])
def test_a_process_says_when_its_search_did_not_converge(method, monkeypatch):
    x, y = wave(40)
    assert bc.fit(x, y, method, "gp", "constant").warnings == ()
    search = KernelSolver.optimise
    monkeypatch.setattr(KernelSolver, "optimise", lambda *on: replace(search(*on), converged=False))
    assert "did not converge" in bc.fit(x, y, method, "gp", "constant").warnings[0]


def test_a_process_through_every_row_needs_the_doubt_about_its_noise():
    x = np.linspace(-3, 3, 12)
    whole, plugged = (
        bc.fit(x, np.sin(x), each, "gp", "constant") for each in ("evidence", "evidence:plug_in")
    )
    assert whole.trusted
    assert not any("left to measure the noise" in each for each in whole.warnings)
    assert any("left to measure the noise" in each for each in plugged.warnings)
