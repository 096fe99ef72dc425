"""The manual's examples give the right answers, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import bayes_compare as bc
from bayes_compare.study.plan import read_plan
from helpers import differences

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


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
