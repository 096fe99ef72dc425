"""Each shipped study runs quickly, and what it rests on is right."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from bayes_compare.studies import (
    STUDIES,
    against_the_field,
    equation_coverage,
    laplace_versus_hmc,
    peers,
    pipeline,
)
from bayes_compare.studies.dependent_rows import LeastSquaresCell
from bayes_compare.studies.designs import DESIGNS
from bayes_compare.studies.input_density import analytic_hessian
from scipy.stats import linregress, norm, qmc, t

import bayes_compare as bc
from bayes_compare.models.curves.bases import GaussianBasis
from bayes_compare.storage.files import require_writable
from bayes_compare.study import verdicts as study_verdicts
from bayes_compare.study.page import MARKS
from bayes_compare.study.runner import from_plan
from bayes_compare.study.shipped import shipped
from helpers import assert_tables_fit, gaussian_design, opened, wave

# Claims that even a quick run must bear out: a pattern, and the number of claims that it names.
HOLD = {
    # Theorems, and numbers that need no replicates.
    "olympic-polynomials": {"maximum likelihood|model error": 38},
    "error-bar-bounds": {r"^\(3\.": 4, r"Figure 3\.[12]|3\.3e": 3},
    "input-density": {r"^\(3\.": 2, r"Figure 3\.[68]": 5, "1 input": 1},
    "calibration": {},
    "one-table": {},
    "hessians": {"Weyl|trace is typically within": 2},
    "sampler-calibration": {"of exact|of hmc": 3},
    # The rank of a held-out error is uniform, however bad the model is.
    "conformal-coverage": {"^(?:too many weights|outliers): the intervals of conformal": 4},
    # With many rows for each weight, the likelihood decides.
    "optimise-or-integrate": {"both are within": 2, "improper prior.*map collapses": 1},
    "prior-sensitivity": {"on (?:40|150) rows": 6},
    "known-errors": {"input errors": 4, "weighted least squares": 10, "the extra scatter": 5},
    "correlated-targets": {"constant": 1},
    # Least squares has one solution, whichever library finds it.
    "equation-coverage": {"over Student's t": 4},
    # The true posterior of a model that can fit the curve.
    "which-error-bar": {"^smooth: the intervals of (?:exact|hmc)": 2},
    # Effects that are several times the scatter between data sets.
    "noise-bias": {r"Figure 4\.1": 5, r"Figure 4\.3": 2, "higher test log density": 1},
    "oil-flow": {"full re-estimation: the log density is higher": 1},
    "student-noise": {"with outliers": 5},
    "two-branches": {"beats": 2},
    "where-to-measure": {"At 20 rows": 2},
    "dependent-rows": {"^Over all the faults": 1},
    # Its quick chains are too short for a reference. A test below gives it longer ones.
    "laplace-versus-hmc": {"^The control": 1},
    # scikit-learn's process has one noise level, and the others have no prior that suits 50 rows.
    "against-the-field": {"^varying-noise: in (?:log density|CRPS)": 2},
}
# Claims that it must refute, so that a verdict which is always true does not pass.
FAIL = {
    # New rows beyond the data are not exchangeable with the training rows.
    "conformal-coverage": {"^extrapolation": 4},
    # Maximum likelihood underestimates the noise on 15 rows of eight inputs.
    "which-error-bar": {"^friedman: the intervals of ml": 1},
    # The thesis's two determinants are not reciprocals.
    "hessians": {"as printed": 1},
    # 100 draws cannot be worth 400.
    "laplace-versus-hmc": {"hmc converges": 1},
}


@pytest.fixture
def by_estimates(monkeypatch):
    """A quick run has too few data sets for any verdict, so judge by the estimates alone."""
    monkeypatch.setattr(study_verdicts, "CONFIDENCE", 0.5)
    monkeypatch.setattr(study_verdicts, "FEWEST_SETS", 1)


def verdicts(claims, pattern):
    return list(claims.verdict[claims.claim.str.contains(pattern)])


def assert_claims(name, claims):
    for expected, verdict in ((HOLD[name], "holds"), (FAIL.get(name, {}), "fails")):
        for pattern, count in expected.items():
            assert verdicts(claims, pattern) == [verdict] * count, pattern


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        # The one that tests the sampler itself, and draws with ArviZ.
        pytest.param(each, marks=pytest.mark.stack if each == "sampler-calibration" else ())
        for each in STUDIES
    ],
)
def test_a_quick_run(name, browser, tmp_path, by_estimates):
    result = bc.run_study(name, tmp_path, quick=True, jobs=1)
    page = opened(browser, tmp_path)
    assert result.question in page.locator("header").inner_text()
    assert "Draw no conclusions" in page.locator("#findings").inner_text()
    assert_tables_fit(page)
    assert len(list(tmp_path.glob("tables/*.csv"))) == page.locator("table").count()
    assert len(list(tmp_path.glob("figures/*.svg"))) == page.locator("img").count()
    assert " nan" not in page.inner_text("body")
    assert [
        each.name for each in tmp_path.glob("figures/*.svg") if "mathdefault" in each.read_text()
    ] == []
    assert (result.claims.reason[result.claims.verdict == "fails"] != "").all()
    tables = " ".join(page.locator("table").all_text_contents()).replace("−", "-")
    assert [claim for claim in result.claims.claim if claim.replace("−", "-") not in tables] == []
    pd.testing.assert_series_equal(pd.read_csv(tmp_path / "claims.csv").holds, result.claims.holds)
    if "fits" in result.tables:
        assert "failed" not in set(result.tables["fits"].status)
    assert_claims(name, result.claims)
    # It could be resumed in this folder.
    require_writable(tmp_path, MARKS)


@pytest.mark.calibration
def test_with_many_rows_a_small_network_has_the_error_bars_of_hmc(
    tmp_path, monkeypatch, by_estimates
):
    """100 rows determine seven weights well enough for their posterior to be near Gaussian."""

    def smaller(path, quick):
        changes = {"sizes": [100], "models": ["linear", "mlp:2"], "replicates": 1}
        return from_plan(tomllib.loads(path.read_text("utf-8")) | changes, quick)

    monkeypatch.setattr(laplace_versus_hmc, "from_plan", smaller)
    claims = bc.run_study("laplace-versus-hmc", tmp_path, jobs=1).claims
    assert verdicts(claims, "hmc converges") == ["holds"]
    assert verdicts(claims, "inside the data") == ["holds"] * 5


def test_the_true_quantities_of_each_experiment_match_closed_forms():
    decay, doses = equation_coverage.EXPERIMENTS.values()
    area = 100 * (1 - np.exp(-0.3 * 12)) / 0.3 + 10 * 12
    np.testing.assert_allclose(
        decay.quantities(np.array([100, 0.3, 10]), np.array([60]))[3:],
        [np.log(2) / 0.3, -30, area, np.log(2) / 0.3],
        rtol=1e-6,
    )
    # With a Hill slope of 1 the curve is a hyperbola, and 100 is 90% of the way from 10 to 110.
    area = 110 * 100 - 100 * 1.5 * np.log(101.5 / 1.5)
    np.testing.assert_allclose(
        doses.quantities(np.array([10, 110, 1.5, 1]), np.array([100]))[4:],
        [13.5, 100 / (4 * 1.5), area, 13.5],
        rtol=1e-6,
    )


def test_intervals_that_miss_together_count_as_one_observation():
    held = np.repeat([True, True, True, False], 5)
    intervals = pd.DataFrame(
        {"curve": "decay", "rows": 12, "replicate": np.repeat(range(4), 5), "held": held}
    )
    found = equation_coverage.coverage(intervals, ["curve"]).loc["decay"]
    assert (found.held, found.held_se) == pytest.approx((75, 100 * np.sqrt(0.75 * 0.25 / 3)))


@pytest.mark.parametrize(("sets", "holds"), [(20, None), (100, False)])
def test_intervals_that_never_miss_are_shown_too_wide_only_by_many_data_sets(sets, holds):
    """0.97 ** 20 is 0.54, and 0.97 ** 100 is under 0.05."""
    never_missed = pd.Series({"held": 100.0, "held_se": 0.0})
    assert equation_coverage._in_band("They", never_missed, sets).holds is holds


def test_ignoring_a_limit_is_least_squares_on_the_rows_above_it():
    name = "terms-detection-limit"
    cell = LeastSquaresCell(name, name, "evidence", 0, seed=0, level=0.95)
    rows = DESIGNS[name].table(cell.stream("rows")).query("y != '<1'").astype(float)
    line = linregress(rows.x, rows.y)
    found = cell.fit().coefficients().loc["x"]
    assert len(rows) < 60
    assert found.estimate == pytest.approx(line.slope)
    assert found.upper - found.estimate == pytest.approx(
        t.ppf(0.975, len(rows) - 2) * line.stderr, rel=1e-3
    )


def test_dependent_rows_asks_only_for_fits_that_calibration_has():
    own, shared = (
        {task.arguments[0] for task in shipped(name).study(False).tasks}
        for name in ("dependent-rows", "calibration")
    )
    assert {each.method_name for each in own - shared} == {"least squares"}


@pytest.mark.slow
def test_oil_flow_takes_a_folder(cli):
    for seed, name in enumerate(("train.csv", "test.csv")):
        pipeline.simulate(np.random.default_rng(seed), 150).eval(
            "water_fraction = (1 - oil_fraction) / 2"
        ).to_csv(name)
    done = cli("study", "oil-flow", "--quick", "--data", ".", "--jobs", 1)
    assert "the given train.csv" in " ".join(done.stdout.split())
    claims = pd.read_csv("study-oil-flow/claims.csv").claim
    assert [claims.str.contains(f"density of {each}").sum() for each in ("oil", "water")] == [2, 2]


@pytest.mark.slow
def test_against_the_field_takes_a_folder_and_says_which_peers_it_lacks(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(against_the_field, "find_spec", lambda name: name == "sklearn")
    monkeypatch.setattr(against_the_field, "which", lambda name: None)
    (tmp_path / "real").mkdir()
    x, y = wave(80)
    pd.DataFrame({"dose": x, "kind": ["a", "b"] * 40, "growth": y}).to_csv(
        "real/plants.csv", index=False
    )
    done = cli(
        "study",
        "against-the-field",
        "--quick",
        "--data",
        tmp_path / "real",
        "--jobs",
        1,
        "--out",
        "o",
    )
    assert done.exit_code == 0
    assert "lacks mapie, ngboost, bambi and mgcv" in " ".join(done.stdout.split())
    summary = pd.read_csv("o/summary.csv").query("problem == 'plants'").set_index("method")
    assert list(summary.index) == [
        "evidence",
        "map",
        "bootstrap",
        "scikit-learn GP",
        "deep ensemble",
    ]
    assert summary.crps["scikit-learn GP"] == pytest.approx(summary.crps["evidence"], rel=0.1)
    assert str(tmp_path) not in (tmp_path / "o/report.html").read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_mgcv_scores_about_as_a_gaussian_process_does_on_a_smooth_curve():
    result = bc.compare(*wave(150), model="gp", methods=["evidence", peers.mgcv], folds=2)
    table = result.table()
    assert table.log_density["mgcv"] == pytest.approx(table.log_density["evidence"], abs=0.1)
    assert table.width["mgcv"] == pytest.approx(table.width["evidence"], rel=0.1)


@pytest.mark.parametrize("configuration", pipeline.CONFIGURATIONS[1:])
def test_path_lengths_match_a_pipe_filled_point_by_point(configuration):
    fractions, grid = np.array([0.2, 0.5, 0.3]), np.linspace(-1, 1, 1001)
    across, up = np.meshgrid(grid, grid)
    inside = np.hypot(across, up) < 1
    depth = up if configuration == "stratified" else np.hypot(across, up)
    order = np.array(
        {"stratified": [0, 1, 2], "annular": [2, 1, 0], "inverse annular": [0, 2, 1]}[configuration]
    )
    phases = np.where(
        inside,
        order[np.digitize(depth, np.quantile(depth[inside], fractions[order].cumsum()[:2]))],
        -1,
    )
    beams = [*phases[[150, 450, 750]], *phases.T[[150, 450, 750]]]
    expected = [[np.sum(beam == phase) / 500 for phase in range(3)] for beam in beams]
    np.testing.assert_allclose(
        pipeline.path_lengths(fractions, configuration), expected, atol=0.012
    )


def test_photon_noise_falls_with_the_root_of_the_count():
    sharp, dim, bright = (
        pipeline.simulate(np.random.default_rng(0), 300, n) for n in (1e15, 1e5, 1e7)
    )
    assert np.std((dim - sharp).values) / np.std((bright - sharp).values) == pytest.approx(
        10, rel=0.1
    )
    assert sharp.iloc[:, 1:12:2].mean().sum() == pytest.approx(pipeline.CHORDS.sum() / 3, rel=0.15)


def test_the_analytic_hessian_is_the_integral():
    """(A.8)."""
    x = norm.ppf(qmc.Sobol(2, seed=0).random(2**15))
    bases = GaussianBasis(
        np.array([[0.0, 1.0], [-1.0, 0.5], [2.0, 0.0]]), np.array([0.5, 1.0, 2.0])
    )
    np.testing.assert_allclose(
        analytic_hessian(bases), bases.features(x).T @ bases.features(x) / len(x), rtol=2e-3
    )


def test_the_covariance_and_the_kernel_match_their_formulas():
    (x, y), new = wave(30), np.array([-1.0, 0.2, 4.0])
    prior = bc.Prior(weight_precision=2, noise_precision=9, shared_intercept=True)
    fit = bc.fit(x, y, "evidence", "rbf:6", prior=prior, scale=False)
    design, at = gaussian_design(x, 6), gaussian_design(x, 6, new)
    expected = at @ np.linalg.solve(9 * design.T @ design + 2 * np.eye(7), design.T)
    np.testing.assert_allclose(fit.covariance(new, x), expected, atol=1e-12)
    np.testing.assert_allclose(fit.effective_kernel(new), 9 * expected, atol=1e-11)
    scaled = bc.fit(x, 50 + 7 * y, model="rbf:6", noise="constant")
    np.testing.assert_allclose(
        scaled.effective_kernel(new) @ (50 + 7 * y), scaled.predict(new)["mean"]
    )


@pytest.mark.parametrize(
    ("method", "model"), [("exact", "average"), ("bootstrap", "rbf:6"), ("evidence", "mlp:3")]
)
def test_the_covariance_is_that_of_the_draws(method, model):
    fit, new = bc.fit(*wave(30), method, model, "constant"), [-1.0, 0.2, 3.5]
    draws = fit.to_datatree(new, draws=20_000)["posterior"]["function"].values.reshape(-1, 3)
    sds = fit.predict(new).function_sd.values
    np.testing.assert_allclose(np.diag(fit.covariance(new)), sds**2)
    np.testing.assert_allclose(
        fit.covariance(new) / np.outer(sds, sds), np.corrcoef(draws.T), atol=0.02
    )
