"""Each quicker route to a number, against the plain one."""

import numpy as np
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

import bayes_compare as bc
from bayes_compare.comparison.agreement import distance
from bayes_compare.inference.solvers.dense.noise_floor import ResolvedErrors
from bayes_compare.inference.solvers.dense.noise_refits import refitted_noise
from bayes_compare.inference.solvers.dense.objective import Objective
from bayes_compare.inference.solvers.dense.refits import Ridge
from bayes_compare.inference.solvers.kernel.conditioning import conditioned
from bayes_compare.inference.threads import cores, one_thread
from bayes_compare.models.prediction import Prediction
from helpers import optimum_of, wave


def problem(x, y, model, noise, method="ml", **options):
    fit = bc.fit(x, y, method, model, noise, **options)
    return fit.parts[0].model, fit.data


def resamples(rows, count):
    return (
        np.random.default_rng(0).multinomial(rows, np.full(rows, 1 / rows), count).astype(np.uint8)
    )


@pytest.mark.parametrize(("sd", "tolerance"), [(0.3, 1e-8), (1e-6, 1e-2)])
def test_the_filter_gives_the_density_of_the_matrix(sd, tolerance):
    x, y = wave(40, noise=sd)
    optimum = optimum_of(
        *problem(np.append(x, x[:8]), np.append(y, y[:8] + sd), "gp", "linear", "evidence:plug_in")
    )
    thetas = (
        optimum.theta
        + np.random.default_rng(0).normal(size=(6, len(optimum.theta))) @ optimum.factor.T
    )
    thetas[0, 0], thetas[1, 0] = 100.0, -30.0
    expected = [*map(optimum.hyperposterior.log_density, thetas)]
    assert np.isfinite(expected).sum() == 5
    np.testing.assert_allclose(
        optimum.hyperposterior.log_densities(thetas), expected, 1e-9, tolerance
    )


@pytest.mark.parametrize("copies", [0, 15])
def test_the_fitted_function_and_leverage_are_those_of_the_posterior(copies):
    x, y = (np.append(each, each[:copies]) for each in wave(40))
    model, data = problem(x, y, "gp", "linear", "evidence:plug_in", likelihood="student")
    optimum = optimum_of(model, data)
    logs, alpha, u = optimum.hyperposterior.split(optimum.theta)
    own, posterior = conditioned(optimum.model, data, logs, alpha, data.y, optimum.noise(u))
    function, variance = posterior.moments(own.mean, data.x)
    assert len(optimum.hyperposterior.y) == 40
    np.testing.assert_allclose(
        optimum._fitted[:2], [function, variance / optimum.noise(u)], atol=1e-6
    )


def test_resamples_solved_by_their_rows_are_ridge_regressions(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 120))
    model, data = problem(x, x[:, :9].sum(axis=1) + rng.normal(size=150), "linear", "constant")
    ridge, counts, design = (
        Ridge(Objective(model, data)),
        resamples(150, 3),
        model.mean.features(data.x),
    )
    penalty = np.diag(ridge.diagnostics["penalty"] * (np.arange(121) > 0))
    expected = [
        np.linalg.solve(design.T * n @ design + penalty, n * data.y @ design) for n in counts
    ]
    monkeypatch.delattr(np.linalg, "solve")  # Which the other route would need.
    np.testing.assert_allclose(ridge.pairs(counts), expected, atol=1e-9)


@pytest.mark.parametrize("prior", [bc.Prior(), bc.Prior(noise_shape=3.0, noise_rate=0.5)])
def test_noise_curves_refitted_together_are_those_refitted_alone(prior):
    model, data = problem(*wave(60), "rbf:8", "rbf:4", prior=prior)
    squares = np.random.default_rng(0).normal(0, np.exp(data.x[:, 0])) ** 2
    errors = ResolvedErrors(squares, np.ones(60), 0.05, doubt=np.full(60, 2.0), weight=0.25)
    objective, counts = Objective(model, data), resamples(60, 12)
    arguments = model.noise_prior.precisions(np.ones(1)), np.zeros(model.noise.size)
    expected = [objective.fit_noise(errors.weighted(each), *arguments) for each in counts]
    assert np.ptp(expected, axis=0).min() > 0.1
    np.testing.assert_allclose(
        refitted_noise(objective, errors, *arguments, counts), expected, atol=1e-3
    )


@pytest.mark.parametrize(
    ("shift", "sd"), [(0.1, 1), (0, 0.55), (0.3, 0.02), (0, 3), (0, 30), (4, 1)]
)
def test_the_distance_between_predictions_is_the_largest_gap(shift, sd):
    own, truth = (
        Prediction(np.ones(1), *np.array([mean, 0.0, each**2])[:, None, None])
        for mean, each in ((shift, sd), (0.0, 1.0))
    )
    grid = np.linspace(-10, 10, 100_001)
    expected = np.abs(stats.norm.cdf(grid, shift, sd) - stats.norm.cdf(grid)).max()
    assert distance(own, truth).item() == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_cores_are_those_that_blas_was_allowed(threads):
    with threadpool_limits(threads), one_thread(), one_thread():
        assert cores() == threads
        with one_thread(alone=False), one_thread():
            assert cores() == 1
