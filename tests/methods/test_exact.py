import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

import bayes_compare as bc
from helpers import function_variance, gaussian_design, line, wave


@pytest.mark.parametrize(("rows", "bases"), [(25, 5), (10, 14)])
def test_matches_a_plain_grid_over_both_precisions(rows, bases):
    x, y = wave(rows)
    new, new_y = np.array([-2.0, 0.5, 3.5]), np.array([-1.0, 0.0, 2.0])
    design, at = gaussian_design(x, bases), gaussian_design(x, bases, new)
    nodes = []
    for alpha in np.exp(np.arange(-6, 8, 0.25)):
        for beta in np.exp(np.arange(-3, 8, 0.25)):
            marginal = design @ design.T / alpha + np.eye(rows) / beta
            log_mass = -(np.linalg.slogdet(marginal)[1] + y @ np.linalg.solve(marginal, y)) / 2
            log_mass += stats.gamma.logpdf(alpha, 0.1, scale=100) + np.log(alpha)
            log_mass += stats.gamma.logpdf(beta, 1, scale=20) + np.log(beta)
            covariance = np.linalg.inv(beta * design.T @ design + alpha * np.eye(bases + 1))
            mean = at @ covariance @ design.T @ y * beta
            nodes.append((log_mass, mean, function_variance(at, covariance), 1 / beta, alpha))
    log_mass, means, variances, noise, alphas = map(np.array, zip(*nodes, strict=True))
    mass, sds = softmax(log_mass), np.sqrt(variances + noise[:, None])
    prior = bc.Prior(shared_intercept=True, noise_shape=1, noise_rate=0.05)
    fit = bc.fit(x, y, "exact", f"rbf:{bases}", "constant", prior=prior, scale=False)
    found, mean = fit.predict(new), mass @ means
    np.testing.assert_allclose(found["mean"], mean, atol=1e-4)
    np.testing.assert_allclose(
        found.function_sd**2, mass @ (variances + (means - mean) ** 2), rtol=1e-3
    )
    posterior = fit.parts[0].posterior
    assert posterior.mass @ np.log(posterior.weight_precisions) == pytest.approx(
        [mass @ np.log(alphas)], abs=1e-3
    )
    np.testing.assert_allclose(found.noise_sd**2, mass @ noise, rtol=1e-3)
    np.testing.assert_allclose(
        mass @ stats.norm.cdf(found.upper.values, means, sds), 0.975, atol=1e-4
    )
    expected = np.log(mass @ stats.norm.pdf(new_y, means, sds))
    np.testing.assert_allclose(fit.log_density(new, new_y), expected, atol=1e-3)
    # The ranking's Gaussian stand-in for this same integral (1.49).
    log_evidence = logsumexp(log_mass) + 2 * np.log(0.25) - rows / 2 * np.log(2 * np.pi)
    assert fit.ranking().log_evidence[0] == pytest.approx(log_evidence, abs=0.4)


def test_a_constant_gives_students_t():
    y = line(6)[1]
    found = bc.fit(np.arange(6), y, "exact", "poly:0", "constant").predict([2])
    expected = stats.t.interval(0.95, 5, y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / 6))
    np.testing.assert_allclose([found.lower[0], found.upper[0]], expected, rtol=1e-4)
    assert found.noise_sd[0] ** 2 == pytest.approx(6 * y.var() / 3, rel=1e-4)


def test_an_improper_posterior_is_reported():
    x, y = np.random.default_rng(0).standard_normal((2, 30))
    fit = bc.fit(x, y, "exact", "rbf:5", "constant", prior=bc.Prior.improper())
    assert not fit.trusted
    assert "improper" in fit.warnings[0]


@pytest.mark.parametrize("rows", [8, 30, 400])
def test_draws_of_the_noise_have_its_smooth_posterior_and_not_the_grid(rows):
    """Under flat priors, the sum of squared residuals over the noise variance is χ²."""
    x, y = line(rows)
    fit = bc.fit(x, y, "exact", "linear", "constant", prior=bc.Prior.flat(), transform="none")
    sds = fit.to_datatree([0.0], draws=10_000)["posterior"]["noise_sd"].values.ravel()
    squares = np.polyfit(x, y, 1, full=True)[1].item()
    # A node holds up to 0.28 of the probability.
    assert stats.kstest(squares / sds**2, stats.chi2(rows - 2).cdf).statistic < 0.02


def test_draws_of_the_weight_precision_fill_the_grid_and_keep_its_moments():
    fit = bc.fit(*wave(30), "exact", "rbf:8", "constant", scale=False)
    drawn = np.log(fit.to_datatree([0.0], draws=5000)["posterior"]["weight_precision"].values)
    nodes = fit.parts[0].posterior
    logs = np.log(nodes.weight_precisions[:, 0])
    assert len(np.unique(drawn)) == drawn.size
    assert drawn.mean() == pytest.approx(nodes.shares @ logs, abs=0.01)
    assert drawn.var() == pytest.approx(np.cov(logs, aweights=nodes.shares, ddof=0), rel=0.02)
