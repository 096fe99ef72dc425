"""Studies of quoted intervals: their numbers against closed forms, and their mistakes by name."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from bayes_compare.studies import calibration
from bayes_compare.studies.designs import DESIGNS
from scipy import stats

import bayes_compare as bc
from bayes_compare.study.designs.cell import DesignCell
from bayes_compare.study.designs.summary import summarise
from bayes_compare.study.runner import from_plan
from helpers import ROOT

MINE = """
import numpy as np
import pandas as pd
import bayes_compare as bc

def simulate(rng):
    x = np.linspace(0, 1, 6)
    return pd.DataFrame({"x": x, "growth": rng.normal(1 + 2 * x, 0.3)})

def halved(fit, level):
    slope = fit.coefficients(level).loc["x"]
    return {end: (slope[end] + slope.estimate) / 2 for end in ("lower", "upper")}

def design(*quantities, **rest):
    given = {"simulate": simulate, "target": "growth", "model": "growth ~ x", **rest}
    return bc.Design(quantities=quantities, **given)

line = design(
    bc.Quantity("x", 2),
    bc.Quantity("intercept + x", 3),
    bc.Quantity("halved", 2, halved),
    oracle={"noise": "constant"},
    description="<b>six</b> rows",
)
slope = design(bc.Quantity("x", 2))
mistyped = design(bc.Quantity("slope", 2))
too_many_truths = design(bc.Quantity("x", [1, 2]))
no_target = design(bc.Quantity("x", 2), target="y")
bad_oracle = design(bc.Quantity("x", 2), oracle={"noise": "loud"})
external = bc.External(lambda x, y, new: (np.zeros(len(new)), np.ones(len(new))))

class Broken:
    name = "broken"

    def fit(self, model, data, rng):
        raise ZeroDivisionError("no luck")

broken = Broken()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def run(designs, methods="evidence", replicates=2):
    plan = {"designs": designs, "methods": methods, "replicates": replicates}
    return bc.run_study(plan, "out", jobs=1)


def test_a_parameter_and_a_derived_quantity_are_scored_as_least_squares_would_be():
    plan = {"designs": "mine.py:line", "methods": ["evidence", "ml"], "replicates": 40}
    summary = bc.run_study(plan, "out", jobs=1).summary.set_index(["quantity", "method"])
    hits = []
    for task in from_plan(plan, False).tasks[::3]:
        (cell,) = task.arguments
        table = cell.design.table(cell.stream("rows"))
        line = sm.OLS(table.growth, sm.add_constant(table.x)).fit()
        ends = line.t_test([[0, 1], [1, 1]]).conf_int()
        hits.append((ends[:, 0] <= [2, 3]) & (ends[:, 1] >= [2, 3]))
    for name, own in zip(("x", "intercept + x"), np.transpose(hits), strict=True):
        row = summary.loc[name, "evidence"]
        assert (row.sets, row.coverage) == (40, pytest.approx(own.mean()))
        assert row.coverage_se == pytest.approx(stats.sem(own))
    # Maximum likelihood divides the squares by 6 and not by 4, and takes the result as known.
    narrower = np.sqrt(4 / 6) * stats.norm.ppf(0.975) / stats.t.ppf(0.975, 4)
    assert summary.width_ratio["x", "ml"] == pytest.approx(narrower, rel=1e-3)
    assert summary.verdict["halved", "evidence"] == "fails"
    assert summary.verdict["x", "evidence"] != "fails"
    assert "&lt;b&gt;six" in Path("out/report.html").read_text()


def test_more_data_sets_or_methods_add_only_their_own_cells():
    run("mine.py:slope")
    first = {each: each.stat().st_mtime_ns for each in Path("out/cells").iterdir()}
    run("mine.py:slope", ["evidence", "ml"], 3)
    assert (len(first), len(list(Path("out/cells").iterdir()))) == (2, 6)
    assert all(each.stat().st_mtime_ns == stamp for each, stamp in first.items())


def test_a_failed_fit_is_a_miss(cli):
    Path("s.toml").write_text(
        'designs = "mine.py:slope"\nmethods = "mine.py:broken"\nreplicates = 5'
    )
    assert cli("study", "s.toml", "--jobs", 1).exit_code == 1
    row = pd.read_csv("study-s/summary.csv").iloc[0]
    assert (row.coverage, row.failed, row.verdict) == (0, 1, "fails")
    assert "no luck" in Path("study-s/report.html").read_text()


def test_each_data_set_is_one_observation_and_widths_are_paired():
    sets = pd.DataFrame(
        {"design": "d", "replicate": [0, 1, 2] * 2, "method": ["oracle"] * 3 + ["a"] * 3}
    )
    fits = sets.assign(status="ok", warned=[False] * 5 + [True], plain=True, seconds=1.0)
    intervals = sets.assign(
        quantity="band",
        new_measurement=False,
        coverage=[1, 1, 1, 0.2, 0.9, 1.0],
        width=[1, 10, 100, 3, 20, 50],
    )
    row = summarise({"fits": fits, "intervals": intervals}, 0.95).iloc[1]
    assert (row.coverage, row.coverage_se) == pytest.approx((0.7, stats.sem([0.2, 0.9, 1.0])))
    assert (row.width_ratio, row.warned) == pytest.approx((2, 1 / 3))


def test_patterns_narrow_the_designs_and_a_later_entry_replaces_an_earlier_one():
    designs = [
        "plain-line-*",
        {"source": "plain-line-8", "methods": ["ml", "map"], "replicates": 3},
    ]
    tasks = from_plan({"designs": designs, "methods": "ml", "replicates": 1}, False).tasks
    counts = pd.Series([(each.arguments[0].name, each.arguments[0].method) for each in tasks])
    assert dict(counts.value_counts()) == {
        **{("plain-line-8", method): 3 for method in ("oracle", "ml", "map")},
        **{(f"plain-line-{n}", method): 1 for n in (20, 100) for method in ("oracle", "ml")},
    }


def test_new_measurements_are_drawn_afresh_for_each_data_set():
    name = "plain-curve-8"
    band, new = DESIGNS[name].quantities
    cells = [DesignCell(name, name, "ml", n, 0, 0.95) for n in range(20)]
    errors = [new.true_values(each.stream("truth")) - band.truth for each in cells]
    assert np.std(errors, axis=0, ddof=1).mean() == pytest.approx(0.3, rel=0.06)


def test_make_calibrate_has_every_design_and_all_of_the_shipped_study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    plan = runpy.run_path(ROOT / "benchmarks/calibrate.py")["plan_for"]([], [], None)
    whole, shipped = (
        {task.arguments[0] for task in each.tasks}
        for each in (from_plan(plan, False), calibration.study(False))
    )
    assert {cell.name for cell in whole} == set(DESIGNS)
    assert shipped < whole


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"designs": "plain-lin-8"}, "Did you mean 'plain-line-8'"),
        ({"designs": "mine.py:mistyped"}, "For the design 'mistyped'.*no parameter 'slope'"),
        ({"designs": "mine.py:too_many_truths"}, "2 true values for 1 intervals"),
        ({"designs": "mine.py:no_target"}, "DataFrame with the column 'y'"),
        ({"designs": "mine.py:bad_oracle"}, "loud"),
        ({"designs": "mine.py:simulate"}, "must be a bayes_compare.Design"),
        ({"designs": [{"source": "plain-*", "name": "a"}]}, "cannot have a `name`"),
        ({"designs": [{"source": f"plain-line-{n}", "name": "a"} for n in (8, 20)]}, "Two designs"),
        ({"designs": [{"source": "plain-*", "replicate": 2}]}, "Did you mean 'replicates'"),
        ({"methods": "evidense"}, "Did you mean 'evidence'"),
        ({"methods": "mine.py:external"}, "no parameters to score"),
        ({"methods": ["ml", "oracle"]}, "none the name 'oracle'"),
        ({"problems": "smooth"}, "has both"),
        ({"replicates": 10**9}, "more cells than the limit"),
    ],
)
def test_a_mistake_is_named_before_any_work(changes, message):
    with pytest.raises(bc.InputError, match=message):
        bc.run_study({"designs": "plain-line-8"} | changes, "out", jobs=1)
    assert not Path("out").exists()


@pytest.mark.parametrize("quantities", [[], {"k": 1}, [bc.Quantity("k", 1), bc.Quantity("k", 2)]])
def test_a_design_needs_distinct_quantities(quantities):
    with pytest.raises(bc.InputError, match="quantit"):
        bc.Design(simulate=lambda rng: None, quantities=quantities)
