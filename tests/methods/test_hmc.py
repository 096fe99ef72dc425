from itertools import product

import arviz_stats
import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import bayes_compare as bc
from bayes_compare.inference.sampling.convergence import mixing
from helpers import assert_within_monte_carlo_error, line, slow, wave

NEW = np.array([-2.5, 0.0, 1.0, 3.6])


@pytest.mark.stack
@pytest.mark.slow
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


@pytest.mark.stack
def test_export_keeps_the_chains():
    tree = bc.fit(*wave(30), "hmc:chains=3:draws=300", "linear", "constant").to_datatree()
    assert tree["posterior"]["function"].shape == (3, 300, 30)
    assert tree["sample_stats"]["diverging"].shape == (3, 300)


@pytest.mark.stack
def test_mixing_reports_the_worst_quantity():
    """Each draw held for four steps leaves a quarter of them effective."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((4, 2000, 3))
    values[..., 1] = np.repeat(values[:, :500, 1], 4, axis=1)
    assert mixing(values) == (pytest.approx(1, abs=0.01), pytest.approx(2000, rel=0.15))
    values[0, :, 2] += 3
    assert mixing(values)[0] > 1.3


def sd_error(fit, exact, x):
    """The largest relative error in the function sd or the noise sd, across the inputs' range."""
    found, truth = (each.predict(np.linspace(x.min(), x.max(), 41)) for each in (fit, exact))
    return max(abs(found[name] / truth[name] - 1).max() for name in ("function_sd", "noise_sd"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [4, 5])
def test_with_a_second_mode_of_the_precisions_it_is_right_or_sends_the_user_to_exact(seed):
    x, y = wave(10, seed)
    fit = bc.fit(x, y, "hmc", "rbf:14", "constant", seed)
    if fit.trusted:
        assert sd_error(fit, bc.fit(x, y, "exact", "rbf:14", "constant"), x) < 0.11
    else:
        assert {"method": "exact"} in fit.checks[0].remedies


def assert_same_alpha(fit, exact):
    """The mean and sd of ln α."""
    found, truth = (each.parts[0].posterior for each in (fit, exact))
    assert found.weight_precisions.shape == (len(found.weights), 1)
    logs, nodes = np.log(found.weight_precisions), np.log(truth.weight_precisions[:, 0])
    sd = np.sqrt(np.cov(nodes, aweights=truth.mass, ddof=0))
    assert logs.mean() == pytest.approx(truth.mass @ nodes, abs=0.12 * sd)
    assert logs.std() == pytest.approx(sd, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["collapsed", "joint"])
def test_chains_that_mix_but_miss_a_region_are_not_trusted(form, monkeypatch):
    """The draws of α and β keep to one corner of their posterior."""
    from bayes_compare.inference.sampling import chains

    def cornered(*arguments, nuts=chains.nuts, **options):
        trace = nuts(*arguments, **options)
        trace.positions[..., :2] = -1 - abs(trace.positions[..., :2])
        return trace

    monkeypatch.setattr(chains, "nuts", cornered)
    fit = bc.fit(*wave(18), bc.HMC(form=form, draws=1000), "rbf:8", "constant")
    assert fit.checks[0].code == "chains-miss-region"
    assert fit.checks[0].remedies == ({"method": "exact"},)
    assert "log_likelihood" not in fit.to_datatree()


def test_rounding_error_in_a_perfect_fit_is_no_alarm():
    x = np.arange(20.0)
    assert bc.fit(x, 2 * x, "hmc", "linear", "constant").trusted


SMALL = [(6, "rbf:4"), (8, "poly:5"), (10, "rbf:8"), (10, "rbf:9"), (10, "rbf:14"), (15, "rbf:20")]
ORDINARY = [(20, "rbf:6"), (30, "poly:3"), (60, "rbf:10"), (200, "rbf:20")]


@pytest.mark.calibration
@pytest.mark.parametrize("form", ["collapsed", "joint"])
@pytest.mark.parametrize(("cases", "seeds", "alarms"), [(SMALL, 20, 6), (ORDINARY, 15, 1)])
def test_over_simulated_data_a_trusted_fit_is_right_and_alarms_are_rare(form, cases, seeds, alarms):
    errors = []
    for (rows, model), seed in product(cases, range(seeds)):
        x, y = wave(rows, seed)
        fit = bc.fit(x, y, bc.HMC(form=form), model, "constant", seed)
        if fit.trusted:
            errors.append(sd_error(fit, bc.fit(x, y, "exact", model, "constant"), x))
    assert len(errors) >= len(cases) * seeds - alarms
    # The fit checks itself to 10%, at other inputs than these.
    assert max(errors) < 0.11


# A line whose slope has a prior so wide that it is flat.
LINE = {"model": "linear", "noise": "constant"}
FLAT = {"weight_precision": 1e-10}
ERRORS = np.linspace(0.6, 1.4, 20)


def weighted_line(x, y, variances):
    """At NEW, the mean and variance of the weighted least-squares line. Also the log likelihood
    there, and the log of the posterior's volume, but for constants."""
    weights, covariance = np.polyfit(x, y, 1, w=variances**-0.5, cov="unscaled")
    design = np.vander(NEW, 2)
    return (
        design @ weights,
        np.diag(design @ covariance @ design.T),
        stats.norm.logpdf(y, np.polyval(weights, x), np.sqrt(variances)).sum(),
        np.linalg.slogdet(covariance)[1] / 2,
    )


def assert_mean(draws, expected):
    assert (abs(draws.mean(("chain", "draw")) - expected) < 4 * arviz_stats.mcse(draws)).all()


@pytest.mark.parametrize("method", ["evidence", "map", slow("hmc")])
@pytest.mark.parametrize("extra_sd", [1e-3, 0.8])
def test_a_fixed_noise_precision_adds_once_to_known_errors(method, extra_sd):
    x, y = line(20, noise=1.0)
    prior = bc.Prior(noise_precision=extra_sd**-2, **FLAT)
    fit = bc.fit(x, y, method, prior=prior, target_sd=ERRORS, **LINE)
    mean, variance, *_ = weighted_line(x, y, ERRORS**2 + extra_sd**2)
    found = fit.predict(NEW, target_sd=np.ones(4))
    np.testing.assert_allclose(found.noise_sd, np.hypot(1, extra_sd))
    if fit.sample_stats:
        function = fit.to_datatree(NEW)["posterior"]["function"]
        assert_mean(function, mean)
        assert_mean((function - mean) ** 2, variance)
    else:
        np.testing.assert_allclose([found["mean"], found.function_sd**2], [mean, variance], 1e-6)


@pytest.mark.slow
def test_equal_known_errors_and_a_fixed_extra_scatter_are_one_fixed_noise():
    """α is free, because with it fixed the weights are drawn without the sampler's density."""
    x, y = wave(18)
    exact = bc.fit(x, y, "exact", "rbf:8", "constant", prior=bc.Prior(noise_precision=1 / 1.01))
    known = {"prior": bc.Prior(noise_precision=100), "target_sd": np.ones(18)}
    fit = bc.fit(x, y, "hmc:draws=1000", "rbf:8", "constant", **known)
    assert_same_alpha(fit, exact)
    assert_within_monte_carlo_error(fit, exact)


@pytest.mark.slow
def test_a_fixed_noise_precision_is_the_scale_of_students_t():
    x, y = line(20, noise=1.0)
    y[[3, 11, 17]] += [7, -6, 9]
    prior = bc.Prior(noise_precision=1, **FLAT)
    fit = bc.fit(x, y, "hmc:draws=2000", prior=prior, likelihood="student", **LINE)
    # Quadrature over the line's height at x = 5, its slope, and ln(ν − 2).
    height, slope, excess = np.meshgrid(
        np.linspace(9, 13, 41), np.linspace(1.3, 2.7, 41), np.geomspace(0.002, 100, 50)
    )
    errors = y - height[..., None] - slope[..., None] * (x - 5)
    log_prior = stats.gamma.logpdf(excess, 2, scale=10) + np.log(excess)
    mass = softmax(stats.t.logpdf(errors, 2 + excess[..., None]).sum(axis=-1) + log_prior).ravel()
    curves = (height[..., None] + slope[..., None] * (NEW - 5)).reshape(len(mass), -1)
    draws, mean = fit.to_datatree(NEW)["posterior"], mass @ curves
    assert_mean(draws["function"], mean)
    assert_mean((draws["function"] - mean) ** 2, mass @ (curves - mean) ** 2)
    # With a scale of one, the noise variance is ν / (ν − 2).
    assert_mean(np.log(2 / (draws["noise_sd"] ** 2 - 1)), mass @ np.log(excess.ravel()))


@pytest.mark.parametrize("method", ["evidence:plug_in", "map:plug_in", slow("hmc")])
def test_with_known_errors_every_method_has_a_flat_prior_on_the_extra_sd(method):
    """The errors explain all the scatter, so that the answer rests on this prior."""
    x, y = line(20, noise=1.0)
    fit = bc.fit(x, y, method, prior=bc.Prior(**FLAT), target_sd=ERRORS, **LINE)
    sds = np.geomspace(1e-3, 10, 1000)
    best_fit, volume = np.transpose([weighted_line(x, y, ERRORS**2 + sd**2)[2:] for sd in sds])
    # Densities of ln sd, with the line integrated out and at its best.
    marginal, profile = best_fit + volume + np.log(sds), best_fit + np.log(sds)
    if method == "hmc":
        found = fit.to_datatree([5.0], target_sd=[1e-9])["posterior"]["noise_sd"]
        assert_mean(found, softmax(marginal) @ sds)
    else:
        peak = sds[np.argmax(marginal if "evidence" in method else profile)]
        assert fit.predict([5.0], target_sd=[1e-9]).noise_sd.item() == pytest.approx(peak, rel=0.01)


@pytest.mark.slow
def test_on_many_rows_the_chains_share_out_draws_of_the_kernel():
    fit = bc.fit(*wave(300), "hmc", "gp", "constant")
    lengths = {part.model.mean.length_scales.item() for part in fit.parts}
    assert len(lengths) == 2 and not fit.warnings
    assert fit.to_datatree().posterior.sizes["chain"] == 4
    at = [-1.0, 2.0, 3.5]
    expected = bc.fit(*wave(300), model="gp", noise="constant").predict(at).function_sd
    np.testing.assert_allclose(fit.predict(at).function_sd, expected, rtol=0.15)
