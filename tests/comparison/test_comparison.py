import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayes_compare as bc
from bayes_compare.comparison.scores import differences
from bayes_compare.comparison.verdict import trailing
from helpers import line, wave

QUICK = {"noise": "constant", "methods": "evidence,ml"}


@dataclass(frozen=True)
class Stretched:
    """The evidence method with its noise sd multiplied."""

    name: str
    factor: float

    def fit(self, model, data, rng):
        posterior = bc.Evidence().fit(model, data, rng).parts[0].posterior
        stretched = posterior.noise_weights - 2 * np.log(self.factor)
        return bc.Fit.of(model, data, replace(posterior, noise_weights=stretched))


@dataclass(frozen=True)
class Broken:
    below: int
    name: str = "broken"

    def fit(self, model, data, rng):
        if len(data) < self.below:
            raise np.linalg.LinAlgError("singular")
        return bc.Evidence().fit(model, data, rng)


def test_held_out_scores_are_those_of_separate_fits_to_each_training_fold():
    x, y = wave(45)
    labels = np.arange(45) % 3
    # Its predictions are Gaussian, so that each score has a closed form.
    method, options = bc.Evidence(plug_in=True), {"model": "basis", "noise": "constant"}
    result = bc.compare(x, y, methods=[method], folds=labels, level=0.8, **options)
    rows = result.held_out[method.name]
    for fold in range(3):
        out = labels == fold
        alone = bc.fit(x[~out], y[~out], method, **options).predict(x[out])
        truth, found = stats.norm(alone["mean"], alone.total_sd), rows.isel(row=out)
        lower, upper = truth.interval(0.8)
        z = (y[out] - truth.mean()) / truth.std()
        crps = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
        expected = {
            "log_density": truth.logpdf(y[out]),
            "pit": truth.cdf(y[out]),
            "crps": truth.std() * crps,
            "width": upper - lower,
            "coverage": (lower <= y[out]) & (y[out] <= upper),
            "interval_score": upper - lower + 10 * np.abs(np.clip(y[out], lower, upper) - y[out]),
        }
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, err_msg=name)


def test_a_test_set_is_scored_by_the_fit_to_all_rows():
    (x, y), test = wave(40), wave(25, seed=1)
    result = bc.compare(x, y, test=test, **QUICK)
    fit = bc.fit(x, y, noise="constant")
    assert result.table().log_density["evidence"] == pytest.approx(fit.log_density(*test).mean())
    rmse = np.sqrt(np.mean((fit.predict(test[0])["mean"].values - test[1]) ** 2))
    assert result.table().rmse["evidence"] == pytest.approx(rmse)


def test_differences_are_paired(comparison):
    table, rows = comparison.differences("crps"), comparison.held_out
    best, worst = table.index[[0, -1]]
    assert table.crps[best] == comparison.table().crps.min()
    paired = stats.ttest_rel(rows[worst].crps.values, rows[best].crps.values)
    assert table.difference[worst] / table.difference_se[worst] == pytest.approx(paired.statistic)


def test_coverage_by_region(comparison):
    order = np.argsort(comparison._record.data.inputs[:, 0])
    covered = comparison.held_out["ml"].coverage.values[order].reshape(4, 15)
    np.testing.assert_allclose(comparison.coverage_by_region()["ml"], covered.mean(axis=1))


def test_agreement_recovers_a_known_stretch_against_an_unrequested_exact():
    result = bc.compare(
        *line(400), model="linear", noise="constant", methods=[Stretched("wide", 2)]
    )
    row = result.agreement().loc[("inside", "wide")]
    assert result.reference.method == "exact"
    assert list(result.table().index) == ["wide"]
    assert row.noise_sd_ratio == pytest.approx(2, rel=0.01)
    assert row.function_sd_ratio == pytest.approx(1, rel=0.01)
    cuts = np.linspace(0, 4, 400)
    assert row.distance == pytest.approx(
        max(stats.norm.cdf(cuts) - stats.norm.cdf(cuts / 2)), abs=0.005
    )


def test_loo_appears_only_for_the_true_posterior_and_matches_refitting(comparison):
    loo = {each.name: each.loo for each in comparison._record.outcomes if each.loo}
    assert set(loo) == {"hmc", "exact"}
    refitted = bc.compare(*wave(60), model="poly:5", noise="constant", methods="exact", folds=60)
    assert loo["exact"]["log_density"] == pytest.approx(
        refitted.table().log_density["exact"], abs=0.02
    )


@pytest.mark.slow
def test_results_depend_neither_on_jobs_nor_on_the_other_methods(comparison):
    other = bc.compare(
        *wave(60), model="poly:5", noise="constant", methods="hmc,bootstrap", folds=3, jobs=2
    )
    for name, rows in other.held_out.items():
        assert rows.identical(comparison.held_out[name])
        pd.testing.assert_frame_equal(
            other.fits[name].coefficients(), comparison.fits[name].coefficients()
        )


@pytest.mark.parametrize("below", [100, 40])
def test_a_failing_method_loses_nothing_else(below, tmp_path):
    result = bc.compare(
        *wave(40), model="rbf:5", noise="constant", methods=["evidence", Broken(below)]
    )
    result.save(tmp_path)
    assert result.table().status.to_dict() == {"evidence": "ok", "broken": "failed"}
    assert list(result.held_out) == ["evidence"]
    assert "singular" in (tmp_path / "report.html").read_text()


def findings(*methods, x_y=None, **options):
    x_y = x_y or line(300)
    return " ".join(
        bc.compare(*x_y, model="linear", noise="constant", methods=methods, **options).findings()
    )


def test_findings_say_when_there_is_no_difference():
    text = findings("evidence", "exact")
    assert text.startswith("Use the error bars of exact.")
    assert "coverage is consistent with 95%" in text
    assert "no clear difference" in text
    assert "agree about the noise" in text


def test_findings_name_an_overconfident_method():
    text = findings(Stretched("narrow", 0.5), "evidence")
    assert text.startswith("Use the error bars of evidence.")
    assert "narrow predicts held-out rows clearly worse" in text
    assert "do not cover what they claim" in text
    assert "disagree about the noise" in text


def test_findings_recommend_nothing_that_is_untested_or_wrong():
    assert findings("evidence", folds=0).startswith("These error bars are untested")
    assert findings(Stretched("narrow", 0.5)).startswith("Do not take these intervals")
    x, y = line(600)
    uneven = (x, y + 2 * (x > 8) * np.random.default_rng(1).standard_normal(600))
    assert not findings("evidence", x_y=uneven).startswith("Use")


def test_many_rows_show_a_small_miss_of_coverage_without_calling_it_chance():
    text = findings(Stretched("narrow", 0.975), x_y=line(100_000), folds=2)
    assert "misses 95%, but by too little to matter" in text
    covered = re.search(r"cover (\d\d\.\d\d)% of the 100,000 held-out rows", text)
    assert float(covered[1]) == pytest.approx(200 * stats.norm.cdf(0.975 * 1.96) - 100, abs=0.2)
    assert "moves that by 0.069 points" in text  # 100 √(0.95 × 0.05 / 100,000)


def test_one_ruinous_row_is_not_excused_by_its_own_standard_error():
    rows = {"sound": np.zeros(100), "collapsed": np.append(np.zeros(99), -1e20)}
    table = differences(
        {name: xr.Dataset({"log_density": ("row", each)}) for name, each in rows.items()},
        "log_density",
    )
    assert trailing(table) == ["collapsed"]


@pytest.mark.parametrize("labels", [[0, 1, 2, np.nan], ["a", "b", "c", None]])
def test_a_row_without_a_fold_label_is_named(labels):
    with pytest.raises(bc.InputError, match="no label for row 3"):
        bc.compare(*wave(40), methods="evidence", folds=labels * 10)


def test_methods_that_agree_at_the_rows_and_not_between_them_are_told_apart():
    x = np.repeat([0, 1, 3, 12.0], 10)
    y = 1 - np.exp(-x / 2) + np.random.default_rng(0).normal(0, 0.02, 40)
    result = bc.compare(x, y, model="rbf:12", noise="constant", methods="exact,bootstrap", folds=0)
    sds = [fit.predict([0, 1, 3, 12, 7]).function_sd.values for fit in result.fits.values()]
    np.testing.assert_allclose(sds[1][:4], sds[0][:4], rtol=0.2)
    assert sds[1][4] < sds[0][4] / 10
    assert result.agreement().low_function_sd_ratio["inside", "bootstrap"] < 0.1
    assert "Inside the data, the uncertainty about the curve depends on" in " ".join(
        result.findings()
    )


def test_findings_describe_a_process_and_who_holds_its_length_scale():
    result = bc.compare(*wave(40), methods="evidence,exact", folds=2)
    text, length = (
        " ".join(result.findings()),
        result.fits["evidence"].diagnostics["length_scale[x]"],
    )
    assert text.startswith("Use the error bars of evidence")
    assert f"about {length:.1f} in x (its length scale)" in text
    assert "is left out by exact; evidence includes it" in text
    held = " ".join(bc.compare(*wave(40), methods="exact", folds=2).findings())
    assert held.startswith("Use the error bars of exact, with care")
    assert "full posterior" not in held


def test_findings_say_why_auto_is_a_basis():
    def told(**options):
        return " ".join(
            bc.compare(
                *line(30), methods="evidence", noise="constant", folds=0, **options
            ).findings()
        )

    assert "because the prior is about the weights" in told(prior=bc.Prior.flat())
    assert "is a basis" not in told(model="basis")


def test_a_network_that_beats_a_process_advises_the_stack():
    result = bc.compare(*wave(30), noise="constant", methods="evidence", folds=0)
    beaten = bc.Comparison(replace(result._record, network_gain=(0.5, 0.1)))
    assert "--model stack" in beaten.findings()[-1]
    assert "--model stack" not in " ".join(result.findings())


@pytest.mark.parametrize(("rows", "scored"), [(1999, 1999), (2000, 400)])
def test_thousands_of_rows_get_one_held_out_fifth(rows, scored):
    result = bc.compare(*wave(rows), model="poly:3", noise="constant", methods="ml")
    assert result.held_out["ml"].sizes["row"] == scored
