"""A coefficient is quoted without the shrinkage that predictions have."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import bayes_compare as bc
from helpers import fan, line, slow


def one_among_eight(rng):
    x = rng.standard_normal((60, 8))
    return x, 0.5 * x[:, 0] + rng.standard_normal(60), 0.5


def collinear(rng):
    a = rng.standard_normal(60)
    return np.column_stack([a, a + 0.1 * rng.standard_normal(60)]), a + rng.standard_normal(60), 1


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", "exact", slow("hmc")])
@pytest.mark.parametrize("problem", [one_among_eight, collinear])
def test_what_is_quoted_is_least_squares_and_what_predicts_is_shrunk(problem, method, tmp_path):
    x, y, _ = problem(np.random.default_rng(0))
    result = bc.compare(x, y, model="linear", noise="constant", methods=method, folds=0)
    result.save(tmp_path, report=False)
    fit, plain = result.fits[method], sm.OLS(y, sm.add_constant(x)).fit()
    table, ends = fit.coefficients(), ["estimate", "lower", "upper"]
    expected, within = np.column_stack([plain.params, plain.conf_int()]), 1e-3 * plain.bse.min()
    np.testing.assert_allclose(table[ends], expected, atol=within)
    saved = json.loads((tmp_path / "summary.json").read_text())["methods"][method]["parameters"]
    np.testing.assert_allclose(pd.DataFrame(saved).T[ends].astype(float), expected, atol=within)
    difference = plain.t_test(np.eye(len(table))[1] - np.eye(len(table))[2]).conf_int()
    np.testing.assert_allclose(fit.derive("x1 - x2")[ends[1:]], difference, atol=3 * within)
    np.testing.assert_allclose(
        fit.predict(x[:5])["mean"], sm.add_constant(x)[:5] @ table.shrunk_estimate
    )
    assert list(table.shrunk) == list(
        abs(table.shrunk_estimate - plain.params) > table.shrunk_sd / 2
    )


def test_with_groups_it_is_the_fit_under_a_flat_prior():
    x, y, _ = one_among_eight(np.random.default_rng(0))
    options = {"group": np.arange(60) // 5, "noise": "constant", "model": "linear"}
    table = bc.fit(x, y, **options).coefficients()
    flat = bc.fit(x, y, prior=bc.Prior.flat(), **options).coefficients()
    np.testing.assert_allclose(table[["lower", "upper"]], flat[["lower", "upper"]], atol=0.03)
    assert table.shrunk_estimate["x1"] < table.estimate["x1"] - 0.05


def test_with_no_row_to_spare_only_the_shrunk_values_are_given():
    x, y, _ = one_among_eight(np.random.default_rng(0))
    fit = bc.fit(x[:9], y[:9], model="linear", noise="constant")
    table = fit.coefficients()
    assert (
        table.lower.isna().all() and not table.estimable.any() and table.shrunk_lower.notna().all()
    )
    assert "too few" in fit.derive("x1").note.item()


@pytest.mark.parametrize("method", ["evidence", "exact", "bootstrap", "ml"])
def test_a_well_measured_slope_is_not_marked(method):
    assert not bc.fit(*line(200), method, "linear", "constant").coefficients().shrunk.any()


def test_weighing_rows_unequally_is_not_taken_for_shrinkage():
    x, y = line(200)
    sds = np.where(x > 8, 30.0, 0.5)
    wild = y + np.where(x > 8, 30.0, 0) * np.abs(np.random.default_rng(1).standard_normal(200))
    at, curve = fan(300)
    fits = [
        bc.fit(x, wild, model="linear", target_sd=sds),
        bc.fit(x, y + 40 * (x > 9.7), model="linear", noise="constant", likelihood="student"),
        bc.fit(at, curve - np.sin(at) + 3 * at, model="linear", noise="linear"),
    ]
    assert [fit.coefficients().shrunk.any() for fit in fits] == [False] * 3


UNSHRUNK = ["unshrunk_estimate", "unshrunk_se", "unshrunk_lower", "unshrunk_upper"]


def as_columns(found, level=0.95):
    return np.column_stack([found.params, found.bse, found.conf_int(1 - level)])


@pytest.mark.parametrize("method", ["evidence", "bootstrap"])
def test_the_unshrunk_columns_are_ordinary_least_squares(method):
    x, y, _ = one_among_eight(np.random.default_rng(0))
    x, y = 100 + 7 * x, 3 - 50 * y
    table = bc.fit(x, y, method, "linear", "constant").coefficients(0.9)
    assert list(table.columns[:5]) == ["estimate", "sd", "lower", "upper", "shrunk"]
    np.testing.assert_allclose(
        table[UNSHRUNK], as_columns(sm.OLS(y, sm.add_constant(x)).fit(), 0.9)
    )


def test_under_varying_noise_they_are_weighted_least_squares():
    x, y = fan(80)
    fit = bc.fit(x, y, model="poly:3", noise="linear")
    weights = fit.predict(x).noise_sd.values ** -2
    expected = sm.WLS(y, np.vander(x, 4, increasing=True), weights).fit()
    np.testing.assert_allclose(fit.coefficients()[UNSHRUNK], as_columns(expected))


def test_an_unshrunk_error_is_never_below_what_the_known_errors_give():
    x = np.arange(12.0)
    y = x + 0.01 * np.random.default_rng(0).standard_normal(12)
    table = bc.fit(x, y, model="linear", target_sd=np.ones(12)).coefficients()
    assert table.unshrunk_se["x"] == pytest.approx(1 / np.sqrt(12 * x.var()))


def test_under_heavy_tails_the_unshrunk_estimate_ignores_the_prior_and_the_outliers():
    x, y, _ = one_among_eight(np.random.default_rng(0))
    y[:3] += 30
    options = {"model": "linear", "noise": "constant", "likelihood": "student"}
    table = bc.fit(x, y, prior=bc.Prior(weight_precision=100), **options).coefficients()
    flat = bc.fit(x, y, prior=bc.Prior.flat(), **options).coefficients()
    assert table.shrunk.any()
    assert (abs(table.unshrunk_estimate - flat.estimate) < 0.1 * flat.sd).all()
    np.testing.assert_allclose(table.unshrunk_se, flat.sd, rtol=0.15)


def test_the_report_shows_the_unshrunk_estimates_and_says_so(undrawn):
    x, y, _ = one_among_eight(np.random.default_rng(0))
    page = bc.compare(x, y, model="linear", noise="constant", methods="evidence", folds=0).to_html()
    assert f"{sm.OLS(y, sm.add_constant(x)).fit().params[1]:.2f} ± " in page
    assert "suits predicting and not quoting" in page


def trial(rows=80):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.standard_normal(rows), "treated": np.arange(rows) % 2 * 5 + 1})
    x["site"] = np.resize(list("aabbcc"), rows)
    return x, x.dose + x.dose**2 + 0.6 * x.treated + rng.standard_normal(rows)


def test_a_polynomial_has_no_term_that_repeats_an_indicator(tmp_path):
    x, y = trial()
    result = bc.compare(x, y, model="poly:2", noise="constant", methods="evidence", folds=0)
    table = result.fits["evidence"].coefficients()
    expected = sm.formula.ols("y ~ (dose + treated + site)**2 + I(dose**2)", x.assign(y=y)).fit()
    assert len(table) == len(expected.params) and table.estimable.all()
    assert table.unshrunk_estimate["treated"] == pytest.approx(expected.params["treated"])
    assert table.sd["treated"] == pytest.approx(expected.bse["treated"], rel=0.2)
    result.save(tmp_path)
    pd.testing.assert_frame_equal(bc.load(tmp_path).fits["evidence"].coefficients(), table)


@pytest.mark.parametrize("prior", [bc.Prior(), bc.Prior.flat()], ids=["default", "flat"])
def test_terms_that_others_add_up_to_get_no_number(prior):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(50, 3, (30, 3)), columns=["a", "b", "c"])
    y = x.a + x.c + rng.standard_normal(30)
    fit = bc.fit(x.assign(total=x.a + x.b), y, model="linear", noise="constant", prior=prior)
    table, expected = fit.coefficients(), sm.OLS(y, sm.add_constant(x)).fit()
    assert list(table.index[~table.estimable]) == ["a", "b", "total"]
    assert table[~table.estimable].select_dtypes(float).isna().all(axis=None)
    np.testing.assert_allclose(table[table.estimable][UNSHRUNK], as_columns(expected)[[0, 3]])


def test_too_few_distinct_inputs_determine_only_the_value_at_one_of_them():
    x = np.repeat([0.0, 1, 2, 10], 5)
    y = x / (1 + x) + 0.02 * np.random.default_rng(0).standard_normal(20)
    table = bc.fit(x, y, model="poly:5", noise="constant").coefficients()
    assert list(table.index[table.estimable]) == ["intercept"]
    assert table.unshrunk_estimate["intercept"] == pytest.approx(y[:5].mean())


def test_the_table_names_the_model_that_was_chosen():
    table = bc.fit(*line(30), model="basis", noise="constant").coefficients()
    assert table.attrs["model"] == "linear" and str(table).startswith("linear")
