"""The report's calculator, and the table that stands in for it."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import opened, sites, wave

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

NAMES = {"95% lower": "lower", "95% upper": "upper"}


def mixed():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.uniform(0, 1e-3, 90), "age": rng.integers(20, 70, 90)})
    x["site <b>"] = ["north", "</select>", "a & b"] * 30
    return x, 3000 * x.dose.values + 0.1 * x.age.values + (x.iloc[:, 2] == "north") + rng.normal(
        size=90
    )


def dated():
    x, y = wave(40)
    return pd.DataFrame({"when": pd.Timestamp("2024-03-01") + pd.to_timedelta(x, "D")}), y


def decades():
    x = np.append(0, np.geomspace(0.01, 100, 29))
    return pd.DataFrame({"conc": x}), np.random.default_rng(0).normal(5 * x / (2 + x), 0.2)


CASES = {
    "a process": (*wave(40), {"methods": "evidence,map,conformal:folds=2"}),
    "several inputs": (*mixed(), {"model": "linear", "methods": "evidence,bootstrap"}),
    "dates": (*dated(), {"model": "poly:3"}),
    "an equation": (*decades(), {"model": "michaelis-menten"}),
    "groups": (*sites(), {"model": "~ x", "group": "site"}),
    "counts": (np.arange(30.0), np.arange(30) // 3, {"model": "~ x", "likelihood": "poisson"}),
    "timestamps": (1.7e9 + 30 * np.arange(40.0), wave(40)[1], {"model": "linear"}),
}


def cells_of(line):
    """A row's headings share its first cell."""
    headings, *rest = line.locator("th, td").all_inner_texts()
    return [*headings.split(", "), *rest]


def assert_shows(table, result, row):
    """To the last digit that it shows."""
    header = cells_of(table.locator("thead tr"))
    for line in table.locator("tbody tr").all():
        cells = dict(zip(header, cells_of(line), strict=True))
        found = result.fits[cells["method"].removesuffix(" (not trusted)")].predict(
            pd.DataFrame([row or {header[0]: cells[header[0]]}])
        )
        for name in header[header.index("method") + 1 :]:
            text = cells[name].replace("−", "-").replace(",", "")
            expected = found[NAMES.get(name, name.replace(" ", "_"))].item()
            assert float(text) == pytest.approx(
                expected, abs=0.51 * 10 ** -len(text.partition(".")[2])
            )


@pytest.mark.usefixtures("undrawn")
@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_it_agrees_with_predict(case, browser, tmp_path):
    x, y, options = CASES[case]
    bc.compare(x, y, folds=0, **{"methods": "evidence"} | options).save(tmp_path)
    page, result, rng = opened(browser, tmp_path), bc.load(tmp_path), np.random.default_rng(0)
    names = [each.name for each in result.fits["evidence"].data.schema.columns]
    selects = dict(zip(names, page.locator(".calculator select").all(), strict=True))
    for _ in range(4):
        for each in selects.values():
            each.select_option(index=int(rng.integers(each.locator("option").count())))
        row = {name: each.input_value() for name, each in selects.items()}
        assert_shows(page.locator(".calculator table"), result, row)
        beyond = result.fits["evidence"].predict(pd.DataFrame([row])).extrapolated.item()
        assert page.locator(".calculator .warning").is_visible() == beyond


@pytest.mark.slow
def test_it_works_by_keyboard(browser, comparison, saved):
    page = opened(browser, saved)
    select = page.locator(".calculator select")
    select.focus()
    before = select.input_value()
    page.keyboard.press("ArrowDown")
    assert float(select.input_value()) > float(before)
    assert_shows(page.locator(".calculator table"), comparison, {"x": select.input_value()})


@pytest.mark.slow
def test_a_table_stands_in_without_scripts_and_in_print(browser, comparison, saved):
    plain, page = browser.new_page(java_script_enabled=False), opened(browser, saved)
    plain.goto((saved / "report.html").as_uri())
    plain.locator("#calculator summary").click()
    assert not page.locator(".listing").is_visible()
    page.emulate_media(media="print")
    for each in (plain, page):
        assert each.locator(".listing").is_visible()
        assert not each.locator(".calculator").is_visible()
    assert_shows(plain.locator(".listing table"), comparison, None)
    assert "predict(" in plain.locator("#calculator").inner_text()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.slow
def test_with_many_inputs_the_rest_are_held_at_stated_values(browser, tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(80, 9)).round(2), columns=list("abcdefghi"))
    result = bc.compare(
        x, x @ np.arange(9.0) + rng.normal(size=80), methods="evidence", model="linear", folds=0
    )
    result.save(tmp_path)
    box = opened(browser, tmp_path).locator(".calculator")
    row = {
        each.inner_text()[0]: each.locator("select").input_value()
        for each in box.locator("label").all()
    }
    assert "i" in row
    held = box.locator("figcaption").inner_text().partition("held where ")[2].partition(". CSV")[0]
    row |= dict(each.split(" is ") for each in held.replace(" and ", ", ").split(", "))
    assert_shows(box.locator("table"), result, row)
