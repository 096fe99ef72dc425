"""A seeded slice of `make calibrate`, on the designs where the intervals are known to be right.

Coverage is checked over many data sets for the oracle. Each method and curve is then held to the oracle's
interval on the same rows, which takes one data set where coverage would take hundreds.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from bayes_compare.studies.designs import DESIGNS, stated

import bayes_compare as bc
from bayes_compare.study.designs.cell import ORACLE, DesignCell, run_cell

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning"),
]

STRUCTURES = stated.SINGLE | stated.COMBINED
NEW = pd.DataFrame({"x": [0.7, 2.0, 3.3]})
METHODS = {
    "evidence": "evidence",
    "map": "map",
    "bootstrap": "bootstrap:replicates=60",
    "hmc": "hmc:chains=2:draws=100:tune=80:max_depth=5:retry=false",
    "ml": "ml",
}
CASES = [
    *(
        (name, curve, method)
        for name in stated.SINGLE
        for curve in ("terms", "equation", "rbf", "gp")
        for method in METHODS
    ),
    *((name, "terms", method) for name in stated.COMBINED for method in METHODS),
    *(
        (name, curve, "evidence")
        for name in stated.COMBINED
        for curve in ("auto", "basis", "equation")
    ),
]


def summary(folder, designs, methods, sets):
    plan = {"designs": designs, "methods": methods, "replicates": sets}
    found = bc.run_study(plan, folder, jobs=1).summary
    assert not found.failed.any()
    return found


def band(fit):
    found = fit.predict(NEW)
    return (
        found.function_lower + found.function_upper
    ) / 2, found.function_upper - found.function_lower


def fitted(name, curve, method):
    table = STRUCTURES[name].simulate(np.random.default_rng(0))
    options = STRUCTURES[name].design(curve).user_options()
    return bc.fit(table.drop(columns="y"), table.y, METHODS[method], **options)


@cache
def oracle_band(name):
    return band(fitted(name, "terms", "evidence"))


def test_the_oracles_band_contains_the_true_curve():
    """A band of half the width would contain 68%. The errors allow for a data set's three points all
    missing together."""
    sets, shares = 10, {}
    for name in (f"stated-{each}-terms" for each in STRUCTURES):
        cells = (DesignCell(name, name, ORACLE, n, seed=0, level=0.95) for n in range(sets))
        shares[name] = np.mean([run_cell(each)["intervals"].coverage for each in cells])
    error = np.sqrt(0.95 * 0.05 / sets)
    assert min(shares.values()) > 0.95 - 4 * error, shares
    assert np.mean([*shares.values()]) == pytest.approx(0.95, abs=3 * error / np.sqrt(len(shares)))


def tiered(name, curve, method):
    """hmc compiles each kind of model, so CI samples only terms."""
    costly = method == "hmc" and curve != "terms"
    return pytest.param(name, curve, method, marks=[pytest.mark.calibration] if costly else [])


@pytest.mark.parametrize(("name", "curve", "method"), [tiered(*each) for each in CASES])
def test_each_band_is_near_the_oracles(name, curve, method):
    fit = fitted(name, curve, method)
    found = fit.predict(NEW)
    assert np.isfinite(found.to_dataarray()).all()
    assert ((found.lower <= found.function_lower) & (found.function_upper <= found.upper)).all()
    # Chains this short fail their own checks.
    assert fit.trusted or method == "hmc"
    (centre, width), (oracle_centre, oracle_width) = band(fit), oracle_band(name)
    # The oracle's curve has three weights. A flexible one has about six, and so up to twice the variance.
    same_curve = curve in ("terms", "equation")
    assert 0.7 < np.mean(width / oracle_width) < (1.3 if same_curve else 1.3 * np.sqrt(2))
    # A width is about four sds. Another curve, or the ends of so few draws, can move the centre by one.
    sds = 1 if same_curve and method not in ("bootstrap", "hmc") else 3
    np.testing.assert_array_less(abs(centre - oracle_centre), sds * width / 4)


@pytest.mark.parametrize(
    "method", ["evidence", "map", "bootstrap", pytest.param("hmc", marks=pytest.mark.calibration)]
)
def test_on_a_basis_intervals_contain_93_to_97_percent_of_new_measurements(method, tmp_path):
    """Over 50 data sets the standard error is 0.4 points."""
    designs = [
        {"source": "basis-poly", "replicates": 25},
        {"source": "basis-rbf", "replicates": 15},
        "basis-search-100",
        "basis-varying-noise",
    ]
    found = summary(tmp_path, designs, [method], 5)
    new = found[(found.method == method) & (found.quantity == "new measurements")]
    assert 0.93 < np.average(new.coverage, weights=new.sets) < 0.97


def test_on_plain_rows_the_default_keeps_the_plain_model_and_its_interval(tmp_path):
    found = summary(tmp_path, ["plain-*-20", "plain-*-100"], ["evidence"], 25)
    found = found[found.method == "evidence"]
    assert found.plain.mean() >= 0.9
    np.testing.assert_allclose(found.width_ratio, 1, atol=0.05)
    assert found.coverage.mean() == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("name", [each for each in DESIGNS if not each.startswith("stated-")])
def test_each_other_design_gives_an_interval_for_each_quantity(name):
    method = "evidence" if DESIGNS[name].oracle is None else ORACLE
    tables = run_cell(DesignCell(name, name, method, 0, seed=0, level=0.95))
    assert tables["fits"].status.item() != "failed", tables["fits"].message.item()
    assert (tables["intervals"].width > 0).all()
