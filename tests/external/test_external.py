"""Other libraries' models as methods: what they are given, how they are scored, and what is kept."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayes_compare as bc
from bayes_compare.external.outputs import read_output
from helpers import line, opened, wave

X, Y = line(60)
FOLDS = np.arange(60) % 3
PLAIN = {"model": "linear", "noise": "constant", "folds": FOLDS, "transform": "none"}
SCORES = ["log_density", "crps", "rmse", "coverage", "width", "interval_score"]


def truth(new):
    return stats.norm(1 + 2 * new.x.to_numpy(), 0.5)


def compared(*external, x=X, y=Y, **options):
    return bc.compare(x, y, methods=["evidence", *external], **PLAIN | options)


def least_squares(x, y, new):
    """The t interval for a new target."""
    design, at = (np.vander(each.x, 2) for each in (x, new))
    weights, (squares,), *_ = np.linalg.lstsq(design, y)
    leverage = np.einsum("ij,jk,ik->i", at, np.linalg.inv(design.T @ design), at)
    return stats.t(len(y) - 2, at @ weights, np.sqrt(squares / (len(y) - 2) * (1 + leverage)))


def test_least_squares_from_outside_scores_as_the_flat_prior_does_inside():
    result = compared(bc.External(least_squares), prior=bc.Prior.flat())
    ours, theirs = result.held_out.values()
    for name in ("mean", "lower", "upper", "total_sd", "log_density", "pit", "interval_score"):
        np.testing.assert_allclose(theirs[name], ours[name], rtol=2e-3, atol=2e-3)
    np.testing.assert_allclose(theirs["crps"], ours["crps"], rtol=2e-3)
    assert theirs["noise_sd"].isnull().all()


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(), normalize_y=True),
        make_pipeline(StandardScaler(), BayesianRidge()),
    ],
    ids=["GaussianProcessRegressor", "BayesianRidge"],
)
def test_scikit_learn_is_fitted_afresh_to_each_fold_in_the_users_units(estimator, request):
    x, y = wave(60)
    y = 1000 + 50 * y
    held = compared(bc.External(estimator), x=x, y=y).held_out[request.node.callspec.id]
    assert not hasattr(estimator, "n_features_in_")
    for fold in range(3):
        at = fold == FOLDS
        mean, sd = estimator.fit(x[~at, None], y[~at]).predict(x[at, None], return_std=True)
        np.testing.assert_allclose(
            held["log_density"][at], stats.norm(mean, sd).logpdf(y[at]), 1e-6
        )


def test_each_kind_of_output_gets_the_scores_that_it_allows():
    def draws(x, y, new, seed):
        return {"draws": truth(new).rvs((20_000, len(new)), seed)}

    def interval(x, y, new, level):
        return dict(zip(("lower", "upper"), truth(new).interval(level), strict=True))

    def quantiles(points):
        return lambda x, y, new: {"quantiles": {p: truth(new).ppf(p) for p in points}}

    kinds = {
        "distribution": (lambda x, y, new: truth(new), []),
        "moments": (lambda x, y, new: {"mean": truth(new).mean(), "sd": 0.5}, []),
        "draws": (draws, ["log_density"]),
        "many quantiles": (quantiles(np.arange(1, 100) / 100), ["log_density"]),
        "three quantiles": (quantiles([0.1, 0.5, 0.9]), ["log_density", "crps"]),
        "interval": (interval, ["log_density", "crps", "rmse"]),
    }
    table = compared(
        *(bc.External(each, name) for name, (each, _) in kinds.items()), level=0.8
    ).table()
    z = (Y - 1 - 2 * X) / 0.5
    end = stats.norm.ppf(0.9)
    expected = {
        "log_density": np.mean(stats.norm.logpdf(z) - np.log(0.5)),
        "crps": 0.5
        * np.mean(z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5),
        "rmse": 0.5 * np.sqrt(np.mean(z**2)),
        "coverage": np.mean(abs(z) < end),
        "width": end,
        "interval_score": end + 5 * np.mean(np.maximum(abs(z) - end, 0)),
    }
    for name, (_, lacking) in kinds.items():
        wanted = [np.nan if score in lacking else expected[score] for score in SCORES]
        rough = name in ("draws", "many quantiles")
        np.testing.assert_allclose(
            table.loc[name, SCORES].astype(float), wanted, 0.025 if rough else 1e-4
        )


def test_the_crps_of_a_skewed_distribution_is_its_integral():
    distribution, y = stats.lognorm([0.5, 1.0]), np.array([0.3, 6.0])

    def direct(own, at):
        below = integrate.quad(lambda t: own.cdf(t) ** 2, 0, at)[0]
        return below + integrate.quad(lambda t: own.sf(t) ** 2, at, np.inf)[0]

    expected = [direct(stats.lognorm(0.5), 0.3), direct(stats.lognorm(1.0), 6.0)]
    np.testing.assert_allclose(read_output(distribution, 2, 0.95).crps(y), expected, rtol=1e-3)


def test_few_draws_bias_neither_the_crps_nor_the_coverage():
    rng = np.random.default_rng(0)
    found, y = (
        read_output({"draws": rng.normal(size=(39, 50_000))}, 50_000, 0.95),
        rng.normal(size=50_000),
    )
    assert found.crps(y).mean() == pytest.approx(np.pi**-0.5, abs=0.006)
    assert np.mean((found.lower < y) & (y < found.upper)) == pytest.approx(0.95, abs=0.003)


def test_counts_are_scored_by_their_probability():
    y = np.random.default_rng(0).poisson(4, 60)
    held = compared(
        bc.External(lambda x, y, new: stats.poisson(4), "poisson"),
        bc.External(lambda x, y, new: {"mean": 4, "sd": 2}, "normal"),
        y=y,
        likelihood="poisson",
    ).held_out
    np.testing.assert_allclose(held["poisson"]["log_density"], stats.poisson.logpmf(y, 4))
    rounded = stats.norm.cdf(y + 0.5, 4, 2) - stats.norm.cdf(y - 0.5, 4, 2)
    np.testing.assert_allclose(held["normal"]["log_density"], np.log(rounded))


def test_a_function_sees_the_tables_own_columns_and_no_held_out_target():
    table = pd.DataFrame(
        {
            "dose": 1e6 + X,
            "kind": ["a", "b", "c", "b"] * 15,
            "day": pd.date_range("2020-01-01", periods=60)[np.argsort(X)],
            "site": np.arange(60) // 5 + 100,
        }
    )
    seen = []

    def spy(x, y, new):
        seen.append((x, y, new))
        return {"mean": y.mean(), "sd": y.std()}

    target = pd.Series(Y, name="growth")
    result = compared(bc.External(spy), x=table, y=target, group="site", folds=3)
    assert len(seen) == 3
    for x, y, new in seen:
        assert (y.name, len(x) + len(new)) == ("growth", 60)
        assert not set(x.site) & set(new.site)
        rows = table.set_index("dose").loc[x.dose]
        assert (list(x.kind), list(x.day)) == (list(rows.kind), list(rows.day))
        assert list(x.site) == list(rows.site.astype(str))
    assert result.table().coverage["spy"] > 0.9


@pytest.mark.parametrize("sites", [{"site": ["s3", "far", "s3"]}, {}])
def test_a_test_sets_groups_are_levels_of_the_training_rows_category(sites):
    seen = []

    def spy(x, y, new):
        seen.extend([x.site, new.site])
        return {"mean": y.mean(), "sd": y.std()}

    table = pd.DataFrame({"x": X, "site": [f"s{n % 6}" for n in range(len(X))]})
    test = pd.DataFrame({"x": X[:3], **sites}), Y[:3]
    compared(bc.External(spy), x=table, group="site", folds=None, test=test)
    old, new = seen
    assert old.dtype == new.dtype
    assert list(old) == list(table.site)
    assert list(new.isin(old)) == [bool(sites), False, bool(sites)]


@pytest.mark.slow
def test_a_test_set_several_targets_and_workers():
    method, test = bc.External(least_squares), line(25, 1)
    single = compared(method, folds=None, test=test).held_out["least_squares"]
    expected = least_squares(pd.DataFrame({"x": X}), Y, pd.DataFrame({"x": test[0]}))
    np.testing.assert_allclose(single["log_density"], expected.logpdf(test[1]))
    both = compared(method, y=pd.DataFrame({"a": Y, "b": 10 * Y}), jobs=2).table()
    assert both.crps["b", "least_squares"] == pytest.approx(10 * both.crps["a", "least_squares"])


def test_the_seed_decides_an_estimator_that_has_none():
    class Forest(RandomForestRegressor):
        def predict(self, x, quantiles=None):
            trees = [each.predict(x.to_numpy()) for each in self.estimators_]
            return np.quantile(trees, quantiles, axis=0).T

    first, again, other = (
        compared(bc.External(Forest(10)), seed=seed).table().crps["Forest"] for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ((0.0, 1.0), "returned a tuple. Return a dictionary"),
        ({"mean": 0, "std": 1}, "the keys 'mean' and 'std'"),
        ({"mean": 0, "sd": 0}, "above zero"),
        ({"mean": np.nan, "sd": 1}, "mean is not finite"),
        ({"mean": np.zeros(3), "sd": 1}, "each of 20 new rows"),
        ({"lower": 1, "upper": 0}, "lower is above upper"),
        ({"quantiles": {0.05: 0, 0.95: 1}}, "needs the quantiles 0.025 and 0.975"),
        ({"quantiles": {5: 0, 95: 1}}, "from a probability"),
        ({"draws": np.zeros((20, 500))}, "a column for each of the 20"),
    ],
)
def test_a_bad_output_fails_that_method_alone_and_says_why(returned, message):
    result = compared(bc.External(lambda x, y, new: returned, "mine"))
    assert list(result.errors) == ["mine"]
    assert message in result.errors["mine"]
    assert result.findings()[0].startswith("Use the error bars of evidence")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bc.External(RandomForestRegressor()), "gives no error bar"),
        (lambda: bc.External(BayesianRidge), "not its class"),
        (lambda: bc.External("gp"), "It cannot be 'gp'"),
        (lambda: bc.External(least_squares, " "), "name must be"),
        (lambda: compared(BayesianRidge()), r"bc.External\(model\)"),
        (lambda: bc.compare(X, Y, methods=BayesianRidge()), r"bc.External\(model\)"),
        (lambda: bc.fit(X, Y, bc.External(least_squares)), "is only scored"),
        (lambda: bc.Conformal(base=bc.External(least_squares)), "is only scored"),
        (lambda: bc.compare(X, Y, methods=bc.External(least_squares)), "at least one of this"),
        (lambda: compared(bc.External(least_squares), folds=0), "held-out rows"),
        (lambda: compared(bc.External(least_squares, "evidence")), "each only once"),
        (lambda: compared(bc.External(least_squares), y=["<3", *Y[1:]]), "censored"),
    ],
)
def test_mistakes_are_named_before_any_work(call, message):
    with pytest.raises(bc.InputError, match=message):
        call()


def test_the_verdict_names_an_external_method_only_if_ours_are_beaten():
    x, y = wave(150, noise=0.1)
    right = bc.External(lambda x, y, new: {"mean": np.sin(new.x), "sd": 0.1}, "right")
    verdict = compared(right, x=x, y=y, folds=3).findings()[0]
    assert verdict.startswith("For new measurements, use the error bars of right.")
    assert "--model gp" in verdict
    # It covers 95%, with intervals that are of no use.
    ends = dict(zip(("lower", "upper"), np.quantile(Y, [0.025, 0.975]), strict=True))
    verdict, *rest = compared(bc.External(lambda x, y, new: ends, "wide")).findings()
    assert verdict.startswith("Use the error bars of evidence")
    assert "wide" not in verdict.replace("widen", "")
    assert any(each.startswith("wide has no density") and "evidence leads" in each for each in rest)


@pytest.fixture
def kept(tmp_path):
    interval = bc.External(
        lambda x, y, new: {"lower": 2 * new.x, "upper": 2 * new.x + 2}, "<b>=mine"
    )
    x = pd.DataFrame({"x": X, "other": np.cos(X * 7)})
    result = compared(bc.External(least_squares), interval, x=x)
    result.save(tmp_path / "out")
    return result


@pytest.mark.usefixtures("undrawn")
def test_saved_results_keep_its_predictions_and_say_what_they_cannot_do(kept, cli):
    loaded = bc.load("out")
    pd.testing.assert_frame_equal(loaded.table(), kept.table())
    assert loaded.held_out["least_squares"].identical(kept.held_out["least_squares"])
    assert loaded.to_html() == kept.to_html()
    assert set(pd.read_csv("out/predictions.csv").method) == set(kept.table().index)
    assert json.loads(Path("out/summary.json").read_text())["methods"]["least_squares"]["external"]
    with pytest.raises(bc.InputError, match="cannot predict new rows"):
        loaded.fits["least_squares"]
    Path("new.csv").write_text("x,other\n1,0\n")
    done = cli("predict", "out", "new.csv")
    assert (done.exit_code, done.stdout.count("\n")) == (0, 2)
    assert "least_squares is an external method" in done.stderr
    for words in (("predict", "out", "new.csv"), ("derive", "out", "x"), ("suggest", "out")):
        done = cli(*words, "--method", "least_squares")
        assert (done.exit_code, "cannot predict new rows" in done.stderr) == (2, True)


@pytest.mark.slow
def test_the_report_scores_it_and_shows_its_name_as_text(kept, browser, tmp_path):
    page = opened(browser, tmp_path / "out")
    assert page.locator("#external img").count() == 2
    assert "<b>=mine" in page.inner_text("#scores")
    assert " nan" not in page.inner_text("body")


def test_a_study_scores_it_on_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "import numpy as np, bayes_compare as bc\n"
        "oracle = bc.External(lambda x, y, new: {'mean': np.sin(new.x), 'sd': 0.3}, 'oracle')\n"
    )
    plan = {"problems": "smooth", "sizes": 20, "models": "poly:3", "replicates": 20}
    row = bc.run_study(
        plan | {"methods": ["evidence", "mine.py:oracle"]}, "o", jobs=1
    ).summary.iloc[1]
    assert row.width == pytest.approx(0.6 * stats.norm.ppf(0.975))
    assert row.crps == pytest.approx(0.3 / np.sqrt(np.pi), abs=3 * row.crps_se)
    assert (row.verdict, row.function_verdict, row.crps_difference) == ("holds", "", 0)
    alone = bc.run_study(plan | {"methods": "mine.py:oracle"}, "alone", jobs=1).summary.iloc[0]
    assert alone.crps == row.crps
