import numpy as np
import pytest
from scipy.optimize import minimize

import bayes_compare as bc
from bayes_compare.fits.transformed import predictor_of
from helpers import function_variance, gaussian_design, second_differences, wave

NEW = np.linspace(-4, 4, 9)


@pytest.mark.parametrize("shared", [True, False])
def test_mode_and_hessian_are_those_of_equation_1_47(shared):
    x, y = wave(40)
    design, first = gaussian_design(x, 7), 0 if shared else 1

    def cost(w):
        return (8 - first) / 2 * np.log(w[first:] @ w[first:]) + 20 * np.log(
            np.sum((design @ w - y) ** 2)
        )

    start = np.linalg.solve(design.T @ design + 0.1 * np.eye(8), design.T @ y)
    mode = minimize(cost, start, method="BFGS", jac="3-point", options={"gtol": 1e-9}).x
    covariance = np.linalg.inv(second_differences(cost, mode))
    prior = bc.Prior.improper(shared_intercept=shared)
    fit = bc.fit(x, y, "map:plug_in", "rbf:7", "constant", prior=prior, scale=False)
    found, at = fit.predict(NEW), gaussian_design(x, 7, NEW)
    assert fit.trusted
    np.testing.assert_allclose(found["mean"], at @ mode, atol=1e-6)
    np.testing.assert_allclose(found.function_sd**2, function_variance(at, covariance), rtol=1e-4)
    # The noise is the mean of 1/β, drawing w from the Gaussian and then β from its Gamma.
    rng = np.random.default_rng(0)
    squares = ((rng.multivariate_normal(mode, covariance, 100_000) @ design.T - y) ** 2).sum(axis=1)
    assert found.noise_sd[0] ** 2 == pytest.approx(
        np.mean(1 / rng.gamma(20, 2 / squares)), rel=0.005
    )


def test_differs_from_evidence_only_when_weights_are_ill_determined():
    def ratio(rows, bases):
        fits = [
            bc.fit(*wave(rows), each, f"rbf:{bases}", "constant") for each in ("map", "evidence")
        ]
        return fits[0].diagnostics["weight_precision"] / fits[1].diagnostics["weight_precision"]

    assert ratio(2000, 4) < 1.25
    assert ratio(40, 30) > 2


@pytest.mark.parametrize("prior", [bc.Prior(), bc.Prior.improper()])
def test_collapse_is_reported_and_not_replaced(prior):
    fits = [bc.fit(*wave(20, seed), "map", "rbf:50", "constant", prior=prior) for seed in range(20)]
    flat = [np.ptp(fit.predict(NEW)["mean"].values) < 0.5 for fit in fits]
    assert sum(flat) >= 5
    for fit, is_flat in zip(fits, flat, strict=True):
        assert np.isfinite(fit.predict(NEW).to_dataarray()).all()
        if is_flat:
            assert not fit.trusted
            assert "collapsed" in fit.warnings[0]


def test_no_false_alarm_with_plenty_of_rows():
    for seed in range(20):
        assert bc.fit(*wave(200, seed), "map", "rbf:8", "constant").warnings == ()


def test_a_collapse_is_reported_and_a_sound_fit_is_not():
    """Both are defined by the true posterior, which the method's own check never sees."""
    cases = []
    for x, y in (wave(15, seed) for seed in range(20)):
        for model in ("rbf:8", "rbf:50"):
            true = predictor_of(bc.fit(x, y, "exact", model, "constant")).prediction(x[:, None])
            for method in ("map", "map:plug_in"):
                fit = bc.fit(x, y, method, model, "constant")
                own = predictor_of(fit).prediction(x[:, None])
                ratio = np.exp(np.log(own.function_sd / true.function_sd).mean())
                shift = np.sqrt(np.mean(((own.mean - true.mean) / true.function_sd) ** 2))
                sound = 0.75 < ratio < 1.33 and shift < 0.5
                cases.append((ratio < 0.5 or shift > 1, sound, fit.trusted))
    collapsed, sound, trusted = np.transpose(cases)
    assert min(collapsed.sum(), sound.sum()) >= 10
    assert not trusted[collapsed].any()
    assert trusted[sound].all()


def test_a_process_seldom_collapses_even_with_several_inputs():
    rng, trusted, covered = np.random.default_rng(0), [], []
    for _ in range(6):
        x, new = rng.uniform(0, 1, (2, 50, 6))
        truth, at = (
            10 * np.sin(np.pi * each[:, 0] * each[:, 1]) + 5 * each[:, 2] for each in (x, new)
        )
        fit = bc.fit(x, rng.normal(truth), "map", "gp", "constant")
        found = fit.predict(new)
        trusted.append(fit.trusted)
        covered.append(np.mean(abs(found["mean"] - at) < 1.96 * found.function_sd))
    assert sum(trusted) >= 5
    assert np.mean(covered) > 0.88


def test_a_process_that_finds_no_signal_has_not_collapsed():
    """With under one weight determined there is nothing for the mode to lose."""
    sets = [np.random.default_rng(seed).standard_normal((2, 30)) for seed in range(8)]
    fits = [[bc.fit(*each, m, "gp", "constant") for m in ("evidence", "map")] for each in sets]
    trusted = [own.trusted for peak, own in fits if peak.diagnostics["effective_parameters"] < 2]
    assert len(trusted) >= 3
    assert all(trusted)
