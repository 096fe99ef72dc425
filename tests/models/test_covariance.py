"""The covariance of groups and series, and what it says of new rows, against dense formulas."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.models.curves.slopes import Slopes
from bayes_compare.models.shared.covariance import Covariance
from bayes_compare.models.shared.group_effects import GroupEffects
from bayes_compare.models.shared.layout import Layout

STRUCTURES = {
    "offsets": {"model": "y ~ x", "group": "site"},
    "slopes": {"model": "y ~ x + (x|site)"},
    "series": {"model": "y ~ x", "time": "t"},
    "a series in each group": {"model": "y ~ x", "group": "site", "time": "t", "time_model": "ar1"},
    "slopes that are not correlated": {"model": "y ~ x + (x||site)"},
    "nested": {"model": "y ~ x + (x|site) + (1|site:plot)"},
    "crossed": {"model": "y ~ x + (1|site) + (x|rater) + (1|day)"},
    "all together": {"model": "y ~ x + (1|site/plot) + (1|rater)", "time": "t", "weights": "w"},
}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    counts = {"site": 6, "plot": 2, "rater": 4, "day": 3}
    found = pd.DataFrame({name: rng.integers(count, size=rows) for name, count in counts.items()})
    found = found.assign(
        x=rng.normal(size=rows), t=rng.uniform(0, 20, rows), w=rng.uniform(0.5, 2, rows)
    )
    shared = np.sin(7 * found.site) * (1 + found.x) + np.cos(3 * found.rater) + np.sin(found.t / 2)
    return found.assign(
        y=found.x + shared + np.sin(found.site + 5 * found["plot"]) + rng.normal(0, 0.3, rows)
    )


ROWS = table(70, 0)


def written_out(fit, values, rows, serial):
    """The covariance of the shared errors of a table's rows, in scaled units."""
    data, dependence = fit.data, fit.parts[0].model.dependence
    x, shared = data.scaling.inputs(rows[["x"]].to_numpy()), np.zeros((len(rows),) * 2)

    def same(grouping):
        labels = rows[list(grouping.columns)].to_numpy()
        return (labels[:, None] == labels).all(axis=2)

    for term, root in zip(dependence.terms, dependence.roots(values), strict=True):
        loadings = term.design.features(x) @ root
        shared += same(data.structure.groupings[term.grouping]) * (loadings @ loadings.T)
    if dependence.serial:
        gaps = np.abs(np.subtract.outer(rows.t.values, rows.t.values)) / dependence.serial.gap
        linked = same(data.structure.series) if data.structure.series else 1
        shared += (
            linked
            * np.exp(dependence.log_correlation(values) * gaps)
            * np.sqrt(np.outer(serial, serial))
        )
    return shared


@pytest.fixture(params=STRUCTURES, scope="module")
def fit(request):
    return bc.fit(ROWS, method="ml", noise="constant", **STRUCTURES[request.param])


@pytest.fixture
def both(fit):
    """The fast covariance, and its shared and white parts written out."""
    data, dependence, rng = (
        fit.data.in_order,
        fit.parts[0].model.dependence,
        np.random.default_rng(2),
    )
    values, (white, serial) = rng.normal(size=dependence.size), rng.uniform(0.2, 2, (2, len(data)))
    fast = Covariance(Layout(dependence, data), values, white, serial)
    return fast, written_out(fit, values, ROWS.iloc[data.rows], serial), np.diag(white)


def test_the_inverse_and_the_determinant(both):
    fast, shared, white = both
    inverse = np.linalg.inv(shared + white)
    np.testing.assert_allclose(fast.solve(np.eye(len(white))), inverse, atol=1e-9)
    np.testing.assert_allclose(fast.precisions, inverse.diagonal())
    assert fast.log_det == pytest.approx(np.linalg.slogdet(shared + white)[1])


def test_drawn_errors_have_that_covariance(both):
    fast, shared, white = both
    effects = np.array([fast.drawn_effects(each) for each in np.eye(fast.layout.size)])
    groups = fast.at_rows(effects.reshape((fast.layout.size,) * 2).T)
    series = np.array([fast.noise.series(each) + 0 * each for each in np.eye(len(white))]).T
    np.testing.assert_allclose(groups @ groups.T + series @ series.T, shared, atol=1e-9)


def test_new_rows_get_the_best_linear_unbiased_prediction(fit):
    """Some of their groups are known and some new, and all come after the end of their series."""
    new = table(12, 1).assign(t=lambda rows: 20 + rows.t / 10)
    new.loc[::3, "site"], new.loc[::4, "rater"], new.loc[1, "plot"] = 99, 99, 99
    rows, data, (part,) = pd.concat([ROWS, new]), fit.data, fit.parts
    values, count = part.posterior.dependence[0], len(ROWS)
    noise = np.full(len(rows), np.exp(-part.posterior.noise_weights[0, 0]))
    noise *= 1 if data.weights is None else data.schema.typical_weight / rows.w.to_numpy()
    share = part.model.dependence.white_share(values)
    whole = written_out(fit, values, rows, (1 - share) * noise) + np.diag(share * noise)
    whole *= data.scaling.target_scale**2
    # A wide prior on the line stands in for a flat one.
    design = np.column_stack([np.ones(len(rows)), rows.x])
    whole += 1e6 * design @ design.T
    gains = np.linalg.solve(whole[:count, :count], whole[:count, count:]).T
    found = fit.predict(new)
    np.testing.assert_allclose(found["mean"], gains @ ROWS.y, atol=2e-4)
    variances = (whole[count:, count:] - gains @ whole[:count, count:]).diagonal()
    np.testing.assert_allclose(found.total_sd**2, variances, rtol=1e-3)


def test_the_prior_on_correlations_is_uniform_over_matrices():
    """Each correlation of a uniform 3 × 3 correlation matrix has the variance 1/4 (Joe 2006)."""
    term = GroupEffects(0, Slopes((0, 1)))
    partial = np.random.default_rng(0).normal(0, 1.5, (6000, 3))
    values = np.hstack([np.zeros_like(partial), partial])
    logs = [term.log_prior(each, 1.0) for each in values]
    weights = np.exp(logs + (partial**2).sum(axis=1) / (2 * 1.5**2))
    roots = term.root(values)
    squares = np.average((roots @ roots.transpose(0, 2, 1)) ** 2, 0, weights)
    np.testing.assert_allclose(squares, 0.25 + 0.75 * np.eye(3), atol=0.02)
