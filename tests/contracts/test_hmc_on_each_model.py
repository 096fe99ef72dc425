"""One real fit by `hmc` of each kind of model, against a method that does not sample.

With this many rows for each weight the posterior is near Gaussian, so the two must agree.
"""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import decay, fan, line, series, sites, wave

pytestmark = pytest.mark.stack

SHORT = bc.HMC(chains=2, draws=200, tune=200, retry=False)


def counts():
    x, _ = line(60)
    return x, np.random.default_rng(1).poisson(np.exp(0.3 * x))


def censored():
    x, y = line(60)
    return x, np.where(y < 6, "<6", y.astype(str))


def ramp():
    x, y = wave(120, noise=0.1)
    return x, y - np.sin(x) + np.tanh(x)


def branches():
    x, y = line(120, noise=0.3)
    return x, y + np.resize([-3, 3], 120)


KINDS = {
    "basis": (wave(60), {"model": "poly:5", "noise": "constant"}),
    "gaussian process": (wave(60), {"model": "gp", "noise": "constant"}),
    "varying noise": (fan(80), {"model": "gp", "noise": "linear"}),
    "network": (ramp(), {"model": "mlp:1", "noise": "constant"}),
    "equation": (decay(40), {"model": "y = c + a*exp(-k*t)", "noise": "constant"}),
    "student": (line(60), {"model": "linear", "noise": "constant", "likelihood": "student"}),
    "mixture": (branches(), {"model": "linear", "likelihood": "mixture:2"}),
    "groups": (sites(20), {"model": "~ x", "group": "site"}),
    "series": (series(correlation=0.4), {"model": "~ day", "time": "day"}),
    "counts": (counts(), {"model": "~ x", "likelihood": "poisson"}),
    "censored": (censored(), {"model": "~ x"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_hmc_agrees_with_a_method_that_does_not_sample(kind):
    (x, y), options = KINDS[kind]
    other = "bootstrap:replicates=100" if kind == "mixture" else "evidence"
    sampled, expected = (bc.fit(x, y, each, **options) for each in (SHORT, other))
    assert sampled.sample_stats["energy"].shape == (2, 200)
    new = pd.DataFrame(x).iloc[:, 0].quantile([0.2, 0.5, 0.8]).to_numpy()
    found, wanted = sampled.predict(new), expected.predict(new)
    # 100 effective draws know a mean to 0.1 sds, and an sd to 7%.
    np.testing.assert_array_less(abs(found["mean"] - wanted["mean"]), 0.6 * wanted.function_sd)
    np.testing.assert_allclose(found.function_sd, wanted.function_sd, rtol=0.3)
    np.testing.assert_allclose(found.noise_sd, wanted.noise_sd, rtol=0.1)
