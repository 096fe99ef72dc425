"""The answer in words, the verdict beside it, and the figure for a paper."""

import re
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.cli.terminal import write_table
from bayes_compare.data.text import shortened_apart, times_too_narrow
from helpers import decay, line, opened, sites, wave

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def trial(rows=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"dose_mg": rng.uniform(0, 4, rows), "arm": np.resize(["control", "drug"], rows)}
    )
    mean = 3 - 0.5 * table.dose_mg + (table.arm == "drug")
    return table.assign(y=rng.normal(mean, 0.3), count=rng.poisson(np.exp(mean)))


def run(table, **options):
    return bc.compare(table, **{"methods": "evidence", "folds": 0} | options)


def numbers(text):
    return [float(each.replace("−", "-")) for each in re.findall(r"−?\d+\.\d+", text)]


def points(axes):
    """The rows that are drawn, as (x, y), in order of x."""
    drawn = [each.get_xydata() for each in axes.lines if each.get_linestyle() == "None"]
    return sorted(map(tuple, np.vstack(drawn)))


def test_a_term_is_told_in_words_with_its_interval():
    result = run(trial(), model="y ~ dose_mg + arm")
    words, row = result.answer().words, result.fits["evidence"].coefficients().loc["dose_mg"]
    assert "less for each mg" in words["dose_mg"] and "more than control" in words["arm=drug"]
    np.testing.assert_allclose(
        numbers(words["dose_mg"]), -row[["estimate", "upper", "lower"]].astype(float), atol=1e-3
    )


def test_under_a_log_link_it_is_a_factor():
    result = run(trial(), model="count ~ dose_mg + arm", likelihood="poisson")
    words, row = (
        result.answer().words["dose_mg"],
        result.fits["evidence"].coefficients().loc["dose_mg"],
    )
    assert words.startswith("×")
    np.testing.assert_allclose(
        numbers(words), np.exp(row[["estimate", "lower", "upper"]].astype(float)), atol=1e-3
    )


@pytest.mark.parametrize(
    "model", ["y ~ dose_mg*arm", "y ~ dose_mg + I(dose_mg^2)", "y ~ dose_mg + offset(dose_mg)"]
)
def test_a_coefficient_that_is_not_an_inputs_whole_effect_is_only_a_number(model):
    assert not run(trial(), model=model).answer().words.str.contains("more|less").any()


def test_without_a_model_the_answer_is_the_effects():
    result = run(trial().drop(columns="y"), y="count")
    effects = result.fits["evidence"].effects().rename("effect of {}".format)
    pd.testing.assert_series_equal(
        result.answer().upper, effects.upper, check_like=True, check_names=False
    )


def test_without_a_simulation_the_verdict_says_what_is_untested_and_where_methods_differ():
    small, large = (
        bc.compare(*line(rows), model="~ x", noise="constant", methods="evidence,ml").findings()[0]
        for rows in (7, 80)
    )
    assert "result.simulate()" in small and "result.simulate()" in large
    assert re.search(r"interval of evidence is 1\.6 times as wide as that of ml", small)
    assert "methods differ" not in large


def test_the_verdict_names_just_the_quantities_that_differ():
    result = bc.compare(*decay(), model="c + a*exp(-k*t)", noise="constant", methods="evidence,map")
    for name, factor in (("a", 1.5), ("k", 2.0)):
        row = result._analysis.intervals["map"].loc[name]
        result._analysis.intervals["map"].loc[name, "upper"] = row.lower + factor * (
            row.upper - row.lower
        )
    assert "for k, the interval of map is 2.0 times" in result.findings()[0]
    assert "or more for a." in result.findings()[0]


def test_the_verdict_does_not_name_a_method_that_a_warning_advises_against():
    x, y = sites(groups=6)
    options = {"model": "~ x", "group": "site", "noise": "constant", "folds": 3}
    both = bc.compare(x, y, methods="bootstrap:replicates=40,evidence", **options)
    assert any(
        dict(remedy) == {"method": "evidence"}
        for each in both.fits["bootstrap:replicates=40"].checks
        for remedy in each.remedies
    )
    assert both.findings()[0].startswith("Use the error bars of evidence")
    alone = bc.compare(x, y, methods="bootstrap:replicates=40", **options)
    assert not alone.findings()[0].startswith("Use the error bars")


def test_the_paragraph_for_a_paper_names_the_model_the_method_and_the_version():
    x, y = sites()
    text = run(x.assign(y=y), model="y ~ x + (1|site)", level=0.9).methods_paragraph()
    for part in (
        "y ~ x + (1|site)",
        "72 rows",
        "random effects of site",
        "90% credible",
        bc.__version__,
    ):
        assert part in text


def test_an_equation_on_a_log_scale_is_not_told_as_one_for_the_logarithm():
    text = bc.compare(
        *line(20), model="a + b*x", transform="log", methods="ml", folds=0
    ).methods_paragraph()
    assert "logarithm of" not in text and "on the log scale" in text


def test_each_level_gets_its_curve_and_its_rows():
    table = trial()
    fit = bc.fit(table, model="y ~ dose_mg + arm")
    (axes,) = fit.plot().axes
    np.testing.assert_allclose(points(axes), sorted(zip(table.dose_mg, table.y, strict=True)))
    curves = [each.get_xydata() for each in axes.lines if len(each.get_xdata()) > 100]
    assert len(curves) == len(axes.collections) == 2
    np.testing.assert_allclose(
        curves[1][:, 1] - curves[0][:, 1], fit.coefficients().estimate["arm=drug"]
    )


def test_rows_are_moved_to_where_the_other_inputs_are_held():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 1, (50, 2)), columns=["a", "b"])
    fit = bc.fit(table, 9 * table.a + 5 * table.b + rng.normal(0, 0.01, 50), model="linear")
    x, y = np.transpose(points(fit.plot().axes[0]))
    assert len(x) == 50 and np.std(y - 9 * x) < 0.02


def test_each_subject_gets_a_panel_with_its_own_curve():
    x, y = sites(groups=7)
    fit = bc.fit(x, y, model="~ x", group="site", noise="constant")
    panels = {each.get_title(): each for each in fit.plot().axes if each.get_visible()}
    assert sorted(panels) == sorted(set(x.site))
    own = x.site == "s3"
    np.testing.assert_allclose(points(panels["s3"]), sorted(zip(x.x[own], y[own], strict=True)))
    grid, curve = panels["s3"].lines[0].get_data()
    np.testing.assert_allclose(curve, fit.predict({"x": grid, "site": ["s3"] * len(grid)})["mean"])
    assert len(points(fit.plot(plt.subplots()[1]).axes[0])) == len(y)


def test_categories_get_their_means_and_labels_that_differ():
    names = [f"The experimental formulation {each} from the northern plant" for each in "ABC"]
    table = {"spray": names * 10, "y": np.random.default_rng(0).normal([1, 2, 4] * 10)}
    fit = bc.fit(table, model="y ~ spray", noise="constant")
    (axes,) = fit.plot().axes
    rows, intervals = axes.collections
    assert len(rows.get_offsets()) == 30
    np.testing.assert_allclose(
        [each[:, 1] for each in intervals.get_segments()], fit.means("spray")[["lower", "upper"]]
    )
    assert [each.get_text() for each in axes.get_xticklabels()] == ["…A…", "…B…", "…C…"]


@pytest.mark.parametrize("model", ["gp", "~ log(x)"])
def test_an_input_that_spans_decades_gets_a_log_axis(model):
    x = np.geomspace(0.01, 100, 30)
    fit = bc.fit(x, np.log(x) + np.random.default_rng(0).normal(0, 0.3, 30), model=model)
    assert fit.plot().axes[0].get_xscale() == "log"


def test_texts_that_differ_never_read_the_same():
    texts = ["a" * 30 + each + "b" * 30 for each in ("1x1", "1y1", "2x1")] + ["a" * 70]
    assert len(set(shortened_apart(texts, 10))) == 4
    assert "1.0" not in times_too_narrow(1.02) and "1.4 times" in times_too_narrow(1.41)


def test_methods_that_agree_to_rounding_are_not_ranked_by_it():
    result = bc.compare(*line(30), model="~ x", noise="constant", methods="evidence,map")
    told = " ".join(result.findings())
    assert not re.search(r"e−\d|from (\S+) \(\w+\) to \1 ", told)
    assert "agree to three decimals" in told


def test_the_input_that_matters_most_can_be_a_category():
    table = trial().drop(columns="count")
    table["y"] += 5 * (table.arm == "drug")
    assert "The input that matters most is arm." in " ".join(run(table, y="y").findings())


def test_a_terminal_gets_the_digits_that_the_error_bars_support(capsys, monkeypatch):
    table = pd.DataFrame(
        {"estimate": [1 / 3], "sd": [0.0123456], "lower": [0.3091234], "note": [""]}
    )
    write_table(table)
    assert "0.3333333333333333" in capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_table(table)
    assert capsys.readouterr().out.split()[-3:] == ["0.333", "0.012", "0.309"]


def test_the_ends_of_a_counts_interval_are_whole_numbers(tmp_path, undrawn):
    run(trial(), model="count ~ dose_mg", likelihood="poisson").save(tmp_path)
    numbers = re.search(r'application/json">\["([^"]*)"', (tmp_path / "report.html").read_text())
    assert all(each.isdigit() for each in numbers[1].split()[1:3])


@pytest.mark.slow
def test_a_small_tables_report_takes_two_screens_and_keeps_its_methods_in_view(browser, tmp_path):
    methods = "evidence,map,bootstrap"
    bc.compare(*wave(23), model="a*sin(b*x)", methods=methods).save(tmp_path)
    page = opened(browser, tmp_path)
    page.goto((tmp_path / "report.html").as_uri() + "#parameters")
    assert "bootstrap" in page.locator("#parameters tbody th").nth(2).inner_text()
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("img:visible").count() == 1
    for part, screens in (
        (".answer", 1),
        (".verdict", 1),
        (".pictures", 1),
        ("#comparison", 2),
        ("footer", 2.2),
    ):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 800 * screens
    page.locator("#calculator summary").click()
    assert page.locator("#calculator a[download]:visible").count() == 1
