"""Every method on every pair of a likelihood and a kind of rows.

test_definition.py checks `evidence`'s solvers against the PyMC model, and `hmc` here samples that model.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import bayes_compare as bc
from bayes_compare.findings import has_fault
from crossed_models import NEW, PAIRS, Case, fitted, truth
from helpers import sites, slow

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

BOOTSTRAP, CONFORMAL = bc.Bootstrap(replicates=20), bc.Conformal(folds=3)
GROUPS, COUNTS = Case("terms", "gaussian", "groups"), Case("terms", "poisson", "independent")
SAMPLED = [
    Case("terms", "student", "groups"),
    Case("terms", "student", "series"),
    Case("terms", "student", "censored"),
    Case("terms", "gaussian", "censored series"),
    Case("equation", "negative-binomial", "groups"),
]


def assert_agrees(fit, case, shift, factor):
    """With `evidence`: the curves within `shift` of its sds, and the sds within a factor."""
    found, expected = fit.predict(NEW), fitted(case).predict(NEW)
    np.testing.assert_array_less(
        abs(found["mean"] - expected["mean"]), shift * expected.function_sd
    )
    np.testing.assert_array_less(
        abs(np.log(found.function_sd / expected.function_sd)), np.log(factor)
    )


@pytest.mark.parametrize("case", PAIRS, ids=str)
def test_evidence_recovers_the_curve(case):
    fit = fitted(case)
    found = fit.predict(NEW)
    # A line is off this curve by up to 1.2.
    allowed = 3 * found.function_sd + 1.2 * (case.curve == "terms")
    assert not has_fault(fit.checks)
    np.testing.assert_array_less(abs(found["mean"] - truth(NEW.x.values)), allowed)


@pytest.mark.parametrize("case", PAIRS, ids=str)
@pytest.mark.parametrize("method", ["map", "ml", slow(BOOTSTRAP)], ids=["map", "ml", "bootstrap"])
def test_the_other_methods_fit_the_same_model(method, case):
    fit = fitted(case, method)
    assert_agrees(fit, case, 1.5, 2.5)
    assert {"y", "function"} <= set(fit.to_pymc().named_vars)


@pytest.mark.slow
@pytest.mark.parametrize("case", SAMPLED, ids=str)
def test_hmc_agrees_with_evidence(case):
    assert_agrees(fitted(case, bc.HMC(chains=2, draws=200, tune=150, retry=False)), case, 0.6, 1.35)


@pytest.mark.slow
@pytest.mark.parametrize("case", [GROUPS, COUNTS], ids=str)
def test_variational_agrees_with_evidence(case):
    assert_agrees(fitted(case, bc.Variational(steps=1500, draws=400)), case, 0.6, 1.35)


@pytest.mark.parametrize("case", [GROUPS, COUNTS], ids=str)
def test_conformal_covers_the_rows(case):
    (x, y), fit = case.table(), fitted(case, CONFORMAL)
    found = fit.predict(x[["x"]])
    assert np.mean((found.lower.values <= y) & (y <= found.upper.values)) > 0.88
    assert (found.upper - found.lower < 8 * fitted(case).predict(x[["x"]]).total_sd).all()


@pytest.mark.parametrize("case", [GROUPS, COUNTS], ids=str)
def test_an_average_of_models_agrees_with_one(case):
    fit = bc.fit(*case.table(), **case.options | {"model": "average"})
    assert len({each.model.name for each in fit.parts}) > 1
    assert_agrees(fit, case, 2, 2)


class Wrapped:
    """A user's method, which hands the model to another."""

    name = "wrapped"

    def accepts(self, likelihood):
        return True

    def fit(self, model, data, rng):
        return bc.Evidence().fit(model, data, rng)


@pytest.mark.parametrize("case", [GROUPS, COUNTS], ids=str)
def test_a_users_method_is_given_the_whole_model(case):
    fit = fitted(case, Wrapped())
    assert not has_fault(fit.checks)
    assert_agrees(fit, case, 0.1, 1.1)


def test_a_users_method_that_ignores_the_groups_is_not_trusted():
    class LeastSquares:
        name = "own"

        def fit(self, model, data, rng):
            weights = np.linalg.lstsq(model.mean.features(data.x), data.y)[0]
            return bc.Fit.of(model, data, bc.Posterior(weights[None], [[0.0]]))

    fit = fitted(GROUPS, LeastSquares())
    assert not fit.trusted
    assert fit.checks[0].code == "dependence-ignored"


def test_a_users_noise_weights_play_no_part_for_counts():
    class Careless(Wrapped):
        def fit(self, model, data, rng):
            posterior = super().fit(model, data, rng).parts[0].posterior
            return bc.Fit.of(
                model, data, replace(posterior, noise_weights=0 * posterior.noise_weights)
            )

    found = fitted(COUNTS, Careless()).predict(NEW)
    np.testing.assert_allclose(found.noise_sd**2, found["mean"], rtol=1e-6)


@pytest.mark.parametrize(("groups", "trusted"), [(8, False), (30, True)])
def test_conformal_counts_groups_and_leaves_a_known_one_to_its_base(groups, trusted):
    x, y = sites(groups)
    base, fit = (
        bc.fit(x, y, each, "~ x", "constant", group="site") for each in ("evidence", CONFORMAL)
    )
    assert fit.trusted == trusted
    for found, expected in (
        (fit.predict(x), base.predict(x)),
        (fit.invert(2.0, 3), base.invert(2.0, 3)),
    ):
        np.testing.assert_allclose(
            found.upper - found.lower, expected.upper - expected.lower, rtol=0.05
        )


def test_under_students_t_a_small_groups_band_holds_its_posterior():
    """By quadrature over each group's offset, at the fit's own hyperparameters."""
    rng, group = np.random.default_rng(0), np.arange(40).repeat([10] * 10 + [2, 3] * 15)
    x = pd.DataFrame({"x": rng.uniform(0, 1, len(group)), "site": group})
    y = 2 * x.x.values + rng.normal(0, 2, 40)[group] + 0.2 * rng.standard_t(3, len(group))
    y[100] += 3
    fit = bc.fit(x, y, model="~ x", noise="constant", group="site", likelihood="student")
    parts, (intercept, slope) = fit.variance_components().estimate, fit.coefficients().estimate
    noise = stats.t(parts["degrees of freedom"], 0, parts["noise scale"])
    found, offsets = (
        fit.predict(pd.DataFrame({"x": 0.5, "site": range(40)})),
        np.linspace(-9, 9, 3001),
    )
    logs = (
        pd.DataFrame(noise.logpdf((y - intercept - slope * x.x.values)[:, None] - offsets))
        .groupby(group)
        .sum()
    )
    mass = softmax(
        logs.values + stats.norm.logpdf(offsets, 0, parts["group sd[intercept]"]), axis=1
    )
    curves = intercept + slope / 2 + offsets
    inside = (found.function_lower.values[:, None] < curves) & (
        curves < found.function_upper.values[:, None]
    )
    held = (mass * inside).sum(axis=1)
    assert held.mean() == pytest.approx(0.95, abs=0.015)
    assert held.min() > 0.9


def test_ml_keeps_the_variance_of_students_t_finite():
    x, y = sites()
    y[[7, 31, 55]] += [12, -15, 12]
    found, expected = (
        bc.fit(x, y, each, "~ x", "constant", group="site", likelihood="student")
        .predict([1.0])
        .noise_sd
        for each in ("ml", "evidence")
    )
    np.testing.assert_allclose(found, expected, rtol=0.4)
