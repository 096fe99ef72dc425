"""Groups, series, counts and censored targets, with each curve and each method."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.methods import METHODS
from helpers import autoregression, opened

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")

GROUPS, SIZE = 12, 8
ROWS, NEW = GROUPS * SIZE, pd.DataFrame({"x": [0.7, 2.0, 3.3]})
CHEAP = {
    "bootstrap": bc.Bootstrap(replicates=20),
    "hmc": bc.HMC(chains=2, draws=60, tune=80, max_depth=5, retry=False),
}
LATENT_METHODS = ("evidence", "map", "bootstrap", "hmc", "ml")
GROUP, TIME = {"group": "site"}, {"time": "row"}
POISSON = {"likelihood": "poisson"}


def truth(x):
    return 1 + 0.9 * x - 0.12 * x**2


@dataclass(frozen=True)
class Kind:
    """Rows that suit the options: with an offset for each group, with a series, and so on."""

    options: dict
    limit: float | None = None

    @property
    def counts(self):
        return "likelihood" in self.options

    @property
    def logged(self):
        return self.counts or "transform" in self.options

    def rows(self):
        rng, site, given = np.random.default_rng(0), np.arange(GROUPS).repeat(SIZE), self.options
        x, offsets, slopes = rng.uniform(0, 4, ROWS), *rng.normal(0, 0.3, (2, GROUPS))[:, site]
        f = (
            truth(x)
            + ("group" in given) * offsets
            + ("group_slopes" in given) * slopes * (x - 2) / 2
        )
        f += ("time" in given) * 0.3 * autoregression(rng, ROWS, 0.6)
        if self.counts:
            wider = rng.gamma(5, 0.2, ROWS) if given["likelihood"] != "poisson" else 1
            y = rng.poisson(np.exp(f) * wider)
        else:
            y = f + ("time" not in given) * rng.normal(
                0, 0.1 + 0.1 * x if "noise" in given else 0.3, ROWS
            )
            y = np.exp(y) if self.logged else y
        if self.limit:
            y = np.where(y < self.limit, f"<{self.limit}", y.astype(str))
        return pd.DataFrame({"x": x} | {"site": site} if "group" in given else {"x": x}), y

    def model(self, curve):
        equation = "exp(a + b*x + c*x^2)" if self.logged else "a + b*x + c*x^2"
        return {"equation": equation, "terms": "~ x + I(x^2)"}.get(curve, curve)


KINDS = {
    "groups": Kind(GROUP),
    "series": Kind(TIME),
    "poisson": Kind(POISSON),
    "negative-binomial": Kind({"likelihood": "negative-binomial"}),
    "censored": Kind({}, 2.0),
}
TOGETHER = {
    "slopes": Kind(GROUP | {"group_slopes": "x"}),
    "series in groups": Kind(GROUP | TIME),
    "counts in groups": Kind(GROUP | POISSON),
    "a series of counts": Kind(TIME | POISSON),
    "censored groups": Kind(GROUP, 1.6),
    "censored logarithms": Kind({"transform": "log"}, 7.0),
    "logarithms in groups": Kind(GROUP | {"transform": "log"}),
    "known errors in groups": Kind(GROUP | {"target_sd": np.full(ROWS, 0.2)}),
    "varying noise in groups": Kind(GROUP | {"noise": "linear"}),
}


def assert_recovers_the_truth(kind, curve, method):
    fit = bc.fit(*kind.rows(), CHEAP.get(method, method), kind.model(curve), **kind.options)
    found = fit.predict(NEW)
    assert np.isfinite(found.to_dataarray()).all()
    # Chains this short fail their own checks.
    assert fit.trusted or method == "hmc"
    lower, upper = (
        np.log(each.values) if kind.logged else each.values
        for each in (found.function_lower, found.function_upper)
    )
    # The band has about two sds to each side.
    np.testing.assert_array_less(abs((lower + upper) / 2 - truth(NEW.x)), upper - lower)
    np.testing.assert_array_less(upper - lower, 1.0)
    assert ((found.lower <= found.function_lower) & (found.function_upper <= found.upper)).all()


@pytest.mark.parametrize("method", LATENT_METHODS)
@pytest.mark.parametrize("curve", ["terms", "equation", "rbf:5", "gp"])
@pytest.mark.parametrize("name", KINDS)
def test_each_curve_recovers_the_truth(name, curve, method):
    assert_recovers_the_truth(KINDS[name], curve, method)


@pytest.mark.parametrize("method", LATENT_METHODS)
@pytest.mark.parametrize("name", TOGETHER)
def test_they_work_together(name, method):
    assert_recovers_the_truth(TOGETHER[name], "terms", method)


@pytest.mark.parametrize("curve", ["auto", "basis", "equation"])
@pytest.mark.parametrize("name", TOGETHER)
def test_they_work_together_on_other_curves(name, curve):
    assert_recovers_the_truth(TOGETHER[name], curve, "evidence")


def compared(kind, curve):
    methods = ["evidence", CHEAP["bootstrap"]]
    return bc.compare(
        *kind.rows(), model=kind.model(curve), methods=methods, folds=2, **kind.options
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS | TOGETHER)
def test_a_saved_comparison_gives_the_same_numbers(name, tmp_path):
    kind = (KINDS | TOGETHER)[name]
    result, (x, y) = compared(kind, "terms"), kind.rows()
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
    for kind in (each for each in METHODS.values() if hasattr(each, "fit_latent")):
        monkeypatch.setattr(kind, "fit_latent", lambda *_: pytest.fail("The method started."))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("options", "nearest"),
    [
        ({"methods": "evidence,exact"}, "--methods hmc"),
        ({"methods": "evidence,conformal"}, "--methods evidence"),
        ({"model": "mlp:3"}, "--model gp"),
        ({"model": "stack"}, "--model gp"),
        ({"model": "average"}, "--model basis"),
    ],
)
def test_what_cannot_work_is_refused_with_the_nearest_that_can(name, options, nearest, no_fitting):
    with pytest.raises(bc.InputError, match=nearest):
        bc.compare(*KINDS[name].rows(), **KINDS[name].options | options)


@pytest.mark.parametrize(
    ("name", "options", "nearest"),
    [
        ("groups", {"likelihood": "student"}, "--likelihood gaussian"),
        ("series", {"likelihood": "mixture:2"}, "--likelihood gaussian"),
        ("censored", TIME, "--group"),
        ("poisson", {"transform": "log"}, "Leave out --transform|above zero|positive"),
        ("poisson", {"noise": "linear"}, "--likelihood negative-binomial"),
        ("poisson", {"target_sd": np.ones(ROWS)}, "Leave out --target-sd|gaussian likelihood"),
    ],
)
def test_options_that_clash_are_refused(name, options, nearest, no_fitting):
    run = partial(bc.fit, *KINDS[name].rows(), **KINDS[name].options)
    with pytest.raises(bc.InputError, match=nearest):
        run(**options)
