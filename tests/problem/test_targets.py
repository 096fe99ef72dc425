"""Several targets, and the correlation of their noise."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bayes_compare.studies.correlated_targets import two_targets
from scipy.stats import multivariate_normal

import bayes_compare as bc
from bayes_compare.models import correlation
from helpers import differences, opened, slow

PLAIN = {"model": "rbf:6", "noise": "constant"}


def test_the_density_and_its_gradients():
    rng = np.random.default_rng(0)
    errors, values = rng.normal(size=(3, 1)), rng.normal(size=(3, 1))
    (lower,) = correlation.factor(values, 3)
    np.testing.assert_allclose(np.diag(lower @ lower.T), 1)
    expected = multivariate_normal(cov=lower @ lower.T).logpdf(errors[:, 0]) + 1.5 * np.log(
        2 * np.pi
    )
    assert correlation.log_density(np, list(errors), values) == pytest.approx(expected)
    slopes = differences(
        lambda p: correlation.log_density(np, list(p[:3]), p[3:]), np.append(errors, values)
    )
    np.testing.assert_allclose(np.ravel(correlation.gradients(errors, values)), slopes, rtol=1e-6)


@pytest.mark.stack
@pytest.mark.parametrize("method", ["ml", slow("hmc")])
@pytest.mark.parametrize(("kind", "truth"), [("constant", [0.8, 0.8]), ("varying", [-0.67, 0.67])])
def test_the_correlation_is_recovered_from_300_rows(method, kind, truth):
    fit = bc.fit(*two_targets(np.random.default_rng(1), kind), method, correlation=kind, **PLAIN)
    assert fit.trusted
    np.testing.assert_allclose(
        fit.correlation([-2, 2])[:, 0, 1], truth, atol=0.1 if kind == "constant" else 0.15
    )
    np.testing.assert_allclose(fit.predict([0]).noise_sd[0], [0.3, 5], rtol=0.15)


def test_ml_on_one_design_is_multivariate_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=50)
    y = x[:, None] + rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3))
    fit, design = bc.fit(x, y, "ml", "linear", "constant"), np.column_stack([x**0, x])
    residuals = y - design @ np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(fit.correlation([0])[0], np.corrcoef(residuals.T), atol=1e-4)
    alone = bc.fit(x, y[:, 2], "ml", "linear", "constant").predict(x)
    np.testing.assert_allclose(
        fit.predict(x).sel(target="y3").to_dataarray(), alone.to_dataarray(), atol=1e-3
    )
    expected = multivariate_normal(cov=np.cov(residuals.T, ddof=0)).logpdf(residuals).mean()
    assert fit.log_density(x, y).mean() == pytest.approx(expected, abs=0.25)


def test_other_methods_take_each_target_by_itself():
    x, y = two_targets(np.random.default_rng(0), "constant")
    fit = bc.fit(x, y, **PLAIN)
    assert fit.fits["y2"].predict(x).identical(bc.fit(x, y[:, 1], **PLAIN).predict(x))
    np.testing.assert_array_equal(fit.correlation([0])[0], np.eye(2))
    with pytest.raises(bc.InputError, match="the method ml or hmc"):
        bc.fit(x, y, correlation="constant", **PLAIN)


@pytest.mark.slow
def test_from_a_file_to_a_report_and_predictions(cli, browser):
    x, y = two_targets(np.random.default_rng(0), "constant")
    pd.DataFrame({"x": x, "a": y[:, 0], "b": y[:, 1]}).to_csv("t.csv", index=False)
    done = cli(
        "run",
        "t.csv",
        "--target",
        "a,b",
        "--methods",
        "evidence,ml",
        "--model",
        "rbf:6",
        "--folds",
        2,
        "--out",
        "o",
    )
    assert "The targets' noise is correlated" in done.stdout
    page = opened(browser, Path("o").resolve())
    assert page.locator("#correlation img, #bands-1 img, #bands-2 img").count() == 5
    summary, result = json.loads(Path("o/summary.json").read_text()), bc.load("o")
    assert summary["targets"]["b"]["methods"]["ml"]["noise_sd"] == pytest.approx(5, rel=0.15)
    assert summary["correlations"][0]["sd"] == pytest.approx((1 - 0.8**2) / np.sqrt(300), rel=0.3)
    assert result._record.gains["ml"][0] == pytest.approx(-np.log(1 - 0.8**2) / 2, abs=0.12)
    assert len(pd.read_csv("o/predictions.csv").query("target == 'b'")) == 600
    table = pd.read_csv(
        io.StringIO(cli("predict", "o", "-", "--method", "ml", input="x\n1\n").stdout)
    )
    np.testing.assert_allclose(table["mean"], result.fits["ml"].predict([1])["mean"][0])
    assert list(table.target) == ["a", "b"]
    assert cli("suggest", "o").exit_code == 2
    assert cli("suggest", "o", "--target", "b").exit_code == 0
