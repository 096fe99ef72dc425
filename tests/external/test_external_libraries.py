"""Real MAPIE, NGBoost, PyMC and Bambi models as external methods, against each library's own answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import bayes_compare as bc
from helpers import differences, line

pytestmark = [pytest.mark.slow, pytest.mark.stack]

X, Y = line(80)
NEW_X, NEW_Y = line(30, 1)
SHORT = {"chains": 2, "draws": 1000}


def scored(method, **options):
    """Beside least squares, which a sampler with wide priors should match."""
    options |= {
        "model": "linear",
        "noise": "constant",
        "prior": bc.Prior.flat(),
        "transform": "none",
    }
    return bc.compare(X, Y, methods=["evidence", method], test=(NEW_X, NEW_Y), **options)


def assert_matches_least_squares(result):
    assert result.errors == {}
    assert result.table().trusted.all()
    ours, theirs = result.held_out.values()
    np.testing.assert_allclose(theirs["log_density"], ours["log_density"], atol=0.06)
    # 2,000 draws know the end of an interval to 0.06 sds.
    for name in ("lower", "upper"):
        np.testing.assert_allclose(theirs[name], ours[name], atol=0.25 * 0.5)
    assert theirs["crps"].values.mean() == pytest.approx(ours["crps"].values.mean(), rel=0.03)


def test_mapie():
    from mapie.regression import CrossConformalRegressor, SplitConformalRegressor

    def cross(level):
        return CrossConformalRegressor(LinearRegression(), level, random_state=0)

    held = scored(bc.External(cross([0.8, 0.9]), "cv"), level=0.9).held_out["cv"]
    _, ends = cross(0.9).fit_conformalize(X[:, None], Y).predict_interval(NEW_X[:, None])
    np.testing.assert_allclose(np.transpose([held["lower"], held["upper"]]), ends[..., 0])
    assert held["log_density"].isnull().all()
    split = bc.External(SplitConformalRegressor(LinearRegression(), 0.8, prefit=False), "split")
    held = scored(split, level=0.8).held_out["split"]
    # Its line is fitted to 60 of the rows, and its reach is the error of one of the other 20.
    slope, intercept = np.polyfit(NEW_X, held["mean"], 1)
    assert abs(slope - np.polyfit(X, Y, 1)[0]) > 1e-6
    assert np.isclose(abs(Y - intercept - slope * X), held["width"].values[0] / 2).sum() == 1
    with pytest.raises(bc.InputError, match=r"are for 90%.*confidence_level=0\.95"):
        scored(bc.External(cross(0.9)))


def test_mapies_split_regressor_works_as_it_comes_and_repeats():
    from mapie.regression import SplitConformalRegressor
    from sklearn.ensemble import RandomForestRegressor

    forest = bc.External(SplitConformalRegressor(RandomForestRegressor(5), 0.95), "split")
    options = {"model": "linear", "methods": ["evidence", forest]}
    first, again = (bc.compare(X[:60], Y[:60], **options) for _ in range(2))
    assert not first.errors
    assert first.held_out["split"].identical(again.held_out["split"])
    with pytest.raises(bc.InputError, match="needs 21 rows to calibrate on"):
        bc.compare(X[:40], Y[:40], **options)


@pytest.mark.parametrize("normalize_y", [False, True])
def test_a_process_with_its_noise_in_alpha_is_scored_as_one_with_a_white_kernel(normalize_y):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    def sds(kernel, alpha):
        process = GaussianProcessRegressor(
            kernel, alpha=alpha, optimizer=None, normalize_y=normalize_y
        )
        return scored(bc.External(process, "gp")).held_out["gp"]["total_sd"]

    np.testing.assert_allclose(
        sds(kernels.RBF(), 0.2), sds(kernels.RBF() + kernels.WhiteKernel(0.2), 0)
    )


@pytest.mark.parametrize("family", ["Normal", "LogNormal"])
def test_ngboost(family):
    from ngboost import NGBRegressor, distns

    def model():
        return NGBRegressor(getattr(distns, family), n_estimators=50, verbose=False, random_state=0)

    held = scored(bc.External(model())).held_out["NGBRegressor"]
    expected = model().fit(X[:, None], Y).pred_dist(NEW_X[:, None]).dist
    np.testing.assert_allclose(held["log_density"], expected.logpdf(NEW_Y))
    np.testing.assert_allclose(held["upper"], expected.ppf(0.975))


def straight_line(x, y, inputs=lambda held: held, dims=None):
    import pymc as pm

    with pm.Model(coords={"row": range(len(y))} if dims else None) as model:
        held = inputs(pm.Data("x", np.ravel(x), dims=dims))
        mean = pm.Deterministic(
            "mean", pm.Normal("a", 0, 100) + pm.Normal("b", 0, 100) * held, dims=dims
        )
        observed = pm.Data("target", np.asarray(y), dims=dims)
        pm.Normal(
            "y", mean, pm.HalfNormal("sd", 10), observed=observed, shape=mean.shape, dims=dims
        )
    return model


def test_a_pymc_model_is_refitted_and_left_as_it_was():
    model = straight_line([1.0, 2.0], [0.0, 0.0], dims="row")
    assert_matches_least_squares(scored(bc.External(model, "mine", sampling=SHORT)))
    assert list(model["x"].get_value()) == [1, 2]


def test_a_function_that_builds_one_and_a_sampler_that_does_not_converge():
    result = scored(bc.External(straight_line, sampling={"chains": 2, "draws": 30, "tune": 100}))
    assert not result.table().trusted["straight_line"]
    assert any(each.startswith("Do not trust straight_line") for each in result.findings())


def without_containers(x, y):
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b") * x.x.to_numpy(), observed=y)
    return model


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x, y: straight_line((x - x.mean()) / x.std(), y), "changes when new rows"),
        (lambda x, y: straight_line(x, y / 10), "changes when new rows"),
        (
            lambda x, y: straight_line(x, y, lambda held: held - held.mean()),
            "changes when new rows",
        ),
        (without_containers, "has no pm.Data named x"),
        (lambda x, y: None, "must return a PyMC or a Bambi model"),
    ],
)
def test_a_model_that_would_mispredict_new_rows_is_refused(build, message):
    assert message in scored(bc.External(build, "mine")).errors["mine"]


def test_a_container_that_cannot_hold_the_rows_is_refused():
    whole = bc.External(straight_line([1, 2], [0.0, 0.0]), "mine")
    assert "holds whole numbers" in scored(whole).errors["mine"]
    two = pd.DataFrame({"a": X, "b": np.cos(X)})
    result = bc.compare(two, Y, methods=["ml", whole], model="linear", noise="constant", folds=2)
    assert "the inputs are a and b" in result.errors["mine"]


def test_bambi():
    import bambi

    method = bc.External(lambda x, y: bambi.Model("y ~ x", x.join(y)), "bambi", sampling=SHORT)
    assert_matches_least_squares(scored(method))
    with pytest.raises(bc.InputError, match="Give a function that builds it"):
        bc.External(bambi.Model("y ~ x", pd.DataFrame({"x": X, "y": Y})))


def with_offsets(x, y, coded=lambda site: (site.cat.codes, site.cat.categories)):
    import pymc as pm

    codes, levels = coded(x.site)
    with pm.Model() as model:
        offsets = pm.HalfNormal("spread", 10) * pm.Normal("offsets", shape=len(levels))
        mean = pm.Normal("a", 0, 100) + pm.Normal("b", 0, 100) * pm.Data("x", x.x)
        mean += offsets[pm.Data("site", codes)]
        pm.Normal("y", mean, pm.HalfNormal("sd", 10), observed=pm.Data("t", y), shape=mean.shape)
    return model


def bambi_with_offsets(x, y):
    import bambi

    return bambi.Model("y ~ x + (1|site)", x.join(y))


def on_new_groups(build):
    """Forty sites to train on, and six others to test on."""
    rng = np.random.default_rng(0)
    site = rng.permutation(46).repeat(4)
    table = pd.DataFrame({"x": rng.uniform(0, 4, len(site)), "site": [f"s{n}" for n in site]})
    y = pd.Series(table.x + rng.normal(size=46)[site] + rng.normal(0, 0.7, len(site)), name="y")
    methods = ["evidence", bc.External(build, "mine", sampling=SHORT)]
    options = {"model": "~ x", "group": "site", "noise": "constant", "transform": "none"}
    return bc.compare(table[:160], y[:160], methods=methods, test=(table[160:], y[160:]), **options)


@pytest.mark.parametrize("build", [with_offsets, bambi_with_offsets])
def test_a_hierarchical_model_predicts_new_groups(build):
    result = on_new_groups(build)
    assert result.errors == {}
    ours, theirs = result.held_out.values()
    # The noise alone would give bars that are 0.6 times as wide.
    assert theirs["width"].values.mean() == pytest.approx(ours["width"].values.mean(), rel=0.08)
    densities = [each["log_density"].values.mean() for each in (ours, theirs)]
    assert densities[1] == pytest.approx(densities[0], abs=0.08)


@pytest.mark.parametrize(
    "coded", [pd.factorize, lambda site: (pd.factorize(site)[0], site.cat.categories)]
)
def test_other_codes_for_the_groups_are_refused(coded):
    result = on_new_groups(lambda x, y: with_offsets(x, y, coded))
    assert "x.site.cat.codes" in result.errors["mine"]


def test_bambi_on_another_scale_is_refused():
    import bambi

    def logged(x, y):
        return bambi.Model("log_y ~ x", x.assign(log_y=np.log(y)))

    assert "must be y itself" in scored(bc.External(logged, sampling=SHORT)).errors["logged"]


def test_the_deep_ensembles_gradient_and_its_fit_to_noise_that_varies():
    from bayes_compare.studies import peers

    rng = np.random.default_rng(0)
    weights = [rng.normal(size=each) for each in ((2, 3), 3, (3, 2), 2)]
    x, y = rng.normal(size=(7, 2)), rng.normal(size=7)
    for n, found in enumerate(peers.cost_and_gradients(weights, x, y)[1]):

        def cost(flat, n=n):
            return peers.cost_and_gradients(
                [*weights[:n], flat.reshape(weights[n].shape), *weights[n + 1 :]], x, y
            )[0]

        np.testing.assert_allclose(found.ravel(), differences(cost, weights[n].ravel()), 1e-5, 1e-8)
    x, new = rng.uniform(0, 1, 2000), np.array([0.2, 0.8])
    y = pd.Series(stats.norm(5 * x, 0.1 + x).rvs(random_state=rng))
    found = peers.ensemble.estimator(pd.DataFrame({"x": x}), y, pd.DataFrame({"x": new}), 0)
    np.testing.assert_allclose(found["sd"], 0.1 + new, rtol=0.15)
    np.testing.assert_allclose(found["mean"], 5 * new, atol=0.1)
