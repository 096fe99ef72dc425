"""The covariance of groups and series, against dense formulas."""

import numpy as np
import pytest

import bayes_compare as bc
from bayes_compare.models.likelihoods.gaussian import Gaussian
from bayes_compare.models.shared.covariance import Covariance, Layout
from bayes_compare.models.shared.dependence import Dependence
from helpers import sites

STRUCTURES = {
    "offsets": {"group": "site"},
    "slopes": {"group": "site", "group_slopes": "x"},
    "series": {"time": "t"},
    "a series in each group": {"group": "site", "time": "t", "time_model": "ar1"},
    "all together": {"group": "site", "group_slopes": "x", "time": "t"},
}


def fitted(options):
    x, y = sites(5, 6)
    x = x.assign(t=np.random.default_rng(1).uniform(0, 20, len(x)))
    return bc.fit(x, y, "ml", "~ x", "constant", **options)


@pytest.fixture(params=STRUCTURES)
def both(request):
    """The fast covariance, and its shared and white parts written out."""
    data, rng = fitted(STRUCTURES[request.param]).data, np.random.default_rng(2)
    data, dependence = data.scaled_subset(data.structure.order), Dependence.of(data, Gaussian())
    values, (white, serial) = rng.normal(size=dependence.size), rng.uniform(0.2, 2, (2, len(data)))
    groups = np.zeros(len(data)) if data.groups is None else data.groups
    same, shared = groups[:, None] == groups, np.zeros((len(data),) * 2)
    if dependence.serial:
        gaps = np.abs(np.subtract.outer(data.structure.times, data.structure.times))
        correlation = np.exp(dependence.log_correlation(values)) ** (gaps / dependence.gap)
        shared += same * correlation * np.sqrt(np.outer(serial, serial))
    if dependence.grouped:
        loadings = dependence.design(data.x) @ dependence.group_root(values)
        shared += same * (loadings @ loadings.T)
    return Covariance(Layout(dependence, data), values, white, serial), shared, np.diag(white)


def test_the_inverse_and_the_determinant(both):
    fast, shared, white = both
    inverse = np.linalg.inv(shared + white)
    np.testing.assert_allclose(fast.solve(np.eye(len(white))), inverse, atol=1e-10)
    np.testing.assert_allclose(fast.precisions, inverse.diagonal())
    assert fast.log_det == pytest.approx(np.linalg.slogdet(shared + white)[1])


def test_the_shared_errors_have_that_covariance(both):
    fast, shared, _ = both
    root = np.column_stack([fast.shared_errors(each) for each in np.eye(fast.layout.sources)])
    np.testing.assert_allclose(root @ root.T, shared, atol=1e-10)


def test_the_prior_on_correlations_is_uniform_over_matrices():
    """Each correlation of a uniform 3 × 3 correlation matrix has the variance 1/4 (Joe 2006)."""
    dependence = Dependence(True, (0, 1))
    partial = np.random.default_rng(0).normal(0, 1.5, (6000, 3))
    values = np.hstack([np.zeros_like(partial), partial])
    logs = [dependence.log_prior(each, 1.0, 1.0) for each in values]
    weights = np.exp(logs + (partial**2).sum(axis=1) / (2 * 1.5**2))
    roots = dependence.group_root(values)
    squares = np.average((roots @ roots.transpose(0, 2, 1)) ** 2, 0, weights)
    np.testing.assert_allclose(squares, 0.25 + 0.75 * np.eye(3), atol=0.02)
