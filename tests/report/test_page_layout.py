"""What a reader sees first, and tables at the width of a phone and of A4."""

import re

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import assert_tables_fit, opened, wave


def levels():
    rng = np.random.default_rng(0)
    names = [f"Neighbourhood number {n}" for n in range(12)]
    x = pd.DataFrame({"area": rng.uniform(40, 200, 240), "district": names * 20})
    return x, 1e5 * np.tile(np.arange(12), 20) + 900 * x.area.values + rng.normal(0, 3e4, 240)


@pytest.mark.slow
def test_the_first_screen_has_the_verdict_and_the_picture(browser, saved):
    page = opened(browser, saved)
    page.set_viewport_size({"width": 1280, "height": 720})
    for part in (".verdict", ".pictures img"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 720
    assert page.locator(".findings li:visible").count() <= 3 < page.locator(".findings li").count()
    page.locator(".more summary").press("Enter")
    assert page.locator(".findings li:visible").count() == page.locator(".findings li").count()


@pytest.mark.slow
def test_no_table_loses_content(browser, saved, tmp_path):
    methods = "evidence,map,bootstrap,ml,exact"
    bc.compare(*levels(), model="linear", methods=methods, folds=2).save(tmp_path)
    for folder in (saved, tmp_path):
        assert assert_tables_fit(page := opened(browser, folder)) > 3
    assert page.locator("#calibration tbody tr").count() == 13
    assert "measured against district=Neighbourhood number" in page.inner_text("#coefficients")


@pytest.mark.slow
def test_noise_that_depends_on_an_input_with_no_effect_is_shown(browser, tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0, 10, (200, 3)).round(1), columns=list("abc"))
    x["machine"] = ["old", "new"] * 100
    y = x.a + x.b + x.c + np.where(x.machine == "old", 3, 0.3) * rng.normal(size=200)
    result = bc.compare(x, y, model="linear", methods="evidence", folds=2)
    result.save(tmp_path)
    page = opened(browser, tmp_path)
    told = r"about ([\d.]+) where machine is old, and ([\d.]+) where machine is new"
    sds = re.search(told, page.inner_text("#findings")).groups()
    np.testing.assert_allclose(list(map(float, sds)), [3, 0.3], rtol=0.2)
    noise = pd.read_csv(tmp_path / "tables/noise-1.csv")
    np.testing.assert_allclose(noise[["machine is old", "machine is new"]], [[3, 0.3]], rtol=0.25)
    assert "machine is old" in page.inner_text("#calibration")
    assert result.relevance().noise_effect.idxmax() == "machine"
    assert re.search(
        r"held where . is [\d.]+, . is [\d.]+ and machine is", page.inner_text("#bands")
    )


@pytest.mark.parametrize(("start", "step"), [(1.7e9, 30), (1550, 1e-5)])
def test_inputs_far_from_zero_get_labels_that_differ(start, step, tmp_path):
    x, rng = start + step * np.arange(120), np.random.default_rng(0)
    y = rng.normal(0, np.linspace(0.1, 2, 120))
    bc.compare(x, y, model="linear", noise="linear", methods="evidence", folds=2).save(tmp_path)
    labels = list(pd.read_csv(tmp_path / "tables/noise-1.csv"))[1::4]
    shown = [float(each.removeprefix("x is ")) for each in labels]
    np.testing.assert_allclose(shown, np.quantile(x, [0.1, 0.5, 0.9]), rtol=0, atol=step)
    assert pd.read_csv(tmp_path / "tables/calibration-1.csv")["where"].is_unique


class Collapsed:
    name = "collapsed"

    def fit(self, model, data, rng):
        posterior = bc.Posterior(np.zeros((1, model.mean.size)), np.full((1, 1), 50.0))
        return bc.Fit.of(model, data, posterior, "Its noise has collapsed.", trusted=False)


def test_a_ruined_score_is_told_as_that_and_not_as_a_number():
    result = bc.compare(
        *wave(40), model="poly:3", noise="constant", methods=["evidence", Collapsed()]
    )
    assert "scores of collapsed mean little" in " ".join(result.findings())
    assert "clearly worse" not in " ".join(result.findings())
    assert "<td>not trusted</td>" in (page := result.to_html())
    assert not re.search(r"\de\+?\d\d ±", page)


def test_the_odds_that_the_noise_varies_are_the_same_everywhere():
    page = bc.compare(*wave(60), model="basis", methods="evidence", folds=0).to_html()
    odds = re.findall(r"noise is [a-z ]+, at ([\d.,]+) to 1", page)
    assert len(odds) == 2
    assert odds[0] == odds[1]
