"""The manual's examples give the right answers, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy.stats import logistic, norm

import bayes_compare as bc
from bayes_compare.models.curves import CURVES, FAMILIES
from bayes_compare.models.likelihoods import LIKELIHOODS
from bayes_compare.study.plan import read_plan
from helpers import differences

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def registries():
    """What an example registers lasts for one test."""
    with patch.dict(CURVES), patch.dict(FAMILIES), patch.dict(LIKELIHOODS):
        yield


def motorcycle(printed, names):
    """The head is at rest at 10 ms, and is thrown about at 30 ms."""
    found, verdict = printed
    time, y = np.ravel(names["x"]), np.asarray(names["y"])
    for row, near in enumerate((time < 14, abs(time - 30) < 2.5)):
        at = found.isel(row=row)
        assert abs(at["mean"].item() - y[near].mean()) < 2 * at.function_sd.item()
        assert at.noise_sd.item() == pytest.approx(y[near].std(), rel=0.35)
    np.testing.assert_allclose(found.total_sd, np.hypot(found.function_sd, found.noise_sd))
    np.testing.assert_allclose(found.upper - found.lower, 2 * 1.96 * found.total_sd, rtol=0.03)
    assert verdict.startswith("Use the error bars of evidence.")
    assert list(bc.load("results").fits) == ["evidence", "bootstrap"]


def outlier(printed, names):
    (finding,) = [each for each in printed[0] if "outlier" in each]
    assert finding.startswith("1 row is an outlier")
    assert "year is 1904" in finding


def correlation(printed, names):
    assert printed == [pytest.approx(np.corrcoef(names["noise"].T)[0, 1], abs=0.01)]


def pipeline(printed, names):
    ((mean, sd),), x = printed, names["x"]
    y = x + names["noise"][:, 0]
    line = np.polyfit(x, y, 1)
    assert mean.item() == pytest.approx(np.polyval(line, 0.5), abs=0.01)
    assert sd.item() == pytest.approx(np.std(y - np.polyval(line, x), ddof=2), rel=0.01)


def relevance(printed, names):
    (table,) = printed
    assert list(table.index) == ["dose", "idle"]
    assert table.effect["dose"] > 20 * table.effect["idle"]
    assert table.precision["idle"] > 100 * table.precision["dose"]


def hessian(printed, names):
    (gap, product), surface = printed, names["surface"]
    expected = differences(lambda weights: surface.at(weights).gradient(), surface.weights)
    assert gap < 1e-12 * np.abs(expected).max()
    np.testing.assert_allclose(product, expected @ surface.gradient(), rtol=1e-4)


def quadratic(printed, names):
    """27 rows determine three weights, so the results are near those of least squares."""
    upper, coefficients, warnings, table = printed
    year, y = np.ravel(names["x"]).astype(float), np.asarray(names["y"])
    weights, covariance = np.polyfit(year, y, 2, cov=True)
    sds, at = np.sqrt(np.diag(covariance)), 2016.0 ** np.array([2, 1, 0])
    np.testing.assert_allclose(coefficients.sd[::-1], sds, rtol=0.1)
    np.testing.assert_array_less(np.abs(coefficients.estimate[::-1] - weights), sds / 2)
    sd = np.sqrt(np.var(y - np.polyval(weights, year), ddof=3) + at @ covariance @ at)
    assert upper == pytest.approx(at @ weights + norm.ppf(0.95) * sd, abs=sd / 4)
    assert warnings == ()
    assert dict(table.status) == {"evidence": "ok", "ml": "ok"}
    pd.testing.assert_frame_equal(table, names["result"].table())


def jackknife(printed, names):
    """Leave-one-out errors of least squares are the residuals over one minus the leverages."""
    (table,) = printed
    design, y = np.vander(np.ravel(names["x"]) - 1950.0, 2), np.asarray(names["y"])
    hat = design @ np.linalg.pinv(design)
    errors = (y - hat @ y) / (1 - np.diag(hat))
    assert dict(table.status) == {"evidence": "ok", "jackknife": "ok"}
    assert table.noise_sd["jackknife"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def study(printed, names):
    (table,) = printed
    coverage = pd.read_csv("out/results.csv").groupby("method").coverage
    assert dict(coverage.size()) == {"evidence": 3, "ml": 3}
    np.testing.assert_allclose(table.coverage, coverage.mean())
    np.testing.assert_allclose(table.coverage_se, coverage.sem())
    np.testing.assert_array_less(np.abs(table.coverage - 0.95), 3 * table.coverage_se)


# Each check is found by a piece of its example. It gets the printed objects and the variables.
CHECKS = {
    "print(fit.predict([10, 30]))": motorcycle,
    'likelihood="student").findings()': outlier,
    "print(joint.correlation(": correlation,
    "print(pipeline.fit(": pipeline,
    "print(result.relevance())": relevance,
    "print(surface.product(": hessian,
    "print(fit.predict([2016]": quadratic,
    "Jackknife()]).table()": jackknife,
    "print(bc.run_study(": study,
}


@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks(each, "python")], ids=lambda page: page.name
)
def test_the_examples_give_the_right_answers(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, checked = [], []
    names = {"print": lambda *values: printed.extend(values)}
    for code in blocks(page, "python"):
        printed.clear()
        exec(code, names)
        checks = [check for piece, check in CHECKS.items() if piece in code]
        for check in checks:
            check(printed, names)
        checked.append(bool(checks) or "assert" in code)
        if not checked[-1]:
            assert printed == [], f"This example needs an assertion or an entry in CHECKS:\n{code}"
    assert any(checked), "No example on this page is checked."


@pytest.fixture
def extensions():
    """The variables of the examples that add a curve and a likelihood."""
    assert "fourier" not in FAMILIES
    assert "logistic" not in LIKELIHOODS
    names = {}
    for code in blocks(ROOT / "docs/development.md", "python"):
        exec(code, names)
    return names


@pytest.mark.parametrize("likelihood", ["gaussian", "logistic"])
@pytest.mark.parametrize(
    "method", ["evidence", "map", "bootstrap:replicates=40", "ml", "hmc:chains=2:draws=200"]
)
def test_the_added_curve_and_likelihood_work_and_are_saved(
    extensions, method, likelihood, tmp_path, monkeypatch
):
    x, y, new = extensions["x"], extensions["y"], np.array([0.1, 0.5, 0.9])
    options = {"model": "fourier:2", "noise": "constant", "likelihood": likelihood}
    result = bc.compare(x, y, methods=method, folds=0, **options)
    monkeypatch.setattr(bc.Comparison, "to_html", lambda self: "")
    result.save(tmp_path)
    (fit,), (loaded,) = result.fits.values(), bc.load(tmp_path).fits.values()
    found, noise = fit.predict(new), logistic(scale=0.1)
    assert (loaded.model, loaded.likelihood) == ("fourier:2", likelihood)
    assert loaded.predict(new).identical(found)
    np.testing.assert_array_less(
        abs(found["mean"] - extensions["truth"](new)), 3 * found.function_sd
    )
    # Five weights, of which every row informs each. 40 replicates know an sd to 11%.
    np.testing.assert_allclose(found.function_sd, noise.std() * np.sqrt(5 / len(x)), rtol=0.35)
    np.testing.assert_allclose(found.noise_sd, noise.std(), rtol=0.1)


def test_the_added_likelihood_is_the_logistic_distribution(extensions):
    """Its density, its row weights and its scale mixture are three statements of one thing."""
    added, z = extensions["Logistic"](), np.linspace(-8, 8, 33)
    found = added.log_density(np, z, 1.0, np.log(4.0), None)
    np.testing.assert_allclose(found, logistic.logpdf(z, 1.0, 0.5))
    score = np.diag(differences(logistic.logpdf, z))
    np.testing.assert_allclose(-added.row_weights(z**2, None) * z, score, atol=1e-8)
    mass, variances = added.scale_mixture(None)
    np.testing.assert_allclose(
        mass @ norm.pdf(z, 0, np.sqrt(variances)), logistic.pdf(z), rtol=0.01
    )


def test_the_report_shows_the_added_curve_and_likelihood(extensions):
    options = {"model": "fourier:2", "noise": "constant", "likelihood": "logistic"}
    page = bc.compare(extensions["x"], extensions["y"], methods="ml", folds=2, **options).to_html()
    assert "fourier:2" in page
    assert "logistic" in page


def test_the_layout_lists_the_layers_in_order():
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    layers = [name for layer in contract["layers"] for name in layer.split(" | ")]
    section = (ROOT / "docs/development.md").read_text().split("## Layout")[1].split("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    assert re.findall(r"`(\w+)(?:/|\.py)`", cells) == layers


def test_each_check_has_its_example():
    code = "".join(each for page in PAGES for each in blocks(page, "python"))
    assert [piece for piece in CHECKS if piece not in code] == []


def test_the_study_file_is_valid():
    (text,) = blocks(ROOT / "docs/studies.md", "toml")
    assert read_plan(tomllib.loads(text), quick=True).sizes == [20]


def test_links_lead_somewhere():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_every_public_name_is_in_the_reference():
    text = (ROOT / "docs/reference.md").read_text() + (ROOT / "docs/tables.md").read_text()
    assert [name for name in bc.__all__ if f"`{name}" not in text] == []
