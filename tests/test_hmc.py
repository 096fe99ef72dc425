import arviz_stats
import numpy as np
import pytest

import bayes_compare as bc
from bayes_compare.inference.sampling.convergence import mixing
from helpers import wave

NEW = np.array([-2.5, 0.0, 1.0, 3.6])


def assert_within_monte_carlo_error(sampled, exact):
    """Four standard errors, as ArviZ measures them on the chains."""
    tree, truth, found = sampled.to_datatree(NEW), exact.predict(NEW), sampled.predict(NEW)
    error = arviz_stats.mcse(tree)["function"].values
    assert (abs(found["mean"] - truth["mean"]) < 4 * error).all()
    error = arviz_stats.mcse(tree, method="sd")["function"].values
    assert (abs(found.function_sd - truth.function_sd) < 4 * error).all()
    error = arviz_stats.mcse(tree["posterior"].to_dataset()[["noise_sd"]] ** 2)["noise_sd"].item()
    assert abs(found.noise_sd[0] ** 2 - truth.noise_sd[0] ** 2) <= 4 * error + 1e-12


@pytest.mark.parametrize("form", ["collapsed", "joint"])
@pytest.mark.parametrize("sampler", ["nuts", "classic"])
def test_matches_exact(form, sampler):
    x, y = wave(18)
    fit = bc.fit(x, y, bc.HMC(form=form, sampler=sampler, draws=1000), "rbf:8", "constant")
    assert fit.trusted, fit.warnings
    assert_within_monte_carlo_error(fit, bc.fit(x, y, "exact", "rbf:8", "constant"))
    # The problem is small enough that the same check can tell the evidence method apart.
    with pytest.raises(AssertionError):
        assert_within_monte_carlo_error(fit, bc.fit(x, y, "evidence", "rbf:8", "constant"))


@pytest.mark.parametrize("fixed", [{"weight_precision": 2}, {"noise_precision": 9}])
def test_honours_fixed_precisions(fixed):
    x, y = wave(18)
    fits = [
        bc.fit(x, y, each, "rbf:8", "constant", prior=bc.Prior(**fixed))
        for each in ("hmc", "exact")
    ]
    np.testing.assert_allclose(*(fit.predict(NEW).total_sd for fit in fits), rtol=0.02)


def test_a_short_run_is_marked_and_offers_no_loo():
    fit = bc.fit(*wave(30), "hmc:draws=20:tune=10", "rbf:5", "constant")
    assert not fit.trusted
    assert "did not converge" in fit.warnings[0]
    assert "log_likelihood" not in fit.to_datatree()


def test_export_keeps_the_chains():
    tree = bc.fit(*wave(30), "hmc:chains=3:draws=300", "linear", "constant").to_datatree()
    assert tree["posterior"]["function"].shape == (3, 300, 30)
    assert tree["sample_stats"]["diverging"].shape == (3, 300)


def test_mixing_reports_the_worst_quantity():
    """Each draw held for four steps leaves a quarter of them effective."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((4, 2000, 3))
    values[..., 1] = np.repeat(values[:, :500, 1], 4, axis=1)
    assert mixing(values) == (pytest.approx(1, abs=0.01), pytest.approx(2000, rel=0.15))
    values[0, :, 2] += 3
    assert mixing(values)[0] > 1.3
