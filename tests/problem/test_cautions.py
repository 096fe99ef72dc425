"""Data that break the model's assumptions must not get a bare, confident error bar."""

import numpy as np
import pandas as pd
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
    verdict, *_, last = bc.compare(
        x, y, model="linear", noise="constant", methods="evidence"
    ).findings()
    assert verdict.startswith("Use the error bars of evidence, with care.")
    assert "Heed the warnings." in verdict and "40 of 80 rows repeat" in last
    with pytest.warns(UserWarning, match="40 of 80 rows repeat"):
        Regressor(model="linear").fit(x[:, None], y)


def test_an_exact_line_is_trusted_and_has_no_heavy_tails():
    x = np.arange(20.0)
    result = bc.compare(x, 2 * x + 1, methods="evidence")
    assert result.fits["evidence"].trusted
    assert "only rounding error" in " ".join(result.findings())
    assert "heavier tails" not in " ".join(result.findings())


@pytest.mark.parametrize("seed", range(8))
def test_a_floor_is_named_and_noise_that_dives_at_it_is_not_trusted(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 60)
    y = np.maximum(0, x - 5 + rng.normal(0, 0.5, 60)).round(2)
    assert warns(bc.fit(x, y, noise="constant"), "a floor or a ceiling")
    fit = bc.fit(x, y, model="basis", noise="varying")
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
    assert warns(bc.fit(x, y, method, "basis"), "all but undetermined")
    assert not warns(bc.fit(np.log1p(x), y, method, "basis"), "all but undetermined")
    assert not warns(bc.fit(*wave(24), method, "basis"), "all but undetermined")
    assert not warns(bc.fit(x, y, method, "gp", "constant"), "smaller model")


def dosed(doses):
    x = np.repeat(np.array(doses, float), 8)
    return x, 1 - np.exp(-x / 2) + np.random.default_rng(0).normal(0, 0.02, len(x))


@pytest.mark.parametrize(
    ("method", "model", "narrow"),
    [
        ("evidence", "gp", False),
        ("map", "gp", False),
        ("ml", "gp", True),
        ("bootstrap", "poly:3", True),
    ],
)
def test_a_gap_between_few_doses_is_named(method, model, narrow):
    fit = bc.fit(*dosed([0, 1, 3, 12]), method, model, "constant")
    assert warns(fit, "There are no rows where x is 3 to 12")
    assert warns(fit, "can be far too narrow") == narrow


@pytest.mark.parametrize("doses", [[0, 1], [0, 1, 2], [0, 1, 2, 3], [1, 2, 4, 8]])
def test_even_or_doubling_doses_leave_no_gap(doses):
    assert not warns(bc.fit(*dosed(doses), model="poly:3", noise="constant"), "no rows where")


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", "ml", "exact"])
def test_very_few_rows_are_noted_for_every_method(method):
    assert "6 rows are too few to test" in bc.fit(*line(6), method, "linear").notes[0]
    assert not bc.fit(*line(15), method, "linear", "constant").notes


def test_a_rare_level_is_named_with_the_share_of_resamples_that_lose_it():
    x, y = line(60)

    def fitted(method, rare, levels=("rare", "usual")):
        site = np.where(np.arange(60) < rare, *levels)
        return bc.fit(pd.DataFrame({"x": x, "site": site}), y, method, "linear", "constant")

    assert warns(fitted("exact", 2), "very few rows where site is rare (2 rows)")
    assert warns(fitted("evidence", 1, (1, 0)), "very few rows where site is 1 (1 row)")
    lost = (np.random.default_rng(0).integers(60, size=(100_000, 60)) >= 2).all(axis=1).mean()
    assert warns(fitted("bootstrap", 2), f"About {lost:.0%} of the resamples lose")
    assert fitted("bootstrap", 10).warnings == ()


def test_triplicates_are_enough_unless_they_are_resampled():
    table = pd.DataFrame({"batch": np.repeat(list("abcdefgh"), 3)})
    y = np.random.default_rng(0).normal(np.repeat(np.arange(8), 3))
    assert not warns(bc.fit(table, y, "evidence", "linear", "constant"), "very few rows")
    assert warns(bc.fit(table, y, "bootstrap", "linear", "constant"), "5 more levels")


def test_a_fit_that_predicts_worse_than_a_constant_is_not_trusted():
    """One far row has a prediction of thousands, since the line is for the logarithm."""
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 3, 3000), 9)
    y = np.exp(rng.normal(np.append(x[:-1], 1), 0.3))
    fit = bc.fit(x, y, model="log(y) ~ x", noise="constant")
    assert np.std(fit.predict(x)["mean"] - y) > y.std()
    assert not fit.trusted
    assert "worse than a constant" in fit.warnings[0]
