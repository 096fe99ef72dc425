"""A coefficient's interval either covers, or is marked as shrunk."""

import numpy as np
import pytest

import bayes_compare as bc
from helpers import fan, line


def one_among_eight(rng):
    x = rng.standard_normal((60, 8))
    return x, 0.5 * x[:, 0] + rng.standard_normal(60), 0.5


def collinear(rng):
    a = rng.standard_normal(60)
    return np.column_stack([a, a + 0.1 * rng.standard_normal(60)]), a + rng.standard_normal(60), 1


@pytest.mark.parametrize("method", ["evidence", "bootstrap"])
@pytest.mark.parametrize("problem", [one_among_eight, collinear])
def test_the_mark_is_the_distance_from_least_squares_and_leaves_few_misses(problem, method):
    silent_misses = 0
    for seed in range(40):
        x, y, truth = problem(np.random.default_rng(seed))
        table = bc.fit(x, y, method, "linear", "constant").coefficients()
        plain = np.linalg.lstsq(np.column_stack([np.ones(60), x]), y)[0]
        assert list(table.shrunk) == list(abs(table.estimate - plain) > table.sd / 2)
        term = table.iloc[1]
        silent_misses += not (term.shrunk or term.lower < truth < term.upper)
    assert silent_misses <= 4


@pytest.mark.parametrize("method", ["evidence", "exact", "bootstrap", "ml"])
def test_a_well_measured_slope_is_not_marked(method):
    assert not bc.fit(*line(200), method, "linear", "constant").coefficients().shrunk.any()


def test_weighing_rows_unequally_is_not_taken_for_shrinkage():
    x, y = line(200)
    sds = np.where(x > 8, 30.0, 0.5)
    wild = y + np.where(x > 8, 30.0, 0) * np.abs(np.random.default_rng(1).standard_normal(200))
    at, curve = fan(300)
    fits = [
        bc.fit(x, wild, model="linear", target_sd=sds),
        bc.fit(x, y + 40 * (x > 9.7), model="linear", noise="constant", likelihood="student"),
        bc.fit(at, curve - np.sin(at) + 3 * at, model="linear", noise="linear"),
    ]
    assert [fit.coefficients().shrunk.any() for fit in fits] == [False] * 3


def test_the_report_explains_the_mark_only_where_there_is_one():
    def page(x, y):
        return bc.compare(x, y, model="linear", methods="bootstrap", folds=0).to_html()

    assert "has moved each marked estimate" in page(*collinear(np.random.default_rng(0))[:2])
    assert "has moved each marked estimate" not in page(*line(200))
