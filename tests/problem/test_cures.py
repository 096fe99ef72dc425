"""What the user left open is chosen from the rows, and gives the fit that stating it would."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from bayes_compare.studies.designs import DESIGNS
from scipy import stats

import bayes_compare as bc
from bayes_compare.arrays import generator
from bayes_compare.findings import with_code
from helpers import autoregression, line, sites, told

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")
ENDS = ["estimate", "lower", "upper"]


def designed(name, seed=0):
    design = DESIGNS[f"unstated-{name}"]
    return design.table(np.random.default_rng(seed)), dict(design.user_options())


@pytest.mark.parametrize(
    ("name", "stated", "off"),
    [
        ("calibration", {"noise": "power"}, {"noise": "constant"}),
        ("welch", {"noise": "~ diet"}, {"noise": "constant"}),
        ("outliers", {"likelihood": "student"}, {"likelihood": "gaussian"}),
        ("outliers-in-groups", {"likelihood": "student"}, {"likelihood": "gaussian"}),
        ("overdispersion", {"likelihood": "negative-binomial"}, {"likelihood": "gaussian"}),
        ("binary", {"likelihood": "binomial"}, {"likelihood": "gaussian"}),
        ("groups-30", {"group": "site"}, {"dependence": "none"}),
        ("series-strong", {"time": "day"}, {"dependence": "none"}),
        ("ec50-runs", {"group": "run"}, {"dependence": "none"}),
        ("nested", {"model": "y ~ arm + (1|arm:mouse)"}, {"dependence": "none"}),
        ("crossed", {"model": "y ~ kind + (1|subject) + (1|item)"}, {"dependence": "none"}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_choice_is_the_stated_model_and_its_note_says_how_to_prevent_it(name, stated, off):
    table, options = designed(name)
    chosen, wanted, prevented = (bc.fit(table, **options | each) for each in ({}, stated, off))
    found, expected = chosen.coefficients(), wanted.coefficients()
    assert ((found[ENDS] - expected[ENDS]).abs().max(axis=1) < 0.15 * expected.sd).all()
    ((keyword, value),) = off.items()
    option = f'({keyword}="{value}")'
    assert chosen.trusted and option in chosen.notes[0]
    assert option not in " ".join(prevented.notes)


@pytest.mark.parametrize("name", ["calibration", "outliers", "groups-30"])
def test_constant_noise_is_least_squares_whatever_the_rows(name):
    table = designed(name)[0]
    fit = bc.fit(table, model="y ~ x", noise="constant")
    expected = sm.OLS(table.y, sm.add_constant(table.x)).fit().conf_int()
    np.testing.assert_allclose(fit.coefficients()[["lower", "upper"]], expected, rtol=1e-3)
    assert not fit.notes


def test_unequal_variances_get_about_welchs_interval():
    table, options = designed("welch")
    found = bc.fit(table, **options).coefficients().loc["diet=B"]
    samples = (table.y[table.diet == each] for each in "BA")
    lower, upper = stats.ttest_ind(*samples, equal_var=False).confidence_interval()
    assert found.upper - found.lower == pytest.approx(upper - lower, rel=0.12)


def test_plain_rows_seldom_get_more_than_the_plain_model():
    fits = [bc.fit(*line(30, seed), model="~ x") for seed in range(60)]
    assert sum(bool(each.notes) for each in fits) <= 8


def test_terms_get_a_link_only_for_a_target_of_zero_and_one():
    table = designed("binary")[0]
    expected = sm.Logit(table.y, sm.add_constant(table.x)).fit(disp=False).params
    np.testing.assert_allclose(
        bc.fit(table, model="y ~ x").coefficients().estimate, expected, rtol=1e-3
    )
    counts = designed("counts")[0]
    assert bc.fit(counts, model="y ~ x").likelihood == "gaussian"
    assert bc.fit(counts, "y").likelihood in ("poisson", "negative-binomial")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_trial_fit_that_makes_a_step_of_zeros_and_ones_does_not_overflow():
    design = DESIGNS["unstated-binary"]
    table = design.table(generator(0, "unstated-binary", 10, "rows"))
    expected = sm.Logit(table.y, sm.add_constant(table.x)).fit(disp=False).params
    found = bc.fit(table, **design.user_options()).coefficients().estimate
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_the_mean_of_waiting_times_is_right_on_either_scale():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 2000)
    y = rng.exponential(10 * np.exp(x))
    chosen, logged = bc.fit(x[:200], y[:200]), bc.fit(x, y, model="~ x", transform="log")
    assert chosen.likelihood == "gamma" and not chosen.warnings
    assert chosen.predict([0.5])["mean"].item() == pytest.approx(10 * np.exp(0.5), rel=0.15)
    assert logged.predict([0.5])["mean"].item() == pytest.approx(10 * np.exp(0.5), rel=0.06)
    assert logged.area(0, 1).lower.item() < 10 * np.expm1(1) < logged.area(0, 1).upper.item()


def test_slopes_that_differ_are_fitted_once_the_groups_are_found():
    rng, day = np.random.default_rng(0), np.tile(np.arange(8.0), 15)
    subject = np.arange(15).repeat(8)
    slopes = rng.normal(1, 0.5, 15)
    y = rng.normal(rng.normal(0, 3, 15)[subject] + slopes[subject] * day)
    found = bc.fit({"day": day, "subject": subject, "y": y}, model="y ~ day").coefficients()
    own = [np.polyfit(day[:8], each, 1)[0] for each in y.reshape(15, 8)]
    assert found.sd["day"] == pytest.approx(stats.sem(own), rel=0.2)


def test_an_amount_is_no_group_and_a_sorted_table_is_no_series():
    rng = np.random.default_rng(0)
    x, price = rng.normal(size=300), 50 * rng.integers(4, 30, 300)
    table = pd.DataFrame({"x": x, "price": price, "y": rng.normal(x + price / 300)})
    for rows in (table, table.sort_values("y", ignore_index=True)):
        fit = bc.fit(rows, model="y ~ x")
        assert fit.data.structure is None and not fit.warnings


def test_a_missing_factor_is_named_and_is_no_series():
    rng, sex = np.random.default_rng(0), np.repeat(["f", "m"], 40)
    x = rng.normal(size=80)
    table = pd.DataFrame({"x": x, "sex": sex, "y": rng.normal(x + 3 * (sex == "m"))})
    fit = bc.fit(table, model="y ~ x")
    assert fit.data.structure is None
    assert "C(sex)" in with_code(fit.checks, "missing-factor").message
    assert not bc.fit(table, model="y ~ x + C(sex)").warnings


def test_a_wrong_curve_is_not_hidden_in_a_series_and_is_not_trusted():
    t = np.linspace(0, 6, 60)
    y = np.random.default_rng(0).normal(5 * np.exp(-t), 0.1)
    fit = bc.fit({"t": t}, y, model="~ t")
    assert fit.data.structure is None and with_code(fit.checks, "lack-of-fit") and not fit.trusted


def test_seasons_are_a_cycle_and_not_noise():
    rng, month = np.random.default_rng(0), np.arange(144.0)
    truth = 0.02 * month + 2 * np.sin(2 * np.pi * month / 12)
    y = truth + 0.5 * autoregression(rng, 144, 0.4)
    fit = bc.fit({"month": month[:120]}, y[:120])
    assert "period=12)" in fit.model
    assert np.std(fit.predict({"month": month[120:]})["mean"] - truth[120:]) < 0.3
    line_only = bc.fit({"month": month}, y, model="~ month")
    assert line_only.data.structure is None and "s(month, period=12)" in told(line_only)


def test_a_narrow_peak_is_neither_erased_nor_called_outliers():
    x = np.linspace(0, 1, 400)
    y = np.random.default_rng(0).normal(x + np.exp(-(((x - 0.62) / 0.005) ** 2) / 2), 0.1)
    fit = bc.fit(x, y)
    found = fit.predict([0.62])
    assert found.function_lower.item() < 1.62 < found.function_upper.item() < 1.9
    assert not fit.warnings and not bc.fit(x, y, model="~ x").trusted


def test_a_method_that_cannot_fit_the_choice_is_not_trusted_and_changes_no_other():
    table, options = designed("groups-30")
    result = bc.compare(table, **options, methods="evidence,exact", folds=3)
    assert result.table().trusted.to_dict() == {"evidence": True, "exact": False}
    assert with_code(result.fits["exact"].checks, "model-too-simple")
    assert result.fits["evidence"].data.structure.group == "site"


def test_groups_that_were_found_are_held_out_whole():
    table, options = designed("groups-30")
    table["site"] = np.arange(30).repeat(4) + 100  # In order, so that both get the same folds.
    found, stated = (
        bc.compare(table, **options, methods="evidence", group=each).table().log_density.item()
        for each in (None, "site")
    )
    assert found == pytest.approx(stated, abs=0.05)


def test_the_labels_and_dates_of_a_column_that_was_left_out_are_not_saved(tmp_path):
    table, options = designed("groups-30")
    table["site"] = "Secretville " + table.site
    bc.compare(table, **options, methods="evidence", folds=0).save(tmp_path)
    assert all(b"Secretville" not in each.read_bytes() for each in tmp_path.rglob("*.*"))
    assert bc.load(tmp_path).fits["evidence"].data.structure.groupings[0].levels[0] == "#1"

    rng = np.random.default_rng(0)
    dates = pd.date_range("2020-03-01", periods=100)
    series = pd.DataFrame(
        {"x": rng.normal(size=100), "date": dates, "y": autoregression(rng, 100, 0.8)}
    )
    structure = bc.fit(series, model="y ~ x").data.structure
    assert structure.time == "date" and structure.times.min() == 0


def test_no_fold_takes_a_likelihood_that_a_scored_row_rules_out():
    table = designed("counts")[0]
    test = table[:5].assign(y=[0.5, -1, 2, 3, 4])
    result = bc.compare(table, "y", methods="evidence", test=test)
    assert result.fits["evidence"].likelihood == "gaussian"
    assert np.isfinite(result.table().log_density).all()


def test_an_unknown_dependence_is_refused():
    with pytest.raises(bc.InputError, match="dependence"):
        bc.fit(*line(12), dependence="groups")


@pytest.mark.parametrize("model", ["y ~ x", "y = a + b*x"])
@pytest.mark.parametrize("seed", [0, 3, 9])
def test_a_control_of_zeros_draws_no_noise_and_no_mean_to_nothing(model, seed):
    x = np.repeat([0.0, 1, 2, 4, 8], 6)
    y = np.random.default_rng(seed).poisson(2 * x + 0.05)
    fit = bc.fit({"x": x, "y": y}, model=model)
    slope = fit.coefficients().iloc[1]
    assert slope.lower < 2 < slope.upper < 3


def test_a_cycle_is_found_beside_an_input_of_two_values():
    rng, day = np.random.default_rng(0), np.arange(120.0)
    offer = rng.integers(2, size=120)
    y = rng.normal(2 * np.sin(2 * np.pi * day / 7) + offer, 0.5)
    assert "period=7)" in bc.fit({"day": day, "offer": offer}, y).model


def test_a_test_set_is_scored_as_it_is_predicted():
    rng, subject = np.random.default_rng(0), np.tile(np.arange(12), 8)
    x = rng.normal(size=96)
    y = rng.normal(x + rng.normal(0, 2, 12)[subject], 0.5)
    table = pd.DataFrame({"x": x, "subject": subject, "y": y})
    result = bc.compare(table[:72], model="y ~ x + subject", methods="evidence", test=table[72:])
    errors = result.fits["evidence"].predict(table[72:])["mean"].values - y[72:]
    assert result.table().rmse.item() == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.table().rmse.item() < 1


def test_slopes_that_a_stated_term_lacks_are_no_series():
    fit = bc.fit(*sites(15, 8, slope_spread=0.6), model="~ x + (1|site)")
    assert with_code(fit.checks, "group-slopes") and not fit.data.structure.time


def test_proportions_get_about_the_interval_that_their_trials_would_give():
    table, options = designed("proportion")
    chosen = bc.fit(table, **options)
    counted = bc.fit(
        table, model=options["model"].replace("y", "dead"), likelihood="binomial", trials="n"
    )
    found, expected = (each.coefficients().loc["lc50"] for each in (chosen, counted))
    assert chosen.noise == "proportion" and not chosen.warnings
    assert abs(found.estimate - expected.estimate) < 0.3 * expected.sd
    assert found.sd == pytest.approx(expected.sd, rel=0.35)
    sds = chosen.predict([1.0, 8.0, 64.0]).noise_sd.values
    assert sds[1] > 3 * max(sds[0], sds[2])
    assert chosen.variance_components().estimate["noise power"] == pytest.approx(0.5, abs=0.05)


def test_percentages_are_fitted_as_the_same_proportions():
    table, options = designed("proportion")
    percent = bc.fit(table.assign(y=100 * table.y), model="y = 100/(1 + (lc50/dose)^hill)")
    expected = bc.fit(table, **options).coefficients()[ENDS]
    np.testing.assert_allclose(percent.coefficients()[ENDS], expected, rtol=0.02)
    with pytest.raises(bc.InputError, match="from 0 to 1, or from 0 to 100"):
        bc.fit(table.assign(y=table.y - 0.5), noise="proportion", **options)


def test_a_noise_that_the_rows_only_suggest_is_averaged_with_constant_noise():
    errors = stats.norm.ppf((np.arange(12) + 0.5) / 12)
    table = {"diet": np.repeat(["A", "B"], [24, 12]), "y": [*errors, *errors, *(1.95 * errors)]}
    fits = [bc.fit(table, model="y ~ diet", noise=each) for each in ("constant", "auto", "~ diet")]
    sds = [each.coefficients().sd["diet=B"] for each in fits]
    assert sds[0] < sds[1] < sds[2]
    assert fits[1].noise == "~ diet" and "differ by diet" in fits[1].notes[0]
    assert fits[1].variance_components().estimate.iloc[0] == pytest.approx(1.95, rel=0.1)
