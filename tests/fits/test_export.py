"""The values in `Fit.to_datatree`, in the user's units."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import bayes_compare as bc
from helpers import gaussian_design, line, slow, wave

pytestmark = pytest.mark.stack

X, Y = wave(25)
# Far from zero mean and unit scale, so that a slip in the units shows.
Y = 50 + 7 * Y
DESIGN, CENTRED, PENALISED = gaussian_design(X, 4), Y - Y.mean(), np.diag([0.0, 1, 1, 1, 1])
SAMPLED = ["exact", slow("hmc"), slow("hmc:form=joint")]


def exported(method, model="rbf:4", **prior):
    return bc.fit(X, Y, method, model, "constant", prior=bc.Prior(**prior)).to_datatree()


def flat(draws):
    return draws.values.reshape(-1, *draws.shape[2:])


def conditional(alpha, beta):
    """The weights' mean and covariance, and the log evidence but for a constant."""
    covariance = np.linalg.inv(alpha * PENALISED + beta * DESIGN.T @ DESIGN)
    mean = beta * covariance @ DESIGN.T @ CENTRED
    volume = 4 * np.log(alpha) + len(Y) * np.log(beta) + np.linalg.slogdet(covariance)[1]
    return mean, covariance, (volume - beta * CENTRED @ (CENTRED - DESIGN @ mean)) / 2


def assert_moments(draws, mean, variance):
    """Four standard errors of 1,000 independent draws, which is half as many as there are."""
    assert (abs(draws.mean(axis=0) - mean) < 4 * np.sqrt(variance / 1000)).all()
    squares = (draws - mean) ** 2
    assert (abs(squares.mean(axis=0) - variance) < 4 * squares.std(axis=0) / np.sqrt(1000)).all()


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", "ml", *SAMPLED])
def test_each_draw_of_the_weights_gives_that_draw_of_the_function(method):
    draws = exported(method)["posterior"]
    np.testing.assert_allclose(Y.mean() + flat(draws["weight"]) @ DESIGN.T, flat(draws["function"]))


@pytest.mark.parametrize("method", ["evidence", "map"])
def test_a_precision_that_the_method_holds_at_its_peak_is_constant_data(method):
    fit = bc.fit(X, Y, method, "rbf:4", "constant")
    tree = fit.to_datatree()
    alpha = tree["constant_data"]["weight_precision"].sel(group="weight").item()
    assert "weight_precision" not in tree["posterior"]
    mean, covariance, _ = conditional(alpha, fit.diagnostics["noise_precision"])
    # The evidence counts the weights that the data determine, and MAP counts them all.
    count = 4 - alpha * np.trace(PENALISED @ covariance) * (method == "evidence")
    assert alpha == pytest.approx((count + 0.2) / (mean @ PENALISED @ mean + 0.02 * Y.var()))
    if method == "evidence":
        assert_moments(flat(tree["posterior"]["weight"]), mean, np.diag(covariance))


@pytest.mark.parametrize("method", SAMPLED)
def test_draws_of_the_precision_and_the_weights_match_quadrature(method):
    alphas, betas = (
        each.ravel() for each in np.meshgrid(np.geomspace(1e-5, 3, 60), np.geomspace(0.02, 2, 40))
    )
    means, covariances, evidence = map(np.array, zip(*map(conditional, alphas, betas), strict=True))
    log_prior = stats.gamma.logpdf(alphas * Y.var(), 0.1, scale=100) + np.log(alphas)
    mass, draws = softmax(evidence + log_prior), exported(method)["posterior"]
    weights, found = flat(draws["weight"]), flat(draws["weight_precision"])[:, 0]
    mean, centre = mass @ means, mass @ np.log(alphas)
    variances = np.diagonal(covariances, axis1=1, axis2=2) + (means - mean) ** 2
    assert_moments(weights, mean, mass @ variances)
    assert_moments(np.log(found), centre, mass @ (np.log(alphas) - centre) ** 2)
    # Given its own draw of the weights, α is Gamma.
    rate = 0.01 * Y.var() + (weights[:, 1:] ** 2).sum(axis=1) / 2
    assert_moments(found * rate, 2.1, 2.1)


@pytest.mark.parametrize("method", ["evidence", "map", *SAMPLED])
def test_a_precision_that_the_user_fixed_is_constant_data(method):
    tree = exported(method, weight_precision=0.03)
    assert tree["constant_data"]["weight_precision"].values == pytest.approx([0.03])
    assert "weight_precision" not in tree["posterior"]


@pytest.mark.parametrize("model", ["mlp:2", "average"])
def test_only_a_single_basis_has_weights(model):
    tree = exported("evidence", model)
    assert {*tree["posterior"].data_vars, *tree["constant_data"].data_vars} == {
        "function",
        "noise_sd",
        "x",
    }


@pytest.mark.parametrize("method", ["evidence", slow("hmc")])
def test_each_row_has_its_own_known_error(method):
    (x, y), errors = line(20, noise=0.1), np.resize([0.1, 5], 20)
    fit = bc.fit(
        x, y, method, "linear", "constant", prior=bc.Prior(noise_precision=25), target_sd=errors
    )
    new, typical = [2.0, 2.0], np.sqrt(np.mean(errors**2))
    for tree, group, own in (
        (fit.to_datatree(), "posterior_predictive", errors),
        (fit.to_datatree(new, target_sd=[3, 0.3]), "predictions", np.array([3, 0.3])),
        (fit.to_datatree(new), "predictions", typical),
    ):
        draws, variance = tree["posterior"], own**2 + 1 / 25
        np.testing.assert_allclose(flat(draws["noise_sd"]) ** 2 / variance, 1)
        assert_moments(flat(tree[group]["y"] - draws["function"]), 0, variance)
    with pytest.raises(bc.InputError, match="target_sd goes with x"):
        fit.to_datatree(target_sd=errors)
