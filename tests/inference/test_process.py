"""The Gaussian process against scikit-learn's, and its doubt about the kernel against quadrature."""

from dataclasses import replace
from functools import cache

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern

import bayes_compare as bc
from bayes_compare.inference.solvers.kernel.marginal import Hyperposterior
from bayes_compare.selection.recipe import Recipe
from bayes_compare.selection.setup import set_up
from helpers import differences, fan, optimum_of, slow, surface, wave

AT_THE_PEAK = bc.Evidence(plug_in=True)
X, Y = surface(40)
# Among the rows, just beyond them, and far away.
NEW = pd.DataFrame({"a": [10.0, 45.0, 90.0, 115.0, 900.0], "b": [0.2, 0.5, 0.9, 1.2, -7.0]})
ERRORS = np.linspace(0.2, 2.0, 40)
# Times the target's variance, this constant kernel stands for the flat intercept.
LEVEL = 1e6
CASES = {
    "constant": {"noise": "constant"},
    "unscaled": {"noise": "constant", "scale": False},
    "varying": {"noise": "linear"},
    "known": {"target_sd": ERRORS},
}


@cache
def plugged_in(case):
    return bc.fit(X, Y, AT_THE_PEAK, "gp", **CASES[case])


def standardised(x):
    return ((x - X.mean()) / X.std(ddof=0)).to_numpy()


def reference(fit, noise=None):
    """scikit-learn's process for the centred target, at the hyperparameters of the first part."""
    curve, scale = fit.parts[0].model.mean, fit.data.scaling.target_scale
    shape = Matern(curve.kernel.lengths, nu=2.5) + curve.kernel.trend**2 * DotProduct(1e-30)
    kernel = curve.signal_variance * scale**2 * shape + ConstantKernel(LEVEL * Y.var())
    if noise is None:
        noise = fit.predict(X, target_sd=fit.data.target_sd).noise_sd.values ** 2
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    return process.fit(standardised(X), Y - Y.mean())


def fitted_optimum(fit):
    recipe = Recipe("gp", fit.noise, bc.Prior(), 0)
    return optimum_of(set_up(fit.data, recipe).model, fit.data)


@pytest.mark.parametrize("case", CASES)
def test_it_is_scikit_learns_process(case):
    fit = plugged_in(case)
    mean, covariance = reference(fit).predict(standardised(NEW), return_cov=True)
    found, sd = fit.predict(NEW), np.sqrt(covariance.diagonal())
    np.testing.assert_array_less(abs(found["mean"] - Y.mean() - mean), 1e-3 * sd)
    np.testing.assert_allclose(found.function_sd, sd, rtol=1e-3)
    scales = np.outer(sd, sd)
    np.testing.assert_allclose(fit.covariance(NEW) / scales, covariance / scales, atol=1e-3)
    np.testing.assert_allclose(fit.covariance(NEW[:2], NEW), fit.covariance(NEW)[:2], rtol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_its_marginal_likelihood_is_scikit_learns(case):
    fit = plugged_in(case)
    optimum, scale = fitted_optimum(fit), fit.data.scaling.target_scale
    found = optimum.hyperposterior.log_likelihood(optimum.theta) - (len(Y) - 1) * np.log(scale)
    # The flat prior has the density one, and the wide normal has less.
    width = np.log(2 * np.pi * LEVEL * Y.var()) / 2
    assert found == pytest.approx(reference(fit).log_marginal_likelihood_value_ + width, abs=1e-3)


def test_the_diagnostics_are_in_the_users_units():
    fit = plugged_in("constant")
    lengths = [fit.diagnostics[f"length_scale[{name}]"] for name in X]
    np.testing.assert_allclose(lengths, fit.parts[0].model.mean.kernel.lengths * X.std(ddof=0))
    noise_sd = fit.predict(NEW).noise_sd[0].item()
    assert fit.diagnostics["noise_precision"] == pytest.approx(noise_sd**-2)
    leverages = reference(fit).predict(standardised(X), return_std=True)[1] ** 2 / noise_sd**2
    assert fit.diagnostics["effective_parameters"] == pytest.approx(leverages.sum(), rel=1e-3)


def assert_alike(found, expected, mean, sd):
    """To within `mean` function sds, and a share `sd` of each sd."""
    np.testing.assert_array_less(
        abs(found["mean"] - expected["mean"]).values, mean * expected.function_sd.values
    )
    for name in ("function_sd", "noise_sd"):
        np.testing.assert_allclose(found[name], expected[name], rtol=sd)


@pytest.mark.parametrize(("rows", "noise"), [(wave(200), "constant"), (fan(200), "linear")])
def test_the_inducing_form_is_the_full_form_even_far_from_the_data(rows, noise):
    full, sparse = (bc.fit(*rows, AT_THE_PEAK, each, noise) for each in ("gp", "gp:80"))
    assert len(sparse.parts[0].model.mean.centres) <= 80
    assert len(full.parts[0].model.mean.centres) == 200
    new = np.array([-300, -6, -3.3, -1, 0.2, 2, 3.3, 6, 300])
    assert_alike(sparse.predict(new), full.predict(new), 0.03, 0.02)
    scales = np.outer(*[full.predict(new).function_sd] * 2)
    np.testing.assert_allclose(
        sparse.covariance(new) / scales, full.covariance(new) / scales, atol=0.04
    )


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("integrated", [False, True])
@pytest.mark.parametrize("case", ["constant", "varying", "known"])
def test_the_gradient_is_that_of_finite_differences(case, integrated, groups):
    optimum = fitted_optimum(plugged_in(case))
    model, rows = optimum.hyperposterior.model, optimum.hyperposterior.rows
    target = Hyperposterior(model, optimum.data, np.split(np.arange(len(Y)), groups), rows)
    theta = optimum.theta + np.random.default_rng(0).normal(0, 0.5, len(optimum.theta))
    alphas = None if integrated else optimum.noise_alphas
    expected = differences(lambda at: target.log_density(at, alphas), theta, 1e-4)
    np.testing.assert_allclose(target.gradient(theta, alphas), expected, rtol=1e-4, atol=1e-4)


def test_the_gradient_holds_where_only_the_jitter_is_left_for_noise():
    x = np.linspace(-3, 3, 30)
    target = fitted_optimum(bc.fit(x, 1 + 2 * x, AT_THE_PEAK, "gp", "constant")).hyperposterior
    theta = np.array([5.0, 1.5, 4.0, 34.0])
    expected = differences(target.log_density, theta, 0.02)
    np.testing.assert_allclose(target.gradient(theta), expected, rtol=0.01, atol=0.05)


FEW_X, FEW_Y = wave(14, seed=3)
FEW_NEW = np.array([-4.5, -2.0, 0.0, 1.0, 3.5, 6.0])


@cache
def by_quadrature():
    """The mean, function sd and noise sd, and ln of the evidence, from a grid over ln of the length
    scale, the trend, α and β. The priors are written out as the manual gives them."""
    z, new = ((each - FEW_X.mean()) / FEW_X.std() for each in (FEW_X, FEW_NEW))
    y, both = (FEW_Y - FEW_Y.mean()) / FEW_Y.std(), np.append(z, new)[:, None]
    grids = np.arange(-3, 4.5, 0.3), np.arange(-7, 4.5, 0.75)
    log_alpha, log_beta = np.meshgrid(np.arange(-8, 7, 0.4), np.arange(-2, 14, 0.25))
    signal, noise = np.exp(-log_alpha.reshape(-1, 1)), np.exp(-log_beta.reshape(-1, 1))
    # Gamma(0.1, 0.01) on α, and the density β^(−1/2) on ln β, which is flat in the noise sd.
    precisions = (stats.loggamma(0.1, np.log(100)).logpdf(log_alpha) - log_beta / 2).ravel()
    logs, moments, n = [], [], len(y)
    for length in grids[0]:
        matern = Matern(np.exp(length), nu=2.5)(both)
        for trend in grids[1]:
            kernel = matern + np.exp(2 * trend) * both @ both.T
            values, vectors = np.linalg.eigh(kernel[:n, :n])
            ones, target, across = np.ones(n) @ vectors, y @ vectors, kernel[n:, :n] @ vectors
            inverse = 1 / (signal * np.maximum(values, 0) + noise)
            total = inverse @ ones**2
            level = inverse @ (ones * target) / total
            residuals = target - np.outer(level, ones)
            cost = (inverse * residuals**2 - np.log(inverse)).sum(axis=1) + np.log(total)
            prior = stats.norm(0.5, 1).logpdf(length) + stats.norm(-1, 1.5).logpdf(trend)
            logs.append(precisions + prior - (cost + (n - 1) * np.log(2 * np.pi)) / 2)
            mean = level[:, None] + signal * (inverse * residuals) @ across.T
            variance = signal * kernel.diagonal()[n:] - signal**2 * inverse @ across.T**2
            variance += (1 - signal * (inverse * ones) @ across.T) ** 2 / total[:, None]
            shares = softmax(logs[-1])
            moments.append(shares @ np.hstack([mean, variance + mean**2, noise]))
    masses = np.logaddexp.reduce(logs, axis=1)
    mean, square, noise = np.split(softmax(masses) @ moments, [len(new), -1])
    evidence = np.logaddexp.reduce(masses) + np.log(0.3 * 0.75 * 0.4 * 0.25)
    found = {
        "mean": FEW_Y.mean() + FEW_Y.std() * mean,
        "function_sd": FEW_Y.std() * np.sqrt(square - mean**2),
        "noise_sd": FEW_Y.std() * np.sqrt(noise) + 0 * mean,
    }
    return pd.DataFrame(found), evidence - (n - 1) * np.log(FEW_Y.std())


def test_evidence_has_the_doubt_about_the_kernel_that_quadrature_has():
    """A mixture of 32 kernels knows an sd to about a tenth."""
    fit = bc.fit(FEW_X, FEW_Y, "evidence", "gp")
    assert_alike(fit.predict(FEW_NEW), by_quadrature()[0], 0.15, 0.12)
    assert sum(part.share for part in fit.parts) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["nuts", "classic"])
def test_hmc_samples_the_posterior_of_quadrature(sampler, monkeypatch):
    """With more kernels than it would keep, so that what is checked is the chains."""
    monkeypatch.setattr("bayes_compare.inference.solvers.kernel.collapsed._KERNELS_A_CHAIN", 150)
    fit = bc.fit(FEW_X, FEW_Y, bc.HMC(sampler=sampler, draws=300, tune=200, retry=False), "gp")
    assert fit.diagnostics["r_hat"] < 1.03
    assert_alike(fit.predict(FEW_NEW), by_quadrature()[0], 0.1, 0.1)


@pytest.mark.slow
def test_the_draws_of_hmc_keep_their_chains():
    fit = bc.fit(FEW_X, FEW_Y, bc.HMC(chains=2, draws=50, tune=50, retry=False))
    sampled = np.concatenate([part.posterior.noise_weights[:, 0] for part in fit.parts])
    found = fit.to_datatree()["posterior"]["noise_sd"]
    np.testing.assert_allclose(found, FEW_Y.std() * np.exp(-sampled / 2).reshape(2, 50))


def test_the_peak_alone_would_fail_that_check():
    found = bc.fit(FEW_X, FEW_Y, AT_THE_PEAK, "gp").predict(FEW_NEW)
    assert min(found.function_sd.values / by_quadrature()[0].function_sd) < 0.8


def test_the_evidence_is_near_that_of_quadrature():
    fit = bc.fit(FEW_X, FEW_Y, AT_THE_PEAK, "gp")
    assert fit.diagnostics["log_evidence"] == pytest.approx(by_quadrature()[1], abs=0.5)
    assert fit.ranking().log_evidence[0] == pytest.approx(fit.diagnostics["log_evidence"], abs=0.05)


def test_the_truncated_basis_is_the_full_process_at_fixed_precisions():
    prior = bc.Prior(weight_precision=0.01, noise_precision=1.0)
    fit = bc.fit(X, Y, "exact", "gp", prior=prior)
    assert fit.parts[0].model.mean.size < len(Y)
    mean, covariance = reference(fit, 1.0).predict(standardised(NEW), return_cov=True)
    sd = np.sqrt(covariance.diagonal())
    expected = pd.DataFrame({"mean": Y.mean() + mean, "function_sd": sd, "noise_sd": 1.0})
    assert_alike(fit.predict(NEW), expected, 0.03, 0.01)
    scales = np.outer(sd, sd)
    np.testing.assert_allclose(fit.covariance(NEW) / scales, covariance / scales, atol=0.02)


@pytest.mark.parametrize("method", ["exact", "map", "ml", "bootstrap"])
def test_methods_that_hold_the_kernel_are_near_the_full_process(method):
    """Each estimates α and β in its own way. Far away, only α decides the error bar."""
    x, y = wave(150)
    inside, far = np.linspace(-2.5, 2.5, 6), [-40.0, 40.0]
    fit, full = (bc.fit(x, y, each, "gp", "constant") for each in (method, AT_THE_PEAK))
    found, expected = fit.predict(inside), full.predict(inside)
    assert_alike(found, expected, 0.6, 0.35)
    np.testing.assert_allclose(found.noise_sd, expected.noise_sd, rtol=0.05)
    ratios = fit.predict(far).function_sd / full.predict(far).function_sd
    np.testing.assert_array_less(abs(np.log(ratios)), np.log(2.5))


def test_the_effective_kernel_makes_the_mean_from_the_targets():
    fit = plugged_in("varying")
    np.testing.assert_allclose(fit.effective_kernel(NEW) @ Y, fit.predict(NEW)["mean"], rtol=1e-5)


@cache
def default():
    return bc.fit(X, Y, noise="constant")


def test_the_covariance_and_the_draws_of_a_mixture_of_kernels_agree_with_its_sd():
    fit = default()
    found, covariance = fit.predict(NEW), fit.covariance(NEW)
    assert fit.model == "gp"
    assert len(fit.parts) > 10
    np.testing.assert_allclose(covariance.diagonal(), found.function_sd**2, rtol=1e-6)
    tree = fit.to_datatree(NEW, draws=2000)
    draws = tree["posterior"]["function"].values.reshape(-1, len(NEW))
    np.testing.assert_array_less(abs(draws.mean(axis=0) - found["mean"]), 0.05 * found.function_sd)
    scales = np.outer(found.function_sd, found.function_sd)
    np.testing.assert_allclose(np.cov(draws.T) / scales, covariance / scales, atol=0.1)
    np.testing.assert_allclose(
        tree["predictions"]["y"].std(("chain", "draw")), found.total_sd, rtol=0.06
    )
    assert fit.to_datatree(draws=5)["posterior"]["function"].shape == (4, 5, len(Y))


@pytest.mark.parametrize("rule", ["variance", "average"])
def test_suggestions_are_those_of_updating_the_covariance(rule):
    fit, candidates = default(), surface(25, seed=1)[0]
    covariance, noise = fit.covariance(candidates), fit.predict(NEW).noise_sd[0].item() ** 2
    for row, found in fit.suggest(candidates, 3, rule=rule).iterrows():
        variances = covariance.diagonal()
        gains = (covariance**2).sum(axis=0) / (noise + variances)
        assert row == np.argmax(variances if rule == "variance" else gains)
        assert found.function_sd == pytest.approx(np.sqrt(variances[row]), rel=1e-4)
        assert found.variance_reduction == pytest.approx(gains[row] / variances.sum(), rel=1e-4)
        covariance = covariance - np.outer(*[covariance[row]] * 2) / (noise + variances[row])


def test_an_idle_input_is_switched_off():
    x = X.assign(idle=np.random.default_rng(5).normal(size=len(X)))
    result = bc.compare(x, Y, noise="constant", methods="evidence", folds=0)
    table, found = result.relevance(), result.fits["evidence"].diagnostics
    assert table.index[-1] == "idle"
    assert table.effect["idle"] < 0.1 * table.effect["a"]
    assert found["length_scale[idle]"] / x.idle.std() > 10 * found["length_scale[a]"] / x.a.std()


def assert_holds(found, truth, widest):
    np.testing.assert_array_less(abs(found["mean"] - truth).values, 3 * found.function_sd.values)
    np.testing.assert_array_less(found.function_sd, widest)


INSIDE = np.linspace(-2.5, 2.5, 7)


def test_each_category_has_its_own_curve():
    x, y = wave(90, noise=0.1)
    site, curves = np.resize(["a", "b", "c"], 90), {"a": np.sin, "b": np.cos, "c": np.ones_like}
    y = y - np.sin(x) + [curves[each](at) for each, at in zip(site, x, strict=True)]
    fit = bc.fit(pd.DataFrame({"x": x, "site": site}), y, noise="constant")
    for name, curve in curves.items():
        assert_holds(fit.predict(pd.DataFrame({"x": INSIDE, "site": name})), curve(INSIDE), 0.12)


def test_the_noise_curve_can_be_a_process():
    x, y = wave(200, noise=1.0)

    def sd(at):
        return 0.1 + 0.5 * np.exp(-(at**2))

    fit = bc.fit(x, np.sin(x) + (y - np.sin(x)) * sd(x), noise="gp")
    assert fit.noise.startswith("gp")
    assert_holds(fit.predict(INSIDE), np.sin(INSIDE), 0.15)
    np.testing.assert_allclose(fit.predict(INSIDE).noise_sd, sd(INSIDE), rtol=0.35)


@pytest.mark.parametrize("model", ["gp", "gp:30"])
def test_outliers_barely_move_it_under_students_t(model):
    x, y = wave(80, noise=0.1)
    clean = bc.fit(x, y, model=model, noise="constant").predict(INSIDE)
    y = y + 6 * np.isin(np.arange(80), [3, 20, 41, 66])
    found = bc.fit(x, y, model=model, noise="constant", likelihood="student").predict(INSIDE)
    assert_holds(found, clean["mean"], 2 * clean.function_sd)
    assert abs(bc.fit(x, y, noise="constant").predict(INSIDE)["mean"] - clean["mean"]).max() > 0.3


def test_known_errors_of_the_target_leave_no_extra_scatter():
    x, y = wave(80, noise=1.0)
    sd = np.resize([0.05, 1.0], 80)
    fit = bc.fit(x, np.sin(x) + sd * (y - np.sin(x)), target_sd=sd)
    found = fit.predict(INSIDE, target_sd=np.full(7, 0.2))
    assert_holds(found, np.sin(INSIDE), 0.05)
    np.testing.assert_allclose(found.noise_sd, 0.2, rtol=0.03)


def test_known_errors_of_the_input_add_noise_where_the_curve_is_steep():
    x, y = wave(150, noise=0.05)
    errors = stats.zscore(np.random.default_rng(1).normal(size=150))
    fit = bc.fit(x + 0.15 * errors, y, input_sd=0.15)
    at = np.array([-np.pi / 2, 0, np.pi / 2])
    found = fit.predict(at)
    assert_holds(found, np.sin(at), 0.05)
    np.testing.assert_allclose(found.noise_sd, np.hypot(0.05, 0.15 * np.cos(at)), rtol=0.25)


@pytest.mark.parametrize(("per_x", "per_y"), [(1e-6, 1e9), (1e9, 1e-9)])
def test_the_units_do_not_matter(per_x, per_y):
    fit = bc.fit((X + 300) * per_x, (Y - 1000) * per_y, noise="constant")
    found = fit.predict((NEW + 300) * per_x) / per_y
    assert_alike(found.assign(mean=found["mean"] + 1000), default().predict(NEW), 1e-3, 1e-3)


@pytest.mark.parametrize(("per_x", "per_y"), [(1e-15, 1.0), (1e9, 1e4), (1.0, 1e10)])
def test_without_scaling_only_the_prior_on_the_signal_has_units(per_x, per_y):
    x, y = wave(60)
    expected = bc.fit(x, y, AT_THE_PEAK, "gp", "constant").predict(INSIDE)
    prior = bc.Prior(weight_rate=0.01 * np.var(y * per_y))
    fit = bc.fit(
        x * per_x, (y + 50) * per_y, AT_THE_PEAK, "gp", "constant", prior=prior, scale=False
    )
    found = fit.predict(INSIDE * per_x) / per_y
    assert_alike(found.assign(mean=found["mean"] - 50), expected, 0.05, 0.03)


@pytest.mark.parametrize("method", ["evidence", "map", "exact"])
def test_four_rows_give_error_bars_as_wide_as_they_deserve(method):
    """The noise cannot be told from the curve, so the interval is near the t interval of a mean."""
    x, y = [1.0, 2.0, 3.0, 4.0], np.array([1.2, 0.7, 1.5, 0.9])
    # So few rows leave the importance draws rough, so this takes the median of some seeds.
    fits = [bc.fit(x, y, method, seed=seed).predict([2.5]).to_dataframe() for seed in range(7)]
    found = pd.concat(fits).median(numeric_only=True)
    textbook = stats.t(3).ppf(0.975) * y.std(ddof=1) * np.sqrt(1 + 1 / 4)
    assert abs(found["mean"] - y.mean()) < y.std()
    assert 0.6 * textbook < (found.upper - found.lower) / 2 < 3 * textbook


@pytest.mark.parametrize("curve", [np.sin, lambda x: 1 + 2 * x], ids=["sine", "line"])
@pytest.mark.parametrize(
    "method", ["evidence", "map", "exact", slow("hmc:chains=2:draws=30:tune=50:retry=false")]
)
def test_data_without_noise_are_interpolated(method, curve):
    x = np.linspace(-3, 3, 30)
    found = bc.fit(x, curve(x), method).predict(INSIDE)
    assert_holds(found, curve(INSIDE), 0.01)
    np.testing.assert_array_less(found.noise_sd, 0.01)


def test_copied_rows_are_no_proof_that_there_is_no_noise():
    x, y = wave(40)
    once, twice = (bc.fit(np.tile(x, n), np.tile(y, n), noise="constant") for n in (1, 2))
    np.testing.assert_allclose(twice.predict(x).noise_sd, once.predict(x).noise_sd, rtol=0.05)
    assert_holds(twice.predict(INSIDE), np.sin(INSIDE), 0.2)


def test_an_input_that_is_constant_in_the_training_rows_is_harmless():
    """A table's constant column is left out, but a fold's is not."""
    x, y = wave(41)
    data = bc.fit(pd.DataFrame({"x": x, "rare": np.arange(41.0) // 40}), y, "ml", "linear").data
    problem = set_up(data.subset(np.arange(40)), Recipe("gp", "constant", bc.Prior(), 0))
    found = problem.solve(bc.Evidence()).predict(pd.DataFrame({"x": INSIDE, "rare": 0.0}))
    expected = bc.fit(x[:40], y[:40], noise="constant").predict(INSIDE)
    assert_alike(found, expected, 0.5, 0.2)


@pytest.mark.parametrize("method", ["evidence", "ml"])
def test_each_of_several_targets_has_its_own_kernel(method):
    x, y = wave(80, noise=0.1)
    targets = {"slow": y, "fast": np.sin(4 * x) + np.random.default_rng(1).normal(0, 0.1, 80)}
    slow, fast = bc.fit(x, targets, method, noise="constant").fits.values()
    assert slow.model == fast.model == "gp"
    for fit, truth in ((slow, np.sin(INSIDE)), (fast, np.sin(4 * INSIDE))):
        assert_holds(fit.predict(INSIDE), truth, 0.15)
    lengths = [each.parts[0].model.mean.kernel.lengths[0] for each in (slow, fast)]
    assert lengths[0] > 2 * lengths[1]


@pytest.mark.parametrize(
    "options",
    [
        {"methods": [AT_THE_PEAK, "ml"], "noise": "gp:4"},
        {"methods": [AT_THE_PEAK, "exact"], "model": "gp:15"},
        pytest.param(
            {"methods": "hmc:chains=2:draws=10:tune=20:retry=false"}, marks=pytest.mark.slow
        ),
    ],
    ids=["full", "inducing", "sampled"],
)
def test_it_is_saved_whole(options, tmp_path, monkeypatch):
    result = bc.compare(X, Y, folds=0, **{"noise": "constant"} | options)
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    result.save(tmp_path)
    assert not result.errors
    for name, loaded in bc.load(tmp_path).fits.items():
        fit = result.fits[name]
        assert loaded.model == fit.model == options.get("model", "gp")
        assert loaded.predict(NEW).identical(fit.predict(NEW))
        np.testing.assert_array_equal(loaded.covariance(NEW), fit.covariance(NEW))


@pytest.mark.slow
def test_many_rows_do_not_make_constant_noise_seem_to_vary():
    x, y = wave(20_000)
    fit = bc.fit(x, y)
    new = np.linspace(-3, 3, 50)
    found = fit.predict(new)
    assert fit.noise == "constant"
    np.testing.assert_allclose(found.noise_sd, 0.3, rtol=0.04)
    assert np.mean(abs(found["mean"] - np.sin(new)) < 2 * found.function_sd) > 0.8
    assert found.function_sd.median() < 0.02


@pytest.mark.stack
@pytest.mark.slow
def test_leave_one_out_of_a_sampled_process_matches_refits():
    x, y = fan(40)
    fit = bc.fit(x, y, "hmc:draws=200:retry=false:chains=4", "gp", "linear")
    tree = replace(fit, fidelity="sampled").to_datatree()
    found = arviz_stats.loo(tree, pointwise=True).elpd_i.mean().item()
    refits = (bc.fit(np.delete(x, n), np.delete(y, n), noise="linear") for n in range(40))
    expected = [each.log_density(x[[n]], y[[n]]) for n, each in enumerate(refits)]
    assert found == pytest.approx(np.mean(expected), abs=0.06)


def test_truncation_takes_nothing_from_the_noise_where_it_is_small():
    x, y = bc.dataset("motorcycle")
    fit = bc.fit(x, y, "map", "gp", "rbf:8")
    quiet = np.ravel(x) < 14
    assert fit.predict([6.0, 10.0]).noise_sd.min() > 0.5 * y[quiet].std()


def test_beyond_the_rows_the_bootstrap_and_map_have_about_the_doubt_of_the_posterior():
    x = np.linspace(0, 1, 40)
    y = np.random.default_rng(0).normal(np.sin(6 * x), 0.25)
    sds = {
        method: bc.fit(x, y, method, noise="constant").predict([1.3]).function_sd.item()
        for method in ("evidence", "map", "bootstrap", "bootstrap:plain")
    }
    assert sds["map"] == pytest.approx(sds["evidence"], rel=0.3)
    assert sds["bootstrap"] == pytest.approx(sds["evidence"], rel=0.3)
    assert sds["bootstrap:plain"] < 0.8 * sds["bootstrap"]
