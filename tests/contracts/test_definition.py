"""The PyMC model defines every model. It is checked against SciPy, and every faster path against it."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import bayes_compare as bc
from bayes_compare.inference.sampling.density import Density, Whitened, sampled_model
from bayes_compare.inference.sampling.target import Target
from bayes_compare.inference.solvers.choice import solver_for
from bayes_compare.models import pymc_scope
from crossed_models import CASES, LIMIT, PAIRS, TRIALS, fitted
from helpers import differences, fan

pytestmark = [
    pytest.mark.usefixtures("interpreted"),
    pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning"),
]

X, Y = fan(24)
# Far from zero mean and unit scale, so that a slip in the units shows.
Y, ERRORS = 50 + 7 * Y, np.linspace(0.5, 3, 24)
# What the crossed models leave out: priors, noise curves, known errors and networks.
OTHERS = {
    "unscaled": {"scale": False},
    "fixed alpha": {"prior": bc.Prior(weight_precision=0.05)},
    "fixed beta": {"prior": bc.Prior(noise_precision=0.1)},
    "gamma noise": {"prior": bc.Prior(noise_shape=2, noise_rate=0.5, shared_intercept=True)},
    "varying": {"noise": "poly:1"},
    "stated level": {"noise": "rbf:2", "prior": bc.Prior(noise_level=3, noise_weight_precision=2)},
    "known": {"target_sd": ERRORS},
    "noisy inputs": {"model": "~ x", "input_sd": 0.4},
    "bounded": {"model": bc.Equation("a + b*sin(x)", bounds={"a": (0, np.inf), "b": (0, 30)})},
    "a dose of zero": {
        "model": bc.Equation(
            "a + b/(1 + (c/max(x, 0))^2)", bounds={"c": (0, np.inf)}, priors={"c": (1, 0.05)}
        )
    },
    "network": {"model": "mlp:2"},
    "noise network": {"noise": "mlp:2"},
}
TABLE = pd.DataFrame(
    {"x": X, "a": np.arange(24) // 6, "b": np.arange(24) % 3, "c": np.arange(24) % 4, "w": ERRORS}
)
TABLE["y"] = Y + np.array([5, -6, 1, 9])[TABLE.a] + np.array([-4, 3, 0, 6])[TABLE.c]
# And the terms of a formula.
FORMULAS = {
    "nested": {"model": "y ~ x + (1|a/b)"},
    "crossed": {"model": "y ~ x + (1 + x|a) + (1|c)"},
    "smooth": {"model": "y ~ s(x) + (1|a)"},
    "offset": {"model": "y ~ x + offset(w) + (1|a)"},
    "weights": {"model": "y ~ x", "weights": "w"},
    "noise terms": {"model": "y ~ x", "noise": "~ w"},
    "errors by row": {"model": "y ~ x", "input_sd": {"x": ERRORS / 8}},
}
OTHERS |= FORMULAS


def tiered(cases):
    """Each pair is in CI, and the rest of the cross in the third tier."""
    marks = {True: [pytest.mark.slow], False: [pytest.mark.calibration]}
    return [
        pytest.param(
            each,
            id=str(each),
            marks=[pytest.mark.stack] if each in PAIRS[::3] else marks[each in PAIRS],
        )
        for each in cases
    ]


def fit_of(case):
    if case in FORMULAS:
        return bc.fit(TABLE, **{"noise": "constant"} | FORMULAS[case])
    if case in OTHERS:
        return bc.fit(X, Y, **{"model": "rbf:2", "noise": "constant"} | OTHERS[case])
    return fitted(case)


def optimum_of(case):
    fit = fit_of(case)
    return solver_for(fit.parts[0].model, fit.data).for_sampling(np.random.default_rng(0), False)


@contextmanager
def density_of(optimum, collapsed=None, standardise=True):
    with sampled_model() as built:
        target = Target(optimum, collapsed, standardise)
        target.add_likelihood()
        yield target, Density(built, [target])


def series_covariance(fit, correlation):
    days = fit.data.structure.times
    return correlation ** (np.abs(np.subtract.outer(days, days)) / np.median(np.diff(days)))


def varied_by_scipy(fit, at):
    """The curve a·exp(b·x) where each group has its own a or b, and ln p of those groups' effects."""
    data, model, total = fit.data, fit.parts[0].model, 0.0
    values = {name: at[name] for name in model.mean.labels}
    for term, suffix in zip(model.dependence.terms, ("", "_2"), strict=False):
        effects = at[f"group_effects{suffix}"]
        total += stats.norm(0, at[f"group_sd{suffix}"]).logpdf(effects).sum()
        unit = model.mean.shift_unit(term.parameter) / data.scaling.target_scale
        values[term.parameter] = values[term.parameter] + unit * effects[data.groups]
    a, b = (values[name] if name in values else np.exp(values[f"log({name})"]) for name in "ab")
    mean = a * np.exp(b * data.inputs[:, 0])
    links = {
        "": lambda each: each,
        "log": np.log,
        "logit": lambda each: logit(each.clip(1e-12, 1 - 1e-12)),
    }
    return links[model.likelihood.link.name](mean), total


def by_scipy(case, fit, at):
    """ln p of the targets and of the rows' shared errors, from the PyMC model's named values."""
    data, mean, total = fit.data, at["function"], 0.0
    model = fit.parts[0].model
    if model.dependence and model.dependence.varies_parameters:
        mean, total = varied_by_scipy(fit, at)
    elif "group_effects" in at:
        effects = np.column_stack(
            [at[name] for name in ("group_effects", "group_slope_1") if name in at]
        )
        correlation = np.eye(effects.shape[1])
        correlation[correlation == 0] = at.get("group_partial_correlation", [])
        covariance = correlation * np.outer(at["group_sd"], at["group_sd"])
        total += stats.multivariate_normal(cov=covariance).logpdf(effects).sum()
        design = np.column_stack([np.ones(len(data)), data.x[:, 0]])[:, : effects.shape[1]]
        mean = mean + np.sum(design * effects[data.groups], axis=1)
    if "serial_correlation" in at:
        covariance = series_covariance(fit, at["serial_correlation"])
        variance = (1 - at.get("white_share", 0)) / at["noise_precision"]
        if "series" not in at:
            return total + stats.multivariate_normal(mean, variance * covariance).logpdf(
                data.target
            )
        total += stats.multivariate_normal(cov=covariance).logpdf(at["series"])
        mean = mean + np.sqrt(variance) * at["series"]
    if case.likelihood == "poisson":
        return total + stats.poisson(np.exp(mean)).logpmf(data.target).sum()
    if case.likelihood == "binomial":
        return total + stats.binom(TRIALS, expit(mean)).logpmf(data.target).sum()
    if case.likelihood == "gamma":
        return (
            total
            + stats.gamma(at["shape"], scale=np.exp(mean) / at["shape"]).logpdf(data.target).sum()
        )
    if case.own_scatter:
        size = at["size"]
        return total + stats.nbinom(size, size / (size + np.exp(mean))).logpmf(data.target).sum()
    noise = stats.t(at.get("degrees_of_freedom", np.inf), mean, at["noise_scale"])
    censored = ("censored" in case.rows) & (data.target == LIMIT)
    return total + np.where(censored, noise.logcdf(LIMIT), noise.logpdf(data.target)).sum()


@pytest.mark.parametrize("case", tiered(CASES))
def test_the_pymc_model_has_the_textbook_density(case):
    fit, rng = fitted(case), np.random.default_rng(0)
    built = fit.to_pymc()
    point = {
        name: each + rng.uniform(0.1, 0.4, each.shape)
        for name, each in built.initial_point().items()
    }
    named = [*built.free_RVs, *built.deterministics]
    latent = [
        each
        for each in built.basic_RVs
        if each.name in ("y", "series", "group_effects", "group_effects_2", "group_slope_1")
    ]
    outputs = [built.logp(latent), *built.replace_rvs_by_values(named)]
    found, *values = built.compile_fn(outputs, inputs=built.value_vars, on_unused_input="ignore")(
        point
    )
    at = {each.name: value for each, value in zip(named, values, strict=True)}
    assert found == pytest.approx(by_scipy(case, fit, at), rel=1e-6)


@pytest.mark.parametrize(
    "case",
    [*tiered(CASES), *(each for each in OTHERS if "network" not in each and each != "known")],
)
def test_each_solver_finds_the_mode_and_the_curvature_of_the_pymc_model(case):
    """In coordinates that the solver takes to be standard normal. Its curvature is exact for Gaussian
    rows and a linear curve, and otherwise an expected one."""
    optimum = optimum_of(case)
    with density_of(optimum) as (_, density):
        start, weights = density.start([optimum]), density.standard
        directions = np.random.default_rng(0).normal(size=(3, len(start))) * weights
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        gradient = density(start)[1]
        curvatures = [
            (gradient - density(start + 1e-3 * each)[1]) @ each / 1e-3 for each in directions
        ]
        whitened = Whitened.about(density, start, ~weights, True, 4.0)
        by_hyperparameters = whitened(0 * start)[1][~weights]
    model = optimum.model
    exact = model.mean.linear and model.likelihood.normal and optimum.data.censoring is None
    np.testing.assert_allclose(gradient[weights], 0, atol=0.01 if exact else 0.1)
    np.testing.assert_allclose(curvatures, 1, rtol=0.01 if exact else 0.3)
    # The density at the weights' mode is the hyperparameters' posterior, if the coordinates are exact.
    if exact:
        np.testing.assert_allclose(by_hyperparameters, 0, atol=0.1)


@pytest.mark.parametrize("case", [*tiered(CASES), *OTHERS])
def test_a_samplers_coordinates_are_only_a_change_of_variables(case):
    optimum, rng = optimum_of(case), np.random.default_rng(0)
    with density_of(optimum) as (target, density):
        start = density.start([optimum])
        positions = start + 0.1 * rng.normal(size=(2, len(start)))
        gaps = []
        for position in positions:
            jacobian = differences(lambda at: target.transformed(at)[0], position)
            gaps.append(np.linalg.slogdet(jacobian)[1] - target.transformed(position)[1])
            direction = rng.normal(size=len(start))
            ahead, behind = (density(position + step * direction)[0] for step in (1e-5, -1e-5))
            assert density(position)[1] @ direction == pytest.approx(
                (ahead - behind) / 2e-5, rel=1e-3, abs=5e-3
            )
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-4)


GAUSSIAN = [
    each
    for each in CASES
    if each.likelihood == "gaussian" and each.curve != "equation" and "censored" not in each.rows
]


@pytest.mark.parametrize(
    "case",
    [
        *tiered(GAUSSIAN),
        *(each for each in OTHERS if each not in ("bounded", "a dose of zero", "offset")),
    ],
)
def test_a_marginal_likelihood_is_the_integral_of_the_pymc_model(case, monkeypatch):
    monkeypatch.setattr(pymc_scope, "_WIDE_WEIGHT", 1e9)
    optimum, rng = optimum_of(case), np.random.default_rng(0)
    collapsed = optimum.collapsed(True)
    with density_of(optimum, collapsed, standardise=False) as (target, density):
        start = density.start([optimum])
        positions = start + np.outer([0, 0.5], rng.uniform(1, 2, len(start)))
        found, gradients = zip(*map(density, positions), strict=True)
        np.testing.assert_allclose(
            gradients[1], differences(lambda at: density(at)[0], positions[1]), rtol=1e-3, atol=1e-3
        )
    with density_of(optimum, standardise=False) as (joint, density):
        start, places = density.start([optimum]), dict(joint.places)
        kept = np.zeros(len(start), bool)
        for slot, at in target.places:
            kept[places[slot].stop - (at.stop - at.start) : places[slot].stop] = True
        expected = []
        for position in positions:
            start[kept] = position
            value, gradient = density(start)
            # The log density is quadratic in the rest.
            curvature = np.array(
                [gradient - density(start + step)[1] for step in np.eye(len(start))[~kept]]
            )
            curvature, gradient = curvature[:, ~kept], gradient[~kept]
            rise = gradient @ np.linalg.solve(curvature, gradient)
            expected.append(value + (rise - np.linalg.slogdet(curvature)[1]) / 2)
    assert abs(np.diff(expected)) > 0.01
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=1e-3)
