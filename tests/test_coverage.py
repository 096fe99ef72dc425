"""Coverage of new targets over simulated data sets of 100 rows that the model can fit."""

import numpy as np
import pytest
from scipy.stats import norm

import bayes_compare as bc
from helpers import fan_sd, wave

MAIN = ["evidence", "map", "bootstrap", "hmc"]


def coverage(method, model, noise, sets, sd=lambda x: 0.3 + 0 * x):
    """Computed from the true distribution at fresh inputs, so only the training sets add error."""
    shares = []
    for seed in range(sets):
        x, y = wave(100, seed, noise=1.0)
        fit = bc.fit(x, np.sin(x) + (y - np.sin(x)) * sd(x), method, model, noise, seed=seed)
        new = wave(50, seed + 10_000)[0]
        found, truth = fit.predict(new), norm(np.sin(new), sd(new))
        shares.append(np.mean(truth.cdf(found.upper) - truth.cdf(found.lower)))
    return np.mean(shares)


@pytest.mark.parametrize("method", MAIN)
def test_intervals_cover_93_to_97_percent(method):
    assert 0.93 < coverage(method, "poly:5", "constant", 30) < 0.97


@pytest.mark.slow
@pytest.mark.one_stack
@pytest.mark.parametrize("method", MAIN)
@pytest.mark.parametrize("model", ["poly:5", "rbf:8", "basis"])
def test_intervals_cover_93_to_97_percent_over_many_sets(method, model):
    share = coverage(method, model, "auto", 200)
    print(f"coverage, constant noise, {model}, {method}: {share:.3f}")
    assert 0.93 < share < 0.97


@pytest.mark.slow
@pytest.mark.one_stack
@pytest.mark.parametrize("method", MAIN)
def test_intervals_cover_varying_noise(method):
    share = coverage(method, "basis", "auto", 100, fan_sd)
    print(f"coverage, varying noise, basis, {method}: {share:.3f}")
    assert 0.93 < share < 0.97


@pytest.mark.slow
@pytest.mark.one_stack
@pytest.mark.parametrize(("model", "rows"), [("auto", 30), ("auto", 100), ("basis", 500)])
def test_auto_stays_constant_over_many_sets(model, rows):
    fits = (bc.fit(*wave(rows, seed), model=model) for seed in range(200))
    constant = sum(fit.noise == "constant" for fit in fits)
    print(f"auto stays constant, {rows} rows: {constant} of 200")
    assert constant >= 180
