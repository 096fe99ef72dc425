"""The manual's examples give the right answers, and its links lead somewhere."""

import re
import runpy
import shlex
import tomllib
from io import StringIO
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, curve_fit
from scipy.stats import f as f_distribution
from scipy.stats import linregress, logistic, norm
from scipy.stats import t as student

import bayes_compare as bc
from bayes_compare.checks import registry
from bayes_compare.models.curves import CURVES, FAMILIES
from bayes_compare.models.formulas import NAMED
from bayes_compare.models.formulas.functions import FUNCTIONS
from bayes_compare.models.likelihoods import LIKELIHOODS
from bayes_compare.study.plan import Plan
from helpers import ROOT, blocks, differences, slow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
ASSAY = runpy.run_path(str(ROOT / "examples/standard_curve.py"))
ENDS = ["estimate", "sd", "lower", "upper"]


@pytest.fixture(autouse=True)
def registries():
    """What an example registers lasts for one test."""
    with (
        patch.dict(CURVES),
        patch.dict(FAMILIES),
        patch.dict(LIKELIHOODS),
        patch.object(registry, "CHECKS", [*registry.CHECKS]),
    ):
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
    (warning,) = warnings
    assert "year is 1904" in warning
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


class LeastSquares:
    """SciPy's fit of `curve`, with t intervals by the delta method."""

    def __init__(self, curve, x, y, start):
        self.curve, self.dof = curve, len(y) - len(start)
        self.best, self.covariance = curve_fit(curve, x, y, start, xtol=1e-13, ftol=1e-13)
        self.noise_variance = np.sum((y - curve(x, *self.best)) ** 2) / self.dof

    def interval(self, quantity, replicates=np.inf):
        gradient = np.ravel(differences(lambda each: quantity(*each), self.best))
        variance = gradient @ self.covariance @ gradient + self.noise_variance / replicates
        return quantity(*self.best) + student.ppf([0.025, 0.975], self.dof) * np.sqrt(variance)

    def at(self, x, replicates=np.inf):
        return self.interval(lambda *parameters: self.curve(x, *parameters), replicates)


def limits(table):
    return np.ravel(table[["lower", "upper"]]).astype(float)


def assay_by_scipy():
    table = ASSAY["simulate"]()
    x, y = table.conc.to_numpy(), table.absorbance.to_numpy()
    return LeastSquares(ASSAY["curve"], x, y, list(ASSAY["TRUTH"].values()))


def assay(printed, names):
    (verdict, ec50, sample), expected = printed, assay_by_scipy()
    assert verdict.startswith("Use the error bars of evidence")
    np.testing.assert_allclose(limits(ec50), expected.interval(lambda *p: p[2]), rtol=1e-4)
    # At each end of the read-back, the response is at the edge of the prediction interval.
    edges = expected.at(sample.lower, 3)[1], expected.at(sample.upper, 3)[0]
    np.testing.assert_allclose(edges, 1.25, rtol=1e-4)
    true = brentq(lambda conc: ASSAY["curve"](conc, **ASSAY["TRUTH"]) - 1.25, 1, 100)
    assert sample.lower < true < sample.upper
    assert f"passes 1.25 at {true:.1f}" in TUTORIAL.read_text()
    for each in (ec50, sample):
        quoted = f"# {each.estimate:.1f}, from {each.lower:.1f} to {each.upper:.1f}"
        assert quoted in TUTORIAL.read_text()


def assay_figure(printed, names):
    expected = assay_by_scipy()
    for band, replicates in zip(names["axes"].collections, (1, np.inf), strict=True):
        x, y = band.get_paths()[0].vertices.T
        for conc in names["conc"][::17]:
            drawn = y[x == conc].min(), y[x == conc].max()
            np.testing.assert_allclose(drawn, expected.at(conc, replicates), atol=1e-4)
    assert (
        plt.imread("standard-curve.png").shape == plt.imread(ROOT / "docs/standard-curve.png").shape
    )


def decay(printed, names):
    (table,), expected = printed, LeastSquares(names["decay"], names["t"], names["y"], [8, 1])
    errors = np.sqrt(np.diag(expected.covariance))
    np.testing.assert_allclose(table.estimate, expected.best, rtol=1e-6)
    np.testing.assert_allclose(table.unshrunk_se, errors, rtol=1e-4)
    np.testing.assert_allclose(table.sd, errors * np.sqrt(10 / 8), rtol=1e-3)
    np.testing.assert_allclose(table.upper - table.estimate, student.ppf(0.975, 10) * errors, 1e-3)


def terms(printed, names):
    """Each site has its own line, and the two share the noise."""
    (table,), dose, growth = printed, names["dose"], names["growth"]
    north, south = linregress(dose[:10], growth[:10]), linregress(dose[10:], growth[10:])
    error = np.sqrt((north.stderr**2 + south.stderr**2) / 2)
    expected = north.slope + student.ppf([0.025, 0.975], 16) * error
    np.testing.assert_allclose(limits(table), expected, rtol=1e-4)


def quantities(printed, names):
    half_life, *tables, read_back = printed
    expected = LeastSquares(lambda x, a, k: a * np.exp(-k * x), names["t"], names["y"], [10, 0.3])
    rates = np.array(expected.interval(lambda a, k: k))
    np.testing.assert_allclose(limits(half_life), np.log(2) / rates[::-1], rtol=1e-4)
    closed_forms = (
        lambda a, k: -a * k * np.exp(-k),
        lambda a, k: a / k * (1 - np.exp(-4 * k)),
    )
    for table, quantity in zip(tables, closed_forms, strict=True):
        np.testing.assert_allclose(limits(table), expected.interval(quantity), rtol=1e-4)
    lower, upper = limits(read_back)
    np.testing.assert_allclose([expected.at(lower, 3)[0], expected.at(upper, 3)[1]], 5, rtol=1e-4)


def whole_curve(printed, names):
    """Scheffé's band holds every combination of two parameters, and the curve spans most of them."""
    scheffe = np.sqrt(2 * f_distribution.ppf(0.95, 2, 28)) / student.ppf(0.975, 28)
    np.testing.assert_allclose(printed[0], scheffe, rtol=0.04)


def both_sides(printed, names):
    """The logarithm of both sides is a straight line."""
    (estimates, found), x, logs = printed, names["x"], np.log(names["y"])
    line = LeastSquares(lambda x, c, k: c + k * x, x, logs, [1, 1])
    (c, k), variance = line.best, line.noise_variance
    np.testing.assert_allclose(estimates, [np.exp(c), k], rtol=1e-5)
    np.testing.assert_allclose(
        [found.lower.item(), found.upper.item()], np.exp(line.at(2, 1)), 1e-4
    )
    assert found["mean"].item() == pytest.approx(np.exp(c + 2 * k + variance / 2), rel=0.003)
    assert (found.noise_sd / found["mean"]).item() == pytest.approx(np.expm1(variance) ** 0.5, 0.02)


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
    "sample = fit.invert(": assay,
    "figure.savefig(": assay_figure,
    "bc.Equation(decay": decay,
    'print(fit.derive("dose + ': terms,
    "fit.area(0, 4)": quantities,
    "fit.predict(t, simultaneous=True)": whole_curve,
    "fit.coefficients().estimate, fit.predict([2])": both_sides,
}


@pytest.mark.slow
@pytest.mark.stack
@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks(each, "python")], ids=lambda page: page.name
)
def test_the_examples_give_the_right_answers(page, clone):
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


def test_the_standard_curve_is_what_its_script_simulates():
    saved = pd.read_csv(ROOT / "examples/standard-curve.csv")
    pd.testing.assert_frame_equal(saved, ASSAY["simulate"]())


def assert_as_shown(found, shown):
    """To within the page's rounding, and for a random method its Monte Carlo error: the end of a 95%
    interval has one of 0.2 sds from 200 replicates."""
    assert list(found.method) == list(shown.method)
    random = shown.method.isin(["bootstrap", "hmc"]).to_numpy()
    allowed = np.where(random, 0.6, 0.05) * shown.sd.to_numpy()
    gaps = np.abs(found[ENDS].to_numpy() - shown[ENDS].to_numpy())
    np.testing.assert_array_equal(found[ENDS].isna(), shown[ENDS].isna())
    assert not (gaps > allowed[:, None]).any(), found


@pytest.mark.parametrize(
    "methods", ["evidence,map", pytest.param("", marks=pytest.mark.slow, id="all")]
)
def test_the_tutorials_commands_print_what_it_shows(methods, clone, cli, monkeypatch):
    """Without `hmc`, only the rows of the methods that ran are compared."""
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    run, *others = (shlex.split(each)[1:] for each in blocks(TUTORIAL, "sh"))
    printed = cli(*run, *["--methods", methods] * bool(methods))
    assert printed.exit_code == 0
    ran = list(bc.load("assay").fits)

    def ec50(text):
        return np.array(
            re.search(r"^ec50 +(\S+), from (\S+) to (\S+)", text, re.MULTILINE).groups(), float
        )

    (text,) = blocks(TUTORIAL, "text")
    # Without hmc the answer is that of evidence, whose interval is symmetric.
    np.testing.assert_allclose(ec50(printed.stdout), ec50(text), atol=0.8)
    assert ("- Use the error bars of hmc, with care." in printed.stdout) == ("hmc" in ran)
    for words, csv in zip(others, blocks(TUTORIAL, "csv"), strict=True):
        shown = pd.read_csv(StringIO(csv))
        if len(shown := shown[shown.method.isin(ran)]):
            found = pd.read_csv(StringIO(cli(*words).stdout))
            assert list(found) == list(shown)
            pd.testing.assert_series_equal(found.note, shown.note)
            assert_as_shown(found, shown)


def test_the_manual_has_every_function_and_named_curve():
    text = (ROOT / "docs/equations.md").read_text()
    listed = re.findall(r"\w+", re.search(r"^\| Functions \|.*", text, re.MULTILINE)[0])
    assert [name for name in FUNCTIONS if name.isidentifier() and name not in listed] == []
    for name, curve in NAMED.items():
        bounded = ", ".join(f"`{each}`" for each in curve.positive)
        assert f"| `{name}` | `{curve.text}` | {bounded}" in text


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
    "method", ["evidence", "map", "bootstrap:replicates=40", "ml", slow("hmc:chains=2:draws=200")]
)
def test_the_added_curve_and_likelihood_work_and_are_saved(
    extensions, method, likelihood, tmp_path, monkeypatch
):
    x, y, new = extensions["x"], extensions["y"], np.array([0.1, 0.5, 0.9])
    options = {"model": "fourier:2", "noise": "constant", "likelihood": likelihood}
    result = bc.compare(x, y, methods=method, folds=0, **options)
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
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
    contract, _ = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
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
    assert Plan.of(tomllib.loads(text), quick=True).sizes == [20]


def test_links_lead_somewhere():
    links = [
        page.parent / link
        for page in [*PAGES, *ROOT.glob("docs/examples/*.md")]
        for link in re.findall(r"]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_links_to_sections_lead_to_headings():
    def sections(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

    links = [
        (page.parent / name if name else page, section)
        for page in PAGES
        for name, section in re.findall(r"]\(([\w./-]*)#([\w-]+)\)", page.read_text())
    ]
    assert len(links) > 10
    assert [(page.name, each) for page, each in links if each not in sections(page)] == []


def test_every_public_name_is_in_the_reference():
    text = (ROOT / "docs/reference.md").read_text() + (ROOT / "docs/tables.md").read_text()
    assert [name for name in bc.__all__ if f"`{name}" not in text] == []
