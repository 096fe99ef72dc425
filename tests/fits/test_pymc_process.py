"""`Fit.to_pymc` for a Gaussian process, and the density that hmc samples against it."""

from functools import cache

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_compare as bc
from bayes_compare.inference.sampling.density import Density, sampled_model
from bayes_compare.inference.sampling.target import Target
from bayes_compare.models import pymc_scope
from helpers import optimum_of, surface

pytestmark = [pytest.mark.stack, pytest.mark.usefixtures("interpreted")]

X, Y = surface(24)
CASES = {
    "gaussian": {},
    "unscaled": {"scale": False},
    "fixed alpha": {"prior": bc.Prior(weight_precision=0.05)},
    "fixed beta": {"prior": bc.Prior(noise_precision=0.5)},
    "gamma noise": {"prior": bc.Prior(noise_shape=2, noise_rate=0.5)},
    "varying": {"noise": "linear"},
    "stated level": {"noise": "gp:3", "prior": bc.Prior(noise_level=2, noise_weight_precision=2)},
    "known": {"target_sd": np.linspace(0.2, 1, 24)},
    "student": {"likelihood": "student"},
    "inducing": {"model": "gp:10"},
}


@cache
def fitted(case, method="evidence:plug_in=true"):
    return bc.fit(X, Y, method, **{"model": "gp", "noise": "constant"} | CASES[case])


def values(fit, logs, alpha, u):
    """Every name by which a PyMC model could know these hyperparameters, on the sampler's scale."""
    log_beta = u[0] - 2 * np.log(fit.data.scaling.target_scale)
    return {
        "length_scale_log__": logs[:-1] + np.log(X.std(ddof=0).values),
        "trend_log__": logs[-1],
        "signal_precision_log__": np.log(alpha / fit.data.scaling.target_scale**2),
        "noise_precision_log__": log_beta,
        "noise_sd_log__": -log_beta / 2,
        "extra_sd_log__": -log_beta / 2,
        "noise_intercept": u[:1],
        "noise_weights": u[1:],
    }


@pytest.mark.parametrize("case", [*CASES][:-2])
def test_the_solvers_density_is_its_density_with_the_intercept_and_the_noise_curves_alpha_summed_out(
    case, monkeypatch
):
    monkeypatch.setattr(pymc_scope, "_WIDE_WEIGHT", 1e9)
    fit, rng = fitted(case), np.random.default_rng(0)
    built, optimum = fit.to_pymc(), optimum_of(fit.parts[0].model, fit.data)
    target, names = optimum.hyperposterior, [each.name for each in built.value_vars]
    logp = built.compile_logp()

    def density(theta):
        known = values(fit, *target.split(theta))

        def at(intercept=0.0, log_alpha=0.0):
            point = known | {"intercept": intercept, "noise_weight_precision_log__": log_alpha}
            return logp({name: point[name] for name in names})

        # It is quadratic in the intercept, and a separate term holds the noise curve's α.
        down, centre, up = (at(each) for each in (-10.0, 0.0, 10.0))
        curvature = 2 * centre - up - down
        total = centre + (up - down) ** 2 / 8 / curvature - np.log(curvature) / 2
        if "noise_weight_precision_log__" in names:
            grid = np.arange(-10, 9, 0.5)
            total += np.logaddexp.reduce([at(log_alpha=each) for each in grid]) - centre
        return total

    thetas = optimum.theta + target.free * rng.normal(0, 0.5, (3, len(optimum.theta)))
    expected = [target.log_density(each) for each in thetas]
    assert np.ptp(expected) > 0.1
    assert np.ptp(np.subtract([*map(density, thetas)], expected)) < 1e-4


@pytest.mark.parametrize("inputs", [["a"], ["a", "b"]], ids=["filter", "matrix"])
@pytest.mark.parametrize("case", ["gaussian", "fixed alpha", "fixed beta", "gamma noise", "known"])
def test_hmc_samples_that_density(case, inputs):
    fit = bc.fit(
        X[inputs], Y, "evidence:plug_in=true", **{"model": "gp", "noise": "constant"} | CASES[case]
    )
    optimum = optimum_of(fit.parts[0].model, fit.data)
    expected, theta = optimum.hyperposterior, optimum.theta.copy()
    with sampled_model() as built:
        target = Target(optimum, optimum.collapsed(True))
        target.add_likelihood()
        density, gaps = Density(built, [target]), []
        for step in np.random.default_rng(0).normal(0, 0.5, (3, expected.free.sum())):
            theta[expected.free] = optimum.theta[expected.free] + step
            value, gradient = density(theta[expected.free])
            gaps.append(value - expected.log_density(theta))
            np.testing.assert_allclose(gradient, expected.gradient(theta)[expected.free], atol=1e-3)
    assert np.ptp(gaps) < 1e-3


def test_the_weights_on_inducing_rows_have_the_posterior_of_the_fit():
    """At the fit's hyperparameters the model is a ridge regression, which is solved here."""
    fit = fitted("inducing")
    built, (part,) = fit.to_pymc(), fit.parts
    curve = part.model.mean
    held = values(
        fit, curve.kernel.logs, 1 / curve.signal_variance, part.posterior.noise_weights[0]
    )
    outputs = built.replace_rvs_by_values([built["function"], built["noise_scale"]])
    evaluate = built.compile_fn(outputs, inputs=built.value_vars, on_unused_input="ignore")

    def at(w):
        point = held | {"intercept": w[0], "weights": w[1:]}
        return evaluate({each.name: point[each.name] for each in built.value_vars})

    shift, sd = at(np.zeros(curve.size))
    design = np.array([at(each)[0] - shift for each in np.eye(curve.size)]).T
    covariance = np.linalg.inv(design.T / sd**2 @ design + np.diag(np.arange(curve.size) > 0))
    hat, found = design @ covariance @ design.T, fit.predict(X)
    np.testing.assert_allclose(shift + hat @ ((Y - shift) / sd**2), found["mean"], rtol=1e-5)
    np.testing.assert_allclose(hat.diagonal() + sd**2, found.total_sd**2, rtol=1e-4)


def test_under_students_t_the_function_has_the_kernels_covariance():
    fit = fitted("student")
    built, kernel = fit.to_pymc(), fit.parts[0].model.mean.kernel
    given = {
        built["length_scale"]: kernel.lengths * X.std(ddof=0).values,
        built["trend"]: kernel.trend,
        built["signal_precision"]: 0.25,
        built["intercept"]: 0.0,
    }
    factor = [built["function"].eval(given | {built["weights"]: each}) for each in np.eye(len(Y))]
    factor = np.array(factor) - Y.mean()
    np.testing.assert_allclose(factor.T @ factor, 4 * kernel(fit.data.x, fit.data.x), atol=1e-6)
    given |= {built["weights"]: np.zeros(len(Y)), built["noise_sd"]: 3.0}
    found = pm.logp(built["y"], Y).eval(
        given | {built["degrees_of_freedom_excess"]: 2.0}, on_unused_input="ignore"
    )
    np.testing.assert_allclose(found, stats.t(4, Y.mean(), 3).logpdf(Y))


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap:replicates=20", "ml", "exact"])
def test_every_methods_fit_gives_the_same_model(method):
    found, expected = fitted("gaussian", method).to_pymc(), fitted("gaussian").to_pymc()
    point = {name: each + 0.3 for name, each in expected.initial_point().items()}
    assert found.compile_logp()(point) == pytest.approx(expected.compile_logp()(point))


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("gaussian", "noise_sd"),
        ("known", "extra_sd"),
        ("varying", "noise_sd noise_weight_precision noise_weights"),
        ("student", "weights noise_sd degrees_of_freedom_excess"),
        ("inducing", "weights noise_sd"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning", "ignore::bayes_compare.FitWarning")
def test_priors_are_named_and_can_be_drawn_from(case, names):
    built = fitted(case).to_pymc()
    expected = f"length_scale trend signal_precision intercept {names}"
    assert {each.name for each in built.free_RVs} == set(expected.split())
    tree = pm.sample_prior_predictive(30, built, random_seed=0)
    assert list(tree["prior"]["length_scale"].input) == ["a", "b"]
    np.testing.assert_array_equal(tree["observed_data"]["y"], Y)
    assert tree["prior_predictive"]["y"].sizes == {"chain": 1, "draw": 30, "row": len(Y)}
    assert np.isfinite(tree["prior_predictive"]["y"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("case", ["gaussian", "student", "inducing"])
def test_it_has_the_gradient_that_a_sampler_needs(case):
    built, rng = fitted(case).to_pymc(), np.random.default_rng(0)
    start, logp = built.initial_point(), built.compile_logp()
    moves = {each.name: rng.normal(size=start[each.name].shape) for each in built.value_vars}

    def at(step):
        return {name: start[name] + step * each for name, each in moves.items()}

    found = built.compile_dlogp()(at(0.5)) @ np.hstack([*moves.values()])
    assert found == pytest.approx((logp(at(0.501)) - logp(at(0.499))) / 0.002, rel=1e-3)
