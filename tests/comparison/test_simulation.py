"""Coverage by simulation on the user's own design, against what theory says that it is."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_compare as bc
from bayes_compare.comparison.performance import Performance, Simulated
from bayes_compare.comparison.simulation.design import as_given
from bayes_compare.comparison.simulation.targets import censored, residual_pool, simulated
from bayes_compare.comparison.simulation.truth import drawn_truth
from bayes_compare.result import Comparison
from helpers import TESTS, autoregression, decay, line, sites, wave

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")


def on_a_line(rows=8, methods="evidence,ml"):
    return bc.compare(*line(rows), model="~ x", noise="constant", methods=methods, folds=0)


def data_sets(fit, count, residuals=None):
    rng = np.random.default_rng(0)
    for _ in range(count):
        truth = drawn_truth(fit, fit.data.x, fit.data.x[:0], rng)
        yield truth, simulated(truth, residuals, rng)


@pytest.mark.slow
def test_on_a_line_the_coverage_is_that_of_students_t():
    """Maximum likelihood takes 1.96 sds of a noise that is too small by √(4 / 6)."""
    result = on_a_line(6)
    table = result.simulate(160, jobs=1)
    expected = {"evidence": 0.95, "ml": 2 * stats.t(4).cdf(1.96 * np.sqrt(4 / 6)) - 1}
    for method, share in expected.items():
        found = table.loc[method].coverage
        assert len(found) == 5
        np.testing.assert_allclose(found, share, atol=3 * np.sqrt(share * (1 - share) / 160))
    ratio = table.width["evidence", "x"] / table.width["ml", "x"]
    assert ratio == pytest.approx(stats.t(4).ppf(0.975) / 1.96 / np.sqrt(4 / 6), rel=0.01)
    assert not table.failed.any() and (table.bias.abs() < 0.2 * table.width).all()
    verdict = result.findings()[0]
    assert "ml falls short" in verdict and "cannot test the model" in verdict
    assert set(result.answer().method) == {"evidence"}


@pytest.mark.parametrize("model", ["gp", "~ x + I(x^2)", "rbf:6", "a*sin(b*x)"])
def test_the_truths_are_draws_from_the_posterior(model):
    fit, at = bc.fit(*wave(25), model=model, noise="constant"), np.array([[-1.0], [0.3], [3.6]])
    rng, probes = np.random.default_rng(0), fit.data.scaling.inputs(at)
    curves = [
        drawn_truth(fit, fit.data.x, probes, rng).predict(at[:, 0])["mean"] for _ in range(150)
    ]
    expected = fit.predict(at[:, 0])
    assert (np.abs(np.mean(curves, axis=0) - expected["mean"]) < 0.3 * expected.function_sd).all()
    np.testing.assert_allclose(np.std(curves, axis=0), expected.function_sd, rtol=0.25)


def test_each_data_set_has_new_groups_and_a_new_series():
    rng, site = np.random.default_rng(0), np.arange(20).repeat(20)
    table = {"site": site, "t": np.tile(np.arange(20), 20), "x": rng.normal(size=400)}
    y = table["x"] + rng.normal(0, 3, 20)[site] + autoregression(rng, 400, 0.7)
    fit = bc.fit(table, y, model="~ x", noise="constant", group="site", time="t")
    errors = np.array(
        [
            rows.target - truth.predict({"x": table["x"]})["mean"].values
            for truth, rows in data_sets(fit, 40)
        ]
    )
    errors = errors.reshape(40, 20, 20)
    assert errors.mean(axis=2).std() == pytest.approx(3, rel=0.35)
    assert (
        abs(np.corrcoef(errors.mean(axis=2)[:-1].ravel(), errors.mean(axis=2)[1:].ravel())[0, 1])
        < 0.15
    )
    # Half the mean square of a step is the variance times one less the correlation.
    assert np.mean(np.diff(errors) ** 2) / 2 == pytest.approx(0.3, rel=0.2)


def test_resampled_residuals_keep_their_skew():
    x, _ = line(300)
    fit = bc.fit(x, x + np.random.default_rng(0).exponential(1, 300), model="~ x", noise="constant")
    for residuals, skew in ((None, 0), (residual_pool(fit), stats.skew(fit.data.target - x))):
        errors = np.concatenate([rows.target - x for _, rows in data_sets(fit, 20, residuals)])
        assert stats.skew(errors) == pytest.approx(skew, abs=0.3)
        assert errors.std() == pytest.approx(np.std(fit.data.target - x), rel=0.08)


def test_limits_and_known_errors_are_simulated():
    x, y = line(60)
    fit = bc.fit(x, pd.Series(y).astype(str).where(y > 5, "<5"), model="~ x", noise="constant")
    rows = censored(next(data_sets(fit, 1))[1], fit.data, np.random.default_rng(0))
    assert rows.target.min() == 5 and abs(rows.censoring.sum() - fit.data.censoring.sum()) <= 4
    assert residual_pool(fit) is None
    noisy = bc.fit(x, y, model="~ x", input_sd=0.2, noise="constant")
    moves = [rows.inputs[:, 0] - x for _, rows in data_sets(noisy, 10)]
    assert np.std(moves) == pytest.approx(0.2, rel=0.1)


def test_limits_that_differ_by_row_censor_about_as_many_rows():
    (x, y), rng = line(200), np.random.default_rng(1)
    limits = rng.uniform(5, 28, 200).round(2)
    cells = [
        f">{limit}" if value > limit else value for value, limit in zip(y, limits, strict=True)
    ]
    fit = bc.fit(x, pd.Series(cells).astype(str), model="~ x", noise="constant")
    counts = [censored(rows, fit.data, rng).censoring.sum() for _, rows in data_sets(fit, 5)]
    assert np.mean(counts) == pytest.approx(np.sum(y > limits), rel=0.15)


def test_chance_seldom_condemns_a_method_that_covers():
    for sets, level in ((2, 0.95), (10, 0.99), (200, 0.95)):
        shares = np.arange(sets + 1) / sets
        short = [
            Performance(
                "", "", each, np.sqrt(each * (1 - each) / sets), 1, 0, 0, 0, 0, sets
            ).falls_short(level)
            for each in shares
        ]
        assert 0 < stats.binom(sets, level).pmf(np.arange(sets + 1)) @ short <= 0.01


def test_the_verdict_says_which_methods_were_not_simulated():
    result = on_a_line()
    result.simulate(2, methods="ml", jobs=1)
    assert "left out evidence" in result.findings()[0]


def test_groups_that_were_found_must_be_found_again(tmp_path):
    bc.compare(*sites(spread=2), model="~ x", methods="evidence", folds=0).save(
        tmp_path, report=False
    )
    result = bc.load(tmp_path)
    record = result._record
    rows = as_given(record.data, record.stated_structure)
    assert record.data.structure and rows.structure is None
    assert [each.name for each in rows.labels] == ["site"]
    own = result.fits["evidence"].coefficients().loc["intercept"]
    width = result.simulate(8, jobs=1).width["evidence", "intercept"]
    assert width == pytest.approx(own.upper - own.lower, rel=0.35)


def test_a_design_with_four_times_the_rows_has_half_the_width():
    result = on_a_line(40, "evidence")
    x = result.fits["evidence"].data.inputs[:, 0]
    own, more = (result.simulate(20, design=each, jobs=1) for each in (None, np.tile(x, 4)))
    assert more.width["evidence", "x"] / own.width["evidence", "x"] == pytest.approx(
        0.485, rel=0.15
    )
    pd.testing.assert_frame_equal(result.simulation(), own)


def test_a_design_needs_its_groups():
    x, y = sites()
    result = bc.compare(x, y, model="~ x", group="site", methods="evidence", folds=0)
    with pytest.raises(bc.InputError, match="needs its site"):
        result.simulate(4, design=x[["x"]], jobs=1)
    few = x.assign(site=np.arange(len(x)) % 4)
    widths = [
        result.simulate(6, design=each, jobs=1).width["evidence", "intercept"] for each in (x, few)
    ]
    assert widths[1] > 1.3 * widths[0]


def test_an_equation_keeps_its_priors_after_saving(tmp_path):
    model = bc.Equation("c + a*exp(-k*t)", priors={"k": (0.7, 0.001)})
    result = bc.compare(*decay(), model=model, noise="constant", methods="evidence", folds=0)
    result.save(tmp_path, report=False)
    table = bc.load(tmp_path).simulate(4, derive="log(2)/k", invert=6, jobs=1).loc["evidence"]
    assert table.width["k"] == pytest.approx(2 * 1.96 * 0.001, rel=0.15)
    assert {"log(2)/k", "read-back of 6", "curve", "curve beyond"} < set(table.index)
    pd.testing.assert_frame_equal(
        table, result.simulate(4, derive="log(2)/k", invert=6, jobs=1).loc["evidence"]
    )


def test_counts_get_contrasts_as_ratios_and_only_the_fitted_noise():
    table = {"arm": list("ABC") * 20, "y": np.random.default_rng(0).poisson([5, 10, 20] * 20)}
    result = bc.compare(table, model="y ~ arm", likelihood="poisson", methods="evidence", folds=0)
    found = result.simulate(6, jobs=1).loc["evidence"]
    own = result.fits["evidence"].contrasts("arm").loc["C / B"]
    assert found.width["arm: C / B"] == pytest.approx(own.upper - own.lower, rel=0.2)
    assert found.coverage_resampled.isna().all()
    with pytest.raises(bc.InputError, match="cannot be resampled"):
        result.simulate(6, noise="resampled")


class Broken:
    name = "broken"

    def fit(self, model, data, rng):
        raise ValueError("no")


def test_a_fit_that_fails_is_a_miss():
    table = on_a_line().simulate(3, methods=["evidence", Broken()], jobs=1)
    assert (table.loc["broken"].failed == 3).all() and not table.loc["broken"].coverage.any()
    assert not table.loc["evidence"].failed.any()


def judged(coverages, sets=400):
    """A comparison whose simulation gave each method these coverages of the intercept and the slope."""
    performances = tuple(
        Performance(
            method,
            name,
            share,
            np.sqrt(share * (1 - share) / sets),
            width,
            0,
            0,
            share,
            share,
            sets,
        )
        for (method, shares), width in zip(coverages.items(), (1.0, 0.5), strict=True)
        for name, share in zip(("intercept", "x"), shares, strict=True)
    )
    record = on_a_line(100)._record
    return Comparison(
        replace(record, simulations=(Simulated("evidence", sets, 100, "", performances),))
    )


@pytest.mark.parametrize(
    ("evidence", "ml", "sets", "methods", "headline"),
    [
        (
            (0.95, 0.95),
            (0.8, 0.95),
            400,
            ["evidence", "evidence"],
            "Quote the intervals of evidence.",
        ),
        ((0.95, 0.95), (0.95, 0.95), 400, ["ml", "ml"], "Quote the intervals of ml."),
        ((0.95, 0.8), (0.8, 0.95), 400, ["evidence", "ml"], "Which method to quote depends"),
        (
            (0.95, 0.8),
            (0.8, 0.8),
            400,
            ["evidence", "evidence"],
            "No method's interval holds for x.",
        ),
        ((0.95, 0.95), (0.9, 0.9), 20, ["evidence", "evidence"], "There are too few simulated"),
    ],
)
def test_the_verdict_names_a_method_for_each_quantity(evidence, ml, sets, methods, headline):
    result = judged({"evidence": evidence, "ml": ml}, sets)
    assert result.findings()[0].startswith(headline)
    assert list(result.answer().method) == methods
    assert result.answer().lower["x"] == result.fits[methods[1]].coefficients().lower["x"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": 1}, "sets must be"),
        ({"noise": "wild"}, "no noise to simulate"),
        ({"derive": "2*z"}, "no parameter 'z'"),
        ({"invert": 1e9}, "does not reach"),
        ({"design": [1.0, 2.0]}, "at least 4 rows"),
        ({"design": [1.0, 2.0, None, 4.0, 5.0]}, "must be complete"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(options, message):
    with pytest.raises(bc.InputError, match=message):
        on_a_line().simulate(**options)


def test_results_of_an_earlier_release_can_be_simulated():
    table = bc.load(TESTS / "format-2/counts.nc").simulate(2, methods="evidence", jobs=1)
    assert not table.failed.any() and "curve" in table.loc["evidence"].index


def test_the_command_resumes_and_adds_its_section(cli, tmp_path, undrawn):
    on_a_line().save(tmp_path, report=False)
    assert cli("simulate", tmp_path, "--sets", 3, "--jobs", 1, "--quiet").exit_code == 0
    done = cli("simulate", tmp_path, "--sets", 5, "--jobs", 1)
    assert "3 of them from an earlier run" in done.stderr and "too few" in done.stdout
    pd.testing.assert_frame_equal(bc.load(tmp_path).simulation(), on_a_line().simulate(5, jobs=1))
    assert 'id="simulation"' in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "summary.json").read_text())["simulations"][0]["sets"] == 5
    (tmp_path / "plan.csv").write_text("x\n" + "\n".join(map(str, range(12))))
    planned = cli("simulate", tmp_path, "--sets", 2, "--jobs", 1, "--design", tmp_path / "plan.csv")
    assert "12 rows of plan.csv" in " ".join(planned.stdout.split())


@pytest.mark.slow
def test_workers_give_the_same_numbers():
    pd.testing.assert_frame_equal(*(on_a_line().simulate(4, jobs=jobs) for jobs in (1, 2)))
