"""Terms as in R, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import assume, given
from hypothesis import strategies as st

import bayes_compare as bc
from bayes_compare.models.formulas import Terms
from bayes_compare.models.formulas.syntax import parse

pytestmark = pytest.mark.stack


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(
        {
            "dose": rng.uniform(0, 5, 60),
            "age": rng.uniform(20, 80, 60),
            "site": rng.choice(["north", "east", "south"], 60, p=[0.5, 0.25, 0.25]),
            "batch": rng.choice([2, 10], 60),
        }
    )
    slopes = found.site.map({"north": 1, "east": 2, "south": 0})
    return found.assign(y=40 + slopes * found.dose + np.log(found.age) + rng.standard_normal(60))


def same_numbers(ours, theirs):
    order, other = np.argsort(ours.estimate.to_numpy()), np.argsort(theirs.params.to_numpy())
    np.testing.assert_allclose(ours.estimate.iloc[order], theirs.params.iloc[other], rtol=1e-7)
    reach = (theirs.conf_int()[1] - theirs.params).iloc[other]
    np.testing.assert_allclose((ours.upper - ours.estimate).iloc[order], reach, rtol=2e-3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ dose*site + log(age)", "y ~ dose*site + np.log(age)"),
        ("~ dose + I(dose^2) + dose:age", "y ~ dose + I(dose**2) + dose:age"),
        ("~ I((dose-5)^2) + I(age^(1/3))", "y ~ I((dose-5)**2) + I(age**(1/3))"),
        ("~ I(dose^2) + I(dose ** 2) + exp(-(age/50)^2)", "y ~ I(dose**2) + np.exp(-(age/50)**2)"),
        ("y ~ site/dose", None),
        ("y ~ dose:site", None),
        ("y ~ 0 + site + C(batch) + dose", None),
        ("y ~ dose - 1", None),
        ("y ~ dose:site + dose:C(batch)", None),
        ("y ~ (dose + site + factor(batch))^2", "y ~ (dose + site + C(batch))**2"),
        ("y ~ C(site, ref='south')*dose", "y ~ C(site, Treatment('south'))*dose"),
        ("log(y) ~ . - batch", "np.log(y) ~ dose + age + site"),
    ],
)
def test_coefficients_match_statsmodels(table, ours, theirs):
    fit = bc.fit(table, table.y, model=ours, noise="constant")
    same_numbers(fit.coefficients(), smf.ols(theirs or ours, table).fit())


@pytest.mark.parametrize("method", ["map", "exact"])
def test_other_methods_and_predictions_match_too(table, method):
    fit = bc.fit(table, table.y, method, "y ~ dose*site - 1", "constant")
    expected = smf.ols("y ~ dose*site - 1", table).fit()
    same_numbers(fit.coefficients(), expected)
    found, frame = fit.predict(table[:5]), expected.get_prediction(table[:5]).summary_frame()
    np.testing.assert_allclose(found.upper, frame.obs_ci_upper, rtol=1e-4)
    np.testing.assert_allclose(found.function_lower, frame.mean_ci_lower, rtol=1e-4)


def test_the_reference_is_the_first_level_and_a_pandas_category_sets_it(table):
    def names(rows, model):
        return list(bc.fit(rows, rows.y, model=model).coefficients().index)

    assert names(table, "~ site") == ["intercept", "site=north", "site=south"]
    assert names(table, "~ C(batch):dose")[1:] == ["batch=2:dose", "batch=10:dose"]
    table["site"] = pd.Categorical(table.site, ["west", "south", "north", "east"])
    assert names(table, "~ site") == ["intercept", "site=north", "site=east"]
    assert names(table, '~ relevel(factor(site), ref="east")') == [
        "intercept",
        "site=south",
        "site=north",
    ]


def test_an_interaction_without_its_main_effects_is_measured_from_its_first_cell(table):
    found = (
        bc.fit(table, table.y, model="~ site:C(batch)", noise="constant").coefficients().estimate
    )
    means = table.groupby(["batch", "site"]).y.mean().to_numpy()
    np.testing.assert_allclose(found, np.append(means[0], means[1:] - means[0]))


def test_a_term_that_others_add_up_to_gets_no_number(table):
    fit = bc.fit(table, table.y, model="~ dose + age + I(2*age)", noise="constant")
    found = fit.coefficients()
    assert list(found.estimable) == [True, True, False, False]
    assert found.estimate.dose == pytest.approx(smf.ols("y ~ dose + age", table).fit().params.dose)
    assert any("I(2 * age)" in each for each in fit.warnings)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("~ dose^2", r"I\(dose\^2\)"),
        ("~ dos + age", "Did you mean 'dose'"),
        ("~ log(dose - 1)", r"not finite in row \d+"),
        ("~ log(site)", "holds categories"),
        ("~ C(site, ref='west')", "no level of site called 'west'"),
        ("~ poly(dose, 2)", r"I\(x\^2\)"),
        ("~ dose +* age", "character 8"),
        ("~ dose * (1|site)", "term of its own"),
        ("~ batch + C(batch)", "Write it one way"),
        ("~ 0", "an intercept or use a column"),
        ("~ C(age)", "more rows than coefficients"),
    ],
)
def test_bad_terms_get_their_own_message(table, model, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(table, table.y, model=model)


def compound(parts):
    signs = st.sampled_from(["+", "-", "*", "/", "^", "**", " ^ ", " - "])
    return (
        st.tuples(parts, signs, parts).map("".join)
        | parts.map("({})".format)
        | parts.map("-{}".format)
        | st.builds("{}({})".format, st.sampled_from(["log", "exp", "np.sqrt"]), parts)
    )


ARITHMETIC = st.recursive(st.sampled_from(["x", "µg", "`a (b)`", "lambda", "2", "1e-3"]), compound)


@given(ARITHMETIC)
def test_a_term_is_the_same_text_as_an_equation(text):
    assume(parse(text).names)
    _, (factor,) = Terms(f"~ I({text})").expanded(["x", "µg", "a (b)", "lambda"])
    assert parse(factor.text) == bc.Equation(f"y = {text}").expression


def test_a_name_keeps_its_letters_inside_a_function(table):
    fit = bc.fit(table.rename(columns={"age": "µg"}), table.y, model="~ log(µg)", noise="constant")
    assert list(fit.coefficients().index) == ["intercept", "log(µg)"]
    same_numbers(fit.coefficients(), smf.ols("y ~ np.log(age)", table).fit())


@pytest.mark.parametrize(
    ("model", "days"),
    [
        ("y = a + b*(date - 2024-03-01)", 0),
        ("y = a + b*(date - '2024/3/5')", 4),
        ("y = a + b*(date - 2024-02-29T12:00)", -0.5),
        ("y ~ I(date - 2024-03-01)", 0),
    ],
)
def test_a_date_in_a_formula_is_a_date(model, days, tmp_path):
    elapsed = np.arange(0, 40, 4.0)
    x = pd.DataFrame({"date": pd.Timestamp("2024-03-01") + pd.to_timedelta(elapsed, "D")})
    y = np.random.default_rng(0).normal(100 - 0.4 * elapsed, 0.3)
    bc.compare(x, y, model=model, methods="evidence", folds=0).save(tmp_path, report=False)
    found = bc.load(tmp_path).fits["evidence"].coefficients().estimate
    np.testing.assert_allclose(found, np.polyfit(elapsed - days, y, 1)[::-1], rtol=1e-6)


@pytest.mark.parametrize(
    ("date", "words"), [("01/03/2024", "year first"), ("2024-02-30", "no date 2024-02-30")]
)
def test_a_date_that_is_unclear_or_impossible_is_refused(date, words):
    with pytest.raises(bc.InputError, match=words):
        bc.Equation(f"y = a + b*(date - {date})")
