"""Random intercepts and slopes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import bayes_compare as bc
from bayes_compare.comparison.folds import held_out_rows
from helpers import sites, slow, told

SLOPES = {"group": "site", "group_slopes": "x"}


def mixed(x, y, effects="1", reml=False):
    return smf.mixedlm("y ~ x", x.assign(y=y), groups="site", re_formula=effects).fit(reml=reml)


def test_ml_matches_statsmodels_with_correlated_slopes():
    x, y = sites(15, 8, slope_spread=0.5)
    fit, peer = bc.fit(x, y, "ml", "~ x", "constant", **SLOPES), mixed(x, y, "1 + x")
    np.testing.assert_allclose(fit.coefficients().estimate, peer.fe_params, rtol=1e-3)
    sds = np.sqrt(np.diag(peer.cov_re))
    expected = [peer.scale**0.5, *sds, peer.cov_re.iloc[0, 1] / sds.prod()]
    np.testing.assert_allclose(fit.variance_components().estimate, expected, atol=3e-3)
    assert list(fit.variance_components().index) == [
        "noise sd",
        "group sd[intercept]",
        "group sd[x]",
        "group correlation[intercept, x]",
    ]


@pytest.mark.parametrize("method", ["evidence", "map", slow("hmc")])
def test_a_balanced_design_gives_the_t_interval_of_the_groups_means(method):
    rng, site = np.random.default_rng(0), np.arange(10).repeat(6)
    doses = np.linspace(0, 4, 10)
    y = 0.5 * doses[site] + 2 * rng.normal(size=10)[site] + rng.normal(0, 0.5, 60)
    row = bc.fit(doses[site], y, method, "~ x", "constant", group=site).coefficients().loc["x"]
    means = stats.linregress(doses, y.reshape(10, 6).mean(axis=1))
    half = stats.t(8).ppf(0.975) * means.stderr
    assert row.estimate == pytest.approx(means.slope, abs=0.1 * means.stderr)
    assert (row.upper - row.lower) / 2 == pytest.approx(half, rel=0.07)


def test_a_known_group_has_its_own_curve_and_any_other_the_spread_between_groups():
    x, y = sites(30)
    fit, peer = bc.fit(x, y, "evidence", "~ x", "constant", group="site"), mixed(x, y, reml=True)
    found = fit.predict(pd.DataFrame({"x": 2.0, "site": ["s3", "s7", "elsewhere", None]}))
    overall = peer.fe_params @ [1, 2]
    offsets = [peer.random_effects[each].item() for each in ("s3", "s7")] + [0, 0]
    np.testing.assert_allclose(found["mean"], overall + np.array(offsets), atol=0.02)
    spread = peer.cov_re.iloc[0, 0] ** 0.5
    np.testing.assert_allclose(found.group_sd, [0, 0, spread, spread], rtol=0.08)
    np.testing.assert_allclose(found.noise_sd, peer.scale**0.5, rtol=0.03)
    # Six rows measure a known group's level.
    np.testing.assert_allclose(found.function_sd[:2], (peer.scale / 6) ** 0.5, rtol=0.08)
    parts = found.noise_sd**2 + found.group_sd**2 + found.function_sd**2
    np.testing.assert_allclose(found.total_sd**2, parts)
    assert fit.predict(pd.DataFrame({"x": [2.0]})).upper == pytest.approx(found.upper[3].item())


def test_the_order_of_the_rows_and_the_names_of_the_groups_do_not_matter():
    x, y = sites()
    first = bc.fit(x, y, "ml", "~ x", "constant", group="site")
    numbers = 100 - x.site.str[1:].astype(int).to_numpy()
    second = bc.fit(x.x.to_numpy()[::-1], y[::-1], "ml", "~ x", "constant", group=numbers[::-1])
    np.testing.assert_allclose(first.coefficients().sd, second.coefficients().sd, rtol=1e-4)


def test_folds_hold_out_whole_groups():
    data = bc.fit(*sites(), "ml", "~ x", "constant", group="site").data
    masks = held_out_rows(data, 4, seed=0)
    assert (np.sum(masks, axis=0) == 1).all()
    assert all(not set(data.groups[mask]) & set(data.groups[~mask]) for mask in masks)
    with pytest.raises(bc.InputError, match=r"more folds \(13\) than groups \(12\)"):
        held_out_rows(data, 13, seed=0)


def test_the_bootstrap_resamples_groups():
    """Resampled rows would give the intercept a third of this sd."""
    x, y = sites(30, 10)
    found = bc.fit(x, y, "bootstrap", "~ x", "constant", group="site").coefficients()
    np.testing.assert_allclose(found.sd, mixed(x, y, reml=True).bse_fe, rtol=0.25)


def test_slopes_that_differ_are_noticed_when_only_offsets_are_fitted():
    differing, alike = (
        bc.fit(*sites(15, 8, slope_spread=each), model="~ x", group="site", dependence="none")
        for each in (0.6, 0)
    )
    assert "--group-slopes x" in told(differing)
    assert alike.warnings == ()


def test_few_groups_warn():
    assert "4 groups say little" in told(bc.fit(*sites(4), model="~ x", group="site"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "sight"}, "site"),
        ({"group": [0, 1] * 36}, "2 groups.*--categories"),
        ({"group": np.arange(72)}, "No two rows share"),
        ({"group": [1, 2, 3]}, "a value for each of the 72 rows"),
        ({"group_slopes": "x"}, "only with --group"),
        ({"group": "site", "group_slopes": "dose"}, "must be of an input"),
        ({"group": "site", "time": "site"}, "both the group and the time"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(*sites(), model="~ x", **options)


def test_from_the_command_line_to_a_prediction_for_a_known_group(cli, tmp_path):
    x, y = sites(slope_spread=0.5)
    x.assign(y=y).to_csv("rows.csv", index=False)
    options = ("--group", "site", "--group-slopes", "x", "--methods", "evidence", "--folds", 3)
    done = cli("run", "rows.csv", "--model", "y ~ x", *options, "--out", "out")
    assert done.exit_code == 0
    assert "group sd[x]" in done.stdout
    assert "12 groups by site" in (tmp_path / "out/report.html").read_text("utf-8")
    (new := pd.DataFrame({"x": 1.0, "site": ["s2", "new"]})).to_csv("new.csv", index=False)
    (tmp_path / "found.csv").write_text(cli("predict", "out", "new.csv").stdout)
    expected = bc.fit(x, y, model="~ x", **SLOPES).predict(new)
    for name in ("mean", "group_sd", "upper"):
        np.testing.assert_allclose(pd.read_csv("found.csv")[name], expected[name], rtol=1e-4)
