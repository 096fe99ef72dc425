"""Each check finds its fault under every kind of model, and each remedy that it offers runs and cures it."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.findings import with_code
from helpers import fan, line, series, sites, wave

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

LINE = {"model": "~ x", "noise": "constant"}


def spoiled(x, y):
    """Three rows are far out."""
    return x, y + np.bincount([7, 31, 55], [5, -6, 5], len(y))


def counts(size):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 80)
    return x, rng.poisson(np.exp(0.5 * x) * rng.gamma(size, 1 / size, 80))


def proportional():
    x, y = wave(60, noise=0.5)
    return x, np.exp(x + y - np.sin(x))


def curved_sites():
    x, y = sites(15)
    return x, y + 2 * np.sin(2 * x.x.values)


def spoiled_series():
    x, y = series(correlation=0.5)
    return spoiled(x, 0.4 * y)


# The code of a finding, rows that should give it, and the options of the fit.
FAULTS = {
    "outliers": ("outliers", spoiled(*line(80)), LINE),
    "outliers under exact": ("outliers", spoiled(*line(80)), LINE | {"method": "exact"}),
    "outliers in groups": ("outliers", spoiled(*sites()), LINE | {"group": "site"}),
    "outliers in a series": (
        "outliers",
        spoiled_series(),
        {"model": "~ day", "time": "day", "likelihood": "gaussian"},
    ),
    "a wrong line": (
        "lack-of-fit",
        wave(80, noise=0.1),
        {"model": "linear", "prior": bc.Prior.flat()},
    ),
    "a wrong line in groups": ("lack-of-fit", curved_sites(), LINE | {"group": "site"}),
    "terms under a flat prior": (
        "lack-of-fit",
        wave(80, noise=0.1),
        LINE | {"prior": bc.Prior.flat()},
    ),
    "a series under a network": (
        "serial",
        (np.cos(np.arange(100.0) ** 2), series(correlation=0.8)[1] - 0.05 * np.arange(100)),
        {"model": "mlp:1", "noise": "constant"},
    ),
    "counts under a noise curve": ("counts", counts(1e6), {"model": "linear", "noise": "linear"}),
    "groups": ("groups", sites(), LINE),
    "groups under student": ("groups", sites(), LINE | {"likelihood": "student"}),
    "a series": (
        "serial",
        series(),
        {"model": "~ day", "method": "conformal:folds=2", "dependence": "none"},
    ),
    "slopes": ("group-slopes", sites(15, 8, slope_spread=0.6), LINE | {"group": "site"}),
    "counts": ("counts", counts(1e6), {"model": "linear"}),
    "overdispersion": ("overdispersed", counts(2), {"model": "~ x", "likelihood": "poisson"}),
    "the wrong scale": ("log-scale", proportional(), {"model": "linear"}),
    "varying noise": ("noise-held-constant", fan(100), {"model": "poly:5", "method": "exact"}),
    "plugged in": ("variances-plugged-in", sites(6), LINE | {"group": "site", "method": "ml"}),
    "few groups": (
        "few-to-resample",
        sites(8),
        LINE | {"group": "site", "method": "bootstrap:replicates=20"},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_remedy_runs_and_one_cures(fault):
    code, (x, y), options = FAULTS[fault]
    fit = bc.fit(x, y, **options)
    assert with_code(fit.checks, code).remedies
    for finding in fit.checks:
        changed = [
            {name: value for name, value in (options | dict(each)).items() if value is not None}
            for each in finding.remedies
            if each.get("method") != "hmc"  # The sampler has tests of its own.
        ]
        refits = [bc.fit(x, y, **each) for each in changed]
        if finding.code == code:
            assert any(with_code(each.checks, code) is None for each in refits)


@pytest.mark.parametrize("stated", [{}, {"group": "site"}], ids=["independent", "groups"])
def test_copies_and_collinear_inputs_are_found(stated):
    x, y = sites()
    x = x if stated else x[["x"]]
    copied = bc.fit(pd.concat([x, x], ignore_index=True), np.tile(y, 2), **LINE, **stated)
    assert with_code(copied.checks, "copied-rows")
    collinear = bc.fit(x.assign(twice=2 * x.x + 1), y, model="linear", noise="constant", **stated)
    assert with_code(collinear.checks, "collinear-inputs")


@pytest.mark.parametrize("model", ["linear", "~ t", "a + b*t"])
def test_the_checks_do_not_depend_on_the_inputs_origin(model):
    """Seconds since 1970 leave a squared design with no digits."""
    t, y = line(120)
    near, far = (bc.fit({"t": 60 * t + origin}, y, model=model) for origin in (0, 1.7e9))
    assert [each.code for each in far.checks] == [each.code for each in near.checks]
    assert far.trusted


def test_warnings_and_trust_follow_from_the_findings():
    fit = bc.fit(*line(30), **LINE)
    remedy = bc.Remedy({"group": "the site"})
    told = fit.with_findings([bc.Finding("own", "fault", "It is off.", (remedy,))])
    assert (fit.trusted, told.trusted) == (True, False)
    assert told.warnings[0] == """It is off. Use --group 'the site' (group="the site")."""
    assert not fit.with_findings(
        [bc.Finding("own", "objection", "The rows say otherwise.")]
    ).trusted
    assert fit.with_findings([bc.Finding("own", "caution", "It may be off.")]).trusted


@pytest.mark.slow
def test_a_stack_has_its_scale_checked():
    x, y = proportional()
    options = {"method": bc.Evidence(restarts=1), "model": "stack", "noise": "constant"}
    assert with_code(bc.fit(x, y, **options).checks, "log-scale")
    logged = bc.fit(x, y, transform="log", target_sd=np.full(60, 0.1), **options)
    assert logged.checks[0].code == "known-errors-on-log-scale"


def test_rows_that_pin_the_curve_are_not_taken_for_a_series():
    for seed in range(6):
        y = np.random.default_rng(seed).poisson(1.5, 60)
        fit = bc.fit(np.linspace(0, 4, 60), y, model="linear", target_sd=np.sqrt(y))
        assert with_code(fit.checks, "zero-known-errors")
        assert not with_code(fit.checks, "serial")


def test_folds_are_not_advised_where_one_would_be_refused():
    x, y = sites(6, 2)
    x["z"] = np.cos(np.arange(12.0) ** 2)
    result = bc.compare(x, y, model="~ site + x + z", methods="evidence", folds=0)
    assert not any("folds" in each for each in result.advice())
