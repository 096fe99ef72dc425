"""Figures and tables as files, on a user's axes, and as text."""

import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.report.blocks import Table
from bayes_compare.report.exhibits import as_numbers
from helpers import line, opened, surface, wave


@pytest.fixture(scope="module")
def small():
    return bc.compare(*line(30), model="linear", noise="constant", methods="evidence", folds=0)


@pytest.fixture(autouse=True)
def closed():
    yield
    plt.close("all")


def test_every_figure_and_table_of_the_page_is_a_file(comparison, saved):
    page = (saved / "report.html").read_text("utf-8")
    figures, tables = (sorted(saved.glob(f"{each}/*")) for each in ("figures", "tables"))
    assert len(figures) == page.count("<img ")
    assert {saved / each for each in re.findall(r'href="(figures/.*?)"', page)} == set(figures)
    assert {each.name for each in tables} == set(re.findall(r'download="(.*?\.csv)"', page))
    texts = {each.text for each in ElementTree.parse(saved / "figures/overview-1.svg").iter()}
    assert set(comparison.fits) < texts


def test_the_numbers_in_a_table_are_numbers(comparison, saved):
    scores, table = pd.read_csv(saved / "tables/scores-1.csv", index_col=0), comparison.table()
    np.testing.assert_allclose(scores["log density ↑"], table.log_density, atol=0.01)
    np.testing.assert_allclose(scores["log density ↑ error"], table.log_density_se, atol=0.01)
    for path in saved.glob("tables/*"):
        text = pd.read_csv(path).iloc[:, 1:].select_dtypes(exclude="number")
        assert not any(re.match(r"[−×-]?\d", str(each)) for each in text.to_numpy().ravel()), path


def test_each_form_of_cell():
    cells = ["−1,200 ± 30 (−1,260 to −1,140)", "12.5%", "×1.5e−7", "3 of 40", "=x"]
    rows = [["007", *cells], ["b", "cannot be estimated", "–", "×2", "0 of 40", "y"]]
    found = as_numbers(Table(list("nabcde"), rows, ""))
    assert found.iloc[0].dropna().to_dict() == {
        **{"n": "007", "a": -1200, "a error": 30, "a lower": -1260, "a upper": -1140},
        **{"b (%)": 12.5, "c": 1.5e-7, "d": 3, "d total": 40, "e": "=x"},
    }
    assert found.loc[1, "a note"] == "cannot be estimated"
    assert found.loc[1, ["a", "b (%)"]].isna().all()


@pytest.mark.slow
def test_the_links_download_from_a_page_that_is_alone(browser, saved, tmp_path):
    (tmp_path / "report.html").write_bytes((saved / "report.html").read_bytes())
    page = opened(browser, tmp_path)
    for link, name in ((".pictures", "figures/overview-1.svg"), ("#scores", "tables/scores-1.csv")):
        with page.expect_download() as download:
            page.locator(f"{link} .files a").first.click()
        assert download.value.path().read_bytes() == (saved / name).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_other_formats(kind, start, small, cli, tmp_path):
    small.save("out", report=False)
    assert cli("report", "out", "--figures", kind).exit_code == 0
    for each in tmp_path.glob("out/figures/*.svg"):
        assert each.with_suffix(f".{kind}").read_bytes().startswith(start)
    assert "svg, pdf, png" in cli("report", "out", "--figures", "gif").stderr


def test_saving_again_leaves_nothing_stale_and_keeps_the_users_files(small, tmp_path):
    (tmp_path / "figures").mkdir()
    (mine := tmp_path / "figures/mine.svg").write_text("mine")
    small.save(tmp_path)
    assert (tmp_path / "figures/overview-1.svg").exists()
    bc.compare(*line(9), methods="evidence", folds=0).save(tmp_path, report=False)
    left = {each.name for each in tmp_path.rglob("[!.]*.*") if each.parent.name != "earlier"}
    assert left == {"mine.svg", "results.nc", "summary.json", "predictions.csv"}
    mine = mine.rename(mine.with_name("overview-1.svg"))
    with pytest.raises(bc.InputError, match="not written by bayes-compare"):
        small.save(tmp_path)
    assert mine.read_text() == "mine"
    assert list(bc.load(tmp_path).fits) == ["evidence"]


def test_a_fit_draws_its_predictions_on_the_users_axes():
    figure, (_, axes) = plt.subplots(1, 2)
    fit = bc.fit(*wave(30), model="poly:3")
    assert fit.plot(axes, level=0.8) is figure
    x, mean = axes.lines[0].get_data()
    found = fit.predict(x, 0.8)
    np.testing.assert_allclose(mean, found["mean"])
    for band, kind in zip(axes.collections, ("", "function_"), strict=True):
        heights = band.get_paths()[0].vertices[:, 1]
        assert heights.max() == pytest.approx(found[f"{kind}upper"].max().item())
    bc.fit(*wave(30), "ml", "poly:3").plot(axes, level=0.8)
    key = [each.get_text() for each in axes.get_legend().get_texts()]
    assert key == ["evidence", "80% for the curve", "80% for a new measurement", "ml"]
    assert len({tuple(each.get_facecolor()[0, :3]) for each in axes.collections}) == 2


def test_a_comparison_draws_along_any_input_and_says_where_the_others_are():
    x, y = surface(40)
    result = bc.compare(
        x.set_axis(["a", "$ per $\\frac{"], axis=1), y, methods="evidence,ml", folds=0
    )
    (axes,) = (figure := result.plot(input="A")).axes
    figure.canvas.draw()
    assert axes.get_xlabel() == "a"
    held, (at, mean) = float(axes.get_title("left").rpartition(" is ")[2]), axes.lines[0].get_data()
    expected = result.fits["evidence"].predict(np.column_stack([at, 0 * at + held]))["mean"]
    np.testing.assert_allclose(mean, expected, rtol=1e-5)
    with pytest.raises(bc.InputError, match="no input 'c'"):
        result.plot(input="c")


def test_a_summary_has_the_coefficients_and_the_warnings():
    fit = bc.fit(*line(8), "ml", "~ x")
    text, slope = fit.summary(0.9), fit.coefficients(0.9).loc["x"]
    assert repr(text) == str(text)
    shown = [float(each) for each in text.splitlines()[-1].split()[1:]]
    np.testing.assert_allclose(
        shown, slope[["estimate", "sd", "lower", "upper"]].tolist(), atol=1e-3
    )
    assert fit.warnings[0] in " ".join(text.split())
