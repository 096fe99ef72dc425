"""A search that stops short says so, and members keep their own tangents."""

import numpy as np
import pytest

import bayes_compare as bc
from bayes_compare.inference.solvers.dense.objective import Objective
from helpers import differences, wave


def unconverged(fit):
    return any("did not converge" in each for each in fit.warnings)


@pytest.mark.parametrize("likelihood", ["gaussian", "student"])
@pytest.mark.parametrize("method", ["evidence", "map", "ml", "bootstrap"])
def test_a_network_that_is_stopped_early_says_so(method, likelihood, monkeypatch):
    def fit():
        return bc.fit(*wave(200, noise=0.05), method, "mlp:3", "constant", likelihood=likelihood)

    assert not unconverged(fit())
    monkeypatch.setattr(Objective, "fit_mean", lambda self, start, *_: start)
    assert unconverged(fit())


def test_student_bootstrap_members_start_afresh(monkeypatch):
    """A start from the fit to all rows would remember the rows that a member is scored on."""
    x, y = wave(40)
    refit, fit_mean, first_points = Objective.refit, Objective.fit_mean, []

    def spying_refit(self, *arguments):
        seen = []
        with monkeypatch.context() as patch:
            patch.setattr(
                Objective,
                "fit_mean",
                lambda s, at, *rest: seen.append(at) or fit_mean(s, at, *rest),
            )
            found = refit(self, *arguments)
        first_points.append(seen[0].point)
        return found

    monkeypatch.setattr(Objective, "refit", spying_refit)
    bc.fit(x, y, "bootstrap:replicates=20", "mlp:2", "constant", likelihood="student")
    assert len(np.unique(first_points, axis=0)) == 20


def test_student_bootstrap_keeps_its_warnings():
    fit = bc.fit(*wave(12), "bootstrap", "linear", "constant", likelihood="student")
    assert any("12 rows are too few" in each for each in fit.warnings)


class Pair:
    """Two unrelated networks, each a Gaussian with the same small covariance."""

    name = "pair"

    def __init__(self, order):
        self.order = order

    def fit(self, model, data, rng):
        members = np.random.default_rng(0).normal(size=(2, model.mean.size)) * [[0.2], [2.0]]
        self.members, self.curve = members, model.mean
        axes = 0.3 * np.eye(model.mean.size)
        posterior = bc.Posterior(members[self.order], np.zeros((2, 1)), axes=axes)
        return bc.Fit.of(model, data, posterior)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_each_gaussian_member_is_linearised_at_its_own_weights(order):
    method, at = Pair(order), np.array([[-1.0], [0.5], [2.0]])
    fit = bc.fit(*wave(30), method, "mlp:2", "constant", scale=False)

    def values(weights):
        return method.curve.values(weights[None], at)[0]

    within = [0.09 * (differences(values, each) ** 2).sum(axis=1) for each in method.members]
    expected = np.mean(within, axis=0) + np.var([values(each) for each in method.members], axis=0)
    np.testing.assert_allclose(fit.predict(at).function_sd ** 2, expected, rtol=1e-6)
    np.testing.assert_allclose(np.diag(fit.covariance(at)), expected, rtol=1e-6)
    draws = fit.to_datatree(at, draws=5000)["posterior"]["function"]
    np.testing.assert_allclose(draws.var(("chain", "draw")), expected, rtol=0.05)
