"""ADVI against closed forms and the true posterior, and its check of its own quality."""

import numpy as np
import pytest
from scipy import stats

import bayes_compare as bc
from helpers import gaussian_design, wave

NEW = np.array([-2.0, 0.3, 2.5])


@pytest.mark.stack
@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_on_a_gaussian_posterior_each_family_finds_its_known_optimum(unit):
    """Full rank is then exact. Mean field has the right mean, and each variance with the rest held."""
    x, y = wave(40)
    prior = bc.Prior(
        weight_precision=2 / unit**2, noise_precision=9 / unit**2, shared_intercept=True
    )
    design = gaussian_design(x, 6)
    precision = 9 * design.T @ design + 2 * np.eye(7)
    mean, sds = (
        np.linalg.solve(precision, 9 * design.T @ y),
        np.sqrt(np.diag(np.linalg.inv(precision))),
    )
    for family, expected in (("full-rank", sds), ("mean-field", np.diag(precision) ** -0.5)):
        method = bc.Variational(family=family, draws=4000)
        fit = bc.fit(x, unit * y, method, "rbf:6", "constant", prior=prior, scale=False)
        weights = fit.parts[0].posterior.weights / unit
        np.testing.assert_allclose(weights.std(axis=0), expected, rtol=0.06)
        np.testing.assert_array_less(abs(weights.mean(axis=0) - mean), 0.15 * sds)
        assert fit.trusted == (family == "full-rank") == (fit.diagnostics["pareto_k"] < 0.7)
    assert {"method": "variational:draws=4000"} in fit.checks[0].remedies


@pytest.mark.slow
@pytest.mark.parametrize(("model", "reference"), [("rbf:6", "exact"), ("gp", "hmc")])
def test_with_many_rows_it_is_near_the_true_posterior(model, reference):
    found, true = (
        bc.fit(*wave(120), each, model, "constant").predict(NEW)
        for each in ("variational", reference)
    )
    np.testing.assert_allclose(found.function_sd, true.function_sd, rtol=0.1)
    np.testing.assert_allclose(found.noise_sd, true.noise_sd, rtol=0.02)
    np.testing.assert_array_less(abs(found["mean"] - true["mean"]), 0.2 * true.function_sd)


@pytest.mark.usefixtures("undrawn")
@pytest.mark.slow
def test_it_repeats_and_is_saved(tmp_path):
    options = {
        "model": "poly:3",
        "noise": "constant",
        "methods": "variational:steps=400",
        "folds": 0,
    }
    first, again = (bc.compare(*wave(40), **options) for _ in range(2))
    first.save(tmp_path)
    (found,), (same,), (loaded,) = (
        each.fits.values() for each in (first, again, bc.load(tmp_path))
    )
    assert found.predict(NEW).identical(same.predict(NEW))
    assert found.predict(NEW).identical(loaded.predict(NEW))


@pytest.mark.stack
@pytest.mark.slow
@pytest.mark.parametrize("variance", [0.1, 0.5, 0.9])
def test_the_pareto_k_of_a_narrow_gaussian_is_one_less_its_variance(variance):
    from bayes_compare.inference.sampling.advi import pareto_k

    draws = stats.norm(0, variance**0.5).rvs(200_000, np.random.default_rng(0))
    ratios = stats.norm.logpdf(draws) - stats.norm.logpdf(draws, 0, variance**0.5)
    # The tail nears its limit slowly, from below.
    assert pareto_k(ratios) == pytest.approx(0.92 * (1 - variance), abs=0.1)
