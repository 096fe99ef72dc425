"""Student's t noise."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import gamma, loggamma, norm
from scipy.stats import t as student

import bayes_compare as bc
from bayes_compare.checks.outliers import heavy_tail_gain
from bayes_compare.fits.transformed import predictor_of
from helpers import fan, fan_sd, slow, wave

METHODS = ["evidence", "map", "bootstrap", slow("hmc"), "ml"]
T = {"noise": "constant", "likelihood": "student"}


def heavy_line(rows, seed=0, dof=3):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, rows)
    return x, 1 + 2 * x + 0.5 * rng.standard_t(dof, rows)


@pytest.mark.parametrize("method", METHODS)
def test_gross_outliers_barely_move_the_mean(method):
    grid, errors = np.linspace(-3, 3, 30), []
    for seed in range(4):
        x, y = wave(200, seed, noise=0.2)
        dirty = y + 5.0 * (np.arange(200) < 10)
        fits = bc.fit(x, y, method, "rbf:8", "constant"), bc.fit(x, dirty, method, "rbf:8", **T)
        assert fits[1].trusted
        errors.append(
            [
                np.std(predictor_of(each).moments(grid[:, None])["mean"] - np.sin(grid), mean=0.0)
                for each in fits
            ]
        )
    clean, robust = np.mean(errors, axis=0)
    assert robust < 1.5 * clean


@pytest.mark.parametrize("method", METHODS)
def test_the_shape_of_the_noise_and_the_fisher_error_are_recovered(method):
    x, y = heavy_line(1500)
    fit = bc.fit(x, y, method, "linear", **T)
    assert fit.diagnostics["degrees_of_freedom"] == pytest.approx(3, rel=0.25)
    assert fit.predict([0]).upper - 1 == pytest.approx(0.5 * student(3).ppf(0.975), rel=0.12)
    assert fit.coefficients().sd["x"] == pytest.approx(
        0.5 * np.sqrt(6 / 4 / 1500) / x.std(), rel=0.15
    )


def test_ml_is_the_maximum_of_scipys_density():
    x, y = heavy_line(80)

    def cost(p):
        prior = gamma(2, scale=10).logpdf(np.exp(p[3])) + p[3]
        return -student(2 + np.exp(p[3]), p[0] + p[1] * x, np.exp(p[2])).logpdf(y).sum() - prior

    best, fit = minimize(cost, [1, 2, 0, 0]).x, bc.fit(x, y, "ml", "linear", **T)
    np.testing.assert_allclose(fit.coefficients().estimate, best[:2], atol=1e-4)
    assert fit.diagnostics["degrees_of_freedom"] == pytest.approx(2 + np.exp(best[3]), rel=1e-3)


@pytest.mark.parametrize(("dof", "members"), [(2.05, 1), (4, 1), (60, 1), (3, 1000)])
def test_a_prediction_is_a_t(dof, members):
    fit = bc.fit(*heavy_line(20), "ml", "poly:0", scale=False, **T)
    posterior = bc.Posterior(
        np.zeros((members, 1)), np.zeros((members, 1)), dof=np.full(members, dof)
    )
    found, y = bc.Fit.of(fit.parts[0].model, fit.data, posterior), np.array([0.0, 1, 3, 8])
    np.testing.assert_allclose(
        found.log_density(0 * y, y), student(dof).logpdf(y), atol=0.03, rtol=0.01
    )
    assert found.predict([0]).upper == pytest.approx(student(dof).ppf(0.975), rel=0.01)
    assert found.predict([0]).noise_sd == pytest.approx(student(dof).std())


@pytest.mark.slow
def test_hmc_matches_quadrature():
    y = heavy_line(15)[1] - 2 * heavy_line(15)[0]
    axes = np.arange(0, 2, 0.02), np.arange(-1.5, 4.5, 0.1), np.arange(-5, 5, 0.25)
    mean, log_beta, excess = (each.reshape(-1, 1) for each in np.meshgrid(*axes))
    logs = student(2 + np.exp(excess), mean, np.exp(-log_beta / 2)).logpdf(y).sum(axis=1)
    mass = softmax(logs + loggamma(2, np.log(10)).logpdf(excess[:, 0]))
    fit = bc.fit(np.arange(15), y, "hmc:draws=1500", "poly:0", scale=False, **T)
    found = fit.coefficients().iloc[0]
    assert found.estimate == pytest.approx(mass @ mean, abs=0.06 * found.sd)
    assert found.sd == pytest.approx(np.sqrt(mass @ mean**2 - (mass @ mean) ** 2), rel=0.06)
    assert np.log(fit.parts[0].posterior.shape - 2).mean() == pytest.approx(mass @ excess, abs=0.08)


@pytest.mark.parametrize("model", ["rbf:6", "mlp:3"])
@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", "ml"])
def test_a_t_with_a_scale_that_varies(method, model):
    x, new = wave(600)[0], np.array([-2.0, 2.0])
    y = np.sin(x) + fan_sd(x) * np.random.default_rng(0).standard_t(3, 600)
    found = bc.fit(x, y, method, model, "linear", likelihood="student").predict(new, 0.5)
    np.testing.assert_allclose(
        found.upper - found.lower, 2 * student(3).ppf(0.75) * fan_sd(new), rtol=0.25
    )


@pytest.mark.usefixtures("undrawn")
def test_the_report_suggests_the_t_and_then_names_1904(tmp_path):
    x, y = bc.dataset("olympic-marathon")
    assert any(
        "try --likelihood student" in each and "row 2 (year is 1904" in each
        for each in bc.compare(x, y, methods="evidence").findings()
    )
    result = bc.compare(x, y, methods="evidence,bootstrap", likelihood="student", folds=2)
    assert any(
        "1 row is an outlier" in each and "row 2 (year is 1904" in each
        for each in result.findings()
    )
    result.save(tmp_path)
    assert (
        bc.load(tmp_path).fits["evidence"].predict(x).identical(result.fits["evidence"].predict(x))
    )
    draws = result.fits["evidence"].to_datatree([1950], draws=5000)["predictions"]["y"]
    assert (draws < result.fits["evidence"].predict([1950]).upper.item()).mean() == pytest.approx(
        0.975, abs=0.005
    )


@pytest.mark.parametrize("model", ["gp", "rbf"])
def test_outliers_are_not_taken_for_noise_that_varies(model):
    x, y = wave(80, 1, noise=0.2)
    y[:4] += [3, -4, 3, -3]
    varying, constant = (bc.fit(x, y, model=model, noise=each) for each in ("varying", "constant"))
    assert varying.ranked[0].log_evidence > constant.ranked[0].log_evidence + 5
    chosen = bc.fit(x, y, model=model)
    assert (chosen.noise, chosen.likelihood) == ("constant", "student")
    fit = bc.fit(x, y, model=model, likelihood="gaussian")
    assert fit.noise == "constant"
    assert fit.varying_log_odds < 0
    assert any("--likelihood student" in each for each in fit.warnings)


def test_noise_that_varies_is_found_among_outliers():
    x, y = fan(120)
    y[:3] += [4, -4, 4]
    fit = bc.fit(x, y)
    assert fit.noise != "constant"
    assert fit.varying_log_odds > 3


def test_gaussian_errors_are_seldom_called_heavy():
    rng = np.random.default_rng(0)
    assert sum(heavy_tail_gain(norm.rvs(size=40, random_state=rng)) > 4 for _ in range(200)) <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "exact", "likelihood": "student"}, "exact cannot fit the student"),
        ({"method": "bootstrap:resampling=wild", "likelihood": "student"}, "option resampling"),
        ({"likelihood": "mixture:2"}, "evidence cannot fit the mixture"),
        ({"likelihood": "mixture"}, "as in mixture:2"),
        ({"likelihood": "studnet"}, "Did you mean 'student'"),
        ({"likelihood": "student", "target_sd": 1}, "need the gaussian"),
        ({"method": "exact", "input_sd": 1}, "cannot use known errors"),
        ({"method": "ml", "likelihood": "mixture:2", "model": "rbf"}, "with a size"),
    ],
)
def test_what_a_method_cannot_do_is_said_plainly(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(*wave(30), **options)


@pytest.mark.slow
def test_map_keeps_its_noise_under_a_curve_that_can_pass_through_many_rows():
    """A joint mode of the curve and the noise has ν = 2 here, and covers about 87%."""
    covered = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 2, (750, 4))
        y = np.sin(2 * x).sum(axis=1) + x[:, 0] * x[:, 3] / 2 + 0.2 * rng.standard_t(3, 750)
        fit = bc.fit(x[:150], y[:150], "map", "gp", **T)
        found = fit.predict(x[150:])
        covered.append(np.mean((found.lower <= y[150:]) & (y[150:] <= found.upper)))
        assert fit.trusted
    assert 0.93 < np.mean(covered) < 0.985
