"""The report, as a browser shows it."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.data.text import fixed, number, with_error
from bayes_compare.report.drawing import colours
from helpers import opened

# How many of an image's pixels have a given colour.
PIXELS = """(image, colour) => {
    const canvas = new OffscreenCanvas(980, 640), context = canvas.getContext("2d");
    context.drawImage(image, 0, 0, 980, 640);
    const data = context.getImageData(0, 0, 980, 640).data;
    const wanted = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
    let count = 0;
    for (let at = 0; at < data.length; at += 4)
        count += wanted.every((value, channel) => Math.abs(data[at + channel] - value) < 6);
    return count;
}"""


@pytest.mark.stack
@pytest.mark.slow
def test_each_method_is_drawn_in_its_colour(browser, comparison, saved):
    page = opened(browser, saved)
    for method, colour in colours(comparison.fits).items():
        assert page.locator(f'#bands img[data-method="{method}"]').evaluate(PIXELS, colour) > 500
        for section in ("noise", "curve", "scores"):
            assert page.locator(f"#{section} img").first.evaluate(PIXELS, colour) > 20, section
    for section in ("coefficients", "split", "calibration", "sampler", "methods", "settings"):
        assert page.locator(f"#{section}").is_visible()
    assert comparison.findings()[0] in " ".join(page.locator(".verdict").inner_text().split())


@pytest.mark.slow
def test_many_inputs_with_awkward_names(browser, tmp_path):
    rng = np.random.default_rng(0)
    names = ["idle", "cost $ per $\\frac{", "<script>alert(1)</script>", "a/b [bold]温度"]
    x = pd.DataFrame(rng.standard_normal((80, 4)), columns=names)
    y = pd.Series(x.to_numpy() @ [0, 1, 3, 2] + rng.standard_normal(80), name="<b>y</b> & $z$")
    bc.compare(x, y, model="linear", methods="evidence,bootstrap", folds=2).save(tmp_path)
    page = opened(browser, tmp_path)
    assert page.locator("h1").inner_text() == "Error bars for <b>y</b> & $z$"
    assert page.locator("b").count() == 0
    assert "alert" not in "".join(page.locator("script").all_text_contents())
    assert page.locator("#bands tbody th").all_inner_texts() == [names[n] for n in (2, 3, 1, 0)]
    assert page.locator("#bands img").count() == 6
    assert page.locator("#predictions img").count() == 4
    assert bc.load(tmp_path)._record.data.schema.names == names


def test_a_comparison_shows_as_html_in_a_notebook():
    shown = bc.compare(*bc.dataset("olympic-marathon"), methods="evidence", folds=0)._repr_html_()
    assert shown.startswith("<iframe")
    assert "Error bars for pace_min_per_km" in shown


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.23456, 0.0123, "1.235 ± 0.012"),
        (-4321.9, 250, "−4,320 ± 250"),
        (123456.7, 1234, "123,500 ± 1,200"),
        (7.3206e-7, 1.6e-10, "7.3206e−7 ± 1.6e−10"),
        (3.7e22, 2.1e21, "3.70e22 ± 2.1e21"),
        (-0.0001, 0.5, "0.00 ± 0.50"),
        (2.0, float("nan"), "2.00"),
    ],
)
def test_digits_match_the_uncertainty(value, error, text):
    assert with_error(value, error) == text
    assert number(float("nan")) == "–"
    assert fixed(-0.3, 0) == "0"


@pytest.mark.parametrize("low", [0.011, 1.15, 2.3, 5.5])
@pytest.mark.parametrize("span", [3, 3.8, 4.5, 6, 250, 1e4])
def test_every_label_of_an_sd_axis_is_its_ticks_value(low, span):
    from bayes_compare.report.drawing import log_y, new_axes

    axes = new_axes("x", "sd")
    axes.plot([low, low * span])
    log_y(axes)
    bottom, top = axes.get_ylim()
    shown = [each for each in axes.get_yticklabels() if bottom <= each.get_position()[1] <= top]
    assert len(shown) >= 2
    for each in shown:
        label = each.get_text().replace(",", "").replace("−", "-")
        assert float(label) == pytest.approx(each.get_position()[1])


@pytest.mark.slow
def test_a_stack_shows_its_shares_and_length_scales(browser, tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-3, 3, (60, 2)), columns=["idle", "dose"])
    y = np.sin(2 * x.dose) + 0.2 * rng.standard_normal(60)
    result = bc.compare(x, y, model="stack", noise="constant", methods="evidence", folds=0)
    result.save(tmp_path)
    parts = result.fits["evidence"].parts
    share = sum(part.share for part in parts if part.model.name == "gp")
    page = opened(browser, tmp_path)
    assert f"{share:.0%} gp and {1 - share:.0%} mlp" in page.locator("#findings").text_content()
    names = page.locator("#ranking tbody th").all_inner_texts()
    assert names == ["gp", parts[-1].model.name, "dose", "idle"]
