"""Groups, series, counts and censored targets: what is saved, reported and refused.

Their intervals are checked with each curve and each method in studies/test_calibration.py.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from bayes_compare.studies.designs import stated

import bayes_compare as bc
from bayes_compare.methods import METHODS
from helpers import opened

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

NEW = pd.DataFrame({"x": [0.7, 2.0, 3.3]})
KINDS, TOGETHER = stated.SINGLE, stated.COMBINED


def rows(kind):
    table = kind.simulate(np.random.default_rng(0))
    return table.drop(columns="y"), table.y


def compared(kind, curve):
    methods = ["evidence", bc.Bootstrap(replicates=20)]
    return bc.compare(*rows(kind), methods=methods, folds=2, **kind.design(curve).user_options())


@pytest.mark.usefixtures("undrawn")
@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS | TOGETHER)
def test_a_saved_comparison_gives_the_same_numbers(name, tmp_path):
    kind = (KINDS | TOGETHER)[name]
    result, (x, y) = compared(kind, "terms"), rows(kind)
    result.save(tmp_path, report=name in TOGETHER)
    loaded = bc.load(tmp_path)
    assert not result.errors
    assert loaded.findings() == result.findings()
    pd.testing.assert_frame_equal(loaded.table(), result.table())
    for method, fit in result.fits.items():
        assert loaded.fits[method].predict(x[:9]).identical(fit.predict(x[:9]))
    fit = loaded.fits["evidence"]
    assert np.isfinite(fit.log_density(x, y)).all()
    draws = fit.to_datatree(NEW)["posterior"]["function"]
    at, ends = fit.predict(NEW), draws.quantile([0.025, 0.975], ["chain", "draw"]).values
    band = np.array([at.function_lower, at.function_upper])
    np.testing.assert_allclose((ends - band) / np.ptp(band, axis=0), 0, atol=0.1)
    assert fit.slope([1.0]).lower.item() > 0
    assert fit.invert(fit.predict([1.0])["mean"].item()).estimate.iloc[0] == pytest.approx(
        1, abs=0.2
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_the_report(name, browser, tmp_path):
    compared(KINDS[name], "gp").save(tmp_path)
    text = opened(browser, tmp_path).text_content("main")
    assert " nan" not in text
    words = {"groups": "group sd", "series": "serial correlation", "censored": "below a limit"}
    assert words.get(name, "modelled as counts") in text


@pytest.fixture
def no_fitting(monkeypatch):
    for kind in METHODS.values():
        monkeypatch.setattr(kind, "fit", lambda *_: pytest.fail("The method started."))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("options", "nearest"),
    [
        ({"methods": "evidence,exact"}, "--methods hmc|Those that can are .*hmc"),
        ({"model": "mlp:3"}, "--model gp"),
        ({"model": "stack"}, "--model gp"),
    ],
)
def test_what_cannot_work_is_refused_with_the_nearest_that_can(name, options, nearest, no_fitting):
    with pytest.raises(bc.InputError, match=nearest):
        bc.compare(*rows(KINDS[name]), **KINDS[name].options | options)


@pytest.mark.parametrize(
    ("name", "options", "nearest"),
    [
        ("series", {"likelihood": "mixture:2"}, "--likelihood gaussian"),
        ("censored", {"time": "row", "time_model": "ar1"}, "Leave out --time-model"),
        ("poisson", {"transform": "log"}, "Leave out --transform|above zero|positive"),
        ("poisson", {"noise": "linear"}, "--likelihood negative-binomial"),
        ("poisson", {"target_sd": np.ones(96)}, "Leave out --target-sd|gaussian likelihood"),
    ],
)
def test_options_that_clash_are_refused(name, options, nearest, no_fitting):
    run = partial(bc.fit, *rows(KINDS[name]), **KINDS[name].options)
    with pytest.raises(bc.InputError, match=nearest):
        run(**options)
