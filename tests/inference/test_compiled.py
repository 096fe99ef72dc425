"""Each written-out density of `hmc` against the model that it stands for."""

import numpy as np
import pytest
from numba import njit
from threadpoolctl import threadpool_limits

import bayes_compare as bc
from bayes_compare.inference.objective import Objective
from bayes_compare.inference.process.peak import find_peak
from bayes_compare.inference.sampling import conjugate
from bayes_compare.inference.sampling.compiled.arithmetic import decay, entry
from bayes_compare.inference.sampling.compiled.process import process_density
from bayes_compare.inference.sampling.direct import direct
from bayes_compare.inference.sampling.general import general
from bayes_compare.inference.sampling.head import Head
from bayes_compare.inference.sampling.localised import localised
from bayes_compare.inference.sampling.potentials import pymc_model
from bayes_compare.inference.starts import held_mode
from bayes_compare.models.model import Point
from helpers import differences, run_python

pytestmark = pytest.mark.slow

ROWS = 40
OPTIONS = {
    "constant": {"noise": "constant"},
    "varying": {"noise": "rbf:3"},
    "known errors": {"noise": "linear", "target_sd": np.resize([0.05, 0.2, 0.2], ROWS)},
    "fixed α": {"noise": "linear", "prior": bc.Prior(weight_precision=2.0)},
    "fixed β": {"noise": "constant", "prior": bc.Prior(noise_precision=9.0)},
    "fixed α_u": {"noise": "linear", "prior": bc.Prior(noise_weight_precision=3.0)},
    "noise level": {"noise": "rbf:3", "prior": bc.Prior(noise_level=0.3)},
    "noise prior": {"noise": "constant", "prior": bc.Prior(noise_shape=2.0, noise_rate=0.5)},
}


def rows(inputs, count=ROWS, noise=0.2):
    """A quarter of them repeat an earlier row's inputs."""
    rng = np.random.default_rng(0)
    x = np.resize(rng.uniform(-3, 3, (count * 3 // 4, inputs)), (count, inputs))
    return x, np.sin(2 * x[:, 0]) + x[:, -1] + rng.normal(0, noise * np.exp(x[:, 0] / 3))


def problem(model, inputs, case, **sizes):
    fit = bc.fit(*rows(inputs, **sizes), "ml", model, transform="none", **OPTIONS[case])
    return fit.parts[0].model, fit.data


def assert_same_density(own, other, positions, tolerance=1e-7):
    """Up to a constant."""
    (values, gradients), (expected, slopes) = (
        zip(*map(each, positions), strict=True) for each in (own, other)
    )
    assert np.ptp(expected) > 0.1
    assert np.ptp(np.subtract(values, expected)) < tolerance
    np.testing.assert_allclose(gradients, slopes, atol=10 * tolerance, rtol=10 * tolerance)


def by_pymc(target):
    model = pymc_model(target)
    value, gradient = model.compile_logp(), model.compile_dlogp()
    return lambda at: (value({"position": at}), gradient({"position": at}))


def assert_same_process(model, data, tolerance=1e-7):
    peak = find_peak(model, data)
    target, axes = peak.hyperposterior, np.zeros((len(peak.theta), len(peak.factor)))
    axes[target.free] = peak.factor

    def by_numpy(position):
        theta = peak.theta + axes @ position
        return target.log_density(theta), target.gradient(theta) @ axes

    density = process_density(target, peak.theta, axes)
    positions = np.random.default_rng(0).normal(size=(4, len(peak.factor)))
    assert_same_density(density, by_numpy, positions, tolerance)
    assert density(1e4 * positions[0])[0] == -np.inf


@pytest.mark.parametrize("inputs", [1, 3])
@pytest.mark.parametrize("case", OPTIONS)
def test_a_process_has_the_density_of_its_dense_form(case, inputs):
    assert_same_process(*problem("gp", inputs, case))


@pytest.mark.parametrize("inputs", [1, 2])
def test_a_process_with_next_to_no_noise_keeps_its_digits(inputs):
    assert_same_process(*problem("gp", inputs, "constant", noise=1e-6), 1e-2)


@pytest.mark.parametrize("case", OPTIONS)
def test_a_network_has_the_density_of_its_pymc_model(case, interpreted):
    rng = np.random.default_rng(0)
    target = general(*problem("mlp:3", 2, case), True, rng)
    assert_same_density(target.density, by_pymc(target), [target.start(rng) for _ in range(3)])


@pytest.mark.parametrize("model", ["mlp:3", "poly:2"])
def test_a_mixture_has_the_density_of_its_pymc_model(model, interpreted):
    fit, rng = bc.fit(*rows(2), "ml", model, likelihood="mixture:3"), np.random.default_rng(0)
    target = direct(fit.parts[0].model, fit.data, rng)
    assert_same_density(target.density, by_pymc(target), rng.normal(0, 0.5, (3, target.size)))


@pytest.mark.parametrize(
    "prior",
    [
        bc.Prior(),
        bc.Prior.flat(),
        bc.Prior(weight_precision=2.0),
        bc.Prior(noise_precision=9.0),
        bc.Prior(weight_precision=2.0, noise_precision=9.0),
    ],
)
def test_a_conjugate_model_has_the_density_of_its_pymc_model(prior, interpreted):
    fit = bc.fit(*rows(1), "ml", "rbf:6", "constant", prior=prior)
    target = conjugate.collapsed(fit.parts[0].model, fit.data)
    positions = [[0.3, -1.0], [-2.0, 0.5], [9.0, 2.0], [-9.0, 0.1]]
    assert_same_density(target.density, by_pymc(target), np.array(positions))


@pytest.mark.parametrize("model", ["gp", "rbf:8", "rbf:50"])
@pytest.mark.parametrize("case", ["varying", "fixed α", "fixed α_u", "noise level"])
def test_local_axes_are_only_a_change_of_variables(model, case):
    """The Jacobian is found by differences. `rbf:50` has more weights than rows."""
    model, data = problem(model, 1, case)
    target, objective = localised(model, data, np.random.default_rng(0)), Objective(model, data)
    head = Head.at(objective, held_mode(objective, np.random.default_rng(0)))

    def point(position):
        posterior, alphas = target.read(position[None], None)[0], np.exp(head.logs(position))
        return Point(posterior.weights[0], posterior.noise_weights[0], alphas[:1], alphas[1:-1])

    def natural(position):
        at = point(position)
        return np.concatenate(
            [np.log(at.alphas), np.log(at.noise_alphas), at.noise_weights, at.weights]
        )

    def expected(position):
        """A coordinate that moves nothing is a standard normal."""
        jacobian = differences(natural, position)
        moves = jacobian.any(axis=0)
        volume = np.linalg.slogdet(jacobian[np.ix_(jacobian.any(axis=1), moves)])[1]
        value = model.log_joint(point(position), data) + volume - np.sum(position[~moves] ** 2) / 2
        return value, differences(lambda at: target.density(at)[0], position, 1e-2)

    positions = np.random.default_rng(1).normal(size=(3, target.size))
    assert_same_density(target.density, expected, positions, 2e-3)


def test_local_axes_give_the_posterior_of_the_collapsed_form():
    x, y = rows(1, 700)
    fits = [
        bc.fit(x, y, each, "rbf:40", "linear") for each in ("hmc", "hmc:form=collapsed:chains=2")
    ]
    assert fits[0].trusted
    found, expected = (each.predict(np.linspace(-3, 3, 13)) for each in fits)
    assert (abs(found["mean"] - expected["mean"]) < 0.15 * expected.function_sd).all()
    np.testing.assert_allclose(found.function_sd, expected.function_sd, rtol=0.1)
    np.testing.assert_allclose(found.noise_sd, expected.noise_sd, rtol=0.015)


def test_the_fast_exponential_has_every_digit():
    compiled = njit(lambda x: decay(x))
    x = np.append(np.geomspace(1e-300, 1e3, 500), np.linspace(0, 45, 500))
    np.testing.assert_allclose([*map(compiled, x)], np.expm1(-x), rtol=2e-15)


def test_code_that_cannot_be_kept_still_runs():
    """Numba finds no folder for a function that has no file, as on a read-only machine."""
    assert entry(eval("lambda x: x + 1"))(2) == 3


def sampled_sds():
    fit = bc.fit(*rows(2, 80), "hmc:draws=40:retry=false", "gp", "constant")
    return fit.predict(np.eye(2)).total_sd.values.tolist()


def test_chains_that_share_the_cores_give_the_same_draws(monkeypatch):
    import nutpie

    used, sample, found = [], nutpie.sample, []
    monkeypatch.setattr(
        nutpie,
        "sample",
        lambda model, **given: used.append(given["cores"]) or sample(model, **given),
    )
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(sampled_sds())
    assert used == [1, 2]
    assert found[0] == found[1]


def test_fresh_and_kept_code_give_the_same_draws_without_importing_pymc(tmp_path):
    code = "import sys, numpy as np, bayes_compare as bc\n" + (
        "x = np.linspace(0, 6, 30); y = np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 30)\n"
        "print(bc.fit(x, y, 'hmc:draws=40:retry=false').predict([3]).total_sd.item())\n"
        "print('pymc' in sys.modules)"
    )
    fresh, kept = (run_python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc"))
    assert fresh == kept
    assert fresh[1] == "False"
