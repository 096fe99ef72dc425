"""Poisson and negative binomial counts."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import bayes_compare as bc
from helpers import slow, told

POISSON = {"model": "~ x", "likelihood": "poisson"}
WIDER = {"model": "~ x", "likelihood": "negative-binomial"}


def counts(rows=200, size=None, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, rows)
    return x, rng.poisson(np.exp(0.5 * x) * (rng.gamma(size, 1 / size, rows) if size else 1))


@pytest.mark.parametrize(
    ("method", "tolerance"),
    [("ml", 1e-3), ("evidence", 1e-3), ("map", 1e-3), slow("hmc", 0.15), ("bootstrap", 0.25)],
)
def test_poisson_matches_statsmodels(method, tolerance):
    x, y = counts()
    found = bc.fit(x, y, method, **POISSON).coefficients()
    peer = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    np.testing.assert_allclose((found.estimate - peer.params) / peer.bse, 0, atol=tolerance)
    np.testing.assert_allclose(found.sd, peer.bse, rtol=tolerance)


def test_the_negative_binomial_matches_statsmodels():
    x, y = counts(size=2)
    fit, peer = bc.fit(x, y, "ml", **WIDER), sm.NegativeBinomial(y, sm.add_constant(x)).fit(disp=0)
    np.testing.assert_allclose(fit.coefficients().estimate, peer.params[:2], atol=1e-3)
    np.testing.assert_allclose(fit.coefficients().sd, peer.bse[:2], rtol=2e-3)
    assert fit.variance_components().estimate["size"] == pytest.approx(1 / peer.params[2], rel=2e-3)


def test_the_prediction_is_a_poisson_mixed_over_the_doubt_about_its_mean():
    x, y = counts(15)
    fit, new = bc.fit(x, y, **POISSON), np.array([0.0, 3.0, 6.0])
    at = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    design, z = sm.add_constant(new), stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    sds = np.sqrt(np.diag(design @ at.cov_params() @ design.T))
    mass = stats.poisson.pmf(
        np.arange(200)[:, None, None], np.exp(design @ at.params + np.outer(z, sds))
    )
    mass, found = mass.mean(axis=1), fit.predict(new)
    for name, p in (("lower", 0.025), ("upper", 0.975)):
        np.testing.assert_array_equal(found[name], (mass.cumsum(axis=0) < p).sum(axis=0))
    np.testing.assert_allclose(found["mean"], at.predict(design), rtol=1e-3)
    np.testing.assert_allclose(found.noise_sd**2, found["mean"])
    expected = np.log(mass[[0, 4, 30], [0, 1, 2]])
    np.testing.assert_allclose(fit.log_density(new, [0, 4, 30]), expected, atol=0.01)


@pytest.mark.parametrize(("method", "tolerance"), [("evidence", 0.2), slow("hmc", 0.12)])
def test_counts_in_groups_match_quadrature(method, tolerance):
    """The posterior of the intercept, on a grid of it and of the groups' sd."""
    rng, site = np.random.default_rng(0), np.arange(25).repeat(3)
    y = rng.poisson(np.exp(0.3 + 0.9 * rng.normal(size=25))[site])
    level, sd = np.linspace(-1.2, 1.5, 110)[:, None], np.linspace(0.05, 2.5, 90)
    nodes, weights = special.roots_hermitenorm(80)
    logs, totals = level[..., None] + sd[:, None] * nodes, np.bincount(site, y)
    density = np.prod([stats.poisson.pmf(n, 3 * np.exp(logs)) @ weights for n in totals], axis=0)
    density /= np.sqrt(sd**2 + 1 / y.mean() / 3) * (1 + sd**2 / 25)
    mean = np.average(level[:, 0], weights=density.sum(axis=1))
    spread = np.average((level[:, 0] - mean) ** 2, weights=density.sum(axis=1)) ** 0.5
    fit = bc.fit(rng.normal(size=75), y, method, "poly:0", likelihood="poisson", group=site)
    found = fit.coefficients().iloc[0]
    assert found.estimate == pytest.approx(mean, abs=tolerance * spread)
    assert found.sd == pytest.approx(spread, rel=tolerance / 2)


def test_the_randomised_pit_finds_small_counts_calibrated():
    """Their whole-number intervals hold over 99% of these."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 1500)
    result = bc.compare(x, rng.poisson(np.exp(0.2 * x - 2)), methods="evidence", **POISSON)
    assert result.table().coverage.item() == pytest.approx(0.95, abs=0.015)


def test_poisson_says_when_it_is_too_narrow():
    x, y = counts(size=2)
    findings = bc.compare(x, y, methods="evidence", folds=0, **POISSON).findings()
    assert "Poisson error bars are too narrow" in findings[0]
    assert "--likelihood negative-binomial" in findings[0]
    assert bc.fit(x, y, **WIDER).warnings == bc.fit(*counts(), **POISSON).warnings == ()


@pytest.mark.parametrize(("size", "option"), [(None, "poisson"), (2, "negative-binomial")])
def test_counts_that_are_fitted_as_measurements_are_noticed(size, option):
    assert f"--likelihood {option}" in told(bc.fit(*counts(80, size), likelihood="gaussian"))


def test_ratings_are_not_taken_for_counts():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 100)
    assert "like counts" not in told(bc.fit(x, np.round(rng.normal(2 + x / 2, 0.6)).clip(1, 5)))


def test_the_root_of_an_empty_bin_points_to_counts():
    x, y = counts(60)
    warnings = told(bc.fit(x, y, model="linear", target_sd=np.sqrt(y)))
    assert "is zero in" in warnings
    assert "--likelihood poisson" in warnings


def test_too_many_zeros_and_too_little_scatter_are_told():
    (x, y), rng = counts(), np.random.default_rng(1)
    assert "are zero" in told(bc.fit(x, rng.poisson(20, 200) * (rng.random(200) > 0.2), **WIDER))
    assert "too wide" in told(bc.fit(x, np.round((y + 3 * np.exp(0.5 * x)) / 4), **POISSON))


def test_a_level_with_no_events_gets_no_trusted_error_bar():
    x, y = counts(60)
    table = pd.DataFrame({"x": x, "arm": ["a", "b", "c"] * 20})
    fit = bc.fit(table, np.where(table.arm == "c", 0, y), model="~ x + arm", likelihood="poisson")
    assert not fit.trusted
    assert "all zero" in told(fit)


@pytest.mark.parametrize("bad", [-1, 2.5])
def test_a_target_that_is_no_count_is_refused(bad):
    x, y = counts(20)
    with pytest.raises(bc.InputError, match=f"whole number.* is {bad} in row 19"):
        bc.fit(x, np.append(y[:-1], bad), **POISSON)
