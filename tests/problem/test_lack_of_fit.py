"""A named curve is tested against a Gaussian process."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.checks import lack_of_fit
from bayes_compare.checks.score_test import lack_of_fit_p_value
from helpers import line, wave


def rejected(x, y, model="linear", noise="constant", **options):
    return any(
        f"The model {model} does not fit" in each
        for each in bc.fit(x, y, "evidence", model, noise, **options).warnings
    )


def awkward_errors(kind, x, rng):
    errors = rng.standard_normal(len(x))
    if kind == "outliers":
        return errors * np.where(rng.random(len(x)) < 0.05, 10, 1)
    return errors * np.exp(x / 2) if kind == "varying" else errors


@pytest.mark.parametrize("kind", ["plain", "varying", "outliers"])
@pytest.mark.parametrize("inputs", [1, 4])
def test_the_score_test_keeps_its_level_under_any_noise(kind, inputs):
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        x = rng.uniform(-3, 3, (80, inputs))
        y = x.sum(axis=1) + awkward_errors(kind, x[:, 0], rng)
        found.append(lack_of_fit_p_value(x, y, np.column_stack([np.ones(80), x])))
    # Three binomial sds above the 10 that are due.
    assert np.sum(np.array(found) < 0.05) <= 19
    assert min(found) < 0.2


@pytest.mark.slow
def test_a_line_through_a_wave_is_named_and_a_true_line_draws_no_warning():
    assert sum(rejected(*wave(50, seed)) for seed in range(60)) >= 54
    for rows in (15, 50, 150):
        fits = (bc.fit(*line(rows, seed), model="linear") for seed in range(40))
        assert sum(bool(fit.warnings) for fit in fits) <= 2


@pytest.mark.parametrize(
    "options",
    [
        {"prior": bc.Prior.improper()},
        {"prior": bc.Prior.flat()},
        {"likelihood": "student"},
        {"noise": "linear"},
        {"target_sd": 0.2},
        {"input_sd": 0.05},
        {"scale": False},
    ],
    ids=lambda options: next(iter(options)),
)
def test_only_the_wrong_curve_is_rejected_whatever_the_options(options, monkeypatch):
    # The process must then be what clears the right curve.
    monkeypatch.setattr(lack_of_fit, "_HINT", 2.0)
    (x, y), (along, straight) = wave(80), line(80)
    assert rejected(x, 100 * y, **options)
    assert not rejected(along, straight, **options)


def test_a_slight_bend_in_precise_data_and_a_missing_interaction_are_found():
    x, y = line(60, noise=1e-3)
    assert rejected(x, y + 1e-3 * x**2)
    assert not rejected(x, y + 1e-3 * x**2, "poly:2")
    x, y = line(80)
    table = pd.DataFrame({"dose": x, "site": ["a", "b"] * 40})
    assert rejected(table, y + 0.5 * x * (table.site == "b"))
    assert not rejected(table, y + 3 * (table.site == "b"))


def test_a_curve_that_fits_and_a_fold_cost_no_process(monkeypatch):
    calls, gap = [], lack_of_fit._gap
    monkeypatch.setattr(lack_of_fit, "_gap", lambda *a: calls.append(a[1]) or gap(*a))
    assert not rejected(*wave(2000), "rbf:30")
    assert not calls
    bc.compare(*wave(5000), model="linear", noise="constant", methods="evidence,ml")
    assert [len(data) for data in calls] == [300]


def test_the_verdict_names_the_wrong_model_after_saving(tmp_path):
    bc.compare(*wave(60), model="linear", noise="constant", methods="evidence").save(tmp_path)
    verdict = bc.load(tmp_path).findings()[0]
    assert verdict.startswith("Change the model")
    assert "The model linear does not fit" in verdict
    assert "--model gp" in verdict
    assert bc.fit(*wave(60), model="gp", noise="constant").warnings == ()
