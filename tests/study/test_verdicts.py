"""The three verdicts of a study, and what its page makes of them."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_compare as bc
from bayes_compare.data.text import csv_text
from bayes_compare.report.drawing import house_style
from bayes_compare.study import entry, gallery, sections
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import ADVICE, Claim, Conclusion, Study
from bayes_compare.study.page import claim_table
from bayes_compare.study.plan import Plan
from bayes_compare.study.summary import best_method, least_coverage
from bayes_compare.study.verdicts import between, every, mean_between, median_between, share_between

TOO_FEW = "too few data sets to tell"


@pytest.mark.parametrize(
    ("value", "error", "sets", "expected"),
    [
        (0.85, 0.05, 20, None),
        (0.78, 0.10, 5, None),
        (0.85, 0.02, 20, False),
        (0.95, 0.01, 20, True),
        (0.94, 0.01, 20, None),
        (1.00, 0.00, 4, None),
        (0.10, 0.01, 4, None),
    ],
)
def test_coverage_of_at_least_93(value, error, sets, expected):
    assert between(value, error, sets, 0.93) is expected


@pytest.mark.parametrize("judge", [mean_between, median_between, share_between])
def test_at_the_threshold_each_decisive_verdict_comes_one_time_in_twenty(judge):
    samples = np.random.default_rng(0).normal(0.5, 1, (2000, 201))
    found = [judge(each > 0.5 if judge is share_between else each, 0.5) for each in samples]
    assert [found.count(each) / 2000 for each in (True, False)] == pytest.approx(
        [0.05] * 2, abs=0.017
    )


def test_the_bounds_are_those_of_students_t_and_of_wilson():
    values, outcomes = np.array([1.0, 2.0, 4.0, 3.0, 7.0, 2.5]), np.arange(40) < 37
    for judge, given, bounds in (
        (mean_between, values, stats.ttest_1samp(values, 0).confidence_interval(0.9)),
        (share_between, outcomes, stats.binomtest(37, 40).proportion_ci(0.9, "wilson")),
    ):
        low, high = bounds
        assert judge(given, low - 1e-9, high + 1e-9) is True
        assert judge(given, low + 1e-9) is judge(given, high=high - 1e-9) is None
        assert judge(given, high + 1e-9) is judge(given, high=low - 1e-9) is False


def test_every():
    cases = [[True, np.True_], [True, None], [None, np.False_], []]
    assert list(map(every, cases)) == [True, None, False, None]


def fits(method, size=20, coverage=0.95, sets=20, **columns):
    """The scores differ far more between data sets than between methods."""
    luck = np.cos(np.arange(sets))
    scores = {"log_density": 0.0, "crps": 1.0, "interval_score": 5.0} | columns
    for name in ("log_density", "crps", "interval_score"):
        scores[name] = scores[name] + luck
    where = {
        "problem": "Settings",
        "size": size,
        "model": "auto",
        "noise": "auto",
        "method": method,
    }
    rest = {
        "replicate": range(sets),
        "status": "ok",
        "message": "",
        "coverage": coverage + luck / 100,
    }
    return pd.DataFrame(where | rest | scores)


def concluded(*tables, **settings):
    problem = {"source": "smooth", "name": "Settings"} | settings
    with house_style():
        return sections.conclude(
            {"fits": pd.concat(tables, ignore_index=True)},
            Plan.of({"problems": [problem]}, False),
            {"Settings": "A problem"},
        )


def advised(*tables):
    return concluded(*tables).sections[ADVICE][0].rows[0][1]


def test_advice_keeps_a_method_with_no_density_unless_its_intervals_score_worse():
    others = fits("evidence"), fits("map", log_density=-0.1), fits("ml", coverage=0.8)
    lacking = {"log_density": np.nan, "crps": np.nan}
    assert advised(*others, fits("conformal", **lacking)) == "evidence, conformal"
    assert advised(*others, fits("conformal", **lacking, interval_score=6.0)) == "evidence"
    wild = np.where(np.arange(20), 6.0, 1e4)
    assert advised(*others, fits("conformal", **lacking, interval_score=wild)) == "evidence"


def test_advice_says_why_there_is_no_method_to_use():
    flaky = fits("evidence")
    flaky.loc[:1, ["status", "coverage"]] = "failed", np.nan
    assert (
        advised(flaky)
        == "none: evidence predicts best, and covers 95%, but 2 of its 20 fits failed"
    )
    assert advised(fits("ml", coverage=0.8)) == "none: ml predicts best, and covers 80%"
    assert (
        advised(fits("ml", coverage=0.8), fits("map", coverage=0.93)) == "map (coverage undecided)"
    )


@pytest.mark.parametrize(
    ("coverage", "expected"),
    [
        (0.93, "evidence (coverage undecided)"),
        (0.85, "none: evidence predicts best, and covers 85%"),
    ],
)
def test_a_useless_interval_is_never_advised_for_covering(coverage, expected):
    wide = fits("wide", coverage=0.99, log_density=-5.0, interval_score=400.0)
    assert advised(wide, fits("evidence", coverage=coverage)) == expected


def test_advice_comes_first_and_names_the_best_first():
    tables = fits("map", log_density=-0.01), fits("evidence")
    assert advised(*tables) == "evidence, map"
    assert next(iter(concluded(*tables).sections)) == ADVICE


def test_methods_are_compared_on_the_settings_in_which_all_ran():
    """Over all its settings `evidence` covers more often, and on the shared ones less."""
    own = [fits("evidence", size, 0.8 if size == 20 else 0.95) for size in (20, 30, 40, 50)]
    found = concluded(*own, fits("hmc", 20), fits("hmc", 30))
    assert "2 settings in which every method ran, out of 4" in found.answer[0]
    assert "for hmc in 2 and evidence in 1." in found.answer[0]
    assert TOO_FEW not in found.answer[0]
    assert found.sections["Coverage by method"][0].rows[1][2:] == ["2", "0", "0", "2"]


def test_no_method_beats_the_one_that_is_marked_best():
    """The first has the higher median, and is the worse on two data sets of three."""
    scores = pd.DataFrame({"first": [0.0, 5.0, 6.0], "second": [1.0, 2.0, 7.0]})
    assert best_method(scores, "log_density") == "second"


@pytest.mark.parametrize(("level", "least"), [(0.99, 0.98), (0.95, 0.9), (0.5, 0.4), (0.1, 0.05)])
def test_the_least_coverage_stays_near_any_level(level, least):
    assert least_coverage(level, "function_coverage") == least


def test_a_claim_about_every_setting_counts_those_with_few_fits_or_none(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "bayes_compare.study.problems.lines",
        lambda rows, *a, **k: drawn.append(rows) or lines(rows, *a, **k),
    )
    few, none = fits("exact", 50), fits("exact", 150)
    few.loc[1:, ["status", "coverage"]] = "inapplicable", np.nan
    none[["status", "coverage"]] = "inapplicable", np.nan
    others = [fits("evidence", size) for size in (20, 50, 150)]
    exact, evidence = claim_table(concluded(fits("exact"), few, none, *others)).to_dict("records")
    assert (exact["holds"], exact["verdict"], evidence["holds"]) == (False, TOO_FEW, True)
    assert "cover at least 93% of new targets" in exact["claim"]
    assert re.findall(r"(\d+) of the 20 data sets with (\d+)", exact["reason"]) == [
        ("1", "50"),
        ("0", "150"),
    ]
    assert list(drawn[0].query("method == 'exact'")["size"]) == [20]


def test_a_failure_has_its_reason_or_says_that_it_has_none():
    found = concluded(
        fits("ml", coverage=0.8, noise_ratio=0.7), fits("map", coverage=0.8, noise_ratio=1.0)
    )
    assert list(claim_table(found).reason) == [
        "With 20 rows, its noise sd is 30% too low.",
        "not explained",
    ]


def test_differences_are_paired_by_data_set():
    jitter = np.random.default_rng(0).normal(0.05, 0.01, 20)
    best, other = (
        row
        for _, row in concluded(fits("evidence"), fits("map", crps=1 + jitter)).summary.iterrows()
    )
    assert best.crps_difference == 0
    assert (other.crps_difference, other.crps_difference_se) == pytest.approx(
        (jitter.mean(), stats.sem(jitter))
    )
    assert other.crps_se > 50 * other.crps_difference_se


def test_one_size_has_a_figure_and_a_problem_keeps_its_section_and_its_own_settings():
    found = concluded(fits("evidence"), likelihood="student", models=["auto"]).sections
    assert [each.kind for each in found["Problem: Settings"]].count("figure") == 1
    (table,) = found["Settings"]
    assert dict(zip(table.header, table.rows[0], strict=True))["likelihood"] == "student"


def test_lines_run_in_order_and_a_log_axis_shows_numbers():
    table = pd.DataFrame({"size": [150, 15, 50], "error": [1e5, -3, 20.0]})
    with house_style():
        axes = lines(table, "size", "error")
        assert list(axes.lines[0].get_xdata()) == [15, 50, 150]
        svg = base64.b64decode(finished(axes, yscale="symlog").source.split(",")[1]).decode()
    assert "mathdefault" not in svg
    assert ">10,000<" in svg


def test_a_problem_has_its_own_methods_and_replicates_and_its_scores_match_closed_forms(tmp_path):
    own = {"source": "smooth", "name": "few", "methods": "ml", "replicates": 2}
    plan = {"problems": ["smooth", own], "sizes": 2000, "models": "rbf:10", "noises": "constant"}
    result = bc.run_study(plan | {"methods": "evidence", "replicates": 10}, tmp_path, jobs=1)
    assert result.summary[["method", "fits"]].to_numpy().tolist() == [["evidence", 10], ["ml", 2]]
    row, z = result.summary.iloc[0], stats.norm.ppf(0.975)
    assert row.width == pytest.approx(2 * z * 0.3, rel=0.02)
    assert row.crps == pytest.approx(0.3 / np.sqrt(np.pi), abs=3 * row.crps_se)
    assert row.interval_score == pytest.approx(
        0.3 * 80 * stats.norm.pdf(z), abs=3 * row.interval_score_se
    )
    assert "index.html" not in (tmp_path / "report.html").read_text()


def test_the_index_gives_answers_and_what_reproduces(tmp_path):
    claims = [
        Claim("a", "1", "1", True, source="Thesis, table 1"),
        Claim("b", "1", "2", False, "A misprint.", "Thesis, table 1"),
        Claim("c", "1", "1", True, source="Lecture"),
        Claim("d", "1", "2", False),
    ]
    conclusion = Conclusion(["Because.", "Details."], claims, {})
    (tmp_path / "one").mkdir()
    (tmp_path / "one/claims.csv").write_text(csv_text(claim_table(conclusion)))
    (tmp_path / "one" / entry.FILE).write_text(
        entry.entry_text(Study("Title", "Why?", [], lambda _: conclusion), conclusion)
    )
    gallery.write_index(tmp_path, ["one"], False)
    page = (tmp_path / "index.html").read_text()
    assert ("Because." in page, "Details." in page, "claims hold" in page) == (True, False, False)
    text = re.sub("<.*?>", "|", page)
    assert re.search(
        r"Lecture\|+yes.*Thesis, table 1\|+in part: 1 of 2 checks fail\|+A misprint", text, re.S
    )


@pytest.mark.slow
def test_under_all_each_study_and_the_index_link_to_each_other(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("bayes_compare.cli.studying.STUDIES", ["olympic-polynomials"])
    monkeypatch.setattr("bayes_compare.cli.studying.write_lessons", lambda *_: None)
    assert cli("study", "all", "--quick", "--jobs", 1, "--out", "o").exit_code == 0
    index, page = (
        (tmp_path / "o" / name).read_text()
        for name in ("index.html", "olympic-polynomials/report.html")
    )
    assert 'href="olympic-polynomials/report.html"' in index
    assert "The evidence chooses order 2" in index
    assert 'href="../index.html"' in page
