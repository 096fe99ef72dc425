"""The worked examples print what their pages show, and the guide leaves nothing out."""

import ast
import re
import runpy
import shlex

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

import bayes_compare as bc
from helpers import ROOT, blocks

SIMULATED = runpy.run_path(str(ROOT / "examples/simulate.py"))
EXAMPLES = sorted(ROOT.glob("docs/examples/*.md"))
NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*")
each_example = pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.stem)


def contains(row, truth):
    return row.lower < truth < row.upper


def width(row):
    return row.upper - row.lower


def half_life_by_scipy(table):
    def curve(t, a, fast, b, slow):
        return a * np.exp(-fast * t) + b * np.exp(-slow * t)

    best, covariance = curve_fit(curve, table.hours, table.conc, [30, 1.5, 12, 0.15])
    reach = stats.t.ppf([0.975, 0.025], len(table) - 4) * np.sqrt(covariance[3, 3])
    return np.log(2) / (best[3] + reach)


# What each page says of the truth and of its answer, given the variables of its code.
CLAIMS = {
    "calibration-line": lambda sample, textbook, **_: (
        contains(sample, (62 - 2) / 40) and width(textbook) > 5 * width(sample)
    ),
    "rival-equations": lambda life, table, **_: np.allclose(
        [life.lower, life.upper], half_life_by_scipy(table), rtol=1e-3
    ),
    "ec50-over-runs": lambda ec50, pooled, **_: contains(ec50, 10) and width(pooled) < width(ec50),
    "treatments-in-blocks": lambda gains, fit, **_: (
        all(
            contains(gains.loc[f"{name} - control"], gain)
            for name, gain in {"both": 1.2, "compost": 0.3, "nitrogen": 1.0}.items()
        )
        and width(gains).max() < width(fit.means("treatment")).min()
    ),
    "proportions": lambda lc50, **_: contains(lc50, 8),
    "seasonal-series": lambda trend, naive, **_: (
        contains(trend, -0.05) and width(trend) > 1.5 * width(naive)
    ),
    "no-equation": lambda found, **_: (
        found.function_lower < SIMULATED["reactor_yield"](85, 60) < found.function_upper
    ),
    "your-own-method": lambda result, **_: (
        result.table().coverage.min() > 0.9 and result.differences().index[0] == "evidence"
    ),
}


@pytest.mark.parametrize("name", SIMULATED["TABLES"])
def test_each_table_is_what_its_script_simulates(name):
    pd.testing.assert_frame_equal(pd.read_csv(ROOT / "examples" / name), SIMULATED["TABLES"][name])


@pytest.mark.slow
@each_example
def test_an_example_prints_what_its_page_shows_and_finds_the_truth(page, clone, capsys):
    """To two units in the last digit, since another processor can move a search's last step."""
    names = {}
    for code, shown in zip(blocks(page, "python"), blocks(page, "text"), strict=True):
        exec(code, names)
        printed = capsys.readouterr().out
        assert NUMBER.sub("", printed) == NUMBER.sub("", shown)
        for old, new in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True):
            unit = 10.0 ** -len(old.partition(".")[2])
            assert float(new) == pytest.approx(float(old), abs=2.01 * unit), printed
    assert CLAIMS[page.stem](**names)
    assert "fit" not in names or names["fit"].trusted
    assert plt.imread(f"{page.stem}.png").shape == plt.imread(page.with_suffix(".png")).shape


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [each for each in EXAMPLES if blocks(each, "sh")], ids=lambda page: page.stem
)
def test_an_examples_commands_run(page, clone, cli, monkeypatch):
    """With the quickest method, and without the report."""
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    (script,) = blocks(page, "sh")
    run, *others = (shlex.split(line)[1:] for line in script.splitlines())
    for words in ([*run, "--methods", "evidence", "--folds", "2"], *others):
        done = cli(*words)
        assert done.exit_code == 0, done.stderr


def codes_in_the_source():
    """The first argument of each call that makes a finding, as text or as a constant that holds it."""
    trees = [ast.parse(each.read_text()) for each in ROOT.glob("bayes_compare/**/*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    makers = ("caution", "fault", "objection", "Finding")
    calls = (each for each in nodes if isinstance(each, ast.Call) and each.args)
    firsts = [each.args[0] for each in calls if getattr(each.func, "id", "") in makers]
    named = {each.id for each in firsts if isinstance(each, ast.Name) and each.id.isupper()}
    assignments = (each for each in nodes if isinstance(each, ast.Assign))
    firsts += [
        each.value
        for each in assignments
        if named & {getattr(name, "id", "") for name in ast.walk(each.targets[0])}
    ]
    constants = (each for first in firsts for each in ast.walk(first))
    return {each.value for each in constants if isinstance(each, ast.Constant)}


def test_the_guide_has_every_finding_and_no_other():
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/findings.md").read_text(), re.MULTILINE)
    listed = re.findall(r"`([\w-]+)`", " ".join(cells))
    assert sorted(listed) == sorted(codes_in_the_source())


def test_the_readme_is_short_and_the_citation_is_of_this_version():
    assert len((ROOT / "README.md").read_text().splitlines()) <= 90
    assert f"\nversion: {bc.__version__}\n" in (ROOT / "CITATION.cff").read_text()
