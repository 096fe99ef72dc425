"""`Fit.to_pymc` against `Model.log_joint`, and each of the sampler's densities against it."""

from functools import cache
from itertools import combinations_with_replacement

import arviz_stats
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_compare as bc
from bayes_compare.fits import pymc_priors
from bayes_compare.inference.sampling import conjugate
from bayes_compare.inference.sampling.direct import direct
from bayes_compare.inference.sampling.general import general
from bayes_compare.inference.sampling.potentials import pymc_model
from bayes_compare.inference.sampling.target import log_precisions
from bayes_compare.models.model import Point
from helpers import differences, fan, wave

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
TARGETS = {
    "conjugate collapsed": lambda model, data, rng: conjugate.collapsed(model, data),
    "conjugate joint": lambda model, data, rng: conjugate.joint(model, data),
    "general collapsed": lambda model, data, rng: general(model, data, True, rng),
    "general joint": lambda model, data, rng: general(model, data, False, rng),
    "mixture": direct,
}


@cache
def fitted(case):
    return bc.fit(X, Y, **{"model": "rbf:2", "noise": "constant"} | CASES[case])


@cache
def exported(case):
    """The log density of `to_pymc` with its wide normals made flat, as a function of a vector; and
    the function that takes a Point to that vector. The vector starts with the mean's weights."""
    fit = fitted(case)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pymc_priors, "_WIDE_WEIGHT", 1e9)
        patch.setattr(pymc_priors, "_WIDE_LOG", 1e9)
        built = fit.to_pymc()
    logp, free = built.compile_logp(), {each.name: each.ndim for each in built.value_vars}
    model, scale = fit.parts[0].model, fit.data.scaling.target_scale

    def values(point):
        found, log_beta = {}, point.noise_weights[0] - 2 * np.log(scale)
        unit = scale if model.mean.linear else 1
        for prefix, prior, weights, alphas in (
            ("", model.weight_prior, point.weights * unit, point.alphas / unit**2),
            ("noise_", model.noise_prior, point.noise_weights, point.noise_alphas),
        ):
            pieces = np.split(weights, np.cumsum([block.size for block in prior.blocks])[:-1])
            found |= {prefix + b.name: each for b, each in zip(prior.blocks, pieces, strict=True)}
            for group, log in zip(prior.groups, np.log(alphas), strict=True):
                name = f"{prefix}{group.precision}_precision"
                found |= {f"{name}_log__": log, f"log_{name}": log}
        found |= {"noise_precision_log__": log_beta, "log_noise_precision": log_beta}
        found["extra_sd_log__"] = -log_beta / 2
        found["degrees_of_freedom_excess_log__"] = np.log((point.shape or 3) - 2)
        return {name: np.atleast_1d(each) for name, each in found.items() if name in free}

    sizes = {name: len(each) for name, each in values(random_point(model, 0)).items()}

    def density(vector):
        pieces = zip(sizes, np.split(vector, np.cumsum([*sizes.values()])[:-1]), strict=True)
        return logp({name: each if free[name] else each[0] for name, each in pieces})

    return density, lambda point: np.concatenate([*values(point).values()])


def random_point(model, seed):
    rng, fixed = np.random.default_rng(seed), model.level_prior.fixed
    alphas = (
        np.array([each.fixed or rng.lognormal() for each in prior.hyperpriors])
        for prior in (model.weight_prior, model.noise_prior)
    )
    return Point(
        rng.normal(size=model.mean.size),
        np.log([fixed]) if fixed else rng.normal(size=model.noise.size),
        *alphas,
        2 + rng.lognormal() if model.likelihood.shape_parameter else None,
    )


def assert_equal_but_for_a_constant(found, expected):
    assert np.ptp(expected) > 0.1
    assert np.ptp(np.subtract(found, expected)) < 1e-5


@pytest.mark.parametrize("case", CASES)
def test_the_density_is_the_log_joint(case, interpreted):
    fit, (density, vector) = fitted(case), exported(case)
    model = fit.parts[0].model
    points = [random_point(model, seed) for seed in range(4)]
    assert_equal_but_for_a_constant(
        [density(vector(each)) for each in points],
        [model.log_joint(each, fit.data) for each in points],
    )


def integrated(density, at, count):
    """ln of the integral over the first `count` values, in which the log density is quadratic."""
    steps, centre = np.eye(len(at))[:count], density(at)
    up, down = (np.array([density(at + sign * step) for step in steps]) for sign in (1, -1))
    gradient, curvature = (up - down) / 2, np.zeros((count, count))
    for i, j in combinations_with_replacement(range(count), 2):
        curvature[i, j] = curvature[j, i] = (
            up[i] + up[j] - centre - density(at + steps[i] + steps[j])
        )
    rise = gradient @ np.linalg.solve(curvature, gradient)
    return centre + (rise - np.linalg.slogdet(curvature)[1]) / 2


@pytest.mark.parametrize(
    ("form", "case"),
    [
        *((f"conjugate {form}", case) for form in ("collapsed", "joint") for case in [*CASES][:7]),
        *(("general joint", case) for case in [*CASES][7:-1]),
        *(("general collapsed", case) for case in [*CASES][7:-1] if "student" not in case),
        ("mixture", "mixture"),
    ],
)
def test_the_samplers_density_is_the_same_after_its_change_of_variables(form, case, interpreted):
    fit, (density, vector), rng = fitted(case), exported(case), np.random.default_rng(0)
    model = fit.parts[0].model
    target = TARGETS[form](model, fit.data, rng)
    logp, outer = pymc_model(target).compile_logp(), model.mean.outer * ("collapsed" in form)

    def mapped(position):
        posterior, noise_alphas = target.read(position[None], rng)[0], np.empty(0)
        if form.startswith("general"):
            logs = log_precisions(position[: len(target.data["centre"])], target.data)
            noise_alphas = np.exp(logs[len(model.weight_prior.groups) : -1])
        arrays = posterior.weights, posterior.noise_weights, posterior.weight_precisions
        shape = None if posterior.shape is None else posterior.shape[0]
        return vector(Point(*(each[0] for each in arrays), noise_alphas, shape))

    def expected(position):
        """A coordinate that moves nothing is a standard normal."""
        jacobian = differences(lambda at: mapped(at)[outer:], position, 1e-6)
        moves = jacobian.any(axis=0)
        return (
            integrated(density, mapped(position), outer)
            + np.linalg.slogdet(jacobian[:, moves])[1]
            - np.sum(position[~moves] ** 2) / 2
        )

    positions = rng.normal(size=(3, target.size))
    assert_equal_but_for_a_constant(
        [logp({"position": each}) for each in positions], [*map(expected, positions)]
    )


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
    assert [each.name for each in built.free_RVs] == names.split()
    tree = pm.sample_prior_predictive(30, built, random_seed=0)
    np.testing.assert_array_equal(tree["observed_data"]["y"], Y)
    assert tree["prior_predictive"]["y"].sizes == {"chain": 1, "draw": 30, "row": len(Y)}
    assert np.isfinite(tree["prior_predictive"]["y"]).all()


def test_the_normals_that_stand_in_for_flat_priors_are_as_wide_as_stated(interpreted):
    gaussian, known = fitted("gaussian").to_pymc(), fitted("known").to_pymc()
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
    fit = bc.fit(X, Y, "evidence:plug_in", "linear", "constant", input_sd=0.2, target_sd=ERRORS)
    with pytest.warns(UserWarning, match="slopes are flattened"):
        built = fit.to_pymc()
    slope = fit.coefficients().shrunk_estimate.iloc[1]
    found = built["noise_scale"].eval({built["extra_sd"]: 2.0})
    # The square is averaged over a few draws of the slope.
    np.testing.assert_allclose(found**2 - 4 - ERRORS**2, (0.2 * slope) ** 2, rtol=0.02)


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
