"""The parts of the curve and likelihood contracts that no shipped family uses."""

from dataclasses import asdict, dataclass
from unittest.mock import patch

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import curve_fit, minimize

import bayes_compare as bc
from bayes_compare.models.curves import CURVES, FAMILIES, Curve, Family, register_curve
from bayes_compare.models.curves.network import Network
from bayes_compare.models.curves.polynomial import Polynomial
from bayes_compare.models.curves.sum import Sum
from bayes_compare.models.likelihoods import Likelihood
from bayes_compare.models.likelihoods.student import Student
from bayes_compare.models.weight_prior import FLAT, Block, Normal, Shared
from helpers import differences, function_variance, second_differences, slow, wave

NEW = np.array([-2.5, 0.3, 2.0])
ALPHA, BETA = 3.0, 9.0
HMC = "hmc:chains=2:draws=1000"
PRIORS = {"shared": Shared(), "known": Normal(0.05), "flat": FLAT}


def sines(x, count):
    return np.sin(np.outer(x, np.arange(1, count + 1)))


@dataclass(frozen=True)
class Sines(Curve):
    """A basis with no intercept. `priors` names the prior of each weight."""

    priors: str

    kind = "sines"

    def blocks(self, grouping):
        return [Block(f"sine_{n}", 1, PRIORS[each]) for n, each in enumerate(self.priors.split())]

    def features(self, x):
        return sines(x[:, 0], self.size)

    def state(self):
        return asdict(self)


def decay(x, height, rate):
    return height * np.exp(-rate * x)


@dataclass(frozen=True)
class Decay(Curve):
    """Not linear in its weights, and with one mode."""

    kind, linear = "decay", False

    def blocks(self, grouping):
        return [Block("height", 1, FLAT), Block("rate", 1, FLAT)]

    def features(self, x):
        return x

    def forward(self, xp, weights, features):
        return weights[0] * xp.exp(-weights[1] * features[:, 0])

    def jacobian_at(self, weights, features):
        fall = np.exp(-weights[1] * features[:, 0])
        return np.column_stack([fall, -weights[0] * features[:, 0] * fall])

    def initial(self, rng):
        return np.ones(2)

    def state(self):
        return {}


@pytest.fixture
def spec_for():
    """Registers a curve for one test, and returns its spec."""

    def register(curve):
        FAMILIES["own"] = Family("own:K", "", lambda *_: curve, lambda *_: curve.size)
        return "own:1"

    with patch.dict(CURVES), patch.dict(FAMILIES):
        register_curve(Sines)
        register_curve(Decay)
        yield register


def line_and_sines(x):
    return np.column_stack([np.ones(len(x)), x, sines(x, 2)])


# Each curve, its design matrix, and each weight's prior precision when α is ALPHA.
BASES = {
    "no intercept": (Sines("shared shared shared"), lambda x: sines(x, 3), [ALPHA] * 3),
    "flat weight last": (Sines("shared shared flat"), lambda x: sines(x, 3), [ALPHA, ALPHA, 0]),
    "all known": (Sines("known known"), lambda x: sines(x, 2), [400, 400]),
    "all flat": (Sines("flat flat"), lambda x: sines(x, 2), [0, 0]),
    "one of each": (Sines("known flat shared"), lambda x: sines(x, 3), [400, 0, ALPHA]),
    "sum": (Sum(Polynomial(1, 1), Sines("known shared")), line_and_sines, [0, ALPHA, 400, ALPHA]),
    "sum with two intercepts": (
        Sum(Polynomial(1, 1), Polynomial(1, 2)),
        lambda x: np.column_stack([x**0, x, x**0, x, x**2]),
        [0, *[ALPHA] * 4],
    ),
}


def dense_posterior(design, y, precisions, beta):
    covariance = np.linalg.inv(beta * design.T @ design + np.diag(precisions))
    return beta * covariance @ design.T @ y, covariance


def dense_log_evidence(design, y, precisions, beta):
    """The Gaussian density of y. A flat prior is a very wide normal, rescaled to the density one."""
    precisions, wide = np.array(precisions, float), 1e-6
    flat = precisions == 0
    covariance = design / np.where(flat, wide, precisions) @ design.T + np.eye(len(y)) / beta
    quadratic = y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(2 * np.pi * covariance)[1]
    return (flat.sum() * np.log(2 * np.pi / wide) - quadratic) / 2


def fit_at_fixed_precisions(spec, method, x, y):
    prior = bc.Prior(weight_precision=ALPHA, noise_precision=BETA)
    return bc.fit(x, y, method, spec, "constant", prior=prior, scale=False)


@pytest.mark.parametrize("method", ["evidence", "map", "ml", slow(HMC)])
@pytest.mark.parametrize("name", BASES)
def test_at_fixed_precisions_a_basis_has_the_dense_posterior(spec_for, name, method):
    (curve, design, precisions), (x, y) = BASES[name], wave(40)
    mean, covariance = dense_posterior(design(x), y, precisions, BETA)
    sd = np.sqrt(function_variance(design(NEW), covariance))
    found = fit_at_fixed_precisions(spec_for(curve), method, x, y).predict(NEW)
    # Four standard errors of the mean of 2,000 independent draws.
    tolerance = 4 / np.sqrt(2000) if method == HMC else 1e-6
    np.testing.assert_array_less(abs(found["mean"] - design(NEW) @ mean), tolerance * sd)
    np.testing.assert_allclose(found.function_sd, sd, rtol=tolerance)


@pytest.mark.parametrize("name", BASES)
def test_the_evidence_is_the_dense_density_of_the_targets(spec_for, name):
    (curve, design, precisions), (x, y) = BASES[name], wave(40)
    fit = fit_at_fixed_precisions(spec_for(curve), "evidence", x, y)
    expected = dense_log_evidence(design(x), y, precisions, BETA)
    assert fit.ranking().log_evidence.item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", BASES)
def test_the_bootstrap_is_an_ensemble_of_dense_fits(spec_for, name):
    (curve, design, precisions), (x, y) = BASES[name], wave(40)
    resamples = np.random.default_rng(1).integers(40, size=(2000, 40))
    members = [dense_posterior(design(x[at]), y[at], precisions, BETA)[0] for at in resamples]
    curves = members @ design(NEW).T
    found = fit_at_fixed_precisions(spec_for(curve), "bootstrap:replicates=400", x, y).predict(NEW)
    tolerance, sd = 4 * np.sqrt(1 / 400 + 1 / 2000), curves.std(axis=0)
    np.testing.assert_array_less(abs(found["mean"] - curves.mean(axis=0)), tolerance * sd)
    np.testing.assert_allclose(found.function_sd, sd, rtol=tolerance)


@pytest.mark.parametrize("name", ["no intercept", "flat weight last"])
def test_exact_needs_no_leading_intercept(spec_for, name):
    (curve, design, precisions), (x, y) = BASES[name], wave(40)
    mean, covariance = dense_posterior(design(x), y, precisions, BETA)
    found = fit_at_fixed_precisions(spec_for(curve), "exact", x, y).predict(NEW)
    np.testing.assert_allclose(found["mean"], design(NEW) @ mean)
    np.testing.assert_allclose(found.function_sd**2, function_variance(design(NEW), covariance))


def test_each_curve_of_a_sum_gets_the_precision_that_maximises_the_evidence(spec_for):
    x, y = wave(60)
    y, design = y + 0.2 * x, line_and_sines(x)

    def cost(logs):
        first, second, beta = np.exp(logs)
        hyperprior = stats.gamma(0.1, scale=100).logpdf([first, second]).sum() + logs[:2].sum()
        return -dense_log_evidence(design, y, [0, first, second, second], beta) - hyperprior

    expected = np.exp(minimize(cost, np.zeros(3), method="Nelder-Mead", tol=1e-5).x)
    spec = spec_for(Sum(Polynomial(1, 1), Sines("shared shared")))
    fit = bc.fit(x, y, "evidence", spec, "constant", scale=False)
    found = [*fit.parts[0].posterior.weight_precisions[0], fit.diagnostics["noise_precision"]]
    np.testing.assert_allclose(found, expected, rtol=0.01)


@pytest.mark.parametrize("second", [Decay(), Network(1, 2)], ids=["decay", "network"])
def test_a_sum_with_a_nonlinear_curve_has_the_right_values_and_derivatives(second):
    curve, rng = Sum(Polynomial(1, 1), second), np.random.default_rng(0)
    x, weights = rng.normal(size=(7, 1)), rng.normal(size=curve.size)
    cotangent = rng.normal(size=7)

    def values(w):
        return w[0] + w[1] * x[:, 0] + second.values(w[None, 2:], x)[0]

    assert (curve.linear, curve.multimodal) == (False, second.multimodal)
    np.testing.assert_allclose(curve.values(weights[None], x)[0], values(weights))
    np.testing.assert_allclose(curve.jacobian(weights, x), differences(values, weights), atol=1e-8)
    np.testing.assert_allclose(
        curve.second_order_term(weights, curve.features(x), cotangent),
        second_differences(lambda w: cotangent @ values(w), weights),
        atol=1e-5,
    )


def test_a_sum_must_start_with_a_basis():
    with pytest.raises(ValueError, match="must be linear"):
        Sum(Decay(), Polynomial(1, 1))


NONLINEAR = {
    "decay": (Decay(), decay, [3.0, 0.8]),
    "decay to a level": (
        Sum(Polynomial(1, 0), Decay()),
        lambda x, level, height, rate: level + decay(x, height, rate),
        [1.0, 3.0, 0.8],
    ),
}


@pytest.mark.parametrize("method", ["evidence", "map", "ml", "bootstrap:replicates=200", slow(HMC)])
@pytest.mark.parametrize("name", NONLINEAR)
def test_a_nonlinear_curve_agrees_with_curve_fit(spec_for, name, method):
    curve, formula, truth = NONLINEAR[name]
    x, new = np.linspace(0, 5, 100), np.array([0.5, 2.0, 4.0])
    y = formula(x, *truth) + 0.05 * np.random.default_rng(0).standard_normal(100)
    weights, covariance = curve_fit(formula, x, y, truth)
    if method == "ml":
        covariance *= 1 - len(truth) / len(x)
    else:
        # The variance of Student's t, since the noise is estimated.
        covariance *= (len(x) - len(truth)) / (len(x) - len(truth) - 2)
    sd = np.sqrt(function_variance(differences(lambda w: formula(new, *w), weights), covariance))
    fit = bc.fit(x, y, method, spec_for(curve), "constant", scale=False)
    found = fit.predict(new)
    # Draws know the mean to a tenth of an sd. map takes its curvature at the mode of ln β.
    tolerance = {"evidence": 1e-3, "ml": 1e-3, "map": 0.02}.get(method, 0.25)
    assert fit.trusted
    np.testing.assert_array_less(abs(found["mean"] - formula(new, *weights)), tolerance * sd)
    np.testing.assert_allclose(found.function_sd, sd, rtol=tolerance)


@pytest.mark.parametrize("curve", [BASES["sum"][0], NONLINEAR["decay to a level"][0]])
def test_a_sum_is_saved_with_both_its_curves(spec_for, curve, tmp_path, monkeypatch):
    x = np.linspace(0, 5, 40)
    y = 1 + decay(x, 3, 0.8) + 0.05 * np.random.default_rng(0).standard_normal(40)
    result = bc.compare(x, y, model=spec_for(curve), noise="constant", methods="evidence", folds=0)
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    result.save(tmp_path)
    loaded = bc.load(tmp_path).fits["evidence"]
    assert loaded.parts[0].model.mean == curve
    assert loaded.predict(x).identical(result.fits["evidence"].predict(x))


def test_a_basis_with_no_intercept_is_refused_where_one_is_needed(spec_for):
    spec = spec_for(Sines("shared shared"))
    with pytest.raises(bc.InputError, match="cannot be a noise curve"):
        bc.fit(*wave(40), "ml", "linear", spec)
    with pytest.raises(bc.InputError, match="starts with an intercept"):
        bc.fit(*wave(40), "ml", spec, likelihood="mixture:2")


@pytest.mark.parametrize("dof", [2.01, 3.0, 8.0, 400.0])
def test_the_information_by_quadrature_is_students_closed_form(dof):
    found = Likelihood.information(Student(), dof)
    np.testing.assert_allclose(found, Student().information(dof), rtol=1e-4)
