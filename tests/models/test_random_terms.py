"""Nested and crossed groups, against the analysis of variance of balanced designs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_compare as bc
from bayes_compare.comparison.folds import held_out_rows
from helpers import codes, designed, remedy, sites, slow

PLOTS, SPLIT_PLOT = designed("mixed-split-plot-6")
ITEMS, CROSSED = designed("mixed-crossed-20")


def half_width(fit, term):
    row = fit.coefficients().loc[term]
    return (row.upper - row.lower) / 2


def test_the_target_can_be_a_column_of_the_table():
    table = PLOTS[["nitrogen", "y"]]
    expected = bc.fit(table[["nitrogen"]], table.y, model="~ nitrogen")
    for fit in (bc.fit(table, model="y ~ nitrogen"), bc.fit(table, "y", model="~ .")):
        pd.testing.assert_frame_equal(
            fit.coefficients(), expected.coefficients(), check_names=False
        )
        np.testing.assert_array_equal(fit.log_density(table), expected.log_density(table, table.y))
    result = bc.compare(table[:60], model="y ~ nitrogen", methods="ml", test=table[60:])
    assert result.held_out["ml"].sizes["row"] == 12
    with pytest.raises(bc.InputError, match="Give the target"):
        bc.fit(table, model="~ nitrogen")


@pytest.mark.parametrize(("method", "tolerance"), [("evidence", 0.08), slow("hmc", 0.15)])
def test_each_effect_of_a_split_plot_is_judged_in_its_own_stratum(method, tolerance):
    fit = bc.fit(PLOTS, method=method, noise="constant", **SPLIT_PLOT)
    means = PLOTS.pivot_table("y", "block", "variety").to_numpy()
    left = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
    between = stats.t.isf(0.025, 10) * np.sqrt(2 * np.sum(left**2) / 10 / 6)
    x, y = (
        PLOTS[each] - PLOTS.groupby(["block", "variety"])[each].transform("mean")
        for each in ("nitrogen", "y")
    )
    within = stats.t.isf(0.025, 53) * np.sqrt(
        np.sum((y - x * (x @ y) / (x @ x)) ** 2) / 53 / (x @ x)
    )
    assert half_width(fit, "variety=C") == pytest.approx(between, rel=tolerance)
    assert half_width(fit, "nitrogen") == pytest.approx(within, rel=tolerance)
    assert fit.coefficients().estimate["nitrogen"] == pytest.approx(
        x @ y / (x @ x), abs=tolerance * within
    )


@pytest.mark.parametrize(("method", "tolerance"), [("evidence", 0.05), slow("bootstrap", 0.2)])
def test_an_effect_of_items_is_judged_by_the_items(method, tolerance):
    fit = bc.fit(ITEMS, method=method, noise="constant", **CROSSED)
    means = ITEMS.groupby("item").y.mean()
    expected = stats.ttest_ind(means[::2], means[1::2]).confidence_interval()
    assert half_width(fit, "kind=short") == pytest.approx(
        (expected.high - expected.low) / 2, rel=tolerance
    )
    # The χ² interval for the spread of the items' means, less the share that is noise.
    squares = sum(each.var() * 9 for each in (means[::2], means[1::2]))
    parts = fit.variance_components()
    ends = np.sqrt(
        squares / stats.chi2.ppf([0.975, 0.025], 18) - parts.estimate["noise sd"] ** 2 / 20
    )
    found = parts.loc["item sd[intercept]", ["lower", "upper"]].to_numpy(float)
    np.testing.assert_allclose(found, ends, rtol=tolerance)


def test_the_bootstrap_and_the_folds_keep_the_outermost_groups_whole():
    """Each block's own difference between varieties is what the bootstrap then resamples."""
    table, options = designed("mixed-split-plot-20")
    fit = bc.fit(table, method="bootstrap", noise="constant", **options)
    means = table.pivot_table("y", "block", "variety")
    expected = stats.t.isf(0.025, 19) * stats.sem(means.C - means.A)
    assert half_width(fit, "variety=C") == pytest.approx(expected, rel=0.2)
    for mask in held_out_rows(fit.data, 5, 0):
        assert not set(table.block[mask]) & set(table.block[~mask])


def test_a_comparison_says_which_grouping_it_keeps_whole():
    result = bc.compare(PLOTS, methods="ml", folds=2, noise="constant", **SPLIT_PLOT)
    assert "The folds and the bootstrap keep each block whole." in " ".join(result.findings())


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y ~ x + (1|site)", {"group": "site"}),
        ("y~(x|site)+x", {"group": "site", "group_slopes": "x"}),
        ("y ~ ( 1 + x | `site` ) + .", {"group": "site", "group_slopes": "x"}),
    ],
)
def test_the_options_are_a_short_form_of_the_terms(model, options):
    x, y = sites(slope_spread=0.5)
    found, expected = (
        bc.fit(x, y, "ml", model, "constant"),
        bc.fit(x, y, "ml", "~ x", "constant", **options),
    )
    pd.testing.assert_frame_equal(found.variance_components(), expected.variance_components())


def test_a_groups_own_value_is_its_own_curve():
    x, y = sites(slope_spread=0.5)
    fit = bc.fit(x, y, model="~ x + (x|site)", noise="constant")
    own = fit.by_group().loc["site"]
    at = [fit.predict(pd.DataFrame({"x": each, "site": own.loc["x"].index})) for each in (0.0, 1.0)]
    np.testing.assert_allclose(own.loc["intercept"].estimate, at[0]["mean"])
    np.testing.assert_allclose(own.loc["intercept"].sd, at[0].function_sd)
    np.testing.assert_allclose(own.loc["x"].estimate, at[1]["mean"] - at[0]["mean"])


def test_a_grouping_or_a_slope_that_is_left_out_is_found_and_cured():
    fit = bc.fit(ITEMS, model="y ~ kind + (1|item)", noise="constant")
    assert remedy(fit, "groups") == {"model": "y ~ kind + (1|item) + (1|subject)"}
    assert not bc.fit(ITEMS, noise="constant", **remedy(fit, "groups")).checks
    x, y = sites(size=10, slope_spread=1.0)
    fit = bc.fit(x, y, model="~ x + (1|site)", noise="constant")
    assert "group-slopes" not in codes(
        bc.fit(x, y, noise="constant", **remedy(fit, "group-slopes"))
    )


def test_a_mean_alone_has_the_t_interval():
    row = bc.fit(PLOTS[:12], model="y ~ 1").coefficients().loc["intercept"]
    expected = stats.ttest_1samp(PLOTS.y[:12], 0).confidence_interval()
    np.testing.assert_allclose([row.lower, row.upper], expected, rtol=1e-3)


def test_a_mean_of_known_errors_is_a_meta_analysis():
    """By quadrature over the sd between studies, whose prior is flat."""
    table, options = designed("terms-meta-analysis")
    fit, spreads = bc.fit(table, **options), np.linspace(0, 6, 3001)
    precisions = 1 / (table.se.to_numpy() ** 2 + spreads[:, None] ** 2)
    means = precisions @ table.y / precisions.sum(axis=1)
    squares = (precisions * (table.y.to_numpy() - means[:, None]) ** 2).sum(axis=1)
    mass = np.sqrt(precisions.prod(axis=1) / precisions.sum(axis=1)) * np.exp(-squares / 2)
    row = fit.coefficients().loc["intercept"]
    below = [
        mass @ stats.norm.cdf(end, means, precisions.sum(axis=1) ** -0.5)
        for end in (row.lower, row.upper)
    ]
    np.testing.assert_allclose(below / mass.sum(), [0.025, 0.975], atol=0.012)
    median = spreads[np.searchsorted(mass.cumsum(), mass.sum() / 2)]
    assert fit.variance_components().estimate["extra sd"] == pytest.approx(median, rel=0.25)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("y ~ nitrogen + (1|blok)", "no column 'blok'. Did you mean 'block'"),
        ("y ~ nitrogen + (1|farm)", "has 1 group"),
        ("y ~ nitrogen + (1|serial)", "No two rows share"),
        ("y ~ variety + (1|variety)", "has an offset already"),
        ("y ~ 1 + (1|block) + (1|block:farm)", "make the same groups"),
        ("y ~ 1 + (1|block) + (nitrogen|block)", "repeats an effect"),
        ("y ~ 1 + (1|block*variety)", "joined by : or /"),
        ("y ~ 1 + (|block)", "before one bar"),
        ("y ~ 1 + (s(nitrogen)|block)", "there can be no s"),
        ("y ~ 1 + (1|y)", "no column 'y'"),
        ("y ~ 1 + (1|__import__('os'))", "joined by : or /"),
        ("y ~ 1" + " + (1|block)" * 200, "limit"),
    ],
    ids=lambda each: each[:40],
)
def test_a_bad_grouping_gets_its_own_message(model, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(PLOTS.assign(farm="home", serial=range(len(PLOTS))), model=model)


def test_a_nested_groups_own_value_includes_that_of_the_group_around_it():
    fit = bc.fit(PLOTS, method="ml", model="y ~ nitrogen + (1|block/variety)", noise="constant")
    plots = PLOTS[PLOTS.nitrogen == 0]
    np.testing.assert_allclose(
        fit.by_group().loc["block:variety"].estimate, fit.predict(plots)["mean"]
    )


def test_a_model_with_no_input_has_nothing_to_move_along():
    fit = bc.fit(PLOTS, method="ml", model="y ~ (1|block)")
    for work in (fit.plot, fit.suggest, lambda: fit.area(0, 1)):
        with pytest.raises(bc.InputError, match="has no input"):
            work()


def test_advice_for_a_curve_by_name_names_the_target():
    x = np.linspace(0, 6, 60)
    table = pd.DataFrame({"x": x, "y": np.random.default_rng(0).normal(np.sin(x), 0.1)})
    cures = bc.fit(table, model="y ~ x", noise="constant").checks[0].remedies
    (cure,) = (each for each in cures if "model" in each)
    assert bc.fit(table, **cure).model == "gp"


def test_a_column_of_an_offset_is_not_tried_as_a_slope():
    x, y = sites()
    fit = bc.fit(
        x.assign(w=np.random.default_rng(1).uniform(0, 9, len(x))),
        y,
        model="~ x + offset(w) + (1|site)",
    )
    assert "group-slopes" not in codes(fit)
