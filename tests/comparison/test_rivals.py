"""Rival models on the same rows and folds."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import bayes_compare as bc
from helpers import sites

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")


def rows(seed=0, count=40):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(1, 5, (count, 2)), columns=["x", "z"])
    return table.assign(y=rng.normal(3 + 2 * table.x, 1), k=rng.poisson(table.x))


def corrected(log_likelihood, parameters, count):
    return -2 * log_likelihood + 2 * parameters * count / (count - parameters - 1)


def test_aicc_is_that_of_maximum_likelihood_on_the_targets_own_scale():
    table = rows()
    models = ["y ~ x", "log(y) ~ x", "y = a + b*x + c*z", "gp"]
    found = bc.compare_models(
        table.drop(columns="k"), "y", models=models, noise="constant", folds=0
    ).table()
    expected = [
        corrected(smf.ols("y ~ x", table).fit().llf, 3, 40),
        corrected(smf.ols("np.log(y) ~ x", table).fit().llf - np.log(table.y).sum(), 3, 40),
        corrected(smf.ols("y ~ x + z", table).fit().llf, 4, 40),
        np.nan,
    ]
    np.testing.assert_allclose(found.aicc[models], expected, atol=0.01)


def test_aicc_of_counts_and_of_groups():
    table = rows()
    found = bc.compare_models(
        table, models=["k ~ x", "k ~ 1"], likelihood="poisson", folds=0
    ).table()
    peer = smf.glm("k ~ x", table, family=sm.families.Poisson()).fit()
    assert found.aicc["k ~ x"] == pytest.approx(corrected(peer.llf, 2, 40), abs=0.01)
    x, y = sites()
    table = x.assign(y=y)
    result = bc.compare_models(table, models=["y ~ x", "y ~ x + (1|site)"], noise="constant")
    peer = smf.mixedlm("y ~ x", table, groups=table.site).fit(reml=False)
    assert result.table().aicc["y ~ x + (1|site)"] == pytest.approx(
        corrected(peer.llf, 4, 72), abs=0.02
    )
    assert result.best == "y ~ x + (1|site)"


def test_the_scores_are_paired_on_the_same_folds_and_rows():
    table = rows()
    table.loc[:4, "z"] = np.nan
    result = bc.compare_models(table, models=["y ~ z", "y ~ x"], noise="constant")
    alone = [
        bc.compare(table.dropna(), model=each, noise="constant", methods="evidence").held_out[
            "evidence"
        ]
        for each in ("y ~ z", "y ~ x")
    ]
    gaps = alone[0].log_density.values - alone[1].log_density.values
    found = result.table()
    assert list(found.index) == ["y ~ x", "y ~ z"] and len(result.fits["y ~ x"].data) == 35
    np.testing.assert_allclose(
        found.loc["y ~ z", ["difference", "difference_se"]].astype(float),
        [gaps.mean(), gaps.std(ddof=1) / 35**0.5],
    )
    assert result.findings()[0].startswith("The model y ~ x fits best.")


@pytest.mark.parametrize("models", [["y ~ s(x)", "y ~ z"], ["y ~ z", "y ~ s(x)"]])
def test_models_that_share_no_measure_are_not_called_equal(models):
    result = bc.compare_models(rows(), models=models, noise="constant", folds=0)
    assert "could not be compared" in result.findings()[0] and result.best == models[0]


def test_a_useless_term_does_not_win():
    results = [
        bc.compare_models(rows(seed), models=["y ~ x + z", "y ~ x"], noise="constant", folds=4)
        for seed in range(25)
    ]
    assert sum(each.best == "y ~ x + z" for each in results) <= 1
    assert sum("fit equally well" in each.findings()[0] for each in results) >= 15


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ("y ~ x", "must be a list"),
        (["y ~ x"], "from 2 to 20"),
        (["y ~ x", "y ~ x"], "only once"),
        (["y ~ x", "k ~ x"], "one target"),
    ],
)
def test_a_bad_list_of_models_is_refused(models, message):
    with pytest.raises(bc.InputError, match=message):
        bc.compare_models(rows(), models=models)


def test_a_repeated_model_flag_reports_on_the_preferred_one(cli, tmp_path, undrawn):
    rows().to_csv("rows.csv", index=False)
    models = ["--model", "y = a*exp(r*z)", "--model", "y = a + b*x", "--start", "r=0.1,a=5"]
    done = cli(
        "run",
        "rows.csv",
        *models,
        "--methods",
        "evidence,ml",
        "--noise",
        "constant",
        "--out",
        "out",
    )
    assert "The model y = a + b*x fits best." in done.stdout
    result = bc.load("out")
    assert list(result.fits) == ["evidence", "ml"] and result.fits["ml"].model == "y = a + b*x"
    assert list(pd.read_csv("out/tables/rivals-1.csv").fit) == ["as good as any", "worse"]
    assert "parameter of none" in cli("run", "rows.csv", *models[:4], "--start", "q=1").stderr
