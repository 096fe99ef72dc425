"""The binomial and the gamma likelihood, and offsets, against statsmodels, quadrature and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit

import bayes_compare as bc
from bayes_compare.models.binomial_prediction import BinomialPrediction
from bayes_compare.models.gamma_prediction import GammaPrediction
from bayes_compare.models.prediction import Prediction
from helpers import codes, designed, remedy, slow

BINOMIAL = {"likelihood": "binomial", "trials": "n"}
TRIPLES, BY_SUBJECT = designed("mixed-binary-triples")


def dishes(spread=0.0):
    rng, dose = np.random.default_rng(0), np.repeat(2.0 ** np.arange(7), 5)
    trials = rng.integers(20, 60, len(dose))
    dead = rng.binomial(trials, expit(1.5 * np.log(dose / 8) + rng.normal(0, spread, len(dose))))
    return pd.DataFrame({"dose": dose, "n": trials, "dead": dead})


def assert_matches(fit, expected, rtol=1e-3):
    np.testing.assert_allclose(fit.coefficients().estimate, expected.params, rtol=1e-3)
    np.testing.assert_allclose(fit.coefficients().sd, expected.bse, rtol=rtol)


@pytest.mark.parametrize("method", ["evidence", "map", "ml"])
def test_successes_match_a_generalised_linear_model(method):
    table = dishes()
    fit = bc.fit(table, method=method, model="dead ~ log(dose)", **BINOMIAL)
    assert_matches(
        fit,
        smf.glm("dead + I(n - dead) ~ np.log(dose)", table, family=sm.families.Binomial()).fit(),
    )
    assert not fit.checks


def test_an_equation_is_for_the_probability_and_takes_a_dose_of_zero():
    table = pd.concat(
        [dishes(), pd.DataFrame({"dose": [0.0], "n": 30, "dead": 0})], ignore_index=True
    )
    found = bc.fit(table, model="dead = 1/(1 + (lc50/dose)^hill)", **BINOMIAL).coefficients()
    terms = bc.fit(dishes(), model="dead ~ log(dose)", **BINOMIAL)
    expected = terms.derive(["exp(-intercept/`log(dose)`)", "`log(dose)`"])
    np.testing.assert_allclose(found[["estimate", "sd"]], expected[["estimate", "sd"]], rtol=5e-3)
    read_back = terms.invert(0.5).iloc[0]
    np.testing.assert_allclose(
        [read_back.lower, read_back.upper],
        expected.iloc[0][["lower", "upper"]].astype(float),
        rtol=0.01,
    )


def test_a_prediction_is_out_of_the_rows_trials_or_else_a_probability():
    fit = bc.fit(dishes(), model="dead ~ log(dose)", **BINOMIAL)
    one, by_column, given = (
        fit.predict({"dose": [8]}),
        fit.predict({"dose": [8], "n": [40]}),
        fit.predict({"dose": [8]}, trials=40),
    )
    assert 0.4 < one.function_lower < one["mean"] < one.function_upper < 0.6
    assert by_column.identical(given)
    np.testing.assert_allclose(given["mean"], 40 * one["mean"])
    assert (given.lower, given.upper) == pytest.approx(
        stats.binom(40, one["mean"].item()).interval(0.95), abs=1
    )
    rows = {"dose": [8], "n": [40]}
    assert fit.covariance(rows).item() == pytest.approx(given.function_sd.item() ** 2)
    assert fit.slope(rows).estimate.item() == pytest.approx(
        40 * fit.slope({"dose": [8]}).estimate.item()
    )
    assert fit.to_datatree(rows)["predictions"]["y"].mean() == pytest.approx(
        given["mean"].item(), rel=0.02
    )
    every = pd.DataFrame({"dose": 8, "n": 40, "dead": range(41)})
    assert np.exp(fit.log_density(every)).sum() == pytest.approx(1)


def normal(mean, function_sd, shared_sd):
    return Prediction(np.ones(1), *np.array([mean, function_sd**2, shared_sd**2])[:, None, None])


@pytest.mark.parametrize("trials", [1, 12, 300, 50_000])
@pytest.mark.parametrize(("mean", "shared_sd"), [(0.5, 0.0), (-2.0, 0.8)])
def test_the_distribution_of_successes_matches_quadrature(trials, mean, shared_sd):
    found = BinomialPrediction(normal(mean, 0.1, shared_sd), np.array([float(trials)]))
    nodes = stats.norm.ppf((np.arange(40_000) + 0.5) / 40_000)
    exact = stats.binom(trials, expit(mean + np.hypot(0.1, shared_sd) * nodes))
    for probability in (0.025, 0.5, 0.975):
        at = found.quantile(probability)
        assert found.cdf(at) == pytest.approx(exact.cdf(at).mean(), abs=0.006)
        assert found.log_density(at) == pytest.approx(np.log(exact.pmf(at).mean()), abs=0.06)
    assert found.mean == pytest.approx(exact.mean().mean(), rel=0.01)
    assert found.total_sd**2 == pytest.approx(exact.var().mean() + exact.mean().var(), rel=0.03)


@pytest.mark.parametrize("shape", [0.4, 5, 3000])
@pytest.mark.parametrize("shared_sd", [0.0, 0.6])
def test_the_distribution_of_a_gamma_variable_matches_quadrature(shape, shared_sd):
    found = GammaPrediction(normal(1.0, 0.1, shared_sd), np.full(3, float(shape)))
    nodes = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    exact = stats.gamma(shape, scale=np.exp(1 + np.hypot(0.1, shared_sd) * nodes) / shape)
    for probability in (0.025, 0.5, 0.975):
        at = found.quantile(probability)
        assert exact.cdf(at).mean() == pytest.approx(probability, abs=0.004)
        assert found.log_density(at) == pytest.approx(np.log(exact.pdf(at).mean()), abs=0.05)
    first, second = (exact.rvs(random_state=seed) for seed in (0, 1))
    crps = (
        np.abs(first - 2).mean()
        - np.abs(first - np.random.default_rng(0).permutation(second)).mean() / 2
    )
    assert found.crps(np.array([2.0])) == pytest.approx(crps, rel=0.06)


def test_small_groups_of_0_and_1_have_the_maximum_of_their_exact_likelihood():
    nodes = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    x, signs = (
        TRIPLES.x.to_numpy().reshape(-1, 3, 1),
        2 * TRIPLES.y.to_numpy().reshape(-1, 3, 1) - 1,
    )

    def cost(at):
        return -np.log(
            expit(signs * (at[0] + at[1] * x + at[2] * nodes)).prod(axis=1).mean(axis=1)
        ).sum()

    fit = bc.fit(TRIPLES, method="ml", **BY_SUBJECT)
    found = [*fit.coefficients().estimate, *fit.variance_components().estimate]
    np.testing.assert_allclose(found, minimize(cost, [0, 0, 1]).x, rtol=0.01)


def test_the_mean_of_one_trial_is_its_probability():
    fit, new = (
        bc.fit(TRIPLES[:30], model="y ~ x", likelihood="binomial"),
        pd.DataFrame({"x": [-3.0, 0, 3], "y": 1}),
    )
    found = fit.predict(new)
    np.testing.assert_allclose(found["mean"], np.exp(fit.log_density(new)), rtol=0.01)
    np.testing.assert_allclose(found.total_sd**2, found["mean"] * (1 - found["mean"]))


def test_a_small_groups_own_log_odds_have_their_posterior_mean():
    fit, effects = bc.fit(TRIPLES, method="ml", **BY_SUBJECT), np.linspace(-12, 12, 481)
    (intercept, slope), sd = fit.coefficients().estimate, fit.variance_components().estimate.item()
    x, signs = (
        TRIPLES.x.to_numpy().reshape(-1, 3, 1),
        2 * TRIPLES.y.to_numpy().reshape(-1, 3, 1) - 1,
    )
    mass = expit(signs * (intercept + slope * x + effects)).prod(axis=1) * stats.norm.pdf(
        effects, 0, sd
    )
    found = fit.by_group().loc["subject", "intercept"].estimate.rename(int).sort_index()
    np.testing.assert_allclose(found, intercept + mass @ effects / mass.sum(axis=1), atol=0.03)


@pytest.mark.slow
def test_there_evidence_agrees_with_hmc():
    fits = [
        bc.fit(TRIPLES, method=each, **BY_SUBJECT)
        for each in ("evidence", "hmc:chains=2:retry=false")
    ]
    found, expected = (each.coefficients() for each in fits)
    np.testing.assert_array_less(abs(found.estimate - expected.estimate), 0.35 * expected.sd)
    np.testing.assert_allclose(found.sd, expected.sd, rtol=0.15)
    np.testing.assert_allclose(*(each.variance_components().estimate for each in fits), rtol=0.1)


def test_where_quadrature_cannot_correct_it_the_approximation_is_not_trusted():
    table = TRIPLES.assign(visit=np.arange(300) % 3)
    fit = bc.fit(table, method="ml", model="y ~ x + (1|subject) + (1|visit)", likelihood="binomial")
    assert not fit.trusted
    assert remedy(fit, "poor-approximation") == {"method": "hmc"}


def test_overdispersion_is_found_and_cured():
    table = dishes(0.8)
    fit = bc.fit(table, model="dead ~ log(dose)", **BINOMIAL)
    cured = bc.fit(table, model="dead ~ log(dose)", **BINOMIAL, **remedy(fit, "overdispersed"))
    assert not cured.checks
    parts = cured.variance_components().loc["group sd[intercept]"]
    assert parts.lower < 0.7 < parts.upper  # The sd of the 35 effects that were drawn.
    quasi = smf.glm("dead + I(n - dead) ~ np.log(dose)", table, family=sm.families.Binomial()).fit()
    np.testing.assert_allclose(
        cured.coefficients().sd, quasi.bse * np.sqrt(quasi.pearson_chi2 / 33), rtol=0.2
    )


@pytest.mark.parametrize("words", [(False, True), ("FALSE", "TRUE"), ("No", "yes")])
def test_a_target_of_true_and_false_is_one_of_ones_and_zeros(words):
    table = TRIPLES.assign(y=np.array(words)[TRIPLES.y])
    found, expected = (
        bc.fit(each, model="y ~ x", likelihood="binomial") for each in (table, TRIPLES)
    )
    np.testing.assert_array_equal(found.log_density(table), expected.log_density(TRIPLES))


def test_perfect_separation_is_not_trusted():
    x = np.arange(20.0)
    fit = bc.fit(x, x > 9, model="~ x", likelihood="binomial")
    assert not fit.trusted
    assert "perfectly separated" in fit.warnings[0]
    assert "separation" not in codes(
        bc.fit(x, x > 9, likelihood="binomial", **remedy(fit, "separation"))
    )


@pytest.mark.parametrize("method", ["evidence", slow("hmc")])
def test_gamma_matches_a_generalised_linear_model(method):
    """Its standard errors are wider by the doubt about the shape, and take the observed curvature."""
    table = pd.concat([designed("terms-gamma", seed)[0] for seed in range(6)], ignore_index=True)
    found = bc.fit(table, method=method, model="y ~ x", likelihood="gamma")
    expected = smf.glm("y ~ x", table, family=sm.families.Gamma(sm.families.links.Log())).fit()
    np.testing.assert_array_less(
        abs(found.coefficients().estimate - expected.params.values), 0.2 * expected.bse
    )
    np.testing.assert_allclose(found.coefficients().sd, expected.bse, rtol=0.15)
    shape = found.variance_components().loc["shape"]
    assert shape.lower < 2 < shape.upper


def test_an_offset_makes_a_rate():
    table = designed("mixed-rate-6")[0]
    fit = bc.fit(
        table, model="y ~ age + offset(log(years))", likelihood="poisson", dependence="none"
    )
    assert_matches(
        fit, smf.glm("y ~ age", table, family=sm.families.Poisson(), exposure=table.years).fit()
    )
    short, long = fit.predict({"age": [0, 0], "years": [10, 30]})["mean"].values
    assert long == pytest.approx(3 * short)


@pytest.mark.parametrize("method", ["evidence", "map", "ml"])
def test_under_gaussian_noise_an_offset_is_taken_from_the_target(method):
    table = designed("mixed-rate-6")[0]
    found = bc.fit(
        table, method=method, model="y ~ age + offset(years/20)", noise="constant"
    ).coefficients()
    expected = bc.fit(
        table.age, table.y - table.years / 20, method, "~ age", "constant"
    ).coefficients()
    np.testing.assert_allclose(
        found[["estimate", "lower"]], expected[["estimate", "lower"]], rtol=1e-3
    )


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"n": 20}, {}, "more successes than trials"),
        ({"n": 0}, {}, "Trials are a whole number of at least 1"),
        ({"n": 60.5}, {}, "Trials are a whole number"),
        ({"dead": np.linspace(0, 1, 35)}, {}, "For a proportion, give the successes"),
        ({}, {"trials": None}, "must be 0 or 1"),
        ({}, {"likelihood": "gaussian"}, "Trials need --likelihood binomial"),
        ({}, {"trials": "size"}, "no column 'size'"),
        ({}, {"weights": "n"}, "cannot be fitted with weights"),
        ({"dead": np.arange(35) % 2}, {"trials": None, "group": "row"}, "single trial"),
        (
            {"dead": np.arange(35)},
            {"likelihood": "gamma", "trials": None},
            "above zero, and dead is 0",
        ),
        (
            {"n": np.arange(35)},
            {"likelihood": "poisson", "trials": None, "model": "dead ~ offset(log(n))"},
            "An exposure must be above zero",
        ),
    ],
)
def test_bad_input_gets_its_own_message(changes, options, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(dishes().assign(**changes), **{"model": "dead ~ log(dose)"} | BINOMIAL | options)
