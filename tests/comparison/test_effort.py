"""The short cuts of a long run give what the long way gives."""

import numpy as np
import pandas as pd
import psutil
import pytest

import bayes_compare as bc
from bayes_compare import workers
from bayes_compare.checks.score_test import lack_of_fit_p_value
from bayes_compare.comparison import sharing
from bayes_compare.comparison.folds import default_held_out_rows
from bayes_compare.comparison.sharing import Sharing
from bayes_compare.data.prepare import prepare
from bayes_compare.inference.solvers.kernel import conditioning
from bayes_compare.inference.solvers.nested import modes
from bayes_compare.methods import resolve_all
from bayes_compare.selection import search
from bayes_compare.selection.recipe import Recipe
from helpers import line, optimum_of, wave


def surface(rows, noise=lambda rng, x: 0.3 * rng.standard_normal(len(x))):
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, (rows, 3))
    truth = np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] * x[:, 2]
    return x, truth + noise(rng, x), truth


@pytest.mark.parametrize(
    ("rows", "process", "folds"),
    [(499, True, 5), (700, True, 3), (1030, True, 2), (1030, False, 5), (2000, False, 1)],
)
def test_no_more_folds_of_a_process_are_fitted_than_hold_out_400_rows(rows, process, folds):
    assert len(default_held_out_rows(prepare(*wave(rows)), 0, False, process)) == folds


def test_the_screen_picks_the_noise_curve_that_full_fits_would(monkeypatch):
    x, y, _ = surface(420, lambda rng, x: 0.3 * np.exp(0.6 * x[:, 1]) * rng.standard_normal(len(x)))
    screened = bc.fit(x, y, model="gp")
    monkeypatch.setattr("bayes_compare.models.model.CHEAP_ROWS", 1000)
    full = bc.fit(x, y, model="gp")
    assert (len(screened.ranked), len(full.ranked)) == (2, 4)
    assert screened.noise == full.noise == "linear"


def test_the_short_cut_to_the_scale_takes_the_one_that_the_long_way_does(monkeypatch):
    """The logarithm leads here, but only with a noise curve of its own."""
    x, logs, _ = surface(
        400, lambda rng, x: 0.2 * np.exp(0.7 * x[:, 1]) * rng.standard_normal(len(x))
    )
    quick = bc.fit(x, np.exp(0.3 * logs))
    monkeypatch.setattr("bayes_compare.selection.posing.CHEAP_ROWS", 1000)
    assert quick.transform == bc.fit(x, np.exp(0.3 * logs)).transform


def test_the_residuals_tell_varying_noise_from_outliers_as_full_fits_do(monkeypatch):
    """The screen's verdict is recorded and withheld, so the full fits decide."""
    x, y, _ = surface(420, lambda rng, x: 0.2 * np.exp(0.5 * x[:, 1]) * rng.standard_t(3, len(x)))
    options = {"model": "gp", "likelihood": "gaussian"}
    screen, verdicts = search.Search._errors_vary_under_student, []
    # So that the quicker test before this one cannot decide.
    monkeypatch.setattr(search, "heavy_tail_gain", lambda errors: 1e3)
    monkeypatch.setattr(
        search.Search, "_errors_vary_under_student", lambda *given: verdicts.append(screen(*given))
    )
    assert bc.fit(x, y, **options).noise != "constant"
    x, y, _ = surface(420, lambda rng, x: 0.2 * rng.standard_t(2, len(x)))
    assert bc.fit(x, y, **options).noise == "constant"
    assert verdicts == [True, False]


def test_residuals_on_inducing_rows_are_those_of_leaving_each_row_out():
    """Under the covariance that has the basis's part, and on its diagonal the rest and the noise."""
    x, y, _ = surface(150, lambda rng, x: 0.15 * rng.standard_normal(len(x)))
    fit = bc.fit(x, y, "evidence:plug_in", "gp:20", "constant")
    optimum = optimum_of(fit.parts[0].model, fit.data)
    curve, x = optimum.gaussian.model.mean, fit.data.x
    basis = curve.features(x)[:, 1:]
    covariance = basis @ basis.T
    np.fill_diagonal(covariance, curve.kernel.diagonal(x))
    wide_intercept = 1e6
    inverse = np.linalg.inv(
        curve.signal_variance * covariance + np.diag(1 / optimum.row_precision) + wide_intercept
    )
    expected = inverse @ fit.data.y / np.sqrt(inverse.diagonal())
    np.testing.assert_allclose(optimum.residuals(np.arange(150)).studentised, expected, atol=1e-3)


def test_heavy_tails_on_few_inducing_rows_keep_their_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (300, 4))
    y = np.sin(2 * x).sum(axis=1) + 0.2 * rng.standard_t(4, 300)
    few, every = (
        bc.fit(x, y, "evidence:plug_in", each, "constant", likelihood="student").predict(x).noise_sd
        for each in ("gp:80", "gp")
    )
    assert 0.5 < np.median(few / every) < 2


def test_fewer_inducing_rows_leave_the_band_as_it_is(monkeypatch):
    x, y, _ = surface(2100)
    few = bc.fit(x, y, "evidence:plug_in=true", "gp:1000", "constant")
    monkeypatch.setattr(conditioning, "_ENOUGH_CENTRES", 1000)
    many = bc.fit(x, y, "evidence:plug_in=true", "gp:1000", "constant")
    assert few.parts[0].model.mean.size < 0.8 * many.parts[0].model.mean.size
    own, other = few.predict(x[:200] * 0.9), many.predict(x[:200] * 0.9)
    assert (abs(own["mean"] - other["mean"]) < 0.25 * other.function_sd).all()
    np.testing.assert_allclose(own.function_sd, other.function_sd, rtol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap"])
def test_a_process_with_outliers_on_many_rows_finds_the_curve_and_the_noise(method):
    x, y, truth = surface(1400, lambda rng, x: 0.2 * rng.standard_t(3, len(x)))
    fit = bc.fit(x[:400], y[:400], method, "gp", "constant", likelihood="student")
    found = fit.predict(x[400:])
    assert fit.trusted
    assert np.mean(abs(found["mean"] - truth[400:]) < 2 * found.function_sd) > 0.88
    assert 0.92 < np.mean((found.lower < y[400:]) & (y[400:] < found.upper)) < 0.985


@pytest.mark.slow
@pytest.mark.stack
def test_hmc_on_a_large_design_agrees_with_the_evidence(monkeypatch):
    """It has more weights than are left unpadded, and enough entries for NumPy's products."""
    monkeypatch.setattr("bayes_compare.inference.sampling.samplers._UNPADDED", 32)
    monkeypatch.setattr("bayes_compare.inference.sampling.compilation._LARGE", 800 * 32)
    x, y, _ = surface(800, lambda rng, x: 0.3 * np.exp(0.3 * x[:, 1]) * rng.standard_normal(len(x)))
    sampled, other = (bc.fit(x, y, each, "gp", "linear") for each in ("hmc", "evidence"))
    assert sampled.parts[0].model.mean.size > 32
    assert sampled.trusted
    own, other = sampled.predict(x[:100]), other.predict(x[:100])
    assert np.median(abs(own["mean"] - other["mean"]) / other.function_sd) < 0.3
    assert np.median(own.function_sd / other.function_sd) == pytest.approx(1, abs=0.1)
    assert np.median(own.noise_sd / other.noise_sd) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
def test_short_chains_score_as_the_exact_posterior_does(comparison):
    table = comparison.table()
    assert table.log_density["hmc"] == pytest.approx(table.log_density["exact"], abs=0.02)
    assert not any("held-out" in each for each in comparison.warnings["hmc"])


def test_chains_whose_length_was_stated_are_not_shortened():
    assert (bc.HMC().for_scoring().name, bc.HMC().for_scoring().effort) == ("hmc", 0.2)
    assert bc.HMC(draws=800).for_scoring().effort == bc.HMC(tune=50).for_scoring().effort == 1


@pytest.mark.slow
def test_a_long_series_begun_on_its_first_rows_ends_at_the_same_optimum(monkeypatch):
    x, y = wave(700)
    table = pd.DataFrame({"x": np.ravel(x), "t": np.arange(700), "y": y})
    table["y"] += 0.3 * np.convolve(
        np.random.default_rng(2).normal(size=702), [1, 0.6, 0.3], "valid"
    )
    options = {"model": "gp", "noise": "constant", "time": "t", "time_model": "ar1"}
    whole = bc.fit(table, "y", **options)
    monkeypatch.setattr(modes, "_FIRST_ROWS", 200)
    assert bc.fit(table, "y", **options).ranked[0].log_evidence == pytest.approx(
        whole.ranked[0].log_evidence, abs=0.3
    )


def test_a_constant_fit_shows_no_pattern_by_rounding():
    rng = np.random.default_rng(0)
    sets = [(rng.normal(size=(500, 2)), abs(rng.normal(size=500))) for _ in range(40)]
    assert np.mean([lack_of_fit_p_value(x, y, np.ones((500, 1))) < 0.02 for x, y in sets]) <= 0.1


def test_a_few_small_values_among_many_large_ones_are_no_counts():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 1000)
    y = rng.negative_binomial(8, 8 / (8 + np.exp(4.5 + x))).astype(float)
    y[0] = 6
    assert not bc.fit(x, y, model="rbf:4").parts[0].model.likelihood.discrete


class Own:
    name = "own"

    def fit(self, model, data, rng):
        return bc.Evidence().fit(model, data, rng)


def shared(methods, model="linear", rows=30, jobs=None):
    recipe = Recipe(model, "auto", bc.Prior(), 0)
    return Sharing.of(jobs, [prepare(*wave(rows))], recipe, resolve_all(methods), 5)


def test_only_a_long_run_gets_workers_and_the_users_methods_stay(monkeypatch):
    monkeypatch.setattr(sharing, "affordable_workers", lambda _: 64)
    assert shared("evidence,map") == shared("hmc", jobs=1) == Sharing(0)
    assert shared("evidence", "auto", 400) == Sharing(6)
    assert shared(["hmc", Own()]) == Sharing(12, frozenset({"own"}))
    assert shared([Own()], jobs=3) == Sharing(3)
    monkeypatch.setitem(sharing.CURVES, "own", Own)
    assert shared("hmc") == Sharing(0)


@pytest.mark.parametrize(("free", "count"), [(64e9, 8), (5e9, 2), (1e8, 1)])
def test_there_are_no_more_workers_than_the_memory_holds(free, count, monkeypatch):
    memory = workers.psutil.virtual_memory()._replace(available=free)
    monkeypatch.setattr(workers.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(workers.joblib, "cpu_count", lambda: 8)
    assert workers.affordable_workers(1e9) == count


@pytest.mark.slow
def test_every_core_gives_the_numbers_and_the_page_that_one_does(monkeypatch):
    options = {"model": "mlp:2", "noise": "constant", "methods": ["evidence", "bootstrap", Own()]}
    alone = bc.compare(*line(30), **options, folds=2)
    page = alone.to_html()
    monkeypatch.setattr(workers.joblib, "cpu_count", lambda: 2)
    together = bc.compare(*line(30), **options, folds=2)
    assert len(psutil.Process().children()) >= 2
    for name, rows in alone.held_out.items():
        assert rows.identical(together.held_out[name])
    assert alone.to_html() == page
