import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge, RidgeCV

import bayes_compare as bc
from bayes_compare.inference.solvers.dense.ensemble import balance
from helpers import gaussian_design, line, wave


def widening(fit):
    """√(N / (N − γ)), times the sd of Student's t with N − γ degrees of freedom."""
    spare = len(fit.data) - fit.diagnostics["effective_parameters"]
    return np.sqrt(len(fit.data) / spare) * stats.t.std(spare)


def test_penalty_is_the_leave_one_out_choice_of_scikit_learn():
    x, y = wave(50)
    penalty = bc.fit(x, y, "bootstrap", "rbf:12", "constant").diagnostics["penalty"]
    peer = RidgeCV(np.exp(np.arange(-8, 4, 0.05))).fit(gaussian_design(x, 12)[:, 1:], y)
    assert abs(np.log(penalty / peer.alpha_)) < 0.3


def test_pairs_match_a_plain_loop():
    x, y = wave(50)
    new, rng = np.linspace(-3, 3, 7), np.random.default_rng(0)
    fit = bc.fit(x, y, "bootstrap:replicates=2000", "rbf:8", "constant")
    design, at = gaussian_design(x, 8)[:, 1:], gaussian_design(x, 8, new)[:, 1:]
    ridge = Ridge(fit.diagnostics["penalty"])
    curves = np.array(
        [ridge.fit(design[r], y[r]).predict(at) for r in rng.integers(50, size=(1500, 50))]
    )
    found = fit.predict(new)
    assert (abs(found["mean"] - curves.mean(axis=0)) < 4 * curves.std(axis=0) / np.sqrt(850)).all()
    np.testing.assert_allclose(found.function_sd, curves.std(axis=0) * widening(fit), rtol=0.12)


def test_pairs_and_wild_give_the_sandwich_error_and_residual_the_classical():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(1000)
    y = 3 * x + np.abs(x) * rng.standard_normal(1000)
    residuals, centred = y - np.polyval(np.polyfit(x, y, 1), x), x - x.mean()
    sandwich = np.linalg.norm(centred * residuals) / (centred @ centred)
    classical = residuals.std() / np.linalg.norm(centred)
    assert sandwich > 1.5 * classical
    for resampling, expected in [("pairs", sandwich), ("wild", sandwich), ("residual", classical)]:
        fit = bc.fit(
            x, y, bc.Bootstrap(replicates=1000, resampling=resampling), "linear", "constant"
        )
        assert fit.coefficients().sd["x"] == pytest.approx(expected, rel=4 / np.sqrt(2000))


def test_bumping_fits_the_rows_best_and_keeps_the_spread():
    x, y = wave(40)
    fit = bc.fit(x, y, "bootstrap:combine=bumping", "rbf:8", "constant")
    part = fit.parts[0]
    members = part.model.mean.values(part.posterior.weights, fit.data.x) * y.std() + y.mean()
    best = members[np.argmin(((members - y) ** 2).sum(axis=1))]
    np.testing.assert_allclose(fit.predict(x)["mean"], best, atol=1e-10)
    np.testing.assert_allclose(
        fit.predict(x).function_sd, members.std(axis=0) * widening(fit), rtol=1e-3
    )


def test_balancing_finds_the_blend_whose_errors_cancel():
    base = np.random.default_rng(0).standard_normal(200)
    errors = np.array([base, -3 * base, 5 + 0 * base])
    np.testing.assert_allclose(
        balance(errors, np.ones_like(errors, bool)), [0.75, 0.25, 0], atol=0.01
    )


def test_noise_is_not_counted_twice():
    """Out-of-bag errors include the curve's own error. The tolerance is 3 standard errors."""
    fits = [bc.fit(*wave(60, seed), "bootstrap", "rbf:10", "constant") for seed in range(100)]
    # The estimate itself, before it is mixed over the doubt about it.
    levels = [np.exp(-fit.parts[0].posterior.noise_weights[0, 0]) for fit in fits]
    noise = np.array(levels) * [fit.data.scaling.target_scale**2 for fit in fits]
    assert noise.mean() == pytest.approx(0.09, abs=3 * noise.std() / 10)
    assert (noise < [fit.diagnostics["out_of_bag_rmse"] ** 2 for fit in fits]).all()


def test_the_interval_includes_the_noise():
    found = bc.fit(*line(2000), "bootstrap", "linear", "constant").predict([5])
    assert found.upper - found.lower == pytest.approx(2 * 1.96 * 0.5, rel=0.05)


@pytest.mark.parametrize("resampling", ["pairs", "residual"])
def test_on_15_rows_the_slope_has_about_the_t_interval(resampling):
    """Without the correction, pairs give 0.89 of it."""
    ratios = []
    for x, y in (line(15, seed) for seed in range(30)):
        fit = bc.fit(x, y, bc.Bootstrap(resampling=resampling), "linear", "constant")
        slope = fit.coefficients().loc["x"]
        textbook = 2 * stats.t.ppf(0.975, 13) * stats.linregress(x, y).stderr
        ratios.append((slope.upper - slope.lower) / textbook)
    assert 0.95 < np.median(ratios) < 1.15
