"""Data that break the model's assumptions must not get a bare, confident error bar."""

import numpy as np
import pytest

import bayes_compare as bc
from bayes_compare.sklearn import Regressor
from helpers import line, wave


def warns(fit, words):
    return any(words in each for each in fit.warnings)


def test_copies_of_rows_are_no_proof_of_zero_noise():
    x, y = (np.tile(each, 5) for each in line(12))
    result = bc.compare(x, y, model="rbf:15", noise="constant", methods="evidence")
    assert result.findings()[0].startswith("Believe none")
    assert warns(result.fits["evidence"], "Remove the copies")


def test_the_verdict_and_the_regressor_pass_on_a_warning():
    x, y = (np.tile(each, 2) for each in line(40))
    verdict = bc.compare(x, y, model="linear", noise="constant", methods="evidence").findings()[0]
    assert verdict.startswith("Use the error bars of evidence, with care.")
    assert "40 of 80 rows repeat" in verdict
    with pytest.warns(UserWarning, match="40 of 80 rows repeat"):
        Regressor(model="linear").fit(x[:, None], y)


def test_an_exact_line_is_trusted_and_has_no_heavy_tails():
    x = np.arange(20.0)
    result = bc.compare(x, 2 * x + 1, methods="evidence")
    assert result.fits["evidence"].trusted
    assert "only rounding error" in result.findings()[0]
    assert "heavier tails" not in " ".join(result.findings())


@pytest.mark.parametrize("seed", range(8))
def test_a_floor_is_named_and_noise_that_dives_at_it_is_not_trusted(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 60)
    fit = bc.fit(x, np.maximum(0, x - 5 + rng.normal(0, 0.5, 60)).round(2))
    assert warns(fit, "a floor or a ceiling")
    assert fit.predict(x).total_sd.min() < 1e-3
    assert not fit.trusted
    assert warns(fit, "Use a simpler noise curve")


def test_counts_with_many_zeros_are_no_floor():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, 200)
    assert not warns(bc.fit(x, rng.poisson(x), noise="constant"), "a floor")


@pytest.mark.parametrize("method", ["evidence", "bootstrap"])
def test_stated_errors_far_above_the_scatter_are_named(method):
    x, y = line(30, noise=0.1)
    assert warns(bc.fit(x, y, method, "linear", target_sd=2), "scatter only 0.0")
    assert not warns(bc.fit(x, y, method, "linear", target_sd=0.1), "scatter only")


@pytest.mark.parametrize("method", ["evidence", "exact"])
def test_a_curve_that_swings_between_doses_says_so(method):
    x = np.repeat([0, 1, 3, 10, 30, 100.0], 4)
    y = 100 * x / (5 + x) + np.random.default_rng(0).normal(0, 3, 24)
    assert warns(bc.fit(x, y, method), "all but undetermined")
    assert not warns(bc.fit(np.log1p(x), y, method), "all but undetermined")
    assert not warns(bc.fit(*wave(24), method), "all but undetermined")
