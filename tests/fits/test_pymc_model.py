"""`Fit.to_pymc` as a user has it. contracts/test_definition.py checks its density."""

from functools import cache

import arviz_stats
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_compare as bc
from helpers import fan, wave

pytestmark = pytest.mark.stack

X, Y = fan(24)
# Far from zero mean and unit scale, so that a slip in the units shows.
Y, ERRORS = 50 + 7 * Y, np.linspace(0.5, 3, 24)
CASES = {
    "gaussian": {},
    "unscaled": {"scale": False},
    "fixed alpha": {"prior": bc.Prior(weight_precision=0.05)},
    "fixed beta": {"prior": bc.Prior(noise_precision=0.1)},
    "both fixed": {"prior": bc.Prior(weight_precision=0.05, noise_precision=0.1)},
    "gamma noise": {"prior": bc.Prior(noise_shape=2, noise_rate=0.5, shared_intercept=True)},
    "improper": {"prior": bc.Prior.improper(noise_rate=0.5)},
    "varying": {"noise": "poly:1"},
    "stated level": {"noise": "rbf:2", "prior": bc.Prior(noise_level=3, noise_weight_precision=2)},
    "student": {"likelihood": "student"},
    "student, fixed beta": {"likelihood": "student", "prior": bc.Prior(noise_precision=0.1)},
    "known": {"target_sd": ERRORS},
    "known, fixed beta": {"target_sd": ERRORS, "prior": bc.Prior(noise_precision=0.1)},
    "network": {"model": "mlp:2"},
    "noise network": {"noise": "mlp:2"},
    "mixture": {"method": "ml", "model": "mlp:2", "noise": "auto", "likelihood": "mixture:2"},
}


@cache
def fitted(case):
    return bc.fit(X, Y, **{"model": "rbf:2", "noise": "constant"} | CASES[case])


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("gaussian", "weight_precision intercept weights log_noise_precision"),
        ("both fixed", "intercept weights"),
        ("gamma noise", "weight_precision intercept weights noise_precision"),
        ("known", "weight_precision intercept weights extra_sd"),
        ("student, fixed beta", "weight_precision intercept weights degrees_of_freedom_excess"),
        (
            "varying",
            "weight_precision intercept weights log_noise_precision noise_weight_precision "
            "noise_weights",
        ),
        (
            "network",
            "output_precision hidden_bias_precision input_0_precision intercept output_weights "
            "hidden_biases input_0_weights log_noise_precision",
        ),
        ("mixture", "weight_precision weights"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning", "ignore::bayes_compare.FitWarning")
def test_priors_are_named_and_can_be_drawn_from(case, names, interpreted):
    built = fitted(case).to_pymc()
    assert {each.name for each in built.free_RVs} == set(names.split())
    tree = pm.sample_prior_predictive(30, built, random_seed=0)
    np.testing.assert_array_equal(tree["observed_data"]["y"], Y)
    assert tree["prior_predictive"]["y"].sizes == {"chain": 1, "draw": 30, "row": len(Y)}
    assert np.isfinite(tree["prior_predictive"]["y"]).all()


def test_the_normals_that_stand_in_for_flat_priors_are_as_wide_as_stated(interpreted):
    gaussian, known = (
        bc.fit(X, Y, model="linear", noise="constant").to_pymc(),
        fitted("known").to_pymc(),
    )
    for variable, prior, at in (
        (gaussian["intercept"], stats.norm(0, 100 * Y.std()), [900.0]),
        (gaussian["log_noise_precision"], stats.norm(-np.log(Y.var()), 30), 9.0),
        (known["extra_sd"], stats.halfnorm(0, 100 * Y.std()), 900.0),
    ):
        np.testing.assert_allclose(pm.logp(variable, at).eval(), prior.logpdf(at))


@pytest.mark.parametrize("case", ["gaussian", "improper", "varying", "known"])
def test_a_sampler_starts_where_the_noise_has_a_gradient(case, interpreted):
    built = fitted(case).to_pymc()
    (sd,) = built.replace_rvs_by_values([built["noise_scale"]])
    start = built.compile_fn(sd, inputs=built.value_vars, on_unused_input="ignore")
    assert (abs(np.log10(start(built.initial_point()) / Y.std())) < 2.1).all()


def test_errors_of_the_inputs_are_propagated_with_the_fitted_slope(interpreted):
    fit = bc.fit(X, Y, "evidence:plug_in", "poly:2", "constant", input_sd=0.2, target_sd=ERRORS)
    built = fit.to_pymc()
    ahead, behind = (fit.predict(X + step)["mean"].values for step in (1e-3, -1e-3))
    found = built["noise_scale"].eval({built["extra_sd"]: 2.0})
    # The square is averaged over the doubt about the slope.
    added = found**2 - 4 - ERRORS**2
    assert np.mean(added) == pytest.approx(np.mean((0.2 * (ahead - behind) / 2e-3) ** 2), rel=0.5)


def test_a_users_open_model_is_left_alone():
    with pm.Model("theirs") as theirs:
        pm.Normal("y")
        built = fitted("gaussian").to_pymc()
        assert pm.modelcontext(None) is theirs
    assert list(theirs.named_vars) == ["theirs::y"]
    assert list(built.named_vars) == list(fitted("gaussian").to_pymc().named_vars)


@pytest.mark.parametrize("model", ["average", "stack"])
def test_a_blend_is_refused(model):
    with pytest.raises(bc.InputError, match=f"{model} of models is not one PyMC model"):
        bc.fit(X, Y, bc.Evidence(restarts=1), model, "constant").to_pymc()


@pytest.mark.slow
def test_pymcs_sampler_agrees_with_exact():
    x, y = wave(30)
    fit = bc.fit(x, 50 + 7 * y, "exact", "rbf:5", "constant")
    with fit.to_pymc():
        tree = pm.sample(1000, tune=1000, chains=2, cores=1, random_seed=0, progressbar=False)
        new = pm.sample_posterior_predictive(tree, random_seed=0, progressbar=False)
    draws, truth = tree["posterior"], fit.predict(x)
    (nodes,) = (part.posterior for part in fit.parts)
    log_alpha = nodes.mass @ np.log(nodes.weight_precisions[:, 0] / np.var(7 * y))
    target = new["posterior_predictive"]["y"]
    for found, mean in (
        (draws["function"], truth["mean"]),
        ((draws["function"] - truth["mean"]) ** 2, truth.function_sd**2),
        (draws["noise_scale"] ** 2, truth.noise_sd[0] ** 2),
        (np.log(draws["weight_precision"]), log_alpha),
        ((target - truth["mean"]) ** 2, truth.total_sd**2),
    ):
        assert (abs(found.mean(("chain", "draw")) - mean) < 4 * arviz_stats.mcse(found)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["both fixed", "varying", "student", "known", "network", "mixture"]
)
def test_pymc_samples_and_draws_new_targets_about_the_function(case, interpreted):
    """Too few draws to converge: each new target is checked against its own draw of the curve."""
    with fitted(case).to_pymc():
        step = pm.NUTS(max_treedepth=2)
        tree = pm.sample(30, tune=20, chains=1, step=step, random_seed=0, progressbar=False)
        new = pm.sample_posterior_predictive(tree, random_seed=0, progressbar=False)
    draws = tree["posterior"]
    assert (draws["function"].std("draw") > 1e-3).all()
    errors = new["posterior_predictive"]["y"] - draws["function"]
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(errors.size)
    if case != "mixture":
        nu = draws["degrees_of_freedom"].values[..., None] if case == "student" else np.inf
        levels = stats.t.cdf(errors / draws["noise_scale"], nu)
        assert stats.kstest(levels.ravel(), "uniform").pvalue > 1e-3
