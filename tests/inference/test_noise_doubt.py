"""The doubt about a constant noise, against the t formula and against plain quadrature."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import softmax

import bayes_compare as bc
from bayes_compare.fits.noise_scale import NoiseScale
from helpers import line, wave

LAPLACE = pytest.mark.parametrize("method", ["evidence", "map"])


def width(fit):
    slope = fit.coefficients().iloc[1]
    return slope.upper - slope.lower


@pytest.mark.parametrize("dof", [1, 2, 3, 5, 9, 15, 30, 100, 2000])
def test_the_nodes_make_students_t(dof):
    mass, factors, _ = NoiseScale(dof).nodes()
    for tail in (0.25, 0.025, 0.005):
        found = mass @ stats.norm.sf(stats.t.isf(tail, dof) / np.sqrt(factors))
        assert found == pytest.approx(tail, rel=5e-3)


def test_many_rows_need_one_node():
    assert len(NoiseScale(1e6).nodes()[0]) == 1


@LAPLACE
@pytest.mark.parametrize("rows", [5, 7, 20, 150, 3000])
@pytest.mark.parametrize("level", [0.95, 0.99])
def test_a_flat_prior_gives_the_intervals_of_statsmodels(method, rows, level):
    rng = np.random.default_rng(rows)
    x, new = rng.normal(3, 2, (rows, 2)), rng.normal(3, 4, (3, 2))
    y = 1 + x @ [2, 0.01] + rng.standard_normal(rows)
    peer = sm.OLS(y, sm.add_constant(x)).fit()
    fit = bc.fit(x, y, method, "linear", "constant", prior=bc.Prior.flat())
    terms, found = fit.coefficients(level), fit.predict(new, level)
    np.testing.assert_allclose(terms.estimate, peer.params, rtol=1e-7)
    expected = np.diff(peer.conf_int(1 - level)).ravel()
    np.testing.assert_allclose(terms.upper - terms.lower, expected, rtol=5e-4)
    expected = peer.get_prediction(sm.add_constant(new)).conf_int(obs=True, alpha=1 - level)
    np.testing.assert_allclose(found.upper - found.lower, np.diff(expected).ravel(), rtol=5e-4)


@LAPLACE
@pytest.mark.parametrize("groups", ["single", "input"])
def test_on_six_points_the_slope_has_the_t_interval(method, groups):
    """A precision for each input takes the general search, and not the closed form."""
    x, y = line(6)
    textbook = 2 * stats.t.ppf(0.975, 4) * stats.linregress(x, y).stderr
    fit = bc.fit(x, y, method, "linear", "constant", prior=bc.Prior(groups=groups))
    assert width(fit) == pytest.approx(textbook, rel=0.02)


def test_plug_in_gives_the_normal_interval():
    x, y = line(6)
    fit = bc.fit(x, y, "evidence:plug_in", "linear", "constant")
    assert width(fit) == pytest.approx(2 * 1.96 * stats.linregress(x, y).stderr, rel=0.01)
    assert any("too narrow" in each for each in fit.warnings)


@LAPLACE
@pytest.mark.parametrize("scatter", [0.0, 1.0])
def test_with_known_errors_it_matches_a_grid_over_the_extra_scatter(method, scatter):
    rng = np.random.default_rng(0)
    x, sd = np.linspace(0, 10, 12), rng.uniform(0.3, 0.6, 12)
    y, design = rng.normal(1 + 2 * x, np.hypot(sd, scatter)), sm.add_constant(x)
    nodes = []
    for extra in np.arange(0.005, 8, 0.01):
        precision = 1 / (sd**2 + extra**2)
        covariance = np.linalg.inv(design.T * precision @ design)
        w = covariance @ design.T @ (precision * y)
        log_mass = np.log(precision).sum() + np.log(np.linalg.det(covariance))
        nodes.append(((log_mass - precision @ (y - design @ w) ** 2) / 2, covariance[1, 1]))
    log_mass, variances = np.transpose(nodes)
    fit = bc.fit(x, y, method, "linear", "constant", prior=bc.Prior.flat(), target_sd=sd)
    expected = np.sqrt(softmax(log_mass) @ variances)
    assert fit.coefficients().sd["x"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("method", "model", "likelihood"),
    [
        ("evidence", "mlp:2", "gaussian"),
        ("map", "rbf:4", "student"),
        ("bootstrap", "linear", "gaussian"),
    ],
)
def test_draws_and_covariances_carry_it_and_the_mean_stays(method, model, likelihood):
    fit, new = bc.fit(*wave(20), method, model, "constant", likelihood=likelihood), [-1.0, 2.0]
    found, draws = fit.predict(new), fit.to_datatree(new, draws=10_000)["posterior"]
    np.testing.assert_allclose(np.diag(fit.covariance(new)), found.function_sd**2)
    np.testing.assert_allclose(draws["function"].std(("chain", "draw")), found.function_sd, 0.02)
    np.testing.assert_allclose(np.mean(draws["noise_sd"].values ** 2), found.noise_sd**2, 0.02)
    parts = [replace(each, posterior=replace(each.posterior, noise_dof=None)) for each in fit.parts]
    known = replace(fit, parts=tuple(parts)).predict(new)
    np.testing.assert_allclose(found["mean"], known["mean"])
    assert (found.function_sd > 1.02 * known.function_sd).all()


def test_a_saved_result_keeps_it(tmp_path):
    methods = "evidence,map,bootstrap"
    result = bc.compare(*line(8), model="linear", methods=methods, folds=0, progress=False)
    result.save(tmp_path / "results.nc")
    for name, fit in bc.load(tmp_path / "results.nc").fits.items():
        assert width(fit) == pytest.approx(width(result.fits[name]))


@pytest.mark.parametrize("bad", [{"noise_dof": 0}, {"noise_share": 2}, {"inflation": np.nan}])
def test_a_posterior_refuses_impossible_scales(bad):
    with pytest.raises(bc.InputError, match="above zero"):
        bc.Posterior(np.zeros((1, 2)), np.zeros((1, 1)), **bad)
