"""Mixture density networks."""

import numpy as np
import pytest
from bayes_compare.studies.two_branches import inverse_problem
from scipy.integrate import trapezoid
from scipy.stats import norm

import bayes_compare as bc
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.models.curves.network import Network
from bayes_compare.models.curves.polynomial import Polynomial
from bayes_compare.models.likelihoods.mixture import Mixture, MixtureCurve
from helpers import differences, opened

TRAIN, TEST = (inverse_problem(np.random.default_rng(seed), 300) for seed in (1, 2))


@pytest.fixture(scope="module")
def result():
    methods = "ml,bootstrap:replicates=20"
    return bc.compare(*TRAIN, model="mlp:4", likelihood="mixture:2", methods=methods, test=TEST)


@pytest.mark.parametrize("base", [Network(2, 3), Polynomial(2, 2)])
def test_derivatives_match_finite_differences(base):
    rng, curve = np.random.default_rng(0), MixtureCurve(base, 3)
    w, features, y = (
        rng.normal(0, 0.5, curve.size),
        curve.features(rng.normal(size=(5, 2))),
        rng.normal(size=5),
    )
    logs, scores = Mixture(3).scores(curve, w, features, y)
    centres, variances, shares = curve.branches(w, features)
    np.testing.assert_allclose(
        np.exp(logs), (shares * norm(centres, variances**0.5).pdf(y[:, None])).sum(axis=1)
    )
    np.testing.assert_allclose(
        scores, differences(lambda v: Mixture(3).scores(curve, v, features, y)[0], w), atol=1e-6
    )
    np.testing.assert_allclose(
        curve.jacobian_at(w, features),
        differences(lambda v: curve.forward(np, v, features), w),
        atol=1e-6,
    )


@pytest.mark.slow
def test_two_branches_beat_the_gaussian_by_half_a_nat(result):
    gaussian = bc.fit(*TRAIN, model="mlp:4", noise="varying").log_density(*TEST).mean()
    assert result.table().log_density.min() > gaussian + 0.5
    assert result.table().coverage.between(0.91, 0.99).all()


@pytest.mark.slow
def test_moments_intervals_and_crps_are_those_of_the_density(result):
    grid = np.linspace(-4, 4, 4001)
    for fit in result.fits.values():
        density, found = np.exp(fit.log_density(np.full(4001, 0.5), grid)), fit.predict([0.5])
        cdf = np.cumsum(density) * 0.002
        assert density[2000] < 0.01 * density.max()
        assert trapezoid(density * grid, grid) == pytest.approx(found["mean"].item(), abs=1e-4)
        assert trapezoid(density * (grid - found["mean"].item()) ** 2, grid) == pytest.approx(
            found.total_sd.item() ** 2, rel=1e-3
        )
        assert np.interp(found.upper, grid, cdf) == pytest.approx(0.975, abs=2e-3)
        crps = predictor_of(fit).prediction(np.array([[0.5]])).crps(np.array([0.7]))
        assert crps == pytest.approx(trapezoid((cdf - (grid > 0.7)) ** 2, grid), rel=0.02)
        assert (np.abs(fit.to_datatree([0.5])["predictions"]["y"]) < 0.2).mean() < 0.02


@pytest.mark.slow
def test_the_report_draws_the_density_and_the_result_loads(result, browser, tmp_path):
    result.save(tmp_path)
    assert opened(browser, tmp_path).locator("#density img").count() == 2
    assert bc.load(tmp_path).fits["ml"].predict([0.5]).identical(result.fits["ml"].predict([0.5]))


@pytest.mark.slow
def test_hmc_converges_on_two_lines():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 150)
    y = rng.normal(rng.choice([-1, 1], 150) * (2 + x), 0.3)
    fit = bc.fit(x, y, "hmc:chains=2", "linear", likelihood="mixture:2")
    assert fit.trusted
    np.testing.assert_allclose(
        np.exp(fit.log_density([0, 0], [-2, 2])), norm(0, 0.3).pdf(0) / 2, rtol=0.25
    )


@pytest.mark.calibration
def test_on_a_network_hmc_mixes_with_long_trajectories_and_not_with_short_ones():
    """Whether a few trajectories diverge depends on the chains' path, so the draws' worth is compared."""
    rng = np.random.default_rng(0)
    y = rng.uniform(-1, 1, 60)
    x = y**2 + rng.normal(0, 0.03, 60)
    long, short = (
        bc.fit(
            x, y, bc.HMC(chains=2, draws=300, retry=False, **depth), "mlp:2", likelihood="mixture:2"
        )
        for depth in ({}, {"max_depth": 4})
    )
    # Of 600, long trajectories give 100 to 300 and short ones 4 to 10.
    assert short.diagnostics["effective_draws"] < 30 < long.diagnostics["effective_draws"]
    assert long.diagnostics["r_hat"] < 1.1
    assert not short.trusted
    assert "--model poly:3" in " ".join(short.warnings)
