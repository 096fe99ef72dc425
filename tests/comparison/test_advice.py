"""Each piece of advice is a whole command, which runs."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import fan, opened, series, sites, wave

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

OUTLIERS = [7, 31, 55]


def table(x, y):
    return (x if isinstance(x, pd.DataFrame) else pd.DataFrame({"x": x})).assign(y=y)


def with_outliers():
    x, y = wave(80)
    y[OUTLIERS] += [5, -6, 5]
    return table(x, y)


def counts(size=1e6):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 80)
    y = rng.poisson(np.exp(0.5 * x) * rng.gamma(size, 1 / size, 80))
    return table(x, y).assign(root=np.sqrt(y))


def proportional():
    x, y = wave(60, noise=0.5)
    return table(x, np.exp(x + y - np.sin(x)))


def numbered_sites():
    x, y = sites(20)
    return table(x.assign(site=x.site.str[1:].astype(int)), y).rename(columns={"site": "the site"})


# The rows, the options of a run that gets them wrong, and what one of its commands must have.
CASES = {
    "outliers": (with_outliers, "--model rbf:6 --methods evidence,exact", "--likelihood student"),
    "outliers, with options for Gaussian noise": (
        with_outliers,
        "--model rbf:6 --noise constant --methods evidence:reestimate=cheap",
        "--likelihood student",
    ),
    "a wrong equation": (
        lambda: table(*wave(60)).assign(idle=np.cos(np.arange(60) ** 2)),
        "--model 'y = a + b*x' --start a=1 --bounds b=-5..",
        "--model gp",
    ),
    "a wrong line with a flat prior": (
        lambda: table(*wave(60)),
        "--model linear --prior flat",
        "gp",
    ),
    "constant noise": (
        lambda: table(*fan(100)),
        "--model poly:5 --noise constant --methods exact",
        "--methods evidence",
    ),
    "noise that exact holds constant": (
        lambda: table(*fan(100)),
        "--model poly:5 --methods exact",
        "--methods exact,evidence",
    ),
    "a series": (
        lambda: table(*series()),
        "--model linear --methods exact,conformal:folds=2",
        "--time day",
    ),
    "groups": (
        numbered_sites,
        "--model 'y ~ x' --likelihood student --dependence none",
        "--group 'the site'",
    ),
    "groups among the inputs": (
        numbered_sites,
        "--model linear --inputs 'x,the site' --dependence none",
        "--group",
    ),
    "groups in a formula": (
        numbered_sites,
        "--model 'y ~ x + `the site`' --dependence none",
        "--group",
    ),
    "slopes": (
        lambda: table(*sites(15, 8, slope_spread=0.6)),
        "--model 'y ~ x' --group site --dependence none",
        "--group-slopes x",
    ),
    "the roots of counts": (counts, "--model linear --target-sd root", "--likelihood poisson"),
    "overdispersion": (
        lambda: counts(2),
        "--model 'y ~ x' --likelihood poisson",
        "negative-binomial",
    ),
    "the wrong scale": (proportional, "--model linear", "--transform log"),
    "nothing held out": (lambda: table(*wave(30)), "--model poly:3 --folds 0", "--folds 3"),
}


@pytest.mark.usefixtures("undrawn")
@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_each_command_on_the_page_runs(case, cli, browser, tmp_path, monkeypatch):
    rows, options, wanted = CASES[case]
    rows().to_csv("my rows.csv", index=False)
    target = [] if "'y " in options else ["--target", "y"]
    words = ["--methods", "evidence", "--folds", 2, *target, *shlex.split(options)]
    done = cli("run", "my rows.csv", *words, "--out", "first")
    shown = opened(browser, tmp_path / "first").locator("pre").all_text_contents()
    advised = set(filter(lambda each: each.startswith("bayes-compare run"), shown[:-1]))
    assert any(wanted in each for each in advised)
    # The page has no paths, and the terminal keeps the folder.
    assert all(f"{each} --out first" in done.stdout for each in advised)
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    # The sampler has tests of its own.
    for command in (each for each in advised if "hmc" not in each):
        assert cli(*shlex.split(command)[1:]).exit_code == 0, command
        assert command not in bc.load("bayes-compare-results").advice()


def test_in_python_the_advice_is_the_keywords():
    rows = with_outliers()
    x, y = rows[["x"]], rows.y
    first = bc.compare(x, y, model="rbf:6", methods="evidence,exact", folds=2)
    (keywords,) = [each for each in first.advice() if "student" in each]
    second = bc.compare(x, y, model="rbf:6", folds=2, **eval(f"dict({keywords})"))
    assert {name: fit.likelihood for name, fit in second.fits.items()} == {"evidence": "student"}


@pytest.mark.parametrize("folds", [0, 3])
def test_outliers_are_named_under_gaussian_noise(folds):
    rows = with_outliers()
    result = bc.compare(
        rows.x, rows.y, methods="evidence", model="rbf:6", noise="constant", folds=folds
    )
    (finding,) = [each for each in result.findings() if "Counting from 0" in each]
    assert finding.count("row ") == len(OUTLIERS)
    assert all(f"row {each} (" in finding for each in OUTLIERS)


@pytest.mark.usefixtures("undrawn")
def test_a_fit_that_a_finding_contradicts_is_not_green():
    sound = bc.compare(*wave(60), methods="evidence")
    assert '<li class="good">' in sound.to_html()
    outdone = bc.Comparison(replace(sound._record, network_gain=(1.0, 0.1)))
    assert "with care" in outdone.findings()[0]
    assert "A network would clearly do better." in " ".join(outdone.findings())
    assert '<li class="good">' not in outdone.to_html()
