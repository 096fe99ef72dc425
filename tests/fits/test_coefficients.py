"""A coefficient's interval either covers, or is marked as shrunk."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import bayes_compare as bc
from helpers import fan, line


def one_among_eight(rng):
    x = rng.standard_normal((60, 8))
    return x, 0.5 * x[:, 0] + rng.standard_normal(60), 0.5


def collinear(rng):
    a = rng.standard_normal(60)
    return np.column_stack([a, a + 0.1 * rng.standard_normal(60)]), a + rng.standard_normal(60), 1


@pytest.mark.parametrize("method", ["evidence", "bootstrap"])
@pytest.mark.parametrize("problem", [one_among_eight, collinear])
def test_the_mark_is_the_distance_from_least_squares_and_leaves_few_misses(problem, method):
    silent_misses = 0
    for seed in range(40):
        x, y, truth = problem(np.random.default_rng(seed))
        table = bc.fit(x, y, method, "linear", "constant").coefficients()
        plain = np.linalg.lstsq(np.column_stack([np.ones(60), x]), y)[0]
        assert list(table.shrunk) == list(abs(table.estimate - plain) > table.sd / 2)
        term = table.iloc[1]
        silent_misses += not (term.shrunk or term.lower < truth < term.upper)
    assert silent_misses <= 4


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


def test_the_report_explains_the_mark_only_where_there_is_one():
    def page(x, y):
        return bc.compare(x, y, model="linear", methods="bootstrap", folds=0).to_html()

    assert "has moved each marked estimate" in page(*collinear(np.random.default_rng(0))[:2])
    assert "has moved each marked estimate" not in page(*line(200))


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


def test_the_report_leads_with_the_unshrunk_interval():
    x, y, _ = collinear(np.random.default_rng(0))
    page = bc.compare(x, y, model="linear", methods="evidence", folds=0).to_html()
    low, high = sm.OLS(y, sm.add_constant(x)).fit().conf_int()[1]
    section = page[page.index("unshrunk (95% interval)") :].replace("−", "-")
    assert section.index(f"({low:.1f} to {high:.1f})") < section.index("--prior flat")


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


def test_under_auto_the_table_names_its_model_or_the_error_says_what_to_type():
    table = bc.fit(*line(30), noise="constant").coefficients()
    assert table.attrs["model"] == "linear" and str(table).startswith("linear")
    x = np.linspace(-3, 3, 60)
    y = np.exp(-8 * x**2) + 0.02 * np.random.default_rng(0).standard_normal(60)
    with pytest.raises(bc.InputError, match=r'best basis.*model="linear".*--model linear'):
        bc.fit(x, y, noise="constant").coefficients()
